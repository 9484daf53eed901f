"""What a solver hands back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density
from shapedens.spec.constraints.base import Constraint


@dataclass(frozen=True, eq=False)
class Solution:
    density: Density
    constraint: Constraint  # with every chosen option filled in
    converged: bool
    objective_value: float | None = None
    moved_rows: Callable[[], Floats] | None = None  # called when first wanted, since that can cost as much as the fit
    kernel_weights: Floats | None = None  # in the order of the input, summing to 1; None unless reweighted
    details: Mapping[str, float | int | str] = field(default_factory=dict)  # labelled rows for a summary
    notes: tuple[str, ...] = ()  # sentences for a summary

    @cached_property
    def sharpened(self) -> Floats | None:
        """In the order of the input; None unless the method moves points."""
        return None if self.moved_rows is None else self.moved_rows()
