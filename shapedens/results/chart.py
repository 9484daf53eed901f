"""A fitted centile chart, and one for each group."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray, Seed
from shapedens.base.errors import ShapedensError, as_generator, finite_vector
from shapedens.densities.primitives import as_floats
from shapedens.estimation.call import Call
from shapedens.estimation.charts import ChartEstimate
from shapedens.inference.levels import checked_level
from shapedens.inference.regression.centiles import USUAL_LEVELS, centile_limits
from shapedens.report.predictor import PredictorAxis
from shapedens.report.subject import Subject
from shapedens.results.groups import GroupedResults
from shapedens.results.presented import Presented
from shapedens.storage.records import ChartRecord

if TYPE_CHECKING:
    import pandas as pd

_AT_Y = """{}

        Parameters
        ----------
        y, x : array_like
            Values of the response and of the predictor, which are broadcast together.

        Returns
        -------
        float or ndarray
            NaN where x is outside the range of the data.

        Examples
        --------
        >>> chart = sd.fit_shape_centiles(sd.datasets.load("abdomen"))
        >>> print(chart.{}(180, 24).round(1))
        {}
        """


def _broadcast(function: Callable[[Floats, Floats], Floats], first: ArrayLike, x: ArrayLike) -> ScalarOrArray:
    arrays = as_floats(first), as_floats(x)
    try:
        np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        raise ShapedensError(f"The shapes {arrays[0].shape} and {arrays[1].shape} do not broadcast together.") from None
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return np.asarray(function(*arrays))[()]


class Chart(Presented):
    """The distribution of a response at each value of one predictor."""

    def __init__(self, estimate: ChartEstimate, call: Call) -> None:
        self.estimate, self.sample, self.call, self._centiles = estimate, estimate.sample, call, estimate.centiles
        self._names = estimate.predictor, estimate.sample.name
        shape = "unimodal" if estimate.is_unimodal else "of any shape"
        self._record = ChartRecord(self._names, self.nobs, shape, estimate.centiles)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._subject_name}: {self._record.shape}, n = {self.nobs:,}>"

    @property
    def _subject_name(self) -> str:
        return " against ".join(self._names[::-1])

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self.sample)

    def ppf(self, q: ArrayLike, x: ArrayLike) -> ScalarOrArray:
        """The centiles.

        Parameters
        ----------
        q, x : array_like
            Probabilities, such as 0.97, and values of the predictor. They are broadcast together.

        Returns
        -------
        float or ndarray
            NaN where x is outside the range of the data.

        Examples
        --------
        >>> sd.fit_shape_centiles(sd.datasets.load("abdomen")).ppf([0.03, 0.5, 0.97], 24).round(-1)
        array([180., 190., 220.])
        """
        return _broadcast(self._centiles.ppf, q, x)

    def cdf(self, y: ArrayLike, x: ArrayLike) -> ScalarOrArray:
        return _broadcast(lambda y, x: self._centiles.tails(y, x)[0], y, x)

    def sf(self, y: ArrayLike, x: ArrayLike) -> ScalarOrArray:
        return _broadcast(lambda y, x: self._centiles.tails(y, x)[1], y, x)

    def pdf(self, y: ArrayLike, x: ArrayLike) -> ScalarOrArray:
        return np.exp(self.logpdf(y, x))

    def logpdf(self, y: ArrayLike, x: ArrayLike) -> ScalarOrArray:
        return _broadcast(self._centiles.logpdf, y, x)

    def zscore(self, y: ArrayLike, x: ArrayLike) -> ScalarOrArray:
        return _broadcast(self._centiles.zscore, y, x)

    cdf.__doc__ = _AT_Y.format("The probability of a response at or below y.", "cdf", 0.1)
    sf.__doc__ = _AT_Y.format("The probability of a response above y, accurate far into the tail.", "sf", 0.9)
    pdf.__doc__ = _AT_Y.format("The density of the response, apart from any atom at an end.", "pdf", 0.0)
    logpdf.__doc__ = _AT_Y.format("The log of that density.", "logpdf", "-4...")
    zscore.__doc__ = _AT_Y.format("The standard normal value that has the same centile as y.", "zscore", "-1...")

    def rvs(self, x: ArrayLike, *, rng: Seed = None) -> ScalarOrArray:
        """Random responses.

        Parameters
        ----------
        x : array_like
            Values of the predictor.
        rng : int or numpy.random.Generator, optional
            A seed, which repeats the result.

        Returns
        -------
        float or ndarray
            One response for each x.

        Examples
        --------
        >>> sd.fit_shape_centiles(sd.datasets.load("abdomen")).rvs([20, 30, 40], rng=0).shape
        (3,)
        """
        return self.ppf(as_generator(rng).random(as_floats(x).shape), x)

    def table(
        self, at: ArrayLike | None = None, quantiles: ArrayLike | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Centiles with their confidence intervals.

        Parameters
        ----------
        at : array_like, optional
            Values of the predictor; by default a few round ones.
        quantiles : array_like, optional
            Probabilities; by default 0.03, 0.1, 0.25, 0.5, 0.75, 0.9 and 0.97.
        level : float
            The confidence level of each interval.

        Returns
        -------
        DataFrame
            `x`, `quantile`, `estimate`, `lower` and `upper`. An end is open if the rows are too few to give it.

        Examples
        --------
        >>> sd.fit_shape_centiles(sd.datasets.load("abdomen")).table(at=[20, 30], quantiles=0.97).shape
        (2, 5)
        """
        import pandas as pd

        x = PredictorAxis(self.estimate.x).places if at is None else finite_vector("at", np.atleast_1d(at))
        levels = USUAL_LEVELS if quantiles is None else finite_vector("quantiles", np.atleast_1d(quantiles))
        if levels.min() <= 0 or levels.max() >= 1:
            raise ShapedensError(f"quantiles must be probabilities between 0 and 1, such as 0.97; got {quantiles!r}.")
        lower, upper = centile_limits(self.estimate, levels, x, checked_level(level))
        columns = {"x": x[:, None], "quantile": levels, "estimate": self.ppf(levels, x[:, None])}
        columns |= {"lower": lower, "upper": upper}
        return pd.DataFrame({name: np.broadcast_to(column, lower.shape).ravel() for name, column in columns.items()})

    def score(self, table: Any) -> pd.DataFrame:
        """Place new rows on the chart.

        Parameters
        ----------
        table
            Rows that have the formula's columns.

        Returns
        -------
        DataFrame
            `centile`, from 0 to 100, and `zscore`, under the table's index. They are NaN for a row that is missing,
            censored, or outside the range of the predictor.

        Examples
        --------
        >>> chart = sd.fit_shape_centiles(sd.datasets.load("abdomen"), formula="circumference ~ weeks")
        >>> chart.score({"weeks": [24, 50], "circumference": [300, 300]})["centile"].round().tolist()
        [100.0, nan]
        """
        return _scores(self, table)

    def _subject(self) -> Subject:
        return Subject(self.call, [self.estimate])


