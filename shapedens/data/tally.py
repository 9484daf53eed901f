"""Tallies: a sample's distinct values or intervals in ascending order, with the totals of the rows at each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.sampling.totals import Totals


class Tally(NamedTuple):
    points: Floats
    masses: Floats


class CellTally(NamedTuple):
    """Cells, each an interval or, with equal ends, a point. Weights are scaled to a mean of 1 over observations."""

    low: Floats
    high: Floats
    totals: Totals

    @property
    def counts(self) -> Floats:
        return self.totals.counts

    @property
    def masses(self) -> Floats:
        return self.totals.masses

    def take(self, chosen: Ints | Mask) -> "CellTally":
        return CellTally(self.low[chosen], self.high[chosen], self.totals.take(chosen))

    def mapped(self, increasing: Callable[[Floats], Floats]) -> "CellTally":
        return self._replace(low=increasing(self.low), high=increasing(self.high))


def order_by(first: Floats, *then: np.ndarray | None) -> Ints:
    """The rows in order of `first`, and its ties in order of each further key. Only the ties need the slow sort."""
    order = first.argsort()
    same = first[order[1:]] == first[order[:-1]]
    if same.any():
        keys = [key for key in then if key is not None]
        is_tied = np.append(same, False) | np.append(False, same)
        tied = order[is_tied]
        order[is_tied] = tied[np.lexsort([key[tied] for key in (*keys[::-1], first)])]
    return order


def first_of_each(ordered: Floats) -> Ints:
    """Where each distinct one of some sorted values or rows first stands."""
    differs = ordered[1:] != ordered[:-1]
    return np.flatnonzero(np.append(True, differs.any(axis=1) if ordered.ndim > 1 else differs))


def tally(ordered: Floats, weights: Floats) -> Tally:
    """Merge the ties among sorted values or rows."""
    if ordered.ndim == 1 and (ordered[1:] != ordered[:-1]).all():
        return Tally(ordered, weights)
    starts = first_of_each(ordered)
    return Tally(ordered[starts], np.add.reduceat(weights, starts))
