"""The Lipschitz likelihood along a chain of points, by an interior-point method with O(n) steps.

The unknowns are the heights y at the sorted points. They maximise Σ w log y, subject to an area of 1 and to
a slope κs, with |s| ≤ 1, over each gap Δ. The area over a gap between heights a and b is

    Δ (a + b) / 2 − dip · κΔ² (1 − s²) / 4,

where the dip is 0 for a straight line and 1 for two cones. Cones that reach zero hold (a² + b²) / 2κ instead.

The method is Mehrotra's predictor and corrector. Its Newton system is that of a chain of springs, and is
eliminated in terms of their compliances, so that nothing cancels however close two points lie.
"""

from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, inner, lean

MAX_STEPS = 300


class State(NamedTuple):
    """The iterate, or a step. The slacks are 1 − s and 1 + s, and each force is a slack's multiplier."""

    height: Floats
    price: Floats  # w / y at the optimum
    rise_slack: Floats
    rise_force: Floats
    fall_slack: Floats
    fall_force: Floats


class System(NamedTuple):
    """The factored Newton system."""

    area_slope: Floats  # ∂ area / ∂ height
    pivot: Floats
    damping: Floats
    compliance: Floats
    per_height: Floats  # reciprocals, which each solve needs twice
    per_rise: Floats
    per_fall: Floats


class Chain(NamedTuple):
    heights: Floats
    slopes: Floats  # s over each gap
    forces: Floats  # what the log-likelihood would gain from a unit more of each s, were it allowed
    multiplier: float  # of the area
    converged: bool


def solve_chain(gaps: Floats, dips: Floats, masses: Floats, kappa: float, tolerance: float) -> Chain:
    """The gaps sum to 1. `tolerance` is the log-likelihood that may be lost at a point of average mass."""
    count = len(masses)
    mean_mass = masses.sum() / count
    masses = masses / mean_mass
    memory = np.zeros((23, count))
    state = _as_state(memory)
    _start(gaps, dips, masses, kappa, state)
    multiplier, error = float(count), np.inf
    for _ in range(MAX_STEPS):
        multiplier, error = _advance(gaps, dips, masses, kappa, multiplier, memory)
        if not error > tolerance:
            break
    forces = (state.rise_force[:-1] - state.fall_force[:-1]) * mean_mass
    return Chain(state.height, state.fall_slack[:-1] - 1, forces, multiplier * mean_mass, error <= tolerance)


@compiled
def _start(gaps: Floats, dips: Floats, masses: Floats, kappa: float, state: State) -> None:
    """Heights with half the slope allowed, under a nearest-neighbour estimate."""
    count = len(masses)
    y = state.height
    window = int(count**0.5)
    for first in range(0, count - 1, window):
        last = min(first + window, count - 1)
        mass = width = 0.0
        for i in range(first, last):
            mass += masses[i] + masses[i + 1]
            width += 2 * gaps[i]
        for i in range(first, last + 1):
            y[i] = max(mass / (count * width), dips[first] * (kappa * masses[i] / count) ** 0.5)
    for i in range(count - 1):
        y[i + 1] = min(y[i + 1], y[i] + kappa * gaps[i] / 2)
    for i in range(count - 2, -1, -1):
        y[i] = min(y[i], y[i + 1] + kappa * gaps[i] / 2)
    area = 0.0
    for i in range(count - 1):
        area += gaps[i] * (y[i] + y[i + 1]) / 2
        slope = min(max((y[i + 1] - y[i]) / (kappa * gaps[i]), -0.5), 0.5)
        state.rise_slack[i], state.fall_slack[i] = 1 - slope, 1 + slope
        state.rise_force[i], state.fall_force[i] = 1 / (1 - slope), 1 / (1 + slope)
    for i in range(count):
        y[i] += max(1 - area, 0.0)
        state.price[i] = max(masses[i], 1.0) / y[i]


@lean
def _factor(gaps: Floats, dips: Floats, kappa: float, multiplier: float, state: State, system: System) -> float:
    """Set up and eliminate the Newton system, and return the area."""
    y, area_slope, pivot = state.height, system.area_slope, system.pivot
    for i in range(len(y)):
        area_slope[i], pivot[i], system.per_height[i] = 0.0, state.price[i] / y[i], 1 / y[i]
    area = 0.0
    for i in range(len(gaps)):
        reach, per_rise, per_fall = kappa * gaps[i], 1 / state.rise_slack[i], 1 / state.fall_slack[i]
        stiffness = state.rise_force[i] * per_rise + state.fall_force[i] * per_fall
        left = right = gaps[i] / 2
        if dips[i] == 1 and y[i] + y[i + 1] < reach:
            left, right = y[i] / kappa, y[i + 1] / kappa
            area += (left * y[i] + right * y[i + 1]) / 2
            pivot[i] += multiplier / kappa
            pivot[i + 1] += multiplier / kappa
        else:
            depth = dips[i] * reach / 2
            area += left * (y[i] + y[i + 1] - depth * state.rise_slack[i] * state.fall_slack[i])
            stiffness += multiplier * depth * gaps[i]
            lean = dips[i] * (state.fall_slack[i] - 1)
            left, right = left * (1 - lean), right * (1 + lean)
        area_slope[i] += left
        area_slope[i + 1] += right
        system.per_rise[i], system.per_fall[i], system.compliance[i] = per_rise, per_fall, reach / stiffness
        system.damping[i] = 1 / (1 + pivot[i] * reach * system.compliance[i])
        pivot[i + 1] += pivot[i] * system.damping[i]
    return area


