"""Sequential quadratic programming that uses the structure of sharpening.

Each kernel depends on one body, so the Hessian of the Lagrangian is diagonal, but for one term of rank one for
each constrained minimum, which moves as the bodies do. That term becomes a soft row. An objective that measures the
density adds soft rows too, one at each of its probes.
"""

import math
import os
from typing import NamedTuple

import numpy as np

from shapedens.arrays import Floats, Ints
from shapedens.densities.gaussian_sums import exp_negative, first_at_least
from shapedens.jit import compiled, inner, lean
from shapedens.objectives import ARCTAN, NO_LOSS, Loss
from shapedens.shapes.ordering import sort_by
from shapedens.shapes.quadratic import add_multiple, solve_rows
from shapedens.shapes.rows import EQUALITY, INEQUALITY, ROUGH_REACH, ROW, SOFT, fill_row, pattern_rows
from shapedens.sharpening.layout import Bodies, match_homes

_FLOOR = float(os.environ.get("FLOOR", 0.1))
_CAP = float(os.environ.get("CAP", 0.5))
_UP = float(os.environ.get("UP", 3))
_DOWN = float(os.environ.get("DOWN", 0.4))
_CURV = float(os.environ.get("CURV", 1e-3))
_ABS = float(os.environ.get("ABS", 0))

DESCENDING, SETTLED, STOPPED, CONVERGED, FEASIBLE, FAILED = range(6)  # the first three are still at work
PHASE, STEPS, PROJECTIONS = range(3)
_MAX_PROJECTIONS = 30


class Settings(NamedTuple):
    lower: float
    upper: float
    margin: float  # by which each sign must hold
    tolerance: float  # on the decrease that a step promises, relative to the objective
    size: float  # of the part of the objective that the probes carry
    max_steps: int


class State(NamedTuple):
    """Arrays marked "by rank" follow `ascending`; the others follow the bodies."""

    y: Floats
    damping: Floats
    last_step: Floats
    force: Floats  # the constraints' pull on each body
    bend: Floats  # their share of the Hessian's diagonal
    sorted_y: Floats  # by rank
    gradient: Floats  # by rank
    compliance: Floats  # by rank
    step: Floats  # by rank
    centers: Floats  # (layer, rank): the kernels
    center_masses: Floats
    points: Floats  # the same kernels, sorted
    masses: Floats
    ascending: Ints
    slot: Ints
    kernel_order: Ints
    spare: Ints
    progress: Ints  # indexed by PHASE, STEPS and PROJECTIONS


def begin(bodies: Bodies, start: Floats) -> State:
    layers, count = bodies.mass.shape
    by_body, by_kernel = np.zeros((9, count)), np.empty((4, layers, count))
    by_body[0] = start
    return State(
        *by_body,
        by_kernel[0],
        by_kernel[1],
        by_kernel[2].ravel(),
        by_kernel[3].ravel(),
        np.arange(count),
        np.empty(count, np.int64),
        np.arange(layers * count),
        np.empty(layers * count, np.int64),
        np.zeros(3, np.int64),
    )


@lean
def _arrange(state: State, bodies: Bodies) -> None:
    """Sort the bodies, match them to their homes, and lay out their kernels."""
    sort_by(state.y, state.ascending, state.spare)
    match_homes(bodies.team, bodies.team_start, state.ascending, state.spare, state.slot)
    layers, count = bodies.mass.shape
    for rank in range(count):
        i = state.ascending[rank]
        state.sorted_y[rank] = state.y[i]
        for layer in range(layers):
            state.centers[layer, rank] = bodies.sign[layer] * state.y[i] + bodies.offset[layer, i]
            state.center_masses[layer, rank] = bodies.mass[layer, i]
            state.masses[layer * count + rank] = state.centers[layer, rank]
    if layers > 1:
        sort_by(state.masses, state.kernel_order, state.spare)
    for k in range(layers * count):
        layer, rank = divmod(state.kernel_order[k], count) if layers > 1 else (0, k)
        state.points[k], state.masses[k] = state.centers[layer, rank], state.center_masses[layer, rank]


