"""The density of y, given the density of log y."""

from functools import cached_property

import numpy as np

from shapedens.arrays import Floats
from shapedens.densities.base import Univariate, gauss_legendre


class Exponentiated(Univariate):
    """f(y) = g(log y) / y, where g is `of_log`."""

    def __init__(self, of_log: Univariate) -> None:
        self.of_log = of_log

    @property
    def support(self) -> tuple[float, float]:
        low, high = np.exp(self.of_log.support)
        return float(low), float(high)

    @property
    def knots(self) -> Floats:
        return np.exp(self.of_log.knots)

    @cached_property
    def modes(self) -> Floats:
        """The Jacobian moves the peaks of g, and can add or remove some."""
        from scipy.signal import find_peaks

        def height(u: Floats) -> Floats:
            return self.of_log.logpdf(u) - u

        grid = np.union1d(self.of_log.knots, gauss_legendre(self.of_log.knots)[0])
        heights = height(grid)
        peaks = find_peaks(np.r_[0, np.exp(heights - heights.max()), 0], prominence=1e-9)[0] - 1
        low, high = grid[np.maximum(peaks - 1, 0)], grid[np.minimum(peaks + 1, len(grid) - 1)]
        for _ in range(10):
            trial = np.linspace(low, high, 17, axis=1)
            best = np.argmax(height(trial), axis=1)
            rows = np.arange(len(peaks))
            low, high = trial[rows, np.maximum(best - 1, 0)], trial[rows, np.minimum(best + 1, 16)]
        return np.exp(trial[rows, best])

    def _logpdf(self, t: Floats) -> Floats:
        result = np.full(len(t), -np.inf)
        logs = np.log(t[t > 0])
        result[t > 0] = self.of_log.logpdf(logs) - logs
        return result

    def _pdf(self, t: Floats) -> Floats:
        return np.exp(self._logpdf(t))

    def _cdf(self, t: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.of_log.cdf(np.log(np.maximum(t, 0)))

    def _ppf(self, q: Floats) -> Floats:
        return np.exp(self.of_log.ppf(q))

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return np.exp(self.of_log.rvs(count, rng))
