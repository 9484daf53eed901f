"""Better calls to suggest. Each candidate is run on the data, and is offered only if it cures the trouble."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.estimation.estimator import Estimator
from shapedens.report import SEED
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.facts import FAR, Facts, notable_peaks
from shapedens.spec.constraints import CONSTRAINTS
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import Bounded, Modes

_MOST_REFITS = 12  # groups on which a candidate is tried
Candidate = tuple[str, dict[str, Any]]  # words that complete "A fit ...", and the arguments to change


@dataclass(frozen=True)
class Trouble:
    """A caution about the fits at `positions`, with what might cure it and how to tell that it did."""

    text: str
    positions: Sequence[int]
    candidates: Callable[[Analysis], Iterator[Candidate]]
    is_cured: Callable[[Facts, Facts], bool]

    def remedy(self, analysis: Analysis) -> Candidate | None:
        """The first candidate that cures at least half of the fits that it is tried on."""
        troubled = [analysis.facts[j] for j in self.positions[:_MOST_REFITS]]
        for words, changes in self.candidates(analysis):
            with contextlib.suppress(ShapedensError):
                estimator = analysis.subject.call.estimator(**changes)
                cured = [self.is_cured(fit, Facts(estimator.fit(fit.sample, SEED))) for fit in troubled]
                if 2 * sum(cured) >= len(cured):
                    return words, changes
        return None


def _reshaped(estimator: Estimator, shapes: Sequence[Constraint], lower: float = -math.inf) -> dict[str, Any]:
    """Other kernel shapes within the same bounds, or above `lower`."""
    bounds = max(estimator.constraint.bounds[0], lower), estimator.constraint.bounds[1]
    parts = [*shapes, Bounded(*bounds)] if any(map(math.isfinite, bounds)) else list(shapes)
    return {"constraint": parts if len(parts) > 1 else parts[0]} | ({} if estimator.uses_kernel else {"method": None})


def counted_modes(analysis: Analysis) -> Iterator[Candidate]:
    count = max(analysis.peak_counts.values())
    yield f"that allows {count} peaks", _reshaped(analysis.fits[0].estimator, [Modes(count)])


def has_more_modes(before: Facts, after: Facts) -> bool:
    return len(notable_peaks(after.estimate.working.density)) > len(notable_peaks(before.estimate.working.density))


def looser_shapes(analysis: Analysis) -> Iterator[Candidate]:
    estimator = analysis.fits[0].estimator
    if estimator.constraint != CONSTRAINTS["unimodal"]:
        yield "that assumes only a single peak", _reshaped(estimator, [CONSTRAINTS["unimodal"]])
    yield "that assumes no shape", _reshaped(estimator, [CONSTRAINTS["none"]])


def follows_the_data(before: Facts, after: Facts) -> bool:
    return after.misfit is None and after.gap < 0.75 * before.gap


def adaptive_kernels(analysis: Analysis) -> Iterator[Candidate]:
    if analysis.fits[0].estimator.bandwidth is not None:
        yield "whose smoothing adapts to the data", {"bandwidth": None}


def moves_nothing_far(_: Facts, after: Facts) -> bool:
    return after.movement is None or not after.movement.beyond(FAR)


def bound_at_zero(analysis: Analysis) -> Iterator[Candidate]:
    estimator = analysis.fits[0].estimator
    shapes = [part for part in estimator.constraint.parts if not isinstance(part, Bounded)]
    yield (
        "with a bound at zero",
        _reshaped(estimator, shapes if estimator.uses_kernel else [CONSTRAINTS["unimodal"]], 0),
    )


def stays_positive(_: Facts, after: Facts) -> bool:
    return after.mass_below_zero < 1e-9