@lean
def _loss_terms(loss: Loss, d: float) -> tuple[float, float, float]:
    """ρ(d) − ρ(0) roughly, ρ′(d) / d and ρ″(d)."""
    if loss.family == NO_LOSS:
        return 0.0, 0.0, 0.0
    squared = d * d + loss.width * loss.width
    if loss.family == ARCTAN:
        secant = math.atan(d / loss.width) / d if d != 0 else 1 / loss.width
        return secant * d * d / 2, secant, loss.width / squared
    secant = 1 / math.sqrt(squared) if loss.power == 1 else squared ** (loss.power / 2 - 1)
    return secant * d * d / 2, secant, secant * (1 - (2 - loss.power) * d * d / squared)


@lean
def _model_objective(state: State, bodies: Bodies, loss: Loss) -> float:
    """Fill in the gradient and the inverse of a positive diagonal Hessian. Give the objective's size."""
    size = 0.0
    for rank in range(len(state.y)):
        i = state.ascending[rank]
        d, weight = state.y[i] - bodies.homes[state.slot[i]], bodies.weight[i]
        apart = bodies.spread[state.slot[i]]
        value, secant, curvature = _loss_terms(loss, d + apart)
        slope = secant * (d + apart)
        if apart != 0:
            other = _loss_terms(loss, d - apart)
            slope, secant = (slope + other[1] * (d - apart)) / 2, (secant + other[1]) / 2
            curvature = (curvature + other[2]) / 2
        # Newton's curvature is safe only where the constraints already balance the pull toward home.
        balance = min(max(state.force[i] / (weight * slope), 0.0), 1.0) if slope != 0 else 0.0
        curvature = secant + balance * (curvature - secant) + state.bend[i] / weight
        floor = _FLOOR * secant if loss.family != NO_LOSS else 0.01
        state.gradient[rank] = weight * slope
        state.compliance[rank] = bodies.mobility[i] / (
            weight * (max(max(curvature, -_ABS * curvature), floor) + state.damping[i])
        )
        size += weight * value / max(1.0, abs(d) / 20)  # a far outlier must not hide the rest
    return size


@lean
def _inherit_multipliers(rows: np.ndarray, previous: np.ndarray) -> None:
    """Pass each earlier multiplier to the nearest like row. Both lists are in order of place."""
    after = 0
    for k in range(len(previous)):
        old = previous[k]
        if old.kind != INEQUALITY or old.multiplier <= 0:
            continue
        while after < len(rows) and rows[after].place < old.place - 0.6:
            after += 1
        best, distance = -1, 0.6
        for j in range(after, len(rows)):
            if rows[j].place > old.place + 0.6:
                break
            alike = rows[j].kind == INEQUALITY and rows[j].order == old.order and rows[j].sign == old.sign
            if alike and abs(rows[j].place - old.place) <= distance:
                best, distance = j, abs(rows[j].place - old.place)
        if best >= 0:
            rows[best].multiplier += old.multiplier


