"""The function that fits a regression curve under a shape."""

from __future__ import annotations

import sys
import warnings
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shapedens.base.errors import ShapedensError, ShapedensWarning, positive_number
from shapedens.data.columns import collected
from shapedens.data.formula.groups import split_rows
from shapedens.data.formula.sides import evaluate_regression
from shapedens.data.pairs import gather_pairs, two_columns
from shapedens.data.sample import Sample
from shapedens.estimation.call import Call, as_written
from shapedens.estimation.curves import fit_curve
from shapedens.results.curve import Curve, GroupedCurves
from shapedens.solvers.regression.families import pool_dispersions
from shapedens.spec.curve_shape import CurveShapeLike, as_curve_shape


def fit_shape_regression(
    data: Any,
    constraint: CurveShapeLike = "monotone",
    *,
    formula: str | None = None,
    weights: Any = None,
    cluster: Any = None,
    strata: Any = None,
    smoothing: float | None = None,
) -> Curve | GroupedCurves:
    """Estimate the mean of a response as a smooth function of one predictor that has a given shape.

    Parameters
    ----------
    data
        A table. Rows with missing values are dropped and counted.
    constraint
        "monotone", which is "increasing" or "decreasing" as fits better; "convex", "concave", "unimodal", "u-shaped",
        "none", `Bounded(lower, upper)` on the curve's values, or a list of them.
    formula
        "y ~ x", or "y ~ x | g" for a curve in each group. A table of just x and y, in that order, needs none.
    weights
        The number of trials behind a proportion, or else precisions as in R's `lm`; or the name of their column.
    cluster, strata
        Labels, or the name of their column. Rows of one cluster may depend on each other. Clusters lie within strata.
        With either, `weights` may be sampling weights.
    smoothing
        A factor on the penalty that is chosen from the data. Above 1 it gives a smoother curve.

    Returns
    -------
    Curve or GroupedCurves
        `GroupedCurves`, which maps each group to its `Curve`, if the formula has groups.

    Examples
    --------
    >>> engel = sd.datasets.load("engel")
    >>> sd.fit_shape_regression(engel, formula="foodexp ~ income", constraint=["increasing", "concave"])
    <Curve of foodexp against income: increasing and concave, n = 235>
    """
    if isinstance(constraint, str) and "~" in constraint:
        raise ShapedensError(f"The second argument is the constraint. Pass the formula as formula={constraint!r}.")
    columns = {"weights": weights, "cluster": cluster, "strata": strata}
    arguments = {"formula": formula, "constraint": constraint, **as_written(**columns), "smoothing": smoothing}
    caller = sys._getframe(1)
    scope = ChainMap(dict(caller.f_locals), caller.f_globals)
    return regress(collected(data), Call(arguments, function="fit_shape_regression"), columns, scope)


def regress(
    data: Any, call: Call, columns: Mapping[str, Any], scope: Mapping[str, Any] | None
) -> Curve | GroupedCurves:
    """Make the fit that `call` describes. With no `scope`, its formula can only call the listed functions."""
    formula, shape, smoothing = (
        call.arguments["formula"],
        as_curve_shape(call.arguments["constraint"]),
        call.arguments["smoothing"],
    )
    factor = 1.0 if smoothing is None else positive_number("smoothing", smoothing)

    def fit(sample: Sample, own_call: Call) -> Curve:
        curve = Curve(fit_curve(sample, shape, factor, rows.trials(sample), rows.is_share), own_call)
        if not curve.converged:
            message = f"The fit has not converged: it may be off, or not exactly {shape.description}."
            warnings.warn(message, ShapedensWarning, stacklevel=4)
        return curve

    if formula is None:
        rows = gather_pairs(data, two_columns(data, **columns), **columns)
        return fit(rows.sample(), call)
    variables = evaluate_regression(formula, data, scope)
    rows, call = gather_pairs(data, variables.responses, **columns), replace(call, learnt=variables.learnt)
    if not variables.factors:
        return fit(rows.sample(), call)
    curves = GroupedCurves.of(rows, split_rows(variables.factors, len(rows)), call, fit)
    pool_dispersions(curve.estimate.fit for curve in curves.values())
    return curves
