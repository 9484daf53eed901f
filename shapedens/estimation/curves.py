"""A regression curve under a shape: smooth, and then sharpen.

Sharpening changes the responses as little as it can, as seen through a light smoother, until the curve has the shape.
That is a projection of the spline's coefficients in that smoother's metric.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats
from shapedens.base.errors import TooLittleData
from shapedens.data.sample import Sample
from shapedens.data.sampling.design import SamplingDesign
from shapedens.densities.mean_curve import MeanCurve
from shapedens.solvers.regression.basis import Basis
from shapedens.solvers.regression.families import MeanFit, Measurements, Noise, Proportions
from shapedens.solvers.regression.projection import project
from shapedens.solvers.regression.smoother import Posterior, template_share
from shapedens.spec.curve_shape import CurveShape, Inequalities

_FEWEST_PLACES = 3
_LIGHT = 0.01  # the factor on the penalty of the smoother that sharpens
_LEAST_FREEDOM = 0.01  # of a component of the smoother that counts toward a leverage
_EXACT = 1e-9  # of the responses' spread: by how much an inequality may fail through rounding


@dataclass(frozen=True, eq=False)
class CurveEstimate:
    sample: Sample  # the predictor and the response. Without a design, only the basis has weights.
    shape: CurveShape  # as asked for
    imposed: CurveShape  # with the direction that was found, and a proportion's bounds
    smoothing: float
    fit: MeanFit
    curve: MeanCurve  # whose coefficients are in the fit's units
    unsharpened: MeanCurve
    converged: bool

    @property
    def basis(self) -> Basis:
        return self.fit.basis

    @cached_property
    def noise(self) -> Noise:
        """The fit's, with the design effect of its own residuals. Those of the stiff pilot fit understate it."""
        noise, design = self.fit.noise, self.sample.design
        if design.is_independent:
            return noise
        return noise._replace(variances=noise.variances * _effect(design, self.fit).clip(1) / self.fit.effect)

    def without_shape(self) -> "CurveEstimate":
        free = CurveShape((), *self.unsharpened.bounds)
        return replace(self, shape=CurveShape(), imposed=free, curve=self.unsharpened, converged=self.fit.converged)

    @property
    def description(self) -> str:
        return replace(self.shape, names=self.imposed.names).description

    @property
    def is_binomial(self) -> bool:
        return isinstance(self.fit, Proportions)

    @property
    def weights(self) -> Floats | None:
        """With a mean of 1; None if equal."""
        weights = self.basis.row_weights
        return weights / weights.mean() if np.ptp(weights) else None

    @property
    def residual_sd(self) -> float:
        x, y = self.sample.rows.values.T
        return math.sqrt(
            np.average((y - self.curve(x)) ** 2, weights=self.weights) * len(x) / max(len(x) - self.edf, 1)
        )

    @cached_property
    def edf(self) -> float:
        found = self.fit.linked
        plain, usual = (root @ root.T for root in map(found.plain_root, (self.smoothing, 1.0)))
        response = plain + template_share(self.smoothing) * (found.covariance / found.variance - usual)
        return float(np.clip(np.sum(response * found.smoother.gram), 1, len(self.basis.places)))

    @cached_property
    def sharpened(self) -> Floats:
        """The nearest responses whose change, once smoothed, takes the unsharpened curve to this one."""
        direct, matrix = self.fit.direct, self.basis.matrix
        scales = np.sqrt(direct.smoother.weights)
        vectors, sizes, _ = np.linalg.svd(scales[:, None] * matrix @ direct.plain_root(_LIGHT), full_matrices=False)
        change = scales * (matrix @ (self.curve.coefficients - self.unsharpened.coefficients))
        shifts = vectors @ (change @ vectors / np.maximum(sizes**2, 1e-9)) / scales
        return self.sample.rows.values[:, 1] + self.fit.unit * shifts[self.basis.bin_of_row]


