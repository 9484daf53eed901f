"""The coarse solution of a large problem: its limit as the bandwidth shrinks.

A density then rises to a mode and falls from it when the gaps between its points widen outward. That is a convex
problem in the places of a few hundred knots, which finds the long moves that the SQP would take many steps over.
With equal weights the result has the shape exactly. With unequal ones it ripples a little.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints, Range
from shapedens.solvers.shapes.quadratic import minimise
from shapedens.solvers.shapes.rows import ROW
from shapedens.solvers.shapes.shape import Shape
from shapedens.solvers.sharpening.problem import SharpeningProblem
from shapedens.spec.objectives import L

_ROUNDS = 25
_WIDE = 100.0  # bandwidths: from here this solution saves the SQP more than it costs
_RIPPLE = 0.98 * math.pi * math.sqrt(2)  # a little short, to suit the greedy search's grid too
_TILT = 3e-6  # how fast the log density falls, at least, along a tail
_CROWDING = 2.2  # unequal kernels must be this much closer, to be able to cancel each other's ripple


class Placement(NamedTuple):
    points: Floats
    cost: float


def is_worth_placing(problem: SharpeningProblem, shape: Shape) -> bool:
    points = problem.points
    if shape.orders != [1] or problem.has_mask or (points[-1] - points[0] <= _WIDE and not problem.is_large):
        return False
    beyond = np.arange(1, len(points))  # a void can be bridged only by the points beyond it
    return problem.is_large or np.minimum(np.diff(points), np.minimum(beyond, beyond[::-1])).sum() > _WIDE


def place_hills(problem: SharpeningProblem, shape: Shape, seed: Floats) -> Placement:
    """Cut the data at the seed's antimodes, and make each part unimodal."""
    power = problem.objective.alpha if isinstance(problem.objective, L) else 1.0
    (signs,), cuts = shape.signs, np.searchsorted(problem.points, seed[1::2])
    modes = [signs.ranges[0]] if signs.gapped else [(mode, mode) for mode in seed[::2]]
    anchored = shape.is_located or shape.is_bounded or len(seed) > 1
    parts = zip(np.split(problem.points, cuts), np.split(problem.weights, cuts), modes, strict=True)
    points, costs = zip(*(_place(*part, anchored, power) for part in parts), strict=True)
    return Placement(np.concatenate(points).clip(shape.lower, shape.upper), sum(costs))


def _place(points: Floats, weights: Floats, modes: Range, anchored: bool, power: float) -> Placement:
    """Make sorted points rise up to the first of `modes` and fall from the last, at least Σ w (1 + d²)^(power/2).

    If `anchored`, the points from one to the other stay at home.
    """
    if len(points) < 3:
        return Placement(points, float(weights.sum()))
    if weights.min() == weights.max():
        return _place_in_order(points, weights, weights, modes, anchored, power)
    # A kernel of weight w needs a density near w around it. So a heavy point's home is moved in to where a trial
    # placement reaches 0.8 w, lest it keep the whole tail that dense.
    usual = _CROWDING * weights.mean()
    trial = _place_in_order(points, weights, np.full(len(points), usual), modes, anchored, power).points
    density = (weights[1:] + weights[:-1]) / 2 / np.maximum(np.diff(trial), 1e-12)
    needed = np.where(weights > usual, 0.8 * weights, 0)
    lowest = np.searchsorted(np.maximum.accumulate(density), needed)
    highest = len(density) - np.searchsorted(np.maximum.accumulate(density[::-1]), needed)
    first, last = (_rank_of(points, mode) for mode in modes)
    homes = points[np.arange(len(points)).clip(np.minimum(lowest, first), np.maximum(highest, last))]
    order = np.argsort(homes, kind="stable")
    found = _place_in_order(homes[order], weights[order], np.maximum(weights[order], usual), modes, anchored, power)
    return Placement(found.points[order.argsort()], found.cost)


def _rank_of(points: Floats, place: float) -> int:
    return int(np.abs(points - min(max(place, points[0]), points[-1])).argmin())


