"""A sample of any size as a few hundred weighted points, from which adaptive kernels are chosen.

A *group* is a run of neighbouring values, kept as their mean and their share of the weight. Groups are small in share
and in span, and smallest in the tails, where the most extreme values stand alone. An *outlier* is one of a few values
so far from all others that they say nothing about the shape of the rest. It gets a kernel, but no say in its choice.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled
from shapedens.data.sample import Sample
from shapedens.data.spread import blurred_quantiles, even_pieces
from shapedens.tuning.isotonic import monotone_runs

_OUTLYING_GAP = 2.0  # in asinh of the standardised values: about seven times as far out as the value before
_OUTLYING_SHARE = 0.0201  # besides one value
_FARTHEST = 1e60  # keeps fourth powers finite
_TIE, _AT_MEDIAN = 1e-13, 1e-9  # in units; distances that may be rounding error
_LEAST_SHARE = 1e-15  # keeps the variance positive under any weights
_MOST_PIECES = 4001  # into which rounded values are cut


@dataclass(frozen=True, eq=False)
class Groups:
    """`points` ascend, and are *standardised*: measured from `origin` in `unit`, a robust standard deviation."""

    origin: float
    unit: float
    points: Floats
    shares: Floats
    size: float  # the effective number of observations
    reach: tuple[float, float]  # the outer ends of the lowest and highest rounding cells
    step: float = 0.0  # of the rounding, over which values were spread
    core: tuple[float, float] = (-math.inf, math.inf)  # outliers beyond this were left out

    @classmethod
    def of(cls, sample: Sample, bounds: tuple[float, float] | None, origin: float | None = None) -> "Groups":
        """Rounded values are spread over their cells within `bounds`, if any. The origin is by default the median."""
        step, size, (median, unit) = sample.rounding_step, max(sample.n_effective, 2.0), sample.location_and_scale
        values, weights = _unrounded(sample, bounds) if step and bounds else (sample.ordered, sample.ordered_weights)
        origin, unit = (median, unit) if origin is None else (origin, math.hypot(unit, origin - median))
        if step:  # more observations would only ask for kernels narrow enough to show the rounding
            size = min(size, max((3 * min(unit / step, 1e6)) ** 5, 1000.0))
        lower, upper = bounds or (-math.inf, math.inf)
        lowest, highest = max(sample.ordered.item(0) - step / 2, lower), min(sample.ordered.item(-1) + step / 2, upper)
        lowest, highest = min(lowest, values.item(0)), max(highest, values.item(-1))
        reach = (lowest - origin) / unit, (highest - origin) / unit
        return cls(
            origin, unit, *_gather(values, weights, origin, unit, 0.6 / math.sqrt(size)), size, reach, step / unit
        )

    def standardised(self, ends: tuple[float, float]) -> tuple[float, float]:
        return (ends[0] - self.origin) / self.unit, (ends[1] - self.origin) / self.unit

    def quantiles(self, *levels: float) -> list[float]:
        return np.interp(levels, self.shares.cumsum() - self.shares / 2, self.points).tolist()

    def coarse(self) -> tuple[Floats, Floats]:
        """The points and shares of a few dozen groups, which are enough to fit a smooth curve."""
        return _gather(self.points, self.shares, 0.0, 1.0, 0.3 * self.size ** (-1 / 6))

    def with_mirror_image(self) -> "Groups":
        """About the origin. Each observation then counts on both sides."""
        points, shares = np.append(self.points, -self.points), np.tile(self.shares, 2)
        order, reach = points.argsort(), max(-self.reach[0], self.reach[1])
        points, shares = _gather(points[order], shares[order], 0.0, 1.0, 0.6 / math.sqrt(2 * self.size))
        return Groups(self.origin, self.unit, points, shares, 2 * self.size, (-reach, reach), self.step)

    def blurred(self, resolution: float) -> "Groups":
        count = len(self.points) + round(10 * math.sqrt(self.size))
        points, shares = blurred_quantiles(self.points, self.shares, resolution, count, self.reach)
        points, shares = _gather(points, shares, 0.0, 1.0, 0.6 / math.sqrt(self.size))
        return replace(self, points=points, shares=shares)

    def with_modes(self, modes: int) -> "Groups":
        """Each group moved halfway to its own quantile of the most likely histogram that has at most so many modes."""
        if len(self.points) <= 2 * modes + 1:
            return self
        points = (self.points + _moved_into_runs(self.points, self.shares, 2 * modes)) / 2
        return Groups(self.origin, self.unit, points, self.shares, self.size, self.reach, self.step, self.core)

    def without_outliers(self) -> "Groups":
        if max(-self.reach[0], self.reach[1]) <= math.sinh(_OUTLYING_GAP):
            return self
        places, few = np.arcsinh(self.points), _OUTLYING_SHARE + min(1 / self.size, 0.21)
        start, stop = 0, len(places)
        for gap in (np.flatnonzero(places[1:] - places[:-1] > _OUTLYING_GAP) + 1).tolist():
            below = self.shares[:gap].sum()
            start, stop = gap if below < few else start, min(stop, gap) if 1 - below < few else stop
        if not 1 < stop - start < len(places):
            return self
        points, kept = self.points[start:stop], self.shares[start:stop]
        core = points.item(0) if start else -math.inf, points.item(-1) if stop < len(places) else math.inf
        return replace(self, points=points, shares=kept / kept.sum(), size=max(self.size * kept.sum(), 2.0), core=core)


def _moved_into_runs(points: Floats, shares: Floats, runs: int) -> Floats:
    masses = (shares[1:] + shares[:-1]) / 2
    fitted = monotone_runs(masses, np.maximum(points[1:] - points[:-1], 1e-300), runs)[1]
    levels = np.zeros((2, len(points)))
    masses.cumsum(out=levels[0, 1:])
    fitted.cumsum(out=levels[1, 1:])
    return np.interp(levels[0], levels[1], points)


def _unrounded(sample: Sample, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Each recorded value cut into equal pieces across its rounding cell, at a cost that does not grow with ties."""
    masses, (low, high) = sample.tally.masses, sample.rounding.own_cells(bounds)
    pieces = np.ceil(masses * (0.999 * min(sample.n_effective, _MOST_PIECES) / masses.sum())).astype(np.int64)
    return even_pieces(low, high, masses, pieces)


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
