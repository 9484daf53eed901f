"""The greedy search of Wolters (2009), Tables A.1 and A.2: walk points home while the shape holds.

A *pass* tries each moveable point once, farthest from home first. A point is *moveable* if the shape would bear
a step of the tolerance toward its home.

The search is compiled. Given a `veto`, a Python function that can refuse a move, the same code runs as Python.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, lean
from shapedens.solvers.shapes.ordering import sort_by
from shapedens.solvers.sharpening.grid import Grid, bears_nudge, fits_at, lift, put_at, put_back
from shapedens.solvers.sharpening.layout import Bins, match_homes

Veto = Callable[[int, float], bool] | None
MAX_PASSES = 20_000
_TRIALS_PER_CALL = 200_000  # short calls let Ctrl-C through
STEPS, MOVEABLE, ORDERINGS, PASSES, TRIALS = range(5)


class Sweeps(NamedTuple):
    """The state between passes."""

    y: Floats
    target: Floats
    keys: Floats
    ascending: Ints  # the points in order of y
    sweep: Ints  # the moveable points, farthest from home first
    slot: Ints
    spare: Ints
    orderings: Ints  # a hash of each matching used so far
    counts: Ints  # indexed by STEPS, MOVEABLE, ORDERINGS, PASSES and TRIALS
    tolerance: float
    bisect: bool


@lean
def _rounded(length: float) -> float:
    """Lengths that are equal but for rounding must tie, or the search would depend on the data's units."""
    return np.rint(length * 2.0**22) / 2.0**22


@lean
def _feasible(grid: Grid, bins: Bins, i: int, place: float, veto: Veto) -> bool:
    if veto is None:
        return fits_at(grid, bins, i, place)
    return fits_at(grid, bins, i, place) and not veto(i, place)


@lean
def _step_out(search: Sweeps, grid: Grid, bins: Bins, i: int, veto: Veto) -> float:
    """Table A.2: step toward home, and stop before the first infeasible step."""
    start, home, steps = search.y[i], search.target[i], search.counts[STEPS]
    distance = abs(home - start)
    step = max(distance / steps, search.tolerance)
    reached = start
    for k in range(1, min(steps, int(min(distance / step + 1e-6, _TRIALS_PER_CALL))) + 1):
        place = home if k == steps else start + math.copysign(k * step, home - start)
        if not _feasible(grid, bins, i, place, veto):
            break
        reached = place
        search.counts[TRIALS] += 1
    return reached


@lean
def _bisect(search: Sweeps, grid: Grid, bins: Bins, i: int, veto: Veto) -> float:
    """Table A.1: halve the way home until a boundary of the feasible set is within the tolerance."""
    near, far = search.y[i], search.target[i]
    nudged = near + math.copysign(search.tolerance, far - near)
    best = nudged if _feasible(grid, bins, i, nudged, veto) else near
    while abs(far - near) > max(search.tolerance, 1e-15 * abs(far)):
        middle = (near + far) / 2
        if _feasible(grid, bins, i, middle, veto):
            near = best = middle
        else:
            far = middle
    return best


@lean
def _prepare_sweep(search: Sweeps, grid: Grid, bins: Bins, veto: Veto) -> None:
    """Sort, unless that repeats an ordering. Then list the moveable points, farthest from home first."""
    y, target, counts = search.y, search.target, search.counts
    for i in range(len(y)):
        search.keys[i] = _rounded(y[i])
    sort_by(search.keys, search.ascending, search.spare)
    ordering = match_homes(bins.exchange_group, bins.group_start, search.ascending, search.spare, search.slot)
    repeated = False
    for k in range(counts[ORDERINGS]):
        repeated |= search.orderings[k] == ordering
    if not repeated:
        search.orderings[counts[ORDERINGS]] = ordering
        counts[ORDERINGS] += 1
        for i in range(len(y)):
            target[i] = bins.homes[search.slot[i]]
    moveable = 0
    for i in search.ascending:
        distance = abs(target[i] - y[i])
        if distance > search.tolerance and bins.mobility[i] > 0:
            nudge = math.copysign(search.tolerance, target[i] - y[i])
            if veto is None and search.tolerance <= grid.longest_nudge:
                free = bears_nudge(grid, i, nudge)
            else:
                lift(grid, i)
                free = _feasible(grid, bins, i, y[i] + nudge, veto)
                put_back(grid, i)
            search.sweep[moveable], search.keys[i] = i, -_rounded(distance)
            moveable += free
    counts[MOVEABLE] = moveable
    sort_by(search.keys, search.sweep[:moveable], search.spare)


