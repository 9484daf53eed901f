"""The table of rules for a fixed bandwidth, which is the standard deviation of every kernel."""

from collections.abc import Callable
from typing import NamedTuple

from shapedens.base.errors import match_name, positive_number
from shapedens.base.notes import Topic
from shapedens.data.recording.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import Unimodal
from shapedens.tuning import classical
from shapedens.tuning.cross_validation import FEWEST_POINTS, FitAt, cross_validated
from shapedens.tuning.pair_sums import PairSums
from shapedens.tuning.shape import shape_rule


class Bandwidth(NamedTuple):
    value: float  # after `adjust`
    rule: str | None  # None for a number that was given
    notes: tuple[str, ...] = ()  # sentences for a summary


class Rule(NamedTuple):
    choose: Callable[..., float]
    follows_detail: bool = True  # and so would take rounding for structure
    constrained: bool = False  # also takes the constraint and `fit_at`
    fewest_points: int = 2


RULES = {
    "shape": Rule(shape_rule, constrained=True),
    "cv": Rule(cross_validated, constrained=True, fewest_points=FEWEST_POINTS),
    "SJ": Rule(classical.sheather_jones),
    "ucv": Rule(classical.unbiased_cv),
    "nrd0": Rule(classical.nrd0, follows_detail=False),
    "nrd": Rule(classical.nrd, follows_detail=False),
    "normal": Rule(classical.normal_scale, follows_detail=False),
}
DEFAULT_RULE = "shape"


def as_rule(bandwidth: object) -> float | str:
    if isinstance(bandwidth, str):
        return match_name("bandwidth", bandwidth, RULES)
    return positive_number("bandwidth", bandwidth)


def choose_bandwidth(
    data: Sample,
    rule: float | str | None,
    adjust: float = 1.0,
    constraint: Constraint | None = None,
    fit_at: FitAt | None = None,
) -> Bandwidth:
    """Apply a rule, or the default one for None. `fit_at(sample, h)` is the constrained fit."""
    if rule is not None and not isinstance(rule, str):
        return Bandwidth(rule * adjust, None)
    name = rule or DEFAULT_RULE
    if 2 <= len(data) < RULES[name].fewest_points:
        note = f"The rule {name!r} needs {RULES[name].fewest_points} values, so {DEFAULT_RULE!r} was used."
        fallback = choose_bandwidth(data, DEFAULT_RULE, adjust, constraint)
        return fallback._replace(notes=(note, *fallback.notes))
    constraint = constraint or Unimodal()
    sums = PairSums(data, constraint.bounds) if RULES[name].constrained else PairSums(data)
    value = sums.unit * RULES[name].choose(sums, *((constraint, fit_at) if RULES[name].constrained else ()))
    floor, notes = SMOOTHING_STEPS * data.recording.step, []
    rounded = f"The data appear to be rounded to steps of {data.recording.step:.4g}"
    if value < floor and RULES[name].follows_detail:
        notes.append(
            f"{rounded}. The rule's bandwidth, {value:.4g}, would show them as ripples, so it was raised "
            f"to {floor:.4g}. R's rules make no such allowance."
        )
        value = floor
    elif max(value, adjust * value) < floor:
        notes.append(f"{rounded}, which a bandwidth below {floor:.4g} shows as ripples.")
    return Bandwidth(adjust * value, name, tuple(map(Topic.ROUNDING.note, notes)))
