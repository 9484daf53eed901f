"""A centile chart: splines for the location, spread and skew, and the default density for what they leave."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, TooLittleData
from shapedens.data.intervals import stand_ins
from shapedens.data.recording.recording import Recording
from shapedens.data.sample import Sample
from shapedens.data.sampling.design import SamplingDesign
from shapedens.densities.centiles import Centiles, End, as_errors
from shapedens.densities.skewing import skewed
from shapedens.estimation.curves import basis_for, with_shape
from shapedens.estimation.estimator import Estimate, make_estimator
from shapedens.solvers.regression.location_scale import STEPS, LocationScale, Responses
from shapedens.solvers.regression.smoother import Posterior
from shapedens.spec.curve_shape import CurveShape

_FEWEST_ROWS, _FEWEST_VALUES = 20, 12
_EXACT = 1e-7  # of the range of the response
_LEAST_SPREAD = 0.3  # rounding steps, which is the standard deviation of the rounding itself


@dataclass(frozen=True, eq=False)
class ChartEstimate:
    sample: Sample  # of the response, with a predictor for each row
    predictor: str
    is_unimodal: bool
    trend: CurveShape  # of the median, with any direction that was found
    centiles: Centiles
    fit: LocationScale
    errors: Estimate  # of skewed(e, skew)
    skew: float  # the mean over the rows

    @property
    def x(self) -> Floats:
        return np.asarray(self.sample.rows.predictor)


@dataclass
class _Trend:
    """Gives the median its shape, and keeps the direction that was last found."""

    shape: CurveShape
    names: tuple[str, ...]

    def __call__(self, found: Posterior, coefficients: Floats) -> Floats:
        if self.shape.names or coefficients.min() < self.shape.lower or coefficients.max() > self.shape.upper:
            coefficients, self.names, _ = with_shape(coefficients, found, self.shape)
        return coefficients


def fit_chart(sample: Sample, predictor: str, is_unimodal: bool, trend: CurveShape, smoothing: float) -> ChartEstimate:
    rows, recorded = sample.rows, _checked_values(sample)
    basis = basis_for(np.asarray(rows.predictor), rows.weights, predictor)
    floor, cap = _end(sample, recorded, 0), _end(sample, recorded, -1)
    is_positive = bool(sample.points.signed_range[0] == 0 and math.isinf(floor.atom))
    low, high = rows.ends
    if not rows.is_exact or math.isfinite(min(-floor.atom, cap.atom)):  # a row at an atom is censored at its limit
        at_floor, at_cap = high <= floor.atom, low >= cap.atom
        low = np.where(at_floor, -np.inf, np.where(at_cap, cap.limit, low))
        high = np.where(at_cap, np.inf, np.where(at_floor, floor.limit, high))

    y, wide = low if low is high else stand_ins(low, high), np.flatnonzero(low < high)
    low = low.clip(0) if is_positive and len(wide) else low
    first, origin, last = np.quantile(y, [0.02, 0.5, 0.98]).tolist()
    unit = last - first or float(np.ptp(y))
    least = max(_LEAST_SPREAD * sample.recording.step / unit, 1e-9)
    responses = Responses((y - origin) / unit, wide, (np.array([low[wide], high[wide]]) - y[wide]) / unit, least)
    lowest = max(trend.lower, recorded[recorded > 0][0] / 10) if is_positive else trend.lower
    if lowest >= trend.upper:
        raise ShapedensError(f"trend bounds the median below {trend.upper:g}, but {sample.name!r} lies above that.")
    shaped = _Trend(replace(trend, lower=lowest).standardised(origin, unit), trend.names)
    size = max(sample.design.size, 3.0)

    def fit_with(effects: Floats | None) -> LocationScale:
        return LocationScale(
            basis, responses, np.full(3, size) / (1 if effects is None else effects), smoothing, shaped
        )

    fit = sample.design.fit_allowing_for_effect(fit_with, partial(_effects, sample.design), size)
    location, logs, skews = fit.splines
    skew = float(np.average(fit.basis.matrix @ skews, weights=fit.basis.weights))
    errors = make_estimator("unimodal" if is_unimodal else "none").fit(_residuals(sample, fit, skew, predictor))
    density = as_errors(errors.density.univariate("A chart"), skew, skews if is_unimodal else None)
    median = shaped(fit.posteriors[0], location + np.exp(logs) * skewed(float(density.ppf(0.5)), skews))
    coefficients = np.column_stack((origin + unit * median, logs + math.log(unit), skews))
    centiles = Centiles(basis.range, fit.basis.knots, coefficients, density, floor, cap, is_positive)
    return ChartEstimate(
        sample, predictor, is_unimodal, replace(trend, names=shaped.names), centiles, fit, errors, skew
    )


def _checked_values(sample: Sample) -> Floats:
    """The distinct values or limits that were recorded."""
    if sample.rows.entry is not None:
        raise ShapedensError(f"A chart does not take delayed entry, which {sample.name!r} has.")
    sample.design.require_freedom()
    if len(sample) < _FEWEST_ROWS:
        raise TooLittleData(f"A chart needs at least {_FEWEST_ROWS} rows; got {len(sample)}.")
    recorded = sample.points.ordered
    recorded = recorded[np.append(True, recorded[1:] > recorded[:-1])]
    if len(recorded) < _FEWEST_VALUES:
        raise TooLittleData(
            f"A chart needs at least {_FEWEST_VALUES} distinct values of {sample.name!r}; got {len(recorded)}. For a "
            "rating or a small count, use fit_shape_constrained in ranges of the predictor, or fit_shape_regression."
        )
    return recorded


def _end(sample: Sample, recorded: Floats, side: int) -> End:
    """The least (0) or greatest (−1) value, if it is an atom or a repeated 0. Its limit lies just short of the next."""
    inward = 1 + 2 * side
    value, following, further = recorded[::inward][:3].tolist()
    is_tied_zero = value == 0 and np.count_nonzero((sample.rows.ends[0] == 0) & (sample.rows.ends[1] == 0)) > 1
    if not (is_tied_zero or value in sample.recording.atoms.points):
        return End(-inward * math.inf, -inward * math.inf)
    return End(value, following - inward * min(abs(following - value), abs(further - following)) / 2)


def _effects(design: SamplingDesign, fit: LocationScale) -> Floats:
    """For each spline, the design effect on slow waves of its score, which could pass for a curve."""
    basis, sizes = fit.basis, []
    waves = basis.slow_waves(basis.weights)
    for step in STEPS:
        scores = fit.steps(step)[0]
        scores -= np.average(scores, weights=basis.row_weights)
        plain = np.sum(waves**2 @ basis.sums(basis.row_weights * scores**2)) / basis.weights.sum()
        sizes.append(plain / np.sum(design.errors_by_class(basis.bin_of_row, waves, scores) ** 2))
    return max(design.size, 3) / np.array(sizes)


def _residuals(sample: Sample, fit: LocationScale, skew: float, predictor: str) -> Sample:
    """On the scale of y at the mean skew, where one peak is asked of them."""
    (e, ends), wide = fit.standardised(), fit.responses.wide
    if np.count_nonzero(np.abs(fit.offsets) > _EXACT) < 0.1 * len(e) - len(wide):
        raise TooLittleData(f"Column {sample.name!r} follows exactly from {predictor!r}, and so has no centiles.")
    rows = replace(sample.rows, values=skewed(e, np.array(skew)), low=None, high=None)
    if len(wide):
        low, high = rows.values.copy(), rows.values.copy()
        low[wide], high[wide] = skewed(ends, np.array(skew))
        rows = replace(rows, values=stand_ins(low, high), low=low, high=high)
    return Sample(Recording(rows, given_atoms=())).without_round_off()
