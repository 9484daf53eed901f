"""Confidence intervals for the figures that a client asks for: mean, SD, quantiles, exceedances and shortfalls.

The estimate is the fit's. The limits come from the data's `Empirical` distribution, so that they hold whatever the
estimator, its smoothing or its shape, and they are widened to hold the estimate. An end that the data cannot give at
the level asked for is open: the end of the support, which is infinite unless a bound was declared.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError, as_generator, finite_number
from shapedens.densities.base import Univariate
from shapedens.estimation.estimator import Estimate
from shapedens.inference.empirical import Empirical, empirical, with_grouping_error
from shapedens.inference.levels import checked_level, resamples_for
from shapedens.inference.ranks import ranks_at
from shapedens.inference.replicate import check_jobs, draw_in_batches

if TYPE_CHECKING:
    import pandas as pd

QUARTILES = (0.25, 0.5, 0.75)
_RESAMPLES, _BATCH = 2000, 500
_BLUR = 1.5  # the reach of an exceedance's ramp, in standard errors of its rank
_FEWEST_FOR_MOMENTS = 3  # two values are equally far from their mean, and so show no error in the SD
_FEWEST_BEYOND = 10  # values above a quantile, for the upper limit of their mean
# A score whose tail has this extreme-value index has no variance at 1/2, and no mean at 1.
_DOUBTFUL_INDEX, _HOPELESS_INDEX = 0.5, 0.75
_SIDES = ("lower", "upper")


class Interval(NamedTuple):
    estimate: float
    ends: Floats  # lower and upper
    note: str = ""


def conf_int(
    estimate: Estimate,
    quantile: ArrayLike = (),
    exceedance: ArrayLike = (),
    shortfall: ArrayLike = (),
    level: float = 0.95,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each statistic asked for, or else for the mean, the SD and the quartiles."""
    import pandas as pd

    density = estimate.density.univariate("conf_int")
    asked = [
        *(("quantile", p) for p in _checked("quantile", quantile, probabilities=True)),
        *(("exceedance", t) for t in _checked("exceedance", exceedance, probabilities=False)),
        *(("shortfall", p) for p in _checked("shortfall", shortfall, probabilities=True)),
    ] or [("mean", math.nan), ("sd", math.nan), *(("quantile", p) for p in QUARTILES)]
    check_jobs(n_jobs)
    seed = int(as_generator(rng).integers(2**63))  # one for all rows, so that none depends on which others are asked
    intervals = _Intervals(density, empirical(estimate), checked_level(level), seed, n_jobs)
    rows = []
    for statistic, at in asked:
        value, (lower, upper), note = getattr(intervals, statistic)(at)
        rows.append((statistic, at, value, min(lower, value), max(upper, value), note))
    return pd.DataFrame(rows, columns=["statistic", "at", "estimate", "lower", "upper", "note"])


def _checked(argument: str, given: ArrayLike, probabilities: bool) -> list[float]:
    values = np.array([finite_number(argument, value) for value in np.array(given, dtype=object, ndmin=1)])
    if probabilities and (wrong := values[(values <= 0) | (values >= 1)]).size:
        raise ShapedensError(f"{argument} must hold probabilities between 0 and 1, such as 0.95; got {wrong[0]:g}.")
    return values.tolist()


