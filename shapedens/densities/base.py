"""What every fitted curve can do. A subclass works on flat arrays of finite numbers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray, Seed
from shapedens.base.errors import ShapedensError, as_generator
from shapedens.densities.lattice import lattice_rule

QuadratureRule = tuple[Floats, Floats]  # nodes, and their weights


def gauss_legendre(knots: Floats, order: int = 5) -> QuadratureRule:
    """The rule for a function on the line that is smooth between sorted `knots`."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(knots)[:, None] / 2
    return (knots[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


def _as_floats(places: ArrayLike) -> Floats:
    try:
        return np.asarray(places, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ShapedensError(f"A density is evaluated at numbers: {error}.") from None


class Density(ABC):
    """A probability density in `dim` dimensions, with the verbs of a frozen scipy distribution."""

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

    def _logpdf(self, t: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._pdf(t))

    @property
    def mode(self) -> ScalarOrArray:
        """The highest local maximum."""
        highest = self.modes[np.argmax(self._pdf(self.modes))]
        return float(highest) if self.dim == 1 else highest

    def pdf(self, t: ArrayLike) -> ScalarOrArray:
        """The density.

        Parameters
        ----------
        t : array_like
            Places; of shape (m, d) in d dimensions.

        Returns
        -------
        float or ndarray
            The height at each place.

        Examples
        --------
        >>> sd.datasets.distribution("uniform").pdf([0.5, 2])
        array([1., 0.])
        """
        return self._evaluate(self._pdf, t, 0.0, 0.0)

    def logpdf(self, t: ArrayLike) -> ScalarOrArray:
        """The log of the density.

        Parameters
        ----------
        t : array_like
            Places; of shape (m, d) in d dimensions.

        Returns
        -------
        float or ndarray
            The log of the height at each place, and −inf outside the support.

        Examples
        --------
        >>> sd.datasets.distribution("exponential").logpdf([1, 3])
        array([-1., -3.])
        """
        return self._evaluate(self._logpdf, t, -np.inf, -np.inf)

    def rvs(self, size: int | tuple[int, ...] | None = None, rng: Seed = None) -> ScalarOrArray:
        """Random draws.

        Parameters
        ----------
        size : int or tuple of int, optional
            How many; by default one.
        rng : int or numpy.random.Generator, optional
            Repeats a result.

        Returns
        -------
        float or ndarray
            The draws, with a last axis of length d in d dimensions.

        Examples
        --------
        >>> sd.datasets.distribution("cone").rvs(5, rng=0).shape
        (5, 2)
        """
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        if not all(isinstance(length, int) and length >= 0 for length in shape):
            raise ShapedensError(f"size must be a whole number, 0 or more, or a tuple of them; got {size!r}.")
        draws = self._rvs(math.prod(shape), as_generator(rng))
        return draws.reshape(shape + draws.shape[1:])[()]

    def univariate(self, wanted: str) -> Univariate:
        """This density if it is on the line, or else an error that says that `wanted` needs one that is."""
        raise ShapedensError(f"{wanted} needs a density of one column; this one has {self.dim}.")

    def quadrature(self, *others: Density, size: int = 2**15) -> QuadratureRule:
        """A rule that integrates products of these densities. On the line it is exact, and `size` is not used."""
        return lattice_rule(np.concatenate([density.rvs(2000, rng=0) for density in (self, *others)]), size)

    def coarse_quadrature(self, *others: Density) -> QuadratureRule:
        """A cheaper rule, for a mean squared error, which is smoother than any one curve's error."""
        return self.quadrature(*others, size=4096)

    def draw_at(self, levels: Floats, rng: np.random.Generator) -> Floats:
        """A draw at each level of the cdf. In several dimensions there is no order, and any draw will do."""
        return self._rvs(len(levels), rng)

    def _evaluate(
        self, function: Callable[[Floats], Floats], t: ArrayLike, at_low: float, at_high: float
    ) -> ScalarOrArray:
        """Apply `function` to the finite places, and fill in the limits at ±inf and NaN at NaN."""
        places = _as_floats(t)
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


class Univariate(Density):
    """A density on the line."""

    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The ends of the range that holds all the probability.

        Returns
        -------
        tuple of float
            The lower and upper ends, which may be infinite.

        Examples
        --------
        >>> sd.datasets.distribution("exponential").support()
        (0.0, inf)
        """

    @property
    @abstractmethod
    def knots(self) -> Floats:
        """Sorted finite places that span the mass, between which the curve is close to a low polynomial."""

    @abstractmethod
    def _cdf(self, t: Floats) -> Floats: ...

    def _ppf(self, q: Floats) -> Floats:
        """Invert the cdf for 0 < q < 1 by Newton's method, kept inside a bracket of knots."""
        knots, levels = self.knots, self._levels
        above = np.searchsorted(levels, q).clip(1, len(knots) - 1)
        low, high = knots[above - 1], knots[above]
        precision, width = np.maximum(1e-13 * (high - low), 2 * np.spacing(np.abs(high))), high - low
        t = np.interp(q, levels, knots).clip(low, high)
        todo = np.arange(len(q))
        for _ in range(100):
            here = t[todo]
            excess = self._cdf(here) - q[todo]
            low[todo] = np.where(excess < 0, here, low[todo])
            high[todo] = np.where(excess > 0, here, high[todo])
            newton = here - excess / np.maximum(self._pdf(here), 1e-300)
            inside = (newton >= low[todo]) & (newton <= high[todo])
            settled = np.abs(excess) <= 1e-15 * q[todo]
            t[todo] = np.where(settled, here, np.where(inside, newton, (low[todo] + high[todo]) / 2))
            # Newton's error is about the square of its step.
            todo = todo[np.abs(t[todo] - here) > np.where(inside, 1e-7 * width[todo], 0) + precision[todo]]
            if not len(todo):
                break
        return t

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return self.ppf(rng.random(count))

    @cached_property
    def _levels(self) -> Floats:
        return np.maximum.accumulate(self._cdf(self.knots))

    def univariate(self, wanted: str) -> Univariate:
        return self

    def _knots_with(self, others: tuple[Density, ...]) -> Floats:
        return np.unique(np.concatenate([density.univariate("quadrature").knots for density in (self, *others)]))

    def quadrature(self, *others: Density, size: int = 0) -> QuadratureRule:
        return gauss_legendre(self._knots_with(others), 4)

    def coarse_quadrature(self, *others: Density) -> QuadratureRule:
        """A midpoint rule. A third of the cells follow this density's mass, a third its root, and a third the knots."""
        knots = self._knots_with(others)
        ranks, widths = np.arange(len(knots)), np.diff(knots)
        heights = self.pdf(knots[:-1] + widths / 2)
        shares = sum(part / part.sum() for part in (heights * widths, np.sqrt(heights) * widths, widths**0))
        edges = np.interp(np.interp(np.linspace(0, 3, 1024), np.r_[0, np.cumsum(shares)], ranks), ranks, knots)
        ends = np.ravel([density.univariate("quadrature").support() for density in (self, *others)])
        edges = np.union1d(edges, ends.clip(knots[0], knots[-1]))  # no cell straddles a jump
        return (edges[1:] + edges[:-1]) / 2, np.diff(edges)

    def draw_at(self, levels: Floats, rng: np.random.Generator) -> Floats:
        return self.ppf(levels)

    def cdf(self, t: ArrayLike) -> ScalarOrArray:
        """The distribution function.

        Parameters
        ----------
        t : array_like
            Places.

        Returns
        -------
        float or ndarray
            The probability of a value at or below each place.

        Examples
        --------
        >>> sd.datasets.distribution("uniform").cdf([0.25, 2])
        array([0.25, 1.  ])
        """
        return self._evaluate(self._cdf, t, 0.0, 1.0)

    def ppf(self, q: ArrayLike) -> ScalarOrArray:
        """The quantile function, which inverts `cdf`.

        Parameters
        ----------
        q : array_like
            Probabilities.

        Returns
        -------
        float or ndarray
            The quantiles; NaN where `q` is outside [0, 1].

        Examples
        --------
        >>> sd.datasets.distribution("normal").ppf([0.5, 0.975]).round(2)
        array([0.  , 1.96])
        """
        levels = _as_floats(q)
        result = np.where(levels == 0, self.support()[0], np.where(levels == 1, self.support()[1], np.nan))
        inside = (levels > 0) & (levels < 1)
        result[inside] = self._ppf(levels[inside])
        return result[()]

    def moments(self) -> tuple[float, float, float, float]:
        """Mean, standard deviation, skewness and excess kurtosis."""
        nodes, weights = gauss_legendre(self.knots)
        return weighted_moments(nodes, weights * self._pdf(nodes))


def weighted_moments(values: Floats, weights: Floats | None) -> tuple[float, float, float, float]:
    """Mean, standard deviation, skewness and excess kurtosis of a discrete distribution."""
    mean = np.average(values, weights=weights)
    reach = np.abs(values - mean).max()  # keeps fourth powers finite in any units
    scaled = (values - mean) / reach
    second, third, fourth = (np.average(scaled**power, weights=weights) for power in (2, 3, 4))
    return (
        float(mean),
        float(reach * np.sqrt(second)),
        float(third / second**1.5),
        float(fourth / second**2 - 3),
    )
