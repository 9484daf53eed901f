"""The distribution of the data with no shape imposed and no smoothing, and how sure each of its means is.

Its probability lies on *pieces*: the distinct values or, with censoring, Turnbull's intervals. A piece with any width,
such as a rounding cell or a bracket, is spread into *points* as the fit says. A piece that is open is *hidden*, and
stands at the limit beyond which the data say nothing.

Every statistic is the mean of some *score* at the points. To first order its error is the mean of an *influence* over
the rows as they were recorded, so the rows, and never the points, give its variance and are resampled.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.censoring.turnbull import Turnbull
from shapedens.data.ogive import Ogive
from shapedens.data.sample import Sample
from shapedens.data.tally import CellTally
from shapedens.densities.base import Univariate
from shapedens.estimation.estimator import Estimate

_MOST_POINTS = 32  # in one cell
_STEADYING = 10  # observations in a tail, which it takes to measure the effect of weights or censoring there


def covered_pieces(rows: CellTally, pieces: Turnbull) -> tuple[Ints, Ints]:
    """For each row, the first of the pieces that it may lie in, and the one after the last."""
    left, right = (np.searchsorted(pieces.high, rows.low, side) for side in ("left", "right"))
    return np.where(rows.low == rows.high, left, right), np.searchsorted(pieces.high, rows.high, "right")


@dataclass(frozen=True, eq=False)
class Empirical:
    sample: Sample
    masses: Floats  # of the pieces
    places: Floats  # of the points, in ascending order
    even_places: Floats  # where they would be if each piece were spread evenly
    piece: Ints  # of each point
    shares: Floats  # the mass of each point
    is_atom: Mask  # whether each point is an atom or hidden, which nothing may blur
    support: tuple[float, float]  # as far as it is known

    @property
    def size(self) -> float:
        return self.sample.design.size

    @cached_property
    def hidden(self) -> tuple[float, float]:
        """The probability below the observed range, and above it."""
        first, last = self.sample.rows.observed_range
        return float(self.masses[0]) * math.isfinite(first), float(self.masses[-1]) * math.isfinite(last)

    @cached_property
    def evenly(self) -> Empirical:
        """The same with its pieces spread evenly. What that changes is the grouping error, which no n removes."""
        if np.array_equal(self.places, self.even_places):
            return self
        return replace(self, places=self.even_places)._sorted()

    def _sorted(self) -> Empirical:
        order = np.argsort(self.places, kind="stable")
        columns = ("places", "even_places", "piece", "shares", "is_atom")
        return replace(self, **{name: getattr(self, name)[order] for name in columns})

    @cached_property
    def _ogive(self) -> Ogive:
        """A point stands at the middle of its share, and an atom rises through all of its."""
        return Ogive.of_pieces(self.places, self.places, self.shares, np.where(self.is_atom, 0, self.shares / 2))

    def cdf(self, t: Floats) -> Floats:
        return self._ogive.cdf(t)

    def quantile(self, levels: Floats | float) -> Floats:
        return self._ogive.quantile(levels)

    def influence(self, scores: Floats) -> Floats:
        """What one observation in each of `sample.rows.cells`, at unit weight, adds to n times the mean score."""
        centred = np.bincount(self.piece, self.shares * scores) / self.masses - self.shares @ scores
        return centred if self.sample.rows.is_exact else self._through_intervals(centred)

    def _through_intervals(self, centred: Floats) -> Floats:
        """A row's influence is E(a | row), for the a over the pieces that solves E(E(a | row) | piece) = the score."""
        from scipy.sparse.linalg import LinearOperator, cg

        rows, pieces = self.sample.rows.cells, self.sample.rows.most_likely
        size, root = len(pieces.masses), np.sqrt(pieces.masses)
        whole = np.searchsorted(pieces.high, self.sample.rows.distribution.high).clip(
            max=size - 1
        )  # rejoins an opened end
        centred = np.bincount(whole, self.masses * centred) / pieces.masses
        first, stop = covered_pieces(rows, pieces)
        shares = rows.masses / rows.masses.sum()

        def within_rows(terms: Floats) -> Floats:
            sums = np.r_[0, np.cumsum(terms)]
            return sums[stop] - sums[first]

        chances = np.maximum(within_rows(pieces.masses), shares)

        def information(scaled: Floats) -> Floats:
            terms = shares * within_rows(root * scaled) / chances**2
            return root * np.cumsum(np.bincount(first, terms, size + 1) - np.bincount(stop, terms, size + 1))[:-1]

        solution = cg(LinearOperator((size, size), information, dtype=float), root * centred, maxiter=500)[0]
        return within_rows(root * solution) / chances

    def variance(self, scores: Floats) -> Floats:
        """Of the mean of each row of scores. Spreading a piece never makes one surer than exact values would."""
        total = self.sample.rows.cells.totals.variance(np.array([self.influence(score) for score in scores]))
        if len(self.piece) > len(self.masses):
            means = np.array([np.bincount(self.piece, self.shares * score) / self.masses for score in scores])
            total += (scores - means[:, self.piece]) ** 2 @ self.shares / self.size
        return total

    def binomial_sizes(self, scores: Floats) -> Floats:
        """For each row of scores from 0 to 1, how many plain observations would give its mean as surely.

        A tail that holds few values may lack its heavy weights by chance, and so cannot show a size far above Kish's.
        """
        shares = (scores @ self.shares).clip(1e-12, 1 - 1e-12)
        cost = self.variance(scores) * self.size / (shares * (1 - shares))
        in_tail = self.size * np.minimum(shares, 1 - shares)
        return self.size / np.maximum(cost, (in_tail * cost + _STEADYING) / (in_tail + _STEADYING))

    def above_quantiles(self, levels: Floats) -> Floats:
        """Scores of 1 above each quantile, or above the nearest one that has enough data on both sides."""
        tail = min(_STEADYING / self.size, 0.5)
        places = self.quantile(np.clip(levels, tail, 1 - tail)).clip(*self.sample.rows.observed_range)
        return (self.places > places[:, None]).astype(np.float64)


