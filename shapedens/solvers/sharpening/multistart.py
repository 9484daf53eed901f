"""The steps that sharpening methods are made of, and the candidates that they leave."""

import math
from collections.abc import Iterator

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.solvers.shapes.seeds import TurningPoints, heights_at
from shapedens.solvers.shapes.shape import Shape, SignChanges
from shapedens.solvers.sharpening.binned import BinnedPoints
from shapedens.solvers.sharpening.coarse import coarse_bins, has_coarse_solution
from shapedens.solvers.sharpening.descent import Descent, walk
from shapedens.solvers.sharpening.problem import Candidate, Problem
from shapedens.solvers.sharpening.starts import closed_up, piles, shrunk, smoothed
from shapedens.spec.objectives import RC, Custom

_RIVAL_IN_DATA = 0.7  # a mode of the KDE this high, relative to the highest, may be the better choice
_RIVAL_IN_FIT = 0.8  # if the fit is also this high there
_MAX_RIVALS = 3
_LARGE = 400  # with more points, a search from a pile is a worse start than the data, and costs more than the SQP
_DEFAULT = RC()


class MultiStart:
    """The candidates found for one shape."""

    def __init__(self, problem: Problem, shape: Shape, turning: TurningPoints) -> None:
        self.problem, self.shape, self.turning = problem, shape, turning
        self.seeds = turning.seeds(shape)
        self.has_free_mode = (
            shape.orders == [1] and len(self.seeds[0]) == 1 and not shape.is_located and not problem.pairs
        )
        self.is_large = len(problem.points) > _LARGE and not problem.has_mask
        self.margin = shape.margin
        self.candidates: list[Candidate] = []
        self.is_rough = False
        self.has_own_objective = problem.objective != _DEFAULT and not isinstance(problem.objective, Custom)
        if has_coarse_solution(problem, shape):
            seeds = self._distinct_modes() if self.has_free_mode else self.seeds
            anchored = shape.is_located or shape.is_bounded or len(self.seeds[0]) > 1
            self.binned, seed, self.is_rough = coarse_bins(problem, shape, seeds, anchored, self.is_large)
            self.seeds, self.is_large = [seed], self.is_large or self.binned.base is not problem.points
        else:
            self.binned = BinnedPoints(problem)

    def _distinct_modes(self) -> list[Floats]:
        """The highest peak, its rivals, and the one in the middle of the data, which may be the heaviest."""
        modes, points = self.turning.places[::2], self.problem.points
        central = modes[np.abs(modes - points[len(points) // 2]).argmin()]
        rivals = self.turning.rival_modes(_RIVAL_IN_DATA)[:_MAX_RIVALS]
        return list(np.unique([self.seeds[0][0], central, *rivals])[:, None])

    def add(self, y: Floats, converged: bool) -> None:
        self.candidates.append(self.problem.candidate(self.binned.expand(y), converged, y))

    def add_descent(self, descent: Descent) -> None:
        if descent.feasible:
            self.add(descent.y, descent.converged)

    def best(self) -> tuple[Candidate, SignChanges] | None:
        """The best candidate that the certificate passes. Those it fails are dropped."""
        while self.candidates:
            self.candidates.sort(key=lambda candidate: candidate.value)
            best = self.candidates[0]
            if (sign_changes := self.problem.certify(self.shape, best.points)) is not None:
                # A start that was already optimal can beat the converged result by the margin's cost.
                as_good = (c.converged for c in self.candidates if c.value <= best.value + 1e-3 * abs(best.value))
                return best._replace(converged=any(as_good) and not self.is_rough), sign_changes
            del self.candidates[0]
            if best.converged and self.margin < 1e-3:  # a ripple too fine for the SQP's rows yields to a wider margin
                self.margin *= 30
                self.descend(best.y)
        return None

    def seed_of(self, y: Floats) -> Floats:
        """The modes and antimodes that the bodies give at y."""
        return TurningPoints(self.binned.kernels(y), self.shape).seeds(self.shape)[0]

    def greedy_results(self, bisect: bool = False) -> Iterator[Floats]:
        for seed in self.seeds:
            for start in self._greedy_starts(seed):
                if (walked := walk(self.binned, self.shape, start, bisect=bisect)) is not None:
                    yield walked
                    break

    def _descent(self, start: Floats, seed: Floats | None = None) -> Descent:
        return Descent(self.binned, self.shape, start, self.seed_of(start) if seed is None else seed, self.margin)

    def _greedy_starts(self, seed: Floats) -> Iterator[Floats]:
        if self.binned.start is not None and self.is_large:  # unpiling a long tail would take thousands of passes
            yield self._descent(self.binned.start).project(narrowing=0.985).y
        yield from piles(self.binned, self.shape, seed)

    def add_greedy(self, y: Floats, converged: bool) -> None:
        """The grid places a given turn only to within a cell: a last, small move makes it exact."""
        if self.shape.is_located and self.problem.certify(self.shape, self.binned.expand(y)) is None:
            y = self._descent(y).project().y
        self.add(y, converged)

    def descend(self, start: Floats, seed: Floats | None = None) -> Descent:
        """Minimise RC, which is the best behaved, and go on from there under any other objective."""
        descent = self._descent(start, seed).minimise(_DEFAULT)
        if not self.has_own_objective:
            self.add_descent(descent)
        else:
            self._go_on(descent.fork(), descent.y if descent.feasible else None)
        return descent

    def _go_on(self, descent: Descent, start: Floats | None) -> None:
        """Minimise the problem's objective. If that converges without beating the start, the start was a minimum."""
        self.add_descent(descent.minimise(self.problem.objective))
        if start is not None:
            self.add(start, descent.converged)

    def continue_if_best(self, start: Candidate) -> None:
        """The way through the RC fit can lead to a worse minimum than the one next to the start."""
        if self.has_own_objective and start.value <= min(candidate.value for candidate in self.candidates):
            self._go_on(self._descent(start.y), start.y)

    def descend_from_data(self, seed: Floats) -> Descent:
        if self.binned.start is not None and seed is self.seeds[0]:
            self.add(self.binned.start, False)
            return self.descend(self.binned.start)
        start, seed = closed_up(self.binned, self.shape, seed)
        free = self.problem.shapes[0]
        if self.shape.orders == [1]:
            descent = self.descend(start, seed)
        else:  # noise in a higher derivative is too far from any shape for a linear model to mend
            descent = self.descend(smoothed(self.binned, free, start, seed[0]))
        return descent if descent.feasible else self.descend(shrunk(self.binned, free, start, seed[0]))

    def try_rival_modes(self, descent: Descent) -> None:
        """Where the fit has a shoulder nearly as high as its peak, the peak may belong there."""
        if not self.has_free_mode or self.binned.start is not None:
            return
        rivals = self.turning.rival_modes(_RIVAL_IN_DATA)
        if not len(rivals):
            return
        mode = descent.patterns["sign_changes"][0, 0].clip(self.shape.lower, self.shape.upper)
        if not math.isfinite(mode):
            return
        places = np.concatenate(([mode], self.seeds[0], rivals))
        heights = heights_at(self.binned.kernels(descent.y), places)
        promising = (heights > _RIVAL_IN_FIT * heights[0]) | (np.abs(places - mode) > 8)
        for rival in places[promising & (np.abs(places - mode) > 1)][:_MAX_RIVALS]:
            self.descend_from_data(np.array([rival]))
