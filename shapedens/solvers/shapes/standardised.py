"""From a user's constraint to a Shape in bandwidths, and from a fitted curve back to the constraint's options."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.densities.kernel import KernelDensity
from shapedens.solvers.shapes.shape import ANYWHERE, MARGIN, Range, Shape, SignChanges, Signs
from shapedens.spec.constraints.kernel import (
    Bell,
    Combined,
    KernelConstraint,
    Modes,
    MonotoneTails,
    Symmetric,
    Unimodal,
    part_of,
)

_SAME_PLACE = 1e-6  # bandwidths


class StandardisedConstraint:
    """A constraint, applied to the KDE of some data.

    Solvers work in bandwidths from `origin`, in the direction that puts the longer tail on the right, so that a fit
    does not depend on the data's location, scale or orientation. A symmetric density is folded onto the half line.
    """

    def __init__(self, constraint: KernelConstraint, kde: KernelDensity, ascending: Floats) -> None:
        self.constraint, self.kde = constraint, kde
        self.bounds = kde.bounds
        self.modes = _given_modes(constraint)
        self.bell = part_of(constraint, Bell)
        self.symmetric = part_of(constraint, Symmetric)
        self.extremes = lowest, highest = float(ascending[0]), float(ascending[-1])
        _check_within(self.bounds, lowest, highest, "the data")
        count = len(ascending)
        self.origin = float(ascending[(count - 1) // 2] / 2 + ascending[count // 2] / 2)
        lean = (lowest - self.origin) + (highest - self.origin)
        if abs(lean) < 1e-6 * (highest - lowest):
            lean = float(np.average(ascending - self.origin))
        self.unit = kde.bandwidth if lean >= 0 else -kde.bandwidth
        if (highest - lowest) / kde.bandwidth > 1e15 or max(highest, -lowest) > 1e300:
            raise ShapedensError(
                f"The data may span at most 1e15 bandwidths; they run from {lowest:g} to {highest:g}, and the "
                f"bandwidth is {kde.bandwidth:g}."
            )
        if self.bounds[1] - self.bounds[0] < kde.bandwidth / 5:
            raise ShapedensError(
                f"The bandwidth may be at most 5 times the distance between the bounds; got {kde.bandwidth:g}."
            )
        # The margin by which signs must hold has to survive rounding to the data's units.
        self.margin = max(MARGIN, 16 * math.ulp(self.origin) / kde.bandwidth)
        self.is_coarse = math.ulp(max(highest, -lowest)) > 1e-9 * kde.bandwidth

    def standardise(self, places: Floats) -> Floats:
        return (places - self.origin) / self.unit

    def restore(self, places: Floats) -> Floats:
        return self.origin + self.unit * places

    @cached_property
    def tails(self) -> Range:
        """The density rises up to the first place and falls from the second."""
        tails = part_of(self.constraint, MonotoneTails)
        if tails is None:
            return ANYWHERE
        left, right = self.kde.ppf([tails.left or 0.0, tails.right or 1.0]).tolist()
        return left if tails.left else -math.inf, right if tails.right else math.inf

    @property
    def center_range(self) -> Range:
        """Where the other constraints allow the centre of symmetry to be."""
        (lower, upper), (lowest, highest) = self.bounds, self.extremes
        claims = {
            "center": self.symmetric.center if self.symmetric else None,
            "the bounds": (lower + upper) / 2 if math.isfinite(upper - lower) else None,
            "the modes": self._middle("modes", self.modes),
            "the inflections": self._middle("inflections", self.bell.inflections if self.bell else None),
        }
        claimed = [(source, place) for source, place in claims.items() if place is not None]
        for (source, place), (other, other_place) in pairwise(claimed):
            if abs(place - other_place) > _SAME_PLACE * self.kde.bandwidth:
                raise _contradiction(f"symmetry is about {place:g} by {source} but about {other_place:g} by {other}")
        if claimed:
            center = claimed[0][1]
            if not self.tails[0] <= center <= self.tails[1]:
                raise _contradiction(f"the centre of symmetry, {center:g}, lies in a monotone tail")
            return center, center
        # The mirror image of a bound is a bound too, and must not cut off any data.
        earliest, latest = (lower + highest) / 2, (upper + lowest) / 2
        return min(max(earliest, self.tails[0]), latest), max(min(latest, self.tails[1]), earliest)

    def _middle(self, what: str, places: tuple[float, ...] | None) -> float | None:
        if places is None:
            return None
        middles = (np.array(places) + places[::-1]) / 2
        if np.ptp(middles) > _SAME_PLACE * self.kde.bandwidth:
            raise _contradiction(f"the {what} {places} are not symmetric")
        return float(middles[0])

    def fold_at(self, center: float) -> None:
        """Fix the centre of symmetry."""
        reach = min(center - self.bounds[0], self.bounds[1] - center)
        slack = _SAME_PLACE * self.kde.bandwidth
        _check_within((center - reach - slack, center + reach + slack), *self.extremes, "symmetric data")
        self.bounds = max(center - reach, self.bounds[0]), min(center + reach, self.bounds[1])
        self.origin, self.unit = center, self.kde.bandwidth

    def shapes(self) -> list[Shape]:
        """The shape to solve for. If places were given, it is preceded by the shape without them.

        Solving that first gives a good start, and the same fit when a fit's own options are passed back.
        """
        self._check_places()
        given = self.modes is not None or (self.bell is not None and self.bell.inflections is not None)
        return [self._shape(located) for located in (False, True)[: 1 + given]]

    def _shape(self, located: bool) -> Shape:
        signs = []
        counts = [part.k if isinstance(part, Modes) else 1 for part in self.constraint.parts if part.max_modes]
        if located and self.modes is not None:
            ranges = [(self.modes[0],) * 2]
            for before, mode in pairwise(self.modes):
                ranges += [(before, mode), (mode, mode)]
            signs.append(Signs(1, 1.0, tuple(ranges)))
        elif self.tails != ANYWHERE or (counts and not self.bell):
            signs.append(Signs(1, 1.0, (self.tails,) * (2 * min(counts, default=1) - 1), gapped=not counts))
        if self.bell:
            order, places = self.bell.order, self.bell.inflections if located else None
            if order == 3 and self.bounds != ANYWHERE:  # only on the whole line does the strict form imply this
                signs.append(Signs(2, 1.0, (ANYWHERE,) * 2))
            signs.append(Signs(order, 1.0, tuple((t, t) for t in places) if places else (ANYWHERE,) * order))
        shape = Shape(tuple(signs), *self.bounds, self.margin).moved(self.origin, self.unit)
        return shape.folded() if self.symmetric else shape

    def _check_places(self) -> None:
        inflections = self.bell.inflections if self.bell else None
        if inflections:
            _check_within(self.bounds, inflections[0], inflections[-1], "the inflections")
        if self.modes is None:
            return
        first, last = self.modes[0], self.modes[-1]
        _check_within(self.bounds, first, last, "the modes")
        slack = 100 * _SAME_PLACE * self.kde.bandwidth
        if first < self.tails[0] - slack or last > self.tails[1] + slack:
            raise _contradiction(
                f"the density must rise up to {self.tails[0]:g} and fall from {self.tails[1]:g}, so it cannot have "
                f"a mode at {first if first < self.tails[0] else last:g}"
            )
        if inflections and not inflections[0] <= first <= inflections[-1]:
            raise _contradiction(f"the mode, {first:g}, must lie between the inflections {inflections}")

    def filled(self, density: KernelDensity, sign_changes: SignChanges) -> KernelConstraint:
        """The constraint with the options that the fit chose. `turns` are those of the certified shape."""

        def places(order: int) -> list[float]:
            found = sign_changes[order]
            if self.symmetric:
                found = [turn for turn in found if turn > 0]
                found = [-turn for turn in found[::-1]] + [0.0] * (order % 2) + found
            return sorted(min(max(self.origin + self.unit * t, self.bounds[0]), self.bounds[1]) for t in found)

        def modes() -> list[float]:
            return places(1) if self.constraint.max_modes == 1 and 1 in sign_changes else density.modes.tolist()

        def fill(part: KernelConstraint) -> KernelConstraint:
            if isinstance(part, Unimodal) and part.mode is None:
                return Unimodal(modes()[0])
            if isinstance(part, Modes) and part.at is None:
                return Modes(part.k, tuple(modes()))
            if isinstance(part, Bell) and part.inflections is None:
                found = places(part.order)
                return replace(part, inflections=tuple(found)) if len(set(found)) == part.order else part
            return Symmetric(self.origin) if isinstance(part, Symmetric) else part

        parts = tuple(map(fill, self.constraint.parts))
        return parts[0] if len(parts) == 1 else Combined(parts)


def _contradiction(reason: str) -> ShapedensError:
    return ShapedensError(f"The constraints contradict each other: {reason}.")


def _given_modes(constraint: KernelConstraint) -> tuple[float, ...] | None:
    unimodal, modes = part_of(constraint, Unimodal), part_of(constraint, Modes)
    single = (unimodal.mode,) if unimodal and unimodal.mode is not None else None
    several = modes.at if modes else None
    if several and len(several) > (constraint.max_modes or math.inf):
        raise _contradiction(f"the density may have one mode, but Modes names {len(several)}")
    if single and several and single != several:
        raise _contradiction(f"the mode is given as both {single[0]:g} and {several[0]:g}")
    return single or several


def _check_within(bounds: Range, lowest: float, highest: float, what: str) -> None:
    if lowest < bounds[0] or highest > bounds[1]:
        raise ShapedensError(
            f"With these bounds, {what} must lie between {bounds[0]:g} and {bounds[1]:g}; "
            f"got {lowest if lowest < bounds[0] else highest:g}."
        )
