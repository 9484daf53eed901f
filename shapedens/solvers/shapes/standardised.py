"""From a user's constraint to a Shape in bandwidths, and from a fitted curve back to the constraint's options."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import cast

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

_SAME_PLACE, _WIDEST = 1e-6, 1e15  # bandwidths


class StandardisedConstraint:
    """A constraint, applied to the KDE of some data.

    Solvers work in bandwidths from `origin`, in the direction that puts the longer tail on the right, so that a fit
    does not depend on the data's location, scale or orientation. A symmetric density is folded onto the half line.
    """

    def __init__(self, constraint: KernelConstraint, kde: KernelDensity, ascending: Floats) -> None:
        self.constraint, self.kde = constraint, kde
        self.bounds, self.scale = kde.bounds, constraint.smoothing_scale
        self.bell = part_of(constraint, Bell)
        self.modes = self._on_scale("the modes", given_modes(constraint))
        self.inflections = self._on_scale("the inflections", self.bell.inflections if self.bell else None)
        self.symmetric = part_of(constraint, Symmetric)
        self.extremes = lowest, highest = float(ascending[0]), float(ascending[-1])
        check_within(self.bounds, lowest, highest, "the data")
        count = len(ascending)
        self.origin = float(ascending[(count - 1) // 2] / 2 + ascending[count // 2] / 2)
        lean = (lowest - self.origin) + (highest - self.origin)
        if abs(lean) < 1e-6 * (highest - lowest):
            lean = float(np.average(kde.centers - self.origin, weights=kde.weights)) + 1e-6 * (highest - lowest)
        self.unit = kde.bandwidth if lean >= 0 else -kde.bandwidth
        if (highest - lowest) / kde.bandwidth > _WIDEST or max(highest, -lowest) > 1e300:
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

    def _on_scale(self, what: str, places: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if places is None:
            return None
        check_within(self.constraint.support, places[0], places[-1], what)
        on_scale = self.scale.forward(np.array(places))
        if np.abs(on_scale - self.kde.centers[0]).max() > _WIDEST * self.kde.bandwidth:
            raise ShapedensError(f"{what.capitalize()} must lie within 1e15 bandwidths of the data; got {places}.")
        return tuple(on_scale.tolist())

    def _in_data_units(self, place: float) -> float:
        """A place on the scale. One that is on a bound but for rounding gets the bound's exact value."""
        for on_scale, bound in zip(self.kde.bounds, self.constraint.support, strict=True):
            if abs(place - on_scale) < 1e-9 * self.kde.bandwidth:
                return bound
        return float(self.scale.inverse(cast(Floats, min(max(place, self.bounds[0]), self.bounds[1]))))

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
        given = self.symmetric.center if self.symmetric else None
        claims = {
            "center": None if given is None else float(self.scale.forward(np.array(given))),
            "the bounds": (lower + upper) / 2 if math.isfinite(upper - lower) else None,
            "the modes": self._middle("modes", self.modes),
            "the inflections": self._middle("inflections", self.inflections),
        }
        claimed = [(source, place) for source, place in claims.items() if place is not None]
        for (source, place), (other, other_place) in pairwise(claimed):
            if abs(place - other_place) > _SAME_PLACE * self.kde.bandwidth:
                raise _contradiction(f"symmetry is about {place:g} by {source} but about {other_place:g} by {other}")
        if claimed:
            center = claimed[0][1]
            if not self.tails[0] <= center <= self.tails[1]:
                raise _contradiction(
                    f"the centre of symmetry, {self._in_data_units(center):g}, lies in a monotone tail"
                )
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
        check_within((center - reach - slack, center + reach + slack), *self.extremes, "symmetric data")
        self.bounds = max(center - reach, self.bounds[0]), min(center + reach, self.bounds[1])
        self.origin, self.unit = center, self.kde.bandwidth

    def shapes(self) -> list[Shape]:
        """The shape to solve for. If places were given, it is preceded by the shape without them.

        Solving that first gives a good start, and the same fit when a fit's own options are passed back.
        """
        self._check_places()
        given = self.modes is not None or self.inflections is not None
        return [self._shape(located) for located in (False, True)[: 1 + given]]

    def _shape(self, located: bool) -> Shape:
        signs, warp = [], self.scale.warp
        counts = [part.k if isinstance(part, Modes) else 1 for part in self.constraint.parts if part.max_modes]
        if located and self.modes is not None:
            ranges = [(self.modes[0],) * 2]
            for before, mode in pairwise(self.modes):
                ranges += [(before, mode), (mode, mode)]
            signs.append(Signs(1, 1.0, tuple(ranges)))
        elif self.tails != ANYWHERE or (counts and not self.bell):
            ranges = [self.tails] * (2 * min(counts, default=1) - 1)
            for end, bound, outward in (0, self.bounds[0], -1), (-1, self.bounds[1], 1):
                if warp.rate and outward * (warp.center - bound) > 0:  # the curve falls from this bound, come what may
                    ranges[end] = bound, bound
            signs.append(Signs(1, 1.0, tuple(ranges), gapped=not counts))
        if self.bell:
            order, places = self.bell.order, self.inflections if located else None
            if order == 3 and self.bounds != ANYWHERE:  # only on the whole line does the strict form imply this
                signs.append(Signs(2, 1.0, (ANYWHERE,) * 2))
            signs.append(Signs(order, 1.0, tuple((t, t) for t in places) if places else (ANYWHERE,) * order))
        shape = Shape(tuple(signs), *self.bounds, self.margin, warp).moved(self.origin, self.unit)
        return shape.folded() if self.symmetric else shape

    def _check_places(self) -> None:
        if self.modes is None:
            return
        first, last, show = self.modes[0], self.modes[-1], self._in_data_units
        slack = 100 * _SAME_PLACE * self.kde.bandwidth
        if first < self.tails[0] - slack or last > self.tails[1] + slack:
            raise _contradiction(
                f"the density must rise up to {show(self.tails[0]):g} and fall from {show(self.tails[1]):g}, so it "
                f"cannot have a mode at {show(first if first < self.tails[0] else last):g}"
            )
        if self.bell and self.inflections and not self.inflections[0] <= first <= self.inflections[-1]:
            raise _contradiction(f"the mode, {show(first):g}, must lie between the inflections {self.bell.inflections}")

    def filled(self, density: KernelDensity, sign_changes: SignChanges) -> KernelConstraint:
        """The constraint with the options that the fit chose. The sign changes are the certified shape's."""

        def places(order: int) -> list[float]:
            found = sign_changes[order]
            if self.symmetric:
                found = [t for t in found if t > 0]
                found = [-t for t in found[::-1]] + [0.0] * (order % 2) + found
            return sorted(self._in_data_units(self.origin + self.unit * t) for t in found)

        def modes() -> list[float]:
            if self.constraint.max_modes == 1 and 1 in sign_changes:
                return places(1)
            return [self._in_data_units(peak) for peak in density.peaks(self.scale.warp).tolist()]

        def fill(part: KernelConstraint) -> KernelConstraint:
            if isinstance(part, Unimodal) and part.mode is None:
                return Unimodal(modes()[0])
            if isinstance(part, Modes) and part.at is None:
                return Modes(part.k, tuple(modes()))
            if isinstance(part, Bell) and part.inflections is None:
                found = places(part.order)
                return replace(part, inflections=tuple(found)) if len(set(found)) == part.order else part
            return Symmetric(self._in_data_units(self.origin)) if isinstance(part, Symmetric) else part

        parts = tuple(map(fill, self.constraint.parts))
        return parts[0] if len(parts) == 1 else Combined(parts)


def _contradiction(reason: str) -> ShapedensError:
    return ShapedensError(f"The constraints contradict each other: {reason}.")


def without_places(constraint: KernelConstraint) -> KernelConstraint:
    """The constraint with its modes, inflections and centre left to be found."""
    if isinstance(constraint, Combined):
        return Combined(tuple(map(without_places, constraint.parts)))
    places = {name: None for name in ("mode", "at", "inflections", "center") if hasattr(constraint, name)}
    return replace(constraint, **places)


def given_modes(constraint: KernelConstraint) -> tuple[float, ...] | None:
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
