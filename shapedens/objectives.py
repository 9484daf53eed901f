"""How far sharpened data are from the original."""

from dataclasses import dataclass
from typing import TypeAlias

from shapedens.errors import look_up


@dataclass(frozen=True)
class Objective:
    @property
    def name(self) -> str:
        return type(self).__name__


@dataclass(frozen=True)
class RC(Objective):
    scale: float | None = None
    sorted: bool = False


ObjectiveLike: TypeAlias = str | Objective


def as_objective(wanted: ObjectiveLike) -> Objective:
    return wanted if isinstance(wanted, Objective) else look_up("objective", wanted, {"RC": RC()})
