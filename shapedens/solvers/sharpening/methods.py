"""The sharpening methods, each an ordered list of starts."""

from collections.abc import Sequence
from functools import partial

from shapedens.base.errors import ShapedensError
from shapedens.data.points import WeightedPoints
from shapedens.solvers.search import Start, find_best
from shapedens.solvers.sharpening import starts
from shapedens.solvers.sharpening.multistart import MultiStart
from shapedens.solvers.sharpening.problem import Arrangement, SharpeningProblem
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import Objective

_descend = MultiStart.descend
_AFTER_THE_DATA = (
    Start(starts.rival_modes, _descend, always=True),
    Start(starts.warped, _descend, always=True),
    Start(starts.unfinished, MultiStart.polish),
    Start(starts.piles, _descend),
    Start(starts.shrunk, _descend, always=True),
)
_FROM_THE_DATA = (
    Start(starts.placed, _descend, always=True),
    Start(starts.placed_points, MultiStart.deripple),
    Start(starts.data, _descend),
)
SQP = (*_FROM_THE_DATA, *_AFTER_THE_DATA, Start(starts.greedy, _descend))
GREEDY_THEN_SQP = (
    Start(starts.greedy_first, _descend),
    Start(starts.data_if_masked, _descend, always=True),
    *_FROM_THE_DATA,
    Start(starts.greedy_later, _descend),
    *_AFTER_THE_DATA,
)


def sharpen(
    method: Sequence[Start],
    sample: WeightedPoints,
    constraint: KernelConstraint,
    *,
    bandwidth: float,
    objective: Objective,
) -> Solution:
    """Move the sample's points as little as `method` can, by `objective`, so that their KDE has the shape."""
    problem = SharpeningProblem(sample, constraint, bandwidth, objective)
    unchanged = Arrangement(problem, problem.points, problem.points, converged=True)
    if (found := find_best(partial(MultiStart, problem), problem.shapes, unchanged, method)) is None:
        hint = "Let more points move" if problem.has_mask else "Leave the places to be found"
        raise ShapedensError(
            f"No arrangement of the points was found that is {constraint.description} at bandwidth {bandwidth:g}. "
            f"{hint}, or try another bandwidth."
        )
    best, sign_changes = found
    filled = problem.standardised.filled(best.density, sign_changes)
    return Solution(best.density, filled, best.converged, best.cost, best.sharpened.copy)


def _greedy(bisect: bool) -> tuple[Start, ...]:
    """Where no pile has the shape, only the SQP can reach it."""
    return Start(partial(starts.greedy, bisect=bisect), MultiStart.settle), *(
        s._replace(always=False) for s in SQP[:-1]
    )


greedy = partial(sharpen, _greedy(bisect=False))
greedy_bisection = partial(sharpen, _greedy(bisect=True))
sqp = partial(sharpen, SQP)
greedy_then_sqp = partial(sharpen, GREEDY_THEN_SQP)
