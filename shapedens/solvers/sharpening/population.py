"""The search that Wolters (2009) proposes in section 5.3: perturb, repair with `improve`, and keep the best."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import as_generator
from shapedens.base.progress import progress_bar
from shapedens.solvers.sharpening.descent import walk
from shapedens.solvers.sharpening.methods import greedy_and_sqp, sharpen
from shapedens.solvers.sharpening.multistart import MultiStart
from shapedens.solvers.sharpening.problem import Candidate
from shapedens.solvers.solution import Solution
from shapedens.spec.objectives import Custom

_SIZE = 8
_CHILDREN = 120
_CHILDREN_WITHOUT_SQP = 1500  # a user's function has no derivatives, so chance must do the fine work too


class Member(NamedTuple):
    candidate: Candidate
    anchor: Floats | None  # a relative that the greedy search can start from; the SQP's results are too tight


def _perturb(multistart: MultiStart, y: Floats, rng: np.random.Generator, finest: float) -> Floats:
    """Shake some points, shift a run of neighbours, or scatter some points over the others' range."""
    problem, binned = multistart.problem, multistart.binned
    free = np.flatnonzero(binned.bins.mobility)
    free = free[np.argsort(y[free], kind="stable")]
    count = round(len(free) ** rng.random())
    size = 3 * (finest / 3) ** rng.random()
    child, kind = y.copy(), rng.random()
    if kind < 0.4:
        child[rng.choice(free, count, replace=False)] += size * rng.standard_normal(count)
    elif kind < 0.7:
        first = rng.integers(len(free) - count + 1)
        child[free[first : first + count]] += size * rng.standard_normal()
    else:
        child[rng.choice(free, count, replace=False)] = rng.uniform(y.min() - 2, y.max() + 2, count)
    return child.clip(problem.lower, problem.upper)


def _offspring(multistart: MultiStart, parent: Member, rng: np.random.Generator) -> list[Member]:
    problem, binned, shape = multistart.problem, multistart.binned, multistart.shape
    has_derivatives = not isinstance(problem.objective, Custom)
    target = _perturb(multistart, parent.candidate.y, rng, 0.3 if has_derivatives else 0.01)
    known, anchor = len(multistart.candidates), parent.anchor
    if anchor is not None and (repaired := walk(binned, shape, anchor, target)) is not None:
        anchor = repaired
        multistart.add_greedy(anchor, converged=not has_derivatives)
        if rng.random() < 0.5 and (improved := walk(binned, shape, anchor)) is not None:
            anchor = improved
            multistart.add_greedy(anchor, converged=not has_derivatives)
    if has_derivatives or anchor is None:
        # The feasible set falls into islands, and only the SQP can land on one from outside.
        start = target if anchor is None or rng.random() < 0.5 else anchor
        multistart.descend(start, multistart.seed_of(start))
    return [Member(candidate, anchor) for candidate in multistart.candidates[known:]]


def _fittest(members: list[Member]) -> list[Member]:
    """The best members, but only one of those that found the same optimum."""
    kept: list[Member] = []
    for member in sorted(members, key=lambda member: member.candidate.value):
        if not kept or not np.isclose(member.candidate.value, kept[-1].candidate.value, rtol=1e-4, atol=0):
            kept.append(member)
    return kept[:_SIZE]


def _evolve(rng: np.random.Generator, multistart: MultiStart) -> None:
    problem, binned = multistart.problem, multistart.binned
    greedy_and_sqp(multistart)
    if not binned.bins.mobility.any():
        return
    anchor = next(multistart.greedy_results(), None)
    founders = multistart.candidates.copy()
    members = _fittest([Member(candidate, anchor) for candidate in founders])
    homeless = Member(problem.candidate(problem.points, False, binned.homes), None)
    children = _CHILDREN_WITHOUT_SQP if isinstance(problem.objective, Custom) else _CHILDREN
    with progress_bar(children, "Population search") as bar:
        for _ in range(children):
            parent = members[int(len(members) * rng.random() ** 2)] if members else homeless
            members = _fittest(members + _offspring(multistart, parent, rng))
            multistart.candidates = founders + [member.candidate for member in members]
            bar.update(1)


def population(*arguments: Any, rng: Seed, **options: Any) -> Solution:
    return sharpen(partial(_evolve, as_generator(rng)), *arguments, **options)
