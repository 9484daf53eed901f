"""One sharpening problem: from the data to bodies in bandwidths, and from their places back to a solution."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapedens.arrays import Floats, Mask
from shapedens.constraints.kernel import KernelConstraint
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity, fold, mirror_images, reflections
from shapedens.errors import ShapedensError
from shapedens.matching import rematch
from shapedens.objectives import RC, Objective, Pointwise
from shapedens.shapes.shape import Shape, Turns
from shapedens.shapes.statement import Statement
from shapedens.sharpening.blocks import SINGLE_UP_TO, Blocks, make_blocks
from shapedens.sharpening.layout import Bodies
from shapedens.sharpening.pairing import Pairs
from shapedens.solution import Solution


class Candidate(NamedTuple):
    """Places for the bodies, and what they give in the data's units."""

    y: Floats
    converged: bool
    sharpened: Floats
    density: KernelDensity
    value: float


class Problem:
    """`points` are the data in bandwidths and in order, or their pairs under symmetry. `homes` are the bodies'."""

    def __init__(
        self,
        values: Floats,
        weights: Floats | None,
        constraint: KernelConstraint,
        bandwidth: float,
        objective: Objective,
        movable: Mask | None,
        in_blocks: bool = True,
    ) -> None:
        self.objective, self.in_blocks = objective, in_blocks
        self.kde = KernelDensity(values, bandwidth, weights, constraint.bounds)
        self.order = values.argsort() if weights is None else np.lexsort((weights, values))
        self.statement = statement = Statement(constraint, self.kde, values[self.order])
        if statement.unit < 0 and not statement.symmetric:
            self.order = self.order[::-1] if weights is None else np.lexsort((weights, -values))
        self.ordered = values[self.order]
        self.weights = np.ones(len(values)) if weights is None else weights[self.order]
        self.mobility = None if movable is None or movable.all() else movable[self.order].astype(float)
        self.pairs, self.spread = None, None
        if statement.symmetric:
            self._pair_up()
        else:
            self.points = statement.standardise(self.ordered)
        self.is_plain = weights is None and self.mobility is None and self.pairs is None
        self.shapes = statement.shapes()
        self.lower, self.upper = self.shapes[0].lower, self.shapes[0].upper
        self.is_bounded = self.shapes[0].is_bounded
        self.margin = max(1e-6, 16 * statement.resolution)

    def _pair_up(self) -> None:
        if self.mobility is not None:
            raise ShapedensError("movable does not apply to a symmetric density, whose points move in pairs.")
        statement, bandwidth = self.statement, self.kde.bandwidth
        self.pairs = pairs = Pairs(self.ordered, self.weights)
        objective = self.objective if isinstance(self.objective, Pointwise) else RC()
        statement.fold_at(pairs.best_center(statement.center_range, lambda d: objective.cost(d, bandwidth)))
        self.points, self.weights = pairs.radius / bandwidth, pairs.weight
        self.spread = statement.standardise(pairs.middle)
        self.mobility = (pairs.low != pairs.high).astype(float)  # a middle point stays at the centre

    @cached_property
    def _blocks(self) -> Blocks | None:
        if len(self.points) <= SINGLE_UP_TO or not self.in_blocks:
            return None
        return make_blocks(self.points, self.weights, self._mobility)

    @cached_property
    def _mobility(self) -> Floats:
        return np.ones(len(self.points)) if self.mobility is None else self.mobility

    @cached_property
    def homes(self) -> Floats:
        return self.points if self._blocks is None else self._blocks.center

    @cached_property
    def bodies(self) -> Bodies:
        blocks, count = self._blocks, len(self.homes)
        spread = np.zeros(count)
        if blocks is None:
            weight, mobility, spread = (
                self.weights,
                self._mobility,
                spread if self.spread is None else self.spread,
            )
            offset, mass = np.zeros((1, count)), weight[None]
        else:
            weight, mobility, offset, mass = (
                blocks.weight,
                self._mobility[blocks.starts],
                blocks.offset,
                blocks.mass,
            )
            spread = spread if self.spread is None else blocks.mean(self.spread, self.weights)
        sign = np.ones(len(offset))
        if self.is_bounded:
            maps = reflections(self.lower, self.upper)
            sign = np.repeat([direction for direction, _ in maps], len(offset))
            offset = np.concatenate([direction * offset + shift for direction, shift in maps])
            mass = np.tile(mass, (len(maps), 1))
        if self.is_plain and blocks is None:
            team, team_start = np.zeros(count, np.int64), np.zeros(1, np.int64)
            return Bodies(sign, offset, mass, weight, mobility, team, team_start, self.homes, spread)
        across_mask = (
            isinstance(self.objective, Pointwise) and self.objective.is_sorted and self.pairs is None
        )
        labels = weight if across_mask else team_labels(weight, mobility)
        _, team, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        by_team = np.argsort(team, kind="stable")
        team_start = np.cumsum(sizes) - sizes
        return Bodies(
            sign, offset, mass, weight, mobility, team, team_start, self.homes[by_team], spread[by_team]
        )

    def expand(self, y: Floats) -> Floats:
        """The points' places when the bodies are at y."""
        if self._blocks is not None:
            sizes = self._blocks.sizes
            shifted = np.repeat(y, sizes) + (self.points - np.repeat(self.homes, sizes))
            y = np.where(np.repeat(y == self.homes, sizes), self.points, shifted)
            y = fold(y, self.lower, self.upper)
        if self.is_plain:
            return np.sort(y)
        return rematch(y, self.points, team_labels(self.weights, self._mobility))

    def kernels(self, points: Floats) -> tuple[Floats, Floats]:
        """Sorted kernels, with reflections, whose sum is the curve of the expanded `points`."""
        if self.statement.resolution > 1e-9:
            points = self.statement.standardise(self.statement.restore(points))
        kernels = points, self.weights
        if self.is_bounded or not self.is_plain:
            kernels = mirror_images(*kernels, self.lower, self.upper)
        return compress(*kernels) if len(points) > SINGLE_UP_TO else kernels

    def body_kernels(self, y: Floats) -> tuple[Floats, Floats]:
        """The sorted kernels that solvers see when the bodies are at y."""
        bodies = self.bodies
        if len(bodies.sign) == 1 and self.is_plain:
            return np.sort(y), bodies.weight
        centers = (bodies.sign[:, None] * y + bodies.offset).ravel()
        order = centers.argsort()
        return centers[order], bodies.mass.ravel()[order]

    @cached_property
    def data_kernels(self) -> tuple[Floats, Floats]:
        return self.kernels(self.points)

    def certify(self, shape: Shape, y: Floats) -> Turns | None:
        return shape.certify(*self.kernels(self.expand(y)))

    def candidate(self, y: Floats | None, converged: bool) -> Candidate:
        """What the bodies give at y, or at home for None."""
        statement, kde = self.statement, self.kde
        points = self.points if y is None else self.expand(y)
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
        return Candidate(self.points if y is None else y, converged, sharpened, density, value)

    def solution(self, best: Candidate, turns: Turns) -> Solution:
        constraint = self.statement.filled(best.density, turns)
        notes = () if best.converged else (_NOT_CONVERGED,)
        return Solution(best.density, constraint, best.converged, best.value, best.sharpened, notes=notes)


_NOT_CONVERGED = (
    "The optimiser did not converge. The estimate is the best found that has the shape exactly; "
    "one that moves the data less may exist."
)


def team_labels(weights: Floats, mobility: Floats) -> Floats:
    """Movable points of equal weight can swap without changing the curve. Each other point is on its own."""
    return np.where(mobility > 0, weights, -1.0 - np.arange(len(weights)))
