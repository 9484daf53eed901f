"""The distribution of the data with no shape imposed and no smoothing, and how sure each of its means is.

Its probability lies on *pieces*: the distinct values or, with censoring, Turnbull's intervals. A piece with any width,
such as a rounding cell or a bracket, is spread into *points* as the fit says. A piece that is open is *hidden*, and
stands at the limit beyond which the data say nothing.

Every statistic is the mean of some *score* at the points. To first order its error is the mean of an *influence* over
the rows as they were recorded, so the rows, and never the points, give its variance and are resampled.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.censoring.turnbull import Turnbull
from shapedens.data.ogive import Ogive
from shapedens.data.sample import Sample
from shapedens.data.tally import CellTally
from shapedens.densities.base import Univariate
from shapedens.densities.with_atoms import PointMasses
from shapedens.estimation.estimator import Estimate

_MOST_POINTS = 32  # in one cell
_UNSEEN_BEND = 0.6  # what a bracket that holds the mode and most of a lognormal takes
_BLUR = 1.5  # the reach of a ramp, in standard errors of its rank
_FEWEST_IN_A_TAIL = 10  # observations, for the precision of a quantile to be measured there

Score = Callable[[Floats], Floats]


def above(place: float) -> Score:
    return lambda x: np.greater(x, place).astype(np.float64)


def covered_pieces(rows: CellTally, pieces: Turnbull) -> tuple[Ints, Ints]:
    """For each row, the first of the pieces that it may lie in, and the one after the last."""
    left, right = (np.searchsorted(pieces.high, rows.low, side) for side in ("left", "right"))
    return np.where(rows.low == rows.high, left, right), np.searchsorted(pieces.high, rows.high, "right")


@dataclass(frozen=True, eq=False)
class Empirical:
    sample: Sample
    masses: Floats  # of the pieces
    places: Floats  # of the points, in ascending order
    other_places: Floats  # where else they may well lie within their pieces
    piece: Ints  # of each point
    shares: Floats  # the mass of each point
    is_atom: Mask  # whether each point is an atom, a count or hidden, which nothing may blur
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
    def ends_at_atom(self) -> list[bool]:
        """Whether the least and the greatest point are ones beyond which no further value is expected."""
        return (np.isin(self.places[[0, -1]], self.sample.recording.atoms.points) | np.greater(self.hidden, 0)).tolist()

    @property
    def is_rounded(self) -> bool:
        recording = self.sample.recording
        return recording.has_ties and not recording.is_discrete and recording.rounding.counts.max(initial=0) > 1

    def grouping_error(self, levels: Floats) -> Floats:
        """Of the quantiles at these levels."""
        return self.quantile(levels) - self.displaced.quantile(levels)

    @cached_property
    def displaced(self) -> Empirical:
        """The same with its points at their other places. That changes a figure by its grouping error, at any n."""
        if np.array_equal(self.places, self.other_places):
            return self
        return replace(self, places=self.other_places)._sorted()

    def _sorted(self) -> Empirical:
        if (self.places[1:] >= self.places[:-1]).all():
            return self
        order = np.argsort(self.places, kind="stable")
        columns = ("places", "other_places", "piece", "shares", "is_atom")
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
        """What an observation in each of the rows' `classes`, at unit weight, adds to n times the mean score."""
        rows, centred = self.sample.rows, self._by_piece(scores) - self.shares @ scores
        return centred[rows.classes[0]] if rows.is_exact and rows.entry is None else self._through_intervals(centred)

    def _by_piece(self, scores: Floats) -> Floats:
        return np.bincount(self.piece, self.shares * scores) / self.masses

    def _through_intervals(self, centred: Floats) -> Floats:
        """A row's influence is E(a | row) − E(a | its entry), for the a over the pieces that the score asks for."""
        from scipy.sparse.linalg import LinearOperator, cg

        rows, pieces = self.sample.rows, self.sample.rows.most_likely
        size, root, (cell, totals) = len(pieces.masses), np.sqrt(pieces.masses), rows.classes
        whole = np.searchsorted(pieces.high, rows.distribution.high).clip(max=size - 1)  # rejoins an opened end
        centred = np.bincount(whole, self.masses * centred) / pieces.masses
        first, stop = (ends[cell] for ends in covered_pieces(rows.cells, pieces))
        factors = 1.0 if rows.entry_weights is None else rows.entry_weights
        shares, signs = totals.masses / totals.masses.sum() / factors, np.ones((1, 1))
        if rows.entry is not None:  # an entry is an interval too, whose probability divides the likelihood
            first = np.array([first, np.searchsorted(pieces.high, rows.entry, "right")])
            stop, signs = np.array([stop, np.full(len(stop), size)]), np.array([[1.0], [-1.0]])

        def within_rows(terms: Floats) -> Floats:
            sums = np.r_[0, np.cumsum(terms)]
            return sums[stop] - sums[first]

        chances = np.maximum(within_rows(pieces.masses), shares)

        def information(scaled: Floats) -> Floats:
            terms = (signs * shares * within_rows(root * scaled) / chances**2).ravel()
            ends = np.bincount(first.ravel(), terms, size + 1) - np.bincount(stop.ravel(), terms, size + 1)
            return root * np.cumsum(ends)[:-1]

        solution = cg(LinearOperator((size, size), information, dtype=float), root * centred, maxiter=500)[0]
        return np.sum(signs * within_rows(root * solution) / chances, axis=0) / factors

    def variance(self, scores: Floats, influence: Floats | None = None) -> float:
        """Of the mean score. Spreading a piece never makes it surer than exact values would."""
        influence = self.influence(scores) if influence is None else influence
        total = self.sample.design.variance(self.sample.rows.classes[1], influence[None])[0]
        if len(self.piece) > len(self.masses):
            total += (scores - self._by_piece(scores)[self.piece]) ** 2 @ self.shares / self.size
        return float(total)

    def blur_at(self, place: float) -> tuple[float, float]:
        """The reach of a ramp across `place`, and how many plain observations would give its mean as surely."""
        reach, share, _, variance = self._ramp(place)
        return reach, self._steadied(variance / (share * (1 - share)), share)

    def size_at(self, level: float) -> float:
        """How many plain observations would place this quantile as surely, or the nearest with data on each side."""
        rows, tail = self.sample.rows, min(_FEWEST_IN_A_TAIL / self.size, 0.5)
        if rows.is_exact and rows.design.is_independent and rows.design.sampling_weights is None:
            return self.size
        place = float(self.quantile(np.clip(level, tail, 1 - tail)).clip(*rows.observed_range))
        _, share, spread, variance = self._ramp(place)
        return self._steadied(variance / spread, share)

    def _ramp(self, place: float) -> tuple[float, float, float, float]:
        """Of a score that rises from 0 to 1 across `place`: its reach, its mean and variance, and that of its mean.

        It reaches as far as its own standard error asks, but to no atom. With wide intervals that takes a few turns.
        """
        below, size = float(self.cdf(np.array(place))), self.size
        while True:
            ranks = _BLUR * math.sqrt(below * (1 - below) / size) * np.array([-1, 1])
            reach = float(np.abs(np.r_[self.quantile(below + ranks), self.places[self.is_atom]] - place).min())
            reach = max(reach - 2 * np.spacing(abs(place)), 0.0)
            offsets = self.places - place
            scores = offsets.clip(-reach, reach) / (2 * reach) + 0.5 if reach else above(0.0)(offsets)
            share, variance = float(np.clip(scores @ self.shares, 1e-12, 1 - 1e-12)), self.variance(scores)
            spread = max(float((scores - share) ** 2 @ self.shares), 1e-300)
            if self.sample.rows.is_exact or 2 * spread >= size * variance or size < 2:
                return float(reach), share, spread, variance
            size /= 2

    def _steadied(self, relative_variance: float, share: float) -> float:
        """A thin tail may lack its heavy weights or clusters by chance, and so cannot show an unusually large size."""
        in_tail, prior = min(share, 1 - share) * self.usual_size, self.sample.design.steadying
        return 1 / max(relative_variance, (in_tail * relative_variance + prior / self.usual_size) / (in_tail + prior))

    @cached_property
    def usual_size(self) -> float:
        """Kish's. Clusters cost a tail less than they cost the median, and more than they cost an octile."""
        if self.sample.design.is_independent:
            return self.size
        *_, spread, variance = self._ramp(float(self.quantile(0.5)))
        at_median = max(self.size * variance / spread, 1)
        return self.size / (at_median**2 * min(self.sample.rows.design_effect, at_median)) ** (1 / 3)


