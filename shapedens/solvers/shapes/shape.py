"""A constraint restated as bounds and patterns of signs, in bandwidths, and the certificate that a curve has it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Range
from shapedens.densities.sign_changes import locate_sign_changes
from shapedens.solvers.shapes.rows import PATTERN

SignChanges: TypeAlias = dict[int, list[float]]  # for each constrained derivative, where it changes sign
# From an order, a range and a number: that derivative's first sign there, and at least so many of its changes.
Locate: TypeAlias = Callable[[int, float, float, int], tuple[float, Floats]]

MARGIN = 1e-6
_PLACE_TOLERANCE = 1e-5
_INSET = 1e-7  # on a bound itself odd derivatives vanish, and rounding gives them any sign


def rounded(places: Any) -> Any:
    """Places in bandwidths, to 6e-8.

    A search can amplify the last bit of its input into another local minimum. After rounding it has the same input,
    bit for bit, whatever the units of the data. The certificate always sees exact values.
    """
    return np.rint(places * 2.0**24) / 2.0**24


class Signs(NamedTuple):
    """Derivative `order` begins with `first_sign` and changes it at most once in each of `ranges`, in order."""

    order: int
    first_sign: float
    ranges: tuple[Range, ...]
    gapped: bool = False  # any number of changes within the range


@dataclass(frozen=True)
class Shape:
    signs: tuple[Signs, ...]
    lower: float = -math.inf
    upper: float = math.inf
    margin: float = MARGIN  # by which solvers make each sign hold, relative to the density

    def moved(self, origin: float, unit: float) -> "Shape":
        """The shape in the coordinate (t − origin) / unit. Each pattern reads the same from either end."""
        if not self.is_located and not self.is_bounded:
            return self
        direction = 1 if unit > 0 else -1

        def move(limits: Range) -> Range:
            first, second = limits[::direction]
            return (first - origin) / unit, (second - origin) / unit

        signs = tuple(s._replace(ranges=tuple(map(move, s.ranges[::direction]))) for s in self.signs)
        return Shape(signs, *move((self.lower, self.upper)), self.margin)

    @property
    def rounded_bounds(self) -> Range:
        return (float(rounded(self.lower)), float(rounded(self.upper))) if self.is_bounded else ANYWHERE

    def rounded(self) -> "Shape":
        if not (self.is_located or self.is_bounded):
            return self
        signs = self.signs
        if self.is_located:
            signs = tuple(s._replace(ranges=tuple(map(tuple, rounded(np.array(s.ranges)).tolist()))) for s in signs)
        return Shape(signs, *self.rounded_bounds, self.margin)

    def symmetrised(self) -> "Shape":
        """The shape, if it is also symmetric about 0. A tail that is monotone makes its mirror image so."""

        def mirrored(ranges: tuple[Range, ...]) -> tuple[Range, ...]:
            both = zip(ranges, ranges[::-1], strict=True)
            return tuple(own if own[0] == own[1] else (max(own[0], -far[1]), min(own[1], -far[0])) for own, far in both)

        return replace(self, signs=tuple(signs._replace(ranges=mirrored(signs.ranges)) for signs in self.signs))

    def folded(self) -> "Shape":
        """The right half of the shape, if it is also symmetric about 0."""
        halves = []
        for signs in self.signs:
            if signs.gapped:
                ((earliest, latest),) = signs.ranges
                halves.append(signs._replace(ranges=((-math.inf, min(-earliest, latest)),)))
                continue
            skipped = (len(signs.ranges) + 1) // 2
            both = zip(signs.ranges, signs.ranges[::-1], strict=True)
            ranges = [(own if own[0] == own[1] else (own[0], min(own[1], -mirror[0]))) for own, mirror in both]
            halves.append(Signs(signs.order, signs.first_sign * (-1) ** skipped, tuple(ranges[skipped:])))
        return Shape(tuple(halves), 0.0, self.upper, self.margin)

    @cached_property
    def patterns(self) -> np.ndarray:
        """The signs as compiled code reads them, with sign changes still to be placed."""
        return _patterns(self.signs)

    @cached_property
    def orders(self) -> list[int]:
        return [signs.order for signs in self.signs]

    @cached_property
    def positive_runs(self) -> list[int]:
        return [1 << 19 if s.gapped else (len(s.ranges) + 1 + (s.first_sign > 0)) // 2 for s in self.signs]

    @cached_property
    def is_bounded(self) -> bool:
        return self.lower > -math.inf or self.upper < math.inf

    @cached_property
    def is_located(self) -> bool:
        """Whether some sign change is not free to be anywhere."""
        return any(limits != ANYWHERE for signs in self.signs for limits in signs.ranges)

    def certain_signs(self, index: int, places: Floats, slack: float) -> Floats:
        """The sign at each place wherever the sign changes lie, give or take `slack`; 0 if that depends."""
        signs = self.signs[index]
        passed = sum((places > latest + slack) * 1 for _, latest in signs.ranges)
        reached = sum((places >= earliest - slack) * 1 for earliest, _ in signs.ranges)
        inside = (places > self.lower) & (places < self.upper)
        return np.where(inside & (passed == reached), signs.first_sign * (-1.0) ** passed, 0.0)

    def certify(self, points: Floats, masses: Floats, floor: float = 0.0) -> SignChanges | None:
        """The sign changes of sorted kernels, reflections included, if they have the shape on the whole line."""
        return self.admits(partial(locate_sign_changes, points, masses, floor=floor))

    def admits(self, locate: Locate) -> SignChanges | None:
        """The sign changes of a curve, if it has the shape."""
        found: SignChanges = {}
        for signs in self.signs:
            if signs.gapped:
                if not self._has_tails(signs, locate):
                    return None
                continue
            allowed = len(signs.ranges)
            first_sign, changes = locate(signs.order, self.lower + _INSET, self.upper - _INSET, allowed + 1)
            sign_changes = [self.lower] * (first_sign == -signs.first_sign) + changes.tolist()
            if len(sign_changes) > allowed:
                return None
            if self.is_located and first_sign and not _can_assign(sign_changes, signs.ranges, self.lower, self.upper):
                return None
            found[signs.order] = sign_changes + [self.upper] * ((allowed - len(sign_changes)) % 2)
        return found

    def _has_tails(self, signs: Signs, locate: Locate) -> bool:
        ((earliest, latest),) = signs.ranges
        for low, high, wanted in (
            (self.lower + _INSET, earliest, signs.first_sign),
            (latest, self.upper - _INSET, -signs.first_sign),
        ):
            if low < high:
                first_sign, changes = locate(signs.order, low, high, 1)
                if first_sign == -wanted or len(changes):
                    return False
        return True


@lru_cache(maxsize=64)
def shared_shape(signs: tuple[Signs, ...], bounds: Range, margin: float) -> Shape:
    """Equal shapes are one object, so that its tables are built once."""
    return Shape(signs, *bounds, margin)


@lru_cache(maxsize=64)
def _patterns(all_signs: tuple[Signs, ...]) -> np.ndarray:
    patterns = np.zeros(len(all_signs), PATTERN)
    for pattern, signs in zip(patterns, all_signs, strict=True):
        count = len(signs.ranges)
        pattern["order"], pattern["first_sign"] = signs.order, signs.first_sign
        pattern["count"], pattern["gapped"] = count, signs.gapped
        earliest, latest = np.reshape(signs.ranges, (count, 2)).T
        # A free sign change keeps clear of given ones, whose rows it would otherwise contradict.
        clearance = np.minimum(0.1, (latest - earliest) / 3)
        given = {low for low, high in signs.ranges if low == high}
        pattern["earliest"][:count] = earliest + clearance * [low in given for low, _ in signs.ranges]
        pattern["latest"][:count] = latest - clearance * [high in given for _, high in signs.ranges]
    return patterns


def _can_assign(sign_changes: list[float], ranges: tuple[Range, ...], after: float, upper: float) -> bool:
    """Whether the sign changes fit the ranges in order. Unused ranges go to the upper end, or cancel in pairs."""
    if not sign_changes and all(latest >= upper - _PLACE_TOLERANCE for _, latest in ranges):
        return True
    if len(sign_changes) > len(ranges):
        return False
    (earliest, latest), before = ranges[0], sign_changes[0] if sign_changes else upper
    fits = bool(sign_changes) and earliest - _PLACE_TOLERANCE <= before <= latest + _PLACE_TOLERANCE
    if fits and _can_assign(sign_changes[1:], ranges[1:], before, upper):
        return True
    pair = ranges[:2]
    cancels = len(pair) == 2 and all(low < high for low, high in pair)
    meet = cancels and max(pair[0][0], pair[1][0], after) <= min(pair[0][1], pair[1][1], before)
    return meet and _can_assign(sign_changes, ranges[2:], after, upper)
