"""One sharpening problem: from the data to points in bandwidths, and from their places back to a solution."""

from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.data.sample import Sample
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity, mirror_images
from shapedens.solvers.shapes.shape import Shape, SignChanges
from shapedens.solvers.shapes.standardised import StandardisedConstraint
from shapedens.solvers.sharpening.pairing import Pairs
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import RC, Objective, Pointwise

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

    def __init__(self, sample: Sample, constraint: KernelConstraint, bandwidth: float, objective: Objective) -> None:
        values, weights, movable = sample.values, sample.weights, sample.movable
        self.objective = objective
        self.kde = KernelDensity(values, bandwidth, weights, constraint.bounds)
        self.standardised = standardised = StandardisedConstraint(constraint, self.kde, sample.ordered)
        oriented = values if standardised.unit > 0 or standardised.symmetric else -values
        self.order = oriented.argsort(kind="stable") if weights is None else np.lexsort((weights, oriented))
        self.ordered = values[self.order]
        self.weights = np.ones(len(values)) if weights is None else weights[self.order]
        self.mobility = np.ones(len(values)) if movable is None else movable[self.order].astype(float)
        self.has_mask = movable is not None and not movable.all()
        self.pairs: Pairs | None = None
        self.spread: Floats | None = None
        if standardised.symmetric:
            self._pair_up()
        else:
            self.points = standardised.standardise(self.ordered)
        self.is_plain = weights is None and not self.has_mask and self.pairs is None
        self.shapes = standardised.shapes()
        self.lower, self.upper = self.shapes[0].lower, self.shapes[0].upper
        self.is_bounded = self.shapes[0].is_bounded

    def _pair_up(self) -> None:
        if self.has_mask:
            raise ShapedensError("movable does not apply to a symmetric density, whose points move in pairs.")
        standardised, bandwidth = self.standardised, self.kde.bandwidth
        self.pairs = pairs = Pairs(self.ordered, self.weights)
        objective = self.objective if isinstance(self.objective, Pointwise) else RC()
        standardised.fold_at(pairs.best_center(standardised.center_range, lambda d: objective.cost(d, bandwidth)))
        self.points, self.weights = pairs.radius / bandwidth, pairs.weight
        self.spread = standardised.standardise(pairs.middle)
        self.mobility = (pairs.low != pairs.high).astype(float)  # a middle point stays at the centre

    def kernels(self, points: Floats) -> tuple[Floats, Floats]:
        """Sorted kernels, with reflections, whose sum is the curve of `points`."""
        if self.standardised.is_coarse:
            points = self.standardised.standardise(self.standardised.restore(points))
        kernels = points, self.weights
        if self.is_bounded or not self.is_plain:
            kernels = mirror_images(*kernels, self.lower, self.upper)
        return compress(*kernels) if len(points) > _COMPRESS_FROM else kernels

    def certify(self, shape: Shape, points: Floats) -> SignChanges | None:
        return shape.certify(*self.kernels(points))

    def candidate(self, points: Floats, converged: bool, y: Floats | None = None) -> Candidate:
        standardised, kde = self.standardised, self.kde
        sharpened = np.empty(len(self.order))
        if self.pairs is None:
            # Points that solvers left at home, or moved by rounding only, keep their exact values.
            at_home = np.abs(points - self.points) < 1e-11
            sharpened[self.order] = np.where(at_home, self.ordered, standardised.restore(points))
            centers, weights = sharpened, kde.weights
        else:
            unfolded = standardised.restore(self.pairs.unfold(points, len(sharpened)))
            at_home = np.abs(unfolded - self.ordered) < 1e-11 * kde.bandwidth
            sharpened[self.order] = np.where(at_home, self.ordered, unfolded)
            centers, weights = standardised.restore(np.r_[-points, points]), np.r_[self.weights, self.weights]
        if self.is_bounded:
            for places in (sharpened, centers):
                places.clip(*standardised.bounds, out=places)
        density = KernelDensity(centers, kde.bandwidth, weights, standardised.bounds)
        value = self.objective.measure(sharpened, density, kde)
        return Candidate(points if y is None else y, points, converged, sharpened, density, value)

    def solution(self, best: Candidate, sign_changes: SignChanges) -> Solution:
        constraint = self.standardised.filled(best.density, sign_changes)
        notes = () if best.converged else (_NOT_CONVERGED,)
        return Solution(best.density, constraint, best.converged, best.value, best.sharpened, notes=notes)


_NOT_CONVERGED = (
    "The optimiser did not converge. The estimate is the best found that has the shape exactly; "
    "one that moves the data less may exist."
)
