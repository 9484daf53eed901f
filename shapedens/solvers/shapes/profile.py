"""A table of q, a derivative divided by the density, from which a pattern's turns and low points are read.

Unlike the derivative itself, q keeps its size in the tails. For the first derivative it is the mean shift.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import lean, plain, record_type
from shapedens.densities.gaussian_sums import hermite_sums, next_node
from shapedens.densities.sign_changes import PAD, STEP
from shapedens.solvers.shapes.rows import row_reach

# `bend` is 0 at a node of the grid, 1 at a minimum of q and −1 at a maximum.
NODE = record_type([("place", float), ("value", float), ("slope", float), ("bend", float)])


@lean
def scaled(sums: tuple[float, ...], order: int) -> tuple[float, float, float]:
    """q and its first two derivatives."""
    value = sums[order] / sums[0]
    slope = (sums[order + 1] - value * sums[1]) / sums[0]
    return value, slope, (sums[order + 2] - 2 * slope * sums[1] - value * sums[2]) / sums[0]


@lean
def _add_extrema(profile: np.ndarray, count: int, place: float, value: float, slope: float) -> int:
    """Append the stationary points of the cubic that joins the last node to the next."""
    start, width = profile[count - 1].place, place - profile[count - 1].place
    c0, c1 = profile[count - 1].value, profile[count - 1].slope * width
    c2, c3 = 3 * (value - c0) - 2 * c1 - slope * width, 2 * (c0 - value) + c1 + slope * width
    discriminant = c2 * c2 - 3 * c1 * c3
    if discriminant <= 0 or width > 2 * STEP:
        return count
    pivot = -(c2 + math.copysign(math.sqrt(discriminant), c2))
    one, other = pivot / (3 * c3), c1 / pivot
    for s in (min(one, other), max(one, other)):
        if 0 <= s < 1:
            profile[count].place = start + s * width
            profile[count].value = c0 + s * (c1 + s * (c2 + s * c3))
            profile[count].bend = math.copysign(1.0, c2 + 3 * c3 * s)
            count += 1
    return count


@lean
def trace(points: Floats, masses: Floats, order: int, lower: float, upper: float, profile: np.ndarray) -> int:
    """Tabulate q on a grid, with its approximate extrema in between."""
    pad = order - 0.5
    place, end = max(lower, points[0] - pad), min(upper, points[-1] + pad)
    count = plain(0)
    while count + 3 <= len(profile):
        value, slope, _ = scaled(hermite_sums(points, masses, place, row_reach(order) - 1)[0], order)
        if count:
            count = _add_extrema(profile, count, place, value, slope)
        profile[count].place, profile[count].value = place, value
        profile[count].slope, profile[count].bend = slope, 0.0
        count += 1
        if place >= end:
            break
        place = next_node(points, place, STEP, PAD, end)
    return count


@lean
def _slide(profile: np.ndarray, crossing: float, sign_before: float) -> float:
    """Move a sign change to the nearest place where q changes from `sign_before`, over q of the wrong sign."""
    last = len(profile) - 1
    j = 1
    while j < last and profile[j].place < crossing:
        j += 1
    share = (crossing - profile[j - 1].place) / (profile[j].place - profile[j - 1].place)
    share = min(max(share, 0.0), 1.0)
    if sign_before * ((1 - share) * profile[j - 1].value + share * profile[j].value) > 1e-13:
        while j <= last and sign_before * profile[j].value > -1e-13:
            j += 1
    else:
        while j > 0 and sign_before * profile[j - 1].value < 1e-13:
            j -= 1
    if j == 0 or j > last:
        return -np.inf if j == 0 else np.inf
    share = profile[j - 1].value / (profile[j - 1].value - profile[j].value)
    return profile[j - 1].place + min(max(share, 0.0), 1.0) * (profile[j].place - profile[j - 1].place)


@lean
def slide_sign_changes(pattern: np.record, profile: np.ndarray) -> None:
    sign, previous = pattern.first_sign, -np.inf
    for k in range(pattern.count):
        crossing = max(_slide(profile, pattern.sign_changes[k], sign), previous)
        previous = pattern.sign_changes[k] = min(max(crossing, pattern.earliest[k]), pattern.latest[k])
        for j in range(k):
            pattern.sign_changes[j] = min(pattern.sign_changes[j], previous)
        sign = -sign
