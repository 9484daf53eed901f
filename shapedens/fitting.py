"""The package's main function."""

from __future__ import annotations

import numbers
import sys
import warnings
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, ShapedensWarning, match_name
from shapedens.data.columns import collected
from shapedens.data.rows import as_atoms, as_sample, gather
from shapedens.data.sample import Sample
from shapedens.estimation.call import Call, Variable, as_written
from shapedens.estimation.estimator import Estimator, make_estimator
from shapedens.results.fit import Fit
from shapedens.results.grouped import GroupedFit
from shapedens.spec.constraints import ConstraintLike
from shapedens.spec.objectives import ObjectiveLike
from shapedens.tuning.rules import DEFAULT_RULE, RULES


def fit_shape_constrained(
    data: Any,
    constraint: ConstraintLike = "unimodal",
    method: str | None = None,
    objective: ObjectiveLike | None = None,
    *,
    formula: str | None = None,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    atoms: Any = None,
    discrete: bool | None = None,
    transform: str | None = None,
    bandwidth: float | str | None = None,
    adjust: float = 1.0,
    movable: Any = None,
    rng: Seed = None,
) -> Fit | GroupedFit:
    """Estimate a density that has a given shape.

    Parameters
    ----------
    data
        Numbers in an array, list or Series, or a table. Several columns ask for a joint density.
        Rows with missing values are dropped and counted.
    constraint
        "unimodal", "bimodal", "bell", "symmetric", "lipschitz", "decreasing", "log-concave", "smooth",
        an object such as `Modes(3)` or `Bounded(lower=0)`, or a list of kernel constraints.
    method, objective
        How the shape is imposed, and the distance that sharpening minimises. None is the constraint's
        default: "greedy+sqp" and "RC" for kernel estimators.
    formula
        The columns of a table to use: "y", "log(y) ~ 1", "y ~ g + h" (a fit for each cell), "~ y | g",
        or "x + y ~ 1" (a joint density).
    weights
        Sampling weights, or the name of their column.
    counts
        How often each row occurred, or the name of that column. The fit is that of the repeated rows.
    cluster, strata
        Labels, or the name of their column. Rows of one cluster may depend on each other. Clusters lie within strata.
    atoms
        Values that hold probability of their own, such as [0]. None finds them, and [] allows none.
    discrete
        True if the variable is a whole number, and False if whole numbers are rounded measurements.
        None takes counts and rating scales as discrete.
    transform
        "log" imposes the shape on log y, and answers in the units of y.
    bandwidth, adjust
        The kernel's standard deviation or the name of a rule for it, and a factor that multiplies it.
    movable
        True for each row that sharpening may move, or the name of such a column.
    rng
        A seed or Generator, for a method that is random.

    Returns
    -------
    Fit or GroupedFit
        A `GroupedFit`, which maps each group to its `Fit`, if the formula has groups.

    Warns
    -----
    ShapedensWarning
        If the solver stopped short of a local minimum. The estimate has the shape all the same.

    Examples
    --------
    >>> fit = sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"], "unimodal")
    >>> len(fit.modes), fit.converged
    (1, True)
    >>> list(sd.fit_shape_constrained(sd.datasets.load("airquality"), formula="wind ~ month"))
    [5, 6, 7, 8, 9]
    """
    if isinstance(constraint, str) and "~" in constraint:
        raise ShapedensError(f"The second argument is the constraint. Pass the formula as formula={constraint!r}.")
    data = collected(data)
    atoms = None if atoms is None else as_atoms(atoms)
    columns = {"weights": weights, "counts": counts, "cluster": cluster, "strata": strata, "movable": movable}
    if formula is None:
        sample = as_sample(data, atoms=atoms, discrete=discrete, **columns)
    estimator = make_estimator(constraint, method, objective, bandwidth=bandwidth, adjust=adjust, transform=transform)
    call = Call(
        {
            "formula": formula,
            "constraint": estimator.constraint,
            "method": method,
            "objective": objective,
            **as_written(**columns),
            "atoms": atoms,
            "discrete": discrete,
            "transform": transform,
            "bandwidth": estimator.bandwidth,
            "adjust": estimator.adjust,
            "rng": rng if rng is None or isinstance(rng, numbers.Integral) else Variable("rng"),
        }
    )
    if formula is None:
        return _fit_sample(sample, estimator, call, rng)
    caller = sys._getframe(1)
    return fit_formula(data, call, columns, rng, ChainMap(dict(caller.f_locals), caller.f_globals))


def fit_formula(
    data: Any, call: Call, columns: Mapping[str, Any], rng: Seed, scope: Mapping[str, Any] | None
) -> Fit | GroupedFit:
    """Fit `call`'s formula. With no `scope`, it can only name columns and call the listed functions."""
    from shapedens.data.formula.groups import split_rows
    from shapedens.data.formula.sides import evaluate_formula

    estimator = call.estimator()
    variables = evaluate_formula(call.arguments["formula"], data, scope)
    call = replace(call, learnt=variables.learnt)
    rows = gather(data, variables.responses, call.arguments["atoms"], call.arguments["discrete"], **columns)
    if not variables.factors:
        return _fit_sample(rows.sample(), estimator, call, rng)
    cells = split_rows(variables.factors, len(rows))
    return GroupedFit.of(rows, cells, call, lambda sample, own_call: _fit_sample(sample, estimator, own_call, rng))


def _fit_sample(sample: Sample, estimator: Estimator, call: Call, rng: Seed) -> Fit:
    sample = sample.without_round_off() if estimator.uses_kernel else sample  # a support must hold the values as given
    estimate = estimator.fit(sample, rng)
    if not estimate.solution.converged:
        warnings.warn(
            f"The fit{'' if call.group is None else f' for group {call.group!r}'} has not converged. It is "
            f"{estimator.constraint.description}, but a curve of that shape that is closer to the data may exist.",
            ShapedensWarning,
            stacklevel=3,
        )
    return Fit(sample, estimate, call)


def select_bandwidth(
    data: Any,
    rule: str | None = None,
    *,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    atoms: Any = None,
    constraint: ConstraintLike = "unimodal",
) -> float:
    """Choose one fixed bandwidth for a column of data.

    Parameters
    ----------
    data, weights, counts, cluster, strata, atoms
        As for `fit_shape_constrained`.
    rule
        "SJ", "nrd0", "nrd" or "ucv", as in R, or "normal" for the normal-scale rule. Two more serve the
        constrained estimate: "shape", the default, and "cv", which cross-validates it.
    constraint
        The shape that those two rules allow for.

    Returns
    -------
    float
        The kernel's standard deviation, as `fit_shape_constrained(data, bandwidth=rule)` would use it.

    Examples
    --------
    >>> round(sd.select_bandwidth(sd.datasets.load("precip")["inches"], "nrd0"), 3)
    3.848
    """
    estimator = make_estimator(constraint, bandwidth=DEFAULT_RULE if rule is None else match_name("rule", rule, RULES))
    columns = {"weights": weights, "counts": counts, "cluster": cluster, "strata": strata}
    sample = as_sample(data, atoms=atoms, discrete=False, **columns).without_round_off().continuous
    if sample is None:
        raise ShapedensError("The data are just point masses, which have no bandwidth. To smooth them, pass atoms=[].")
    if sample.dim > 1:
        raise ShapedensError(f"select_bandwidth takes one column; got {sample.dim}.")
    return estimator.fixed_smoother(estimator.stages(sample)[1]).value
