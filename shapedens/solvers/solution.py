"""What a solver hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density
from shapedens.spec.constraints.base import Constraint


@dataclass(frozen=True, eq=False)
class Solution:
    density: Density
    constraint: Constraint  # with every chosen option filled in
    converged: bool
    objective_value: float | None = None
    sharpened: Floats | None = None  # in the order of the input; None unless the method moves points
    kernel_weights: Floats | None = None  # in the order of the input, summing to 1; None unless reweighted
    details: Mapping[str, float | int | str] = field(default_factory=dict)  # labelled rows for a summary
    notes: tuple[str, ...] = ()  # sentences for a summary
