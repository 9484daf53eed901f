"""What each kernel method comes to when the kernels are adaptive.

The problem is then convex, so the sharpening methods share one solution, and so do the two that reweight.
"""

import numpy as np

from shapedens.base.arrays import Seed
from shapedens.base.errors import as_generator
from shapedens.data.points import WeightedPoints
from shapedens.solvers.masses.problem import MassProblem
from shapedens.solvers.masses.rows import objective_value
from shapedens.solvers.masses.search import Shaped
from shapedens.solvers.shapes.shape import Shape
from shapedens.spec.objectives import ISE, RC, Custom, Objective

_ROUNDS = 200


def sharpen(problem: MassProblem, _: WeightedPoints, shape: Shape, objective: Objective, rng: Seed) -> Shaped | None:
    """A user's function has no derivatives, so it is measured and not minimised."""
    return problem.shaped(shape, RC() if isinstance(objective, Custom) else objective)


def reweight(problem: MassProblem, _: WeightedPoints, shape: Shape, objective: None, rng: Seed) -> Shaped | None:
    return problem.shaped(shape, ISE())


def population(
    problem: MassProblem, sample: WeightedPoints, shape: Shape, objective: Objective, rng: Seed
) -> Shaped | None:
    """For a user's function, a random search over the price of a move at each place. Every trial has the shape."""
    best = sharpen(problem, sample, shape, objective, rng)
    if not isinstance(objective, Custom) or best is None or best.curve is problem.start:
        return best
    generator, prices = as_generator(rng), np.ones(len(problem.edges))
    least = objective_value(problem, sample, best, objective)
    for _ in range(_ROUNDS):
        center, width = generator.choice(problem.edges), 10 ** generator.uniform(-0.5, 1)
        trial = prices * np.exp(generator.normal() * np.exp(-(((problem.edges - center) / width) ** 2)))
        found = problem.shaped(shape, RC(), trial)
        if found is not None and (value := objective_value(problem, sample, found, objective)) < least:
            best, least, prices = found, value, trial
    return best
