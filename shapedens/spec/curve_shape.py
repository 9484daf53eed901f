"""The shape of a regression curve, as linear inequalities on a sequence of heights.

A spline has no more sign changes in any derivative than its coefficients have in the matching difference. So heights
that meet the inequalities give a curve that has the shape everywhere.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, match_name
from shapedens.spec.constraints.kernel import Bounded

CurveShapeLike: TypeAlias = str | Bounded | Sequence[str | Bounded]
NAMES = ("increasing", "decreasing", "convex", "concave", "unimodal", "u-shaped", "monotone", "none")
_OPPOSITES = [NAMES[0:2], NAMES[2:4], NAMES[4:6], ("convex", "unimodal"), ("concave", "u-shaped")]


class Inequalities(NamedTuple):
    """rows @ heights ≥ least."""

    rows: Floats
    least: Floats


@dataclass(frozen=True)
class CurveShape:
    names: tuple[str, ...] = ()
    lower: float = -math.inf
    upper: float = math.inf

    @property
    def direction(self) -> int:
        """1 if increasing, −1 if decreasing, and otherwise 0."""
        return ("increasing" in self.names) - ("decreasing" in self.names)

    @property
    def alternatives(self) -> list["CurveShape"]:
        """A monotone curve is increasing or decreasing."""
        if "monotone" not in self.names:
            return [self]
        return [replace(self, names=(name, *self.names[:-1])) for name in NAMES[:2]]

    @property
    def turn(self) -> int:
        """1 if it rises and then falls, −1 if it falls and then rises, and otherwise 0."""
        return (
            0
            if self.direction
            else bool({"unimodal", "concave"} & {*self.names}) - bool({"u-shaped", "convex"} & {*self.names})
        )

    @property
    def is_free(self) -> bool:
        return self == CurveShape()

    @property
    def description(self) -> str:
        limits = [f"{words} {bound:.6g}" for words, bound in (("at least", self.lower), ("at most", self.upper))]
        limits = [each for each in limits if "inf" not in each]
        limits = [f"between {self.lower:.6g} and {self.upper:.6g}"] if len(limits) == 2 else limits
        return " and ".join([name.replace("u-", "U-") for name in self.names] + limits) or "of any shape"

    def standardised(self, origin: float, unit: float) -> "CurveShape":
        return replace(self, lower=(self.lower - origin) / unit, upper=(self.upper - origin) / unit)

    def cases(self, places: Floats) -> list[Inequalities]:
        """Heights at these places have the shape if they meet any one case. A turn has a case for each place."""
        if "monotone" in self.names:
            return [case for each in self.alternatives for case in each.cases(places)]
        count, bend = len(places), ("convex" in self.names) - ("concave" in self.names)
        steps = np.eye(count - 1, count, 1) - np.eye(count - 1, count)
        blocks = [(np.empty((0, count)), 0.0)]
        blocks += [(self.direction * steps, 0.0)] if self.direction else []
        blocks += [(bend * np.diff(steps / np.diff(places)[:, None], axis=0), 0.0)] if bend else []
        blocks += [
            (sign * np.eye(count), least) for sign, least in ((1, self.lower), (-1, -self.upper)) if least > -math.inf
        ]
        rows = np.concatenate([block for block, _ in blocks])
        least = np.concatenate([np.full(len(block), value) for block, value in blocks])
        if bend or not self.turn:
            return [Inequalities(rows, least)]
        signs = self.turn * np.where(np.arange(count - 1) < np.arange(count)[:, None], 1, -1)
        return [Inequalities(np.r_[rows, sign[:, None] * steps], np.r_[least, 0 * sign]) for sign in signs]


def as_curve_shape(wanted: CurveShapeLike, argument: str = "constraint") -> CurveShape:
    members = list(wanted) if isinstance(wanted, list | tuple) and wanted else [wanted]
    bounds = [member.bounds for member in members if isinstance(member, Bounded)] + [(-math.inf, math.inf)]
    given = {
        match_name(f"{argument}, unless it is Bounded(lower, upper),", member, NAMES)
        for member in members
        if not isinstance(member, Bounded)
    }
    if given & {"increasing", "decreasing"}:
        given.discard("monotone")
    for pair in _OPPOSITES:
        if given.issuperset(pair):
            raise ShapedensError(f"The shapes contradict each other: a curve cannot be both {pair[0]} and {pair[1]}.")
    lower, upper = max(low for low, _ in bounds), min(high for _, high in bounds)
    if lower >= upper:
        raise ShapedensError(f"The bounds contradict each other: no range is above {lower:g} and below {upper:g}.")
    return CurveShape(tuple(name for name in NAMES[:-1] if name in given), lower, upper)
