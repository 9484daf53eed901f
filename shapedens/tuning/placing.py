"""Placing adaptive kernels so that they undo their own blur, and do not spill past the ends of the data.

Of n values, the next one falls beyond the greatest with probability 1 / (n + 1), whatever the density. Kernels that
put much more there have missed an edge, and are reflected. So are those that put values below zero where there is none.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean
from shapedens.tuning.adaptive import AdaptiveKernel
from shapedens.tuning.normalising import stretch
from shapedens.tuning.widths import kernel_sums, pool

_CELLS_PER_WIDTH = 4  # takes half a percent off a kernel's variance
_MOST_BEYOND = 3.0  # observations' worth of mass
_MOST_OF_OTHER_SIGN = 0.008
_LEAST_SPILL = 1e-6  # a steeper edge needs knots too close for the solver
_PAST_A_LIMIT = 0.05  # of the share beyond an edge: values that pile up on a top code make it that much surer


@lean
def _share_beyond_edge(size: float) -> float:
    """An edge lies one mean spacing beyond the extreme value, so a new one passes it with probability 1 / (e n)."""
    return min(max(math.exp(-1) / size, _LEAST_SPILL), _MOST_OF_OTHER_SIGN / 2)


class Placed(NamedTuple):
    centers: Floats  # on the scale, in ascending order
    masses: Floats
    edges: tuple[float, float]  # standardised
    spills: tuple[float, float]  # the share of the mass to leave beyond each edge, unless it is a bound


@lean
def _mass_beyond(placed: Placed, kernel: AdaptiveKernel, z: float, outward: float) -> float:
    beyond = 0.0
    for i in range(len(placed.centers)):
        deviate = outward * (z - placed.centers[i]) / kernel.width
        beyond += placed.masses[i] * math.erfc(deviate / math.sqrt(2.0)) / 2 if deviate < 5 else 0.0
    return beyond


@lean
def _edge(placed: Placed, kernel: AdaptiveKernel, side: int, size: float, limit: float, zero: float) -> float:
    """Where one side is reflected. That is at `limit` if not before. No value was seen beyond `zero`."""
    edge, end, outward = kernel.edges[side], kernel.ends[side], 2.0 * side - 1
    if outward * end < outward * edge:
        is_missed = (
            _mass_beyond(placed, kernel, stretch(end, kernel.center, kernel.spread), outward) > _MOST_BEYOND / size
        )
        edge = end if is_missed else edge
    if outward * zero < outward * edge:
        at_zero, at_edge = stretch(zero, kernel.center, kernel.spread), stretch(edge, kernel.center, kernel.spread)
        beyond = _mass_beyond(placed, kernel, at_zero, outward)
        if abs(edge) < math.inf:  # what is reflected back past zero, and the edge's own tail
            beyond += _share_beyond_edge(size) - _mass_beyond(placed, kernel, 2 * at_edge - at_zero, outward)
        edge = zero if beyond > _MOST_OF_OTHER_SIGN else edge
    return outward * min(outward * edge, outward * limit)


@compiled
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
    Σ share · K(z − c) / g(z).
    """
    count, origin = len(points), stretch(0.0, kernel.center, kernel.spread)
    work, sums = np.empty((6, count)), np.empty((count, 4))
    for i in range(count):
        work[0, i] = stretch(points[i], kernel.center, kernel.spread) - origin
    count = pool(work[0], shares, kernel.undone / _CELLS_PER_WIDTH, work[1], work[2], work[3])
    z, pooled, ratios, centers, masses = (
        work[1, :count],
        work[2, :count],
        work[3, :count],
        work[4, :count],
        work[5, :count],
    )
    first = stretch(kernel.core[0], kernel.center, kernel.spread) - kernel.undone
    last = stretch(kernel.core[1], kernel.center, kernel.spread) + kernel.undone
    lowest, highest = stretch(limits[0], kernel.center, kernel.spread), stretch(limits[1], kernel.center, kernel.spread)
    pivot = min(max(kernel.pivot, lowest), highest)
    for i in range(count):
        z[i] += origin
        centers[i], masses[i] = z[i] - kernel.pull * (z[i] - pivot) * (first <= z[i] <= last), pooled[i]
    placed = Placed(centers, masses, limits, (0.0, 0.0))
    edges = _edge(placed, kernel, 0, size, limits[0], zeros[0]), _edge(placed, kernel, 1, size, limits[1], zeros[1])
    mirrors = stretch(edges[0], kernel.center, kernel.spread), stretch(edges[1], kernel.center, kernel.spread)
    for _ in range(2):
        kernel_sums(centers, masses, z, kernel.undone, mirrors, sums)
        for i in range(count):
            ratios[i] = pooled[i] / max(sums[i, 0], 1e-300)
        kernel_sums(z, ratios, centers, kernel.undone, mirrors, sums)
        for i in range(count):
            masses[i] *= max(sums[i, 0], 1e-3)
    spill = _share_beyond_edge(size)
    lower, upper = _PAST_A_LIMIT if edges[0] == limits[0] else 1.0, _PAST_A_LIMIT if edges[1] == limits[1] else 1.0
    return Placed(centers, masses, edges, (spill * lower, spill * upper))
