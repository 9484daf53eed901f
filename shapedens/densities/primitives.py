"""The arithmetic under the verbs, on flat arrays of finite numbers.

A density gives the abstract methods. The others follow from those numerically, unless it has a formula of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray
from shapedens.base.errors import ShapedensError
from shapedens.densities.joint_cells import Region
from shapedens.densities.quadrature import (
    Curve,
    QuadratureRule,
    adaptive_integral,
    cell_integrals,
    gauss_legendre,
    tail_knots,
    weighted_moments,
)
from shapedens.densities.regions import highest_density_region

_TAIL = 1e-3  # below this, 1 − cdf has lost digits


def as_floats(places: ArrayLike) -> Floats:
    try:
        return np.asarray(places, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ShapedensError(f"A density is evaluated at numbers: {error}.") from None


class Primitives(ABC):
    dim: int = 1

    @abstractmethod
    def _pdf(self, t: Floats) -> Floats:
        """The density at finite places: shape (m,) in one dimension, (m, dim) in more."""

    @abstractmethod
    def _rvs(self, count: int, rng: np.random.Generator) -> Floats: ...

    @property
    @abstractmethod
    def modes(self) -> Floats:
        """Every local maximum, in ascending order; a row for each in several dimensions."""

    @abstractmethod
    def _hdr(self, share: float) -> Region | list[tuple[float, float]]: ...

    def _logpdf(self, t: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._pdf(t))

    def _logscore(self, t: Floats) -> Floats:
        return self._logpdf(t)

    def _evaluate(
        self, function: Callable[[Floats], Floats], t: ArrayLike, at_low: float, at_high: float
    ) -> ScalarOrArray:
        """Apply `function` to the finite places, and fill in the limits at ±inf and NaN at NaN."""
        places = as_floats(t)
        if self.dim > 1 and places.shape[-1:] != (self.dim,):
            raise ShapedensError(f"t must have shape (m, {self.dim}); got {places.shape}.")
        shape = places.shape if self.dim == 1 else places.shape[:-1]
        flat = np.array(places.reshape(-1) if self.dim == 1 else places.reshape(-1, self.dim), order="C")
        if np.isfinite(flat).all():
            return function(flat).reshape(shape)[()]
        rows = flat.reshape(len(flat), -1)
        finite = np.isfinite(rows).all(axis=1)
        result = np.where(np.isnan(rows).any(axis=1), np.nan, np.where(rows[:, 0] > 0, at_high, at_low))
        result[finite] = function(flat[finite])
        return result.reshape(shape)[()]


class LinePrimitives(Primitives):
    is_discrete = False  # all its probability lies at single values

    @abstractmethod
    def _pmf(self, t: Floats) -> Floats: ...

    @abstractmethod
    def support(self) -> tuple[float, float]: ...

    @property
    @abstractmethod
    def knots(self) -> Floats:
        """Sorted finite places that span the mass, between which the curve is close to a low polynomial."""

    @abstractmethod
    def _cdf(self, t: Floats) -> Floats: ...

    def _ppf(self, q: Floats) -> Floats:
        """Invert the cdf, for 0 < q < 1."""
        return _invert(self._cdf, self._pdf, q, self.knots, self._levels)

    def _sf(self, t: Floats) -> Floats:
        """1 − cdf, and in the upper tail the integral of the density, which keeps its digits."""
        above = 1 - self._cdf(t)
        far = np.flatnonzero(above < _TAIL)
        if len(far):
            knots, beyond = self._upper_tail
            following = np.searchsorted(knots, t[far]).clip(max=len(knots) - 1)
            start = np.minimum(t[far], knots[-1])
            above[far] = beyond[following] + cell_integrals(self._tail_pdf, start, knots[following])
        return above

    def _isf(self, q: Floats) -> Floats:
        places, far = np.empty(len(q)), q < _TAIL
        places[~far] = self._ppf(1 - q[~far])
        if far.any():
            knots, beyond = self._upper_tail
            places[far] = _invert(lambda t: -self._sf(t), self._tail_pdf, -q[far], knots, -beyond)
        return places

    def _tail_pdf(self, t: Floats) -> Floats:
        return np.exp(self._logpdf(t))

    @cached_property
    def _levels(self) -> Floats:
        return np.maximum.accumulate(self._cdf(self.knots))

    @cached_property
    def _tail_knots(self) -> Floats:
        return tail_knots(self._logpdf, self.knots, self.support())

    @cached_property
    def _upper_tail(self) -> tuple[Floats, Floats]:
        """Knots that span the upper tail, and the probability beyond each."""
        knots = self._tail_knots
        knots = knots[max(np.searchsorted(knots, self._ppf(np.array([1 - 2 * _TAIL]))[0]) - 1, 0) :]
        masses = cell_integrals(self._tail_pdf, knots[:-1], knots[1:])
        return knots, np.r_[np.cumsum(masses[::-1])[::-1], 0.0]

    def _mass_rule(self) -> QuadratureRule:
        """Places and probabilities that have the density's moments."""
        nodes, weights = gauss_legendre(self.knots)
        return nodes, weights * self._pdf(nodes)

    def moments(self) -> tuple[float, float, float, float]:
        """Mean, standard deviation, skewness and excess kurtosis."""
        return weighted_moments(*self._mass_rule())

    def _integral(self, func: Curve, lb: float, ub: float) -> float:
        """∫ func(x) f(x) dx from `lb` to `ub`."""

        def integrand(t: Floats) -> Floats:
            heights = self._tail_pdf(t)
            heights[heights > 0] *= func(t[heights > 0])
            return heights

        knots = self._tail_knots
        return adaptive_integral(integrand, np.unique(knots.clip(*np.clip([lb, ub], knots[0], knots[-1]))))

    def _hdr(self, share: float) -> list[tuple[float, float]]:
        return highest_density_region(self._pdf, self._cdf, self.knots, self.modes, share)


def _invert(function: Curve, slope: Curve, targets: Floats, knots: Floats, levels: Floats) -> Floats:
    """Where a rising function meets each target, by Newton's method inside a bracket of `knots` with those `levels`.

    scipy's vectorised `find_root` takes no slope, and is several times slower here.
    """
    above = np.searchsorted(levels, targets).clip(1, len(knots) - 1)
    low, high = knots[above - 1], knots[above]
    precision, width = np.maximum(1e-13 * (high - low), 2 * np.spacing(np.abs(high))), high - low
    rise = np.maximum(levels[above] - levels[above - 1], 5e-324)
    t = low + width * ((targets.clip(levels[0], levels[-1]) - levels[above - 1]) / rise).clip(0, 1)
    todo = np.arange(len(targets))
    for _ in range(100):
        here = t[todo]
        excess = function(here) - targets[todo]
        low[todo] = np.where(excess < 0, here, low[todo])
        high[todo] = np.where(excess > 0, here, high[todo])
        newton = here - excess / np.maximum(slope(here), 1e-300)
        inside = (newton >= low[todo]) & (newton <= high[todo])
        settled = np.abs(excess) <= 1e-15 * np.abs(targets[todo])
        t[todo] = np.where(settled, here, np.where(inside, newton, (low[todo] + high[todo]) / 2))
        # Newton's error is about the square of its step.
        todo = todo[np.abs(t[todo] - here) > np.where(inside, 1e-7 * width[todo], 0) + precision[todo]]
        if not len(todo):
            break
    return t
