"""The search that Wolters (2009) proposes in section 5.3: perturb, repair with `improve`, and keep the best."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import as_generator
from shapedens.base.progress import progress_bar
from shapedens.solvers.search import Start
from shapedens.solvers.sharpening.descent import MAX_WORK, walk
from shapedens.solvers.sharpening.methods import GREEDY_THEN_SQP, sharpen
from shapedens.solvers.sharpening.multistart import Guess, MultiStart
from shapedens.solvers.sharpening.problem import Arrangement
from shapedens.solvers.sharpening.starts import greedy, unfinished
from shapedens.solvers.solution import Solution
from shapedens.spec.objectives import Custom

_SIZE = 8
_CHILDREN = 120
_CHILDREN_WITHOUT_SQP = 1500  # a user's function has no derivatives, so chance must do the fine work too


class Member(NamedTuple):
    candidate: Arrangement
    anchor: Floats | None  # a relative that the greedy search can start from; the SQP's results are too tight


def _perturb(search: MultiStart, y: Floats, rng: np.random.Generator, finest: float) -> Floats:
    """Shake some points, shift a run of neighbours, or scatter some points over the others' range."""
    problem, binned = search.problem, search.binned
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


def _offspring(search: MultiStart, parent: Member, rng: np.random.Generator) -> Iterator[Member]:
    has_derivatives, anchor = not isinstance(search.problem.objective, Custom), parent.anchor
    target = _perturb(search, parent.candidate.y, rng, 0.3 if has_derivatives else 0.01)
    for goal in (target, None)[: 1 + (rng.random() < 0.5)]:  # toward the perturbed places, and then perhaps home
        if anchor is not None and (walked := walk(search.binned, search.shape, anchor, goal)) is not None:
            anchor = walked
            yield from (Member(each, anchor) for each in search.settle(Guess(anchor), converged=not has_derivatives))
    if has_derivatives or anchor is None:
        # The feasible set falls into islands, and only the SQP can land on one from outside.
        start = target if anchor is None or rng.random() < 0.5 else anchor
        yield from (Member(each, anchor) for each in search.descend(Guess(start)))


def _fittest(members: list[Member]) -> list[Member]:
    """The best members, but only one of those that found the same optimum."""
    kept: list[Member] = []
    for member in sorted(members, key=lambda member: member.candidate.cost):
        if not kept or not np.isclose(member.candidate.cost, kept[-1].candidate.cost, rtol=1e-4, atol=0):
            kept.append(member)
    return kept[:_SIZE]


def _evolve(search: MultiStart, rng: np.random.Generator) -> Iterator[Arrangement]:
    """The fittest candidates after many rounds, the first of which has the best of the other starts for a parent."""
    if not search.binned.bins.mobility.any():
        return
    anchor = next((guess.y for guess in greedy(search)), None)
    members = [Member(search.best, anchor)] if search.best else []
    the_data = Member(search.binned.arrangement(search.binned.homes, False), None)
    children = _CHILDREN_WITHOUT_SQP if isinstance(search.problem.objective, Custom) else _CHILDREN
    with progress_bar(children, "Population search") as bar:
        for _ in range(children):
            search.work = MAX_WORK
            parent = members[int(len(members) * rng.random() ** 2)] if members else the_data
            members = _fittest([*members, *_offspring(search, parent, rng)])
            bar.update(1)
    yield from (member.candidate for member in members)


def population(*arguments: Any, rng: Seed, **options: Any) -> Solution:
    evolution = Start(lambda _: [as_generator(rng)], _evolve, always=True)
    return sharpen((*GREEDY_THEN_SQP, evolution, Start(unfinished, MultiStart.polish)), *arguments, **options)
