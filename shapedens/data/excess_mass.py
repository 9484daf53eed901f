"""The excess mass statistic of Müller and Sawitzki (1991), exactly, for any number of modes.

The data are a row of gaps between neighbouring values, each with a mass and a width. At a level λ
of the density, the *excess mass* E_k(λ) is the most that k disjoint intervals can hold above that level:

    E_k(λ) = max Σ (mass − λ · length) over k intervals.

A density with k modes has no use for one more interval, so the evidence for another mode is what it would gain:

    Δ_k = max over λ of E_{k+1}(λ) − E_k(λ).

Δ_1 is twice Hartigan's dip. Each choice of intervals is a line in λ, so E_k is convex and piecewise linear. Between
two levels, E_{k+1} lies under its chord and E_k above its two tangents. That bounds the gain there, and the search
looks only where the bound exceeds the best gain so far. Some tens of levels settle the maximum exactly.
"""

import math
from bisect import bisect
from functools import partial

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.base.jit import compiled, lean

_DEPTH = 1100  # each split quarters (span of levels) × (span of slopes), so floating point ends it before this
_ROUNDING = 1e-14
_SPLIT_PRECISION = 1e-3
# The best excess mass so far and its intervals' length, and the same with the last interval still open.
_State = tuple[float, float, float, float]


def excess_mass(masses: Floats, widths: Floats, modes: int) -> float:
    """Δ_k of a row of gaps, for k = `modes`."""
    return _largest_gain(masses, widths, modes, (0.0, math.inf), *_work_space(masses))


def reaches(masses: Floats, widths: Floats, modes: int, observed: float, spans: Ints | None = None) -> Mask:
    """For each row of `widths`, whether Δ_k is at least `observed`. That takes fewer levels than Δ_k itself.

    `spans` limits each row to the gaps from its first entry up to its second.
    """
    threshold = observed * (1 - 1e-9) - 2 * _ROUNDING
    spans, gains = np.tile([0, len(masses)], (len(widths), 1)) if spans is None else spans, np.empty(len(widths))
    _search(masses, widths, spans, modes, (threshold, threshold), *_work_space(masses), gains)
    return gains >= threshold


def split_excess_mass(masses: Floats, widths: Floats, modes: int, floor: float) -> float:
    """The largest Δ_1 in any of k stretches, when the gaps are split so as to make it least; at least `floor`.

    Δ_k sees k + 1 modes only if one level passes through them all. This sees them at any heights. A stretch's Δ_1
    never falls as it grows, so k stretches can stay under a limit if they do when each is made as long as it can be.
    """

    def suffice(limit: float) -> bool:
        def is_over(first: int, stop: int) -> bool:
            return bool(reaches(masses[first:stop], widths[None, first:stop], 1, limit)[0])

        first = 0
        for _ in range(modes - 1):
            first += bisect(range(first + 1, len(masses) + 1), False, key=partial(is_over, first))
        return not is_over(first, len(masses))

    low = max(floor, 1e3 * _ROUNDING)
    if modes == 1 or suffice(low * (1 + _SPLIT_PRECISION)):
        return floor
    high = excess_mass(masses, widths, 1)
    while high > low * (1 + _SPLIT_PRECISION):
        limit = math.sqrt(low * high)
        low, high = (low, limit) if suffice(limit) else (limit, high)
    return low


def _work_space(masses: Floats) -> tuple[Floats, Floats]:
    return np.empty((2, len(masses))), np.empty((_DEPTH, 4))


@lean
def _extended(state: _State, fresh: float, fresh_length: float, excess: float, width: float) -> _State:
    """After one more gap, which continues the open interval or starts one after the best of one fewer, `fresh`."""
    best, length, running, running_length = state
    running_length = (fresh_length if fresh > running else running_length) + width
    running = (fresh if fresh > running else running) + excess
    return running if running > best else best, running_length if running > best else length, running, running_length


@lean
def _best_intervals(
    masses: Floats, widths: Floats, modes: int, level: float, table: Floats
) -> tuple[float, float, float]:
    """E_k at `level`, the total length of its intervals, and E_{k+1}.

    Each pass allows one more interval. After it, column i of `table` has the best excess mass among the gaps
    before i, and its length. The first two passes run side by side, and for one mode they need no table.
    """
    fewer = more = (0.0, 0.0, 0.0, 0.0)
    for i in range(len(masses)):
        if modes > 1:
            table[0, i], table[1, i] = more[0], more[1]
        more = _extended(more, fewer[0], fewer[1], masses[i] - level * widths[i], widths[i])
        fewer = _extended(fewer, 0.0, 0.0, masses[i] - level * widths[i], widths[i])
    for _ in range(modes - 1):
        fewer, more = more, (0.0, 0.0, 0.0, 0.0)
        for i in range(len(masses)):
            fresh, fresh_length = table[0, i], table[1, i]
            table[0, i], table[1, i] = more[0], more[1]
            more = _extended(more, fresh, fresh_length, masses[i] - level * widths[i], widths[i])
    return fewer[0], fewer[1], more[0]


@compiled
def _largest_gain(
    masses: Floats, widths: Floats, modes: int, sought: tuple[float, float], table: Floats, pending: Floats
) -> float:
    """Δ_k, if it lies in the range `sought`. Lesser gains are not looked for, and a greater one ends the search.

    The search moves from level 0 upward. `pending` holds the higher levels that were tried, the nearest last,
    each with the mass and length of its best k intervals, and its E_{k+1}.
    """
    low = low_mass = low_length = gain = 0.0
    for i in range(len(masses)):
        low_mass += masses[i]
        low_length += widths[i]
    low_more, top = low_mass, 0
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = math.inf, 0.0, 0.0, 0.0
    while top >= 0 and gain < sought[1]:
        high, high_mass, high_length, high_more = pending[top, 0], pending[top, 1], pending[top, 2], pending[top, 3]
        level = (low_mass - high_mass) / (low_length - high_length)  # where the tangents cross
        chord = low_more + (high_more - low_more) * (level - low) / (high - low)
        bound = chord - (high_mass - level * high_length)
        if (low < level) & (level < high) & (bound > gain + _ROUNDING) & (bound >= sought[0]) & (top + 1 < _DEPTH):
            fewer, length, more = _best_intervals(masses, widths, modes, level, table)
            gain = max(gain, more - fewer)
            top += 1
            pending[top, 0], pending[top, 1] = level, fewer + level * length
            pending[top, 2], pending[top, 3] = length, more
        else:
            low, low_mass, low_length, low_more = high, high_mass, high_length, high_more
            top -= 1
    return gain


@compiled
def _search(
    masses: Floats,
    widths: Floats,
    spans: Ints,
    modes: int,
    sought: tuple[float, float],
    table: Floats,
    pending: Floats,
    out: Floats,
) -> None:
    for row in range(len(widths)):
        first, stop = spans[row, 0], spans[row, 1]
        out[row] = _largest_gain(masses[first:stop], widths[row][first:stop], modes, sought, table, pending)
