"""A table of q, a derivative divided by the density, from which a pattern's turns and low points are read.

Unlike the derivative itself, q keeps its size in the tails. For the first derivative it is the mean shift.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import lean, plain
from shapedens.densities.gaussian_sums import hermite_sums, next_node
from shapedens.solvers.shapes.rows import ROUGH_REACH

STEP = 0.4
PLACE, VALUE, SLOPE, BEND = range(4)  # a bend of 0 marks a node of the grid, and ±1 a minimum or maximum


@lean
def scaled(sums: tuple[float, ...], order: int) -> tuple[float, float, float]:
    """q and its first two derivatives."""
    value = sums[order] / sums[0]
    slope = (sums[order + 1] - value * sums[1]) / sums[0]
    return value, slope, (sums[order + 2] - 2 * slope * sums[1] - value * sums[2]) / sums[0]


@lean
def _add_extrema(profile: Floats, count: int, place: float, value: float, slope: float) -> int:
    """Append the stationary points of the cubic that joins the last node to the next."""
    start, width = profile[count - 1, PLACE], place - profile[count - 1, PLACE]
    c0, c1 = profile[count - 1, VALUE], profile[count - 1, SLOPE] * width
    c2, c3 = 3 * (value - c0) - 2 * c1 - slope * width, 2 * (c0 - value) + c1 + slope * width
    discriminant = c2 * c2 - 3 * c1 * c3
    if discriminant <= 0 or width > 2 * STEP:
        return count
    pivot = -(c2 + math.copysign(math.sqrt(discriminant), c2))
    one, other = pivot / (3 * c3), c1 / pivot
    for s in (min(one, other), max(one, other)):
        if 0 <= s < 1:
            profile[count, PLACE] = start + s * width
            profile[count, VALUE] = c0 + s * (c1 + s * (c2 + s * c3))
            profile[count, BEND] = math.copysign(1.0, c2 + 3 * c3 * s)
            count += 1
    return count


@lean
def trace(points: Floats, masses: Floats, order: int, lower: float, upper: float, profile: Floats) -> int:
    """Tabulate q on a grid, with its approximate extrema in between."""
    pad = order - 0.5
    place, end = max(lower, points[0] - pad), min(upper, points[-1] + pad)
    count = plain(0)
    while count + 3 <= len(profile):
        value, slope, _ = scaled(hermite_sums(points, masses, place, ROUGH_REACH + 1)[0], order)
        if count:
            count = _add_extrema(profile, count, place, value, slope)
        profile[count, PLACE], profile[count, VALUE] = place, value
        profile[count, SLOPE], profile[count, BEND] = slope, 0.0
        count += 1
        if place >= end:
            break
        place = next_node(points, place, STEP, 2.5, end)
    return count


@lean
def _slide(profile: Floats, crossing: float, sign_before: float) -> float:
    """Move a sign change to the nearest place where q changes from `sign_before`, over q of the wrong sign."""
    last = len(profile) - 1
    j = 1
    while j < last and profile[j, PLACE] < crossing:
        j += 1
    share = (crossing - profile[j - 1, PLACE]) / (profile[j, PLACE] - profile[j - 1, PLACE])
    share = min(max(share, 0.0), 1.0)
    if sign_before * ((1 - share) * profile[j - 1, VALUE] + share * profile[j, VALUE]) > 1e-13:
        while j <= last and sign_before * profile[j, VALUE] > -1e-13:
            j += 1
    else:
        while j > 0 and sign_before * profile[j - 1, VALUE] < 1e-13:
            j -= 1
    if j == 0 or j > last:
        return -np.inf if j == 0 else np.inf
    share = profile[j - 1, VALUE] / (profile[j - 1, VALUE] - profile[j, VALUE])
    return profile[j - 1, PLACE] + min(max(share, 0.0), 1.0) * (profile[j, PLACE] - profile[j - 1, PLACE])


@lean
def slide_sign_changes(pattern: np.record, profile: Floats) -> None:
    sign, previous = pattern.first_sign, -np.inf
    for k in range(pattern.count):
        crossing = max(_slide(profile, pattern.sign_changes[k], sign), previous)
        previous = pattern.sign_changes[k] = min(max(crossing, pattern.earliest[k]), pattern.latest[k])
        for j in range(k):
            pattern.sign_changes[j] = min(pattern.sign_changes[j], previous)
        sign = -sign
