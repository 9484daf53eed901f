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
from shapedens.base.jit import compiled, inner

MAX_STEPS = 300

# Rows of the state, and of a step. With s the slope over a gap divided by κ, the slacks are 1 − s and 1 + s,
# each with its multiplier. A height's price is w / y at the optimum.
HEIGHT, PRICE, RISE_SLACK, RISE_FORCE, FALL_SLACK, FALL_FORCE = range(6)
# Rows of the factored Newton system.
CELL, PIVOT, DAMPING, COMPLIANCE, PER_HEIGHT, PER_RISE, PER_FALL = range(7)
# Rows of a linear solve: loads on the points and the gaps going in, changes of height and slope coming out.
POINT, GAP = range(2)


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
    state, step, system = np.zeros((6, count)), np.zeros((6, count)), np.zeros((7, count))
    loads = np.zeros((2, 2, count))
    _start(gaps, dips, masses, kappa, state)
    multiplier, error = float(count), np.inf
    for _ in range(MAX_STEPS):
        multiplier, error = _advance(gaps, dips, masses, kappa, multiplier, state, step, system, loads)
        if not error > tolerance:
            break
    forces = (state[RISE_FORCE, :-1] - state[FALL_FORCE, :-1]) * mean_mass
    return Chain(state[HEIGHT], state[FALL_SLACK, :-1] - 1, forces, multiplier * mean_mass, error <= tolerance)


@compiled
def _start(gaps: Floats, dips: Floats, masses: Floats, kappa: float, state: Floats) -> None:
    """Heights with half the slope allowed, under a nearest-neighbour estimate."""
    count = len(masses)
    y = state[HEIGHT]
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
        state[RISE_SLACK, i], state[FALL_SLACK, i] = 1 - slope, 1 + slope
        state[RISE_FORCE, i], state[FALL_FORCE, i] = 1 / (1 - slope), 1 / (1 + slope)
    for i in range(count):
        y[i] += max(1 - area, 0.0)
        state[PRICE, i] = max(masses[i], 1.0) / y[i]


@inner
def _factor(gaps: Floats, dips: Floats, kappa: float, multiplier: float, state: Floats, system: Floats) -> float:
    """Set up and eliminate the Newton system, and return the area. A cell is ∂ area / ∂ height."""
    y, cell, pivot = state[HEIGHT], system[CELL], system[PIVOT]
    for i in range(len(y)):
        system[PER_HEIGHT, i] = 1 / y[i]
        cell[i], pivot[i] = 0.0, state[PRICE, i] / y[i]
    area = 0.0
    for i in range(len(gaps)):
        reach, per_rise, per_fall = kappa * gaps[i], 1 / state[RISE_SLACK, i], 1 / state[FALL_SLACK, i]
        stiffness = state[RISE_FORCE, i] * per_rise + state[FALL_FORCE, i] * per_fall
        left = right = gaps[i] / 2
        if dips[i] == 1 and y[i] + y[i + 1] < reach:
            left, right = y[i] / kappa, y[i + 1] / kappa
            area += (left * y[i] + right * y[i + 1]) / 2
            pivot[i] += multiplier / kappa
            pivot[i + 1] += multiplier / kappa
        else:
            depth = dips[i] * reach / 2
            area += left * (y[i] + y[i + 1] - depth * state[RISE_SLACK, i] * state[FALL_SLACK, i])
            stiffness += multiplier * depth * gaps[i]
            lean = dips[i] * (state[FALL_SLACK, i] - 1)
            left, right = left * (1 - lean), right * (1 + lean)
        cell[i] += left
        cell[i + 1] += right
        system[PER_RISE, i], system[PER_FALL, i], system[COMPLIANCE, i] = (
            per_rise,
            per_fall,
            reach / stiffness,
        )
        system[DAMPING, i] = 1 / (1 + pivot[i] * reach * system[COMPLIANCE, i])
        pivot[i + 1] += pivot[i] * system[DAMPING, i]
    return area


@inner
def _solve(gaps: Floats, kappa: float, system: Floats, loads: Floats) -> float:
    """Turn loads into changes in place, and return the change of area. A gap's load is a stretch."""
    point, gap = loads[POINT], loads[GAP]
    pivot, damping, compliance = system[PIVOT], system[DAMPING], system[COMPLIANCE]
    last = len(gaps)
    carried = point[0]
    for i in range(last):
        carried = point[i + 1] + damping[i] * (carried + pivot[i] * kappa * gaps[i] * gap[i])
        point[i + 1] = carried
    change = point[last] = carried / pivot[last]
    area = system[CELL, last] * change
    for i in range(last - 1, -1, -1):
        shift = kappa * gaps[i] * (compliance[i] * point[i] - gap[i])
        gap[i] = damping[i] * (gap[i] + compliance[i] * (pivot[i] * change - point[i]))
        change = point[i] = damping[i] * (change + shift)
        area += system[CELL, i] * change
    return area


