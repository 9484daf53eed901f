"""A fit with adaptive kernels: those that suit the constraint, and the curve of its shape that is nearest to theirs."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from shapedens.base.arrays import ANYWHERE, Range, Seed
from shapedens.base.errors import ShapedensError
from shapedens.base.notes import Topic
from shapedens.data.sample import Sample
from shapedens.densities.scales import Asinh
from shapedens.estimation.ladder import Ladder
from shapedens.estimation.methods import Method
from shapedens.estimation.smoothing import ADAPTIVE, AdaptiveSmoother
from shapedens.solvers.masses import rows
from shapedens.solvers.masses.problem import MassProblem
from shapedens.solvers.masses.search import certify
from shapedens.solvers.shapes.requirements import Requirements
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import ISE, RC, Objective
from shapedens.tuning.adaptive import AdaptiveKernel, straightened_scale
from shapedens.tuning.bins import BinnedSample

_CENTERING_STEPS = 2
_NOTABLE_DISPERSION = 1.5
_RC = RC()


def fit_adaptive(
    sample: Sample,
    constraint: KernelConstraint,
    method: Method,
    objective: Objective | None,
    adjust: float,
    bend: float,
    rng: Seed,
) -> tuple[Solution, AdaptiveSmoother]:
    """`objective` is None for a method that reweights."""
    quantile, ordered = sample.rows.quantile, sample.points.ordered
    extremes, unit = (ordered.item(0), ordered.item(-1)), sample.recording.location_and_scale[1]
    # Until there is a curve, its tails are taken to reach halfway to the median, which leaves a centre some room.
    ladder = _ladder(sample, Requirements(constraint, extremes, unit, lambda q: quantile(np.add(q, 0.5) / 2)))
    rung, bins = ladder.climb(constraint.max_modes, bend), ladder.bins
    kernel = rung.kernel if adjust == 1 else rung.kernel.adjusted(adjust)
    unshaped = problem = rung.problem if adjust == 1 else ladder.problem(kernel)

    # A solution without the given places stands if it has them anyway, so a fit's own options give the same fit.
    needs = Requirements(constraint, extremes, unit, unshaped.curve.ppf)
    shapes = [shape.moved(bins.origin, bins.unit) for shape in needs.shapes(ladder.bounds)]
    if ladder.is_symmetric:
        needs.check_center(bins.origin)
        shapes = [shape.symmetrised() for shape in shapes]
    for shape in shapes:
        if shape.is_located and (ladder.is_symmetric or certify(problem.curve, shape) is None):
            places = {place for signs in shape.signs for ends in signs.ranges for place in ends if math.isfinite(place)}
            problem = ladder.problem(kernel, tuple(places))
        if ladder.is_symmetric or sample.rows.movable is not None:
            problem = replace(
                problem, is_symmetric=ladder.is_symmetric, free_shares=rows.free_shares(problem, sample.points)
            )
        is_solved = problem is rung.problem and objective == _RC and shape == rung.shape
        shaped = rung.shaped if is_solved else method.shape_masses(problem, sample.points, shape, objective, rng)
        changes = shaped and (shaped.sign_changes if shape is shapes[-1] else certify(shaped.curve, shapes[-1]))
        if shaped and changes is not None:
            break
    else:
        hint = "Let more points move" if sample.rows.movable is not None else "Leave the places to be found"
        raise ShapedensError(f"No curve was found that is {constraint.description}. {hint}.")

    curve = shaped.curve
    restored = {order: curve.basis.restore(np.array(found)).tolist() for order, found in changes.items()}
    solution = Solution(
        curve,
        needs.filled(restored, lambda: curve.modes, bins.origin),
        shaped.converged,
        rows.objective_value(problem, sample.points, shaped, objective or ISE()),
        partial(rows.moved, problem, sample.points, curve) if objective else None,
        rows.weights(problem, sample.points, curve) if method.gives_weights else None,
    )
    center, spread = bins.origin + bins.unit * kernel.scale.center, bins.unit * kernel.scale.spread
    scale = Asinh(center, spread, problem.bandwidth / kernel.width)
    notes = _notes(ladder, kernel, unshaped)
    return solution, AdaptiveSmoother(problem.bandwidth, ADAPTIVE, notes, scale, unshaped.curve)


def _ladder(sample: Sample, needs: Requirements) -> Ladder:
    if needs.symmetric is None:
        return Ladder.of(sample, needs.bounds, sample.recording.within(needs.bounds))
    if sample.rows.movable is not None and not sample.rows.movable.all():
        raise ShapedensError("movable does not apply to a symmetric density, whose points move in pairs.")
    center = _center_of_symmetry(sample, needs.center_range)
    return Ladder.of(sample, needs.bounds_about(center), needs.bounds_about(center), center)


def _center_of_symmetry(sample: Sample, limits: Range) -> float:
    """The mean on the fitted scale, which is efficient for light tails and robust to heavy ones, within `limits`."""
    center = sample.recording.location_and_scale[0]
    for _ in range(_CENTERING_STEPS * (limits[0] < limits[1])):
        bins = BinnedSample.of(sample, ANYWHERE, center)
        spread = straightened_scale(bins.with_mirror_image(), (0.0, 0.0))[1]
        center += bins.unit * spread * math.sinh(bins.shares @ np.arcsinh(bins.points / spread))
    return min(max(center, limits[0]), limits[1])


def _notes(ladder: Ladder, kernel: AdaptiveKernel, problem: MassProblem) -> tuple[str, ...]:
    sample, limits = ladder.sample, ladder.bins.standardised(ladder.limits)
    ends = [("begin", "below the least", "lower"), ("end", "above the greatest", "upper")]
    notes = [
        f"The data {verb} abruptly, so the density falls steeply {where} value. Bounded({name}=...) sets an edge."
        for (verb, where, name), edge, limit in zip(ends, problem.reflected_at, limits, strict=True)
        if edge != limit
    ]
    factor, resolution = sample.recording.dispersion
    if sample.recording.step and sample.recording.rounding.are_midpoints:
        notes.append("The values are few and unevenly spaced, as midpoints of brackets are, and were smoothed over.")
    elif factor > _NOTABLE_DISPERSION * sample.rows.design_effect:
        note = (
            "The values come in clumps, as repeated rows and converted units do. Their counts vary "
            f"{factor:,.0f} times as much as those of independent values, which was smoothed as noise."
        )
        notes.append(Topic.OVERDISPERSION.note(note))
    if kernel.is_widened and not resolution:
        note = (
            f"The data appear to be rounded to steps of {sample.recording.step:.4g}, so the narrowest kernels were "
            "widened to smooth over them."
        )
        notes.append(Topic.ROUNDING.note(note))
    return tuple(notes)
