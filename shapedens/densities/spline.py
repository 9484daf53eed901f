"""The curve of adaptive kernels: a mixture of cubic B-splines, whose two outermost go on into normal tails.

The derivative of a spline is a spline whose coefficients are divided differences of its own, and no spline changes sign
more often than its coefficients do. So a shape on the whole line is a few linear conditions on the kernels' masses.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Univariate
from shapedens.densities.bezier import Pieces

DEVIATE = 4.0  # a tail is the part of a normal curve beyond so many standard deviations
_WHOLE = DEVIATE * math.sqrt(2 * math.pi) * math.exp(DEVIATE**2 / 2)  # the area of that curve, for a tail of length 1
_BEYOND = math.erfc(DEVIATE / math.sqrt(2)) / 2  # the tail's share of it


def fourfold_ends(knots: Floats) -> Floats:
    padded = np.empty(len(knots) + 6)
    padded[:3], padded[3:-3], padded[-3:] = knots.item(0), knots, knots.item(-1)
    return padded


class Tail(NamedTuple):
    """At a distance e from the last knot, the height there times exp(−e / length − e² / 2σ²), as far as `room`."""

    length: float  # σ / DEVIATE
    room: float  # to a bound. With none, there is no tail.

    def _deviates(self, distances: Floats) -> Floats:
        return DEVIATE + distances / (DEVIATE * self.length)

    @property
    def _cut_off(self) -> float:
        return math.erfc((DEVIATE + self.room / (DEVIATE * self.length)) / math.sqrt(2)) / 2

    @property
    def area(self) -> float:
        return _WHOLE * self.length * (_BEYOND - self._cut_off)

    @property
    def derivatives(self) -> tuple[float, float]:
        """The first two at the knot, going inward."""
        return 1 / self.length, (1 - DEVIATE**-2) / self.length**2

    def log_height(self, distances: Floats) -> Floats:
        return (DEVIATE**2 - np.minimum(self._deviates(distances), 1e150) ** 2) / 2

    def area_beyond(self, distances: Floats) -> Floats:
        from scipy.special import ndtr

        return _WHOLE * self.length * np.maximum(ndtr(-self._deviates(distances)) - self._cut_off, 0)

    def distance(self, areas_beyond: Floats) -> Floats:
        from scipy.special import ndtri

        return DEVIATE * self.length * (-ndtri(areas_beyond / (_WHOLE * self.length) + self._cut_off) - DEVIATE)


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """The kernels. Knots, tails and heights are in standard units, (x − origin) / unit, and `bounds` in the data's."""

    origin: float
    unit: float
    knots: Floats
    tails: tuple[Tail, Tail]
    bounds: tuple[float, float]

    @cached_property
    def padded(self) -> Floats:
        """Kernel j lies between padded[j] and padded[j + 4]."""
        return fourfold_ends(self.knots)

    @cached_property
    def areas(self) -> Floats:
        """Of each kernel, at a height of 1."""
        areas = (self.padded[4:] - self.padded[:-4]) / 4
        areas[0] += self.tails[0].area
        areas[-1] += self.tails[1].area
        return areas

    def standardise(self, t: Floats) -> Floats:
        return (t - self.origin) / self.unit

    def restore(self, places: Floats) -> Floats:
        """Places in the data's units. A knot on a bound gets that bound's exact value."""
        t = np.minimum(np.maximum(self.origin + self.unit * places, self.bounds[0]), self.bounds[1])
        for end in (0, -1):
            if not self.tails[end].room:
                t[places == self.knots[end]] = self.bounds[end]
        return t


