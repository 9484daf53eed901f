"""Classes of densities over which the likelihood is maximised."""

from dataclasses import dataclass

from shapedens.constraints.base import Constraint


@dataclass(frozen=True)
class Lipschitz(Constraint):
    kappa: float | None = None
    norm: float | str = 2
    scale: tuple[float, ...] | float | None = None

    @property
    def description(self) -> str:
        return "Lipschitz"


@dataclass(frozen=True)
class Decreasing(Constraint):
    lower: float = 0

    @property
    def description(self) -> str:
        return "decreasing"


@dataclass(frozen=True)
class Increasing(Constraint):
    upper: float

    @property
    def description(self) -> str:
        return "increasing"


@dataclass(frozen=True)
class LogConcave(Constraint):
    @property
    def description(self) -> str:
        return "log-concave"


@dataclass(frozen=True)
class Smooth(Constraint):
    penalty: float | None = None

    @property
    def description(self) -> str:
        return "smooth"
