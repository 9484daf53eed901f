"""The steps that sharpening methods are made of, and the candidates that they leave."""

import os
from collections.abc import Iterator

import numpy as np

from shapedens.arrays import Floats
from shapedens.objectives import RC, Custom
from shapedens.shapes.seeds import Landscape, heights_at
from shapedens.shapes.shape import Shape, Turns
from shapedens.sharpening.descent import Descent, walk
from shapedens.sharpening.problem import Candidate, Problem
from shapedens.sharpening.starts import closed_up, piles

_RIVAL_IN_DATA = float(
    os.environ.get("R1", 0.7)
)  # a mode of the KDE this high, relative to the highest, may be the better choice
_RIVAL_IN_FIT = float(os.environ.get("R2", 0.8))  # if the fit is also this high there
_MAX_RIVALS = 3
_DEFAULT = RC()


class Attempt:
    """The candidates found for one shape."""

    def __init__(self, problem: Problem, shape: Shape, landscape: Landscape) -> None:
        self.problem, self.shape, self.landscape = problem, shape, landscape
        self.seeds = landscape.seeds(shape)
        self.candidates: list[Candidate] = []

    def add(self, y: Floats, converged: bool) -> None:
        self.candidates.append(self.problem.candidate(y.copy(), converged))

    def add_descent(self, descent: Descent) -> None:
        if descent.feasible:
            self.add(descent.y, descent.converged)

    def best(self) -> tuple[Candidate, Turns] | None:
        """The best candidate that the certificate passes. Those it fails are dropped."""
        self.candidates.sort(key=lambda candidate: candidate.value)
        while self.candidates:
            best = self.candidates[0]
            if (turns := self.problem.certify(self.shape, best.y)) is not None:
                # A start that was already optimal can beat the converged result by the margin's cost.
                as_good = (
                    c.converged for c in self.candidates if c.value <= best.value + 1e-3 * abs(best.value)
                )
                return best._replace(converged=any(as_good)), turns
            del self.candidates[0]
        return None

    def seed_of(self, y: Floats) -> Floats:
        """The modes and antimodes of a greedy result, which need not be where its piles were."""
        kernels = self.problem.body_kernels(y)
        return Landscape(kernels, self.problem.lower, self.problem.upper).seeds(self.shape)[0]

    def greedy_results(self, bisect: bool = False) -> Iterator[tuple[Floats, bool]]:
        for seed in self.seeds:
            for start in piles(self.problem, self.shape, seed):
                if walked := walk(self.problem, self.shape, start, bisect=bisect):
                    yield walked
                    break

    def add_greedy(self, y: Floats, converged: bool) -> None:
        """The grid places a given turn only to within a cell: a last, small move makes it exact."""
        if self.shape.is_located and self.problem.certify(self.shape, y) is None:
            y = Descent(self.problem, self.shape, y, self.seed_of(y)).project().y
        self.add(y, converged)

    def descend(self, start: Floats, seed: Floats) -> Descent:
        """Minimise RC, which is the best behaved, and go on from there under any other objective."""
        objective = self.problem.objective
        descent = Descent(self.problem, self.shape, start, seed).minimise(_DEFAULT)
        if objective == _DEFAULT or isinstance(objective, Custom):
            self.add_descent(descent)
            return descent
        if descent.feasible:
            self.add(descent.y, False)
        self.add_descent(Descent(self.problem, self.shape, descent.y, descent.seed(seed)).minimise(objective))
        return descent

    def descend_from_data(self, seed: Floats) -> Descent:
        return self.descend(*closed_up(self.problem, self.shape, seed))

    def try_rival_modes(self, descent: Descent) -> None:
        """Where the fit has a shoulder nearly as high as its peak, the peak may belong there."""
        if len(self.seeds[0]) > 1 or self.shape.orders != [1] or self.shape.is_located or self.problem.pairs:
            return
        rivals = self.landscape.rival_modes(_RIVAL_IN_DATA)
        if not len(rivals):
            return
        mode = descent.seed(self.seeds[0]).clip(descent.y.min(), descent.y.max())
        places = np.concatenate((mode, self.seeds[0], rivals))
        heights = heights_at(self.problem.body_kernels(descent.y), places)
        promising = (heights > _RIVAL_IN_FIT * heights[0]) | (np.abs(places - mode) > 8)
        for place in places[promising & (np.abs(places - mode) > 1)][:_MAX_RIVALS]:
            self.descend_from_data(np.array([place]))
