"""Sequential quadratic programming for sharpening: the loop, its trust region, and when it stops.

Each step solves a quadratic program whose *rows* are the linearised conditions for the shape.
Once the objective has settled, or the steps or the work allowed run out, further steps only restore the constraints.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, lean, plain, record_type
from shapedens.solvers.shapes.ordering import sort_by
from shapedens.solvers.shapes.quadratic import RIDGE, Program, dot, set_up, solve
from shapedens.solvers.shapes.rows import SOFT
from shapedens.solvers.shapes.sites import gather_rows
from shapedens.solvers.sharpening.layout import Bins
from shapedens.solvers.sharpening.linearisation import Linearisation, arrange, differentiate_rows, model_objective
from shapedens.solvers.sharpening.stepping import MAX_RADIUS, energy_of, lengthen, local_step, norm_of, restore
from shapedens.spec.losses import NO_LOSS, Loss

DESCENDING, SETTLED, STOPPED, CONVERGED, FEASIBLE, FAILED = range(6)  # the first three are still at work
_MAX_RESTORATIONS = 30
_PATIENCE = 8  # steps without progress after which a nearly feasible point counts as a minimum
_MAX_RELAXED = 80
_WORK_PER_ENTRY = 100  # of finding and differentiating the rows

CONTROL = record_type(
    [
        ("phase", np.int64),
        ("steps", np.int64),
        ("restorations", np.int64),
        ("relaxed", np.int64),  # steps that could not satisfy their rows
        ("idle", np.int64),  # steps since `least_merit` was set
        ("work", float),  # about how many multiplications the steps have taken
        ("least_merit", float),
        ("merit", float),  # the Lagrangian, objective − Σ multiplier · value, before the last step
        ("promised", float),  # by how much that step was to lower it
        ("step_norm", float),  # of that step
        ("radius", float),
        ("stiffness", float),  # a factor on the Hessian's floor, which keeps steps near the radius
    ]
)
FRESH = np.array([(DESCENDING, 0, 0, 0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, MAX_RADIUS, 1.0)], CONTROL)


class Limits(NamedTuple):
    lower: float
    upper: float
    margin: float  # by which each sign must hold
    tolerance: float  # on the decrease that a step promises, relative to the objective
    max_steps: int
    max_work: float  # restoring the constraints may take half as much again
    quadrature_value: float  # the part of the objective that the quadrature nodes carry
    quadrature_size: float


@lean
def _review(control: np.record, merit: float, negligible: float, nearly_feasible: bool) -> None:
    """Set the trust radius by the ratio of the last step's actual decrease to the predicted one."""
    if control.steps:
        delivered = (control.merit - merit) / max(control.promised, 1e-300)
        if delivered < 0.1:
            control.radius = max(min(control.radius, control.step_norm) / 2, 1e-3)
        elif delivered > 0.5:
            control.radius = min(1.5 * control.radius, MAX_RADIUS)
    control.idle += 1
    if merit < control.least_merit - 3 * negligible or not nearly_feasible or not control.steps:
        control.least_merit, control.idle = merit, 0
    control.merit = merit


@lean
def _descend(
    control: np.record, local: Linearisation, program: Program, tolerance: float, step: Floats, scratch: Floats
) -> float:
    """The step that lowers the objective, and the energy of its convex part."""
    force, energy = local.force, 0.0
    for is_first in (True, False):
        active = solve(program, force, RIDGE, tolerance, step)
        step_norm = control.step_norm = norm_of(local, step, program.rows)
        if not is_first:
            break
        energy = energy_of(program, step)
        control.stiffness = max(1.0, control.stiffness * math.sqrt(min(max(step_norm / control.radius, 0.3), 4.0)))
        if step_norm >= control.radius or not lengthen(
            program, active, local, step, step_norm, control.radius, energy / 100, scratch
        ):
            break
        # Solving again with the concave part linearised there respects the rows that were not active.
        force = scratch[0]
        for i in range(len(step)):
            force[i] = local.force[i] + local.excess[i] * step[i]
    return energy


@lean
def _shorten(
    control: np.record, local: Linearisation, program: Program, tolerance: float, step: Floats, scratch: Floats
) -> None:
    """Keep all of the step that restores the rows, and as much of the rest as the radius allows."""
    restoring = scratch[0]
    needed = restore(program, local, tolerance, restoring, scratch[1])
    share = max(control.radius - needed, 0.0) / (control.step_norm - needed) if control.step_norm > needed else 0.0
    for i in range(len(step)):
        step[i] = restoring[i] + (share * (step[i] - restoring[i]) if share > 0 else 0.0)
    control.step_norm = max(min(needed, MAX_RADIUS), control.radius)
    if math.isinf(needed):
        control.relaxed += 1
        control.stiffness, control.radius = 1.0, MAX_RADIUS


