"""Sentences for a summary, on how a sample was recorded and what was done about it."""

from collections.abc import Iterator

import numpy as np

from shapedens.data.sample import Sample

# How far from the rest a missing code lies, in units of their central 98%. One made of nines need not lie as far.
_FAR, _FAR_FOR_NINES = 1.0, 0.1


def recording_notes(sample: Sample) -> tuple[str, ...]:
    """What a reader should know of atoms, heaping, censoring and brackets, and then the cautions."""
    return (*atom_notes(sample), *heaping_notes(sample), *interval_notes(sample), *recording_cautions(sample))


def recording_cautions(sample: Sample) -> tuple[str, ...]:
    """Those of the notes that may call for the data to be stated differently."""
    return (*code_notes(sample), *weight_notes(sample))


def _number(value: float) -> str:
    return f"{value:,.10g}".replace("-", "−")


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.095 < share < 0.99 else f"{share:.1%}"


def atom_notes(sample: Sample) -> Iterator[str]:
    places, shares = sample.atoms
    if not len(places):
        return
    each = [f"{_number(place)} ({_percent(share)})" for place, share in zip(places, shares, strict=True)]
    listed = each[0] if len(each) == 1 else f"{', '.join(each[:-1])} and {each[-1]}"
    masses = {1: "a point mass", 2: "two point masses", 3: "three point masses"}.get(len(each), "point masses")
    rest = sample.continuous
    if rest is None:
        yield f"The data are just {masses}, at {listed}. There is no density to shape, and no test of modes applies."
        return
    yield (
        f"The data have {masses} at {listed}, kept as {'an atom' if len(each) == 1 else 'atoms'}. "
        f"The curve and its shape describe the other {_percent(1 - shares.sum())}."
    )


def code_notes(sample: Sample) -> Iterator[str]:
    """Atoms that may not be measurements at all: codes for a missing value, and top codes."""
    rest = sample.continuous
    if sample.at_atom is None or rest is None:
        return
    least, greatest = rest.ordered[[0, -1]]
    span = np.ptp(rest.with_values(rest.values).quantile([0.01, 0.99]))
    for place in sample.atoms.points[sample.atoms.points != 0]:
        apart, is_nines = max(least - place, place - greatest), set(f"{abs(place):.10g}") <= set("9.")
        if apart > (_FAR_FOR_NINES if is_nines else _FAR) * span or place < 0 <= least:
            yield (
                f"The value {_number(place)} lies apart from the rest and may be a code for a missing value. If so, "
                f"mark it as missing: --na={place:.10g} in the command, or na= in read_table."
            )
        elif place > greatest:
            yield (
                f"The greatest value, {_number(place)}, may be a top code. That is censoring: it would stand for "
                "anything above it, and the mean and the upper quantiles would be too low. If so, state it with Surv."
            )


def heaping_notes(sample: Sample) -> Iterator[str]:
    if sample.heaping is not None:
        yield f"The data show heaping: {sample.heaping.description}. A heap stands for a wider cell, and is no mode."


def interval_notes(sample: Sample) -> Iterator[str]:
    if sample.is_exact:
        return
    low, high, counts, *_ = sample.cells
    above, below = np.isinf(high), np.isinf(low)
    kinds = {"right-censored": above, "left-censored": below, "known only by a bracket": (low < high) & ~above & ~below}
    parts = [f"{round(counts[rows].sum()):,} {kind}" for kind, rows in kinds.items() if rows.any()]
    yield f"Of {sample.nobs:,} values, there are {' and '.join(parts)}."
    first, last = sample.observed_range
    unmeasured = "The curve there is an extrapolation, and so are the mean, the SD and any quantile that falls there."
    if np.isfinite(last):
        yield (
            f"Beyond {_number(last)}, the last follow-up or the start of an open bracket, the data say only that "
            f"{_percent(sample.turnbull.masses[-1])} lies there. {unmeasured}"
        )
    if np.isfinite(first):
        yield (
            f"Below {_number(first)}, the lowest limit, the data say only that "
            f"{_percent(sample.turnbull.masses[0])} lies there. {unmeasured}"
        )


def weight_notes(sample: Sample) -> Iterator[str]:
    if sample.has_whole_weights and len(sample.cells.counts) == len(sample):
        yield (
            f"The weights are whole numbers on distinct values, and were taken as sampling weights of {len(sample):,} "
            "observations. If they say how often each value occurred, pass them as counts instead."
        )