def fit_curve(
    sample: Sample, shape: CurveShape, smoothing: float, trials: Floats | None, is_share: bool
) -> CurveEstimate:
    """The response is binomial if it has `trials`. A share stays between 0 and 1, unless the shape says otherwise."""
    x, y = np.ascontiguousarray(sample.rows.values.T)
    given = sample.rows.weights if trials is None else trials
    basis = basis_for(x, given, sample.names[0])
    family = Measurements if trials is None else Proportions
    design, size = sample.design, len(x) if trials is None else trials.sum()
    fit = design.fit_allowing_for_effect(
        lambda effect: family(basis, y, None if effect is None else float(effect)), partial(_effect, design), size
    )
    if design.is_independent:  # the weights are then precisions
        sample = sample.with_columns(weights=None)
    smoothed = fit.direct_coefficients(fit.linked.smoothed(smoothing))
    limits = (0.0, 1.0) if is_share else ANYWHERE
    unsharpened = MeanCurve(basis.range, fit.basis.knots, smoothed, fit.origin, fit.unit, limits)
    lower, upper = max(shape.lower, unsharpened.bounds[0]), min(shape.upper, unsharpened.bounds[1])
    bounded = replace(shape, lower=lower, upper=upper) if lower < upper else shape
    coefficients, names, has_shape = with_shape(smoothed, fit.direct, bounded.standardised(fit.origin, fit.unit))
    imposed = replace(bounded, names=names)
    curve = replace(unsharpened, coefficients=coefficients, bounds=(imposed.lower, imposed.upper))
    return CurveEstimate(sample, shape, imposed, smoothing, fit, curve, unsharpened, has_shape and fit.converged)


def basis_for(x: Floats, weights: Floats | None, name: str) -> Basis:
    basis = Basis.even(x, np.ones(len(x)) if weights is None else weights) if len(x) and np.ptp(x) else None
    if basis is None or len(basis.places) < _FEWEST_PLACES:
        raise TooLittleData(
            f"A curve needs at least {_FEWEST_PLACES} distinct values of {name!r}, not too close together; "
            f"got {min(len(x), 1) if basis is None else len(basis.places)}."
        )
    return basis


def with_shape(coefficients: Floats, metric: Posterior, shape: CurveShape) -> tuple[Floats, tuple[str, ...], bool]:
    """The nearest coefficients that have the shape; its names, with any direction found; and whether they have it."""
    root, cases = metric.plain_root(_LIGHT), shape.cases(metric.smoother.basis.abscissae)
    found = project(coefficients, root, cases)
    # A far value of the predictor costs the smoother's metric some digits, which a plain projection regains.
    coefficients, _, case = project(found.heights, np.eye(len(root)), [found.case])
    converged = bool((case.rows @ coefficients - case.least >= -_EXACT * np.abs(case.rows).sum(axis=1)).all())
    return coefficients, shape.alternatives[0 if found.case is cases[0] else -1].names, converged


def _effect(design: SamplingDesign, fit: MeanFit) -> Floats:
    """The design's, on slow waves in the predictor, which are what a smoother could take for the curve."""
    weights = fit.linked.smoother.weights
    waves = fit.basis.slow_waves(weights)
    assumed = np.sum(waves**2 @ weights) * fit.linked.variance / fit.effect
    return np.array(np.sum(unit_errors(fit, design, waves * weights * fit.link_slopes) ** 2) / assumed)


def unit_errors(fit: MeanFit, design: SamplingDesign, influences: Floats) -> Floats:
    """Each unit's part in the error of `influences` @ the bins' mean responses.

    A unit draws the curve to itself, so its residuals are divided by what its leverage leaves, as in a jackknife.
    """
    basis, found = fit.basis, fit.linked
    weights = basis.row_weights * (found.smoother.weights / basis.weights)[basis.bin_of_row]
    root = basis.matrix @ found.plain_root()
    root = root[:, found.smoother.weights @ root**2 > _LEAST_FREEDOM]  # each costs a pass over the rows
    left = 1 - design.leverages(basis.bin_of_row, weights, root)
    of_mean = influences * (basis.weights.sum() / basis.weights)
    return design.errors_by_class(basis.bin_of_row, of_mean, fit.residuals / left.clip(0.2))


def cases_in(fit: MeanFit, shape: CurveShape, places: Floats | None = None) -> list[Inequalities]:
    """The shape, as inequalities on the coefficients of the fit's spline, or else on its heights at some places."""
    return shape.standardised(fit.origin, fit.unit).cases(fit.basis.abscissae if places is None else places)