class SplineDensity(Univariate):
    """The kernels of `basis`, with `masses` that sum to 1."""

    def __init__(self, basis: SplineBasis, masses: Floats) -> None:
        self.basis, self.masses, self.heights = basis, masses, masses / basis.areas
        self.pieces = Pieces.of(basis.knots, self.heights)

    def support(self) -> tuple[float, float]:
        return self.basis.bounds

    @cached_property
    def knots(self) -> Floats:
        knots, (lower, upper) = self.basis.knots, self.basis.tails
        steps = np.arange(1.0, 13) * 2  # in lengths, to where a tail has fallen by e⁻⁴²
        below, above = (np.minimum(steps * tail.length, tail.room) for tail in (lower, upper))
        return np.unique(self.basis.restore(np.concatenate((knots[0] - below, knots, knots[-1] + above))))

    @cached_property
    def turns(self) -> tuple[float, Floats]:
        """The first sign of the slope, tails included, and where it changes, in standard units."""
        (first_sign, places), first, last = self.pieces.turning_points(), self.basis.knots[0], self.basis.knots[-1]
        if not first_sign:  # level throughout
            return 1.0, np.array([(first + last) / 2])
        if self.basis.tails[1].room and first_sign * (-1) ** len(places) > 0:
            places = np.append(places, last)
        return (1.0, np.append(first, places)) if self.basis.tails[0].room and first_sign < 0 else (first_sign, places)

    @cached_property
    def modes(self) -> Floats:
        (first_sign, places), knots = self.turns, self.basis.knots
        return self.basis.restore(np.concatenate((knots[: int(first_sign < 0)], places, knots[-1:]))[::2])

    @property
    def _below(self) -> float:
        """The mass before the first knot."""
        return self.heights.item(0) * self.basis.tails[0].area

    def _heights(self, t: Floats) -> tuple[Floats, Floats]:
        """The density, as its height at the nearest place within the knots and the log of the tails' factor."""
        basis, places, logs = self.basis, self.basis.standardise(t), np.zeros(len(t))
        for tail, beyond in zip(basis.tails, (basis.knots[0] - places, places - basis.knots[-1]), strict=True):
            logs[beyond > 0] = tail.log_height(beyond[beyond > 0])
        logs[(t < basis.bounds[0]) | (t > basis.bounds[1])] = -np.inf
        return self.pieces.heights_at(places), logs

    def _pdf(self, t: Floats) -> Floats:
        heights, logs = self._heights(t)
        return heights * np.exp(logs) / self.basis.unit

    def _logpdf(self, t: Floats) -> Floats:
        heights, logs = self._heights(t)
        return np.log(heights) + logs - math.log(self.basis.unit)

    def _cdf(self, t: Floats) -> Floats:
        basis, places = self.basis, self.basis.standardise(t)
        levels = self._below + self.pieces.levels_at(places)
        if (below := places < basis.knots[0]).any():
            levels[below] = self.heights[0] * basis.tails[0].area_beyond(basis.knots[0] - places[below])
        if (above := places > basis.knots[-1]).any():
            levels[above] = 1 - self.heights[-1] * basis.tails[1].area_beyond(places[above] - basis.knots[-1])
        levels[t <= basis.bounds[0]], levels[t >= basis.bounds[1]] = 0.0, 1.0
        return levels.clip(0, 1)

    def _ppf(self, q: Floats) -> Floats:
        basis, places = self.basis, self.pieces.places_at(q - self._below)
        for end, outward, beyond in (0, -1, q), (-1, 1, 1 - q):
            if (far := beyond < self.heights[end] * basis.tails[end].area).any():
                places[far] = basis.knots[end] + outward * basis.tails[end].distance(beyond[far] / self.heights[end])
        return basis.restore(places)

    @cached_property
    def _mirrored(self) -> "SplineDensity":
        basis, (lower, upper) = self.basis, self.basis.bounds
        mirrored = SplineBasis(-basis.origin, basis.unit, -basis.knots[::-1], basis.tails[::-1], (-upper, -lower))
        return SplineDensity(mirrored, self.masses[::-1])

    def _sf(self, t: Floats) -> Floats:
        return self._mirrored._cdf(-t)

    def _isf(self, q: Floats) -> Floats:
        return -self._mirrored._ppf(q)
