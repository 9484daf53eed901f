"""Shrinking a band to the curves of the right shape that fit inside it.

If the true density has the shape and lies in the band, it lies in the smaller band too, so coverage is kept.
Each step returns new limits; limits that cross mean that no such curve fits.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import Symmetric, Unimodal
from shapedens.spec.constraints.likelihood import Decreasing, Increasing, Lipschitz, LogConcave

Limits: TypeAlias = tuple[Floats, Floats]


def tighten(constraint: Constraint, x: Floats, lower: Floats, upper: Floats) -> Limits | None:
    """The tighter limits at sorted places `x`, or None if no curve of the shape fits. `upper` may be inf."""
    for part in constraint.parts:
        if type(part) in _STEPS:
            lower, upper = _STEPS[type(part)](part, x, lower, upper)
            if _cross(lower, upper):
                return None
    if constraint.max_modes is not None:
        lower, upper = _few_modes(constraint.max_modes, lower, upper)
    return None if _cross(lower, upper) else (lower, upper)


def _cross(lower: Floats, upper: Floats) -> bool:
    return bool(np.any(lower > upper * (1 + 1e-9)))


def _reachable(phases: int, lower: Floats, upper: Floats) -> Limits:
    """At each place, the heights at which a curve from the left can arrive in each phase.

    Even phases rise and odd ones fall. Where a curve cannot arrive, the limits are (inf, −inf).
    """
    lows, highs = [[-math.inf] * phases], [[math.inf] * phases]
    for floor, ceiling in zip(lower.tolist(), upper.tolist(), strict=True):
        low_row, high_row = [], []
        lowest, highest = math.inf, -math.inf  # at the last place, in any phase so far
        for phase in range(phases):
            lowest, highest = min(lowest, lows[-1][phase]), max(highest, highs[-1][phase])
            low, high = (floor, min(ceiling, highest)) if phase % 2 else (max(floor, lowest), ceiling)
            possible = low <= high and lowest <= highest
            low_row.append(low if possible else math.inf)
            high_row.append(high if possible else -math.inf)
        lows.append(low_row)
        highs.append(high_row)
    return np.array(lows[1:]), np.array(highs[1:])


def _few_modes(modes: int, lower: Floats, upper: Floats) -> Limits:
    """A height is possible where a curve from the left meets one from the right in no earlier phase."""
    phases = 2 * modes
    left_low, left_high = _reachable(phases, lower, upper)
    right_low, right_high = (limit[::-1, ::-1] for limit in _reachable(phases, lower[::-1], upper[::-1]))
    lows = np.maximum(left_low[:, :, None], right_low[:, None, :])
    highs = np.minimum(left_high[:, :, None], right_high[:, None, :])
    meet = (lows <= highs) & np.triu(np.ones((phases, phases), dtype=bool))
    return lows.min((1, 2), where=meet, initial=np.inf), highs.max((1, 2), where=meet, initial=-np.inf)


def _peak_at(mode: float | None, x: Floats, lower: Floats, upper: Floats) -> Limits:
    if mode is None:
        return lower, upper
    split = np.searchsorted(x, mode)
    most, least = np.maximum.accumulate, np.minimum.accumulate
    return (
        np.r_[most(lower[:split]), most(lower[split:][::-1])[::-1]],
        np.r_[least(upper[:split][::-1])[::-1], least(upper[split:])],
    )


def _symmetric(shape: Symmetric, x: Floats, lower: Floats, upper: Floats) -> Limits:
    """The limits that hold about the given centre, or about any centre that is possible."""
    known = np.isfinite(upper)
    x_known, lower_known, upper_known = x[known], lower[known], upper[known]
    centers = [shape.center]
    if shape.center is None:
        # Each side of the centre holds half of the mass, and what is known leaves out little of it.
        least, most = (np.cumsum(limit * np.gradient(x_known)) for limit in (lower_known, upper_known))
        ranks = np.arange(len(x_known))
        tried = np.arange(0, ranks[-1], 0.25)
        least_left, most_left = np.interp(tried, ranks, least), np.interp(tried, ranks, most)
        balanced = np.maximum(least_left, least[-1] - least_left) < 0.55
        balanced &= np.minimum(most_left, most[-1] - most_left) > 0.35
        centers = np.interp(tried[balanced], ranks, x_known).tolist()
    lowest, highest = np.full(len(x), np.inf), np.full(len(x), -np.inf)
    for center in np.array(centers):
        low = np.maximum(lower, np.interp(2 * center - x, x_known, lower_known, 0, 0))
        high = np.minimum(upper, np.interp(2 * center - x, x_known, upper_known, np.inf, np.inf))
        if not _cross(low, high):
            lowest, highest = np.minimum(lowest, low), np.maximum(highest, high)
    return lowest, highest


def _lipschitz(shape: Lipschitz, x: Floats, lower: Floats, upper: Floats) -> Limits:
    """A κ chosen from the data is a smoothing parameter, not a fact about the truth, and is not used."""
    if shape.kappa is None:
        return lower, upper
    scale = float(np.ravel(shape.scale or 1.0)[0])
    rises = (shape.kappa / scale / scale * np.diff(x)).tolist()
    low, high = lower.copy(), upper.copy()
    for left in (*range(len(rises)), *reversed(range(len(rises)))):
        for here, there in ((left, left + 1), (left + 1, left)):
            low[here] = max(low[here], low[there] - rises[left])
            high[here] = min(high[here], high[there] + rises[left])
    return low, high


def _log_concave(_: LogConcave, x: Floats, lower: Floats, upper: Floats) -> Limits:
    """The log lies above every chord between lower limits, and below each line from a lower past an upper."""
    held = np.flatnonzero(lower > 0)
    logs = np.log(lower[held])
    low, high = lower.copy(), upper.copy()
    for rank, first in enumerate(held[:-1]):
        slopes = np.full(len(x), -np.inf)
        slopes[held[rank + 1 :]] = (logs[rank + 1 :] - logs[rank]) / (x[held[rank + 1 :]] - x[first])
        steepest = np.maximum.accumulate(slopes[:first:-1])[::-1]
        chords = np.exp(logs[rank] + steepest * (x[first + 1 :] - x[first]))
        low[first + 1 :] = np.maximum(low[first + 1 :], chords)
    for pivot in np.flatnonzero(np.isfinite(upper) & (upper > 0)):
        for distance in (x - x[pivot], x[pivot] - x):
            behind, ahead = distance[held] < 0, distance > 0
            if behind.any():
                slope = np.min((logs[behind] - math.log(upper[pivot])) / distance[held][behind])
                line = upper[pivot] * np.exp(np.minimum(slope * distance[ahead], 100))
                high[ahead] = np.minimum(high[ahead], line)
    return low, high


# Shapes that say more than how many modes there are.
_STEPS: dict[type, Callable[[Any, Floats, Floats, Floats], Limits]] = {
    Unimodal: lambda shape, *band: _peak_at(shape.mode, *band),
    Decreasing: lambda _, *band: _peak_at(-math.inf, *band),
    Increasing: lambda _, *band: _peak_at(math.inf, *band),
    Symmetric: _symmetric,
    Lipschitz: _lipschitz,
    LogConcave: _log_concave,
}
