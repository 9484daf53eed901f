"""The state of a sharpening search, and the ways in which it refines a guess.

A *seed* lists the modes and antimodes, in turn, that a solver begins by assuming.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.solvers.search import Search
from shapedens.solvers.shapes.seeds import TurningPoints
from shapedens.solvers.shapes.shape import Shape
from shapedens.solvers.sharpening.binned import BinnedPoints
from shapedens.solvers.sharpening.descent import MAX_WORK, Descent
from shapedens.solvers.sharpening.placement import is_worth_placing, place_hills
from shapedens.solvers.sharpening.problem import Arrangement, SharpeningProblem
from shapedens.spec.objectives import RC, Custom, Objective

_RC = RC()


class Guess(NamedTuple):
    y: Floats  # places for the bins
    seed: Floats | None = None  # None for the modes of the curve at y
    feasible: bool = False  # whether it has the shape, and so is a candidate itself


class MultiStart(Search[Arrangement]):
    """Nothing is worked out until a start asks for it, so data that have the shape cost one certificate."""

    def __init__(self, problem: SharpeningProblem, shape: Shape, relaxed: "MultiStart | None") -> None:
        super().__init__(shape, relaxed)
        self.problem, self.work = problem, MAX_WORK
        self.objective = _RC if isinstance(problem.objective, Custom) else problem.objective

    @property
    def is_finished(self) -> bool:
        return self.best is not None and (self.best.converged or self.work <= 0)

    @cached_property
    def turning(self) -> TurningPoints:
        return TurningPoints(self.problem.kernels(self.problem.points, self.problem.weights, self.shape), self.shape)

    @cached_property
    def seeds(self) -> list[Floats]:
        return self.turning.seeds(self.shape)

    @property
    def has_free_mode(self) -> bool:
        shape = self.shape
        return shape.orders == [1] and len(self.seeds[0]) == 1 and not shape.is_located and not self.problem.pairs

    @cached_property
    def placed(self) -> Floats | None:
        """The points' places in the limit of a small bandwidth, if the problem is large or wide."""
        if not is_worth_placing(self.problem, self.shape):
            return None
        seeds, points = self.seeds, self.problem.points
        if self.has_free_mode:  # the mode in the middle of the data may be the heaviest
            modes = self.turning.places[::2]
            central = modes[np.abs(modes - points[len(points) // 2]).argmin()]
            seeds = list(np.unique([seeds[0][0], central, *self.turning.rival_modes()])[:, None])
        return min((place_hills(self.problem, self.shape, seed) for seed in seeds), key=lambda each: each.cost).points

    @cached_property
    def binned(self) -> BinnedPoints:
        return BinnedPoints(self.problem, self.placed)

    def descent(self, guess: Guess, margin: float, work: float = MAX_WORK) -> Descent:
        seed = guess.seed
        if seed is None:
            seed = TurningPoints(self.binned.kernels(guess.y), self.shape).seeds(self.shape)[0]
        return Descent(self.binned, self.shape, guess.y, seed, margin, work)

    def _minimise(self, guess: Guess, objective: Objective) -> Descent:
        descent = self.descent(guess, self.shape.margin, self.work).minimise(objective)
        self.work = descent.work
        return descent

    def settle(self, guess: Guess, converged: bool = True) -> Iterator[Arrangement]:
        """Take a result of the greedy search. Its grid meets a given place only to within a cell: make that exact."""
        found = self.binned.arrangement(guess.y, converged)
        if self.shape.is_located and found.certify(self.wanted) is None:
            found = self.binned.arrangement(self.descent(guess, self.shape.margin).project().y, converged)
        yield found

    def deripple(self, points: Floats) -> Iterator[Arrangement]:
        """Take places for the points themselves, or the nearest ones without the ripple of unequal weights."""
        found = Arrangement(self.problem, points, self.binned.gather(points), converged=False)
        if found.certify(self.wanted) is None:
            order = points.argsort(kind="stable")
            there = MultiStart(self.problem.rehomed(points, order), self.shape, None)
            there.placed = None
            y = there.descent(Guess(there.binned.homes), 3 * self.shape.margin).project().y
            points = there.binned.spread_out(y)[order.argsort()]
            found = Arrangement(self.problem, points, found.y, converged=False)
        yield found

    def descend(self, guess: Guess) -> Iterator[Arrangement]:
        """Run the SQP. Another objective goes on from the minimum of RC, which is the best behaved."""
        if self.objective != _RC and (first := self._minimise(guess, _RC)).feasible:
            if guess.feasible:
                yield from self.settle(guess, converged=False)
            guess = Guess(first.y, feasible=True)
        yield from self.polish(guess)

    def polish(self, guess: Guess) -> Iterator[Arrangement]:
        """Run the SQP on the problem's own objective."""
        if (descent := self._minimise(guess, self.objective)).feasible:
            yield self.binned.arrangement(descent.y, descent.converged)
        for itself in self.settle(guess, converged=False) if guess.feasible else ():
            if descent.converged and self.best is not None and itself.cost < self.best.cost:
                # A guess that is already the minimum beats the SQP's result by what the margin costs.
                itself.converged = bool(np.abs(np.sort(descent.y) - np.sort(guess.y)).max() < 0.05)
            yield itself
