"""One problem in masses: an unshaped curve, and the scale on which the cost of changing it is measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Range
from shapedens.densities.scales import Asinh
from shapedens.densities.spline import SplineDensity
from shapedens.solvers.masses.costs import Cost, cost_of
from shapedens.solvers.masses.search import Shaped, certify, give_shape
from shapedens.solvers.shapes.shape import Shape
from shapedens.spec.objectives import Objective

_PRICE_BEYOND = 100.0  # of a move beyond the data, which could cross an edge or zero


@dataclass(frozen=True, eq=False)
class MassProblem:
    """Places are in standard units."""

    curve: SplineDensity
    scale: Asinh  # on which the kernels are 1 wide
    bandwidth: float  # in the data's units, at the median
    extremes: Range  # of the data
    reflected_at: Range
    is_symmetric: bool = False
    free_shares: Floats | float = 1.0  # of each kernel's mass, that may move

    @cached_property
    def edges(self) -> Floats:
        """Of bins that tile the scale, each as long in standard units as its kernel's area."""
        basis = self.curve.basis
        pairs = basis.padded[1:] + basis.padded[:-1]
        edges = (pairs[2:] + pairs[:-2]) / 4
        edges[0] -= basis.tails[0].area
        edges[-1] += basis.tails[1].area
        return self.scale.forward(edges)

    @property
    def start(self) -> SplineDensity:
        """The nearest symmetric curve is the mean of the curve and its mirror image."""
        return self._symmetrised if self.is_symmetric else self.curve

    @cached_property
    def _symmetrised(self) -> SplineDensity:
        return SplineDensity(self.curve.basis, (self.curve.masses + self.curve.masses[::-1]) / 2)

    @property
    def prices(self) -> Floats:
        lowest, highest = self.scale.forward(np.array(self.extremes))
        return np.where((self.edges < lowest) | (self.edges > highest), _PRICE_BEYOND, 1.0)

    def cost(self, objective: Objective, prices: Floats | float = 1.0) -> Cost:
        return cost_of(
            objective, self.edges, self.start.masses * self.free_shares, self.bandwidth, prices * self.prices
        )

    def shaped(self, shape: Shape, objective: Objective, prices: Floats | float = 1.0) -> Shaped | None:
        if (sign_changes := certify(self.start, shape)) is not None:
            return Shaped(self.start, sign_changes)
        return give_shape(self.start, shape, self.cost(objective, prices), self.is_symmetric)
