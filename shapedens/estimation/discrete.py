"""Fitting a discrete variable: which estimators smooth its probabilities, and how the others are made to serve."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Range
from shapedens.base.errors import ShapedensError
from shapedens.data.sample import Sample
from shapedens.densities.base import Density
from shapedens.densities.scales import IDENTITY, Scale
from shapedens.densities.whole_numbers import Above, WholeNumbers
from shapedens.estimation.stages import Stage
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints import as_constraint
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import Bounded, KernelConstraint, Modes, Symmetric, Unconstrained, Unimodal
from shapedens.spec.constraints.likelihood import Decreasing, Increasing

_EDGED = Bounded, Decreasing, Increasing


def limits_only_modes(constraint: Constraint) -> bool:
    """Whether it asks for nothing but a number of modes, the place of a single one, and bounds."""
    kinds = Unconstrained, Unimodal, Bounded
    return all(type(part) in kinds or (type(part) is Modes and not part.fixes_mode) for part in constraint.parts)


@dataclass(frozen=True, eq=False)
class Summing(Stage):
    """A curve is fitted to the rest of a discrete sample, as to measurements, and summed over each whole number."""

    asked: Constraint
    as_brackets: bool  # each value stands for its unit cell, so that no kernel is widened to smooth over the ties

    @cached_property
    def forward(self) -> Sample:
        rows = self.given.rows
        if self.as_brackets:
            rows = replace(rows, low=rows.values - 0.5, high=rows.values + 0.5)
        lower, upper = self.given.recording.limits
        return Sample(replace(self.given.recording, rows=rows, limits=(lower, upper - 0.5), given_discrete=False))

    def curve_back(self, curve: Density) -> Density:
        line = curve.univariate("discrete")
        takes_no_bounds = not isinstance(self.asked, KernelConstraint)
        if takes_no_bounds and line.support()[0] < -0.5 <= self.given.points.ordered[0]:
            line = Above(line, -0.5)
        return WholeNumbers(line)

    def places_back(self, moved: Floats) -> Floats:
        return moved

    def back(self, solution: Solution) -> Solution:
        found = {type(part): part for part in solution.constraint.parts if not isinstance(part, _EDGED)}
        parts = [found.get(type(part), part) for part in self.asked.parts]
        return replace(super().back(solution), constraint=as_constraint(parts))


def possible_range(sample: Sample, bounds: Range) -> Range:
    """Half a unit beyond the least and greatest possible numbers, atoms aside. A count is not negative."""
    rest, atoms = sample.continuous or sample, sample.recording.atoms.points
    least, greatest = rest.points.ordered.item(0), rest.points.ordered.item(-1)
    if least < bounds[0] or greatest > bounds[1]:
        raise ShapedensError(
            f"The data must lie within the bounds, {bounds[0]:g} to {bounds[1]:g}; they run from {least:g} to "
            f"{greatest:g}."
        )
    lower = bounds[0] if math.isfinite(bounds[0]) or least < 0 else 0.0
    lower, upper = float(np.ceil(lower)), float(np.floor(min(bounds[1], rest.recording.limits[1])))
    return lower - 0.5 + (lower in atoms), upper + 0.5 - (upper in atoms)


def for_the_curve(constraint: Constraint, sample: Sample, scale: Scale) -> Constraint:
    """The constraint on a curve whose sums have the shape: its bounds lie between numbers, as a centre may."""
    bounds = scale.inverse(np.array(constraint.bounds)).round(9).tolist()
    lower, upper = scale.forward(np.array(possible_range(sample, tuple(bounds)))).tolist()
    if isinstance(constraint, Decreasing | Increasing):
        return Decreasing(lower) if isinstance(constraint, Decreasing) else Increasing(upper)
    if not isinstance(constraint, KernelConstraint):
        return constraint
    parts: list[Constraint] = [part for part in constraint.parts if not isinstance(part, Bounded)]
    for j, part in enumerate(parts):
        if isinstance(part, Symmetric) and scale == IDENTITY:
            if part.center is not None and part.center % 0.5:
                raise ShapedensError(
                    f"The centre of a discrete variable must be a whole number or a half; got {part.center:g}. "
                    "For rounded measurements, pass discrete=False."
                )
            values, _, totals = (sample.continuous or sample).rows.cells
            center = (lower + upper) / 2 if np.isfinite(bounds).all() else np.average(values, weights=totals.masses)
            center = round(2 * center) / 2 if part.center is None else part.center
            parts[j] = Symmetric(center)
            if np.isinf(bounds[0]) and values[-1] > 2 * center - lower:  # the mirror image of the data is negative
                lower = -np.inf
    return as_constraint(parts if np.isinf([lower, upper]).all() else [*parts, Bounded(lower, upper)])
