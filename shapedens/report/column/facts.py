"""Measurements of a fit that summaries, findings, plots and reports share."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from shapedens.base.arrays import Floats, Range
from shapedens.data.recording.dispersion import Dispersion
from shapedens.data.tally import Tally
from shapedens.densities.base import Density, Univariate
from shapedens.densities.whole_numbers import WholeNumbers
from shapedens.densities.with_atoms import PointMasses
from shapedens.estimation.estimator import Estimate
from shapedens.inference.empirical import known_support
from shapedens.inference.intervals.extrapolation import is_extrapolated_quantile
from shapedens.inference.modes.basins import valleys_of
from shapedens.report.column.statistics import Statistic
from shapedens.report.verdicts import SIGNIFICANCE
from shapedens.report.wording import Ruler, as_recorded, percent

MOVED = 0.01  # bandwidths; a smaller move cannot be seen in the curve
FAR = 3.0  # bandwidths; beyond this a kernel no longer covers the point it came from
_LEAST_SIZE = 100  # fewer values have their figures written as if they were so many
_SLIGHT = 0.02
_THIN = 0.5  # of the lower of the peaks on either side
_LEAST_PEAK = 0.1  # of the highest; a lower one is the noise of a tail
_LEAST_BESIDE_A_GAP = 0.04, 3  # as a share of the data, and as a count


@dataclass(frozen=True, eq=False)
class Movement:
    """How far sharpening moved each row, in bandwidths on the scale where the shape is imposed."""

    before: Floats
    after: Floats
    bandwidths: Floats
    counts: Floats

    def beyond(self, distance: float) -> int:
        """How many observations moved by more than so many bandwidths."""
        return round(float(self.counts[self.bandwidths > distance].sum()))


def notable_peaks(curve: Density) -> dict[float, float]:
    """The share of the curve around each mode, leaving out the slight ones, such as a lone value in a tail makes."""
    line = curve.univariate("Peaks")
    shares = np.diff(np.r_[0, line.cdf(valleys_of(line)), 1])
    return {mode: share for mode, share in zip(line.modes, shares, strict=False) if share > _SLIGHT}


class DensityFacts:
    """What can be said of a density without its rows. Each fact is measured once, on first use."""

    limit_names = "lowest limit", "highest limit"  # what the ends of the observed range are

    def __init__(self, density: Density, observed_range: Range) -> None:
        self.density, self.observed_range = cast(Univariate, density), observed_range
        self.atoms, self.has_bars = Tally(*density.atoms), isinstance(density, WholeNumbers)

    @cached_property
    def ordered(self) -> Floats:
        """The values that an axis should show."""
        return self.density.ppf(np.linspace(0.002, 0.998, 250)).clip(*self.observed_range)

    @property
    def curve(self) -> Univariate:
        """The estimate without its atoms, unless it is nothing else."""
        return getattr(self.density, "continuous", self.density)

    @property
    def has_curve(self) -> bool:
        return not isinstance(self.density, PointMasses)

    @cached_property
    def bulk(self) -> Floats:
        """The curve's quartiles. Point masses alone have their whole range for a bulk."""
        if not self.has_curve:
            return np.linspace(*self.density.support(), 3)
        if isinstance(self.density, WholeNumbers):  # whose own quartiles may be equal
            return self.density.curve.ppf([0.25, 0.5, 0.75])
        return self.quartiles if self.curve is self.density else self.curve.ppf([0.25, 0.5, 0.75])

    @property
    def atom_names(self) -> list[str]:
        return [f"{percent(mass)} at {as_recorded(place)}" for place, mass in zip(*self.atoms, strict=True)]

    @cached_property
    def quartiles(self) -> Floats:
        return self.density.ppf([0.25, 0.5, 0.75])


