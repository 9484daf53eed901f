"""How sure a chart's centiles are, and whether the rows fall below them as often as they should."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.skewing import log_slope, unskewed
from shapedens.estimation.charts import ChartEstimate
from shapedens.inference.intervals.table import figures_of

USUAL_LEVELS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
_WIDENING = 1.2  # of the splines' standard errors, whose posterior holds on average over x and not at each
_ROWS_IN_A_RANGE, _MOST_RANGES = 120, 6
_FALSE_ALARMS = 0.01
_NOTABLE = 0.15  # the error of a centile in z-scores, below which a misfit does not matter however sure it is


def centile_limits(chart: ChartEstimate, levels: Floats, x: Floats, level: float) -> Floats:
    """The lower and the upper limits, each with a row for each x and a column for each of the `levels`.

    A centile errs as that quantile of the residuals does. To that, each spline adds its own error at x, less its mean
    error over the rows, which the residuals have already taken up.
    """
    basis, (_, logs, skews) = chart.fit.basis, chart.fit.splines
    figures, skew = figures_of(chart.errors, level, 0, None), np.array(chart.skew)
    found = [figures.of("quantile", float(p)) for p in levels]
    centres = unskewed(np.array([value for value, _ in found]), skew)
    margins = np.abs(unskewed(np.transpose([limits.ends for _, limits in found]), skew) - centres)
    e, places = chart.centiles.error_at(levels, x[:, None]), basis.at(basis.place(x))
    variances = np.zeros(e.shape)
    # The spread follows an error in the location only in part, so that counts for more on the short side.
    shift = np.exp(np.maximum(-log_slope(e, (places @ skews)[:, None]) / 2, 0))
    for part, direction in enumerate((shift, e, (e * e - 1) / 2)):
        # The location's error is measured in spreads.
        here, there = (each * np.exp(-each @ logs * (part == 0))[:, None] for each in (places, basis.matrix))
        contrasts = here - np.average(there, axis=0, weights=basis.weights)
        own = np.sum(contrasts @ chart.fit.posteriors[part].covariance * contrasts, axis=1)
        if part == 2:  # the change of skew that the chart held back may be real
            own += (contrasts @ (chart.fit.posteriors[part].coefficients - skews)) ** 2
        variances += (own * np.exp((places @ skews) ** 2 * (part == 0)))[:, None] * direction**2
    local = _WIDENING * chart.sample.design.deviate(level) * np.sqrt(variances)
    ends = e + np.array([-1, 1])[:, None, None] * np.hypot(margins[:, None], local)
    return chart.centiles.value_at(ends, x[:, None])


def level_ranges(chart: ChartEstimate) -> Floats:
    """For each row, the least and the greatest level of the chart that it may lie at, given how it was recorded."""
    (low, high), centiles = chart.sample.rows.ends, chart.centiles
    half = np.where(low == high, chart.sample.recording.step / 2, 0)
    low = np.where(high <= centiles.floor.atom, -np.inf, np.minimum(low - half, centiles.cap.limit))
    return centiles.tails(np.array([low, high + half]), chart.x)[0]


def share_below(ranges: Floats, level: float) -> Floats:
    """The chance that each row lies below a centile."""
    return ((level - ranges[0]) / np.maximum(ranges[1] - ranges[0], 1e-300)).clip(0, 1)


class Agreement(NamedTuple):
    """The share of the rows below each centile (a column), in ranges of the predictor (rows)."""

    ranges: Floats  # the least and greatest x in each
    member: Ints  # the range of each row
    sizes: Floats  # effective
    levels: Floats
    shares: Floats

    @property
    def misfits(self) -> Floats:
        """How many times further each share is from its level than both chance and indifference allow."""
        chance = -ndtri(_FALSE_ALARMS / 2 / self.shares.size) / np.sqrt(self.sizes)[:, None]
        angles = 2 * np.abs(np.arcsin(np.sqrt(self.shares)) - np.arcsin(np.sqrt(self.levels)))
        # The angle overstates a shortfall where few rows are expected, and the normal approximation a surplus.
        plain = np.abs(self.shares - self.levels) / np.sqrt(self.levels * (1 - self.levels))
        return np.minimum(
            np.minimum(angles, plain) / chance, np.abs(ndtri(self.shares) - ndtri(self.levels)) / _NOTABLE
        )


def agreement(chart: ChartEstimate, ranges: Floats, levels: Floats) -> Agreement:
    x, design = chart.x, chart.sample.design
    count = min(max(len(x) // _ROWS_IN_A_RANGE, 2), _MOST_RANGES)
    starts = np.unique(np.quantile(x, np.arange(count) / count, method="higher"))
    member = np.searchsorted(starts, x, "right") - 1
    pooled, masses = design.totals.pooled(member), design.totals.masses
    below = np.array([np.bincount(member, masses * share_below(ranges, level)) for level in levels]).T
    stops = np.full(len(starts), -math.inf)
    np.maximum.at(stops, member, x)
    sizes = pooled.sizes / chart.errors.sample.rows.design_effect
    return Agreement(
        np.column_stack((starts, stops)), member, sizes, levels, (below / pooled.masses[:, None]).clip(0, 1)
    )
