"""A constraint as it is handed to a solver that works on a smoothing scale."""

from dataclasses import dataclass

import numpy as np

from shapedens.densities.scales import Scale
from shapedens.spec.constraints.kernel import KernelConstraint, Symmetric


@dataclass(frozen=True)
class OnScale(KernelConstraint):
    """The shape and the places of its parts stay in the data's units. Only `bounds` are on the scale."""

    constraint: KernelConstraint
    scale: Scale
    edges: tuple[float, float]  # the bounds in the data's units, which may be tighter than the constraint's
    center: float | None = None  # of symmetry

    @property
    def smoothing_scale(self) -> Scale:
        return self.scale

    @property
    def parts(self) -> tuple[KernelConstraint, ...]:
        return tuple(Symmetric(self.center) if isinstance(part, Symmetric) else part for part in self.constraint.parts)

    @property
    def description(self) -> str:
        return self.constraint.description

    @property
    def max_modes(self) -> int | None:
        return self.constraint.max_modes

    @property
    def bounds(self) -> tuple[float, float]:
        lower, upper = self.scale.forward(np.array(self.edges)).tolist()
        return lower, upper

    @property
    def support(self) -> tuple[float, float]:
        return self.edges
