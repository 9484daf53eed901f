"""A regression curve under a shape: smooth, and then sharpen.

Sharpening changes the responses as little as it can, as seen through the smoother, until their smooth has the shape.
That is a projection of the spline's coefficients in the smoother's own metric.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.sample import Sample
from shapedens.solvers.regression.design import DesignMatrix
from shapedens.solvers.regression.projection import Projection, project
from shapedens.solvers.regression.smoother import adaptive_smoother, even_smoother
from shapedens.spec.curve_shape import CurveShape, Inequalities

_EXACT = 1e-9  # of the responses' spread: by how much an inequality may fail through rounding


@dataclass(frozen=True, eq=False)
class Spline:
    """A curve in the data's units. Its coefficients are in the design's."""

    design: DesignMatrix
    coefficients: Floats
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, x: Floats) -> Floats:
        return self.at_places(self.design.place(x))

    def at_places(self, places: Floats) -> Floats:
        design = self.design
        return (design.mean + design.spread * design.spline(self.coefficients)(places)).clip(*self.bounds)

    def derivative(self, x: Floats) -> Floats:
        design = self.design
        return design.spline(self.coefficients)(design.place(x), 1) * design.spread / np.ptp(design.range)


@dataclass(frozen=True, eq=False)
class CurveEstimate:
    sample: Sample  # the predictor and the response. Their weights are precisions, which the design holds.
    shape: CurveShape  # as asked for
    is_proportion: bool
    smoothing: float
    smoother: Floats
    curve: Spline
    converged: bool

    @property
    def design(self) -> DesignMatrix:
        return self.curve.design

    @property
    def imposed(self) -> CurveShape:
        return _imposed(self.shape, self.is_proportion)

    @cached_property
    def unsharpened(self) -> Spline:
        return Spline(self.design, self.smoother @ self.design.moments)

    def without_shape(self) -> "CurveEstimate":
        return replace(self, shape=CurveShape(), curve=self.unsharpened, converged=True)

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.design.row_weights))

    @property
    def residual_sd(self) -> float:
        x, y = self.sample.rows.values.T
        return math.sqrt(np.sum(self.design.row_weights * (y - self.curve(x)) ** 2) / max(len(x) - self.edf, 1))

    @property
    def edf(self) -> float:
        return float(np.sum(self.smoother * self.design.gram))

    @cached_property
    def sharpened(self) -> Floats:
        """The nearest responses whose smooth passes through the curve at the data."""
        design, root = self.design, np.sqrt(self.design.weights)
        vectors, triangle = np.linalg.qr(design.basis * root[:, None])
        change = triangle @ (self.curve.coefficients - self.unsharpened.coefficients)
        shifts = vectors @ np.linalg.lstsq(triangle @ self.smoother @ triangle.T, change, rcond=1e-9)[0] / root
        return self.sample.rows.values[:, 1] + design.spread * shifts[design.bin_of_row]


def fit_curve(sample: Sample, shape: CurveShape, smoothing: float, is_weighted: bool) -> CurveEstimate:
    design, y = DesignMatrix(sample.points, sample.names[0]), sample.rows.values[:, 1]
    is_proportion = bool(y.min() >= 0 and y.max() <= 1 and (is_weighted or not (y % 1).any()))
    imposed = _imposed(shape, is_proportion)
    cases = cases_in(design, imposed)

    def sharpen(smoother: Floats) -> Projection:
        return project(smoother @ design.moments, root_of(smoother), cases)

    smoother = adaptive_smoother(design, sharpen(even_smoother(design, 1.0)).heights, smoothing)
    found = sharpen(smoother)
    # A far value of the predictor costs the smoother's metric some digits, which a plain projection regains.
    coefficients, _, case = project(found.heights, np.eye(len(smoother)), [found.case])
    converged = bool((case.rows @ coefficients - case.least >= -_EXACT * np.abs(case.rows).sum(axis=1)).all())
    curve = Spline(design, coefficients, (imposed.lower, imposed.upper))
    return CurveEstimate(sample.with_columns(weights=None), shape, is_proportion, smoothing, smoother, curve, converged)


def _imposed(shape: CurveShape, is_proportion: bool) -> CurveShape:
    """A proportion stays between 0 and 1, unless the bounds that were given say otherwise."""
    lower, upper = max(shape.lower, 0.0), min(shape.upper, 1.0)
    return replace(shape, lower=lower, upper=upper) if is_proportion and lower < upper else shape


def cases_in(design: DesignMatrix, shape: CurveShape) -> list[Inequalities]:
    """The shape, as inequalities on the coefficients of the design's spline."""
    lower, upper = ((bound - design.mean) / design.spread for bound in (shape.lower, shape.upper))
    return replace(shape, lower=lower, upper=upper).cases(design.abscissae)


def root_of(covariance: Floats) -> np.ndarray:
    """Cholesky's factor. A very smooth prior leaves the matrix singular to rounding, hence the ridge."""
    return np.linalg.cholesky(covariance + 1e-8 * np.diag(covariance.diagonal()))
