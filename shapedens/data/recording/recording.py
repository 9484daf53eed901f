"""How a column's values were recorded: their ties, rounding, heaps, atoms, limits and overdispersion.

Each is found on first use, from the observations alone.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Ints, Mask, Range
from shapedens.data.observations import Observations
from shapedens.data.recording.atoms import find_atoms
from shapedens.data.recording.dispersion import Dispersion, measure_dispersion
from shapedens.data.recording.heaping import Heaping
from shapedens.data.recording.rounding import rounding_step, run_lengths
from shapedens.data.recording.ties import Rounding
from shapedens.data.recording.whole_numbers import are_counts
from shapedens.data.tally import CellTally, Tally

NO_ATOMS = Tally(np.empty(0), np.empty(0))
_NORMAL_IQR = 1.3489795
_CHANCE_TIES = 1e-11  # times the square of the distinct values: more than chance puts within round-off of another


@dataclass(frozen=True, eq=False)
class Recording:
    rows: Observations
    given_atoms: tuple[float, ...] | None = None  # None to find them
    limits: Range = ANYWHERE  # that the recording implies, such as 0 for times and a top code
    given_discrete: bool | None = False  # None to find out

    @property
    def original(self) -> Recording:
        """In the data's own units."""
        return self

    def of(self, rows: Observations) -> Recording:
        """Other rows, recorded by the same rules."""
        return Recording(rows, self.given_atoms, self.limits, self.given_discrete)

    def mapped(self, increasing: Callable[[Floats], Floats]) -> Recording:
        low, high = (None if end is None else increasing(end) for end in (self.rows.low, self.rows.high))
        rows = replace(self.rows, values=increasing(self.rows.values), low=low, high=high)
        lower, upper = increasing(np.array(self.limits)).tolist()
        return Rescaled(rows, limits=(lower, upper), source=self, increasing=increasing)

    def within(self, bounds: Range) -> Range:
        """The bounds, with the recording's limit on any side that they leave open."""
        lower, upper = np.where(np.isinf(bounds), self.limits, bounds).tolist()
        return (lower, upper) if lower < upper else bounds

    @cached_property
    def runs(self) -> Ints:
        """How many of the ordered values stand for each recorded value."""
        return run_lengths(self.rows.points.ordered)

    @property
    def has_ties(self) -> bool:
        return self.rows.counts is not None or len(self.runs) < len(self.rows)

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the variable is itself a whole number, and not a measurement that was rounded to one."""
        if self.given_discrete is not None:
            return self.given_discrete
        return self.has_ties and are_counts(self.rows.values, self.rows.counts)

    def without_round_off(self) -> Recording:
        """With the values of each run made equal, as they were meant to be."""
        if not (self.rows.is_exact and self.has_ties):
            return self
        ordered = self.rows.points.ordered
        distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
        if distinct - len(self.runs) <= _CHANCE_TIES * distinct**2:
            return self
        stops = self.runs.cumsum()
        low, high = ordered[stops - self.runs], ordered[stops - 1]
        meant = np.where((low <= 0) & (high >= 0), 0.0, ordered[stops - 1 - self.runs // 2])
        atoms = self.given_atoms and tuple(meant[np.searchsorted(high, self.given_atoms)].tolist())
        rows = replace(self.rows, values=meant[np.searchsorted(high, self.rows.values)])
        return replace(self, rows=rows, given_atoms=atoms)

    @cached_property
    def rounding(self) -> Rounding:
        """Of the exact values."""
        rows = self.rows
        if not rows.is_exact:
            exact = np.equal(*rows.ends)
            return self.of(rows.take(exact)).rounding if exact.any() else Rounding(np.empty(0), np.empty(0), 0.0)
        stops = self.runs.cumsum()
        counts = (
            self.runs if rows.counts is None else np.add.reduceat(rows.counts[rows.points.order], stops - self.runs)
        )
        values, counts = rows.points.ordered[stops - 1], counts.astype(np.float64)
        return Rounding(values, counts, rounding_step(values, counts))

    @property
    def step(self) -> float:
        """The usual distance between neighbouring recorded values, or 0 if the data show no rounding."""
        return self.rounding.step if not self.rows.is_exact or self.has_ties else 0.0

    def unrounded_cells(self, bounds: Range = ANYWHERE) -> CellTally:
        """The cells, with each rounded value widened and each heap divided among cells that may overlap."""
        return self.rounding.widen(self.rows.cells, bounds)

    @cached_property
    def heaping(self) -> Heaping | None:
        """Among the values that are not atoms."""
        rest = self.continuous
        return rest.rounding.heaping if rest is not None and rest.rows.values.ndim == 1 and rest.has_ties else None

    @cached_property
    def location_and_scale(self) -> tuple[float, float]:
        """The median, and the standard deviation of a normal with the same interquartile range, which is never 0."""
        first, median, third = self.rows.quantile((0.25, 0.5, 0.75)).tolist()
        return median, max(third - first, self.step) / _NORMAL_IQR or float(np.ptp(self.rows.values))

    @cached_property
    def dispersion(self) -> Dispersion:
        """Of exact values: what their rounding does not explain, or what their clusters do."""
        rows = self.rows
        is_plain = rows.weights is None and rows.counts is None  # such rows are alike, in any order
        values, totals = (rows.points.ordered, rows.design.totals) if is_plain else rows.cells[1:]
        found = measure_dispersion(values, totals, self.location_and_scale, self.step)
        # Among the midpoints of brackets, each height is about as sure as a single value's.
        least = rows.design.size / len(self.rounding.values) if self.step and self.rounding.are_midpoints else 1.0
        return found._replace(factor=max(found.factor, least, rows.design_effect))

    @cached_property
    def at_atom(self) -> Mask | None:
        """Whether each row lies at an atom; None if none does."""
        rows = self.rows
        if rows.values.ndim > 1:
            return None
        places = self._found_atoms() if self.given_atoms is None else self.given_atoms
        if not len(places) or not (at_atom := np.isin(rows.values, places) & np.equal(*rows.ends)).any():
            return None
        low, high = (end[~at_atom] for end in rows.ends)
        if rows.is_exact and (not len(low) or low.min() == low.max()):
            return np.ones(len(rows), dtype=bool)  # one value that is left over can carry no density either
        # Nor can intervals that all overlap, and then the exact values are needed to place the curve.
        return at_atom if rows.is_exact or (low.max() >= high.min() and np.ptp(rows.values[~at_atom])) else None

    def _found_atoms(self) -> Floats:
        found = find_atoms(self.rows.cells, self.rounding) if self.has_ties else np.empty(0)
        return np.append(found, 0.0) if self.limits[0] == 0 else found  # a time of 0 was not rounded up from below

    @cached_property
    def atoms(self) -> Tally:
        """The values that hold probability of their own, and each one's share of the sample."""
        if self.at_atom is None:
            return NO_ATOMS
        places, (low, high, masses) = np.unique(self.rows.values[self.at_atom]), self.rows.distribution
        return Tally(places, masses[(low == high) & np.isin(low, places)])

    @property
    def continuous(self) -> Recording | None:
        """Of the rows that are not at atoms; None if there are no others."""
        return self if self.at_atom is None else self._off_atoms

    @cached_property
    def _off_atoms(self) -> Recording | None:
        if (at_atom := np.asarray(self.at_atom)).all():
            return None
        rest, last = self.rows.take(~at_atom), float(self.atoms.points[-1])
        is_top_code = last > rest.ends[1].max()
        return replace(self, rows=rest, given_atoms=(), limits=(self.limits[0], last) if is_top_code else self.limits)


@dataclass(frozen=True, eq=False)
class Rescaled(Recording):
    """A recording on another scale, such as its logs, with the heaps and atoms that were found in its own units."""

    source: Recording = field(kw_only=True)
    increasing: Callable[[Floats], Floats] = field(kw_only=True)

    @property
    def original(self) -> Recording:
        return self.source.original

    @cached_property
    def rounding(self) -> Rounding:
        return replace(self.of(self.rows).rounding, source=(self.source.rounding, self.increasing))

    def unrounded_cells(self, bounds: Range = ANYWHERE) -> CellTally:
        if bounds != ANYWHERE:
            return super().unrounded_cells(bounds)
        return self.source.unrounded_cells().mapped(self.increasing)

    @cached_property
    def at_atom(self) -> Mask | None:
        return self.source.at_atom

    @cached_property
    def atoms(self) -> Tally:
        return Tally(self.increasing(self.source.atoms.points), self.source.atoms.masses)

    @cached_property
    def _off_atoms(self) -> Recording | None:
        return self.source.continuous and self.source.continuous.mapped(self.increasing)


class Imputed(Recording):
    """Points that were placed within intervals. Their counts give the sample's size, and are not ties."""

    has_ties = False
    dispersion = Dispersion()
