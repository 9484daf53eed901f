"""Starting a large or wide problem from its coarse solution, and holding long tails where that put them.

Such tails have the shape already. They would take most of the SQP's time, for a few hundredths of the objective.
"""

from itertools import pairwise

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.solvers.shapes.shape import Shape
from shapedens.solvers.sharpening.binned import SINGLE_UP_TO, BinnedPoints
from shapedens.solvers.sharpening.descent import Descent
from shapedens.solvers.sharpening.placement import Placement, place
from shapedens.solvers.sharpening.problem import Problem
from shapedens.spec.objectives import L

# All in bandwidths.
_WIDE = 100.0  # from here the coarse solution saves the SQP more than it costs
_LONG_TAIL = 80.0
_VERY_LONG_TAIL = 170.0  # for few points, or unequal weights, the coarse solution is poorer and the SQP does more
_FRINGE = 12.0  # how much of a held tail the solvers must see


def has_coarse_solution(problem: Problem, shape: Shape) -> bool:
    points = problem.points
    if shape.orders != [1] or problem.has_mask or len(points) <= _WIDE / 2:
        return False
    if len(points) > SINGLE_UP_TO or points[-1] - points[0] <= _WIDE:
        return len(points) > SINGLE_UP_TO
    beyond = np.arange(1, len(points))  # a void can be bridged only by the points beyond it
    return bool(np.minimum(np.diff(points), np.minimum(beyond, beyond[::-1])).sum() > _WIDE)


def coarse_bins(
    problem: Problem, shape: Shape, seeds: list[Floats], anchored: bool, is_large: bool
) -> tuple[BinnedPoints, Floats, bool]:
    """A model with a start, the seed that suits best, and whether tails are held well short of the optimum."""
    choices = [(_place_hills(problem, shape, seed, anchored), seed) for seed in seeds]
    hills, seed = min(choices, key=lambda choice: sum(hill.cost for hill in choice[0]))
    start = np.concatenate([hill.points for hill in hills]).clip(shape.lower, shape.upper)
    uneven = not problem.is_plain and bool(np.ptp(problem.weights[problem.mobility > 0]) > 0)
    if uneven:
        start = _ironed(problem, shape, start, seed)
    # Where two hills meet, their sum may need the SQP.
    apart = [
        True,
        *(after.points.min() - before.points.max() > _FRINGE for before, after in pairwise(hills)),
        True,
    ]
    longest = _LONG_TAIL if is_large and not uneven else _VERY_LONG_TAIL
    held = [np.zeros(len(hill.points), bool) for hill in hills]
    for k, hill in enumerate(hills):
        for tail, is_clear in zip(hill.tails, apart[k : k + 2], strict=True):
            held[k] |= tail & (is_clear and tail.any() and np.ptp(hill.points[tail]) > longest)
    if not any(part.any() for part in held):
        return BinnedPoints(problem, start), seed, False
    return _holding(problem, start, np.concatenate(held)), seed, uneven


def _place_hills(problem: Problem, shape: Shape, seed: Floats, anchored: bool) -> list[Placement]:
    """Cut the data at the seed's antimodes, and make each part unimodal."""
    power = problem.objective.alpha if isinstance(problem.objective, L) else 1.0
    (signs,), points = shape.signs, problem.points
    if signs.gapped:
        return [place(points, problem.weights, signs.ranges[0], True, power)]
    cuts = np.searchsorted(points, seed[1::2])
    parts = zip(np.split(points, cuts), np.split(problem.weights, cuts), seed[::2], strict=True)
    return [place(part, weights, (mode, mode), anchored, power) for part, weights, mode in parts if len(part)]


def _ironed(problem: Problem, shape: Shape, start: Floats, seed: Floats) -> Floats:
    """The nearest places without the ripple of unequal weights."""
    binned = BinnedPoints(problem, base=start, seen=np.argsort(start, kind="stable"))
    descent = Descent(binned, shape, binned.homes, seed, 3 * shape.margin).project()
    return binned.spread_out(descent.y) if descent.feasible else start


def _holding(problem: Problem, start: Floats, held: Mask) -> BinnedPoints:
    base = np.where(held, start, problem.points)
    free = np.sort(start[~held]) if not held.all() else start[:1]
    seen = np.flatnonzero(np.searchsorted(free, start - _FRINGE) < np.searchsorted(free, start + _FRINGE))
    return BinnedPoints(problem, start, base, problem.mobility * ~held, seen[np.argsort(base[seen], kind="stable")])
