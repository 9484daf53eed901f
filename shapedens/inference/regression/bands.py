"""Confidence bands for a regression curve, and intervals for its inverse.

A band is built around a spline that is smoothed much less than the estimate, and has no shape imposed. Its
covariance has two parts: the noise, as measured locally, and the bias that the smoother's own prior expects.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from shapedens.base.arrays import Floats, Seed
from shapedens.base.display import LITERAL, new_axes
from shapedens.base.errors import ShapedensError, finite_number, match_name
from shapedens.data.sampling.totals import normal_errors
from shapedens.estimation.curves import CurveEstimate, cases_in, root_of
from shapedens.inference.bands.band import Band
from shapedens.inference.bands.bootstrap import checked_places
from shapedens.inference.levels import checked_level, resamples_for
from shapedens.inference.regression.noise import Noise, measure_noise
from shapedens.inference.replicate import draw_in_batches
from shapedens.solvers.regression.projection import project
from shapedens.spec.curve_shape import Inequalities

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RESAMPLES, _BATCH = 2000, 250
_PER_SEGMENT = 12  # places on the grid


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


class Inverse(NamedTuple):
    """The predictor at which a curve reaches a height. An end of its interval is infinite if it is beyond the data."""

    estimate: float
    lower: float
    upper: float


def curve_band(
    estimate: CurveEstimate, level: float, kind: str, at: ArrayLike | None, n_boot: int | None, rng: Seed,
    n_jobs: int | None,
) -> CurveBand:  # fmt: skip
    kind, level = match_name("kind", kind, ["simultaneous", "pointwise"]), checked_level(level)
    n_boot = resamples_for(level, n_boot, _RESAMPLES)
    design, shape, noise = estimate.design, estimate.imposed, measure_noise(estimate)
    x = None if at is None else checked_places(at)
    grid = design.grid(_PER_SEGMENT)
    places = grid if x is None else np.union1d(grid, design.place(x).clip(0, 1))
    basis = design.basis_at(places)

    responses = noise.smoother @ design.basis.T * np.sqrt(design.totals.residual_variances(noise.dispersion))
    overall = np.average(noise.dispersion, weights=design.counts)  # the penalty was chosen against this noise
    bias = overall * (noise.smoother - noise.smoother @ design.gram @ noise.smoother)
    eigenvalues, vectors = np.linalg.eigh(responses @ responses.T + bias)
    loadings = basis @ (vectors * np.sqrt(eigenvalues.clip(0)))
    errors = np.linalg.norm(loadings, axis=1)
    draw = partial(_largest_deviations, (loadings / errors[:, None])[np.isin(places, grid)])
    draws = draw_in_batches(draw, n_boot, _BATCH, rng, n_jobs, "Confidence band")
    freedom = 1 / np.interp(places, design.places, 1 / noise.freedom).clip(1e-9)

    def limits(tail: float) -> Floats:
        """In the design's units. Where the variance is itself uncertain, Student's t stands for the normal."""
        return basis @ noise.coefficients + np.array([[1], [-1]]) * special.stdtrit(freedom, tail) * errors

    simultaneous = limits(special.ndtr(-np.quantile(draws, level)))
    (lower, upper), curve = design.mean + design.spread * simultaneous, estimate.curve.at_places(places)
    leaves = bool(((curve < lower) | (curve > upper)).any())
    contradicted = leaves and not _fits_between(estimate, noise, basis[::4], *simultaneous[:, ::4])
    if tightened := not contradicted and shape.direction != 0:
        lower = np.maximum.accumulate(lower[:: shape.direction])[:: shape.direction]
        upper = np.minimum.accumulate(upper[:: -shape.direction])[:: -shape.direction]
    if kind == "pointwise":
        lower, upper = (design.mean + design.spread * limits((1 - level) / 2)).clip(lower, upper)
    if not contradicted:
        lower, upper = np.minimum(lower, curve).clip(min=shape.lower), np.maximum(upper, curve).clip(max=shape.upper)
    notes = (f"No curve that is {shape.description} fits inside the band, so the estimate leaves it.",) * contradicted
    if x is None:
        x = (design.range[0] + np.ptp(design.range) * places).clip(*design.range)
    lower, upper = (np.interp(design.place(x), places, limit, np.nan, np.nan) for limit in (lower, upper))
    return CurveBand(
        x, estimate.curve(x), lower, upper, level, kind, design.range, contradicted, tightened, n_boot, 0, notes,
        estimate.sample.names,
    )  # fmt: skip


def _fits_between(estimate: CurveEstimate, noise: Noise, basis: Floats, lower: Floats, upper: Floats) -> bool:
    """Whether some spline of the shape lies between the limits."""
    cases = [
        Inequalities(np.r_[rows, basis, -basis], np.r_[least, lower, -upper])
        for rows, least in cases_in(estimate.design, estimate.imposed)
    ]
    return math.isfinite(project(noise.coefficients, root_of(noise.smoother), cases).distance)


def _largest_deviations(loadings: Floats, count: int, rng: np.random.Generator) -> Floats:
    return np.abs(normal_errors(loadings, count, rng)).max(axis=1)


def invert(estimate: CurveEstimate, height: float, level: float) -> Inverse:
    """The interval holds the places where the pointwise band does not rule the height out, as Fieller's does."""
    sign, height, design = estimate.shape.direction, finite_number("y", height), estimate.design
    if not sign:
        raise ShapedensError(
            f"invert needs an increasing or decreasing curve; this one is {estimate.shape.description}."
        )
    band = curve_band(estimate, level, "pointwise", None, None, 0, None)
    first, last = band.estimate[[0, -1]].tolist()
    if not min(first, last) <= height <= max(first, last):
        raise ShapedensError(
            f"y must be a height that the curve reaches, from {first:.6g} to {last:.6g}; got {height:g}."
        )

    def crossing(beyond: float) -> float:
        low, high = design.range
        while low < (middle := (low + high) / 2) < high and high - low > 1e-14 * np.ptp(design.range):
            low, high = (middle, high) if sign * (estimate.curve(np.array(middle)) - height) < beyond else (low, middle)
        return middle

    rounding = 1e-12 * design.spread
    place = (crossing(-rounding) + crossing(rounding)) / 2  # the middle of a level stretch
    # Positive where the band says that the curve has not yet reached the height, and that it has passed it.
    short, past = (height - band.upper, band.lower - height)[::sign]
    lower, upper = _end_of_positive(band.x, short, -math.inf), _end_of_positive(band.x[::-1], past[::-1], math.inf)
    return Inverse(place, min(lower, place), max(upper, place))


def _end_of_positive(x: Floats, values: Floats, if_never: float) -> float:
    """Where the values fall to 0 for the last time."""
    if not len(positive := np.flatnonzero(values[:-1] > 0)):
        return if_never
    last = slice(positive[-1], positive[-1] + 2)
    return float(np.interp(0, -values[last], x[last]))
