"""Choosing adaptive kernels that suit a constraint.

The kernels follow from the data alone unless the constraint names places. Then two things can need changing. An edge
that was found must not cut off a place that was given. And a reflected sum of kernels is level at a bound, so there
the density slopes toward the centre of the scale: that must be a slope which the shape allows.
"""

import math
from dataclasses import replace

import numpy as np

from shapedens.data.sample import Sample
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import IDENTITY
from shapedens.estimation.smoothing import ADAPTIVE, AdaptiveSmoother
from shapedens.solvers.shapes.standardised import StandardisedConstraint, check_within, given_modes
from shapedens.spec.constraints.kernel import Bell, KernelConstraint, MonotoneTails, Symmetric, part_of
from shapedens.spec.constraints.on_scale import OnScale
from shapedens.tuning.adaptive import AdaptiveKernel, choose_kernel, fit_scale

_CENTERING_STEPS = 2


def adapt(sample: Sample, constraint: KernelConstraint, adjust: float) -> AdaptiveSmoother:
    check_within(constraint.bounds, sample.ordered[0], sample.ordered[-1], "the data")
    center, limited = None, OnScale(constraint, IDENTITY, sample.within(constraint.bounds))
    if part_of(constraint, Symmetric):
        center = _center_of_symmetry(sample, constraint)
        mirrored = OnScale(constraint, IDENTITY, _balanced(constraint.bounds, center))
        kernel = choose_kernel(_with_mirror_image(sample, center), mirrored, adjust, (center, center))
        kernel = replace(kernel, bounds=_balanced(kernel.bounds, center))
    else:
        kernel = choose_kernel(sample, limited, adjust)
    bell = part_of(constraint, Bell)
    places = (*(given_modes(constraint) or ()), *((bell and bell.inflections) or ()))
    if places and not kernel.bounds[0] <= min(places) <= max(places) <= kernel.bounds[1]:
        kernel = replace(kernel, bounds=constraint.bounds if center is None else mirrored.bounds)
    earliest, latest = _allowed_centers(kernel, constraint)
    if center is None and not earliest <= kernel.scale.center <= latest:
        kernel = replace(choose_kernel(sample, limited, adjust, (earliest, latest)), bounds=kernel.bounds)
    return AdaptiveSmoother(kernel.width, ADAPTIVE, kernel.notes, kernel.bounds, kernel.scale, kernel, center)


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
    return Sample(np.concatenate((sample.values, 2 * center - sample.values)), weights, counts=counts)


def _balanced(bounds: tuple[float, float], center: float) -> tuple[float, float]:
    """The mirror image of a bound is a bound too."""
    lower, upper = bounds
    if math.isclose(center - lower, upper - center, rel_tol=1e-12):
        return bounds
    return (lower, 2 * center - lower) if center - lower < upper - center else (2 * center - upper, upper)
