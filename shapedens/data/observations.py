"""The observations: rows whose columns travel together, and their distribution with no shape imposed.

A row is an interval with a count and a weight. An exact value has equal ends, and a censored one an infinite end.
The count is how many observations the row stands for. Plain data have neither ends nor counts, and pay for neither.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import ANYWHERE, Floats, Ints, Mask, Range
from shapedens.data.censoring.open_ends import with_open_ends
from shapedens.data.censoring.turnbull import Turnbull, turnbull
from shapedens.data.ogive import Ogive
from shapedens.data.points import WeightedPoints, normalised
from shapedens.data.sampling.clusters import ClusterDesign, Units
from shapedens.data.sampling.design import SamplingDesign
from shapedens.data.sampling.totals import Totals
from shapedens.data.tally import CellTally, first_of_each, order_by

if TYPE_CHECKING:
    import pandas as pd

UNNAMED = ("x",)


class Origin(NamedTuple):
    """What the input held besides the rows that are used."""

    index: Any = None  # the labels of all its rows, if it had any
    units: Units | None = None  # of all its rows, if there are clusters or strata
    may_be_censored: bool = False  # it came as intervals, even if all are exact
    n_missing: int = 0
    n_weightless: int = 0
    n_unlinked: int = 0  # with delayed entry: never at risk, or apart from the rest
    has_whole_weights: bool = False  # as they were given, which suggests that they are counts


@dataclass(frozen=True, eq=False)
class Observations:
    """Every field that is an array is a column, with an entry for each row. Order statistics take one variable."""

    values: Floats  # (n,) or (n, d). For a bracket its middle, and for a censored value its limit.
    weights: Floats | None = None  # each row's whole mass, its count included: positive with mean 1; None if equal
    counts: Floats | None = None  # None if every row is one observation
    low: Floats | None = None  # each value lies above `low` and at or below `high`; both None if all are exact
    high: Floats | None = None
    entry: Floats | None = None  # the row was seen only because its value lies above this
    entry_weights: Floats | None = None  # the factors in `weights` that make up for that
    unit: Ints | None = None  # among the origin's units
    movable: Mask | None = None
    predictor: Floats | None = None  # of a centile chart
    positions: Ints | None = None  # in the input; None if these are all its rows
    names: tuple[str, ...] = UNNAMED
    origin: Origin = Origin()  # noqa: RUF009

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_exact(self) -> bool:
        """Whether no row is censored or a bracket."""
        return self.low is None

    @property
    def ends(self) -> tuple[Floats, Floats]:
        return (self.values, self.values) if self.low is None or self.high is None else (self.low, self.high)

    def labels(self) -> pd.Index:
        """The input's label for each row, or else its position."""
        import pandas as pd

        index = self.origin.index
        if index is not None:
            return index.copy() if self.positions is None else index[self.positions]
        return pd.RangeIndex(len(self)) if self.positions is None else pd.Index(self.positions)

    def columns(self, chosen: Ints | Mask) -> dict[str, Any]:
        """Every column, at some of the rows."""
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        found["positions"] = np.arange(len(self)) if self.positions is None else self.positions
        return {name: column[chosen] for name, column in found.items() if isinstance(column, np.ndarray)}

    def take(self, chosen: Ints | Mask) -> Observations:
        return replace(self, **self.columns(chosen)).tidied()

    def tidied(self) -> Observations:
        """With weights of mean 1, and without the columns that say nothing."""
        is_exact = self.is_exact or not np.less(*self.ends).any()
        return replace(
            self,
            weights=None if self.weights is None else normalised(self.weights),
            counts=None if self.counts is None or (self.counts == 1).all() else self.counts,
            low=None if is_exact else self.low,
            high=None if is_exact else self.high,
        )

    @cached_property
    def design(self) -> SamplingDesign:
        if self.unit is None or self.origin.units is None:
            return SamplingDesign(len(self), self.weights, self.counts)
        return ClusterDesign(len(self), self.weights, self.counts, unit=self.unit, units=self.origin.units)

    @property
    def given_weights(self) -> Floats | None:
        """The sampling weights, without the allowance for delayed entry."""
        if self.entry_weights is None or self.weights is None:
            return self.design.sampling_weights
        return SamplingDesign(len(self), normalised(self.weights / self.entry_weights), self.counts).sampling_weights

    @cached_property
    def design_effect(self) -> float:
        """How much more the shares of the first column's octiles vary than with independent rows; 1 at least."""
        found, if_independent = self.design.variances_by_class(self._octiles, np.eye(8))
        return max(float(found.sum() / if_independent.sum()), 1.0) if if_independent.any() else 1.0

    def _octiles(self) -> Ints:
        values, ordered = (each.reshape(len(self), -1)[:, 0] for each in (self.values, self.points.ordered))
        return np.asarray(sum((values > ordered[k * len(self) // 8]).view(np.int8) for k in range(1, 8)))

    @cached_property
    def points(self) -> WeightedPoints:
        return WeightedPoints(self.values, self.weights, self.movable, self.design.nobs)

    @cached_property
    def _runs(self) -> tuple[Ints, Ints]:
        """An order of the rows, and where each distinct value or interval first stands in it."""
        if self.is_exact:
            return self.points.order, first_of_each(self.points.ordered)
        order = order_by(*self.ends, self.weights, self.counts)
        return order, first_of_each(np.column_stack([end[order] for end in self.ends]))

    @cached_property
    def cells(self) -> CellTally:
        """The distinct values or intervals. They are the same whether rows are repeated or have counts."""
        if self.is_exact and self.weights is None and self.counts is None:  # such rows need only be sorted
            starts = first_of_each(ordered := self.points.ordered)
            return CellTally(values := ordered[starts], values, self.design.totals_of_runs(None, starts))
        order, starts = self._runs
        low, high = (end[order[starts]] for end in self.ends)
        return CellTally(low, high, self.design.totals_of_runs(order, starts))

    @property
    def effective_cells(self) -> CellTally:
        """As if independent, and fewer by the design effect."""
        return self.cells._replace(totals=self.cells.totals.overdispersed(self.design_effect))

    @cached_property
    def classes(self) -> tuple[Ints | slice, Totals]:
        """The cell of each class of rows that have the same part in every variance, and the classes' totals.

        They are the cells themselves, unless rows differ in their cluster or their entry.
        """
        if self.design.is_independent and self.entry is None:
            return slice(None), self.cells.totals
        (order, starts), cell = self._runs, np.empty(len(self), dtype=np.int64)
        cell[order] = np.arange(len(starts)).repeat(np.diff(starts, append=len(self)))
        return cell, self.design.totals

    @cached_property
    def most_likely(self) -> Turnbull:
        """The most likely distribution of any shape: Kaplan and Meier's for censoring on one side."""
        cells = self.cells
        return Turnbull(cells.low, cells.high, cells.masses / cells.masses.sum()) if self.is_exact else turnbull(cells)

    @cached_property
    def distribution(self) -> Turnbull:
        """`most_likely`, left open at an end where censoring piles mass onto the outermost value."""
        return self.most_likely if self.is_exact else with_open_ends(self.most_likely, self.cells)

    @property
    def observed_range(self) -> Range:
        """The lowest detection limit and the last follow-up, if mass is left beyond them; otherwise infinite.

        Outside this range the data say how much probability there is, but not where.
        """
        if self.is_exact:
            return ANYWHERE
        low, high, _ = self.distribution
        return float(high[0]) if low[0] == -np.inf else -np.inf, float(low[-1]) if high[-1] == np.inf else np.inf

    def cdf(self, t: ArrayLike, side: Literal["left", "right"] = "right") -> Any:
        """The share of the weight up to `t`; with side="left", strictly below it."""
        return self.distribution.cdf(t, side)[()]

    def quantile(self, q: ArrayLike) -> Any:
        """R's and numpy's default quantiles. A weighted value stands at the middle of its share of the ranks.

        With intervals they are Turnbull's, and NaN outside the observed range.
        """
        if not self.is_exact:
            return self.distribution.quantile(q)[()]
        size, ordered = max(self.design.size, 2.0), self.points.ordered
        ranks = (np.asarray(q, dtype=np.float64) * (size - 1)).round(9)
        if self.weights is None and self.counts is None:  # the ranks are then the positions, which is far quicker
            below = np.minimum(ranks.astype(np.int64), len(self) - 2)
            return ordered[below] + (ranks - below) * (ordered[below + 1] - ordered[below])
        low, high, (counts, masses, _) = self.cells
        places, levels = Ogive.of_pieces(low, high, masses, masses / np.maximum(counts, 1) / 2)
        inner = Ogive(places, (levels * size - 0.5).round(9)).quantile(ranks)
        return np.where(ranks <= 0, ordered[0], np.where(ranks >= round(size - 1, 9), ordered[-1], inner))[()]
