"""A density in the data's units, given the density on some other scale."""

from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density, Univariate
from shapedens.densities.quadrature import gauss_legendre
from shapedens.densities.scales import IDENTITY, Scale


def in_data_units(density: Density, scale: Scale) -> Density:
    return Transformed(density, scale) if scale != IDENTITY and isinstance(density, Univariate) else density


class Transformed(Univariate):
    """f(x) = g(z(x)) z′(x), where g is `on_scale` and z is the `scale`."""

    def __init__(self, on_scale: Univariate, scale: Scale) -> None:
        self.on_scale, self.scale = on_scale, scale

    def support(self) -> tuple[float, float]:
        low, high = self.scale.inverse(np.array(self.on_scale.support()))
        return float(low), float(high)

    @property
    def knots(self) -> Floats:
        return np.unique(self.scale.inverse(self.on_scale.knots))

    @cached_property
    def modes(self) -> Floats:
        """The Jacobian moves the peaks of g, and can add or remove some."""
        from scipy.signal import find_peaks

        def height(u: Floats) -> Floats:
            return self.on_scale.logpdf(u) + self.scale.log_jacobian(self.scale.inverse(u))

        grid = np.union1d(self.on_scale.knots, gauss_legendre(self.on_scale.knots)[0])
        heights = height(grid)
        peaks = find_peaks(np.r_[0, np.exp(heights - heights.max()), 0], prominence=1e-9)[0] - 1
        low, high = grid[np.maximum(peaks - 1, 0)], grid[np.minimum(peaks + 1, len(grid) - 1)]
        for _ in range(10):
            trial = np.linspace(low, high, 17, axis=1)
            best = np.argmax(height(trial), axis=1)
            rows = np.arange(len(peaks))
            low, high = trial[rows, np.maximum(best - 1, 0)], trial[rows, np.minimum(best + 1, 16)]
        return self.scale.inverse(trial[rows, best])

    def _logpdf(self, t: Floats) -> Floats:
        result, inside = np.full(len(t), -np.inf), t > self.scale.floor
        result[inside] = self.on_scale.logpdf(self.scale.forward(t[inside])) + self.scale.log_jacobian(t[inside])
        return result

    def _pdf(self, t: Floats) -> Floats:
        return np.exp(self._logpdf(t))

    def _cdf(self, t: Floats) -> Floats:
        return self.on_scale.cdf(self.scale.forward(t))

    def _ppf(self, q: Floats) -> Floats:
        return self.scale.inverse(self.on_scale._ppf(q))

    def _sf(self, t: Floats) -> Floats:
        return self.on_scale._sf(self.scale.forward(t))

    def _isf(self, q: Floats) -> Floats:
        return self.scale.inverse(self.on_scale._isf(q))

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return self.scale.inverse(self.on_scale._rvs(count, rng))