@dataclass(frozen=True, eq=False)
class _Intervals:
    """A method for each statistic, which takes its `at`."""

    density: Univariate
    data: Empirical
    level: float
    seed: int
    n_jobs: int | None

    @property
    def deviate(self) -> float:
        return float(ndtri((1 + self.level) / 2))

    def quantile(self, p: float) -> Interval:
        """Between two fractional order statistics."""
        data = self.data
        size = float(data.binomial_sizes(data.above_quantiles(np.array([p])))[0])
        ranks = ranks_at(self.deviate * np.array([-1, 1]), p, size)
        levels = (ranks - 0.5) / size
        centre = float(data.quantile(p))
        ends = with_grouping_error(centre, data.quantile(levels), centre - float(data.evenly.quantile(p)))
        ends = ends.clip(*data.sample.rows.observed_range)
        notes: list[str] = []
        for side, (level, rank) in enumerate([(levels[0], ranks[0]), (1 - levels[1], size + 1 - ranks[1])]):
            if data.hidden[side] > max(level, 0):
                ends[side] = data.support[side]
                notes.append(self._censoring_note(side))
            elif rank < 1 and not data.is_atom[-side]:
                needed = math.log((1 - self.level) / 2) / math.log(p if side else 1 - p)
                ends[side] = data.support[side]
                notes.append(f"The {_SIDES[side]} end is open: at this level it takes {math.ceil(needed):,} values.")
        return Interval(float(self.density.ppf(p)), ends.clip(*data.support), " ".join(notes))

    def exceedance(self, t: float) -> Interval:
        """Wilson's interval, for a count that is blurred over a few neighbours of `t` and so varies less."""
        data, (first, last) = self.data, self.data.sample.rows.observed_range
        place = min(max(t, first), last)
        below = float(data.cdf(np.array(place)))
        ranks = _BLUR * math.sqrt(below * (1 - below) / data.size) * np.array([-1, 1])
        reach = np.abs(np.r_[data.quantile(below + ranks), data.places[data.is_atom]] - place).min()
        across = place + reach * np.linspace(-15 / 16, 15 / 16, 16)
        share = 1 - float(data.cdf(across).mean())
        scores = (data.places - place).clip(-reach, reach) / (2 * reach) + 0.5 if reach > 0 else data.places > place
        size = float(data.binomial_sizes(np.array([scores], dtype=np.float64))[0])
        squared = self.deviate**2
        margin = self.deviate * math.sqrt(size * share * (1 - share) + squared / 4) * np.array([-1, 1])
        ends = (size * share + squared / 2 + margin) / (size + squared)
        ends = with_grouping_error(share, ends, share - 1 + float(data.evenly.cdf(across).mean())).clip(0, 1)
        if t == place:
            return Interval(float(self.density.sf(t)), ends)
        side = int(t > last)
        ends[1 - side] = 1 - side  # any part of the hidden mass, from none to all, could lie above t
        return Interval(float(self.density.sf(t)), ends, self._censoring_note(side))

    def mean(self, _: float) -> Interval:
        ends, note = self._mean_of(lambda x: x, powers=(-1, 1))
        return Interval(self.density.mean(), ends.clip(*self.data.support), note)

    def sd(self, _: float) -> Interval:
        data = self.data
        mean = data.shares @ data.places
        unit = np.abs(data.places - mean).max()  # keeps squares finite in any units
        ends, note = self._mean_of(lambda x: ((x - mean) / unit) ** 2, powers=(2, 2))
        ends = unit * np.sqrt(ends.clip(0) / (1 - 1 / max(data.size, 2)))
        return Interval(self.density.std(), ends.clip(0, (data.support[1] - data.support[0]) / 2), note)

    def shortfall(self, p: float) -> Interval:
        """q + E (X − q)⁺ / (1 − p) at the p-quantile q, whose own error matters only to second order."""
        data, fitted, q = self.data, float(self.density.ppf(p)), float(self.data.quantile(p))
        value = fitted + self.density.expect(lambda x: x - fitted, lb=fitted) / (1 - p)
        ends, note = self._mean_of(lambda x: q + np.maximum(x - q, 0) / (1 - p), powers=(0, 1))
        # Where the quantile is unsure, the data above it understate the error of their mean.
        lowest = self.quantile(p).ends[0]
        if p < data.hidden[0]:
            ends[0], note = self.mean(p).ends[0], self._censoring_note(0)
        elif round(data.size * (1 - p), 6) < _FEWEST_BEYOND and not (data.is_atom[-1] and data.shares[-1] > 1 - p):
            ends = np.array([lowest, np.inf])
            note = f"The upper end is open: it takes {_FEWEST_BEYOND} values beyond the quantile, and so n = "
            note += f"{math.ceil(round(_FEWEST_BEYOND / (1 - p), 6)):,}."
        return Interval(value, ends.clip(lowest, data.support[1]), note)

    def _mean_of(self, score: Callable[[Floats], Floats], powers: tuple[int, int]) -> tuple[Floats, str]:
        """Limits for E score(X). In each tail the score goes as a signed power of the distance, or stays level."""
        data, scores = self.data, score(self.data.places)
        centre = data.shares @ scores
        unit = np.abs(scores - centre).max() or 1.0
        error = unit * math.sqrt(data.variance((scores[None] - centre) / unit)[0])
        ends = centre - error * self._pivots(data.influence((scores - centre) / unit)) if error else np.full(2, centre)
        if data.size < _FEWEST_FOR_MOMENTS:
            ends = np.array([-np.inf, np.inf])
        notes = [] if np.isfinite(ends).all() else ["An end is open: there are too few values."]
        ends = with_grouping_error(centre, ends, centre - data.shares @ score(data.even_places))
        for side, power in enumerate(powers):
            end, sign = int(power > 0), math.copysign(1, power)
            if data.hidden[side] and power:
                ends[end] += data.hidden[side] * (score(np.array(data.support[side])) - scores[-side])
                notes.append(self._censoring_note(side))
            elif (index := abs(power) * self._tail_indices[side]) > _HOPELESS_INDEX:
                ends[end] = sign * math.inf
                notes.append(f"The {_SIDES[end]} end is open: the tail is too heavy for one to hold its level.")
            elif index > _DOUBTFUL_INDEX:
                notes.append(f"The tail is heavy, and rare values could put the truth past the {_SIDES[end]} end.")
        return ends, " ".join(dict.fromkeys(notes))

    def _pivots(self, influence: Floats) -> Floats:
        """The upper and lower quantiles of the bootstrap's t statistic, or Student's where those are further out."""
        sample, tail = self.data.sample, (1 - self.level) / 2
        draw, count = sample.rows.cells.totals.t_bootstrap(influence), resamples_for(1 - tail, None, _RESAMPLES)
        draws = draw_in_batches(draw, count, _BATCH, self.seed, self.n_jobs, "Interval")
        low, high = np.quantile(draws, [tail, 1 - tail], method="inverted_cdf")
        freedom = sample.design.freedom
        student = stdtrit(freedom, 1 - tail)
        return np.array([max(high, student), min(low, -student)]) * math.sqrt(1 + 1 / freedom)

    @cached_property
    def _tail_indices(self) -> list[float]:
        """The extreme-value index that each tail surely has: over many of its values, and over the outermost few."""
        data = self.data
        many = min(2 * math.sqrt(data.size), data.size / 8)
        allowance = 1 + 1.645 / math.sqrt(many)
        return [
            0.0 if math.isfinite(end) or many < 3 else min(hill(many) / allowance, hill(max(many / 4, 3)))
            for end, hill in zip(data.support, (partial(_hill, data, side) for side in (0, 1)), strict=True)
        ]

    def _censoring_note(self, side: int) -> str:
        limit, share = self.data.sample.rows.observed_range[side], self.data.hidden[side]
        return (
            f"The data say only that {100 * share:.3g}% lies {('below', 'above')[side]} {limit:.6g}, and not where. "
            "That leaves an end open, and the estimate is in part an extrapolation."
        )


def _hill(data: Empirical, side: int, count: float) -> float:
    """Hill's estimate from the outer `count` values. Measured from the far quartile, a light tail's is low."""
    threshold, origin = data.quantile(abs(side - count / data.size)), data.quantile(0.75 - side / 2)
    if threshold == origin:
        return 0.0
    return float(data.shares @ np.log(np.maximum((data.places - origin) / (threshold - origin), 1))) * data.size / count