@compiled
def run_passes(search: Sweeps, grid: Grid, bins: Bins, passes: int, veto: Veto) -> None:
    """Make up to `passes` sweeps through the moveable points."""
    y, counts = search.y, search.counts
    if counts[ORDERINGS] == 0:
        _prepare_sweep(search, grid, bins, veto)
    enough = counts[TRIALS] + _TRIALS_PER_CALL
    for _ in range(passes):
        if counts[MOVEABLE] == 0 or counts[TRIALS] > enough:
            return
        counts[TRIALS] += len(y)
        any_moved = False
        for i in search.sweep[: counts[MOVEABLE]]:
            way = search.target[i] - y[i]
            step = max(abs(way) / counts[STEPS], search.tolerance)
            if not search.bisect and step <= grid.longest_nudge and not bears_nudge(grid, i, math.copysign(step, way)):
                continue  # most first steps fail, and this finds out quickly
            lift(grid, i)
            place = _bisect(search, grid, bins, i, veto) if search.bisect else _step_out(search, grid, bins, i, veto)
            if place == y[i]:
                put_back(grid, i)
            else:
                put_at(grid, bins, i, place)
                y[i], any_moved = place, True
        counts[PASSES] += 1
        if any_moved:
            _prepare_sweep(search, grid, bins, veto)
        elif search.bisect or -search.keys[search.sweep[0]] <= search.tolerance * counts[STEPS] or counts[STEPS] >> 61:
            counts[MOVEABLE] = 0
        else:
            counts[STEPS] *= 2


@compiled
def place_all(grid: Grid, bins: Bins, y: Floats) -> bool:
    """Put the bins on an empty grid, and say whether the shape holds."""
    for i in range(len(y)):
        put_at(grid, bins, i, y[i])
    feasible = True
    for allowance in grid.allowance:
        feasible &= allowance >= 0
    return feasible


def begin_search(start: Floats, tolerance: float, bisect: bool) -> Sweeps:
    count = len(start)
    return Sweeps(
        start.copy(),
        np.empty(count),
        np.empty(count),
        np.arange(count),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(MAX_PASSES + 1, np.int64),
        np.array([1, 0, 0, 0, 0]),
        tolerance,
        bisect,
    )


def finish_search(
    search: Sweeps,
    grid: Grid,
    bins: Bins,
    veto: Veto = None,
    observe: Callable[[], None] | None = None,
    passes: int = MAX_PASSES,
) -> bool:
    """Make up to `passes` passes, calling `observe` before the first and after each. True if none is left to make."""
    run = run_passes if veto is None else run_passes.py_func  # type: ignore[attr-defined]
    counts = search.counts
    last_pass = min(counts[PASSES] + passes, MAX_PASSES)
    # At a tiny tolerance, two points can zigzag along the boundary almost without end.
    last_trial = counts[TRIALS] + 3_000_000 + 2000 * len(search.y)
    if observe:
        run(search, grid, bins, 0, veto)
        observe()
    while counts[PASSES] < last_pass and counts[TRIALS] < last_trial:
        before = counts[PASSES]
        run(search, grid, bins, 1 if observe else int(last_pass - before), veto)
        if observe and counts[PASSES] > before:
            observe()
        if counts[MOVEABLE] == 0:
            return True
    return False