def correlation(first: Empirical, score: Score, second: Empirical, second_score: Score) -> float:
    """Between the errors of two groups' mean scores, which is 0 unless they share units."""
    if first.sample.design.is_independent:
        return 0.0
    errors = []
    for data, scores in ((first, score(first.places)), (second, second_score(second.places))):
        influence = data.influence(scores := scores / (np.abs(scores).max() or 1.0))
        errors.append(
            data.sample.design.unit_errors(influence[None])[0] / math.sqrt(data.variance(scores, influence) or 1)
        )
    return float(np.clip(errors[0] @ errors[1], -1, 1))


def with_grouping_error(centre: Floats | float, ends: Floats, error: Floats | float) -> Floats:
    """Lower and upper limits that also allow for not knowing where values lay within their cells."""
    margins = np.abs(np.where(np.isfinite(ends), ends - centre, 0))
    wider = np.hypot(margins, error) - margins
    return np.array([ends[0] - wider[0], ends[1] + wider[1]])


def known_support(estimate: Estimate) -> tuple[float, float]:
    """In the data's units: the bounds that were declared, or that the transform or the recording implies."""
    lower, upper = estimate.scale.inverse(np.array(estimate.estimator.constraint.bounds)).tolist()
    recording = estimate.sample.recording
    lower, upper = recording.within((lower, upper))
    if not recording.is_discrete:
        return lower, upper
    return float(np.ceil(max(lower, estimate.sample.points.signed_range[0]))), float(np.floor(upper))


