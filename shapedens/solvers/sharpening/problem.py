"""One sharpening problem: from the data to points in bandwidths, and from their new places back to a density.

A point's *home* is where the data have it.
"""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.errors import ShapedensError
from shapedens.data.points import WeightedPoints
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity, mirror_images
from shapedens.solvers.shapes.shape import Shape, SignChanges, rounded
from shapedens.solvers.shapes.standardised import StandardisedConstraint
from shapedens.solvers.sharpening.pairing import Pairs
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import RC, Objective, Pointwise

LARGE = 1500  # with more points than this, it pays to group close ones


class SharpeningProblem:
    """`points` are the data in bandwidths and in ascending order, or under symmetry the radii of their pairs.

    Solvers see them and their `weights` rounded; `exact` and `exact_weights` are not.
    """

    def __init__(
        self, sample: WeightedPoints, constraint: KernelConstraint, bandwidth: float, objective: Objective
    ) -> None:
        self.objective = objective
        self.kde = KernelDensity(sample.values, bandwidth, sample.weights, constraint.bounds)
        self.standardised = standardised = StandardisedConstraint(constraint, self.kde, sample.ordered)
        self.order, self.ordered, self.weights = sample.order, sample.ordered, sample.ordered_weights
        if standardised.unit < 0 and not standardised.symmetric:
            reverse = (-self.ordered).argsort(kind="stable")  # tied points keep their order
            self.order, self.ordered, self.weights = self.order[reverse], self.ordered[reverse], self.weights[reverse]
        self.has_mask = sample.movable is not None and not sample.movable.all()
        count = len(self.ordered)
        self.mobility = np.zeros(count) + (1.0 if sample.movable is None else sample.movable[self.order])
        self.pairs = Pairs(self.ordered, self.weights) if standardised.symmetric else None
        if self.pairs is None:
            self.exact, self.spread = standardised.standardise(self.ordered), np.zeros(count)
        else:
            self._pair_up(self.pairs)
        self.is_plain = sample.weights is None and not self.has_mask and self.pairs is None
        self.is_large = len(self.exact) > LARGE
        self.shapes = standardised.shapes()
        self.lower, self.upper = self.shapes[0].rounded_bounds
        self.is_bounded = self.shapes[0].is_bounded
        self.points, self.exact_weights = rounded(self.exact), self.weights
        if sample.weights is not None:
            self.weights = np.maximum(self.weights, 1e-30).astype(np.float32).astype(float)
        if self.is_bounded:
            self.points = self.points.clip(self.lower, self.upper)

    def _pair_up(self, pairs: Pairs) -> None:
        if self.has_mask:
            raise ShapedensError("movable does not apply to a symmetric density, whose points move in pairs.")
        standardised, bandwidth = self.standardised, self.kde.bandwidth
        objective = self.objective if isinstance(self.objective, Pointwise) else RC()
        limits = standardised.requirements.center_range
        standardised.fold_at(pairs.best_center(limits, lambda d: objective.cost(d, bandwidth), bandwidth / 4096))
        self.exact, self.weights = pairs.radius / bandwidth, pairs.weight
        self.spread = rounded(standardised.standardise(pairs.middle))
        self.mobility = (pairs.low != pairs.high).astype(float)  # a middle point stays at the centre

    def rehomed(self, points: Floats, order: Ints) -> "SharpeningProblem":
        """As solvers see it, the problem whose homes are `points`, which ascend in `order`."""
        twin = copy.copy(self)
        twin.points, twin.weights, twin.mobility = points[order], self.weights[order], self.mobility[order]
        return twin

    def kernels(self, points: Floats, weights: Floats, shape: Shape) -> tuple[Floats, Floats]:
        """Sorted kernels, with reflections, whose sum is the curve of `points`."""
        kernels = points, weights
        if self.is_bounded:
            kernels = mirror_images(*kernels, shape.lower, shape.upper)
        elif not self.is_plain:
            order = points.argsort(kind="stable")
            kernels = points[order], weights[order]
        return compress(*kernels) if self.is_large else kernels

    def in_data_units(self, points: Floats) -> Floats:
        """Points that are at home get the data's exact values."""
        standardised = self.standardised
        homes = self.ordered if self.pairs is None else standardised.restore(self.exact)
        places = homes
        if points is not self.points:
            places = standardised.restore(points)
            np.copyto(places, homes, where=np.abs(points - self.points) < 1e-11)
        return places.clip(*standardised.bounds) if self.is_bounded else places


@dataclass(eq=False)
class Arrangement:
    """A candidate: new places for the problem's points, in bandwidths, and `y` for the bins that they came from."""

    problem: SharpeningProblem
    points: Floats
    y: Floats
    converged: bool

    def __post_init__(self) -> None:
        self.places = self.problem.in_data_units(self.points)
        self._certificates: dict[int, SignChanges | None] = {}

    def certify(self, shape: Shape) -> SignChanges | None:
        """The certificate sees the places as they are after rounding to the data's units."""
        if id(shape) not in self._certificates:
            problem, points = self.problem, self.problem.standardised.standardise(self.places)
            self._certificates[id(shape)] = shape.certify(*problem.kernels(points, problem.exact_weights, shape))
        return self._certificates[id(shape)]

    @cached_property
    def sharpened(self) -> Floats:
        """In the order of the sample's rows."""
        problem, places = self.problem, self.places
        if problem.pairs is not None:
            center = problem.standardised.origin
            places = (center + problem.pairs.unfold(places - center, len(problem.order))).clip(*self.density.bounds)
            places = np.where(np.abs(places - problem.ordered) < 1e-11 * problem.kde.bandwidth, problem.ordered, places)
        sharpened = np.empty(len(places))
        sharpened[problem.order] = places
        return sharpened

    @cached_property
    def density(self) -> KernelDensity:
        problem, bounds = self.problem, self.problem.standardised.bounds
        if problem.pairs is None:
            return KernelDensity(self.sharpened, problem.kde.bandwidth, problem.kde.weights, bounds)
        centers = np.concatenate((2 * problem.standardised.origin - self.places, self.places)).clip(*bounds)
        return KernelDensity(centers, problem.kde.bandwidth, np.tile(problem.exact_weights, 2), bounds)

    @cached_property
    def cost(self) -> float:
        problem, objective = self.problem, self.problem.objective
        if isinstance(objective, Pointwise) and not objective.sorted and problem.pairs is None:  # needs no density
            return float(
                objective.cost(np.abs(self.places - problem.ordered), problem.kde.bandwidth) @ problem.exact_weights
            )
        return objective.measure(self.sharpened, self.density, problem.kde)
