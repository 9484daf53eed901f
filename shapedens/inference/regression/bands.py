"""Confidence bands for a regression curve."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from shapedens.base.arrays import Floats, Seed
from shapedens.base.display import LITERAL, new_axes
from shapedens.base.errors import match_name
from shapedens.data.sampling.totals import normal_errors
from shapedens.estimation.curves import CurveEstimate, cases_in
from shapedens.inference.bands.band import Band
from shapedens.inference.bands.bootstrap import checked_places
from shapedens.inference.levels import checked_level, clopper_pearson, resamples_for
from shapedens.inference.regression.errors import Debiased, debiased
from shapedens.inference.replicate import draw_in_batches
from shapedens.solvers.regression.projection import project
from shapedens.spec.curve_shape import CurveShape, Inequalities

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RESAMPLES, _BATCH = 2000, 250
PER_SEGMENT = 12  # places on the grid


@dataclass(frozen=True, eq=False, repr=False)
class CurveBand(Band):
    """Limits for a true regression curve, with the fields of a density's band. They are NaN outside the data."""

    names: tuple[str, ...] = ("x", "y")

    def __repr__(self) -> str:
        start, stop = self.calibrated
        return "\n".join((f"{self.label} for the true curve, from {start:.6g} to {stop:.6g}.", *self.notes))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curve in its band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, on a new figure.

        Returns
        -------
        Axes

        Examples
        --------
        >>> curve = sd.fit_shape_regression(sd.datasets.load("engel"), formula="foodexp ~ income")
        >>> curve.confidence_band(rng=0).plot().get_ylabel()
        'foodexp'
        """
        ax, order = ax or new_axes(), np.argsort(self.x)
        if "Estimate" not in ax.get_legend_handles_labels()[1]:
            ax.plot(self.x[order], self.estimate[order], color="C0", label="Estimate")
            ax.set_xlabel(self.names[0], **LITERAL)
            ax.set_ylabel(self.names[1], **LITERAL)
        self.shade(ax)
        ax.legend(frameon=False)
        return ax


def curve_band(
    estimate: CurveEstimate, level: float, kind: str, at: ArrayLike | None, n_boot: int | None, rng: Seed,
    n_jobs: int | None,
) -> CurveBand:  # fmt: skip
    kind, level = match_name("kind", kind, ["simultaneous", "pointwise"]), checked_level(level)
    n_boot = resamples_for(level, n_boot, _RESAMPLES)
    basis, shape = estimate.basis, replace(estimate.imposed, names=estimate.shape.names)
    x = None if at is None else checked_places(at)
    grid = basis.grid(PER_SEGMENT)
    places = grid if x is None else np.union1d(grid, basis.place(x).clip(0, 1))

    center = debiased(estimate, places)
    draw = partial(_largest_deviations, (center.loadings / center.errors[:, None])[np.isin(places, grid)])
    draws = draw_in_batches(draw, n_boot, _BATCH, rng, n_jobs, "Confidence band")
    tail = special.ndtr(-np.quantile(draws, level))
    if estimate.is_binomial:  # one factor scales every variance, so the largest deviation is Studentised as a whole
        freedom = center.freedom[0]
        factors = special.chdtri(freedom, (np.arange(n_boot) + 0.5) / n_boot) / freedom if freedom < 1e3 else 1
        tail = special.stdtr(freedom, -np.quantile(draws / np.sqrt(factors), level))
    lower, upper = _limits(estimate, places, center, tail)
    curve = estimate.curve.at_places(places)
    monotone = [_tightened(lower, upper, each) for each in shape.alternatives if each.direction]
    monotone = [pair for pair in monotone if np.less_equal(*pair).all()]
    contradicted = bool(((curve < lower) | (curve > upper)).any()) and not (
        monotone
        if len(shape.names) == 1 and estimate.imposed.direction
        else _fits_between(estimate, shape, places[::4], lower[::4], upper[::4])
    )
    if tightened := bool(monotone) and not contradicted:
        lower, upper = np.min(monotone, axis=0)[0], np.max(monotone, axis=0)[1]
    if kind == "pointwise":
        lower, upper = _limits(estimate, places, center, (1 - level) / 2).clip(lower, upper)
    if not contradicted:
        lower, upper = np.minimum(lower, curve).clip(min=shape.lower), np.maximum(upper, curve).clip(max=shape.upper)
    notes = (f"No curve that is {shape.description} fits inside the band, so the estimate leaves it.",) * contradicted
    x = basis.at_place(places) if x is None else x
    lower, upper = (np.interp(basis.place(x), places, limit, np.nan, np.nan) for limit in (lower, upper))
    return CurveBand(
        x, estimate.curve(x), lower, upper, level, kind, basis.range, contradicted, tightened, n_boot, 0, notes,
        estimate.sample.names,
    )  # fmt: skip


def _limits(estimate: CurveEstimate, places: Floats, center: Debiased, tail: float) -> Floats:
    """Lower and upper, in the data's units."""
    fit, margins = estimate.fit, center.margins(tail)
    if estimate.is_binomial:
        # Korn and Graubard's limits: Clopper and Pearson's, for as many trials as would give this margin.
        shares = special.expit(center.heights.clip(-30, 30))
        trials = (special.ndtri(tail) / margins) ** 2 / (shares * (1 - shares))
        limits, basis = center.spanning_leaps(clopper_pearson(shares, trials, tail)), fit.basis
        for end in 0, 1:  # a logit never reaches 0 or 1, but beyond the last success or failure the truth may
            others = basis.places[basis.means(fit.responses) != end]
            limits[end, (places < others.min(initial=2)) | (places > others.max(initial=-1))] = end
        return limits
    limits = center.limits(margins)
    # Where rows are lacking nothing bounds the mean, so it is taken to lie within half their range of the responses.
    low, high = fit.responses.min(), fit.responses.max()
    return fit.origin + fit.unit * limits.clip(1.5 * low - high / 2, 1.5 * high - low / 2)


def _tightened(lower: Floats, upper: Floats, shape: CurveShape) -> tuple[Floats, Floats]:
    """The limits of the curves between these that have the shape's direction and bounds. They cross if none does."""
    lower, upper, sign = lower.clip(min=shape.lower), upper.clip(max=shape.upper), shape.direction
    return np.maximum.accumulate(lower[::sign])[::sign], np.minimum.accumulate(upper[::-sign])[::-sign]


def _fits_between(estimate: CurveEstimate, shape: CurveShape, places: Floats, lower: Floats, upper: Floats) -> bool:
    """Whether some spline of the shape lies between the limits."""
    fit, matrix = estimate.fit, estimate.basis.at(places)
    limits = np.r_[lower - fit.origin, fit.origin - upper] / fit.unit
    cases = [Inequalities(np.r_[rows, matrix, -matrix], np.r_[least, limits]) for rows, least in cases_in(fit, shape)]
    return math.isfinite(project(estimate.curve.coefficients, np.eye(matrix.shape[1]), cases).distance)


def _largest_deviations(loadings: Floats, count: int, rng: np.random.Generator) -> Floats:
    return np.abs(normal_errors(loadings, count, rng)).max(axis=1)
