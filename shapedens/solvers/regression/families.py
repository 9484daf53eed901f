"""The mean and the noise of a response, fitted together: measurements with their spread, and binomial proportions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit, logit

from shapedens.base.arrays import Floats
from shapedens.solvers.regression.basis import Basis
from shapedens.solvers.regression.smoother import Posterior, Smoother, VariancePrior
from shapedens.solvers.regression.spread import SETTLED, is_uneven, log_spread
from shapedens.solvers.regression.templates import curve_templates, line_or

_MOST_ROUNDS, _MOST_STEPS = 16, 50  # of adding knots, and of the logit's iteration
_WIDEST = 1.5  # in the log of the spread. With still less weight, rows would be missed, and the miss taken for noise.
_SEEN = 0.3  # the share of a bin's variance that is read from its own residuals
_SHARED = 1.5  # a factor on the degrees of freedom, since an error in the spread is common to many places
_FEWEST_FREEDOM = 4  # the error of a log spread is about normal, so it never gives the tails that fewer would
_KNOWN = 1e9  # degrees of freedom
_OVERDISPERSED = VariancePrior(6.0, 1.0)  # high, or a curve through a few doses would follow their noise
_HETEROGENEITY = 0.15  # the level of Pearson's test, which has little power at a few doses


class Noise(NamedTuple):
    """At each bin, the variance of a response of weight 1, and the degrees of freedom that it is known on."""

    variances: Floats
    freedom: Floats


class Misfit(NamedTuple):
    """Pearson's statistic for binomial shares, and the factor on their variance that fits best."""

    statistic: float
    freedom: float
    factor: float


class MeanFit(ABC):
    """A curve with no shape imposed. Responses are measured from `origin` in `unit`s, and smoothed through a link."""

    basis: Basis
    responses: Floats
    residuals: Floats
    linked: Posterior  # on the scale of the link, and weighted by the noise
    direct: Posterior  # of the responses themselves, with only the weights that were given
    origin, unit = 0.0, 1.0
    effect: float  # the factor on every variance, for rows that are not independent
    link_slopes: Floats | float = 1.0  # at the bins
    converged = True  # with no link, there is no likelihood to iterate on

    @property
    @abstractmethod
    def noise(self) -> Noise: ...

    def link(self, height: float) -> float:
        """From the data's units."""
        return (height - self.origin) / self.unit

    def direct_coefficients(self, linked: Floats) -> Floats:
        """Of the curve itself, from those on the scale of the link."""
        return linked


class Measurements(MeanFit):
    """The mean is weighted by the spread, which is that of the residuals. `effect` rows count as one."""

    def __init__(self, basis: Basis, y: Floats, effect: float | None = None) -> None:
        self.effect = effect or 1.0
        self.origin = float(basis.row_weights @ y / basis.weights.sum())
        self.unit = float(np.abs(y - self.origin).max()) or 1.0
        self.responses = self.residuals = (y - self.origin) / self.unit
        for _ in range(_MOST_ROUNDS):  # the knots come first, so that misfit cannot pass for noise
            self.basis = basis
            self.direct = found = self._smooth(np.zeros(len(basis.places)))
            if (basis := basis.finer(found.coefficients, basis.weights / found.variance)) is self.basis:
                break
        for _ in range(3 if is_uneven(self.basis, self.residuals, self.effect) else 0):
            logs = self.basis.matrix @ self._spread().coefficients
            logs = np.minimum(logs - logs.mean(), _WIDEST)
            if np.ptp(logs - self._logs) < SETTLED:
                break
            self._smooth(logs)

    def _smooth(self, logs: Floats) -> Posterior:
        """With this log of the spread at each bin."""
        basis, self._logs, precisions = self.basis, logs, np.exp(-2 * logs)
        smoother = Smoother(basis, basis.weights * precisions, curve_templates(basis))
        scatter = float(basis.scatters(self.residuals) @ precisions)
        self.linked = Posterior(smoother, basis.means(self.responses), scatter, len(basis.x) / self.effect)
        self.residuals = basis.residuals(self.responses, self.linked.coefficients)
        return self.linked

    def _spread(self) -> Posterior:
        means = self.origin + self.unit * self.linked.coefficients
        return log_spread(self.basis, self.residuals, self.linked.plain_leverages, means, self._logs, self.effect)

    @cached_property
    def noise(self) -> Noise:
        basis, spread, leverages = self.basis, self._spread(), self.linked.leverages
        relative, residual = np.exp(2 * basis.matrix @ spread.coefficients), max(len(basis.x) - leverages.sum(), 1)
        squares = basis.sums(basis.row_weights * self.residuals**2) + 1e-24
        unsure = np.exp(2 * spread.bin_variances.clip(max=9))  # the mean of s² over its median
        fitted = np.sum(squares / relative) / residual * relative * unsure
        # Under heavy tails the errors are far from normal, and their size depends on the rows that are at hand.
        seen = (squares + leverages * fitted) / basis.counts
        freedom = np.maximum(_SHARED / (2 * spread.bin_variances), min(_FEWEST_FREEDOM, len(basis.x) / 2 - 1))
        return Noise(self.effect * (fitted + _SEEN * (seen - fitted)), freedom)  # var log s = 1 / 2ν


