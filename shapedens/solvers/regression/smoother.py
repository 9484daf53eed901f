"""The linear smoother: the posterior mean of a spline's coefficients under a Gaussian prior on its roughness.

A smoother is a matrix C. The coefficients are C Bᵀ W y, and their posterior covariance is σ² C. How rough the curve is
overall is not estimated but averaged over, by the restricted likelihood, under a flat prior on the degrees of freedom.

A first smoother allows the same curvature everywhere. The second allows more where the first is steep and less where
it is level. Two thirds of it shrink toward a straight line, and one third toward a constant.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.solvers.regression.design import DesignMatrix

_PENALTIES = np.exp(np.linspace(-24, 3, 82))[:, None]  # relative to the information on the smoothest component
_MEMORY = 0.3  # the share of the range over which slopes, or curvatures, stay alike
_FIRST_SLOPE = 4.0  # its standard deviation, about twice that of its change over the range
_LEVEL = 0.1  # the roughness allowed where the curve is level, relative to that at its mean slope


def even_smoother(design: DesignMatrix, smoothing: float) -> Floats:
    """The slope is a random walk, which gives the usual penalty on the squared second derivative."""
    return _smoother(design, _bends(design, np.diag(np.gradient(design.ranks)[1:-1] ** -0.5)), 2, smoothing)


def adaptive_smoother(design: DesignMatrix, pilot: Floats, smoothing: float) -> Floats:
    """The smoother whose roughness follows the steepness of a spline with the coefficients `pilot`."""
    steps, middles = np.diff(design.ranks), (design.ranks[1:] + design.ranks[:-1]) / 2
    slopes = np.diff(pilot) / steps
    before, after = (np.interp(middles + side * _MEMORY / 2, middles, slopes) for side in (-1, 1))
    steepness = np.maximum(np.abs(slopes), np.sqrt(np.maximum(-before * after, 0)))  # a peak is level, but not flat
    steepness = steepness / (steepness.mean() + 1e-9) + _LEVEL
    apart = np.abs(middles[:, None] - middles) / _MEMORY
    curvatures = (steepness[1:] + steepness[:-1])[:, None] * np.linalg.cholesky(np.exp(-apart[1:, 1:]))
    matern = (1 + math.sqrt(3) * apart) * np.exp(-math.sqrt(3) * apart)
    rises = (steepness * steps)[:, None] * np.linalg.cholesky(matern + 1e-6 * np.eye(len(apart)))
    toward_line = _smoother(design, _bends(design, curvatures), 2, smoothing)
    return (2 * toward_line + _smoother(design, _accumulated(rises), 1, smoothing)) / 3


def _accumulated(changes: Floats) -> Floats:
    return np.concatenate((np.zeros((1, changes.shape[1])), changes.cumsum(axis=0)))


def _bends(design: DesignMatrix, curvatures: Floats) -> Floats:
    """Coefficients for each column of curvatures, and for a line, all on the scale where the knots are even.

    In the units of a skewed predictor, a slope gained among the small values would swing the curve between the large.
    """
    ranks = design.ranks
    slopes = _accumulated((ranks[2:] - ranks[:-2])[:, None] * curvatures)
    return _accumulated(np.diff(ranks)[:, None] * np.column_stack((slopes, np.full(len(slopes), _FIRST_SLOPE))))


def _smoother(design: DesignMatrix, prior_root: Floats, free_terms: int, smoothing: float) -> Floats:
    """C for coefficients that are a polynomial with `free_terms`, plus `prior_root` times independent normals.

    The prior is turned so that its components are independent in the data too, with information e on each. Under a
    penalty λ, a component's posterior variance is then σ² / (e + λ).
    """
    gram, moments = design.gram, design.moments
    free = design.abscissae[:, None] ** np.arange(free_terms)
    of_free = free @ np.linalg.solve(free.T @ gram @ free, free.T)
    components = prior_root - of_free @ (gram @ prior_root)
    information, rotation = np.linalg.eigh(components.T @ gram @ components)
    information, components = information.clip(0) / information[-1], components @ rotation / math.sqrt(information[-1])
    variances = 1 / (information + _PENALTIES)
    residual = design.sum_of_squares - moments @ of_free @ moments - variances @ (moments @ components) ** 2
    residual = np.maximum(residual, 1e-12 * design.sum_of_squares + 1e-300)
    deviance = (design.size - free_terms) * np.log(residual) - np.log(variances * _PENALTIES).sum(axis=1)
    posterior = np.exp((deviance.min() - deviance) / 2) * (information * _PENALTIES * variances**2).sum(axis=1)
    averaged = posterior @ (1 / (information + smoothing * _PENALTIES)) / posterior.sum()
    return of_free + (components * averaged) @ components.T