def _place_in_order(
    points: Floats, weights: Floats, bulk: Floats, modes: Range, anchored: bool, power: float
) -> Placement:
    """Along a tail, gap ≤ widest gap · mass / b, where b is the greatest `bulk` further out."""
    count = len(points)
    first, last = (_rank_of(points, mode) for mode in modes)
    masses, widest, bulkiest = (weights[1:] + weights[:-1]) / 2, np.full(count - 1, np.inf), np.empty(count - 1)
    tails = np.arange(first), np.arange(count - 2, last - 1, -1)  # their gaps, from the end inward
    for tail in tails:
        bulkiest[tail] = np.maximum.accumulate(np.maximum(bulk[tail], bulk[tail + 1]))
        widest[tail] = _widest_gaps(np.arange(1.0, len(tail) + 1)) * masses[tail] / bulkiest[tail]

    knots = _choose_knots(points, first, last)
    spans, longest = np.add.reduceat(masses, knots[:-1]), np.add.reduceat(widest, knots[:-1])
    homes, knot_weights = points[knots], (np.r_[spans, weights[-1]] + np.r_[weights[0], spans]) / 2
    peak = np.searchsorted(knots, first)
    closed = np.r_[0, np.minimum(np.diff(homes), longest).cumsum()]
    y = closed + homes[peak] - closed[peak]
    free = ~(anchored & (knots >= first) & (knots <= last))
    rows, entries, limits = _gap_rows(spans, (knots[:-1] >= last) * 1.0 - (knots[1:] <= first), longest)
    involved = rows["low"][:, None] + np.arange(3)
    for _ in range(_ROUNDS):  # iteratively reweighted least squares
        secant = knot_weights * (1 + (y - homes) ** 2) ** (power / 2 - 1)
        rows["value"] = limits + (entries * y.take(involved, mode="clip")).sum(axis=1)
        step = minimise(rows, entries.ravel(), free / secant, secant * (homes - y), 1e-7)
        if step is None:  # _falling makes any knots serve
            break
        y += step
        if np.abs(step).max() < 0.05:
            break

    gaps, spacings = np.diff(points), np.repeat(np.diff(y) / spans, np.diff(knots))
    for tail in tails:
        gaps[tail] = masses[tail] * _falling(spacings[tail], masses[tail], bulkiest[tail])
    placed = np.concatenate(([0], gaps.cumsum()))
    placed += y[peak] - placed[first]
    return Placement(placed, float(knot_weights @ (1 + (y - homes) ** 2) ** (power / 2)))


def _widest_gaps(from_end: Floats) -> Floats:
    """Kernels d apart ripple as exp(−2π² / d²). At the k-th gap from the end, that may be 1 / 300k."""
    return _RIPPLE / np.sqrt(np.log(300 * from_end))


def _choose_knots(points: Floats, first: int, last: int) -> Ints:
    """Steps that grow with the distance from the mode, voids aside, and shrink again toward the ends."""
    count = len(points)
    along = np.concatenate(([0], np.minimum(np.diff(points), 1.2).cumsum()))
    distances = 50 * (1.04 ** np.arange(1, math.log1p(along[-1] / 50) / math.log(1.04)) - 1)
    by_place = np.searchsorted(along, np.r_[along[first] - distances, along[last] + distances]).clip(0, count - 1)
    from_end = np.geomspace(1, max(count / 16, 1), int(4 * math.log(count))) - 1
    knots = np.r_[by_place, np.linspace(0, count - 1, 17), from_end, count - 1 - from_end, first, last]
    return np.unique(np.rint(knots).astype(np.int64))


def _gap_rows(spans: Floats, outward: Floats, longest: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """Linear conditions on three neighbouring knots: gaps widen outward, and lie between 0 and their limit."""
    count = len(spans)
    entries, limits, used = np.zeros((count, 2, 3)), np.zeros((count, 2)), np.zeros((count, 2), bool)
    entries[:, 0, :2], limits[:, 0], used[:, 0] = (1, -1), longest, outward != 0
    share = spans[1:] / (spans[1:] + spans[:-1])
    entries[:-1, 1] = outward[:-1, None] * np.array([share, -np.ones(count - 1), 1 - share]).T
    used[:-1, 1] = (outward[:-1] == outward[1:]) & (outward[:-1] != 0)
    innermost = np.where(outward < 0, np.r_[outward[1:], 0] >= 0, (outward > 0) & (np.r_[0, outward[:-1]] <= 0))
    entries[innermost, 0], limits[innermost, 0] = (-1, 1, 0), 0
    rows = np.zeros(used.sum(), ROW)
    rows["low"], rows["start"] = np.nonzero(used)[0], 3 * np.arange(len(rows))
    rows["high"] = np.minimum(rows["low"] + 3, count + 1)
    return rows, entries[used], limits[used]


def _falling(spacings: Floats, masses: Floats, bulkiest: Floats) -> Floats:
    """From the end of a tail inward: gaps per mass as near to those given as a strictly falling density allows."""
    shares = np.maximum.accumulate(np.maximum(spacings[::-1], 1e-12))[::-1] * bulkiest
    # If a gap is _widest_gaps(k), the next one inward may be at most _widest_gaps(k + 1).
    wide = np.flatnonzero(shares > 0.9)
    room = np.exp((_RIPPLE / shares[wide]) ** 2) / 300 - (wide + 1)
    shares[wide] = _widest_gaps(np.maximum.accumulate(np.maximum(room, 0)) + (wide + 1.0))
    spacings = shares / bulkiest
    tilt = np.exp(_TILT * (spacings * masses).cumsum())
    return np.minimum.accumulate(spacings * tilt) / tilt