@lean
def _solve(gaps: Floats, kappa: float, system: System, point: Floats, gap: Floats) -> float:
    """Turn loads on the points and gaps into changes of height and slope, in place. Gives the change of area."""
    pivot, damping, compliance = system.pivot, system.damping, system.compliance
    last = len(gaps)
    carried = point[0]
    for i in range(last):
        carried = point[i + 1] + damping[i] * (carried + pivot[i] * kappa * gaps[i] * gap[i])
        point[i + 1] = carried
    change = point[last] = carried / pivot[last]
    area = system.area_slope[last] * change
    for i in range(last - 1, -1, -1):
        shift = kappa * gaps[i] * (compliance[i] * point[i] - gap[i])
        gap[i] = damping[i] * (gap[i] + compliance[i] * (pivot[i] * change - point[i]))
        change = point[i] = damping[i] * (change + shift)
        area += system.area_slope[i] * change
    return area


@lean
def _direction(
    gaps: Floats, masses: Floats, kappa: float, multiplier: float, shortfall: float, response: float, barrier: float,
    state: State, step: State, system: System, loads: Floats,
) -> tuple[float, float, float]:  # fmt: skip
    """Replace `step` by Newton's step, corrected for the products of the one that it held.

    Returns the change of the area's multiplier, the inverse of the longest length that stays feasible, and
    the mean squared relative change of the heights.
    """
    point, gap, unit_point, unit_gap = loads[0], loads[1], loads[2], loads[3]
    for i in range(len(masses)):
        mass = max(masses[i], barrier)
        target = min(max(mass - step.height[i] * step.price[i], mass / 2), 2 * mass)
        step.price[i] = target * system.per_height[i]
        point[i] = step.price[i] - multiplier * system.area_slope[i]
    for i in range(len(gaps)):
        rise = (barrier - step.rise_slack[i] * step.rise_force[i]) * system.per_rise[i]
        fall = (barrier - step.fall_slack[i] * step.fall_force[i]) * system.per_fall[i]
        step.rise_force[i], step.fall_force[i] = rise, fall
        gap[i] = (fall - rise) * system.compliance[i] / (kappa * gaps[i])
    change = (_solve(gaps, kappa, system, point, gap) - shortfall) / response
    change = min(max(change, -0.8 * multiplier), 4 * multiplier)
    crowding = unsettled = 0.0
    for i in range(len(masses)):
        step.height[i] = point[i] - change * unit_point[i]
        relative = step.height[i] * system.per_height[i]
        step.price[i] -= state.price[i] * (1 + relative)
        crowding = max(crowding, -1.1 * relative)
        unsettled += masses[i] * relative**2
    for i in range(len(gaps)):
        slope = gap[i] - change * unit_gap[i]
        step.rise_slack[i], step.fall_slack[i] = -slope, slope
        rise, fall = slope * system.per_rise[i], -slope * system.per_fall[i]
        step.rise_force[i] -= state.rise_force[i] * (1 - rise)
        step.fall_force[i] -= state.fall_force[i] * (1 - fall)
        forces = max(-step.rise_force[i] / state.rise_force[i], -step.fall_force[i] / state.fall_force[i])
        crowding = max(crowding, max(max(rise, fall), forces))
    return change, crowding, unsettled / len(masses)


@lean
def _duality_gap(state: State, step: State, length: float) -> float:
    """The mean product of slack and multiplier after a step of this length."""
    total, gaps = 0.0, len(state.height) - 1
    for k in (2, 4):  # a slack, which its force follows
        slack, force, slack_step, force_step = state[k], state[k + 1], step[k], step[k + 1]
        for i in range(gaps):
            total += (slack[i] + length * slack_step[i]) * (force[i] + length * force_step[i])
    return total / (2 * gaps)


@inner
def _as_state(rows: Floats) -> State:
    return State(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5])


@compiled
def _advance(
    gaps: Floats, dips: Floats, masses: Floats, kappa: float, multiplier: float, memory: Floats
) -> tuple[float, float]:
    """Take one step. Returns the area's multiplier, and the distance from the optimum for each point."""
    count, state, step, loads = len(masses), _as_state(memory), _as_state(memory[6:]), memory[19:]
    system = System(memory[12], memory[13], memory[14], memory[15], memory[16], memory[17], memory[18])
    shortfall = 1 - _factor(gaps, dips, kappa, multiplier, state, system)
    for i in range(count):
        loads[2, i], loads[3, i] = system.area_slope[i], 0.0
    response = _solve(gaps, kappa, system, loads[2], loads[3])
    gap = _duality_gap(state, step, 0.0)
    for row in range(6):
        for i in range(count):
            memory[6 + row, i] = 0.0
    barrier = length = change = unsettled = 0.0
    for predicting in (True, False):
        change, crowding, unsettled = _direction(
            gaps, masses, kappa, multiplier, shortfall, response, barrier, state, step, system, loads
        )
        length = min(1.0, 0.99 / (crowding + 1e-300))
        if predicting:
            # The barrier stays up while the heights are far from settled, or the slopes would jam.
            barrier = gap * min(_duality_gap(state, step, length) / gap, 1.0) ** 3
            barrier = max(barrier, min(gap / 2, unsettled))
    for row in range(6):
        for i in range(count):
            memory[row, i] += length * memory[6 + row, i]
    for i in range(count):
        price = max(masses[i], barrier) / state.height[i]
        state.price[i] = min(max(state.price[i], 1e-6 * price), 10 * price)
    return multiplier + length * change, _duality_gap(state, step, 0.0) + unsettled + shortfall**2
