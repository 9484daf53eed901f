"""Choosing adaptive kernels that suit a constraint.

The kernels follow from the data alone unless the constraint names places. Then two things can need changing. An edge
that was found must not cut off a place that was given. And a reflected sum of kernels is level at a bound, so there
the density slopes toward the centre of the scale: that must be a slope which the shape allows.
"""

import math
from dataclasses import replace

import numpy as np

from shapedens.data.sample import Sample
from shapedens.densities.kernel import UNBOUNDED, KernelDensity
from shapedens.densities.scales import IDENTITY
from shapedens.estimation.smoothing import ADAPTIVE, AdaptiveSmoother
from shapedens.solvers.shapes.standardised import StandardisedConstraint, check_within, given_modes
from shapedens.spec.constraints.kernel import Bell, KernelConstraint, MonotoneTails, Symmetric, part_of
from shapedens.spec.constraints.on_scale import OnScale
from shapedens.tuning.adaptive import AdaptiveKernel, choose_kernel, fit_scale

_CENTERING_STEPS = 2


def adapt(sample: Sample, constraint: KernelConstraint, adjust: float, bend: float) -> AdaptiveSmoother:
    check_within(constraint.bounds, sample.ordered[0], sample.ordered[-1], "the data")
    bounds, center, centers = constraint.bounds, None, UNBOUNDED
    if part_of(constraint, Symmetric):
        center = _center_of_symmetry(sample, constraint)
        sample, centers = _with_mirror_image(sample, center), (center, center)
        bounds = _balanced(constraint.bounds, center)

    def choose() -> AdaptiveKernel:
        return choose_kernel(sample, OnScale(constraint, IDENTITY, bounds), adjust, centers, bend)

    kernel = choose()
    if (cleared := _clear_of_places(kernel, sample, constraint)) != bounds:
        bounds = cleared
        kernel = choose()
    if center is not None:
        kernel = replace(kernel, bounds=_balanced(kernel.bounds, center))
    else:
        kernel, centers = _within_limits(kernel, sample.within(bounds), constraint)
        if not centers[0] <= kernel.scale.center <= centers[1]:
            kernel = replace(choose(), bounds=kernel.bounds, given_bounds=kernel.given_bounds)
    return AdaptiveSmoother(kernel.width, ADAPTIVE, kernel.notes, kernel.bounds, kernel.scale, kernel, center)


def _within_limits(
    kernel: AdaptiveKernel, limits: tuple[float, float], constraint: KernelConstraint
) -> tuple[AdaptiveKernel, tuple[float, float]]:
    """The kernels folded back at a limit of the recording, such as 0 for times, and the centres that they allow.

    Such a limit is no sign of an edge, so it had no say in their choice, and the centre may not lie beyond it.
    """
    if limits == kernel.given_bounds:
        return kernel, _allowed_centers(kernel, constraint)
    # An edge that was found within a fraction of a kernel of the limit is the limit.
    edges = np.clip(kernel.bounds, *limits)
    with np.errstate(invalid="ignore"):
        gaps = np.abs(kernel.scale.forward(edges) - kernel.scale.forward(np.array(limits)))
    lower, upper = np.where(gaps < kernel.width / 4, limits, edges).tolist()
    folded = replace(kernel, bounds=(lower, upper), given_bounds=limits)
    earliest, latest = np.clip(
        _allowed_centers(folded, constraint), *np.where(np.isinf(kernel.bounds), limits, UNBOUNDED)
    )
    return folded, (float(earliest), float(latest))


def _clear_of_places(kernel: AdaptiveKernel, sample: Sample, constraint: KernelConstraint) -> tuple[float, float]:
    """The bounds to give. A mode that was given beyond the data takes the place of an edge that was found there."""
    bell, modes, bounds = part_of(constraint, Bell), given_modes(constraint), list(kernel.given_bounds)
    inflections = bell.inflections if bell else None
    for end, outward in (0, -1), (-1, 1):
        edge, extreme = kernel.bounds[end], float(sample.ordered[end])
        if edge != bounds[end] and modes and modes[end] != edge and outward * (modes[end] - extreme) >= 0:
            bounds[end] = modes[end]
        if edge != kernel.given_bounds[end] and inflections and outward * (inflections[end] - edge) > 0:
            bounds[end] = 2 * inflections[end] - extreme
    return bounds[0], bounds[1]


def _allowed_centers(kernel: AdaptiveKernel, constraint: KernelConstraint) -> tuple[float, float]:
    """A centre at or beyond a bound is needed for a mode on that bound, and a centre beyond it forces one."""
    (lower, upper), modes = kernel.bounds, given_modes(constraint)
    earliest, latest = -math.inf, math.inf
    if modes or part_of(constraint, Bell) or part_of(constraint, MonotoneTails):
        earliest, latest = lower, upper
    if modes and modes[0] == lower:
        return earliest if part_of(constraint, Bell) else -math.inf, lower
    if modes and modes[-1] == upper:
        return upper, latest if part_of(constraint, Bell) else math.inf
    return earliest, latest


def _center_of_symmetry(sample: Sample, constraint: KernelConstraint) -> float:
    """The mean on the fitted scale, which is efficient for light tails and robust to heavy ones, where it may be."""
    low, center, high = sample.quantile([0.25, 0.5, 0.75]).tolist()
    narrow = 1e-3 * (high - low or float(np.ptp(sample.ordered)))
    kde = KernelDensity(sample.values, narrow, sample.weights, constraint.bounds)
    earliest, latest = StandardisedConstraint(constraint, kde, sample.ordered[[0, -1]]).center_range
    for _ in range(_CENTERING_STEPS * (earliest < latest)):
        scale = fit_scale(_with_mirror_image(sample, center), (center, center))
        center = float(scale.inverse(sample.shares @ scale.forward(sample.ordered)))
    return min(max(center, earliest), latest)


def _with_mirror_image(sample: Sample, center: float) -> Sample:
    weights, counts = (None if column is None else np.tile(column, 2) for column in (sample.weights, sample.counts))
    both = Sample(np.concatenate((sample.values, 2 * center - sample.values)), weights, counts=counts)
    both.rounding_step = sample.rounding_step  # a value that meets an image is no sign of rounding
    return both


def _balanced(bounds: tuple[float, float], center: float) -> tuple[float, float]:
    """The mirror image of a bound is a bound too."""
    lower, upper = bounds
    if math.isclose(center - lower, upper - center, rel_tol=1e-12):
        return bounds
    return (lower, 2 * center - lower) if center - lower < upper - center else (2 * center - upper, upper)