@inner
def _direction(
    gaps: Floats,
    masses: Floats,
    kappa: float,
    multiplier: float,
    shortfall: float,
    response: float,
    barrier: float,
    state: Floats,
    step: Floats,
    system: Floats,
    loads: Floats,
) -> tuple[float, float, float]:
    """Replace `step` by Newton's step, corrected for the products of the one that it held.

    Returns the change of the area's multiplier, the inverse of the longest length that stays feasible, and
    the mean squared relative change of the heights.
    """
    own, unit = loads[0], loads[1]
    for i in range(len(masses)):
        mass = max(masses[i], barrier)
        target = min(max(mass - step[HEIGHT, i] * step[PRICE, i], mass / 2), 2 * mass)
        step[PRICE, i] = target * system[PER_HEIGHT, i]
        own[POINT, i] = step[PRICE, i] - multiplier * system[CELL, i]
    for i in range(len(gaps)):
        rise = (barrier - step[RISE_SLACK, i] * step[RISE_FORCE, i]) * system[PER_RISE, i]
        fall = (barrier - step[FALL_SLACK, i] * step[FALL_FORCE, i]) * system[PER_FALL, i]
        step[RISE_FORCE, i], step[FALL_FORCE, i] = rise, fall
        own[GAP, i] = (fall - rise) * system[COMPLIANCE, i] / (kappa * gaps[i])
    change = (_solve(gaps, kappa, system, own) - shortfall) / response
    change = min(max(change, -0.8 * multiplier), 4 * multiplier)
    crowding = unsettled = 0.0
    for i in range(len(masses)):
        step[HEIGHT, i] = own[POINT, i] - change * unit[POINT, i]
        relative = step[HEIGHT, i] * system[PER_HEIGHT, i]
        step[PRICE, i] -= state[PRICE, i] * (1 + relative)
        crowding = max(crowding, -1.1 * relative)
        unsettled += masses[i] * relative**2
    for i in range(len(gaps)):
        slope = own[GAP, i] - change * unit[GAP, i]
        step[RISE_SLACK, i], step[FALL_SLACK, i] = -slope, slope
        rise, fall = slope * system[PER_RISE, i], -slope * system[PER_FALL, i]
        step[RISE_FORCE, i] -= state[RISE_FORCE, i] * (1 - rise)
        step[FALL_FORCE, i] -= state[FALL_FORCE, i] * (1 - fall)
        forces = max(-step[RISE_FORCE, i] / state[RISE_FORCE, i], -step[FALL_FORCE, i] / state[FALL_FORCE, i])
        crowding = max(crowding, max(max(rise, fall), forces))
    return change, crowding, unsettled / len(masses)


@inner
def _duality_gap(state: Floats, step: Floats, length: float) -> float:
    """The mean product of slack and multiplier after a step of this length."""
    total = 0.0
    for row in (RISE_SLACK, FALL_SLACK):
        for i in range(state.shape[1]):
            total += (state[row, i] + length * step[row, i]) * (state[row + 1, i] + length * step[row + 1, i])
    return total / (2 * state.shape[1] - 2)


@compiled
def _advance(
    gaps: Floats,
    dips: Floats,
    masses: Floats,
    kappa: float,
    multiplier: float,
    state: Floats,
    step: Floats,
    system: Floats,
    loads: Floats,
) -> tuple[float, float]:
    """Take one step. Returns the area's multiplier, and the distance from the optimum for each point."""
    count = len(masses)
    shortfall = 1 - _factor(gaps, dips, kappa, multiplier, state, system)
    for i in range(count):
        loads[1, POINT, i], loads[1, GAP, i] = system[CELL, i], 0.0
    response = _solve(gaps, kappa, system, loads[1])
    gap = _duality_gap(state, step, 0.0)
    for row in range(6):
        for i in range(count):
            step[row, i] = 0.0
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
            state[row, i] += length * step[row, i]
    for i in range(count):
        price = max(masses[i], barrier) / state[HEIGHT, i]
        state[PRICE, i] = min(max(state[PRICE, i], 1e-6 * price), 10 * price)
    return multiplier + length * change, _duality_gap(state, step, 0.0) + unsettled + shortfall**2