class Proportions(MeanFit):
    """Binomial shares, whose weights are their trials, by iterated weighted smoothing of the logit.

    Where Pearson's test finds more variance, it is multiplied by Finney's heterogeneity factor. Rows of 0 and 1 say
    nothing of that one by one, so those with one value of the predictor are a batch, just as if given as a share.
    A design's `effect` takes the place of that factor.
    """

    misfit: Misfit | None = None

    def __init__(self, basis: Basis, y: Floats, effect: float | None = None) -> None:
        self.basis, self.responses, self.effect = basis, y, effect or 1.0
        self.dispersion = VariancePrior(self.effect, _KNOWN)  # the factor on the binomial variance
        rows, trials, shares = np.arange(len(y)), basis.row_weights, y
        if not (y % 1).any():
            _, rows, batch = np.unique(basis.x, return_index=True, return_inverse=True)
            trials, successes = (np.bincount(batch, trials * each).astype(np.float64) for each in (1, y))
            shares = successes / trials
        self._batches = rows, trials, shares
        logits = logit((basis.sums(basis.row_weights * y) + 0.5) / (basis.weights + 1))
        if effect is None and trials.mean() >= 2:
            logits = self._iterate(logits, _OVERDISPERSED)
            misfits = self.basis.weights * (self.basis.means(y) - expit(logits)) ** 2 + self._scatters()
            freedom = max(len(rows) - self.linked.leverages.sum(), 0.5)
            self.misfit = Misfit(float(np.sum(misfits * self.link_slopes)), freedom, self.linked.variance)
            self.dispersion = _dispersion([self.misfit]) or self.dispersion
        if not self.is_overdispersed:
            logits = self._iterate(logits, self.dispersion)
        self.residuals = y - expit(logits)[self.basis.bin_of_row]
        smoother = Smoother(self.basis, self.basis.weights, line_or(self.basis))
        self.direct = Posterior(smoother, self.basis.means(y), float(self._scatters().sum()), len(rows))

    @property
    def is_overdispersed(self) -> bool:
        return self.dispersion.freedom < _KNOWN

    def _scatters(self) -> Floats:
        """Of the batches within each bin."""
        (rows, trials, shares), means = self._batches, self.basis.means(self.responses)
        bins = self.basis.bin_of_row[rows]
        return np.bincount(bins, trials * (shares - means[bins]) ** 2, len(means)).astype(np.float64)

    def _iterate(self, logits: Floats, prior: VariancePrior) -> Floats:
        """From some logits of the bins to those that are fitted."""
        basis, total = None, self.basis.weights.sum() / self.effect
        step, change = 1.0, np.inf
        for left in reversed(range(_MOST_STEPS)):
            if basis is not self.basis:
                basis, scatters = self.basis, self._scatters()
                # Half a success and half a failure, shared among all the trials, keep the logits finite.
                means = (total * basis.means(self.responses) + 0.5) / (total + 1)
            self.link_slopes = slopes = _link_slopes(logits, means)
            smoother = Smoother(basis, basis.weights / slopes, curve_templates(basis))
            working = logits + (means - expit(logits)) * slopes
            self.linked = Posterior(smoother, working, float(scatters @ slopes), len(self._batches[0]), prior)
            coefficients = self.linked.coefficients.clip(-30, 30)
            self.basis = basis.finer(expit(coefficients), 4 * basis.weights / self.linked.variance) if left else basis
            fitted = basis.spline(coefficients)(self.basis.places)
            if basis is not self.basis:
                logits, change, step = fitted, np.inf, 1.0
                continue
            before, change = change, float(smoother.weights @ (fitted - logits) ** 2)
            if change >= before:  # the penalty follows the weights, so full steps can go round in a cycle
                step /= 2
            self.converged = step**2 * change < 1e-3
            if self.converged:
                break
            logits = logits + step * (fitted - logits)
        return fitted

    @property
    def noise(self) -> Noise:
        factor, freedom = self.dispersion
        return Noise(np.divide(factor, self.link_slopes), np.full(len(self.basis.places), freedom))

    def link(self, height: float) -> float:
        return float(logit(min(max(height, 0), 1)))

    def direct_coefficients(self, linked: Floats) -> Floats:
        at_abscissae = self.basis.at(self.basis.abscissae.clip(0, 1))
        return np.linalg.solve(at_abscissae, expit(at_abscissae @ linked))


def _link_slopes(logits: Floats, means: Floats) -> Floats:
    """1 / p (1 − p), but never so steep that a working response passes its bin's own logit by more than 1.

    Near p = 0 or 1, the tangent would throw it off by about 1 / p (1 − p), and the iteration would diverge.
    """
    chords = np.abs(means - expit(logits)) / (np.abs(logit(means) - logits) + 1)
    return 1 / np.maximum(1 / (2 + 2 * np.cosh(logits)), chords)


def _dispersion(misfits: list[Misfit]) -> VariancePrior | None:
    """The factor on the binomial variance, if Pearson's test finds one."""
    statistics, freedoms, factors = np.transpose(misfits)
    factor, freedom = float(np.average(factors, weights=freedoms)), float(freedoms.sum())
    is_found = chdtrc(freedom, statistics.sum()) < _HETEROGENEITY and factor > 1
    return VariancePrior(factor, freedom + _OVERDISPERSED.freedom) if is_found else None


def pool_dispersions(fits: Iterable[MeanFit]) -> None:
    """Groups that are overdispersed together get one factor, as in a quasi-binomial model: few doses hardly show it."""
    misfits = {fit: fit.misfit for fit in fits if isinstance(fit, Proportions) and fit.misfit}
    if misfits and (pooled := _dispersion(list(misfits.values()))):
        for fit in misfits:
            fit.dispersion = pooled
