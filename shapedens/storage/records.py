"""What is kept of a result. A record has no rows, and scores new ones."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from shapedens.base.arrays import Floats, Range
from shapedens.data.observations import Observations
from shapedens.data.rows import gather
from shapedens.densities.base import Density
from shapedens.estimation.likelihood import log_probabilities, row_log_likelihoods
from shapedens.spec.constraints.base import Constraint

if TYPE_CHECKING:
    from shapedens.densities.centiles import Centiles
    from shapedens.densities.mean_curve import MeanCurve

Columns = list[tuple[str, Any]]


@dataclass(frozen=True, eq=False)
class FitRecord:
    names: tuple[str, ...]
    nobs: int
    shape: str
    density: Density
    observed_range: Range  # beyond which censoring hid the values
    discrete: bool
    constraint: Constraint
    bandwidth: float | tuple[float, ...] | None
    objective_value: float | None
    loglik: float
    converged: bool
    has_predictor: ClassVar[bool] = False

    @staticmethod
    def rows_of(table: Any, columns: Columns) -> Observations:
        return gather(table, columns, discrete=False).every

    def scores(self, rows: Observations) -> dict[str, Floats]:
        scores = {"logscore": row_log_likelihoods(self.density, rows)}
        if self.density.dim > 1:
            return scores
        if rows.entry is not None:
            scores["logscore"] -= self.density.logsf(rows.entry)
        return {"centile": 100 * self.density.cdf(_exact_values(rows)), **scores}


@dataclass(frozen=True, eq=False)
class CurveRecord:
    names: tuple[str, ...]  # the predictor's and the response's
    nobs: int
    shape: str
    curve: MeanCurve
    smoothing: float
    edf: float
    converged: bool
    has_predictor: ClassVar[bool] = True

    @staticmethod
    def rows_of(table: Any, columns: Columns) -> Observations:
        from shapedens.data.pairs import gather_pairs

        return gather_pairs(table, columns).every

    def scores(self, rows: Observations) -> dict[str, Floats]:
        fitted = self.curve(rows.values[:, 0])
        return {"fitted": fitted, "residual": rows.values[:, 1] - fitted}


@dataclass(frozen=True, eq=False)
class ChartRecord:
    names: tuple[str, ...]  # the predictor's and the response's
    nobs: int
    shape: str
    centiles: Centiles
    has_predictor: ClassVar[bool] = True

    @staticmethod
    def rows_of(table: Any, columns: Columns) -> Observations:
        from shapedens.data.pairs import gather_responses

        return gather_responses(table, columns).every

    def scores(self, rows: Observations) -> dict[str, Floats]:
        from scipy.special import ndtr

        chart, x = self.centiles, np.asarray(rows.predictor)
        (low, high), zscores = chart.as_intervals(*rows.ends), chart.zscore(_exact_values(rows), x)
        logs, wide = chart.logpdf(rows.values, x), low < high
        logs[wide] = log_probabilities(chart.tails(low[wide], x[wide]), chart.tails(high[wide], x[wide]))
        return {"centile": 100 * ndtr(zscores), "zscore": zscores, "logscore": logs}


def _exact_values(rows: Observations) -> Floats:
    return np.where(np.equal(*rows.ends), rows.values, np.nan)


Record = FitRecord | CurveRecord | ChartRecord


@dataclass(frozen=True, eq=False)
class Kept:
    """A whole result: a record for each group, or just one if there are no factors."""

    records: tuple[Record, ...]
    keys: tuple[Hashable, ...]
    factors: tuple[str, ...]
    formula: str | None
    learnt: tuple[tuple[float, ...], ...]  # the formula's constants, such as the mean that `center` took off
