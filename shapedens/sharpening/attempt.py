"""The steps that sharpening methods are made of, and the candidates that they leave."""

import math
from collections.abc import Iterator

import numpy as np

from shapedens.arrays import Floats
from shapedens.objectives import RC, Custom, L
from shapedens.shapes.seeds import Landscape, heights_at
from shapedens.shapes.shape import Shape, Turns
from shapedens.sharpening.descent import Descent, walk
from shapedens.sharpening.model import SINGLE_UP_TO, Model
from shapedens.sharpening.placement import Placement, place
from shapedens.sharpening.problem import Candidate, Problem
from shapedens.sharpening.starts import closed_up, piles, shrunk

_RIVAL_IN_DATA = 0.7  # a mode of the KDE this high, relative to the highest, may be the better choice
_RIVAL_IN_FIT = 0.8  # if the fit is also this high there
_MAX_RIVALS = 3
_LONG_TAILS = 60  # gaps of more than a bandwidth
_DEFAULT = RC()


class Attempt:
    """The candidates found for one shape."""

    def __init__(self, problem: Problem, shape: Shape, landscape: Landscape) -> None:
        self.problem, self.shape, self.landscape = problem, shape, landscape
        self.seeds = landscape.seeds(shape)
        self.has_free_mode = (
            shape.orders == [1] and len(self.seeds[0]) == 1 and not shape.is_located and not problem.pairs
        )
        self.model = Model(problem, self._placement())
        self.candidates: list[Candidate] = []

    def _placement(self) -> Placement | None:
        """The coarse solution, if the problem is large and has one. It settles the choice among seeds."""
        problem, shape, points = self.problem, self.shape, self.problem.points
        if len(points) <= _LONG_TAILS or shape.orders != [1] or problem.has_mask:
            return None
        if len(points) <= SINGLE_UP_TO and np.count_nonzero(points[1:] - points[:-1] > 1) <= _LONG_TAILS:
            return None
        seeds = self.seeds
        if self.has_free_mode:
            # The highest peak need not be in the heaviest cluster.
            modes = self.landscape.turns[::2]
            central = modes[np.abs(modes - points[len(points) // 2]).argmin()]
            rivals = self.landscape.rival_modes(_RIVAL_IN_DATA)[:_MAX_RIVALS]
            seeds = list(np.unique([seeds[0][0], central, *rivals])[:, None])
        power = problem.objective.alpha if isinstance(problem.objective, L) else 1.0
        anchored = not self.has_free_mode or shape.is_bounded
        seeds = seeds if self.has_free_mode else seeds[:1]
        ends = [shape.signs[0].ranges[0] if shape.signs[0].gapped else (seed[0], seed[-1]) for seed in seeds]
        placements = [place(points, problem.weights, modes, anchored, power) for modes in ends]
        best = min(range(len(seeds)), key=lambda k: placements[k].cost)
        placed = placements[best].points
        if placed[0] < shape.lower or placed[-1] > shape.upper:
            placed = placed.clip(shape.lower, shape.upper)
        self.seeds = [seeds[best]]
        return placements[best]._replace(points=placed)

    def add(self, y: Floats, converged: bool) -> None:
        self.candidates.append(self.problem.candidate(self.model.expand(y), converged, y))

    def add_descent(self, descent: Descent) -> None:
        if descent.feasible:
            self.add(descent.y, descent.converged)

    def best(self) -> tuple[Candidate, Turns] | None:
        """The best candidate that the certificate passes. Those it fails are dropped."""
        self.candidates.sort(key=lambda candidate: candidate.value)
        while self.candidates:
            best = self.candidates[0]
            if (turns := self.problem.certify(self.shape, best.points)) is not None:
                # A start that was already optimal can beat the converged result by the margin's cost.
                as_good = (
                    c.converged for c in self.candidates if c.value <= best.value + 1e-3 * abs(best.value)
                )
                return best if best.converged else best._replace(converged=any(as_good)), turns
            del self.candidates[0]
        return None

    def seed_of(self, y: Floats) -> Floats:
        """The modes and antimodes that the bodies give at y."""
        return Landscape(self.model.kernels(y), self.shape.lower, self.shape.upper).seeds(self.shape)[0]

    def greedy_results(self, bisect: bool = False) -> Iterator[tuple[Floats, bool]]:
        for seed in self.seeds:
            for start in self._greedy_starts(seed):
                if walked := walk(self.model, self.shape, start, bisect=bisect):
                    yield walked
                    break

    def _greedy_starts(self, seed: Floats) -> Iterator[Floats]:
        if (start := self.model.start) is not None:  # unpiling a long tail would take thousands of passes
            yield Descent(self.model, self.shape, start, self.seed_of(start)).project(narrowing=0.985).y
        yield from piles(self.model, self.shape, seed)

    def add_greedy(self, y: Floats, converged: bool) -> None:
        """The grid places a given turn only to within a cell: a last, small move makes it exact."""
        if self.shape.is_located and self.problem.certify(self.shape, self.model.expand(y)) is None:
            y = Descent(self.model, self.shape, y, self.seed_of(y)).project().y
        self.add(y, converged)

    def descend(self, start: Floats, seed: Floats | None = None) -> Descent:
        """Minimise RC, which is the best behaved, and go on from there under any other objective."""
        objective, seed = self.problem.objective, self.seed_of(start) if seed is None else seed
        descent = Descent(self.model, self.shape, start, seed).minimise(_DEFAULT)
        if objective == _DEFAULT or isinstance(objective, Custom):
            self.add_descent(descent)
        else:
            if descent.feasible:
                self.add(descent.y, False)
            self.add_descent(descent.fork().minimise(objective))
        return descent

    def descend_from_data(self, seed: Floats) -> Descent:
        if self.model.start is not None and seed is self.seeds[0]:
            self.add(self.model.start, False)
            return self.descend(self.model.start)
        start, seed = closed_up(self.model, self.shape, seed)
        if self.shape.orders == [1] and (descent := self.descend(start, seed)).feasible:
            return descent
        # Noise in a higher derivative is too far from any shape for a linear model to mend.
        return self.descend(shrunk(self.model, self.problem.shapes[0], start, seed[0]))

    def try_rival_modes(self, descent: Descent) -> None:
        """Where the fit has a shoulder nearly as high as its peak, the peak may belong there."""
        if not self.has_free_mode or self.model.start is not None:
            return
        rivals = self.landscape.rival_modes(_RIVAL_IN_DATA)
        if not len(rivals) or not math.isfinite(
            mode := descent.patterns["turns"][0, 0].clip(self.shape.lower, self.shape.upper)
        ):
            return
        places = np.concatenate(([mode], self.seeds[0], rivals))
        heights = heights_at(self.model.kernels(descent.y), places)
        promising = (heights > _RIVAL_IN_FIT * heights[0]) | (np.abs(places - mode) > 8)
        for rival in places[promising & (np.abs(places - mode) > 1)][:_MAX_RIVALS]:
            self.descend_from_data(np.array([rival]))
