"""Better calls to suggest. Each candidate is run on the data, and is offered only if it cures the trouble."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapedens.base.errors import ShapedensError
from shapedens.estimation.call import Call
from shapedens.estimation.estimator import Estimate, Estimator
from shapedens.report.facts import Facts
from shapedens.results.fit import SEED, Fit
from shapedens.spec.constraints import CONSTRAINTS
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import Bounded, KernelConstraint, Modes, MonotoneTails

_FEW_OUTLIERS = 5  # that a mode of their own could hold
_DEFAULT_METHOD: dict[str, Any] = {"method": None}
_NO_SHARPENING: dict[str, Any] = {"objective": None, "movable": None}


@dataclass(frozen=True)
class Candidate:
    words: str  # the subject of a sentence, such as "Allowing two modes"
    changes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Remedy:
    words: str
    call: str
    refits: list[Fit]  # of the troubled fits, in order


def find_remedy(
    call: Call,
    troubled: Sequence[Fit],
    everyone: Sequence[Fit],
    candidates: Iterable[Candidate],
    helps: Callable[[Fit, Fit], bool],
) -> Remedy | None:
    """The first candidate that runs on `everyone`, and helps at least half of the `troubled`."""
    for candidate in candidates:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                estimator = call.estimator(**candidate.changes)
                refits = [_refit(fit, estimator, candidate) for fit in troubled]
                if 2 * sum(map(helps, troubled, refits)) < len(troubled):
                    continue
                for fit in set(everyone) - set(troubled):
                    _refit(fit, estimator, candidate)
        except ShapedensError:
            continue
        return Remedy(candidate.words, call.text(**candidate.changes), refits)
    return None


def _refit(fit: Fit, estimator: Estimator, candidate: Candidate) -> Fit:
    sample, seed = fit.sample, fit.call.arguments.get("rng")
    sample = replace(sample, movable=None) if "movable" in candidate.changes else sample
    estimate = estimator.fit(sample, seed if isinstance(seed, int) else SEED)
    return Fit(sample, estimate, fit.call)


def _parts(constraint: Constraint) -> tuple[Constraint, ...]:
    return constraint.parts if isinstance(constraint, KernelConstraint) else (constraint,)


def _reshaped(estimate: Estimate, words: str, shape: Constraint) -> Candidate:
    """Another kernel shape within the same bounds."""
    lower, upper = estimate.estimator.constraint.bounds
    bounded = math.isfinite(lower) or math.isfinite(upper)
    constraint = [shape, Bounded(lower, upper)] if bounded else shape
    return Candidate(words, {"constraint": constraint} | ({} if estimate.estimator.uses_kernel else _DEFAULT_METHOD))


def _on_log_scale(estimate: Estimate) -> Iterator[Candidate]:
    """Unless the constraint names places, which would be in the wrong units."""
    estimator = estimate.estimator
    parts = [part for part in _parts(estimator.constraint) if part != Bounded(lower=0)]
    placeless = all(
        part in CONSTRAINTS.values() or isinstance(part, MonotoneTails) or (isinstance(part, Modes) and not part.at)
        for part in parts
    )
    if parts and placeless and not estimator.scale.name:
        rule = estimator.bandwidth if isinstance(estimator.bandwidth, str) else None
        changes = {"constraint": parts if len(parts) > 1 else parts[0], "transform": "log", "bandwidth": rule}
        yield Candidate("Imposing the shape on the log scale", changes)


def more_modes(estimate: Estimate) -> Iterator[Candidate]:
    allowed = estimate.estimator.constraint.max_modes or 1
    for count in range(allowed + 1, allowed + 4):
        yield _reshaped(estimate, f"Allowing {count} modes", Modes(count))


def fits_the_modes(before: Fit, after: Fit) -> bool:
    gained = len(after.estimate.working.density.modes) > len(before.estimate.working.density.modes)
    return gained and after.facts.misfit is None and after.facts.gap < before.facts.gap


def other_shapes(estimate: Estimate) -> Iterator[Candidate]:
    if estimate.estimator.constraint != CONSTRAINTS["unimodal"] and (estimate.estimator.constraint.max_modes or 1) == 1:
        yield _reshaped(estimate, "Asking only for one mode", CONSTRAINTS["unimodal"])
    yield from _on_log_scale(estimate)
    yield from more_modes(estimate)


def follows_the_data(before: Fit, after: Fit) -> bool:
    return after.facts.misfit is None and after.facts.gap < 0.75 * before.facts.gap


def gentler_tails(estimate: Estimate) -> Iterator[Candidate]:
    yield from _on_log_scale(estimate)
    yield Candidate("Adjusting the curve, with no point moved,", {"method": "adjusted"} | _NO_SHARPENING)
    movement = Facts(estimate).movement
    if movement is not None and movement.far.sum() <= _FEW_OUTLIERS:
        yield next(more_modes(estimate))


def keeps_the_tails(before: Fit, after: Fit) -> bool:
    """Whether the quantiles at the points that moved far are now at most half as far from those points."""
    movement, ordered = before.facts.movement, before.facts.sample
    assert movement is not None
    ranks = np.searchsorted(ordered.ordered, movement.before[movement.far])

    def error(facts: Facts) -> float:
        return float(np.abs(facts.density.ppf(ordered.levels[ranks]) - ordered.ordered[ranks]).sum())

    return not after.facts.moved_far and error(after.facts) < error(before.facts) / 2


def positive_support(estimate: Estimate) -> Iterator[Candidate]:
    estimator = estimate.estimator
    bound = Bounded(0, estimator.constraint.bounds[1])
    if estimator.uses_kernel:
        parts = [part for part in _parts(estimator.constraint) if not isinstance(part, Bounded)]
        yield Candidate("A bound at zero", {"constraint": [*parts, bound]})
    yield from _on_log_scale(estimate)
    changes = {"constraint": [CONSTRAINTS["unimodal"], bound]} | _DEFAULT_METHOD
    yield Candidate("A unimodal estimate with a bound at zero", changes)


def stays_positive(_: Fit, after: Fit) -> bool:
    return after.facts.mass_below_zero < 1e-9
