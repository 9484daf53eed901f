"""The limits of each figure. They come from the data's `Empirical` distribution, so they hold whatever the estimator.

An end that the data cannot give at the level asked for is *open*: the end of the support, which may be infinite.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.data.sampling.design import ONE_CLUSTER
from shapedens.densities.base import Univariate
from shapedens.inference.empirical import Empirical, Score, above, with_grouping_error
from shapedens.inference.intervals.extrapolation import extrapolation_note, is_beyond_values, is_extrapolated_quantile
from shapedens.inference.intervals.ranks import ranks_at
from shapedens.inference.intervals.tails import heavy_tail
from shapedens.inference.levels import resamples_for
from shapedens.inference.replicate import draw_in_batches

_RESAMPLES, _BATCH = 2000, 500
_FEWEST_FOR_MOMENTS = 3  # two values are equally far from their mean, and so show no error in the SD
_FEWEST_BEYOND = 10  # values above a quantile, for the upper limit of their mean
_MOST_IN_A_TAIL = 200
_SIDES = ("lower", "upper")
_OUTWARD = np.array([-1.0, 1.0])


class DataInterval(NamedTuple):
    centre: float  # the figure in the data
    ends: Floats
    score: Score  # whose mean errs as the figure does
    notes: tuple[str, ...] = ()

    def mapped(self, increasing: Callable[[Floats], Floats]) -> DataInterval:
        return self._replace(centre=float(increasing(np.array(self.centre))), ends=increasing(self.ends))


@dataclass(frozen=True, eq=False)
class Figures:
    """A method for each statistic, which takes its `at`, and gives the density's figure and the data's limits."""

    density: Univariate
    data: Empirical
    level: float
    seed: int
    n_jobs: int | None

    @property
    def _deviate(self) -> float:
        return self.data.sample.design.deviate(self.level)

    def of(self, statistic: str, at: float) -> tuple[float, DataInterval]:
        value, limits = getattr(self, statistic)(at)
        if not self.data.sample.design.freedom:
            ends = {"exceedance": (0, 1), "gini": (0, 1), "sd": (0, np.inf)}.get(statistic, self.data.support)
            limits = limits._replace(ends=np.array(ends, dtype=np.float64), notes=(ONE_CLUSTER,))
        if self._is_extrapolated(statistic, at):
            limits = limits._replace(notes=(extrapolation_note(self.data.sample), *limits.notes))
        return value, limits

    def _is_extrapolated(self, statistic: str, at: float) -> bool:
        sample, (low, high) = self.data.sample, self.data.support
        match statistic:
            case "quantile":
                return is_extrapolated_quantile(sample, at, float(self.density.ppf(at)))
            case "shortfall":
                return at > 0.5 and self._is_extrapolated("quantile", at)
            case "exceedance":
                return low <= at < high and is_beyond_values(sample, at)
            case "restricted_mean":
                return at > sample.rows.observed_range[1]
        return False

    def quantile(self, p: float) -> tuple[float, DataInterval]:
        """Between two fractional order statistics."""
        data, rows = self.data, self.data.sample.rows
        size = data.size_at(p)
        ranks = ranks_at(self._deviate * _OUTWARD, p, size)
        levels, centre = (ranks - 0.5) / size, float(data.quantile(p))
        ends = with_grouping_error(centre, data.quantile(levels), data.grouping_error(np.array(p)))
        ends, notes = ends.clip(*rows.observed_range), list[str]()
        for side, (level, rank) in enumerate([(levels[0], ranks[0]), (1 - levels[1], size + 1 - ranks[1])]):
            if data.hidden[side] > max(level, 0):
                ends[side] = data.support[side]
                notes.append(self._censoring_note(side))
            elif rank < 1 and not data.ends_at_atom[side] and ends[side] != data.support[side]:
                ends[side] = data.support[side]
                needed = math.log((1 - self.level) / 2) / (math.log(p) if side else math.log1p(-p))
                notes.append(
                    f"The sample is too small to put {('a lower', 'an upper')[side]} limit on this quantile, which "
                    f"takes {np.ceil(needed):,.9g} {'' if rows.design.is_independent else 'independent '}values."
                )
        if data.is_rounded and ((recorded := rows.quantile(p)) < ends[0] or recorded > ends[1]):
            notes.append(f"The estimate is for the values before they were rounded. As recorded, it is {recorded:.6g}.")
            if rows.origin.may_be_censored:  # times are rounded up or down as often as to the nearest
                ends = _hull(ends, recorded)
        limits = DataInterval(centre, ends.clip(*data.support), above(centre), tuple(notes))
        return float(self.density.ppf(p)), limits

    def exceedance(self, t: float) -> tuple[float, DataInterval]:
        """Wilson's interval, for a count that is blurred over a few neighbours of `t` and so varies less."""
        data, rows, notes = self.data, self.data.sample.rows, list[str]()
        place = float(np.clip(t, *rows.observed_range))
        reach, size = data.blur_at(place)
        across = place + reach * np.linspace(-15 / 16, 15 / 16, 16)
        share = 1 - float(data.cdf(across).mean())
        step = 0.5 / data.sample.nobs * data.sample.recording.is_discrete  # the continuity correction
        ends = self._wilson(share + step * _OUTWARD, size)
        ends = with_grouping_error(share, ends, share - 1 + float(data.displaced.cdf(across).mean()))
        recorded, cells = round(1 - float(rows.most_likely.cdf(place)), 12) + 0, rows.cells
        if data.is_rounded and not ends[0] <= recorded <= ends[1]:
            notes.append(f"The estimate is for the values before they were rounded. As recorded, it is {recorded:.3g}.")
        if at_place := cells.counts[(cells.low == place) & (cells.high == place)].sum():  # they may lie on either side
            ends = _hull(ends, self._wilson(np.full(2, recorded), size) if at_place > 1 else recorded)
        elif rows.origin.may_be_censored:
            ends = _hull(ends, recorded)
        if t != place and data.support[0] <= t < data.support[1]:
            side = int(t > place)
            ends[1 - side] = 1 - side  # any part of the hidden mass, from none to all, could lie above t
            notes.append(self._censoring_note(side))
        elif t != place:
            share, ends = float(t < place), np.full(2, float(t < place))
        return float(self.density.sf(t)), DataInterval(share, ends.clip(0, 1), above(place), tuple(notes))

    def _wilson(self, shares: Floats, size: float) -> Floats:
        shares, squared = shares.clip(0, 1), self._deviate**2
        size = self.data.sample.design.wilson_size(size, self.level)
        margins = self._deviate * np.sqrt(size * shares * (1 - shares) + squared / 4)
        return (size * shares + squared / 2 + margins * _OUTWARD) / (size + squared)

    def mean(self, _: float) -> tuple[float, DataInterval]:
        return self.density.mean(), self._mean_of(lambda x: x).mapped(lambda x: x.clip(*self.data.support))

    def restricted_mean(self, t: float) -> tuple[float, DataInterval]:
        limits = self._mean_of(lambda x: np.minimum(x, t)).mapped(lambda x: x.clip(min(self.data.support[0], t), t))
        return t + self.density.expect(lambda x: x - t, ub=t), limits

    def sd(self, _: float) -> tuple[float, DataInterval]:
        data = self.data
        mean, widest = data.shares @ data.places, (data.support[1] - data.support[0]) / 2
        unit = np.abs(data.places - mean).max() or 1.0  # keeps squares finite in any units
        limits, kept = self._mean_of(lambda x: ((x - mean) / unit) ** 2), 1 - 1 / max(data.usual_size, 2)
        if not data.sample.design.is_independent:
            # Clusters that lie close by chance also understate their error. A chi-squared's cube root is normal.
            spread = math.sqrt(data.shares @ (limits.score(data.places) - limits.centre) ** 2 / data.usual_size)
            root = 1 - max(limits.ends[1] - limits.centre, self._deviate * spread) / (3 * limits.centre or 1)
            limits.ends[1] = limits.centre / root**3 if root > 0 else np.inf
        return self.density.std(), limits.mapped(lambda x: np.minimum(unit * np.sqrt(x.clip(0) / kept), widest))

    def shortfall(self, p: float) -> tuple[float, DataInterval]:
        """q + E (X − q)⁺ / (1 − p) at the p-quantile q, whose own error matters only to second order."""
        data, q, (fitted, quantile) = self.data, float(self.data.quantile(p)), self.quantile(p)
        limits = self._mean_of(lambda x: q + np.maximum(x - q, 0) / (1 - p))
        if p < data.hidden[0]:
            ends = np.array([self.mean(p)[1].ends[0], limits.ends[1]])
            limits = limits._replace(ends=ends, notes=(self._censoring_note(0),))
        elif round(data.size * (1 - p), 6) < _FEWEST_BEYOND and not (data.ends_at_atom[1] and data.shares[-1] > 1 - p):
            needed = np.ceil(round(_FEWEST_BEYOND / (1 - p), 6))
            note = (
                f"The sample is too small for an upper limit, which takes {_FEWEST_BEYOND} values beyond the quantile"
            )
            limits = limits._replace(ends=np.inf * _OUTWARD, notes=(f"{note}, and so {needed:,.9g} in all.",))
        value = fitted + self.density.expect(lambda x: x - fitted, lb=fitted) / (1 - p)
        return value, limits._replace(ends=limits.ends.clip(quantile.ends[0], data.support[1]))

    def gini(self, _: float) -> tuple[float, DataInterval]:
        """G = E |X − Y| / 2μ, whose influence at x is (E |x − Y| − G x) / μ − G."""
        data = self.data
        if (least := data.sample.rows.ends[1].min()) < 0 or not data.places.any():
            raise ShapedensError(f"The Gini index is for amounts that are not negative; the least here is {least:g}.")
        mean, index = data.shares @ data.places, gini_index(data.places, data.shares)
        below, amount = np.r_[0, data.shares.cumsum()], np.r_[0, np.cumsum(data.shares * data.places)]

        def score(x: Floats) -> Floats:
            at = np.searchsorted(data.places, x)
            return (np.maximum(x, 0) * (2 * below[at] - 1 - index) + mean - 2 * amount[at]) / mean

        limits = self._mean_of(score).mapped(lambda x: (x / (1 - 1 / max(data.usual_size, 2))).clip(0, 1))
        if 2 * data.hidden[1] > 1 - index:  # so much mass lowers the index as it moves out
            limits.ends[0] = 0
        return gini_index(*self.density._mass_rule()), limits

    def _mean_of(self, score: Score) -> DataInterval:
        """For a score that is convex or monotone."""
        data, scores, notes = self.data, score(self.data.places), list[str]()
        centre = float(data.shares @ scores)
        unit = np.abs(scores - centre).max() or 1.0
        influence = data.influence((scores - centre) / unit)
        error = unit * math.sqrt(data.variance((scores - centre) / unit, influence))
        ends = centre - error * self._pivots(influence) if error else np.full(2, centre)
        if data.size < _FEWEST_FOR_MOMENTS:
            ends = np.inf * _OUTWARD
        if not np.isfinite(ends).all():
            notes.append("The sample has too few values that differ to set both limits.")
        at_ends = score(np.array(data.support))
        for end, way in enumerate(_OUTWARD):
            is_unbounded = ((way * at_ends == np.inf) & np.equal(data.hidden, 0)).any()
            if is_unbounded and np.isfinite(ends[end]) and (far := self._heavy_tail(score, way)) > way * ends[end]:
                ends[end] = way * far
                outcome = "was moved out" if np.isfinite(far) else "is open"
                notes.append(f"The sample may lack rare values from a heavy tail, so the {_SIDES[end]} end {outcome}.")
        # Values may have lain elsewhere in their cells, or just where they were recorded.
        others = [data.shares @ score(data.other_places)]
        if data.is_rounded and (rows := data.sample.rows).is_exact:
            others.append(rows.distribution.masses @ score(rows.distribution.low))
        ends = with_grouping_error(centre, ends, np.abs(centre - np.array(others)).max())
        for side in (0, 1):
            if data.hidden[side] and (change := data.hidden[side] * (at_ends[side] - scores[-side])):
                ends[int(change > 0)] += change
                notes.append(self._censoring_note(side))
        return DataInterval(centre, ends, score, tuple(notes))

    def _pivots(self, influence: Floats) -> Floats:
        sample, count = self.data.sample, resamples_for((1 + self.level) / 2, None, _RESAMPLES)
        draw = partial(draw_in_batches, count=count, batch=_BATCH, rng=self.seed, n_jobs=self.n_jobs, label="Interval")
        return sample.design.pivots(sample.rows.classes[1], influence, self.level, draw)

    def _heavy_tail(self, score: Score, way: float) -> float:
        """An upper limit for the mean of `way` times the score, if its tail is heavy."""
        data = self.data
        count = int(min(2 * math.sqrt(data.size), data.size / 4, _MOST_IN_A_TAIL))
        outer = (np.arange(count + 1) + 0.5) / data.size
        greatest = np.sort(way * score(data.quantile(np.append(outer, 1 - outer))))[-count - 1 :]
        quartile = float(np.quantile(way * score(data.quantile((np.arange(32) + 0.5) / 32)), 0.25))
        if (found := heavy_tail(greatest, quartile, (1 - self.level) / 2)) is None:
            return -np.inf
        if np.isinf(found).any():
            return np.inf
        scores, (threshold, median, upper) = way * score(data.places), found
        is_beyond = scores > threshold
        scores[is_beyond], unit = threshold + median, threshold - quartile + median
        error = unit * math.sqrt(data.variance(scores / unit))
        return float(data.shares @ scores) + math.hypot(
            self._deviate * error, (upper - median) * (data.shares @ is_beyond)
        )

    def _censoring_note(self, side: int) -> str:
        limit, share = self.data.sample.rows.observed_range[side], self.data.hidden[side]
        return (
            f"The data say only that {100 * share:.3g}% lies {('below', 'above')[side]} {limit:.6g}, and not where. "
            "The limits allow for that, and the estimate is in part an extrapolation."
        )


def _hull(ends: Floats, others: Floats | float) -> Floats:
    both = np.append(ends, others)
    return np.array([both.min(), both.max()])


def gini_index(places: Floats, masses: Floats) -> float:
    order = places.argsort(kind="stable")
    places, masses = places[order].clip(0), masses[order] / masses.sum()
    return float((masses * places) @ (2 * masses.cumsum() - masses - 1) / (masses @ places))
