"""The verbs of a frozen scipy distribution. Densities and fits both inherit them, so a new verb is one method here."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import ScalarOrArray, Seed
from shapedens.base.errors import ShapedensError, as_generator, finite_number, whole_number
from shapedens.densities.joint_cells import Region
from shapedens.densities.primitives import LinePrimitives, Primitives, as_floats
from shapedens.densities.quadrature import Curve


class Verbs(ABC):
    """A verb checks its arguments, and leaves the arithmetic to the density's primitives."""

    @property
    @abstractmethod
    def _density(self) -> Primitives: ...

    def _line(self, wanted: str) -> LinePrimitives:
        """The density if it is on the line, or else an error that says that `wanted` needs one that is."""
        if not isinstance(density := self._density, LinePrimitives):
            raise ShapedensError(f"{wanted} needs a density of one column; this one has {density.dim}.")
        return density

    def pdf(self, t: ArrayLike) -> ScalarOrArray:
        """The density. For a discrete fit it is the curve behind `pmf`.

        Parameters
        ----------
        t : array_like
            Places. For a joint density, of shape (m, d); a fit also matches a table's columns by name.

        Returns
        -------
        float or ndarray
            The height at each place.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.pdf([2, 4]).round(3)
        array([0.294, 0.1  ])
        """
        return self._density._evaluate(self._density._pdf, t, 0.0, 0.0)

    def logpdf(self, t: ArrayLike) -> ScalarOrArray:
        """The log of the density, accurate far into the tails.

        Parameters
        ----------
        t : array_like
            Places. For a joint density, of shape (m, d); a fit also matches a table's columns by name.

        Returns
        -------
        float or ndarray
            The log of the height at each place, and −inf outside the support.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.logpdf([2, 103]).round(1)
        array([-1.200e+00, -5.002e+03])
        """
        return self._density._evaluate(self._density._logpdf, t, -np.inf, -np.inf)

    def pmf(self, k: ArrayLike) -> ScalarOrArray:
        """The probability of single values: of each whole number for a discrete fit, and otherwise of each atom.

        Parameters
        ----------
        k : array_like
            Values.

        Returns
        -------
        float or ndarray
            The probability of each, which is 0 between whole numbers or atoms.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3, 4, 5], counts=[50, 150, 300, 350, 150])
        >>> fit.pmf([3, 3.5, 4]).round(2)
        array([0.3 , 0.  , 0.35])
        """
        line = self._line("pmf")
        return line._evaluate(line._pmf, k, 0.0, 0.0)

    def cdf(self, t: ArrayLike) -> ScalarOrArray:
        """The distribution function, for a density of one column.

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
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.cdf(2).round(3))
        0.5
        """
        line = self._line("cdf")
        return line._evaluate(line._cdf, t, 0.0, 1.0)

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
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(f"{fit.sf(2):.3g} {fit.sf(20):.3g}")
        0.5 1.37e-65
        """
        line = self._line("sf")
        return line._evaluate(line._sf, t, 1.0, 0.0)

    def logcdf(self, t: ArrayLike) -> ScalarOrArray:
        """The log of `cdf`.

        Parameters
        ----------
        t : array_like
            Places.

        Returns
        -------
        float or ndarray
            −inf where no probability lies at or below.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.logcdf(2).round(3))
        -0.693
        """
        self._line("logcdf")
        return _log_share(self.cdf(t), self.sf(t))

    def logsf(self, t: ArrayLike) -> ScalarOrArray:
        """The log of `sf`.

        Parameters
        ----------
        t : array_like
            Places.

        Returns
        -------
        float or ndarray
            −inf where no probability lies above.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.logsf(20).round(1))
        -149.4
        """
        self._line("logsf")
        return _log_share(self.sf(t), self.cdf(t))

    def logscore(self, values: ArrayLike) -> ScalarOrArray:
        """The log-likelihood of each new value: of its probability at an atom or if discrete, and else of its density.

        Parameters
        ----------
        values : array_like
            As the places of `logpdf`.

        Returns
        -------
        float or ndarray
            −inf for a value that is impossible, and NaN for one that is missing.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.logscore(2).round(3))
        -1.223
        """
        return self._density._evaluate(self._density._logscore, values, -np.inf, -np.inf)

    def ppf(self, q: ArrayLike) -> ScalarOrArray:
        """The quantile function, which inverts `cdf`, for a density of one column.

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
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.ppf(0.5).round(3))
        2.0
        """
        line = self._line("ppf")
        return _quantiles(line._ppf, q, *line.support())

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
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.isf([0.5, 1e-30]).round(1)
        array([ 2. , 14.4])
        """
        line = self._line("isf")
        return _quantiles(line._isf, q, *line.support()[::-1])

    def hazard(self, t: ArrayLike) -> ScalarOrArray:
        """The hazard rate, `pdf` / `sf`; for a discrete fit, P(X = t) / P(X ≥ t).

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
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.hazard(2).round(2))
        0.59
        """
        is_discrete = self._line("hazard").is_discrete
        rate = self.pmf(t) if is_discrete else np.exp(self.logpdf(t))
        at_risk = self.sf(t) + rate if is_discrete else self.sf(t)
        return rate / np.where(at_risk > 0, at_risk, np.nan)[()]

    def rvs(
        self,
        size: int | tuple[int, ...] | None = None,
        rng: Seed = None,
        *,
        random_state: Seed | np.random.RandomState = None,
    ) -> ScalarOrArray:
        """Random draws.

        Parameters
        ----------
        size : int or tuple of int, optional
            How many; by default one.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        random_state : optional
            scipy's name for `rng`, which may also be a `numpy.random.RandomState`.

        Returns
        -------
        float or ndarray
            The draws, with a last axis of length d in d dimensions.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.rvs(5, rng=0).shape
        (5,)
        """
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        if not all(isinstance(length, int) and length >= 0 for length in shape):
            raise ShapedensError(f"size must be a whole number, 0 or more, or a tuple of them; got {size!r}.")
        if rng is not None and random_state is not None:
            raise ShapedensError("rvs takes rng or random_state, which are one thing, and not both.")
        if isinstance(random_state, np.random.RandomState):
            random_state = int(random_state.randint(2**31))
        draws = self._density._rvs(math.prod(shape), as_generator(random_state if rng is None else rng))
        return draws.reshape(shape + draws.shape[1:])[()]

    def mean(self) -> float:
        """The mean. For its interval, see a fit's `conf_int`.

        Returns
        -------
        float
            E X.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.mean(), 3)
        2.0
        """
        return self._line("mean").moments()[0]

    def std(self) -> float:
        """The standard deviation.

        Returns
        -------
        float
            The root of the variance.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.std(), 3)
        1.291
        """
        return self._line("std").moments()[1]

    def var(self) -> float:
        """The variance.

        Returns
        -------
        float
            E (X − E X)².

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.var(), 3)
        1.667
        """
        deviation = self._line("var").moments()[1]
        return deviation * deviation

    def median(self) -> float:
        """The median.

        Returns
        -------
        float
            `ppf(0.5)`.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.median(), 3)
        2.0
        """
        return float(self._line("median")._ppf(np.array([0.5]))[0])

    def moment(self, order: int) -> float:
        """A moment about zero.

        Parameters
        ----------
        order : int
            From 0 to 100.

        Returns
        -------
        float
            E Xᵒʳᵈᵉʳ.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.moment(2), 3)
        5.667
        """
        line, order = self._line("moment"), whole_number("order", order, 0, 100)
        return line._integral(lambda x: x**order, -np.inf, np.inf)

    def stats(self, moments: str = "mv") -> float | tuple[float, ...]:
        """The mean, variance, skewness and excess kurtosis.

        Parameters
        ----------
        moments : str
            Any of the letters m, v, s and k.

        Returns
        -------
        float or tuple of float
            Those that were asked for, always in that order.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> np.round(fit.stats("mv"), 3).tolist()
        [2.0, 1.667]
        """
        mean, deviation, *shape = self._line("stats").moments()
        if not (isinstance(moments, str) and moments and set(moments) <= set("mvsk")):
            raise ShapedensError(f"moments must be some of the letters 'mvsk'; got {moments!r}.")
        every = zip("mvsk", (mean, deviation * deviation, *shape), strict=True)
        found = tuple(value for letter, value in every if letter in moments)
        return found if len(found) > 1 else found[0]

    def entropy(self) -> float:
        """The entropy in nats, which is the mean of minus `logscore`.

        Returns
        -------
        float
            The differential entropy or, for a discrete fit, Shannon's.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.entropy(), 2)
        1.67
        """
        line = self._line("entropy")
        return -line._integral(lambda x: line._logscore(x).clip(-800), -np.inf, np.inf)

    def support(self) -> tuple[float, float]:
        """The ends of the range that holds all the probability.

        Returns
        -------
        tuple of float
            The lower and upper ends, which may be infinite.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.support()
        (-inf, inf)
        """
        return self._line("support").support()

    def interval(self, confidence: ArrayLike) -> tuple[ScalarOrArray, ScalarOrArray]:
        """The central range of the values, with equal probability beyond each end. It is no confidence interval.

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
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> np.round(fit.interval(0.9), 1)
        array([-0.1,  4.1])
        """
        self._line("interval")
        tail = (1 - as_floats(confidence)) / 2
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
            The integral of `func` under the distribution; NaN if it is conditional on a range with no probability.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.expect(lambda x: max(x - 3, 0)), 3)
        0.164
        """
        line = self._line("expect")
        low, high = float(as_floats(-np.inf if lb is None else lb)), float(as_floats(np.inf if ub is None else ub))
        if not low <= high:
            raise ShapedensError(f"lb must be at most ub; got {lb!r} and {ub!r}.")
        if func is not None and not callable(func):
            raise ShapedensError(f"func must be a function of one number; got {func!r}.")
        total = line._integral(np.asarray if func is None else np.vectorize(func, [float]), low, high)
        return total / (line._integral(np.ones_like, low, high) or math.nan) if conditional else total

    def hdr(self, share: float = 0.9) -> Region | list[tuple[float, float]]:
        """The highest-density region: the smallest set that holds a share of the probability.

        Parameters
        ----------
        share : float, optional
            Between 0 and 1.

        Returns
        -------
        list of tuple of float, or Region
            The region's intervals, as (low, high), in ascending order. For several columns, an object with the
            density's `level` on the region's edge, its `area`, and `contains(points)`.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> np.round(fit.hdr(0.5), 1).tolist()
        [[1.1, 2.9]]
        """
        if not 0 < finite_number("share", share) < 1:
            raise ShapedensError(f"share must be between 0 and 1, such as 0.9; got {share!r}.")
        return self._density._hdr(float(share))


def _log_share(share: ScalarOrArray, rest: ScalarOrArray) -> ScalarOrArray:
    with np.errstate(divide="ignore"):
        return np.where(share < 0.5, np.log(share), np.log1p(-rest))[()]


def _quantiles(inverse: Curve, q: ArrayLike, at_zero: float, at_one: float) -> ScalarOrArray:
    levels = as_floats(q)
    result = np.where(levels == 0, at_zero, np.where(levels == 1, at_one, np.nan))
    inside = (levels > 0) & (levels < 1)
    result[inside] = inverse(levels[inside])
    return result[()]
