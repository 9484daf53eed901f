"""Sentences for a summary, on what the recording of a sample may hide."""

from collections.abc import Iterator

import numpy as np

from shapedens.base.notes import Topic
from shapedens.data.sample import Sample

# How far from the rest a missing code lies, in units of their central 98%. One made of nines need not lie as far.
_FAR, _FAR_FOR_NINES = 1.0, 0.1
_FEW = 0.05


def recording_cautions(sample: Sample) -> tuple[str, ...]:
    """Reasons to state the data differently: codes among the atoms, and weights that may be counts."""
    return (*_codes(sample), *_whole_weights(sample), *_negative_times(sample))


def _number(value: float) -> str:
    return f"{value:,.10g}".replace("-", "−")


def _codes(sample: Sample) -> Iterator[str]:
    """Atoms that may not be measurements at all: codes for a missing value, and top codes."""
    rest = sample.continuous
    if sample.recording.at_atom is None or rest is None:
        return
    least, greatest = rest.points.ordered[[0, -1]]
    span = np.ptp(rest.with_columns(low=None, high=None).rows.quantile([0.01, 0.99]))
    for place in sample.recording.atoms.points[sample.recording.atoms.points != 0]:
        apart, is_nines = max(least - place, place - greatest), set(f"{abs(place):.10g}") <= set("9.")
        if apart > (_FAR_FOR_NINES if is_nines else _FAR) * span or place < 0 <= least:
            yield Topic.MISSING_CODE.note(
                f"The value {_number(place)} lies apart from the rest and may be a code for a missing value, which "
                f"would distort every figure. To leave it out, read the file with --na={place:.10g}."
            )
        elif place > greatest:
            yield Topic.TOP_CODE.note(
                f"The greatest value, {_number(place)}, may be a top code. That is censoring: it would stand for "
                "anything above it, and the mean and the upper quantiles would be too low. If so, state it with Surv."
            )


def _negative_times(sample: Sample) -> Iterator[str]:
    """A few negative values among times are more likely errors than a scale with no floor."""
    rows = sample.rows
    if rows.origin.may_be_censored and 0 < (count := np.count_nonzero(rows.values < 0)) <= max(_FEW * len(rows), 1):
        first = rows.labels()[rows.values.argmin()]
        yield Topic.NEGATIVE_TIMES.note(
            f"Of {len(rows):,} values, {count:,} {'is' if count == 1 else 'are'} negative, such as "
            f"{_number(rows.values.min())} in row {first}, and so the estimate extends below 0. If they are times or "
            "amounts, check those rows."
        )


def heaping_notes(sample: Sample) -> Iterator[str]:
    if heaping := sample.recording.heaping:
        yield Topic.HEAPS.note(
            f"The data show heaping: {heaping.description}. A heap stands for a wider cell, and is no mode."
        )


def _whole_weights(sample: Sample) -> Iterator[str]:
    rows = sample.rows
    if (
        rows.origin.has_whole_weights
        and rows.given_weights is not None
        and rows.unit is None
        and len(rows.cells.counts) == len(rows)
    ):
        yield Topic.WHOLE_WEIGHTS.note(
            f"The weights are whole numbers on distinct values, and were taken as sampling weights of {len(sample):,} "
            "observations. If they say how often each value occurred, pass them as counts instead."
        )
