"""The smoother: the posterior mean of a spline's coefficients, given working responses and their weights.

The curve is a constant, plus a smooth part whose slope is a random walk, plus a multiple of one template. Neither the
penalty λ on the smooth part nor the template is chosen: every pair of them counts by its restricted likelihood.

The smooth part is turned so that its components are independent in the data too, with information e on each. A
component's posterior variance is then σ² / (e + λ), and a template changes that by rank one. So all the pairs together
cost a few products of matrices, whatever the number of rows.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.eigen import eigen
from shapedens.solvers.regression.basis import Basis
from shapedens.solvers.regression.templates import Templates

_PENALTIES = np.exp(-1.5 * np.arange(17))[:, None]  # relative to the information on the smoothest component
_SLOPE = 2.0  # the standard deviation of the smooth part's mean slope, over that of the slope's change
_MULTIPLE = 10.0  # the variance of a template's multiple, over that of the curve that the smooth part gives alone


class VariancePrior(NamedTuple):
    """σ², the variance of a response of weight 1, is as if measured on so many degrees of freedom."""

    variance: float
    freedom: float


_UNKNOWN = VariancePrior(1e-24, 1e-9)


class Smoother:
    """For a basis and a weight for each of its bins. `Posterior` applies it to responses."""

    def __init__(self, basis: Basis, weights: Floats, templates: Templates, least_penalty: float = 0.0) -> None:
        self.basis, self.weights, self.chances = basis, weights, templates.chances
        self.penalties = _PENALTIES[_PENALTIES[:, 0] >= least_penalty]
        self.gram, self.total = (basis.matrix.T * weights) @ basis.matrix, float(weights.sum())
        averaging = weights @ basis.matrix / self.total
        walks, self.templates = (each - averaging @ each for each in (_walks(basis), templates.coefficients))
        information, rotation = eigen(walks.T @ self.gram @ walks)
        self.information = np.maximum(information / information[-1], 0)
        self.components = walks @ rotation / math.sqrt(information[-1])
        seen = self.gram @ self.templates
        self.overlaps = self.components.T @ seen
        self.template_information = np.einsum("kt,kt->t", self.templates, seen)


def _walks(basis: Basis) -> Floats:
    """A root of the smooth part's covariance. Where knots were added, each may bend the curve as much as any other."""
    positions, widths = basis.positions, basis.edges[1:] - basis.edges[:-1]
    closeness = widths.max() / np.interp(positions[1:-1], basis.edges[:-1] + widths / 2, widths)
    bends = np.sqrt((positions[2:] - positions[:-2]) / 8 * closeness**3)
    return np.concatenate((np.abs(positions[:, None] - positions[1:-1]) * bends, _SLOPE * positions[:, None]), axis=1)


def template_share(factor: float) -> float:
    """What is kept of the templates' part. Far from the data's own choice of penalty, the smoother is plain."""
    return min(factor, 1 / factor)


