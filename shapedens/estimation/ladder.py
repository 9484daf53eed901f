"""Choosing adaptive kernels for the estimate that is returned, from the wide end.

Lumps count as noise, so the first kernels are chosen for the size that overdispersion leaves of the sample. Each
further rung of the *ladder* takes the sample for five times as large. By the *discrepancy principle*, the first rung
stands whose estimate is no further from the sample's cdf than chance and the sample's own distance from the shape
explain.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import ANYWHERE, Range
from shapedens.data.excess_mass import excess_mass
from shapedens.data.recording.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.densities import bezier
from shapedens.densities.scales import Asinh
from shapedens.densities.spline import SplineDensity
from shapedens.estimation.tabulation import tabulate
from shapedens.solvers.masses.problem import Problem
from shapedens.solvers.masses.search import Shaped
from shapedens.solvers.shapes.shape import Shape, Signs
from shapedens.spec.objectives import RC
from shapedens.tuning.adaptive import AdaptiveKernel, choose_kernel
from shapedens.tuning.groups import Groups
from shapedens.tuning.placing import place_kernels

_LEAST_SIZE = 10  # that overdispersion leaves
_LEVELLED = 120  # observations more that a limit on modes makes up for, since it levels the lumps itself
_TOLERANCE = 0.7  # of the discrepancy that is explained
_RUNGS, _GROWTH = 6, 5.0


class Rung(NamedTuple):
    kernel: AdaptiveKernel
    problem: Problem
    shape: Shape  # the limit on modes alone
    shaped: Shaped | None  # by the objective RC
    distance: float


@dataclass(frozen=True, eq=False)
class Ladder:
    sample: Sample
    groups: Groups
    given: Range  # the bounds that were declared
    limits: Range  # those, and the limits of the recording, at all of which kernels are reflected
    is_symmetric: bool  # about the groups' origin
    least_spill: float = 0.0  # the share of the mass to leave beyond an edge that is found

    @classmethod
    def of(cls, sample: Sample, given: Range, limits: Range, center: float | None = None) -> "Ladder":
        cells = max(limits[0], sample.signed_range[0]), min(limits[1], sample.signed_range[1])
        return cls(sample, Groups.of(sample, cells, center), given, limits, center is not None)

    @property
    def bounds(self) -> Range:
        """Where the density ends. No time is negative, but a top code is only a guess from the values."""
        return self.limits[0], self.given[1]

    def problem(self, kernel: AdaptiveKernel, places: tuple[float, ...] = ()) -> Problem:
        """The curve of some kernels, with a knot at each of `places`."""
        groups, limits = self.groups, self.groups.standardised(self.limits)
        zeros = groups.standardised(self.sample.signed_range)
        if self.is_symmetric:
            reach = max(-groups.reach[0], groups.reach[1])
            groups, zeros, places = replace(groups, reach=(-reach, reach)), ANYWHERE, (*places, *(-t for t in places))
        size = self.sample.n_effective / self.sample.dispersion.factor
        placed = place_kernels(groups.points, groups.shares, kernel, size, limits, zeros)
        if self.least_spill:
            lower, upper = (max(spill, self.least_spill) for spill in placed.spills)
            placed = placed._replace(spills=(lower, upper))
        curve = tabulate(groups, kernel, placed, self.bounds, places, self.is_symmetric)
        bandwidth = groups.unit * kernel.width * math.hypot(kernel.center, kernel.spread)
        scale = Asinh(kernel.center, kernel.spread, 1 / kernel.width)
        return Problem(curve, scale, bandwidth, groups.reach, placed.edges)

    def climb(self, modes: int | None, bend: float) -> Rung:
        """The first rung that is close enough or, if none is, the first that is nearly as close as any."""
        signs = (Signs(1, 1.0, (ANYWHERE,) * (2 * modes - 1)),) if modes else ()
        shape, rungs = Shape(signs, *self.groups.standardised(self.bounds)), []
        recorded = Groups.of(self.sample, None, self.groups.origin) if self.sample.rounding_step else self.groups
        chance = math.sqrt((1 if modes else self.sample.dispersion.factor) / self.sample.n_effective)
        for kernel in self._kernels(modes, bend):
            problem = self.problem(kernel)
            shaped = problem.shaped(shape, RC())
            distance = _distance(shaped.curve, recorded) if shaped else math.inf
            rungs.append(Rung(kernel, problem, shape, shaped, distance))
            excess = distance / _TOLERANCE - chance
            if excess <= 0 or excess <= _twice_the_dip(recorded, modes or 1):
                return rungs[-1]
        least = min(rung.distance for rung in rungs)
        return next(rung for rung in rungs if _TOLERANCE * rung.distance <= least)

    def _kernels(self, modes: int | None, bend: float) -> Iterator[AdaptiveKernel]:
        groups, (factor, resolution) = self.groups, self.sample.dispersion
        groups, centers = (groups.with_mirror_image(), (0.0, 0.0)) if self.is_symmetric else (groups, ANYWHERE)
        groups = groups.blurred(resolution / groups.unit) if resolution else groups
        size = min(groups.size, max(groups.size / factor + _LEVELLED * bool(modes), _LEAST_SIZE))
        least_width = max(SMOOTHING_STEPS * self.sample.rounding_step, resolution) / groups.unit
        for _ in range(_RUNGS):
            taken = groups if size >= groups.size else replace(groups, size=size)
            kernel = choose_kernel(taken, groups.standardised(self.given), modes, least_width, centers, bend)
            yield kernel if size <= groups.size else kernel.adjusted((groups.size / size) ** (1 / 4))
            size, least_width = _GROWTH * size, least_width / _GROWTH ** (1 / 4)


def _distance(curve: SplineDensity, groups: Groups) -> float:
    """The most that the curve's cdf differs from the sample's, between one group and the next."""
    points, levels = groups.points, np.empty(len(groups.points) - 1)
    bezier.evaluate(curve.pieces, (points[1:] + points[:-1]) / 2, bezier.LEVEL, levels)
    return np.abs(levels - groups.shares[:-1].cumsum()).max(initial=0).item()


def _twice_the_dip(groups: Groups, modes: int) -> float:
    """The excess mass, with each group as a point mass."""
    masses, widths = np.zeros((2, 2 * len(groups.points) - 1))
    masses[::2], widths[::2], widths[1::2] = groups.shares, 1e-9 * np.gradient(groups.points), np.diff(groups.points)
    return excess_mass(masses, widths, modes)
