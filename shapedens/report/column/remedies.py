"""Better calls to suggest. Each candidate is run on the data, and is offered only if it cures the trouble."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.estimation.call import Call
from shapedens.estimation.estimator import Estimate
from shapedens.report import SEED
from shapedens.report.column.facts import Facts
from shapedens.spec.constraints import CONSTRAINTS
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import Bounded, Modes, MonotoneTails

Candidate = tuple[str, dict[str, Any]]  # the subject of a sentence, such as "Allowing 2 modes", and the arguments


def find_remedy(
    call: Call,
    troubled: Sequence[Facts],
    everyone: Sequence[Facts],
    candidates: Iterable[Candidate],
    helps: Callable[[Facts, Facts], bool],
) -> Candidate | None:
    """The first candidate that runs on `everyone`, and helps at least half of the `troubled`."""
    for words, changes in candidates:
        with contextlib.suppress(ShapedensError):
            estimator = call.estimator(**changes)
            if 2 * sum(helps(fit, Facts(estimator.fit(fit.sample, SEED))) for fit in troubled) >= len(troubled):
                for fit in set(everyone) - set(troubled):
                    estimator.fit(fit.sample, SEED)
                return words, changes
    return None


def _reshaped(estimate: Estimate, words: str, shape: Constraint) -> Candidate:
    """Another kernel shape within the same bounds."""
    lower, upper = estimate.estimator.constraint.bounds
    bounded = math.isfinite(lower) or math.isfinite(upper)
    constraint = [shape, Bounded(lower, upper)] if bounded else shape
    return words, {"constraint": constraint} | ({} if estimate.estimator.uses_kernel else {"method": None})


def _on_log_scale(estimate: Estimate) -> Iterator[Candidate]:
    """Unless the constraint names places, which would be in the wrong units."""
    estimator = estimate.estimator
    parts = [part for part in estimator.constraint.parts if part != Bounded(lower=0)]
    placeless = all(
        part in CONSTRAINTS.values() or isinstance(part, MonotoneTails) or (isinstance(part, Modes) and not part.at)
        for part in parts
    )
    if parts and placeless and not estimator.scale.name:
        rule = estimator.bandwidth if isinstance(estimator.bandwidth, str) else None
        changes = {"constraint": parts if len(parts) > 1 else parts[0], "transform": "log", "bandwidth": rule}
        yield "Imposing the shape on the log scale", changes


def more_modes(estimate: Estimate) -> Iterator[Candidate]:
    allowed = estimate.estimator.constraint.max_modes or 1
    for count in range(allowed + 1, allowed + 4):
        yield _reshaped(estimate, f"Allowing {count} modes", Modes(count))


def fits_the_modes(before: Facts, after: Facts) -> bool:
    gained = len(after.estimate.working.density.modes) > len(before.estimate.working.density.modes)
    return gained and after.misfit is None and after.gap < before.gap


def other_shapes(estimate: Estimate) -> Iterator[Candidate]:
    if estimate.estimator.constraint != CONSTRAINTS["unimodal"] and (estimate.estimator.constraint.max_modes or 1) == 1:
        yield _reshaped(estimate, "Asking only for one mode", CONSTRAINTS["unimodal"])
    yield from _on_log_scale(estimate)
    yield from more_modes(estimate)


def follows_the_data(before: Facts, after: Facts) -> bool:
    return after.misfit is None and after.gap < 0.75 * before.gap


def positive_support(estimate: Estimate) -> Iterator[Candidate]:
    estimator = estimate.estimator
    bound = Bounded(0, estimator.constraint.bounds[1])
    if estimator.uses_kernel:
        parts = [part for part in estimator.constraint.parts if not isinstance(part, Bounded)]
        yield "A bound at zero", {"constraint": [*parts, bound]}
    yield from _on_log_scale(estimate)
    changes = {"constraint": [CONSTRAINTS["unimodal"], bound]} | {"method": None}
    yield "A unimodal estimate with a bound at zero", changes


def stays_positive(_: Facts, after: Facts) -> bool:
    return after.mass_below_zero < 1e-9
