"""What the rest of the package may ask of any constraint."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Constraint(ABC):
    effort: ClassVar[float] = 1  # what a fit costs, in unimodal fits

    @property
    def parts(self) -> tuple["Constraint", ...]:
        return (self,)

    @property
    def fixes_mode(self) -> bool:
        """Whether the place of the peak is given, and not estimated."""
        return False

    @property
    @abstractmethod
    def description(self) -> str:
        """Words that complete "the density is ...", such as "unimodal"."""

    @property
    def max_modes(self) -> int | None:
        """The most modes that a curve of this shape can have, if there is a limit."""
        return None

    @property
    def bounds(self) -> tuple[float, float]:
        """The support, as far as it is known before seeing data."""
        return -math.inf, math.inf

    def _check(self, name: str, rule: Callable[[str, object], object]) -> None:
        """Replace an option that was given by its checked, plain form."""
        value = getattr(self, name)
        if value is not None:
            object.__setattr__(self, name, rule(f"{type(self).__name__}: {name}", value))