def true_cells(
    sample: Sample, low: Floats, high: Floats, bounds: tuple[float, float]
) -> tuple[Ints, Floats, Floats, Floats]:
    """Some of a sample's intervals with rounding and heaping undone, as by `Rounding.spans`. Atoms stay."""
    if sample.recording.is_discrete or not sample.recording.has_ties:
        return np.arange(len(low)), low.clip(*bounds), high.clip(*bounds), np.ones(len(low))
    is_atom = (low == high) & np.isin(low, sample.recording.atoms.points)
    kept, spread = np.flatnonzero(is_atom), np.flatnonzero(~is_atom)
    spans: list[tuple[Ints, Floats, Floats, Floats]] = [(kept, low[kept], high[kept], np.ones(len(kept)))]
    if sample.continuous is not None:
        source, starts, stops, parts = sample.continuous.recording.rounding.spans(low[spread], high[spread], bounds)
        spans.append((spread[source], starts, stops, parts))
    source, low, high, shares = map(np.concatenate, zip(*spans, strict=True))
    return source, low, high, shares


def described(group: Estimate | Sample, wanted: str) -> tuple[Univariate, Empirical]:
    """A fit's density and its data. A sample that could not be fitted is its own distribution."""
    if isinstance(group, Estimate):
        return group.density.univariate(wanted), empirical(group)
    data = _empirical(group, group.recording.limits, None)
    return PointMasses(data.places, data.shares), data


def empirical(estimate: Estimate) -> Empirical:
    return _empirical(estimate.sample, known_support(estimate), estimate.density.univariate("An interval"))


def _empirical(sample: Sample, support: tuple[float, float], density: Univariate | None) -> Empirical:
    low, high, masses = sample.rows.distribution
    is_hidden = np.isinf(high - low)
    is_atom = is_hidden | ((low == high) & np.isin(low, sample.recording.atoms.points)) | sample.recording.is_discrete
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
    if density is not None and len(many):
        places[many] = _as_fitted(density, low[span[many]], high[span[many]], along[many])
    # The fit may be as wrong as an even spread would be, and more so in a cell that holds much of the probability.
    unseen = _UNSEEN_BEND * ((high - low) * shares)[span] * np.sqrt(along * (1 - along))
    others = (places + np.copysign(np.hypot(even - places, unseen), even - places)).clip(low[span], high[span])
    piece = piece[span]
    points = places, others, piece, (shares / parts)[span], is_atom[piece]
    return Empirical(sample, masses, *points, support)._sorted()


def _as_fitted(density: Univariate, low: Floats, high: Floats, along: Floats) -> Floats:
    """The places that cut off the shares `along` of the fit's mass in each cell; even, if it has none there."""
    below, above = density.cdf(low), density.cdf(np.nextafter(high, -np.inf))
    fitted = density.ppf(below + along * (above - below)).clip(low, high)
    return np.where(above - below > 1e-12, fitted, low + along * (high - low))
