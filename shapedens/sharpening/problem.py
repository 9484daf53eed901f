"""One sharpening problem: from the data to points in bandwidths, and from their places back to a solution."""

from typing import NamedTuple

import numpy as np

from shapedens.arrays import Floats, Mask
from shapedens.constraints.kernel import KernelConstraint
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity, mirror_images
from shapedens.errors import ShapedensError
from shapedens.objectives import RC, Objective, Pointwise
from shapedens.shapes.shape import Shape, Turns
from shapedens.shapes.statement import Statement
from shapedens.sharpening.pairing import Pairs
from shapedens.solution import Solution

_COMPRESS_FROM = 1500


class Candidate(NamedTuple):
    """Places for the bodies and so for the points, and what they give in the data's units."""

    y: Floats
    points: Floats
    converged: bool
    sharpened: Floats
    density: KernelDensity
    value: float


class Problem:
    """`points` are the data in bandwidths and in order, or their pairs under symmetry."""

    def __init__(
        self,
        values: Floats,
        weights: Floats | None,
        constraint: KernelConstraint,
        bandwidth: float,
        objective: Objective,
        movable: Mask | None,
    ) -> None:
        self.objective = objective
        self.kde = KernelDensity(values, bandwidth, weights, constraint.bounds)
        self.statement = statement = Statement(constraint, self.kde, np.sort(values))
        oriented = values if statement.unit > 0 or statement.symmetric else -values
        self.order = oriented.argsort(kind="stable") if weights is None else np.lexsort((weights, oriented))
        self.ordered = values[self.order]
        self.weights = np.ones(len(values)) if weights is None else weights[self.order]
        self.mobility = np.ones(len(values)) if movable is None else movable[self.order].astype(float)
        self.has_mask = movable is not None and not movable.all()
        self.pairs: Pairs | None = None
        self.spread: Floats | None = None
        if statement.symmetric:
            self._pair_up()
        else:
            self.points = statement.standardise(self.ordered)
        self.is_plain = weights is None and not self.has_mask and self.pairs is None
        self.shapes = statement.shapes()
        self.lower, self.upper = self.shapes[0].lower, self.shapes[0].upper
        self.is_bounded = self.shapes[0].is_bounded

    def _pair_up(self) -> None:
        if self.has_mask:
            raise ShapedensError("movable does not apply to a symmetric density, whose points move in pairs.")
        statement, bandwidth = self.statement, self.kde.bandwidth
        self.pairs = pairs = Pairs(self.ordered, self.weights)
        objective = self.objective if isinstance(self.objective, Pointwise) else RC()
        statement.fold_at(pairs.best_center(statement.center_range, lambda d: objective.cost(d, bandwidth)))
        self.points, self.weights = pairs.radius / bandwidth, pairs.weight
        self.spread = statement.standardise(pairs.middle)
        self.mobility = (pairs.low != pairs.high).astype(float)  # a middle point stays at the centre

    def kernels(self, points: Floats) -> tuple[Floats, Floats]:
        """Sorted kernels, with reflections, whose sum is the curve of `points`."""
        if self.statement.is_coarse:
            points = self.statement.standardise(self.statement.restore(points))
        kernels = points, self.weights
        if self.is_bounded or not self.is_plain:
            kernels = mirror_images(*kernels, self.lower, self.upper)
        return compress(*kernels) if len(points) > _COMPRESS_FROM else kernels

    def certify(self, shape: Shape, points: Floats) -> Turns | None:
        return shape.certify(*self.kernels(points))

    def candidate(self, points: Floats, converged: bool, y: Floats | None = None) -> Candidate:
        statement, kde = self.statement, self.kde
        sharpened = np.empty(len(self.order))
        if self.pairs is None:
            # Points that solvers left at home, or moved by rounding only, keep their exact values.
            at_home = np.abs(points - self.points) < 1e-11
            sharpened[self.order] = np.where(at_home, self.ordered, statement.restore(points))
            centers, weights = sharpened, kde.weights
        else:
            unfolded = statement.restore(self.pairs.unfold(points, len(sharpened)))
            at_home = np.abs(unfolded - self.ordered) < 1e-11 * kde.bandwidth
            sharpened[self.order] = np.where(at_home, self.ordered, unfolded)
            centers, weights = statement.restore(np.r_[-points, points]), np.r_[self.weights, self.weights]
        if self.is_bounded:
            for places in (sharpened, centers):
                places.clip(*statement.bounds, out=places)
        density = KernelDensity(centers, kde.bandwidth, weights, statement.bounds)
        value = self.objective.measure(sharpened, density, kde)
        return Candidate(points if y is None else y, points, converged, sharpened, density, value)

    def solution(self, best: Candidate, turns: Turns) -> Solution:
        constraint = self.statement.filled(best.density, turns)
        notes = () if best.converged else (_NOT_CONVERGED,)
        return Solution(best.density, constraint, best.converged, best.value, best.sharpened, notes=notes)


_NOT_CONVERGED = (
    "The optimiser did not converge. The estimate is the best found that has the shape exactly; "
    "one that moves the data less may exist."
)