class GroupedCharts(GroupedResults[Chart]):
    """A mapping from group to `Chart`, in the factors' order. With several factors, keys are tuples."""

    def table(
        self, at: ArrayLike | None = None, quantiles: ArrayLike | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Each group's centiles with their confidence intervals, at the same places.

        Parameters
        ----------
        at, quantiles, level
            As for `Chart.table`.

        Returns
        -------
        DataFrame
            The factors, and the columns of `Chart.table`.

        Examples
        --------
        >>> charts = sd.fit_shape_centiles(sd.datasets.load("airquality"), formula="temp ~ wind | month")
        >>> list(charts.table(at=10))
        ['month', 'x', 'quantile', 'estimate', 'lower', 'upper']
        """
        at = PredictorAxis(np.concatenate([chart.estimate.x for chart in self.values()])).places if at is None else at
        return self._stacked([chart.table(at, quantiles, level) for chart in self.values()])

    def score(self, table: Any) -> pd.DataFrame:
        """Place each new row on its own group's chart.

        Parameters
        ----------
        table
            Rows that have the formula's columns.

        Returns
        -------
        DataFrame
            As for `Chart.score`. A row whose group has no chart is NaN.

        Examples
        --------
        >>> air = sd.datasets.load("airquality")
        >>> sd.fit_shape_centiles(air, formula="temp ~ wind | month").score(air).shape
        (153, 2)
        """
        return _scores(self, table)


def _scores(result: Presented, table: Any) -> pd.DataFrame:
    from shapedens.storage.scoring import score

    return score(result._kept(), table)[["centile", "zscore"]]
