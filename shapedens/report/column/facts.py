"""Measurements of a fit that summaries, findings, plots and reports share."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.densities.base import Univariate
from shapedens.estimation.estimator import Estimate
from shapedens.report.wording import Ruler

MOVED = 0.01  # bandwidths; a smaller move cannot be seen in the curve
FAR = 3.0  # bandwidths; beyond this a kernel no longer covers the point it came from
SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class Movement:
    """How far sharpening moved each point, in bandwidths on the scale where the shape is imposed."""

    before: Floats
    after: Floats
    bandwidths: Floats

    @cached_property
    def moved(self) -> Mask:
        return self.bandwidths > MOVED

    @cached_property
    def furthest(self) -> int:
        return int(np.argmax(self.bandwidths))


class Facts:
    """What can be said of one estimate without resampling. Each fact is measured once, on first use."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self.sample, self.density = estimate, estimate.sample, cast(Univariate, estimate.density)

    @property
    def kde(self) -> Univariate:
        return cast(Univariate, self.estimate.unsharpened)

    @cached_property
    def quartiles(self) -> Floats:
        return self.density.ppf([0.25, 0.5, 0.75])

    @cached_property
    def ruler(self) -> Ruler:
        spread = max(self.quartiles[2] - self.quartiles[0], np.spacing(abs(self.quartiles[1])))
        return Ruler(float(spread), float(self.quartiles[1]), self.estimate.estimator.scale.floor)

    @cached_property
    def movement(self) -> Movement | None:
        after, working = self.estimate.solution.sharpened, self.estimate.working
        if after is None or working.solution.sharpened is None or working.bandwidth is None:
            return None
        distances = np.abs(working.solution.sharpened - working.sample.values) / working.bandwidth.value
        return Movement(self.estimate.sample.values, after, distances)

    @property
    def relative_weights(self) -> Floats:
        """Each point's weight after reweighting, over its weight in the KDE."""
        after, before = cast(Floats, self.estimate.solution.kernel_weights), self.estimate.sample.weights
        return after * len(after) / (1.0 if before is None else before)

    @cached_property
    def mass_below_zero(self) -> float:
        """The probability of negative values, if the data have none."""
        return float(self.density.cdf(0.0)) if self.estimate.sample.values.min() >= 0 else 0.0

    def _cdf_gap(self, density: Univariate) -> tuple[float, float]:
        """The largest distance between a cdf and the sample's, and where it is."""
        places = np.unique(self.sample.ordered[:: max(len(self.sample.ordered) // 2000, 1)])
        levels = density.cdf(places)
        gaps = np.abs(levels - levels.clip(self.sample.cdf(places, "left"), self.sample.cdf(places)))
        return float(gaps.max()), float(places[gaps.argmax()])

    @cached_property
    def gap(self) -> float:
        return self._cdf_gap(self.density)[0]

    @cached_property
    def misfit(self) -> float | None:
        """A place where the fit's cdf is further from the sample's than chance and smoothing explain.

        Chance is the Dvoretzky–Kiefer–Wolfowitz bound, and smoothing is the KDE's own distance.
        """
        chance = math.sqrt(math.log(2 / SIGNIFICANCE) / 2 * np.sum(self.sample.shares**2))
        if self.gap <= chance or self.gap <= chance + self._cdf_gap(self.kde)[0]:
            return None
        return self._cdf_gap(self.density)[1]
