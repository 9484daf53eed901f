"""The sharpening methods: which searches each runs, and from where. Each returns its best certified result."""

import math
from collections.abc import Callable
from functools import partial

from shapedens.base.errors import ShapedensError
from shapedens.data.sample import Sample
from shapedens.solvers.shapes.seeds import TurningPoints
from shapedens.solvers.sharpening.multistart import MultiStart
from shapedens.solvers.sharpening.problem import Problem
from shapedens.solvers.sharpening.starts import piles, warped
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import Custom, Objective


def _greedy(multistart: MultiStart, bisect: bool = False) -> None:
    for y in multistart.greedy_results(bisect):
        multistart.add_greedy(y, True)


def _sqp(multistart: MultiStart) -> bool:
    converged = False
    for seed in multistart.seeds:
        descent = multistart.descend_from_data(seed)
        multistart.try_rival_modes(descent)
        converged |= descent.converged
    return converged


def greedy_and_sqp(multistart: MultiStart) -> None:
    """The SQP from the greedy result, and from the data too where that is likely to do better."""
    shape = multistart.shape
    data_first = multistart.is_large or multistart.binned.start is not None
    converged = data_first and _sqp(multistart)
    if converged and multistart.is_large:
        return
    from_data, multistart.candidates = multistart.candidates, []
    restricted = shape.is_located or multistart.problem.has_mask
    _greedy(multistart)
    if (restricted or not multistart.candidates) and not multistart.best():
        _last_resort(multistart)
    starts = [candidate._replace(converged=False) for candidate in multistart.candidates[: len(multistart.seeds)]]
    multistart.candidates[: len(starts)] = starts
    multistart.candidates += from_data
    to_beat = min(candidate.value for candidate in from_data) if converged else math.inf
    seed = multistart.seeds[0] if multistart.has_free_mode else None  # a single turn slides to its place from anywhere
    descents = [multistart.descend(start.y, seed) for start in starts if start.value <= to_beat]
    for start in starts:
        multistart.continue_if_best(start)
    if data_first or not descents:
        return
    if descents[0].converged and (not restricted or shape.signs[0].gapped):
        multistart.try_rival_modes(descents[0])
    else:
        _sqp(multistart)


def _last_resort(multistart: MultiStart) -> None:
    """When a method's own search found nothing, try the SQP from every kind of start."""
    for seed in multistart.seeds:
        multistart.descend_from_data(seed)
        for start in piles(multistart.binned, multistart.shape, seed):
            multistart.add(start, False)
            multistart.descend(start, seed)


def sharpen(
    search: Callable[[MultiStart], object],
    sample: Sample,
    constraint: KernelConstraint,
    *,
    bandwidth: float,
    objective: Objective,
    uses_sqp: bool = False,
) -> Solution:
    if uses_sqp and isinstance(objective, Custom):
        raise ShapedensError(
            f"The SQP needs derivatives, which the function {objective.name} does not give. "
            "Use method='population' to minimise it."
        )
    problem = Problem(sample, constraint, bandwidth, objective)
    wanted, kernels = problem.shapes[-1], problem.kernels(problem.points)
    if (sign_changes := wanted.certify(*kernels)) is not None:
        return problem.solution(problem.candidate(problem.points, True), sign_changes)
    turning = TurningPoints(kernels, wanted)
    free = None
    for shape in problem.shapes:
        if shape is not wanted and (sign_changes := shape.certify(*kernels)) is not None:
            free = problem.points, sign_changes
            continue
        multistart = MultiStart(problem, shape, turning)
        search(multistart)
        if (found := multistart.best()) is None:
            _last_resort(multistart)
            _greedy(multistart)
            found = multistart.best()
        if free and (uses_sqp or not found):
            multistart.descend(warped(multistart.binned, shape, multistart.binned.gather(free[0]), free[1]))
            found = multistart.best()
        if found is None:
            continue
        best, sign_changes = found
        free = best.points, sign_changes
        if shape is wanted or (sign_changes := problem.certify(wanted, best.points)) is not None:
            return problem.solution(best, sign_changes)
    hint = "Let more points move" if problem.has_mask else "Leave the places to be found"
    raise ShapedensError(
        f"No arrangement of the points was found that is {constraint.description} at bandwidth {bandwidth:g}. "
        f"{hint}, or try another bandwidth."
    )


greedy = partial(sharpen, _greedy)
greedy_bisection = partial(sharpen, partial(_greedy, bisect=True))
sqp = partial(sharpen, _sqp, uses_sqp=True)
greedy_then_sqp = partial(sharpen, greedy_and_sqp, uses_sqp=True)
