"""The sharpening methods: which searches each runs, and from where. Each returns its best certified result."""

import math
from collections.abc import Callable
from functools import partial

from shapedens.arrays import Floats, Mask
from shapedens.constraints.kernel import KernelConstraint
from shapedens.errors import ShapedensError
from shapedens.objectives import Custom, Objective
from shapedens.shapes.seeds import Landscape
from shapedens.sharpening.attempt import Attempt
from shapedens.sharpening.problem import Problem
from shapedens.sharpening.starts import piles, warped
from shapedens.solution import Solution


def _greedy(attempt: Attempt, bisect: bool = False) -> None:
    for y in attempt.greedy_results(bisect):
        attempt.add_greedy(y, True)


def _sqp(attempt: Attempt) -> bool:
    converged = False
    for seed in attempt.seeds:
        descent = attempt.descend_from_data(seed)
        attempt.try_rival_modes(descent)
        converged |= descent.converged
    return converged


def greedy_and_sqp(attempt: Attempt) -> None:
    """The SQP from the greedy result, and from the data too where that is likely to do better."""
    shape = attempt.shape
    data_first = attempt.is_large or attempt.model.start is not None
    converged = data_first and _sqp(attempt)
    if converged and attempt.is_large:
        return
    from_data, attempt.candidates = attempt.candidates, []
    restricted = shape.is_located or attempt.problem.has_mask
    _greedy(attempt)
    if (restricted or not attempt.candidates) and not attempt.best():
        _last_resort(attempt)
    starts = [candidate._replace(converged=False) for candidate in attempt.candidates[: len(attempt.seeds)]]
    attempt.candidates[: len(starts)] = starts
    attempt.candidates += from_data
    to_beat = min(candidate.value for candidate in from_data) if converged else math.inf
    seed = attempt.seeds[0] if attempt.has_free_mode else None  # a single turn slides to its place from anywhere
    descents = [attempt.descend(start.y, seed) for start in starts if start.value <= to_beat]
    for start in starts:
        attempt.continue_if_best(start)
    if data_first or not descents:
        return
    if descents[0].converged and (not restricted or shape.signs[0].gapped):
        attempt.try_rival_modes(descents[0])
    else:
        _sqp(attempt)


def _last_resort(attempt: Attempt) -> None:
    """When a method's own search found nothing, try the SQP from every kind of start."""
    for seed in attempt.seeds:
        attempt.descend_from_data(seed)
        for start in piles(attempt.model, attempt.shape, seed):
            attempt.add(start, False)
            attempt.descend(start, seed)


def sharpen(
    search: Callable[[Attempt], object],
    values: Floats,
    weights: Floats | None,
    constraint: KernelConstraint,
    *,
    bandwidth: float,
    objective: Objective,
    movable: Mask | None,
    uses_sqp: bool = False,
) -> Solution:
    if uses_sqp and isinstance(objective, Custom):
        raise ShapedensError(
            f"The SQP needs derivatives, which the function {objective.name} does not give. "
            "Use method='population' to minimise it."
        )
    problem = Problem(values, weights, constraint, bandwidth, objective, movable)
    wanted, kernels = problem.shapes[-1], problem.kernels(problem.points)
    if (turns := wanted.certify(*kernels)) is not None:
        return problem.solution(problem.candidate(problem.points, True), turns)
    landscape = Landscape(kernels, problem.lower, problem.upper)
    free = None
    for shape in problem.shapes:
        if shape is not wanted and (turns := shape.certify(*kernels)) is not None:
            free = problem.points, turns
            continue
        attempt = Attempt(problem, shape, landscape)
        search(attempt)
        if (found := attempt.best()) is None:
            _last_resort(attempt)
            _greedy(attempt)
            found = attempt.best()
        if free and (uses_sqp or not found):
            attempt.descend(warped(attempt.model, shape, attempt.model.gather(free[0]), free[1]))
            found = attempt.best()
        if found is None:
            continue
        best, turns = found
        free = best.points, turns
        if shape is wanted or (turns := problem.certify(wanted, best.points)) is not None:
            return problem.solution(best, turns)
    hint = "Let more points move" if problem.has_mask else "Leave the places to be found"
    raise ShapedensError(
        f"No arrangement of the points was found that is {constraint.description} at bandwidth {bandwidth:g}. "
        f"{hint}, or try another bandwidth."
    )


greedy = partial(sharpen, _greedy)
greedy_bisection = partial(sharpen, partial(_greedy, bisect=True))
sqp = partial(sharpen, _sqp, uses_sqp=True)
greedy_then_sqp = partial(sharpen, greedy_and_sqp, uses_sqp=True)
