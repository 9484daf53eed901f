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
from shapedens.base.jit import compiled, lean, record_type
from shapedens.solvers.shapes.ordering import sort_by
from shapedens.solvers.sharpening.grid import Grid, add_stamp, keeps_shape, stamp_at
from shapedens.solvers.sharpening.layout import Bins, match_homes

Veto = Callable[[int, float], bool] | None
MAX_PASSES = 20_000
_TRIALS_PER_CALL = 200_000  # short calls let Ctrl-C through
_COUNTS = record_type([(name, np.int64) for name in ("steps", "moveable", "orderings", "passes", "trials")])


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
    counts: np.ndarray  # one record; `steps` is the paper's S
    tolerance: float
    bisect: bool


@lean
def _rounded(length: float) -> float:
    """Lengths that are equal but for rounding must tie, or the search would depend on the data's units."""
    return np.rint(length * 2.0**22) / 2.0**22


@lean
def _feasible(grid: Grid, bins: Bins, i: int, place: float, veto: Veto) -> bool:
    trial = len(grid.stamps) - 1
    fits = stamp_at(grid, bins, i, place, trial) and keeps_shape(grid, trial, 1.0, 0.0)
    return fits if veto is None else fits and not veto(i, place)


@lean
def _step_out(search: Sweeps, grid: Grid, bins: Bins, i: int, veto: Veto) -> float:
    """Table A.2: step toward home, and stop before the first infeasible step."""
    start, home, steps = search.y[i], search.target[i], search.counts[0].steps
    distance = abs(home - start)
    step = max(distance / steps, search.tolerance)
    reached = start
    for k in range(1, min(steps, int(min(distance / step + 1e-6, _TRIALS_PER_CALL))) + 1):
        place = home if k == steps else start + math.copysign(k * step, home - start)
        if not _feasible(grid, bins, i, place, veto):
            break
        reached = place
        search.counts[0].trials += 1
    return reached


@lean
def _bisect(search: Sweeps, grid: Grid, bins: Bins, i: int, veto: Veto) -> float:
    """Table A.1: halve the way home until a boundary of the feasible set is within the tolerance."""
    near, far = search.y[i], search.target[i]
    best, place = near, near + math.copysign(search.tolerance, far - near)
    for halvings in range(_TRIALS_PER_CALL):
        fits = _feasible(grid, bins, i, place, veto)
        best = place if fits else best
        if halvings:  # the first trial is a step of the tolerance, which leaves the bracket as it is
            near, far = (place, far) if fits else (near, place)
        if abs(far - near) <= max(search.tolerance, 1e-15 * abs(far)):
            break
        place = (near + far) / 2
    return best


@lean
def _prepare_sweep(search: Sweeps, grid: Grid, bins: Bins, veto: Veto) -> None:
    """Sort, unless that repeats an ordering. Then list the moveable points, farthest from home first."""
    y, target, counts = search.y, search.target, search.counts[0]
    for i in range(len(y)):
        search.keys[i] = _rounded(y[i])
    sort_by(search.keys, search.ascending, search.spare)
    ordering = match_homes(bins.exchange_group, bins.group_start, search.ascending, search.spare, search.slot)
    repeated = False
    for k in range(counts.orderings):
        repeated |= search.orderings[k] == ordering
    if not repeated:
        search.orderings[counts.orderings] = ordering
        counts.orderings += 1
        for i in range(len(y)):
            target[i] = bins.homes[search.slot[i]]
    moveable = 0
    for i in search.ascending:
        distance = abs(target[i] - y[i])
        if distance > search.tolerance and bins.mobility[i] > 0:
            nudge = math.copysign(search.tolerance, target[i] - y[i])
            if veto is None and search.tolerance <= grid.longest_nudge:
                free = keeps_shape(grid, i, 0.0, nudge)
            else:
                add_stamp(grid, i, -1.0)
                free = _feasible(grid, bins, i, y[i] + nudge, veto)
                add_stamp(grid, i, 1.0)
            search.sweep[moveable], search.keys[i] = i, -_rounded(distance)
            moveable += free
    counts.moveable = moveable
    sort_by(search.keys, search.sweep[:moveable], search.spare)


@compiled
def run_passes(search: Sweeps, grid: Grid, bins: Bins, passes: int, veto: Veto) -> None:
    """Make up to `passes` sweeps through the moveable points."""
    y, counts = search.y, search.counts[0]
    any_moved, enough = counts.orderings == 0, counts.trials + _TRIALS_PER_CALL
    for done in range(passes + 1):
        if any_moved:
            _prepare_sweep(search, grid, bins, veto)
        if done == passes or counts.moveable == 0 or counts.trials > enough:
            return
        counts.trials += len(y)
        any_moved = False
        for i in search.sweep[: counts.moveable]:
            way = search.target[i] - y[i]
            step = math.copysign(max(abs(way) / counts.steps, search.tolerance), way)
            if not search.bisect and abs(step) <= grid.longest_nudge and not keeps_shape(grid, i, 0.0, step):
                continue  # most first steps fail, and this finds out quickly
            add_stamp(grid, i, -1.0)
            place = _bisect(search, grid, bins, i, veto) if search.bisect else _step_out(search, grid, bins, i, veto)
            if place != y[i]:
                stamp_at(grid, bins, i, place, i)
                y[i], any_moved = place, True
            add_stamp(grid, i, 1.0)
        counts.passes += 1
        if any_moved:
            continue
        if search.bisect or -search.keys[search.sweep[0]] <= search.tolerance * counts.steps or counts.steps >> 61:
            counts.moveable = 0
        else:
            counts.steps *= 2


@compiled
def place_all(grid: Grid, bins: Bins, y: Floats) -> bool:
    """Put the bins on an empty grid, and say whether the shape holds."""
    for i in range(len(y)):
        stamp_at(grid, bins, i, y[i], i)
        add_stamp(grid, i, 1.0)
    feasible = True
    for allowance in grid.allowance:
        feasible &= allowance >= 0
    return feasible


def begin_search(start: Floats, tolerance: float, bisect: bool) -> Sweeps:
    count, counts = len(start), np.array([(1, 0, 0, 0, 0)], _COUNTS)
    target, keys, ascending = np.empty(count), np.empty(count), np.arange(count)
    sweep, slot, spare = ascending.copy(), ascending.copy(), ascending.copy()
    orderings = np.empty(MAX_PASSES + 1, np.int64)
    return Sweeps(start.copy(), target, keys, ascending, sweep, slot, spare, orderings, counts, tolerance, bisect)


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
    *_, made, trials = search.counts.item(0)
    # At a tiny tolerance, two points can zigzag along the boundary almost without end.
    last_pass, last_trial = min(made + passes, MAX_PASSES), trials + 3_000_000 + 2000 * len(search.y)
    if observe:
        run(search, grid, bins, 0, veto)
        observe()
    while (before := made) < last_pass and trials < last_trial:
        run(search, grid, bins, 1 if observe else last_pass - made, veto)
        _, moveable, _, made, trials = search.counts.item(0)
        if observe and made > before:
            observe()
        if moveable == 0:
            return True
    return False
