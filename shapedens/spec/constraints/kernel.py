"""Shapes that a kernel estimate can be made to have. An option left as None is found by the fit."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from shapedens.base.errors import ShapedensError, finite_number, whole_number
from shapedens.spec.constraints.base import Constraint

MAX_MODES = 20


@dataclass(frozen=True)
class KernelConstraint(Constraint):
    @property
    def parts(self) -> tuple["KernelConstraint", ...]:
        return (self,)


@dataclass(frozen=True)
class Unconstrained(KernelConstraint):
    """No shape: the smoother alone."""

    @property
    def description(self) -> str:
        return "of any shape"


C = TypeVar("C", bound=KernelConstraint)


def part_of(constraint: KernelConstraint, kind: type[C]) -> C | None:
    for part in constraint.parts:
        if type(part) is kind:
            return part
    return None


def _ascending(argument: str, value: Any) -> tuple[float, ...]:
    places = tuple(finite_number(argument, place) for place in np.ravel(value).tolist())
    if not places or any(first >= second for first, second in pairwise(places)):
        raise ShapedensError(f"{argument} must be distinct places in ascending order; got {value!r}.")
    return places


def _listed(places: tuple[float, ...]) -> str:
    return ", ".join(f"{place:.6g}" for place in places)


@dataclass(frozen=True)
class Unimodal(KernelConstraint):
    """The density rises to one peak, at `mode`, and then falls."""

    mode: float | None = None

    def __post_init__(self) -> None:
        self._check("mode", finite_number)

    @property
    def description(self) -> str:
        return "unimodal" if self.mode is None else f"unimodal with its mode at {self.mode:.6g}"

    @property
    def fixes_mode(self) -> bool:
        return self.mode is not None

    @property
    def max_modes(self) -> int:
        return 1


@dataclass(frozen=True)
class Modes(KernelConstraint):
    """At most `k` peaks; with `at`, peaks at those places and no others."""

    k: int
    at: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", whole_number("Modes: k", self.k, 1, MAX_MODES))
        self._check("at", _ascending)
        if self.at is not None and len(self.at) > self.k:
            raise ShapedensError(f"Modes: at must name at most k = {self.k} places; got {len(self.at)}.")

    @property
    def description(self) -> str:
        words = "unimodal" if self.k == 1 else f"limited to {self.k} modes"
        return words if self.at is None else f"{words} (at {_listed(self.at)})"

    @property
    def fixes_mode(self) -> bool:
        return self.at is not None

    @property
    def max_modes(self) -> int:
        return self.k


@dataclass(frozen=True)
class Bell(KernelConstraint):
    """Two inflections, hence one peak and no shoulder.

    If `strict`, the derivative has only three inflections, and `inflections` are those three.
    """

    strict: bool = False
    inflections: tuple[float, ...] | None = None
    effort = 5

    def __post_init__(self) -> None:
        if not isinstance(self.strict, bool | np.bool_):
            raise ShapedensError(f"Bell: strict must be True or False; got {self.strict!r}.")
        self._check("inflections", _ascending)
        if self.inflections is not None and len(self.inflections) != self.order:
            raise ShapedensError(
                f"Bell: with strict={self.strict}, inflections must name {self.order} places; "
                f"got {len(self.inflections)}."
            )

    @property
    def order(self) -> int:
        """The derivative that is constrained, which is also how often it changes sign."""
        return 3 if self.strict else 2

    @property
    def description(self) -> str:
        words = "strictly bell-shaped" if self.strict else "bell-shaped"
        return words if self.inflections is None else f"{words} (inflections at {_listed(self.inflections)})"

    @property
    def max_modes(self) -> int:
        return 1


@dataclass(frozen=True)
class Symmetric(KernelConstraint):
    """The density is its own mirror image about `center`."""

    center: float | None = None

    def __post_init__(self) -> None:
        self._check("center", finite_number)

    @property
    def description(self) -> str:
        return "symmetric" if self.center is None else f"symmetric about {self.center:.6g}"


@dataclass(frozen=True)
class MonotoneTails(KernelConstraint):
    """The density rises up to the KDE's quantile `left`, and falls from its quantile `right`.

    None leaves that tail free.
    """

    left: float | None = 0.1
    right: float | None = 0.9

    def __post_init__(self) -> None:
        self._check("left", finite_number)
        self._check("right", finite_number)
        given = [level for level in (self.left, self.right) if level is not None]
        if not given or given != sorted(given) or not 0 < given[0] <= given[-1] < 1:
            raise ShapedensError(
                "MonotoneTails: left and right must be probabilities with 0 < left <= right < 1, and at most "
                f"one may be None; got {self.left!r} and {self.right!r}."
            )

    @property
    def description(self) -> str:
        tails = [("rising up to", self.left), ("falling from", self.right)]
        return " and ".join(f"{verb} its {100 * level:g}% quantile" for verb, level in tails if level)


@dataclass(frozen=True)
class Bounded(KernelConstraint):
    """No mass below `lower` or above `upper`: kernels are reflected there."""

    lower: float | None = None
    upper: float | None = None

    def __post_init__(self) -> None:
        for name, open_end in (("lower", -math.inf), ("upper", math.inf)):
            if isinstance(getattr(self, name), float) and getattr(self, name) == open_end:
                object.__setattr__(self, name, None)
            self._check(name, finite_number)
        if self.lower is None and self.upper is None:
            raise ShapedensError("Bounded needs a finite lower bound, upper bound or both; got neither.")
        if self.bounds[0] >= self.bounds[1]:
            raise ShapedensError(f"Bounded: lower must be below upper; got {self.lower} and {self.upper}.")

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.lower is None else self.lower, math.inf if self.upper is None else self.upper

    @property
    def description(self) -> str:
        sides = [("below", self.lower), ("above", self.upper)]
        return "zero " + " and ".join(f"{side} {bound:.6g}" for side, bound in sides if bound is not None)


@dataclass(frozen=True)
class Combined(KernelConstraint):
    """Several shapes at once: what a list of constraints becomes."""

    members: tuple[KernelConstraint, ...]

    def __repr__(self) -> str:
        return repr(list(self.members))

    @property
    def parts(self) -> tuple[KernelConstraint, ...]:
        return self.members

    @property
    def description(self) -> str:
        return " and ".join(part.description for part in self.members)

    @property
    def max_modes(self) -> int | None:
        return min((part.max_modes for part in self.members if part.max_modes), default=None)

    @property
    def bounds(self) -> tuple[float, float]:
        return max(part.bounds[0] for part in self.members), min(part.bounds[1] for part in self.members)
