"""Finding atoms: values that hold probability of their own, such as zeros, a top code or a code for missing.

An atom has several times the rows that the resolution of the recording explains. What it explains is read from the
value's rivals: its nearest neighbours, and at a heap the nearest values that are as round.
"""

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.recording.ties import Rounding
from shapedens.data.tally import CellTally

FEWEST_ROWS = 5
_LEAST_SHARE = 0.005  # unless it towers over its neighbours at an end
_RATIO, _RATIO_AT_AN_END = 5.0, 2.5
_BEYOND_AN_END = 0.1  # of a value's own count: the most that may lie further out
_RIVALS, _PEERS = 5, 2  # on each side: neighbours, and values that are as round
_STEEPEST_CLIMB = 2.0
# Ratios of gaps are set off the simple fractions that a lattice gives, where round-off would decide.
_APART = 5.01  # a gap this many times the next ones cuts a value off from its neighbours
_LONGEST_SCALE = 11  # points of a rating scale
_MOST_ALIKE, _ABOVE_THOSE = 5, 4  # more spikes than this, all of a size, are duplicates or some kind of rounding


def find_atoms(cells: CellTally, rounding: Rounding) -> Floats:
    exact = cells.low == cells.high
    values, counts = cells.low[exact], cells.counts[exact]
    if counts.max(initial=0) < FEWEST_ROWS:
        return np.empty(0)
    return values[_are_atoms(values, counts, rounding, bool(exact.all()))]


def _are_atoms(values: Floats, counts: Floats, rounding: Rounding, are_all: bool) -> Mask:
    """Which of some sorted distinct values are atoms, given their counts and whether they `are_all` of the data."""
    is_atom = counts >= FEWEST_ROWS
    if len(values) <= 2:
        return np.full(len(values), True)
    # Most values fail against the plain count next door, which spares them the closer look.
    gaps = np.diff(values)
    beside = np.where(gaps <= _APART * gaps.min(), [counts[1:], counts[:-1]], 0)
    is_atom &= counts >= _RATIO_AT_AN_END * np.maximum(np.append(beside[0], 0), np.append(0, beside[1]))
    if not is_atom.any():
        return is_atom
    levels = np.full(len(values), -1)
    if (heaping := rounding.heaping) is not None:
        levels[np.searchsorted(values, heaping.values)] = heaping.levels
    by_chance = 1 + counts[~is_atom & (counts > 1)].sum() / max(counts[~is_atom].sum(), 1)  # 2 where all are tied
    spikes = np.sort(counts[is_atom & (levels < 0)])
    least = max(
        _LEAST_SHARE * counts.sum(), _ABOVE_THOSE * spikes[-_MOST_ALIKE - 1] if len(spikes) > _MOST_ALIKE else 0
    )
    below = counts.cumsum() - counts
    is_end = np.minimum(below, counts.sum() - below - counts) <= _BEYOND_AN_END * counts
    is_atom &= is_end | (counts >= least)
    for at in np.flatnonzero(is_atom).tolist():
        explained = _explained(values, counts, at, by_chance)
        if counts[at] < least:  # a cap may hold few rows, but far more than any value near it
            explained = (
                _ABOVE_THOSE
                * counts[np.r_[max(at - _RIVALS, 0) : at, at + 1 : min(at + _RIVALS + 1, len(values))]].max()
            )
        if levels[at] >= 0:
            peers = np.flatnonzero(levels >= levels[at])
            rank = int(np.searchsorted(peers, at))
            nearest = peers[max(rank - _PEERS, 0) : rank + _PEERS + 1]
            explained = max(explained, _explained_by_heaps(values, counts, at, nearest[nearest != at], is_end[at]))
        ratio = _RATIO_AT_AN_END if is_end[at] else _RATIO
        is_atom[at] = counts[at] >= ratio * (explained + np.sqrt(explained) - 1)
        if are_all and _is_rating_scale(gaps, counts):
            is_atom[at] &= gaps[max(at - 1, 0) : at + 1].min() > 2.01 * np.median(gaps)
    return is_atom


def _is_rating_scale(gaps: Floats, counts: Floats) -> bool:
    """Few values, which are evenly spaced or mostly tied. A handful of measurements beside a spike is neither."""
    is_short = len(counts) <= _LONGEST_SCALE and counts.max() < 0.9 * counts.sum()
    return is_short and bool(gaps.min() > 0.99 * np.median(gaps) or np.median(counts) > 1)


def _explained_by_heaps(values: Floats, counts: Floats, at: int, peers: Ints, is_end: bool) -> float:
    """The most rows that heaps as round explain. A heap is fed by the data around it, which thin out at an end."""
    if not len(peers) or not is_end:
        return np.sort(np.append(counts[peers], [0, 0]))[-1 - (len(peers) > 2)]
    reach = np.abs(values[peers] - values[at]).min() / 2.01
    own, *others = (counts[np.abs(values - values[j]) < reach].sum() - counts[j] for j in (at, *peers))
    return np.max(counts[peers] * np.minimum(2 * (own + 1) / np.add(others, 1), 1))


def _explained(values: Floats, counts: Floats, at: int, least: float) -> float:
    """The most rows that rivals explain. Counts that climb toward the value are taken to climb on, and faster."""
    most = 1.0
    for side in (slice(at, at + _RIVALS + 1), slice(at, at - _RIVALS - 1 if at > _RIVALS else None, -1)):
        gaps, rivals = np.abs(np.diff(values[side])), counts[side][1:]
        if len(rivals) == 1 or (len(rivals) and gaps[0] <= _APART * gaps[1:].max()):
            climb = (rivals[0] + 1) / (rivals[1] + 1) if len(rivals) > 1 and gaps[0] <= 1.51 * gaps[1] else 1
            most = max(most, least, rivals.max(), rivals[0] * min(climb**2, _STEEPEST_CLIMB))
    return most
