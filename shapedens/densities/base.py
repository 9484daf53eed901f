"""What every fitted curve can do. A subclass works on flat arrays of finite numbers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray, Seed
from shapedens.base.errors import ShapedensError, as_generator, finite_number
from shapedens.densities.joint_cells import JointCells, Region
from shapedens.densities.quadrature import (
    Curve,
    QuadratureRule,
    adaptive_integral,
    cell_integrals,
    gauss_legendre,
    lattice_rule,
    tail_knots,
)
from shapedens.densities.regions import highest_density_region

_TAIL = 1e-3  # below this, 1 − cdf has lost digits


def _as_floats(places: ArrayLike) -> Floats:
    try:
        return np.asarray(places, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ShapedensError(f"A density is evaluated at numbers: {error}.") from None


def _checked_share(share: float) -> float:
    if not 0 < finite_number("share", share) < 1:
        raise ShapedensError(f"share must be between 0 and 1, such as 0.9; got {share!r}.")
    return float(share)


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

    def cells(self, size: int = 2**16) -> JointCells:
        """The density in about `size` small pieces, in several dimensions."""
        places, areas = self.quadrature(size=size)
        return JointCells.ranked(places, areas, self.pdf(places))

    def hdr(self, share: float = 0.9) -> Region | list[tuple[float, float]]:
        """The highest-density region: the smallest set that holds a share of the probability.

        Parameters
        ----------
        share : float, optional
            Between 0 and 1.

        Returns
        -------
        Region
            With its `level`, its `area` and `contains(points)`. On the line, a list of intervals.

        Examples
        --------
        >>> round(sd.datasets.distribution("cone").hdr(0.5).area, 2)
        0.79
        """
        share = _checked_share(share)
        return Region(share, *self.cells().level_and_area(share), self.pdf)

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

    @property
    def atoms(self) -> tuple[Floats, Floats]:
        """The values that hold probability of their own, and how much. The density and its modes are of the rest."""
        return np.empty(0), np.empty(0)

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
    def _tail_knots(self) -> Floats:
        return tail_knots(self._logpdf, self.knots, self.support())

    @cached_property
    def _upper_tail(self) -> tuple[Floats, Floats]:
        """Knots that span the upper tail, and the probability beyond each."""
        knots = self._tail_knots
        knots = knots[max(np.searchsorted(knots, self.ppf(1 - 2 * _TAIL)) - 1, 0) :]
        masses = cell_integrals(self._tail_pdf, knots[:-1], knots[1:])
        return knots, np.r_[np.cumsum(masses[::-1])[::-1], 0.0]

    def _mass_rule(self) -> QuadratureRule:
        """Places and probabilities that have the density's moments."""
        nodes, weights = gauss_legendre(self.knots)
        return nodes, weights * self._pdf(nodes)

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
        return _quantiles(self._ppf, q, *self.support())

    def sf(self, t: ArrayLike) -> ScalarOrArray:
        """The survival function, 1 − `cdf`, accurate far into the upper tail.

        Parameters
        ----------
        t : array_like
            Places.

        Returns
        -------
        float or ndarray
            The probability of a value above each place.

        Examples
        --------
        >>> print(f"{sd.datasets.distribution('normal').sf(20):.4g}")
        2.754e-89
        """
        return self._evaluate(self._sf, t, 1.0, 0.0)

    def isf(self, q: ArrayLike) -> ScalarOrArray:
        """The inverse of `sf`, accurate for tiny probabilities.

        Parameters
        ----------
        q : array_like
            Probabilities.

        Returns
        -------
        float or ndarray
            The places that are exceeded with those probabilities; NaN where `q` is outside [0, 1].

        Examples
        --------
        >>> sd.datasets.distribution("normal").isf([0.025, 1e-30]).round(2)
        array([ 1.96, 11.46])
        """
        return _quantiles(self._isf, q, *self.support()[::-1])

    def hazard(self, t: ArrayLike) -> ScalarOrArray:
        """The hazard rate, `pdf` / `sf`.

        Parameters
        ----------
        t : array_like
            Places.

        Returns
        -------
        float or ndarray
            The rate of events at each place among those that reach it; NaN where none does.

        Examples
        --------
        >>> sd.datasets.distribution("exponential").hazard([1, 30]).round(6)
        array([1., 1.])
        """
        above = self.sf(t)
        return np.exp(self.logpdf(t)) / np.where(above > 0, above, np.nan)[()]

    def mean(self) -> float:
        """The mean.

        Returns
        -------
        float
            E X.

        Examples
        --------
        >>> round(sd.datasets.distribution("lognormal").mean(), 3)
        1.649
        """
        return self.moments()[0]

    def std(self) -> float:
        """The standard deviation.

        Returns
        -------
        float
            The root of the variance.

        Examples
        --------
        >>> round(sd.datasets.distribution("normal").std(), 3)
        1.0
        """
        return self.moments()[1]

    def var(self) -> float:
        """The variance.

        Returns
        -------
        float
            E (X − E X)².

        Examples
        --------
        >>> round(sd.datasets.distribution("uniform").var(), 4)
        0.0833
        """
        return self.std() * self.std()

    def median(self) -> float:
        """The median.

        Returns
        -------
        float
            `ppf(0.5)`.

        Examples
        --------
        >>> round(sd.datasets.distribution("exponential").median(), 3)
        0.693
        """
        return float(self.ppf(0.5))

    def interval(self, confidence: ArrayLike) -> tuple[ScalarOrArray, ScalarOrArray]:
        """The central range of values, with equal probability beyond each end.

        Parameters
        ----------
        confidence : array_like
            The probability inside, from 0 to 1.

        Returns
        -------
        tuple of float or ndarray
            The lower and upper ends.

        Examples
        --------
        >>> np.round(sd.datasets.distribution("normal").interval(0.95), 2)
        array([-1.96,  1.96])
        """
        tail = (1 - _as_floats(confidence)) / 2
        if np.any((tail < 0) | (tail > 0.5)):
            raise ShapedensError(f"confidence must be from 0 to 1, such as 0.95; got {confidence!r}.")
        return self.ppf(tail), self.isf(tail)

    def expect(
        self,
        func: Callable[[float], float] | None = None,
        lb: float | None = None,
        ub: float | None = None,
        conditional: bool = False,
    ) -> float:
        """The expected value of a function.

        Parameters
        ----------
        func : callable, optional
            A function of one number; by default the number itself.
        lb, ub : float, optional
            The limits of the integral; by default the ends of the support.
        conditional : bool, optional
            Divide by the probability between the limits.

        Returns
        -------
        float
            The integral of `func` times the density; NaN if it is conditional on a range with no probability.

        Examples
        --------
        >>> round(sd.datasets.distribution("exponential").expect(lb=2, conditional=True), 6)
        3.0
        """
        low, high = float(_as_floats(-np.inf if lb is None else lb)), float(_as_floats(np.inf if ub is None else ub))
        if not low <= high:
            raise ShapedensError(f"lb must be at most ub; got {lb!r} and {ub!r}.")
        if func is not None and not callable(func):
            raise ShapedensError(f"func must be a function of one number; got {func!r}.")
        total = self._integral(np.asarray if func is None else np.vectorize(func, [float]), low, high)
        return total / (self._integral(np.ones_like, low, high) or math.nan) if conditional else total

    def hdr(self, share: float = 0.9) -> list[tuple[float, float]]:
        """The highest-density region: the shortest set that holds a share of the probability.

        Parameters
        ----------
        share : float, optional
            Between 0 and 1.

        Returns
        -------
        list of tuple of float
            The region's intervals, as (low, high), in ascending order.

        Examples
        --------
        >>> np.round(sd.datasets.distribution("marron_wand_7").hdr(0.9), 2).tolist()
        [[-2.32, -0.68], [0.68, 2.32]]
        """
        return self._hdr(_checked_share(share))

    def moments(self) -> tuple[float, float, float, float]:
        """Mean, standard deviation, skewness and excess kurtosis."""
        return weighted_moments(*self._mass_rule())


def _quantiles(inverse: Curve, q: ArrayLike, at_zero: float, at_one: float) -> ScalarOrArray:
    levels = _as_floats(q)
    result = np.where(levels == 0, at_zero, np.where(levels == 1, at_one, np.nan))
    inside = (levels > 0) & (levels < 1)
    result[inside] = inverse(levels[inside])
    return result[()]


def _invert(function: Curve, slope: Curve, targets: Floats, knots: Floats, levels: Floats) -> Floats:
    """Where a rising function meets each target, by Newton's method inside a bracket of `knots` with those `levels`."""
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
