"""The objectives, for a curve whose kernels' masses change.

Each kernel's mass is taken to lie evenly over a *bin*, and the bins tile the line. The unknowns are the changes in
the cdf at the bins' edges, which are the masses that cross them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.solvers import penalties
from shapedens.solvers.interior import BandedMatrix
from shapedens.solvers.penalties import Penalty
from shapedens.spec.objectives import ISE, KL, LIK, TV, Objective, OfDensities, Pointwise

_LEAST_MASS = 1e-9  # of a bin, so that the quantile function has no jump
_SHARPEST = 0.01  # in bandwidths: a loss's corner is rounded by so much at least


@dataclass(frozen=True, eq=False)
class Cost(ABC):
    edges: Floats  # of the bins, on the scale and in bandwidths
    masses: Floats  # that may move
    bandwidth: float  # in the data's units, at the median

    @cached_property
    def sources(self) -> Floats:
        return self.masses + _LEAST_MASS

    @property
    @abstractmethod
    def terms(self) -> BandedMatrix: ...

    @property
    @abstractmethod
    def penalty(self) -> Penalty: ...

    @abstractmethod
    def of(self, masses: Floats) -> float:
        """The objective, for each observation."""

    def levels(self, masses: Floats) -> Floats:
        return np.concatenate(([0.0], np.add.accumulate(masses + _LEAST_MASS)))

    def moved(self, places: Floats, masses: Floats) -> Floats:
        """Where the mass at `places` goes if its order is kept, as that of any convex cost is."""
        return np.interp(np.interp(places, self.edges, self.levels(self.masses)), self.levels(masses), self.edges)


@dataclass(frozen=True, eq=False)
class Transport(Cost):
    """∫ ρ(Q(p) − Q₀(p)) dp, for the quantile functions after and before."""

    objective: Pointwise
    prices: Floats | float = 1.0  # of a move, at each edge

    @cached_property
    def terms(self) -> BandedMatrix:
        count = len(self.edges)
        return BandedMatrix(
            np.maximum(np.arange(-1, count - 1), 0), np.minimum(np.arange(count), 1), np.ones((count, 1))
        )

    @cached_property
    def penalty(self) -> Penalty:
        loss, widths = self.objective.losses(self.bandwidth)[-1], np.zeros(len(self.edges))
        widths[1:-1] = (self.edges[2:] - self.edges[:-2]) / 2
        table = np.array([widths * self.prices, self.edges, self.levels(self.masses)])
        return Penalty(penalties.TRANSPORT, table, loss._replace(width=max(loss.width, _SHARPEST)))

    def of(self, masses: Floats) -> float:
        before, after = self.penalty.table[2], self.levels(masses)
        levels = np.sort(np.concatenate((before, after)))
        shifts = np.interp(levels, after, self.edges) - np.interp(levels, before, self.edges)
        costs = self.objective.cost(
            self.bandwidth * np.abs([shifts[1:], shifts[:-1], (shifts[1:] + shifts[:-1]) / 2]), self.bandwidth
        )
        return float(np.dot((1, 1, 4), costs @ (levels[1:] - levels[:-1]))) / 6  # by Simpson's rule


@dataclass(frozen=True, eq=False)
class Divergence(Cost):
    """A sum over the bins of a function of the mass after and before."""

    objective: OfDensities

    @cached_property
    def terms(self) -> BandedMatrix:
        count = len(self.masses)
        entries, sizes = np.tile([-1.0, 1.0], (count, 1)), np.full(count, 2)
        entries[0], sizes[0] = (1, 0), 1
        return BandedMatrix(np.maximum(np.arange(-1, count - 1), 0), sizes, entries)

    @cached_property
    def penalty(self) -> Penalty:
        kind, weights = {
            ISE: (penalties.SQUARE, 1 / np.diff(self.edges)),
            TV: (penalties.ABSOLUTE, 1e-3 * self.sources + 1e-6),
            KL: (penalties.ENTROPY, self.sources),
            LIK: (penalties.LIKELIHOOD, self.sources),
        }[type(self.objective)]
        return Penalty(kind, np.array([weights]))

    def of(self, masses: Floats) -> float:
        before, after = self.sources, masses + _LEAST_MASS
        terms = {
            ISE: (after - before) ** 2 / (self.bandwidth * np.diff(self.edges)),
            TV: np.abs(after - before) / 2,
            KL: after * np.log(after / before),
            LIK: before * np.log(before / after),
        }
        return float(terms[type(self.objective)].sum())


def cost_of(
    objective: Objective, edges: Floats, masses: Floats, bandwidth: float, prices: Floats | float = 1.0
) -> Cost:
    if isinstance(objective, Pointwise):
        return Transport(edges, masses, bandwidth, objective, prices)
    return Divergence(edges, masses, bandwidth, cast(OfDensities, objective))
