"""Undoing rounding: tied values are spread evenly over the cell that they were rounded into."""

from dataclasses import dataclass

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class UntiedSample:
    """A sorted sample without ties."""

    values: Floats
    weights: Floats  # of mean 1
    cells: Floats  # the width over which each value's ties were spread; 0 if it had none
    is_corner: Mask  # False where a value lies evenly between its neighbours only because it was spread
    notes: tuple[str, ...] = ()


def untie(values: Floats, weights: Floats, counts: Ints, step: float, bounds: tuple[float, float]) -> UntiedSample:
    """Spread the ties among sorted values, which come in runs of `counts` and were rounded to about `step`."""
    closes = np.zeros(len(values), dtype=bool)
    closes[np.cumsum(counts) - 1] = True
    if closes.all():
        return UntiedSample(values, weights, np.zeros(len(values)), closes)

    distinct = values[closes]
    below, above = _half_cells(np.diff(distinct), step)
    low, high = np.maximum(distinct - below, bounds[0]), np.minimum(distinct + above, bounds[1])
    low, width = np.where(counts > 1, low, distinct), np.where(counts > 1, high - low, 0.0)
    cumulative = np.cumsum(weights)
    before = np.r_[0, cumulative[closes][:-1]]
    masses = np.add.reduceat(weights, np.cumsum(counts) - counts)
    shares = ((cumulative - weights / 2 - before.repeat(counts)) / masses.repeat(counts)).clip(0, 1)
    cells = width.repeat(counts)
    note = (
        f"The data hold ties ({counts[counts > 1].sum():,} of {len(values):,} values), which were taken for "
        "rounding and spread evenly over their cells."
    )
    spread = np.maximum.accumulate(low.repeat(counts) + shares * cells)
    return UntiedSample(spread, weights, cells, closes | (np.diff(spread, prepend=-np.inf) > cells), (note,))


def _half_cells(gaps: Floats, step: float) -> tuple[Floats, Floats]:
    """How far each distinct value's cell reaches below and above it."""
    if step > 0 and gaps.min() > 0.99 * step:
        return np.full(len(gaps) + 1, step / 2), np.full(len(gaps) + 1, step / 2)
    # Uneven steps, as after a logarithm: halfway to each neighbour, but not far into an empty stretch.
    below, above = np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]
    if len(gaps) > 1:
        below[0] = above[0] = min(gaps[0], 2 * gaps[1])
        below[-1] = above[-1] = min(gaps[-1], 2 * gaps[-2])
    return np.minimum(below, 2 * above) / 2, np.minimum(above, 2 * below) / 2
