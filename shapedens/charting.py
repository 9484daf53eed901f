"""The function that fits a centile chart."""

from __future__ import annotations

import sys
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shapedens.base.errors import ShapedensError, match_name, positive_number
from shapedens.data.columns import collected
from shapedens.data.formula.groups import split_rows
from shapedens.data.formula.sides import Variables, evaluate_regression
from shapedens.data.pairs import gather_responses, two_columns
from shapedens.data.sample import Sample
from shapedens.estimation.call import Call, as_written
from shapedens.estimation.charts import fit_chart
from shapedens.results.chart import Chart, GroupedCharts
from shapedens.spec.constraints.kernel import Unimodal
from shapedens.spec.curve_shape import CurveShapeLike, as_curve_shape


def fit_shape_centiles(
    data: Any,
    constraint: str | Unimodal = "unimodal",
    *,
    formula: str | None = None,
    trend: CurveShapeLike = "none",
    weights: Any = None,
    cluster: Any = None,
    strata: Any = None,
    smoothing: float | None = None,
) -> Chart | GroupedCharts:
    """Estimate how the whole distribution of a response changes with one predictor, as for reference limits by age.

    Parameters
    ----------
    data
        A table. Rows with missing values are dropped and counted.
    constraint
        The shape of the response's density at each value of the predictor: "unimodal" or "none".
    formula
        "y ~ x", or "y ~ x | g" for a chart in each group. y may be a `Surv`, as for values below a detection limit.
        A table of just x and y, in that order, needs none.
    trend
        The shape of the median as a curve, which is any constraint of `fit_shape_regression`.
    weights, cluster, strata
        How the rows were sampled, as for `fit_shape_constrained`.
    smoothing
        A factor on the penalties that are chosen from the data. Above 1 it gives smoother centiles.

    Returns
    -------
    Chart or GroupedCharts
        `GroupedCharts`, which maps each group to its `Chart`, if the formula has groups.

    Examples
    --------
    >>> sd.fit_shape_centiles(sd.datasets.load("abdomen"), formula="circumference ~ weeks")
    <Chart of circumference against weeks: unimodal, n = 610>
    """
    if isinstance(constraint, str) and "~" in constraint:
        raise ShapedensError(f"The second argument is the constraint. Pass the formula as formula={constraint!r}.")
    columns = {"weights": weights, "cluster": cluster, "strata": strata}
    shapes = {"constraint": constraint, "trend": None if isinstance(trend, str) and trend == "none" else trend}
    arguments = {"formula": formula, **shapes, **as_written(**columns), "smoothing": smoothing}
    caller = sys._getframe(1)
    scope = ChainMap(dict(caller.f_locals), caller.f_globals)
    return chart(collected(data), Call(arguments, function="fit_shape_centiles"), columns, scope)


def chart(data: Any, call: Call, columns: Mapping[str, Any], scope: Mapping[str, Any] | None) -> Chart | GroupedCharts:
    """Make the chart that `call` describes. With no `scope`, its formula can only call the listed functions."""
    formula, constraint, smoothing = (call.arguments[name] for name in ("formula", "constraint", "smoothing"))
    is_unimodal = constraint == Unimodal() or match_name("constraint", constraint, ("unimodal", "none")) == "unimodal"
    trend = as_curve_shape(call.arguments["trend"] or "none", "trend")
    factor = 1.0 if smoothing is None else positive_number("smoothing", smoothing)
    variables = (
        Variables(two_columns(data, **columns), []) if formula is None else evaluate_regression(formula, data, scope)
    )
    rows, call = gather_responses(data, variables.responses, **columns), replace(call, learnt=variables.learnt)

    def fit(sample: Sample, own_call: Call) -> Chart:
        return Chart(fit_chart(sample, variables.responses[0][0], is_unimodal, trend, factor), own_call)

    if not variables.factors:
        return fit(rows.sample(), call)
    return GroupedCharts.of(rows, split_rows(variables.factors, len(rows)), call, fit)