@inner
def _gather_rows(
    state: State, patterns: np.ndarray, lower: float, upper: float, margin: float, probes: Floats,
    previous: np.ndarray,
) -> tuple[np.ndarray, int, float]:  # fmt: skip
    """The rows of the next program in order of place, and the worst violation in units of the margin.

    `probes` has a place, and the objective's first and second derivatives in log f there, in its three rows.
    """
    found, count = pattern_rows(patterns, state.points, state.masses, lower, upper, margin, probes.shape[1])
    violation = 0.0
    for j in range(count):
        miss = abs(found[j].value) * 500 if found[j].kind == EQUALITY else -found[j].value
        violation = max(violation, miss / margin)
    for k in range(probes.shape[1]):
        row = found[count]
        fill_row(row, state.points, state.masses, probes[0, k], np.int64(0), 1.0)
        row.kind, row.ratio, row.softness = SOFT, 0.0, 1 / probes[2, k]
        row.value = probes[1, k] * row.softness
        count += 1
    places, orders = np.empty((1, count)), np.empty((2, count), np.int64)
    for j in range(count):
        places[0, j], orders[0, j] = found[j].place, j
    sort_by(places[0], orders[0], orders[1])
    rows = np.empty(2 * count, ROW)
    ordered = rows[count:]
    for j in range(count):
        ordered[j] = found[orders[0, j]]
    _inherit_multipliers(ordered, previous)
    total = 0
    for j in range(count):
        rows[total] = ordered[j]
        row = rows[total]
        total += 1
        if row.curvature > 0 and row.multiplier > 0:
            fill_row(rows[total], state.points, state.masses, row.place, row.order + 1, 1.0)
            shift = rows[total]
            shift.kind, shift.value, shift.ratio = SOFT, 0.0, 0.0
            shift.softness = max(row.curvature, _CURV) / row.multiplier
            total += 1
    return rows, total, violation


@lean
def _differentiate(row: np.record, state: State, sign: Floats, first: Floats, second: Floats) -> None:
    """The first and second derivatives of a row in each body's place."""
    order, ratio, place, nearest = row.order, row.ratio, row.place, row.nearest
    for i in range(len(first)):
        first[i] = second[i] = 0.0
    for layer in range(len(sign)):
        centers, masses = state.centers[layer, row.low :], state.center_masses[layer, row.low :]
        if layer and min(abs(centers[0] - place), abs(centers[len(first) - 1] - place)) ** 2 > nearest + 60:
            if (centers[0] - place) * (centers[len(first) - 1] - place) > 0:
                continue
        scale, direction = row.sign / row.density, sign[layer]
        for i in range(len(first)):
            u = centers[i] - place
            kernel = scale * masses[i] * exp_negative(0.5 * (u * u - nearest))
            he2 = u * u - 1
            he3 = u * (he2 - 2)
            he4 = u * he3 - 3 * he2
            he5 = u * he4 - 4 * he3
            low = (
                u if order == 0 else he2 if order == 1 else he3 if order == 2 else he4 if order == 3 else he5
            )
            high = he2 if order == 0 else he3 if order == 1 else he4 if order == 2 else he5
            first[i] += direction * kernel * (ratio * u - low)
            second[i] += kernel * (high - ratio * he2)


@inner
def _linearise(state: State, bodies: Bodies, rows: np.ndarray, count: int, loss: Loss) -> tuple:
    size = 0
    for j in range(count):
        row = rows[j]
        radius = math.sqrt(row.nearest + ROUGH_REACH**2) + 0.2
        row.low = first_at_least(state.sorted_y, row.place - radius)
        row.high, row.start = first_at_least(state.sorted_y, row.place + radius), size
        size += row.high - row.low
    entries = np.empty((2, size))
    for j in range(count):
        row = rows[j]
        if row.high > row.low:
            stop = row.start + row.high - row.low
            _differentiate(
                row, state, bodies.sign, entries[0, row.start : stop], entries[1, row.start : stop]
            )
    return entries, _model_objective(state, bodies, loss)


@lean
def _local_step(state: State, place: float) -> float:
    """How far the curve near `place` moves along with the bodies on either side."""
    after = min(first_at_least(state.sorted_y, place), len(state.y) - 1)
    before = max(after - 1, 0)
    return (state.step[before] + state.step[after]) / 2


@lean
def _strain(state: State, rank: int, ahead: int) -> float:
    if state.sorted_y[ahead] - state.sorted_y[rank] > 8:
        return 0.0
    return abs(state.step[ahead] - state.step[rank])


