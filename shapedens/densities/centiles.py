"""A density of y at each x: one density of errors, skewed, stretched and shifted by splines in x.

The errors' log density is a broken line, and skewing by δ takes δ from its slope between the knees. So y has one peak
at every x if those slopes pass each δ just once, from above.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri

from shapedens.base.arrays import Floats
from shapedens.densities.base import Univariate
from shapedens.densities.piecewise import PiecewiseExponential
from shapedens.densities.skewing import KNEE, log_slope, skewed, unskewed

_LEVELS = ndtr(np.linspace(-4.4, 4.4, 161))
_FAR_STEP = 0.1
_TAIL_FALL = 1e6  # of the log density, over each outermost piece


def as_errors(density: Univariate, skew: float, one_peak_for: Floats | None) -> PiecewiseExponential:
    """The density of e, given that of skewed(e, `skew`). It has one peak under any skew in the range `one_peak_for`."""
    places = density.ppf(_LEVELS)  # and more between them, or the line to an outlier would hold too much
    places = np.union1d(places, np.sinh(np.arange(np.arcsinh(places[0]), np.arcsinh(places[-1]), _FAR_STEP)[1:]))
    logs, edges = np.maximum(density.logpdf(places), -600), unskewed(places, np.array(skew))
    logs += log_slope(edges, np.array(skew))
    rates = np.exp(logs[[0, -1]]).clip(1e-12) / _LEVELS[0]  # of exponential tails that hold the mass which is left
    edges = np.concatenate(([edges[0] - _TAIL_FALL / rates[0]], edges, [edges[-1] + _TAIL_FALL / rates[1]]))
    logs = np.concatenate(([logs[0] - _TAIL_FALL], logs, [logs[-1] - _TAIL_FALL]))
    with_knees = np.union1d(edges, np.clip([-KNEE, KNEE], edges[0], edges[-1]))
    edges, logs = with_knees, np.interp(with_knees, edges, logs)
    if one_peak_for is None:
        return PiecewiseExponential(edges, logs)
    widths, (least, greatest) = np.diff(edges), (one_peak_for.min(), one_peak_for.max())
    slopes, inner = np.diff(logs) / widths, (edges[:-1] >= -KNEE) & (edges[1:] <= KNEE)
    concave = isotonic_regression(slopes[inner], weights=widths[inner], increasing=False).x
    kept = np.where(concave <= least, np.minimum(slopes[inner], least), concave)
    kept = np.where(concave >= greatest, np.maximum(slopes[inner], greatest), kept)
    rises = np.where(edges[1:] <= -KNEE, slopes.clip(0), slopes.clip(max=0))
    rises[inner] = kept
    rises *= widths
    return PiecewiseExponential(edges, np.concatenate(([-rises[0], 0], rises[1:].cumsum())))


class End(NamedTuple):
    """An atom at an end of y, such as 0, which takes all the probability beyond `limit`."""

    atom: float
    limit: float


class _Local(NamedTuple):
    """At some values of x: y = origin + spread · skewed(e, skew), for the e above the level `cut` of the errors."""

    origin: Floats
    spread: Floats
    skew: Floats
    cut: Floats

    def values(self, e: Floats) -> Floats:
        return self.origin + self.spread * skewed(e, self.skew)

    def errors(self, y: Floats) -> Floats:
        return unskewed((y - self.origin) / self.spread, self.skew)


@dataclass(frozen=True, eq=False)
class Centiles:
    """Every method takes arrays that broadcast together, and gives NaN where x lies outside `range`."""

    range: tuple[float, float]
    knots: Floats
    coefficients: Floats  # of splines for the median, the log of the spread and the skew, over the range as 0 to 1
    errors: PiecewiseExponential
    floor: End
    cap: End
    is_positive: bool  # the density is then cut off at 0

    @cached_property
    def splines(self) -> BSpline:
        return BSpline.construct_fast(self.knots, self.coefficients, 3, extrapolate=False)

    @cached_property
    def _mirrored(self) -> PiecewiseExponential:
        """For the upper tail, whose digits the cdf loses."""
        return PiecewiseExponential(-self.errors.edges[::-1], self.errors.logs[::-1])

    @cached_property
    def _middle(self) -> float:
        return float(self.errors.ppf(0.5))

    def _at(self, x: Floats) -> _Local:
        median, logs, skew = np.moveaxis(self.splines((x - self.range[0]) / (self.range[1] - self.range[0])), -1, 0)
        spread = np.exp(logs)
        local = _Local(median - spread * skewed(self._middle, skew), spread, skew, 0 * skew)
        if not self.is_positive:
            return local
        cut = np.asarray(self.errors.cdf(local.errors(np.zeros(()))))
        # Cutting raises the median. Shrinking toward 0 puts it back, and keeps both the shape and the sign.
        factor = median / local.values(np.asarray(self.errors.ppf((1 + cut) / 2)))
        return _Local(factor * local.origin, factor * spread, skew, cut)

    def error_at(self, q: Floats, x: Floats) -> Floats:
        """The e of each quantile."""
        return self._error_at(q, self._at(x))

    def _error_at(self, q: Floats, local: _Local) -> Floats:
        e = self.errors.ppf(np.where((q >= 0) & (q <= 1), local.cut + q * (1 - local.cut), np.nan))
        return np.where((q == 0) | (q == 1), np.where(q == 0, -np.inf, np.inf), e)

    def value_at(self, e: Floats, x: Floats) -> Floats:
        return self._recorded(self._at(x).values(e))

    def _recorded(self, y: Floats) -> Floats:
        y = np.where(y <= self.floor.limit, self.floor.atom, np.where(y >= self.cap.limit, self.cap.atom, y))
        return np.maximum(y, 0) if self.is_positive else y

    def ppf(self, q: Floats, x: Floats) -> Floats:
        local = self._at(x)
        return self._recorded(local.values(self._error_at(q, local)))

    def tails(self, y: Floats, x: Floats) -> tuple[Floats, Floats]:
        """The probability at or below y, and that above it."""
        local, inside = self._at(x), np.clip(y, self.floor.limit, self.cap.limit)
        e = local.errors(np.where(y < self.floor.atom, -np.inf, np.where(y >= self.cap.atom, np.inf, inside)))
        below, above = self.errors.cdf(e) - local.cut, self._mirrored.cdf(-e)
        return (below / (1 - local.cut)).clip(0, 1), (above / (1 - local.cut)).clip(0, 1)

    def as_intervals(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The ends of some rows, with an atom as all that lies beyond its limit."""
        at_floor, at_cap = (high == self.floor.atom) & (low == high), (low == self.cap.atom) & (low == high)
        return np.where(at_floor, -np.inf, np.where(at_cap, self.cap.limit, low)), high

    def zscore(self, y: Floats, x: Floats) -> Floats:
        below, above = self.tails(y, x)
        return np.where(below < above, ndtri(below), -ndtri(above))

    def logpdf(self, y: Floats, x: Floats) -> Floats:
        local = self._at(x)
        e = local.errors(y)
        logs = self.errors.logpdf(e) - log_slope(e, local.skew) - np.log(local.spread * (1 - local.cut))
        is_outside = (y < self.floor.limit) | (y > self.cap.limit) | ((y < 0) & self.is_positive)
        return np.where(is_outside & ~np.isnan(logs), -np.inf, logs)
