"""Choosing adaptive kernels for the estimate that is returned, from the wide end.

With an overdispersion φ, the first kernels are chosen for n / φ observations. Each further rung of the *ladder* takes
the sample for five times as large. By the discrepancy principle, the first rung stands whose shaped cdf F is no further
from the sample's than chance and the sample's own distance from the shape explain:

    max |F − Fₙ| ≤ 0.7 (1 / √n + 2 · dip)
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import ANYWHERE, Range
from shapedens.data.excess_mass import excess_mass
from shapedens.data.recording.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.densities.scales import Asinh
from shapedens.densities.spline import SplineDensity
from shapedens.estimation.tabulation import tabulate
from shapedens.solvers.masses.problem import MassProblem
from shapedens.solvers.masses.search import Shaped
from shapedens.solvers.shapes.shape import Shape, Signs
from shapedens.spec.objectives import RC
from shapedens.tuning.adaptive import AdaptiveKernel, choose_kernel
from shapedens.tuning.bins import BinnedSample
from shapedens.tuning.placing import place_kernels

_LEVELLED = 120  # observations more that a limit on modes makes up for, since it levels clumps itself
_TOLERANCE = 0.7  # of the discrepancy that is explained
_RUNGS, _GROWTH = 6, 5.0


class Rung(NamedTuple):
    kernel: AdaptiveKernel
    problem: MassProblem
    shape: Shape  # the limit on modes alone
    shaped: Shaped | None  # by the objective RC
    distance: float


@dataclass(frozen=True, eq=False)
class Ladder:
    sample: Sample
    bins: BinnedSample
    given: Range  # the bounds that were declared
    limits: Range  # those, and the limits of the recording, at all of which kernels are reflected
    is_symmetric: bool  # about the bins' origin

    @classmethod
    def of(cls, sample: Sample, given: Range, limits: Range, center: float | None = None) -> "Ladder":
        cells = max(limits[0], sample.points.signed_range[0]), min(limits[1], sample.points.signed_range[1])
        return cls(sample, BinnedSample.of(sample, cells, center), given, limits, center is not None)

    @property
    def bounds(self) -> Range:
        """Where the density ends. No time is negative, but a top code is only a guess from the values."""
        return self.limits[0], self.given[1]

    def problem(self, kernel: AdaptiveKernel, places: tuple[float, ...] = ()) -> MassProblem:
        """The curve of some kernels, with a knot at each of `places`."""
        bins, limits = self.bins, self.bins.standardised(self.limits)
        zeros = bins.standardised(self.sample.points.signed_range)
        if self.is_symmetric:
            reach = max(-bins.reach[0], bins.reach[1])
            bins, zeros, places = bins._replace(reach=(-reach, reach)), ANYWHERE, (*places, *(-t for t in places))
        size = self.sample.design.size / self.sample.recording.dispersion.factor
        placed = place_kernels(bins.points, bins.shares, kernel, size, limits, zeros)
        curve = tabulate(bins, kernel, placed, self.bounds, places, self.is_symmetric)
        bandwidth = bins.unit * kernel.width * kernel.scale.stretch(0.0)
        scale = Asinh(*kernel.scale, 1 / kernel.width)
        return MassProblem(curve, scale, bandwidth, bins.reach, placed.edges)

    def climb(self, modes: int | None, bend: float) -> Rung:
        """The first rung that is close enough or, if none is, the closest."""
        signs = (Signs(1, 1.0, (ANYWHERE,) * (2 * modes - 1)),) if modes else ()
        shape, rungs = Shape(signs, *self.bins.standardised(self.bounds)), []
        recorded = BinnedSample.of(self.sample, None, self.bins.origin) if self.sample.recording.step else self.bins
        chance = math.sqrt((1 if modes else self.sample.recording.dispersion.factor) / self.sample.design.size)
        twice_the_dip = 0.0  # until it is needed
        for kernel in self._kernels(modes, bend):
            problem = self.problem(kernel)
            shaped = problem.shaped(shape, RC())
            distance = _distance(shaped.curve, recorded) if shaped else math.inf
            rungs.append(Rung(kernel, problem, shape, shaped, distance))
            excess = distance / _TOLERANCE - chance
            if excess > 0 and not twice_the_dip:
                twice_the_dip = _twice_the_dip(recorded, modes or 1)
            if excess <= twice_the_dip:
                return rungs[-1]
        return min(rungs, key=lambda rung: rung.distance)

    def _kernels(self, modes: int | None, bend: float) -> Iterator[AdaptiveKernel]:
        bins, (factor, resolution) = self.bins, self.sample.recording.dispersion
        bins, centers = (bins.with_mirror_image(), (0.0, 0.0)) if self.is_symmetric else (bins, ANYWHERE)
        bins = bins.blurred(resolution / bins.unit) if resolution else bins
        size = min(bins.size, max(bins.size / factor + _LEVELLED * bool(modes), 2.0))
        least_width = max(SMOOTHING_STEPS * self.sample.recording.step, resolution) / bins.unit
        for _ in range(_RUNGS):
            taken = bins if size >= bins.size else bins._replace(size=size)
            kernel = choose_kernel(taken, bins.standardised(self.given), modes, least_width, centers, bend)
            yield kernel if size <= bins.size else kernel.adjusted((bins.size / size) ** (1 / 4))
            size, least_width = _GROWTH * size, least_width / _GROWTH ** (1 / 4)


def _distance(curve: SplineDensity, bins: BinnedSample) -> float:
    """The most that the curve's cdf differs from the sample's, between one bin and the next."""
    levels = curve.pieces.levels_at((bins.points[1:] + bins.points[:-1]) / 2)
    return np.abs(levels - np.add.accumulate(bins.shares[:-1])).max(initial=0).item()


def _twice_the_dip(bins: BinnedSample, modes: int) -> float:
    """The excess mass, with each bin as a point mass."""
    masses, widths = np.zeros((2, 2 * len(bins.points) - 1))
    masses[::2], widths[::2], widths[1::2] = bins.shares, 1e-13, bins.points[1:] - bins.points[:-1]
    return excess_mass(masses, widths, modes)