class Posterior:
    """`responses` are the bins' means. They come from `size` rows, whose weighted squares about them add to `scatter`.

    It has the mean `coefficients`, their `covariance`, and σ² as `variance`. Private arrays with two axes have a row
    for each penalty, and a column for each component or template.
    """

    def __init__(
        self, smoother: Smoother, responses: Floats, scatter: float, size: float, prior: VariancePrior = _UNKNOWN
    ) -> None:
        self.smoother, self.responses, freedom = smoother, responses, size - 1 + prior.freedom
        self._mean = float(smoother.weights @ responses / smoother.total)
        weighted = smoother.weights * (responses - self._mean)
        moments, squares = weighted @ smoother.basis.matrix, weighted @ (responses - self._mean) + scatter
        floor = 1e-12 * squares + prior.freedom * prior.variance

        variances, scores = 1 / (smoother.information + smoother.penalties), moments @ smoother.components
        residual = np.maximum(squares - variances @ scores**2, 0) + floor
        logs = np.log(variances * smoother.penalties).sum(axis=1)
        best = int((logs - freedom * np.log(residual)).argmax())
        rows = slice(best + 4)  # a template leaves the smooth part less to do, so far lighter penalties are skipped
        self._penalties, self._variances = smoother.penalties[rows], variances[rows]
        self._effects = self._variances * scores
        alone = float((smoother.components @ self._effects[best]).var()) * freedom / residual[best]

        left = smoother.template_information - self._variances @ smoother.overlaps**2
        self._precisions = np.maximum(left, 0) + 1 / (_MULTIPLE * alone + 1 / smoother.total)
        leftover = moments @ smoother.templates - self._effects @ smoother.overlaps
        self._multiples = leftover / self._precisions
        residual = np.maximum(residual[rows, None] - self._multiples * leftover, floor)
        self._logs = (logs[rows, None] - np.log(self._precisions) - freedom * np.log(residual)) / 2
        self._chances = np.exp(np.maximum(self._logs - self._logs.max(), -100)) * smoother.chances
        self._chances /= self._chances.sum()

        self.variance = float(np.vdot(self._chances, residual)) / freedom
        multiples = self._chances * self._multiples
        taken = (self._variances * (multiples @ smoother.overlaps.T)).sum(axis=0)
        smooth_part = smoother.components @ (self._chances.sum(axis=1) @ self._effects - taken)
        self.coefficients: Floats = self._mean + smooth_part + smoother.templates @ multiples.sum(axis=0)

    @cached_property
    def covariance(self) -> Floats:
        """That within the pairs, and that between them."""
        smoother, components = self.smoother, self.smoother.components
        penalty, template = pairs = np.nonzero(self._chances > 1e-4 * self._chances.max())
        taken = self._variances[penalty].T * smoother.overlaps[:, template]
        shapes, chances = smoother.templates[:, template] - components @ taken, self._chances[pairs]
        offsets = components @ self._effects[penalty].T + shapes * self._multiples[pairs]
        offsets += self._mean - self.coefficients[:, None]
        within = (components * (self._chances.sum(axis=1) @ self._variances)) @ components.T + 1 / smoother.total
        within += (shapes * (chances / self._precisions[pairs])) @ shapes.T
        return self.variance * within + (offsets * chances) @ offsets.T

    @cached_property
    def bin_variances(self) -> Floats:
        matrix = self.smoother.basis.matrix
        return ((matrix @ self.covariance) * matrix).sum(axis=1)

    @property
    def leverages(self) -> Floats:
        """How far the curve at each bin follows the bin's own response."""
        return np.minimum(self.bin_variances * self.smoother.weights / self.variance, 0.999)

    @property
    def plain_leverages(self) -> Floats:
        """The same for the smoother of `plain_root`."""
        return ((self.smoother.basis.matrix @ self.plain_root()) ** 2).sum(axis=1) * self.smoother.weights

    def smoothed(self, factor: float) -> Floats:
        """The coefficients with every penalty times `factor`."""
        if factor == 1:
            return self.coefficients
        moments = (self.smoother.weights * self.responses) @ self.smoother.basis.matrix
        plain, usual = (root @ (moments @ root) for root in map(self.plain_root, (factor, 1.0)))
        return plain + template_share(factor) * (self.coefficients - usual)

    def plain_root(self, factor: float = 1.0) -> Floats:
        """R for the linear smoother R Rᵀ Bᵀ W whose only template is the line, with its penalties times `factor`."""
        smoother, chances = self.smoother, np.exp(self._logs[:, 0] - self._logs[:, 0].max())
        penalties, overlaps = np.maximum(factor * self._penalties, 1e-12), smoother.overlaps[:, 0]
        variances = chances @ (1 / (smoother.information + penalties)) / chances.sum()
        line = smoother.templates[:, 0] - smoother.components @ (variances * overlaps)
        line /= math.sqrt(max(smoother.template_information[0] - variances @ overlaps**2, 0) + 1e-9 * smoother.total)
        return np.column_stack((smoother.components * np.sqrt(variances), line, 0 * line + smoother.total**-0.5))
