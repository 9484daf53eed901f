"""The sharpening methods: which searches each runs, and from where. Each returns its best certified result."""

from collections.abc import Callable
from functools import partial

from shapedens.arrays import Floats, Mask
from shapedens.constraints.kernel import KernelConstraint
from shapedens.errors import ShapedensError
from shapedens.objectives import Custom, Objective
from shapedens.shapes.seeds import Landscape
from shapedens.sharpening.attempt import Attempt
from shapedens.sharpening.problem import Problem
from shapedens.sharpening.starts import piles
from shapedens.solution import Solution

Strategy = Callable[[Attempt], None]


def _greedy(attempt: Attempt, bisect: bool = False) -> None:
    for result in attempt.greedy_results(bisect):
        attempt.add_greedy(*result)


def _sqp(attempt: Attempt) -> None:
    _require_derivatives(attempt.problem.objective)
    for seed in attempt.seeds:
        attempt.try_rival_modes(attempt.descend_from_data(seed))


def greedy_and_sqp(attempt: Attempt) -> None:
    descent = None
    for y, _ in attempt.greedy_results():
        attempt.add_greedy(y, False)
        descent = attempt.descend(y, attempt.seed_of(y))
    if (
        descent is None
        or not descent.converged
        or attempt.shape.is_located
        or attempt.problem.mobility is not None
    ):
        for seed in attempt.seeds:
            descent = attempt.descend_from_data(seed)
    assert descent is not None
    attempt.try_rival_modes(descent)


def _greedy_then_sqp(attempt: Attempt) -> None:
    _require_derivatives(attempt.problem.objective)
    greedy_and_sqp(attempt)


def _last_resort(attempt: Attempt) -> None:
    """When a method's own search found nothing, try the others', and then a pile."""
    _greedy(attempt)
    for seed in attempt.seeds:
        attempt.descend_from_data(seed)
        for start in piles(attempt.problem, attempt.shape, seed):
            attempt.add(start, False)
            attempt.descend(start, seed)
    attempt.candidates = [candidate._replace(converged=False) for candidate in attempt.candidates]


def _require_derivatives(objective: Objective) -> None:
    if isinstance(objective, Custom):
        raise ShapedensError(
            f"The SQP needs derivatives, which the function {objective.name} does not give. "
            "Use method='population' to minimise it."
        )


def sharpen(
    strategy: Strategy,
    values: Floats,
    weights: Floats | None,
    constraint: KernelConstraint,
    *,
    bandwidth: float,
    objective: Objective,
    movable: Mask | None,
) -> Solution:
    problem = Problem(values, weights, constraint, bandwidth, objective, movable)
    wanted = problem.shapes[-1]
    if (turns := wanted.certify(*problem.data_kernels)) is not None:
        return problem.solution(problem.candidate(None, True), turns)
    landscape = Landscape(problem.data_kernels, problem.lower, problem.upper)
    for shape in problem.shapes:
        if shape is not wanted and shape.certify(*problem.data_kernels) is not None:
            continue
        attempt = Attempt(problem, shape, landscape)
        strategy(attempt)
        if (found := attempt.best()) is None:
            _last_resort(attempt)
            found = attempt.best()
        if found and shape is wanted:
            return problem.solution(*found)
        if found and (turns := problem.certify(wanted, found[0].y)) is not None:
            return problem.solution(found[0], turns)
    hint = "Let more points move" if movable is not None else "Leave the places to be found"
    raise ShapedensError(
        f"No arrangement of the points was found that is {constraint.description} at bandwidth {bandwidth:g}. "
        f"{hint}, or try another bandwidth."
    )


greedy = partial(sharpen, _greedy)
greedy_bisection = partial(sharpen, partial(_greedy, bisect=True))
sqp = partial(sharpen, _sqp)
greedy_then_sqp = partial(sharpen, _greedy_then_sqp)
