"""Choosing the kernel's standard deviation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

from shapedens.arrays import Floats
from shapedens.bandwidth import classical
from shapedens.bandwidth.sorted_sample import SortedSample
from shapedens.constraints import ConstraintLike
from shapedens.constraints.base import Constraint
from shapedens.densities.base import Univariate
from shapedens.errors import ShapedensError, match_name, positive_number

FitAt = Callable[[Floats, Floats | None, float], Univariate]


@dataclass(frozen=True)
class Bandwidth:
    value: float  # after `adjust`
    rule: str | None  # None for a number that was given
    notes: tuple[str, ...] = ()  # sentences for a summary


@dataclass(frozen=True)
class Rule:
    choose: Callable[..., float]
    adaptive: bool  # follows the data's detail, so it would take rounding for structure


RULES = {
    "SJ": Rule(classical.sheather_jones, adaptive=True),
    "ucv": Rule(classical.unbiased_cv, adaptive=True),
    "nrd0": Rule(classical.nrd0, adaptive=False),
    "nrd": Rule(classical.nrd, adaptive=False),
    "normal": Rule(classical.normal_scale, adaptive=False),
}
DEFAULT_RULE = "SJ"


def as_rule(bandwidth: object) -> float | str:
    if isinstance(bandwidth, str):
        return match_name("bandwidth", bandwidth, RULES)
    return positive_number("bandwidth", bandwidth)


def choose_bandwidth(
    values: Floats,
    weights: Floats | None,
    rule: float | str | None,
    adjust: float = 1.0,
    constraint: Constraint | None = None,
    fit_at: FitAt | None = None,
) -> Bandwidth:
    """Apply a rule, or the default one for None. `fit_at(values, weights, h)` is the constrained fit."""
    if rule is not None and not isinstance(rule, str):
        return Bandwidth(rule * adjust, None)
    name = rule or DEFAULT_RULE
    sample = SortedSample(values, weights)
    value = RULES[name].choose(sample) * sample.unit
    floor = sample.floor * sample.unit
    if value >= floor:
        return Bandwidth(adjust * value, name)
    rounded = f"The data appear to be rounded to steps of {sample.step * sample.unit:.4g}"
    if not RULES[name].adaptive:
        note = f"{rounded}, which a bandwidth below {floor:.4g} shows as ripples."
        return Bandwidth(adjust * value, name, (note,) if adjust * value < floor else ())
    note = (
        f"{rounded}. The rule's bandwidth, {value:.4g}, would show them as ripples, so it was raised "
        f"to {floor:.4g}. R's rules make no such allowance."
    )
    return Bandwidth(adjust * floor, name, (note,))


def select_bandwidth(
    data: Any, rule: str | None = None, *, weights: Any = None, constraint: ConstraintLike = "unimodal"
) -> float:
    """The bandwidth that `fit_shape_constrained` would use for one column of data.

    `rule` is "SJ", "nrd0", "nrd" or "ucv", as in R, or "normal" for the normal-scale rule.
    """
    from shapedens.estimator import make_estimator  # which imports this module
    from shapedens.input.sample import as_sample

    name = None if rule is None else match_name("rule", rule, RULES)
    estimator = make_estimator(constraint, bandwidth=name or DEFAULT_RULE)
    sample = as_sample(data, weights=weights)
    if sample.values.ndim > 1:
        raise ShapedensError(f"select_bandwidth takes one column; got {sample.values.shape[1]}.")

    def fit_at(values: Floats, weights: Floats | None, bandwidth: float) -> Univariate:
        return cast(Univariate, replace(estimator, bandwidth=bandwidth).fit(values, weights).density)

    return choose_bandwidth(sample.values, sample.weights, name, 1.0, estimator.constraint, fit_at).value
