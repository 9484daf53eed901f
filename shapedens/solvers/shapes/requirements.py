"""What a constraint asks of a curve, as signs of derivatives, and the way back from a curve to its options."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Range
from shapedens.base.errors import ShapedensError
from shapedens.solvers.shapes.shape import MARGIN, Shape, Signs, shared_shape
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
WIDEST = 1e15


class Requirements:
    """A constraint, for data between `extremes` whose smoothed quantiles are `ppf`. All is in the data's units."""

    def __init__(
        self, constraint: KernelConstraint, extremes: Range, bandwidth: float, ppf: Callable[[list[float]], Floats]
    ) -> None:
        self.constraint, self.extremes, self.bandwidth = constraint, extremes, bandwidth
        self.bounds, self.bell = constraint.bounds, part_of(constraint, Bell)
        self.symmetric = part_of(constraint, Symmetric)
        self.modes = self._checked("the modes", _given_modes(constraint))
        self.inflections = self._checked("the inflections", self.bell.inflections if self.bell else None)
        check_within(self.bounds, *extremes, "the data")
        self.tails = ANYWHERE  # the density rises up to the first place, and falls from the second
        if tails := part_of(constraint, MonotoneTails):
            left, right = ppf([tails.left or 0.0, tails.right or 1.0]).tolist()
            self.tails = left if tails.left else -math.inf, right if tails.right else math.inf

    def _checked(self, what: str, places: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if places is not None:
            check_within(self.bounds, places[0], places[-1], what)
            if max(self.extremes[0] - places[0], places[-1] - self.extremes[1]) > WIDEST * self.bandwidth:
                raise ShapedensError(f"{what.capitalize()} must lie within 1e15 bandwidths of the data; got {places}.")
        return places

    @property
    def center_range(self) -> Range:
        """Where the other constraints allow the centre of symmetry to be."""
        (lower, upper), (lowest, highest) = self.bounds, self.extremes
        given = self.symmetric.center if self.symmetric else None
        claims = {
            "center": given,
            "the bounds": (lower + upper) / 2 if math.isfinite(upper - lower) else None,
            "the modes": self._middle("modes", self.modes),
            "the inflections": self._middle("inflections", self.inflections),
        }
        claimed = [(source, place) for source, place in claims.items() if place is not None]
        for (source, place), (other, other_place) in pairwise(claimed):
            if abs(place - other_place) > _SAME_PLACE * self.bandwidth:
                raise _contradiction(f"symmetry is about {place:g} by {source} but about {other_place:g} by {other}")
        if claimed:
            center = claimed[0][1]
            self.check_center(center)
            return center, center
        # The mirror image of a bound is a bound too, and must not cut off any data.
        earliest, latest = (lower + highest) / 2, (upper + lowest) / 2
        return min(max(earliest, self.tails[0]), latest), max(min(latest, self.tails[1]), earliest)

    def check_center(self, center: float) -> None:
        if not self.tails[0] <= center <= self.tails[1]:
            raise _contradiction(f"the centre of symmetry, {center:g}, lies in a monotone tail")

    def _middle(self, what: str, places: tuple[float, ...] | None) -> float | None:
        if places is None:
            return None
        middles = (np.array(places) + places[::-1]) / 2
        if np.ptp(middles) > _SAME_PLACE * self.bandwidth:
            raise _contradiction(f"the {what} {places} are not symmetric")
        return float(middles[0])

    def bounds_about(self, center: float) -> Range:
        """The bounds of a symmetric density."""
        reach = min(center - self.bounds[0], self.bounds[1] - center)
        slack = _SAME_PLACE * self.bandwidth
        check_within((center - reach - slack, center + reach + slack), *self.extremes, "symmetric data")
        lower, upper = min(center - reach, self.extremes[0]), max(center + reach, self.extremes[1])
        return max(lower, self.bounds[0]), min(upper, self.bounds[1])

    def shapes(self, bounds: Range, margin: float = MARGIN) -> list[Shape]:
        """The shape to solve for. If places were given, it is preceded by the shape without them.

        Solving that first gives a good start, and the same fit when a fit's own options are passed back.
        """
        self._check_places()
        given = self.modes is not None or self.inflections is not None
        return [shared_shape(self._signs(located, bounds), bounds, margin) for located in (False, True)[: 1 + given]]

    def _signs(self, located: bool, bounds: Range) -> tuple[Signs, ...]:
        signs, most = [], self.constraint.max_modes
        if located and self.modes is not None:
            ranges = [(self.modes[0],) * 2]
            for before, mode in pairwise(self.modes):
                ranges += [(before, mode), (mode, mode)]
            signs.append(Signs(1, 1.0, tuple(ranges)))
        elif self.tails != ANYWHERE or (most and not self.bell):
            signs.append(Signs(1, 1.0, (self.tails,) * (2 * (most or 1) - 1), gapped=not most))
        if self.bell:
            order, places = self.bell.order, self.inflections if located else None
            if order == 3 and bounds != ANYWHERE:  # only on the whole line does the strict form imply this
                signs.append(Signs(2, 1.0, (ANYWHERE,) * 2))
            signs.append(Signs(order, 1.0, tuple((t, t) for t in places) if places else (ANYWHERE,) * order))
        return tuple(signs)

    def _check_places(self) -> None:
        if self.modes is None:
            return
        first, last = self.modes[0], self.modes[-1]
        slack = 100 * _SAME_PLACE * self.bandwidth
        if first < self.tails[0] - slack or last > self.tails[1] + slack:
            raise _contradiction(
                f"the density must rise up to {self.tails[0]:g} and fall from {self.tails[1]:g}, so it "
                f"cannot have a mode at {first if first < self.tails[0] else last:g}"
            )
        if self.bell and self.inflections and not self.inflections[0] <= first <= self.inflections[-1]:
            raise _contradiction(f"the mode, {first:g}, must lie between the inflections {self.bell.inflections}")

    def filled(
        self, sign_changes: dict[int, list[float]], modes: Callable[[], Floats], center: float
    ) -> KernelConstraint:
        """The constraint with the options that a fit chose."""

        def fill(part: KernelConstraint) -> KernelConstraint:
            if isinstance(part, Unimodal) and part.mode is None:
                return Unimodal((sign_changes.get(1) or modes().tolist())[0])
            if isinstance(part, Modes) and part.at is None:
                return Modes(part.k, tuple(modes().tolist()))
            if isinstance(part, Bell) and part.inflections is None:
                found = sign_changes[part.order]
                return replace(part, inflections=tuple(found)) if len(set(found)) == part.order else part
            return Symmetric(center) if isinstance(part, Symmetric) else part

        parts = tuple(map(fill, self.constraint.parts))
        return parts[0] if len(parts) == 1 else Combined(parts)


def _contradiction(reason: str) -> ShapedensError:
    return ShapedensError(f"The constraints contradict each other: {reason}.")


def without_places(constraint: KernelConstraint) -> KernelConstraint:
    """The constraint with its modes, inflections and centre left to be found."""
    if isinstance(constraint, Combined):
        return Combined(tuple(map(without_places, constraint.parts)))
    given = [name for name in ("mode", "at", "inflections", "center") if getattr(constraint, name, None) is not None]
    return replace(constraint, **dict.fromkeys(given)) if given else constraint


def _given_modes(constraint: KernelConstraint) -> tuple[float, ...] | None:
    unimodal, modes = part_of(constraint, Unimodal), part_of(constraint, Modes)
    single = (unimodal.mode,) if unimodal and unimodal.mode is not None else None
    several = modes.at if modes else None
    if several and len(several) > (constraint.max_modes or math.inf):
        raise _contradiction(f"the density may have one mode, but Modes names {len(several)}")
    if single and several and single != several:
        raise _contradiction(f"the mode is given as both {single[0]:g} and {several[0]:g}")
    return single or several


def check_within(bounds: Range, lowest: float, highest: float, what: str) -> None:
    if lowest < bounds[0] or highest > bounds[1]:
        raise ShapedensError(
            f"With these bounds, {what} must lie between {bounds[0]:g} and {bounds[1]:g}; "
            f"got {lowest if lowest < bounds[0] else highest:g}."
        )
