"""The verbs of a frozen scipy distribution that need a density of one column."""

from __future__ import annotations

from collections.abc import Callable

from numpy.typing import ArrayLike

from shapedens.base.arrays import ScalarOrArray
from shapedens.estimation.estimator import Estimate


class UnivariateVerbs:
    estimate: Estimate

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
        return self.estimate.density.univariate("sf").sf(t)

    def isf(self, q: ArrayLike) -> ScalarOrArray:
        """The inverse of `sf`, accurate for tiny probabilities.

        Parameters
        ----------
        q : array_like
            Probabilities.

        Returns
        -------
        float or ndarray
            The places that are exceeded with those probabilities.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.isf([0.5, 1e-30]).round(1)
        array([ 2. , 14.4])
        """
        return self.estimate.density.univariate("isf").isf(q)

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
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.hazard(2).round(2))
        0.59
        """
        return self.estimate.density.univariate("hazard").hazard(t)

    def mean(self) -> float:
        """The mean of the fitted distribution. For its interval, see `conf_int`.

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
        return self.estimate.density.univariate("mean").mean()

    def std(self) -> float:
        """The standard deviation of the fitted distribution.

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
        return self.estimate.density.univariate("std").std()

    def var(self) -> float:
        """The variance of the fitted distribution.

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
        return self.estimate.density.univariate("var").var()

    def median(self) -> float:
        """The median of the fitted distribution.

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
        return self.estimate.density.univariate("median").median()

    def support(self) -> tuple[float, float]:
        """The ends of the range that holds all the fitted probability.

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
        return self.estimate.density.univariate("support").support()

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
        return self.estimate.density.univariate("interval").interval(confidence)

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
            The integral of `func` under the fitted distribution.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> round(fit.expect(lambda x: max(x - 3, 0)), 3)
        0.164
        """
        return self.estimate.density.univariate("expect").expect(func, lb, ub, conditional)