def with_grouping_error(centre: Floats | float, ends: Floats, error: Floats | float) -> Floats:
    """Lower and upper limits that also allow for not knowing where values lay within their cells."""
    margins = np.abs(np.where(np.isfinite(ends), ends - centre, 0))
    wider = np.hypot(margins, error) - margins
    return np.array([ends[0] - wider[0], ends[1] + wider[1]])


def known_support(estimate: Estimate) -> tuple[float, float]:
    """In the data's units: the bounds that were declared, or that the transform or the recording implies."""
    lower, upper = estimate.scale.inverse(np.array(estimate.estimator.constraint.bounds)).tolist()
    return estimate.sample.recording.within((lower, upper))


def true_cells(
    sample: Sample, low: Floats, high: Floats, bounds: tuple[float, float]
) -> tuple[Ints, Floats, Floats, Floats]:
    """Some of a sample's intervals with rounding and heaping undone, as by `Rounding.spans`. Atoms stay."""
    is_atom = (low == high) & np.isin(low, sample.recording.atoms.points)
    kept, spread = np.flatnonzero(is_atom), np.flatnonzero(~is_atom)
    spans: list[tuple[Ints, Floats, Floats, Floats]] = [(kept, low[kept], high[kept], np.ones(len(kept)))]
    if sample.continuous is not None:
        source, starts, stops, parts = sample.continuous.recording.rounding.spans(low[spread], high[spread], bounds)
        spans.append((spread[source], starts, stops, parts))
    source, low, high, shares = map(np.concatenate, zip(*spans, strict=True))
    return source, low, high, shares


def empirical(estimate: Estimate) -> Empirical:
    sample, density = estimate.sample, estimate.density.univariate("An interval")
    support = known_support(estimate)
    low, high, masses = sample.rows.distribution
    is_hidden = np.isinf(high - low)
    is_atom = is_hidden | ((low == high) & np.isin(low, sample.recording.atoms.points))
    limits = np.where(np.isinf(low), high, np.nextafter(low, np.inf))
    first, last = np.clip(sample.rows.observed_range, *support).tolist()
    piece, low, high, shares = true_cells(sample, low, high, (first, last))
    low, high = (np.where(is_hidden[piece], limits[piece], end) for end in (low, high))
    shares *= masses[piece]

    parts = np.where(low < high, np.round(shares * sample.nobs).clip(1, _MOST_POINTS), 1).astype(np.int64)
    span = np.arange(len(parts)).repeat(parts)
    along = (np.arange(len(span)) + 0.5 - (parts.cumsum() - parts)[span]) / parts[span]
    even = low[span] + along * (high - low)[span]
    places, many = even.copy(), np.flatnonzero(parts[span] > 1)
    places[many] = _as_fitted(density, low[span[many]], high[span[many]], along[many])
    piece = piece[span]
    points = places, even, piece, (shares / parts)[span], is_atom[piece]
    return Empirical(sample, masses, *points, support)._sorted()


def _as_fitted(density: Univariate, low: Floats, high: Floats, along: Floats) -> Floats:
    """The places that cut off the shares `along` of the fit's mass in each cell; even, if it has none there."""
    below, above = density.cdf(low), density.cdf(np.nextafter(high, -np.inf))
    fitted = density.ppf(below + along * (above - below)).clip(low, high)
    return np.where(above - below > 1e-12, fitted, low + along * (high - low))
