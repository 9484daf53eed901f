"""Choosing a step of the SQP within a trust region.

The convex program finds the active rows. Its positive diagonal makes long tails far too stiff, so conjugate gradients
on the true Hessian then lengthen the step, as in Steihaug's method.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import lean
from shapedens.densities.gaussian_sums import first_at_least
from shapedens.solvers.shapes.quadratic import RIDGE, Program, add_multiple, dot, respond, solve
from shapedens.solvers.shapes.rows import SOFT
from shapedens.solvers.sharpening.linearisation import Linearisation

MAX_RADIUS = 0.5
_MAX_DIRECTIONS = 10


@lean
def local_step(places: Floats, step: Floats, place: float) -> float:
    """How far the curve near `place` moves along with the bins on either side."""
    after = min(first_at_least(places, place), len(places) - 1)
    return (step[max(after - 1, 0)] + step[after]) / 2


@lean
def norm_of(local: Linearisation, step: Floats, rows: np.ndarray) -> float:
    """The size of a step. Most rows move with the bins, so what counts is how far neighbours move apart."""
    places, step_norm = local.places, abs(step[-1]) * local.per_step_limit[-1]
    for rank in range(len(step) - 1):
        own, is_near = step[rank], places[rank + 1] < places[rank] + 8
        apart = max(abs(step[np.uint64(local.ahead[rank])] - own), abs(step[rank + 1] - own) * is_near)
        step_norm = max(step_norm, max(apart, abs(own) * local.per_step_limit[rank]))
    for j in range(len(rows)):
        if math.isnan(rows[j].drift):
            step_norm = max(step_norm, abs(local_step(places, step, rows[j].place)))
    return step_norm


@lean
def energy_of(program: Program, step: Floats) -> float:
    """dᵀHd in the convex model: twice the decrease that a step from a feasible point promises."""
    energy = 0.0
    for j in range(len(program.rows)):
        row = program.rows[j]
        if row.kind == SOFT:
            energy += (row.multiplier * row.softness + row.value) ** 2 / row.softness
    for i in range(len(step)):
        energy += step[i] * step[i] / (program.inverse_diagonal[i] + 1e-300)
    return energy


@lean
def lengthen(
    program: Program, active: int, local: Linearisation, step: Floats, step_norm: float, radius: float,
    negligible: float, scratch: Floats,
) -> bool:  # fmt: skip
    """Continue `step` along the active rows, if that promises more than `negligible`."""
    excess = local.excess
    residual, steered, direction, pushed = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(step)):
        residual[i], direction[i], pushed[i] = excess[i] * step[i], 0.0, 0.0
    last = np.inf
    for taken in range(_MAX_DIRECTIONS):
        respond(program, active, residual, steered)
        energy = dot(residual, steered)
        if not energy > negligible:
            return taken > 0
        curvature = 0.0
        for i in range(len(step)):
            direction[i] = steered[i] + energy / last * direction[i]
            pushed[i] = residual[i] + energy / last * pushed[i]  # the convex Hessian times the direction
            curvature += direction[i] * (pushed[i] - excess[i] * direction[i])
        last = energy
        length = energy / curvature if curvature > 0 else 2 * radius / norm_of(local, direction, program.rows)
        add_multiple(length, direction, step)
        stretched = norm_of(local, step, program.rows)
        if stretched > radius:
            add_multiple(-length * (stretched - radius) / (stretched - step_norm), direction, step)
        if stretched > radius or curvature <= 0:
            break
        step_norm = stretched
        for i in range(len(step)):
            residual[i] -= length * (pushed[i] - excess[i] * direction[i])
    return True


@lean
def restore(program: Program, local: Linearisation, tolerance: float, step: Floats, no_force: Floats) -> float:
    """The least step that satisfies the rows, or as much of them as a step of the largest radius can.

    The result is its norm, infinite if the rows had to be relaxed. The rows keep their multipliers only if not.
    """
    rows = program.rows
    for i in range(len(step)):
        no_force[i] = 0.0
    for j in range(len(rows)):
        rows[j].kept = rows[j].multiplier
        rows[j].value *= rows[j].kind != SOFT
    ridge = RIDGE
    while True:
        solve(program, no_force, ridge, tolerance, step)
        step_norm = norm_of(local, step, rows)
        if step_norm < MAX_RADIUS or ridge > 1e-3:
            break
        ridge = max(100 * ridge, 1e-8)
    for j in range(len(rows)):
        rows[j].multiplier = rows[j].kept if ridge == RIDGE else 0.0
    for i in range(len(step)):
        step[i] *= min(1.0, MAX_RADIUS / step_norm)
    return step_norm if ridge == RIDGE else np.inf