@inner
def _take_step(
    state: State, bodies: Bodies, rows: np.ndarray, entries: Floats, patterns: np.ndarray, lower: float,
    upper: float, tolerance: float, projecting: bool,
) -> float:  # fmt: skip
    """Solve the program and move. Give the decrease that the model expects."""
    y, step, count = state.y, state.step, len(state.y)
    if projecting:
        for rank in range(count):
            state.gradient[rank] = 0.0
    solve_rows(rows, entries[0], state.gradient, state.compliance, tolerance, step)
    # The rows move with the bodies, so what limits a step is how it stretches them.
    gain = strain = 0.0
    ahead = 0
    for rank in range(count):
        while ahead < count - 1 and state.sorted_y[ahead] < state.sorted_y[rank] + 2:
            ahead += 1
        strain = max(strain, max(_strain(state, rank, ahead), _strain(state, rank, min(rank + 1, count - 1))))
        if state.compliance[rank] > 0:
            gain += step[rank] ** 2 / state.compliance[rank]
    share = min(1.0, _CAP / strain)
    if not projecting:
        pull, bend = state.gradient, state.points[:count]
        for rank in range(count):
            pull[rank] = bend[rank] = 0.0
        for j in range(len(rows)):
            if rows[j].multiplier != 0:
                add_multiple(rows[j], entries[0], rows[j].multiplier, pull)
                if rows[j].kind != SOFT or rows[j].order == 0:
                    add_multiple(rows[j], entries[1], -rows[j].multiplier, bend)
                if rows[j].kind == SOFT:
                    gain += (rows[j].multiplier * rows[j].softness + rows[j].value) ** 2 / rows[j].softness
        for rank in range(count):
            state.force[state.ascending[rank]], state.bend[state.ascending[rank]] = pull[rank], bend[rank]
    for rank in range(count):
        i = state.ascending[rank]
        step[rank] *= share
        if step[rank] * state.last_step[i] < 0 and abs(step[rank]) > 0.5 * abs(state.last_step[i]):
            state.damping[i] += (_UP - 1) / (state.compliance[rank] * bodies.weight[i])
        else:
            state.damping[i] *= _DOWN
        state.last_step[i] = step[rank]
        y[i] = min(max(y[i] + step[rank], lower), upper)
    for j in range(len(rows)):
        rows[j].place += _local_step(state, rows[j].place)
    for p in range(len(patterns)):
        for k in range(patterns[p].count):
            patterns[p].turns[k] += _local_step(state, patterns[p].turns[k])
    return gain


@compiled
def iterate(
    state: State, bodies: Bodies, patterns: np.ndarray, loss: Loss, settings: Settings, probes: Floats,
    previous: np.ndarray, steps: int,
) -> np.ndarray:  # fmt: skip
    """Take up to `steps` steps, and give the last rows for the next call.

    Once the objective has settled, or the steps run out, further steps only restore the constraints.
    """
    progress, lower, upper, margin = state.progress, settings.lower, settings.upper, settings.margin
    for _ in range(steps):
        phase = progress[PHASE]
        _arrange(state, bodies)
        room, count, violation = _gather_rows(state, patterns, lower, upper, margin, probes, previous)
        projecting = phase != DESCENDING
        if projecting and (violation < 0.5 or progress[PROJECTIONS] >= _MAX_PROJECTIONS):
            progress[PHASE] = FAILED if not violation < 1 else CONVERGED if phase == SETTLED else FEASIBLE
            break
        entries, size = _linearise(state, bodies, room, count, loss)
        rows = room[:count]
        gain = _take_step(state, bodies, rows, entries, patterns, lower, upper, margin / 10, projecting)
        if not math.isfinite(gain):
            progress[PHASE] = FAILED
            break
        progress[PROJECTIONS if projecting else STEPS] += 1
        if not projecting:
            previous = rows
            if gain < settings.tolerance * (size + settings.size) + 1e-10:
                progress[PHASE] = SETTLED
            elif progress[STEPS] >= settings.max_steps:
                progress[PHASE] = STOPPED
    return previous
