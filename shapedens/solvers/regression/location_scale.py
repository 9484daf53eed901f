"""The location m, spread s and skew δ of a response, as splines in its predictor: y = m + s · skewed(e, δ).

Each is smoothed in turn from a score of the standardised residuals e, as in Cole and Green's LMS method. The scores are
those of Student's t, so that no outlier rules. They only say what the splines mean: the density of e is left open.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from shapedens.base.arrays import Floats
from shapedens.densities.quadrature import gauss_legendre
from shapedens.densities.skewing import unskewed
from shapedens.solvers.regression.basis import Basis
from shapedens.solvers.regression.smoother import Posterior, Smoother
from shapedens.solvers.regression.templates import Templates, curve_templates, line_or

_DEGREES = 25  # of Student's t
_FURTHEST = 4.0  # beyond this, a residual says no more of the spread or the skew
_ROUNDS, _CENSORED_ROUNDS, _FIRST_STEPS = 3, 7, 3
_LONGEST_STEPS = 1.5, 0.4  # in the log of the spread, and in the skew
_GREATEST_SKEW = 0.8  # the density of e takes up any more
_SKEW_EVIDENCE = 5.0  # the chi-squared at which half of the skew's change along the predictor is kept
_USUAL_SKEW_VARIANCE = 0.003  # along the predictor. It counts beside that found, so many rows need less evidence.
_NARROWEST, _WIDEST = 1e-3, 0.75  # the spread, over the typical one and over the range, where few rows hold it
_LEAST_PENALTY = 1e-6
_LEVELS, _CHANCES = gauss_legendre(np.array([0.0, 1.0]), 12)  # at which an interval is scored

Score = Callable[[Floats], Floats]


def _psi(e: Floats) -> Floats:
    return (_DEGREES + 1) * e / (_DEGREES + e * e)


def _as_step(score: Score, direction: Score) -> Score:
    """The score, centred and scaled so that its mean for normal e is the size of a small move along `direction`."""
    e = ndtri((np.arange(2000) + 0.5) / 2000)
    centre, slope = score(e).mean(), np.mean(np.gradient(score(e), e) * direction(e))
    return lambda e: (score(e) - centre) / slope


def _skew_score(e: Floats) -> Floats:
    return _psi(e) * (np.minimum(e * e, _FURTHEST**2) - 3)  # with 3 it is nearly free of the location's


# How far the residuals ask to be shifted, stretched and bent.
STEPS = (
    _as_step(_psi, np.ones_like),
    _as_step(lambda e: _psi(e.clip(-_FURTHEST, _FURTHEST)) * e.clip(-_FURTHEST, _FURTHEST), lambda e: e),
    _as_step(_skew_score, lambda e: e * e / 2),
)
_ROUGH_STRETCH = _as_step(lambda e: np.cbrt(np.minimum(e * e, 200)), lambda e: e)  # still pulls on a far residual


class Responses(NamedTuple):
    """Standardised. An interval has its stand-in among the `values`."""

    values: Floats
    wide: np.ndarray  # the rows that are intervals
    ends: Floats  # (2, wide): how far each one's ends lie from its stand-in
    least_spread: float


class LocationScale:
    """`splines` has the coefficients of m, log s and δ. Each of the `posteriors` is of the last step in one of them.

    `sizes` are the effective numbers of rows for the three. `shaped` gives the location's coefficients from its
    posterior and those that the data suggest.
    """

    def __init__(
        self,
        basis: Basis,
        responses: Responses,
        sizes: Floats,
        smoothing: float,
        shaped: Callable[[Posterior, Floats], Floats],
    ) -> None:
        self.basis, self.responses, self.sizes, self.smoothing, self.shaped = basis, responses, sizes, smoothing, shaped
        self.splines: Any = np.zeros((3, len(basis.abscissae)))
        self.posteriors: dict[int, Posterior] = {}
        self._start()
        for turn in range(_CENSORED_ROUNDS if len(responses.wide) else _ROUNDS):
            if turn:
                self._fit_location()
            templates = self._spread_templates()
            for step in [_ROUGH_STRETCH] * _FIRST_STEPS if not turn else [STEPS[1]]:
                self._fit_spread(step, templates)
            self._fit_skew()
            if turn == 1:
                self._add_knots()

    def _start(self) -> None:
        """Least squares, once any wild value is drawn in, and one spread."""
        basis, y = self.basis, self.responses.values.clip(-2, 2)
        smoother = Smoother(basis, basis.weights, curve_templates(basis))
        self._move_location(Posterior(smoother, basis.means(y), float(basis.scatters(y).sum()), self.sizes[0]))
        typical = np.average(np.cbrt(np.minimum(self.offsets**2, 1)), weights=basis.row_weights) ** 1.5 / 0.72
        least = max(_NARROWEST * typical, self.responses.least_spread)
        self._log_spreads = math.log(least), math.log(max(np.ptp(y) * _WIDEST, least))
        self.splines[1] = math.log(max(typical, least))

    def _move_location(self, found: Posterior) -> None:
        basis, self.posteriors[0] = self.basis, found
        self.splines[0] = self.shaped(found, found.smoothed(self.smoothing))
        self.offsets = basis.residuals(self.responses.values, self.splines[0])
        # A row draws the curve to itself, so its residual has only the share of the variance that is left.
        self.left = 1 - (found.plain_leverages / basis.counts).clip(max=0.98)

    def standardised(self, inflated: bool = True) -> tuple[Floats, Floats]:
        """Each row's e, and the two ends of that of each interval."""
        (_, logs, skews), bins = self.splines @ self.basis.matrix.T, self.basis.bin_of_row
        factors, wide = (np.exp(-logs) * (self.left**-0.5 if inflated else 1))[bins], self.responses.wide
        ends = (self.offsets[wide] + self.responses.ends) * factors[wide]
        return unskewed(self.offsets * factors, skews, bins), unskewed(ends, skews, bins[wide])

    def steps(self, step: Score, inflated: bool = True) -> tuple[Floats, Floats | float]:
        """Each row's score, and the share of each bin's information that intervals leave, as in Louis's formula."""
        (e, ends), wide, basis = self.standardised(inflated), self.responses.wide, self.basis
        scores = step(e)
        if not len(wide):
            return scores, 1.0
        sign = np.where(ends[0] > -ends[1], -1, 1)  # the normal's lower tail keeps its digits
        first, last = ndtr(sign * ends.clip(-30, 30))
        inside, hidden = step(sign * ndtri(first + (last - first) * _LEVELS[:, None])), np.zeros(len(e))
        scores[wide] = _CHANCES @ inside
        hidden[wide] = _CHANCES @ (inside - scores[wide]) ** 2 / (_CHANCES @ step(ndtri(_LEVELS)) ** 2)
        return scores, (1 - basis.means(hidden.clip(max=1))).clip(0.05)

    def _smooth(self, part: int, step: Score, templates: Templates, units: Floats | float = 1.0) -> Posterior:
        """One step of Fisher's scoring, where a score of 1 is so many `units` of the spline at each bin."""
        basis, (scores, kept) = self.basis, self.steps(step, inflated=part > 0)
        means, left = basis.means(scores), self.left if part else 1.0
        smoother = Smoother(basis, basis.weights * kept * left / units**2, templates, _LEAST_PENALTY * (part > 0))
        scatter = np.sum((basis.sums(basis.row_weights * scores**2) - basis.weights * means**2) * left / kept)
        working = basis.matrix @ self.splines[part] + means * units / kept
        self.posteriors[part] = Posterior(smoother, working, max(float(scatter), 0.0), self.sizes[part])
        return self.posteriors[part]

    def _fit_location(self) -> None:
        _, logs, skews = self.splines @ self.basis.matrix.T
        self._move_location(self._smooth(0, STEPS[0], curve_templates(self.basis), np.exp(logs - skews**2 / 2)))

    def _spread_templates(self) -> Templates:
        """The spread may be a power of the location's distance from either end of its range."""
        location = self.splines[0]
        low, high, margin = location.min(), location.max(), 0.1 * np.ptp(location) + 1e-9
        return line_or(self.basis, location, np.log(location - low + margin), np.log(high - location + margin))

    def _fit_spread(self, step: Score, templates: Templates) -> None:
        change = self._smooth(1, step, templates).smoothed(self.smoothing) - self.splines[1]
        self.splines[1] += change.clip(-_LONGEST_STEPS[0], _LONGEST_STEPS[0])
        self.splines[1] = self.splines[1].clip(*self._log_spreads)

    def _fit_skew(self) -> None:
        found = self._smooth(2, STEPS[2], line_or(self.basis))
        skews, weights = found.smoothed(self.smoothing), found.smoother.weights
        mean = weights @ (heights := self.basis.matrix @ skews) / weights.sum()
        evidence = weights @ ((heights - mean) ** 2 + _USUAL_SKEW_VARIANCE) / found.variance
        change = mean + (skews - mean) * evidence / (evidence + _SKEW_EVIDENCE) - self.splines[2]
        self.splines[2] += change.clip(-_LONGEST_STEPS[1], _LONGEST_STEPS[1])
        self.splines[2] = self.splines[2].clip(-_GREATEST_SKEW, _GREATEST_SKEW)

    def _add_knots(self) -> None:
        before = self.basis
        precisions = self.posteriors[0].smoother.weights / self.posteriors[0].variance
        if (basis := before.finer(self.splines[0], precisions)) is not before:
            places = basis.abscissae.clip(0, 1)
            self.basis, self.splines = basis, np.linalg.solve(basis.at(places), before.at(places) @ self.splines.T).T
            self.offsets = basis.residuals(self.responses.values, self.splines[0])
            self.left = np.interp(basis.places, before.places, self.left)
