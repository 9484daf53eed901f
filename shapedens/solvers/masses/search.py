"""Where the sign changes go. Each start is improved by moving one change at a time, until none gains."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.spline import SplineDensity
from shapedens.solvers.masses.costs import Cost
from shapedens.solvers.masses.derivatives import SignChangesOf
from shapedens.solvers.masses.program import Solved, SplineProgram
from shapedens.solvers.shapes.shape import Shape, SignChanges
from shapedens.tuning.isotonic import monotone_runs

_GAIN = 0.003  # of the cost: a move that gains less is not made
_MOST_MOVES = 200
_ONE_SIGMA = 0.3173  # the share of a normal curve that lies beyond its inflections


class Shaped(NamedTuple):
    curve: SplineDensity
    sign_changes: SignChanges  # in standard units
    cost: float = 0.0
    converged: bool = True


def certify(curve: SplineDensity, shape: Shape) -> SignChanges | None:
    """The sign changes of a curve that has the shape on the whole line."""
    locate, order = SignChangesOf(curve), max(shape.orders, default=1)
    if order > 1 and (len(curve.modes) > 1 or not locate.joins_its_tails(order)):
        return None
    return shape.admits(locate)


def give_shape(curve: SplineDensity, shape: Shape, cost: Cost, is_symmetric: bool = False) -> Shaped | None:
    """The cheapest masses that were found with the shape, which is in standard units."""
    program, best = SplineProgram(curve, shape, cost), None
    search = _Search(program, is_symmetric)
    for start in _starts(program, is_symmetric):
        if (found := search.solve(start)) is not None and (best is None or found.cost < best.cost):
            best = found
    if best is None:
        return None
    for moves in range(_MOST_MOVES + 1):
        if moves == _MOST_MOVES or (better := search.improved(best)) is None:
            break
        best = better
    masses = (best.masses + best.masses[::-1]) / 2 if is_symmetric else best.masses
    shaped = SplineDensity(curve.basis, masses / masses.sum())
    if (sign_changes := certify(shaped, shape)) is None:
        return None
    return Shaped(shaped, sign_changes, best.cost, best.converged and moves < _MOST_MOVES)


class _Search:
    def __init__(self, program: SplineProgram, is_symmetric: bool) -> None:
        self.program, self.is_symmetric, self.tried = program, is_symmetric, set[bytes]()
        ranges = np.array(program.signs.ranges).T
        is_given, (earliest, latest) = ranges[0] == ranges[1], map(program.positions_of, ranges)
        room = is_given.any() & ~is_given  # for the slopes on both sides of a mode that was given
        self.earliest, self.latest = earliest + room, latest - room

    def solve(self, positions: Ints) -> Solved | None:
        """None for positions that were tried before."""
        positions = np.minimum(np.maximum(np.sort(positions), self.earliest), self.latest)
        if self.is_symmetric:
            count, half = len(self.program.places), len(positions) // 2
            left = positions[:half].clip(count - self.latest[::-1][:half], count // 2)
            positions = np.concatenate((left, [count // 2] * (len(positions) % 2), count - left[::-1])).astype(int)
        if positions.tobytes() in self.tried:
            return None
        self.tried.add(positions.tobytes())
        return self.program.solve(positions)

    def improved(self, solved: Solved) -> Solved | None:
        """A change can gain by passing a coefficient only if that one's sign binds. It tries a run of such at once."""
        if self.program.signs.gapped:
            return None
        gains, moves = solved.gains.tolist(), []
        for k, position in enumerate(solved.positions.tolist()):
            for way, ahead in (-1, gains[:position][::-1]), (1, gains[position:]):
                if run := len(list(takewhile(lambda gain: gain > _GAIN, ahead))):
                    moves += [(-ahead[0], -steps, k, way) for steps in {(run + 1) // 2, 1}]
        for _, steps, k, way in sorted(moves):
            positions = solved.positions.copy()
            positions[k] -= way * steps
            if (found := self.solve(positions)) is not None and found.cost < (1 - _GAIN) * solved.cost:
                return found
        return None


def _starts(program: SplineProgram, is_symmetric: bool) -> Iterator[Ints]:
    curve, signs = program.curve, program.signs
    if signs.order == 1:
        yield _likeliest_turns(curve, len(signs.ranges), is_symmetric)
        return
    edges, levels = curve.basis.padded[2:-1], np.concatenate(([0], curve.masses.cumsum()))
    limits = next((each.ranges[0] for each in program.shape.signs if each.order == 1), (-np.inf, np.inf))
    peak = edges[_likeliest_turns(curve, 1, is_symmetric)[0]]
    for mode in np.clip([peak, np.interp(0.5, levels, edges)], *limits):
        below = np.interp(mode, edges, levels)
        sides: Floats = np.interp([_ONE_SIGMA * below, 1 - _ONE_SIGMA * (1 - below)], levels, edges) - mode
        positions = program.positions_of(mode + (sides if signs.order == 2 else 3**0.5 * np.insert(sides, 1, 0)))
        yield positions
        yield positions + np.array([-2, *[0] * (signs.order - 2), 2])


def _likeliest_turns(curve: SplineDensity, count: int, is_symmetric: bool) -> Ints:
    """The positions of the modes and antimodes of the most likely histogram that has so many."""
    masses, areas = np.maximum(curve.masses, 1e-300), curve.basis.areas
    kept = len(masses) // 2 + 1 if is_symmetric else len(masses)
    runs = monotone_runs(masses[:kept], areas[:kept], 1 + (count // 2 if is_symmetric else count))
    return np.array([min(run[0], kept - 1) for run in runs[1:]] + [len(masses)] * (count + 1 - len(runs)))
