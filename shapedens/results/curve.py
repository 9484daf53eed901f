"""A fitted regression curve, and one for each group."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError
from shapedens.estimation.call import Call
from shapedens.estimation.curves import CurveEstimate
from shapedens.report.subject import Subject
from shapedens.results.groups import GroupedResults
from shapedens.results.presented import Presented
from shapedens.storage.records import CurveRecord

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.inference.regression.bands import CurveBand
    from shapedens.inference.regression.comparison import CurveComparison
    from shapedens.inference.regression.inverse import Inverse
    from shapedens.inference.regression.shape_test import ShapeTest


class Curve(Presented):
    """The mean of a response as a function of one predictor, with a shape."""

    def __init__(self, estimate: CurveEstimate, call: Call) -> None:
        self.estimate, self.sample, self.call = estimate, estimate.sample, call
        self._names, self._curve = estimate.sample.names, estimate.curve

    def __repr__(self) -> str:
        return f"<Curve of {self._subject_name}: {self.shape}, n = {self.nobs:,}>"

    @property
    def _subject_name(self) -> str:
        return " against ".join(self._names[::-1])

    @cached_property
    def _record(self) -> CurveRecord:
        return CurveRecord(self._names, self.nobs, self.shape, self._curve, self.smoothing, self.edf, self.converged)

    def _predictor(self, x: ArrayLike) -> Floats:
        name = self._names[0]
        try:
            return np.asarray(x[name] if hasattr(x, "columns") else x, dtype=np.float64)  # type: ignore[call-overload, index]
        except (TypeError, ValueError, KeyError):
            raise ShapedensError(f"x must be values of {name}, or a table with a column of that name.") from None

    def predict(self, x: ArrayLike) -> Floats:
        """The curve's height.

        Parameters
        ----------
        x : array_like
            Values of the formula's right side, or a table that has it as a column.

        Returns
        -------
        ndarray
            The heights; NaN outside the range of the data.

        Examples
        --------
        >>> curve = sd.fit_shape_regression({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]}, formula="y ~ x")
        >>> curve.predict([1.5, 4]).round(3)
        array([ 4., nan])
        """
        return self._curve(self._predictor(x))

    def derivative(self, x: ArrayLike) -> Floats:
        """The curve's slope.

        Parameters
        ----------
        x : array_like
            As for `predict`.

        Returns
        -------
        ndarray
            The slopes; NaN outside the range of the data.

        Examples
        --------
        >>> curve = sd.fit_shape_regression({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]}, formula="y ~ x")
        >>> curve.derivative([1.5]).round(1)
        array([2.])
        """
        return self._curve.derivative(self._predictor(x))

    def invert(self, y: ArrayLike, level: float = 0.95) -> Inverse | pd.DataFrame:
        """Where an increasing or decreasing curve reaches a height, such as the dose that gives half the effect.

        Parameters
        ----------
        y : float or list of float
            A height that the curve reaches. In a list, one that it does not reach has an estimate of NaN.
        level : float
            The confidence level of the interval.

        Returns
        -------
        Inverse or DataFrame
            A named tuple of `estimate`, `lower` and `upper`; for a list, a table of `y` and those. An end is infinite
            if the data set none.

        Examples
        --------
        >>> girls = sd.datasets.load("menarche")
        >>> curve = sd.fit_shape_regression(girls, formula="reached / girls ~ age", weights="girls")
        >>> round(curve.invert(0.5).estimate)
        13
        """
        from shapedens.inference.regression.inverse import invert

        if np.ndim(y):
            return _inverses(self, y, level)
        (found,) = invert(self.estimate, np.ravel(y).tolist(), level)
        if math.isnan(found.estimate):
            first, last = self.predict(self.estimate.basis.range)
            raise ShapedensError(
                f"y must be a height that the curve reaches, from {first:.6g} to {last:.6g}; got {y!s}."
            )
        return found

    @property
    def shape(self) -> str:
        """The shape in words, with the direction that was found for a monotone curve."""
        return self.estimate.description

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self.sample)

    @property
    def converged(self) -> bool:
        """Whether the curve meets every inequality of the shape and, for proportions, its iteration settled."""
        return self.estimate.converged

    @property
    def smoothing(self) -> float:
        """The factor on the penalty that was chosen from the data."""
        return self.estimate.smoothing

    @property
    def edf(self) -> float:
        """The smoother's effective degrees of freedom. A straight line has two."""
        return self.estimate.edf

    @property
    def fitted(self) -> Floats | pd.Series:
        """The curve at each row used, under any index that the input had."""
        return self._by_row(self.predict(self.sample.rows.values[:, 0]))

    @property
    def residuals(self) -> Floats | pd.Series:
        """The responses less `fitted`."""
        return self.sample.rows.values[:, 1] - self.fitted

    @property
    def sharpened(self) -> Floats | pd.Series:
        """The responses, changed as little as takes the `unsharpened` curve to this one."""
        return self._by_row(self.estimate.sharpened.copy())

    @property
    def unsharpened(self) -> Curve:
        """The same smoother on the responses as they are, with no shape."""
        return Curve(self.estimate.without_shape(), self.call)

    def _by_row(self, values: Floats) -> Floats | pd.Series:
        import pandas as pd

        return (
            values
            if self.sample.rows.origin.index is None
            else pd.Series(values, self.sample.rows.labels(), name=self.sample.names[1])
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each row used, under the input's index.

        Returns
        -------
        DataFrame
            `x`, `y`, `weight` if there are weights, `fitted`, `residual`, `sharpened`, `shift` and `unsharpened`.

        Examples
        --------
        >>> sd.fit_shape_regression(sd.datasets.load("engel"), formula="foodexp ~ income").to_frame().shape
        (235, 7)
        """
        import pandas as pd

        (x, y), estimate = self.sample.rows.values.T, self.estimate
        columns = {"x": x, "y": y} | ({} if estimate.weights is None else {"weight": estimate.weights})
        columns |= {"fitted": estimate.curve(x), "residual": y - estimate.curve(x), "sharpened": estimate.sharpened}
        columns |= {"shift": estimate.sharpened - y, "unsharpened": estimate.unsharpened(x)}
        return pd.DataFrame(columns, index=self.sample.rows.labels(), copy=True)

    def confidence_band(
        self,
        level: float = 0.95,
        kind: str = "simultaneous",
        *,
        at: ArrayLike | None = None,
        n_boot: int | None = None,
        rng: Seed = None,
        n_jobs: int | None = None,
    ) -> CurveBand:
        """A band for the true curve, which allows for unequal variance and for bias.

        Parameters
        ----------
        level : float
            The confidence level.
        kind : {"simultaneous", "pointwise"}
            Whether the level holds for the whole curve at once, or at any one place.
        at : array_like, optional
            The places; by default a grid over the range of the data.
        n_boot, rng, n_jobs : optional
            The number of resamples, their seed, and the number of processes.

        Returns
        -------
        CurveBand
            With `x`, `estimate`, `lower`, `upper`, `to_frame()` and `plot()`.

        Examples
        --------
        >>> curve = sd.fit_shape_regression(sd.datasets.load("engel"), formula="foodexp ~ income")
        >>> list(curve.confidence_band(at=[500, 1000], rng=0).to_frame())
        ['x', 'estimate', 'lower', 'upper']
        """
        from shapedens.inference.regression.bands import curve_band

        return curve_band(self.estimate, level, kind, at, n_boot, rng, n_jobs)

    def shape_test(self, *, n_boot: int | None = None, rng: Seed = None, n_jobs: int | None = None) -> ShapeTest:
        """Test whether the data contradict the shape.

        Parameters
        ----------
        n_boot, rng, n_jobs : optional
            The number of resamples, their seed, and the number of processes.

        Returns
        -------
        ShapeTest
            With `statistic` and `pvalue`. A small p-value is evidence against the shape.

        Examples
        --------
        >>> curve = sd.fit_shape_regression(sd.datasets.load("engel"), "decreasing", formula="foodexp ~ income")
        >>> curve.shape_test(n_boot=99, rng=0).pvalue
        0.01
        """
        from shapedens.inference.regression.shape_test import shape_test

        return shape_test(self.estimate, n_boot, rng, n_jobs)

    def _subject(self) -> Subject:
        return Subject(self.call, [self.estimate])


class GroupedCurves(GroupedResults[Curve]):
    """A mapping from group to `Curve`, in the factors' order. With several factors, keys are tuples."""

    def invert(self, y: ArrayLike, level: float = 0.95) -> pd.DataFrame:
        """Where each group's curve reaches some heights.

        Parameters
        ----------
        y, level
            As for `Curve.invert`.

        Returns
        -------
        DataFrame
            The factors, `y`, `estimate`, `lower` and `upper`. The estimate is NaN if a curve does not reach a height.

        Examples
        --------
        >>> months = sd.fit_shape_regression(sd.datasets.load("airquality"), formula="ozone ~ temp | month")
        >>> list(months.invert(40))
        ['month', 'y', 'estimate', 'lower', 'upper']
        """
        return self._stacked([_inverses(curve, y, level) for curve in self.values()])

    def compare(
        self, reference: Hashable = None, *, at: float | None = None, level: float = 0.95, rng: Seed = None
    ) -> CurveComparison:
        """Test whether the curves are one where they overlap, and give the ratios of doses that have one effect.

        Parameters
        ----------
        reference : optional
            The key of the group that the others are set against; by default the first.
        at : float, optional
            The response at which doses are compared, such as 0.5.
        level : float
            The confidence level of the ratios.
        rng : int or numpy.random.Generator, optional
            Repeats a result.

        Returns
        -------
        CurveComparison
            With `pvalue` for all the curves being one, and `to_frame`.

        Examples
        --------
        >>> months = sd.fit_shape_regression(sd.datasets.load("airquality"), formula="ozone ~ temp | month")
        >>> months.compare(7, rng=0).to_frame()["group"].tolist()
        [5, 6, 8, 9]
        """
        from shapedens.inference.regression.comparison import compare

        return compare({key: curve.estimate for key, curve in self.items()}, reference, at, level, rng)


def _inverses(curve: Curve, y: Any, level: float) -> pd.DataFrame:
    import pandas as pd

    from shapedens.inference.regression.inverse import Inverse, invert

    heights = np.ravel(y).tolist()
    rows = [(height, *found) for height, found in zip(heights, invert(curve.estimate, heights, level), strict=True)]
    return pd.DataFrame(rows, columns=["y", *Inverse._fields], dtype=float)
