"""The coarse solution of a large problem: its limit as the bandwidth shrinks.

A density then rises to a mode and falls from it when the gaps between its points widen outward. That is a convex
problem in the places of a few hundred knots, which finds the long moves that the SQP would take many steps over.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.arrays import Floats, Ints
from shapedens.shapes.quadratic import minimise
from shapedens.shapes.rows import ROW

_ROUNDS = 25
_FAR = 1.0  # from where a tail has moved this far, fine detail gains little
_REMOTE = 250.0  # this far from the mode, detail costs too much wherever the tail has moved at all
_RIPPLE = 0.98 * math.pi * math.sqrt(2)  # a little short, to suit the greedy search's grid too
_TILT = 3e-6  # how fast the log density falls, at least, along a tail


class Placement(NamedTuple):
    points: Floats
    core: slice  # beyond this the tails have moved far
    cost: float


def _widest_gaps(from_end: Floats) -> Floats:
    """Gaps of d ripple as exp(−2π² / d²), which their widening over the rest of the tail must outweigh."""
    return _RIPPLE / np.sqrt(np.log(300 * from_end))


def _choose_knots(points: Floats, first: int, last: int) -> Ints:
    """Steps that grow with the distance from the mode, voids aside, and shrink again toward the ends."""
    count = len(points)
    along = np.concatenate(([0], np.minimum(np.diff(points), 1.2).cumsum()))
    distances = 50 * (1.04 ** np.arange(1, math.log1p(along[-1] / 50) / math.log(1.04)) - 1)
    by_place = np.searchsorted(along, np.r_[along[first] - distances, along[last] + distances]).clip(
        0, count - 1
    )
    from_end = np.geomspace(1, count / 16, int(4 * math.log(count))) - 1
    knots = np.r_[by_place, np.linspace(0, count - 1, 17), from_end, count - 1 - from_end, first, last]
    return np.unique(np.rint(knots).astype(np.int64))


def place(
    points: Floats, weights: Floats, modes: tuple[float, float], anchored: bool, power: float
) -> Placement:
    """Make sorted points rise up to the first of `modes` and fall from the last, at least Σ w (1 + d²)^(power/2).

    If `anchored`, the points from one to the other stay at home.
    """
    count = len(points)
    first, last = (
        int(np.abs(points - mode).argmin()) if math.isfinite(mode) else (count - 1) * (mode > 0)
        for mode in modes
    )
    knots = _choose_knots(points, first, last)
    mass = np.cumsum(weights) - weights / 2
    spans, homes = np.diff(mass[knots]), points[knots]
    outward = (knots[:-1] >= last) * 1.0 - (knots[1:] <= first)  # for each span
    rank = np.arange(count - 1)
    widest = np.where(
        (rank < first) | (rank >= last),
        _widest_gaps(np.where(rank < first, rank + 1.0, count - 1.0 - rank)),
        np.inf,
    )
    longest = np.add.reduceat(widest, knots[:-1])
    knot_weights = (np.r_[spans, weights[-1]] + np.r_[weights[0], spans]) / 2
    free = ~(anchored & (knots >= first) & (knots <= last))
    closing = np.r_[0, np.minimum(np.diff(homes), longest).cumsum()]
    peak = np.searchsorted(knots, first)
    y = np.where(free, closing + homes[peak] - closing[peak], homes)
    rows, entries, limits = _gap_rows(spans, outward, longest)
    for _ in range(_ROUNDS):
        secant = knot_weights * (1 + (y - homes) ** 2) ** (power / 2 - 1)
        rows["value"] = limits + (entries * np.r_[y, 0][rows["low"][:, None] + np.arange(3)]).sum(axis=1)
        step = minimise(rows, entries.ravel(), free / secant, secant * (homes - y), 1e-7)
        y += step
        if np.abs(step).max() < 0.05:
            break
    placed = _fill_in(np.repeat(np.diff(y) / spans, np.diff(knots)), np.diff(mass), points, first, last)
    placed += y[peak] - placed[first]
    remote = (y < points[first] - _REMOTE) | (y > points[last] + _REMOTE)
    far = knots[np.abs(y - homes) > np.where(remote, 0.02, _FAR)]
    core = slice(int(far[far <= first].max(initial=-1)) + 1, int(far[far >= last].min(initial=count)))
    return Placement(placed, core, float(knot_weights @ (1 + (y - homes) ** 2) ** (power / 2)))


def _gap_rows(spans: Floats, outward: Floats, longest: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """Linear conditions on three neighbouring knots: gaps widen outward, and lie between 0 and their limit."""
    count = len(spans)
    entries, limits, used = np.zeros((count, 2, 3)), np.zeros((count, 2)), np.zeros((count, 2), bool)
    entries[:, 0, :2], limits[:, 0], used[:, 0] = (1, -1), longest, outward != 0
    share = spans[1:] / (spans[1:] + spans[:-1])
    entries[:-1, 1] = outward[:-1, None] * np.array([share, -np.ones(count - 1), 1 - share]).T
    used[:-1, 1] = (outward[:-1] == outward[1:]) & (outward[:-1] != 0)
    innermost = np.where(
        outward < 0, np.r_[outward[1:], 0] >= 0, (outward > 0) & (np.r_[0, outward[:-1]] <= 0)
    )
    entries[innermost, 0], limits[innermost, 0] = (-1, 1, 0), 0
    rows = np.zeros(used.sum(), ROW)
    rows["low"], rows["start"] = np.nonzero(used)[0], 3 * np.arange(len(rows))
    rows["high"] = np.minimum(rows["low"] + 3, count + 1)
    return rows, entries[used], limits[used]


def _fill_in(gap_per_mass: Floats, masses: Floats, points: Floats, first: int, last: int) -> Floats:
    """Points from 0, spaced as evenly between knots as a falling density allows."""
    gaps = np.diff(points)
    for side in (np.arange(first - 1, -1, -1), np.arange(last, len(gaps))):
        inward = (np.maximum.accumulate(np.maximum(gap_per_mass[side], 1e-12)) * masses[side])[::-1]
        # A gap that is the widest for k points from the end must be preceded by one fit for k + 1.
        from_end = np.arange(1.0, len(side) + 1)
        wide = np.flatnonzero(inward > 0.9)
        room = np.exp((_RIPPLE / inward[wide]) ** 2) / 300 - from_end[wide]
        inward[wide] = _widest_gaps(np.maximum.accumulate(np.maximum(room, 0)) + from_end[wide])
        tilt = np.exp(_TILT * inward.cumsum()) / masses[side][::-1]
        gaps[side] = (np.minimum.accumulate(inward * tilt) / tilt)[::-1]
    return np.concatenate(([0], gaps.cumsum()))