class Facts(DensityFacts):
    """What can be said of an estimate and its rows without resampling."""

    def __init__(self, estimate: Estimate) -> None:
        super().__init__(estimate.density, estimate.sample.rows.observed_range)
        self.estimate, self.sample = estimate, estimate.sample

    @cached_property
    def ordered(self) -> Floats:
        return self.sample.points.ordered

    @property
    def kde(self) -> Univariate:
        return cast(Univariate, self.estimate.ordinary)

    @property
    def counts(self) -> Floats:
        return np.ones(len(self.sample)) if self.sample.rows.counts is None else self.sample.rows.counts

    @property
    def exact_values(self) -> Floats:
        return self.sample.rows.values[np.equal(*self.sample.rows.ends)]

    @property
    def lattice(self) -> tuple[float, float]:
        """The coarsest step to which values were rounded or heaped, or 0, and a value on that lattice."""
        heaping, rest = self.sample.recording.heaping, self.sample.continuous or self.sample
        if heaping and heaping.period and heaping.period < (self.bulk[2] - self.bulk[0]):
            return heaping.period, heaping.origin
        return rest.recording.step, rest.points.ordered[len(rest) // 2]

    @property
    def unsmoothed_name(self) -> str:
        low, high = self.sample.rows.ends
        return "Kaplan–Meier" if np.all((low == high) | (high == np.inf)) else "Turnbull"

    @property
    def limit_names(self) -> tuple[str, str]:  # type: ignore[override]
        return "lowest limit", "end of follow-up" if self.unsmoothed_name == "Kaplan–Meier" else "highest limit"

    @cached_property
    def ruler(self) -> Ruler:
        low, median, high = self.bulk
        spread = float(max(high - low, np.spacing(abs(median))))
        size = max(self.sample.design.size / self.sample.rows.design_effect, _LEAST_SIZE)
        ruler = Ruler(spread, float(median), self.estimate.scale.floor, size, self.sample.recording.is_discrete)
        # Amounts so skewed that the median is lost in the margin are read as on a log scale.
        return replace(ruler, floor=0.0) if low >= 0 and 0 < median < ruler.margin else ruler

    def hidden_side(self, level: float) -> int | None:
        """0 if censoring hides this quantile below the lowest limit, 1 if beyond the follow-up, and otherwise None."""
        if np.isinf(self.sample.rows.observed_range).all():
            return None
        (first, last), place = self.sample.rows.observed_range, self.density.ppf(level)
        if first <= place <= last and np.isfinite(self.sample.rows.quantile(level)):
            return None
        return int(np.isfinite(last) and (place > last or level > self.sample.rows.cdf(last, "left")))

    @cached_property
    def hidden_shift(self) -> float:
        """The most that the values which censoring hides can move the mean."""
        rows, support = self.sample.rows, known_support(self.estimate)
        limits = [(side, limit) for side, limit in enumerate(rows.observed_range) if math.isfinite(limit)]
        return sum(float(rows.distribution.masses[-side]) * abs(support[side] - limit) for side, limit in limits)

    @property
    def has_moments(self) -> bool:
        """Whether the data measure the mean and the SD, which depend on all of both tails."""
        return math.isfinite(self.hidden_shift)

    def is_measured(self, statistic: Statistic) -> bool:
        if statistic.name == "quantile":
            return self.hidden_side(statistic.at) is None
        return self.has_moments or not statistic.needs_tails

    def is_extrapolated(self, level: float) -> bool:
        return is_extrapolated_quantile(self.sample, level, float(self.density.ppf(level)))

    def quantile_text(self, level: float, write: Ruler, curve: Univariate | None = None) -> str:
        """A quantile of the estimate or of another `curve`, or else the limit that hides it."""
        if (side := self.hidden_side(level)) is not None:
            return f"{('below', 'above')[side]} {write.recorded(self.sample.rows.observed_range[side])}"
        return write(self.quartiles[1] if level == 0.5 and curve is None else (curve or self.density).ppf(level))

    def peak_text(self, write: Ruler, at: str = "") -> str:
        """The fit's mode, or with `at`, for a sentence, that of the curve beside its atoms."""
        mode, (first, last) = (self.curve if at else self.density).mode, self.sample.rows.observed_range
        if first <= mode <= last:
            return at + write(mode)
        return f"below {write.recorded(first)}" if mode < first else f"above {write.recorded(last)}"

    @cached_property
    def movement(self) -> Movement | None:
        before, after, smoother = self.sample.rows.values, self.estimate.solution.sharpened, self.estimate.bandwidth
        if after is None or smoother is None:
            return None
        moved, distances = before != after, np.zeros(len(before))
        distances[moved] = smoother.distances(*(self.estimate.scale.forward(x[moved]) for x in (before, after)))
        return Movement(before, after, distances, self.counts)

    @property
    def relative_weights(self) -> Floats:
        """Each point's weight after reweighting, over its weight before."""
        after, before = cast(Floats, self.estimate.solution.kernel_weights), self.sample.rows.weights
        return after * len(after) / (1.0 if before is None else before)

    @cached_property
    def mass_below_zero(self) -> float:
        return float(self.density.cdf(-1e-300))

    @cached_property
    def _checked_places(self) -> tuple[Floats, Floats, Floats]:
        """Places in the data, and the sample's cdf just below and at each."""
        places = np.unique(self.sample.rows.ends[1][self.sample.points.order[:: max(len(self.sample) // 2000, 1)]])
        places = places[np.isfinite(places)]
        return places, self.sample.rows.cdf(places, "left"), self.sample.rows.cdf(places)

    def cdf_gaps(self, density: Density) -> Floats:
        places, below, at = self._checked_places
        levels = density.cdf(places)
        return np.abs(levels - levels.clip(below, at))

    @cached_property
    def gap(self) -> float:
        """The largest distance between the estimate's cdf and the sample's."""
        return float(self.cdf_gaps(self.density).max(initial=0))

    @cached_property
    def misfit(self) -> float | None:
        """A place where the fit's cdf is further from the sample's than chance and smoothing explain.

        Chance is the Dvoretzky–Kiefer–Wolfowitz bound, and smoothing is the distance with no shape imposed.
        """
        if self.movement is not None and not self.movement.bandwidths.any():
            return None
        chance = math.sqrt(math.log(2 / SIGNIFICANCE) / 2 / self.sample.design.size)
        if self.gap <= chance or self.gap <= chance + self.cdf_gaps(self.estimate.unsharpened).max():
            return None
        return float(self._checked_places[0][self.cdf_gaps(self.density).argmax()])

    @cached_property
    def thin_stretch(self) -> tuple[float, float] | None:
        """The deepest valley of the ordinary KDE with a fair share of the data on each side, if it is deep."""
        rest = self.sample.continuous or self.sample
        share = max(_LEAST_BESIDE_A_GAP[0], _LEAST_BESIDE_A_GAP[1] / rest.nobs)
        if share >= 0.5 or not rest.rows.is_exact or self.has_bars:
            return None
        places = np.linspace(rest.rows.quantile(share / 2), rest.rows.quantile(1 - share / 2), 300)
        # Overdispersion is noise, and the ordinary KDE has a valley between each two of its clusters.
        curve = self.kde if rest.recording.dispersion == Dispersion() else self.estimate.unsharpened
        heights, levels = curve.pdf(places) + 1e-300, rest.rows.cdf(places)
        peaks = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
        depths = np.where(peaks > _LEAST_PEAK * heights.max(), heights / peaks, 1)
        thin = (depths < _THIN) & (np.minimum(levels, 1 - levels) >= share - 1e-9)
        if not thin.any():
            return None
        low = depths < (1 + _THIN) / 2
        runs = np.cumsum(~low)
        stretch = places[low & (runs == runs[np.where(thin, depths, 1).argmin()])]
        return float(stretch[0]), float(stretch[-1])
