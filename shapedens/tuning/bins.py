"""A sample of any size as a few hundred bins, from which adaptive kernels are chosen.

A bin is kept as the mean of its values and their share of the weight. Bins are small in share and in span, and smallest
in the tails, where the most extreme values stand alone. An *outlier* is one of a few values so far from all others that
they say nothing about the shape of the rest. It gets a kernel, but no say in its choice.
"""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.sample import Sample
from shapedens.data.spread import blurred_quantiles, even_pieces
from shapedens.tuning.isotonic import monotone_runs
from shapedens.tuning.pooling import pool

_OUTLYING_GAP = 2.0  # in asinh of the standardised values: about seven times as far out as the value before
_OUTLYING_SHARE = 0.0201  # besides one value
_MOST_PIECES = 4001  # into which rounded values are cut


class BinnedSample(NamedTuple):
    """`points` ascend, and are *standardised*: measured from `origin` in `unit`, a robust standard deviation."""

    origin: float
    unit: float
    points: Floats
    shares: Floats
    size: float  # the effective number of observations
    reach: tuple[float, float]  # the outer ends of the lowest and highest rounding cells
    step: float = 0.0  # of the rounding, over which values were spread
    core: tuple[float, float] = (-math.inf, math.inf)  # outliers beyond this were left out
    end_effects: tuple[float, float] = (1.0, 1.0)  # the size is smaller by these at each end, where weights are heavy

    @classmethod
    def of(cls, sample: Sample, bounds: tuple[float, float] | None, origin: float | None = None) -> "BinnedSample":
        """Rounded values are spread over their cells within `bounds`, if any. The origin is by default the median."""
        step, (median, unit) = sample.recording.step, sample.recording.location_and_scale
        size, ordered = max(sample.design.size, 2.0), sample.points.ordered
        values, weights = _unrounded(sample, bounds) if step and bounds else (ordered, sample.points.ordered_weights)
        origin, unit = (median, unit) if origin is None else (origin, math.hypot(unit, origin - median))
        if step:  # more observations would only ask for kernels narrow enough to show the rounding
            size = min(size, max((3 * min(unit / step, 1e6)) ** 5, 1000.0))
        lower, upper = bounds or (-math.inf, math.inf)
        lowest, highest = max(ordered.item(0) - step / 2, lower), min(ordered.item(-1) + step / 2, upper)
        lowest, highest = min(lowest, values.item(0)), max(highest, values.item(-1))
        reach = (lowest - origin) / unit, (highest - origin) / unit
        points, shares = _binned(values, weights, origin, unit, size)
        return cls(origin, unit, points, shares, size, reach, step / unit, end_effects=_end_effects(sample))

    def standardised(self, ends: tuple[float, float]) -> tuple[float, float]:
        return (ends[0] - self.origin) / self.unit, (ends[1] - self.origin) / self.unit

    @property
    def levels(self) -> Floats:
        """The share of the weight between the first point and each."""
        return np.add.accumulate(self.shares) - (self.shares + self.shares.item(0)) / 2

    def coarse(self) -> tuple[Floats, Floats]:
        """The points and shares of a few dozen bins."""
        return _binned(self.points, self.shares, 0.0, 1.0, 4 * self.size ** (1 / 3))

    def with_mirror_image(self) -> "BinnedSample":
        """About the origin. Each observation then counts on both sides."""
        points, shares = np.append(self.points, -self.points), np.tile(self.shares, 2)
        order, reach = points.argsort(), max(-self.reach[0], self.reach[1])
        points, shares = _binned(points[order], shares[order], 0.0, 1.0, 2 * self.size)
        return self._replace(points=points, shares=shares, size=2 * self.size, reach=(-reach, reach))

    def blurred(self, resolution: float) -> "BinnedSample":
        count = len(self.points) + min(round(10 * math.sqrt(self.size)), _MOST_PIECES)
        points, shares = blurred_quantiles(self.points, self.shares, resolution, count, self.reach)
        points, shares = _binned(points, shares, 0.0, 1.0, self.size)
        return self._replace(points=points, shares=shares)

    def with_modes(self, modes: int) -> "BinnedSample":
        """Each point moved halfway to its own quantile of the most likely histogram that has at most so many modes."""
        points, shares = self.points, self.shares
        if len(points) <= 2 * modes + 1:
            return self
        runs = monotone_runs(shares[1:] + shares[:-1], np.maximum(points[1:] - points[:-1], 1e-300), 2 * modes)
        edges, levels = np.array(list(chain(*runs))), self.levels
        return self._replace(points=(points + np.interp(levels, levels[edges], points[edges])) / 2)

    def without_outliers(self) -> "BinnedSample":
        if max(-self.reach[0], self.reach[1]) <= math.sinh(_OUTLYING_GAP):
            return self
        places, few = np.arcsinh(self.points), _OUTLYING_SHARE + min(1 / self.size, 0.21)
        start, stop = 0, len(places)
        for before in (places[1:] - places[:-1] > _OUTLYING_GAP).nonzero()[0].tolist():
            below = self.shares[: before + 1].sum()
            start, stop = before + 1 if below < few else start, min(stop, before + 1) if 1 - below < few else stop
        if not 1 < stop - start < len(places):
            return self
        points, kept = self.points[start:stop], self.shares[start:stop]
        core = points.item(0) if start else -math.inf, points.item(-1) if stop < len(places) else math.inf
        return self._replace(points=points, shares=kept / kept.sum(), size=max(self.size * kept.sum(), 2.0), core=core)


def _end_effects(sample: Sample) -> tuple[float, float]:
    if sample.design.sampling_weights is None:
        return 1.0, 1.0
    totals, few = sample.rows.cells.totals, math.sqrt(sample.nobs)
    lower, upper = (totals.counts[::way].cumsum().searchsorted(few) + 1 for way in (1, -1))
    return totals.effect_among(slice(lower)), totals.effect_among(slice(-upper, None))


def _unrounded(sample: Sample, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Each recorded value cut into equal pieces across its rounding cell, at a cost that does not grow with ties."""
    runs, (low, high) = sample.recording.runs, sample.recording.rounding.own_cells(bounds)
    masses = np.add.reduceat(sample.points.ordered_weights, runs.cumsum() - runs)
    pieces = np.ceil(masses * (0.999 * min(sample.design.size, _MOST_PIECES) / masses.sum())).astype(np.int64)
    return even_pieces(low, high, masses, pieces)


def _binned(values: Floats, weights: Floats, origin: float, unit: float, size: float) -> tuple[Floats, Floats]:
    """With a share p beyond it, a bin at u holds about 0.21 √(p / n) at most, and spans at most 0.9 √((1 + u²) / n).

    The factors are a little off those, lest round numbers fall exactly on a limit.
    """
    bins, total, growth = np.empty((3, len(values))), float(weights.sum()), 0.89898 / math.sqrt(size)
    count = pool(values, weights, origin, 1e-10 * unit, growth * unit, growth, 0.20946 * math.sqrt(total / size), bins)
    # The limits keep fourth powers finite, and the variance positive under any weights.
    return np.minimum(np.maximum(bins[0, :count] / unit, -1e60), 1e60), bins[1, :count] / total + 1e-15
