"""Classes of densities over which the likelihood is maximised."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapedens.base.errors import ShapedensError, finite_number, positive_number
from shapedens.spec.constraints.base import Constraint


def _norm(value: object) -> float:
    if isinstance(value, str | int | float | np.number):
        if value in (2, "2"):
            return 2
        if str(value).casefold() == "inf":
            return math.inf
    raise ShapedensError(f"Lipschitz: norm must be 2 or 'inf'; got {value!r}.")


def _scales(argument: str, value: Any) -> tuple[float, ...] | float:
    given = np.array(value, dtype=object)
    if given.ndim > 1 or not given.size:
        raise ShapedensError(f"{argument} must be one number, or one for each column; got {value!r}.")
    scales = tuple(positive_number(argument, scale) for scale in given.ravel())
    return scales[0] if len(scales) == 1 else scales


@dataclass(frozen=True)
class Lipschitz(Constraint):
    """The density of x / `scale` has a gradient of at most `kappa` in `norm`, on the hull of the data.

    Without `kappa`, cross-validation chooses it and `scale` defaults to the columns' standard deviations.
    With it, `scale` defaults to 1, so that `kappa` is in the data's own units.
    """

    kappa: float | None = None
    norm: float | str = 2
    scale: tuple[float, ...] | float | None = None

    def __post_init__(self) -> None:
        self._check("kappa", positive_number)
        self._check("scale", _scales)
        object.__setattr__(self, "norm", _norm(self.norm))

    @property
    def description(self) -> str:
        words = "Lipschitz" if self.kappa is None else f"Lipschitz with κ = {self.kappa:.4g}"
        return words if self.norm == 2 else f"{words} in the ∞-norm"


@dataclass(frozen=True)
class Decreasing(Constraint):
    """The density is 0 below `lower`, and from there on it never rises."""

    lower: float = 0
    fixes_mode = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "lower", finite_number("Decreasing: lower", self.lower))

    @property
    def description(self) -> str:
        return f"decreasing from {self.lower:.6g}"

    @property
    def max_modes(self) -> int:
        return 1

    @property
    def bounds(self) -> tuple[float, float]:
        return self.lower, math.inf


@dataclass(frozen=True)
class Increasing(Constraint):
    """The density is 0 above `upper`, and up to there it never falls."""

    upper: float
    fixes_mode = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "upper", finite_number("Increasing: upper", self.upper))

    @property
    def description(self) -> str:
        return f"increasing up to {self.upper:.6g}"

    @property
    def max_modes(self) -> int:
        return 1

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, self.upper


@dataclass(frozen=True)
class LogConcave(Constraint):
    """The logarithm of the density is concave."""

    @property
    def description(self) -> str:
        return "log-concave"

    @property
    def max_modes(self) -> int:
        return 1


@dataclass(frozen=True)
class Smooth(Constraint):
    """The density f maximises Σ log f(xᵢ) − `penalty` ∫ f″². Without one, cross-validation chooses it."""

    penalty: float | None = None

    def __post_init__(self) -> None:
        self._check("penalty", positive_number)

    @property
    def description(self) -> str:
        return "smooth" if self.penalty is None else f"smooth, with a penalty of {self.penalty:.4g}"
