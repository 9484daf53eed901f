"""Pooling sorted, weighted values into bins, from each end inward, so that mirrored values get mirrored bins."""

import math

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled
from shapedens.densities.gaussian_sums import first_at_least


@compiled
def pool(
    values: Floats, weights: Floats, origin: float, tie: float, span: float, growth: float, fill: float, bins: Floats
) -> int:
    """Fill three rows of `bins` with the means less `origin`, the masses and the variances. Gives the number of bins.

    A bin that begins at a distance d from `origin`, with a mass m beyond it, spans at most √(span² + (growth · d)²).
    It is closed once it holds more than fill · √m. Values within `tie` of each other stay together. Those within ten
    times that of `origin`, which has rounding error of its own, have a bin to themselves.
    """
    last = len(values) - 1
    below, above = first_at_least(values, origin - 10 * tie), first_at_least(values, origin + 10 * tie)
    lower = at = 0
    for i, stop, step, apart in ((0, below, 1, tie), (below, above, 1, math.inf), (last, above - 1, -1, tie)):
        lower, at, beyond = at, at if step > 0 else last, 0.0
        while i != stop:
            first = previous = values[i]
            most, reach = fill * math.sqrt(beyond), math.sqrt(span * span + (growth * (first - origin)) ** 2)
            mass = moment = square = 0.0
            while i != stop:
                offset = values[i] - first
                if ((mass > most) | (abs(offset) > reach)) & (abs(values[i] - previous) > apart):
                    break
                mass, moment = mass + weights[i], moment + weights[i] * offset
                square, previous, i = square + weights[i] * offset * offset, values[i], i + step
            bins[0, at], bins[1, at] = first - origin + moment / mass, mass
            bins[2, at], at, beyond = (square - moment * moment / mass) / mass, at + step, beyond + mass
    for k in range(last - at):  # the upper bins were laid from the last column down
        to, source = lower + k, at + 1 + k
        bins[0, to], bins[1, to], bins[2, to] = bins[0, source], bins[1, source], bins[2, source]
    return lower + last - at
