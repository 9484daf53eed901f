"""Placing adaptive kernels so that they undo their own blur, and do not spill past the ends of the data.

Of n values, the next one falls beyond the greatest with probability 1 / (n + 1), whatever the density. Kernels that
put much more there have missed an edge, and are reflected. So are those that put values below zero where there is none.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled
from shapedens.tuning.adaptive import AdaptiveKernel
from shapedens.tuning.pooling import pool
from shapedens.tuning.widths import kernel_sums

_MOST_BEYOND = 3.0  # observations' worth of mass
_MOST_OF_OTHER_SIGN = 0.008
_PAST_A_LIMIT = 0.05  # of the share beyond an edge: values that pile up on a top code make it that much surer


class Placed(NamedTuple):
    centers: Floats  # on the scale, in ascending order
    masses: Floats
    edges: tuple[float, float]  # standardised
    spills: tuple[float, float]  # the share of the mass to leave beyond each edge, unless it is a bound


def place_kernels(
    points: Floats,
    shares: Floats,
    kernel: AdaptiveKernel,
    size: float,
    limits: tuple[float, float],
    zeros: tuple[float, float],
) -> Placed:
    """Pool the points, draw them toward the pivot, and take two steps of EM on their masses.

    Those undo the bias of order h² that is left. With g the sum of the kernels K, a step multiplies the mass at c by
    Σ share · K(z − c) / g(z). Kernels are reflected at `limits` if not before. No value was seen beyond `zeros`.
    """
    scale, undone, bins = kernel.scale, kernel.undone, np.empty((4, len(points)))
    # Bins of a quarter of a width take half a percent off a kernel's variance.
    count = pool(scale.forward(points), shares, scale.at(0.0), 1e-9 * undone, undone / 4, 0.0, 1e99, bins)
    z, pooled = bins[0, :count] + scale.at(0.0), bins[1, :count].copy()
    (lowest, highest), (first, last) = scale.at_ends(limits), scale.at_ends(kernel.core)
    centers = z - kernel.pull * (z - min(max(kernel.pivot, lowest), highest))
    if math.isfinite(first) or math.isfinite(last):
        centers = np.where((z < first - undone) | (z > last + undone), z, centers)

    # An edge lies one mean spacing beyond the extreme value, so a new one passes it with probability 1 / (e n).
    # With under a millionth, it would need knots too close for the solver.
    spill = min(max(math.exp(-1) / size, 1e-6), _MOST_OF_OTHER_SIGN / 2)
    lower = max(_edge(centers, pooled, kernel, 0, size, spill, zeros[0]), limits[0])
    upper = min(_edge(centers, pooled, kernel, 1, size, spill, zeros[1]), limits[1])
    masses, mirrors, sums = pooled, scale.at_ends((lower, upper)), bins[0, :count]
    for _ in range(2):
        kernel_sums(centers, masses, z, undone, mirrors, bins)
        kernel_sums(z, pooled / (sums + 1e-300), centers, undone, mirrors, bins)
        masses = masses * np.maximum(sums, 1e-3)
    spills = spill * (_PAST_A_LIMIT if lower == limits[0] else 1), spill * (_PAST_A_LIMIT if upper == limits[1] else 1)
    return Placed(centers, masses, (lower, upper), spills)


def _edge(
    centers: Floats, masses: Floats, kernel: AdaptiveKernel, side: int, size: float, spill: float, zero: float
) -> float:
    """Where the lower (0) or upper (1) side is reflected."""
    edge, end, at, outward = kernel.edges[side], kernel.ends[side], kernel.scale.at, 2 * side - 1
    width = outward * kernel.width
    if outward * end < outward * edge and _mass_beyond(centers, masses, at(end), width) > _MOST_BEYOND / size:
        edge = end
    if outward * zero < outward * edge:
        beyond = _mass_beyond(centers, masses, at(zero), width)
        if math.isfinite(edge):  # add the edge's own tail, and take off what is reflected back past zero
            beyond += spill - _mass_beyond(centers, masses, 2 * at(edge) - at(zero), width)
        edge = zero if beyond > _MOST_OF_OTHER_SIGN else edge
    return edge


@compiled
def _mass_beyond(centers: Floats, masses: Floats, z: float, width: float) -> float:
    """Above z or, for a negative width, below it."""
    beyond = 0.0
    for i in range(len(centers)):
        deviate = (z - centers[i]) / width
        if deviate < 5:
            beyond += masses[i] * math.erfc(deviate / math.sqrt(2.0)) / 2
    return beyond