@lean
def _carry_along(places: Floats, step: Floats, rows: np.ndarray, patterns: np.ndarray) -> None:
    for j in range(len(rows)):
        if not math.isnan(rows[j].drift):
            rows[j].place += local_step(places, step, rows[j].place)
    for p in range(len(patterns)):
        for k in range(patterns[p].count):
            patterns[p].sign_changes[k] += local_step(places, step, patterns[p].sign_changes[k])


@compiled
def iterate(
    y: Floats, ascending: Ints, slot: Ints, controls: np.ndarray, bins: Bins, patterns: np.ndarray, loss: Loss,
    limits: Limits, quadrature_nodes: Floats, previous: np.ndarray, steps: int,
) -> np.ndarray:  # fmt: skip
    """Take up to `steps` steps, and give the last rows for the next call."""
    control, (layers, count) = controls[0], bins.mass.shape
    by_rank, centers, masses = np.empty((12, count)), np.empty((layers, count)), np.empty((layers, count))
    local = Linearisation(
        by_rank[0], centers, masses, by_rank[1], by_rank[2], by_rank[3], by_rank[4], by_rank[5], by_rank[6],
        np.empty(count, np.int64),
    )  # fmt: skip
    step, scratch = by_rank[7], by_rank[8:]
    kernels, indices = np.empty((3, layers * count)), np.empty((2, layers * count), np.int64)
    for k in range(layers * count):
        indices[0, k] = k
    for _ in range(steps):
        arrange(local, bins, y, ascending, slot, indices[1])
        points, point_masses = centers[0], masses[0]
        if layers > 1:
            points, point_masses = kernels[0], kernels[1]
            _merge_layers(centers, masses, indices[0], indices[1], kernels)
        room, used, violation = gather_rows(
            patterns, points, point_masses, limits.lower, limits.upper, limits.margin, quadrature_nodes, previous
        )
        spent = control.restorations >= _MAX_RESTORATIONS or control.work > 1.5 * limits.max_work
        if control.phase != DESCENDING and (violation < 0.5 or spent):
            control.phase = FAILED if not violation < 1 else CONVERGED if control.phase == SETTLED else FEASIBLE
            break
        rows = room[:used]
        entries = differentiate_rows(local, bins.sign, rows)
        value, size = model_objective(local, bins, ascending, slot, loss, control.stiffness)
        program = set_up(
            rows, entries, local.inverse_diagonal, plain(8 + 40 * (quadrature_nodes.shape[1] > 0)), plain(1)
        )
        tolerance = min(max(0.1, violation / 100) * limits.margin, max(1e-4, limits.margin / 10))
        descending = control.phase == DESCENDING
        energy, penalty, negligible = 0.0, 0.0, limits.tolerance * (size + limits.quadrature_size) + 1e-10
        if descending:
            for j in range(used):
                penalty -= rows[j].multiplier * rows[j].value * (rows[j].kind != SOFT)
            _review(control, value + limits.quadrature_value + penalty, negligible, violation * limits.margin < 1e-3)
            energy = _descend(control, local, program, tolerance, step, scratch)
        if not descending or control.step_norm > 1.5 * control.radius:
            control.step_norm *= descending
            _shorten(control, local, program, tolerance, step, scratch)
        control.work += program.work[0] + _WORK_PER_ENTRY * len(entries)
        if not math.isfinite(energy + dot(step, step)) or control.relaxed > _MAX_RELAXED:
            control.phase = FAILED
            break
        if descending:
            control.promised = (penalty + dot(local.force, step) + dot(local.quadrature_force, step)) / 2
            control.steps += 1
            previous = rows
            if max(energy, control.promised) < negligible or control.idle >= _PATIENCE:
                control.phase = SETTLED
            elif control.steps >= limits.max_steps or control.work > limits.max_work:
                control.phase = STOPPED
        else:
            control.restorations += 1
        _carry_along(local.places, step, rows, patterns)
        settled_now = descending and control.phase == SETTLED and loss.family != NO_LOSS
        for rank in range(count):
            i = ascending[rank]
            y[i] = min(max(y[i] + step[rank], limits.lower), limits.upper)
            home = bins.homes[slot[i]]
            if settled_now and abs(local.pull[rank]) < 1e-7 * bins.weight[i] and abs(y[i] - home) < 1e-3:
                y[i] = home  # nothing holds it away
    return previous


@lean
def _merge_layers(centers: Floats, masses: Floats, order: Ints, spare: Ints, kernels: Floats) -> None:
    """Sort all kernels into the first row of `kernels`, with their masses in the second."""
    layers, count = centers.shape
    for layer in range(layers):
        for rank in range(count):
            kernels[2, rank * layers + layer] = centers[layer, rank]
    sort_by(kernels[2], order, spare)
    for k in range(len(order)):
        rank = order[k] // layers
        kernels[0, k], kernels[1, k] = kernels[2, order[k]], masses[order[k] - rank * layers, rank]
