"""A sample of any size as a few hundred weighted points, from which adaptive kernels are chosen.

A *group* is a run of neighbouring values, kept as their mean and their share of the weight. Groups are small in share
and in span, and smallest in the tails, where the most extreme values stand alone. A *straggler* is one of a few values
so far from all others that they say nothing about the shape of the rest. It gets a kernel, but no say in its choice.
"""

import math
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled
from shapedens.data.sample import Sample

_NORMAL_IQR = 1.3489795
_STRAGGLING_GAP = 2.0  # in asinh of the standardised values: about seven times as far out as the value before
_STRAGGLING_SHARE = 0.0201  # besides one value
_FARTHEST = 1e100  # keeps squares finite
_TIE, _AT_MEDIAN = 1e-13, 1e-9  # in units; distances that may be rounding error
_LEAST_SHARE = 1e-15  # keeps the variance positive under any weights
_MOST_PIECES = 4001  # into which rounded values are cut


class Groups:
    """`points` ascend, and are *standardised*: measured from `median` in `unit`, a robust standard deviation.

    `shares` sum to 1, and `size` is the effective number of observations. `reach` holds the outer ends of the lowest
    and highest rounding cells. Stragglers lie beyond `core`, which is infinite on a side that has none.
    """

    def __init__(self, sample: Sample, bounds: tuple[float, float]) -> None:
        step, self.size = sample.rounding_step, max(sample.n_effective, 2.0)
        values, weights = _unrounded(sample, bounds) if step else (sample.ordered, sample.ordered_weights)
        first, self.median, third = sample.quantile((0.25, 0.5, 0.75)).tolist()
        least, greatest = float(sample.ordered[0]), float(sample.ordered[-1])
        self.unit = max(third - first, step) / _NORMAL_IQR or greatest - least
        if step:  # more observations would only ask for kernels narrow enough to show the rounding
            self.size = min(self.size, max((3 * min(self.unit / step, 1e6)) ** 5, 1000.0))
        self.reach = self.standardised((least - step / 2, greatest + step / 2))
        self.points, self.shares = _gather(values, weights, self.median, self.unit, 0.6 / math.sqrt(self.size))
        self.core = -math.inf, math.inf
        if max(-self.reach[0], self.reach[1]) > math.sinh(_STRAGGLING_GAP):
            self._drop_stragglers()

    def standardised(self, ends: tuple[float, float]) -> tuple[float, float]:
        return (ends[0] - self.median) / self.unit, (ends[1] - self.median) / self.unit

    @cached_property
    def coarse(self) -> tuple[Floats, Floats]:
        """The points and shares of a few dozen groups, which are enough to fit a smooth curve."""
        return _gather(self.points, self.shares, 0.0, 1.0, 0.3 * self.size ** (-1 / 6))

    def _drop_stragglers(self) -> None:
        places, few = np.arcsinh(self.points), _STRAGGLING_SHARE + min(1 / self.size, 0.21)
        start, stop = 0, len(places)
        for gap in (np.flatnonzero(places[1:] - places[:-1] > _STRAGGLING_GAP) + 1).tolist():
            below = self.shares[:gap].sum()
            start, stop = gap if below < few else start, min(stop, gap) if 1 - below < few else stop
        if 1 < stop - start < len(places):
            kept = self.shares[start:stop]
            self.points, self.shares, self.size = self.points[start:stop], kept / kept.sum(), self.size * kept.sum()
            self.core = self.points[0] if start else -math.inf, self.points[-1] if stop < len(places) else math.inf


def _unrounded(sample: Sample, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Each recorded value cut into equal pieces across its rounding cell, at a cost that does not grow with ties."""
    (values, masses), step = sample.tally, sample.rounding_step
    half_gaps = np.concatenate(([step], np.minimum(values[1:] - values[:-1], step), [step])) / 2
    low, high = np.maximum(values - half_gaps[:-1], bounds[0]), np.minimum(values + half_gaps[1:], bounds[1])
    pieces = np.ceil(masses * (0.999 * min(sample.n_effective, _MOST_PIECES) / masses.sum())).astype(np.int64)
    ranks = np.arange(pieces.sum()) + (0.5 + pieces - pieces.cumsum()).repeat(pieces)
    return low.repeat(pieces) + ranks * ((high - low) / pieces).repeat(pieces), (masses / pieces).repeat(pieces)


@compiled
def _gather(values: Floats, weights: Floats, median: float, unit: float, fineness: float) -> tuple[Floats, Floats]:
    """Group sorted values from each end inward, so that mirrored data get mirrored groups.

    With a share p beyond it, a group at u closes at a share of 0.35 √p or a span of 1.5 √(1 + u²), times `fineness`.
    The constants are a little off those, lest round numbers fall exactly on a limit.
    """
    count, total, tie = len(values), 0.0, _TIE * unit
    for i in range(count):
        total += weights[i]
    points, shares = np.empty(count), np.empty(count)
    groups = lower_groups = middle = 0
    for side in range(3):  # below the median, above it, and at it
        i, step = (count - 1, -1) if side == 1 else (middle, 1)
        limit, beyond = _AT_MEDIAN * unit * (1 if side == 2 else -1), 0.0
        while 0 <= i < count and step * (values[i] - median) < limit:
            first, mass, moment = values[i], 0.0, 0.0
            most = total if side == 2 else 0.3491 * fineness * math.sqrt(beyond * total)
            span = 1.4983 * fineness * math.hypot(unit, first - median)
            while 0 <= i < count and step * (values[i] - median) < limit:
                if (mass > most or step * (values[i] - first) > span) and abs(values[i] - values[i - step]) > tie:
                    break
                mass, moment, i = mass + weights[i], moment + weights[i] * (values[i] - first), i + step
            points[groups] = min(max((first - median + moment / mass) / unit, -_FARTHEST), _FARTHEST)
            shares[groups], beyond, groups = mass / total + _LEAST_SHARE, beyond + mass, groups + 1
        if side == 0:
            middle, lower_groups = i, groups
    for k in range((groups - lower_groups) // 2):  # the others were made from the top down
        a, b = lower_groups + k, groups - 1 - k
        points[a], points[b], shares[a], shares[b] = points[b], points[a], shares[b], shares[a]
    return points[:groups], shares[:groups]
