"""Weighted points, which are all that a solver sees of the data. Nothing here depends on their order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.tally import Tally, order_by, tally


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    values: Floats  # (n,) or (n, d)
    weights: Floats | None = None  # positive, with a mean of 1; None if equal
    movable: Mask | None = None
    stand_for: int | None = None  # so many observations; None for one each

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dim(self) -> int:
        return 1 if self.values.ndim == 1 else self.values.shape[1]

    @property
    def nobs(self) -> int:
        return self.stand_for or len(self)

    def take(self, chosen: Ints) -> WeightedPoints:
        return WeightedPoints(self.values[chosen], None if self.weights is None else normalised(self.weights[chosen]))

    @cached_property
    def order(self) -> Ints:
        """Ascending. Tied points go by weight, and then by whether they may move."""
        first, *others = self.values.reshape(len(self), -1).T
        return order_by(first, *others, self.weights, self.movable, np.arange(len(self)))

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.values) if self.values.ndim == 1 else self.values[self.order]

    @cached_property
    def ordered_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights[self.order]

    @cached_property
    def tally(self) -> Tally:
        return tally(self.ordered, self.ordered_weights)

    @cached_property
    def shares(self) -> Floats:
        """The share of each ordered value in the total weight. Tied values split theirs equally."""
        if self.weights is None:
            return np.full(len(self), 1 / len(self))
        counts = tally(self.ordered, np.ones(len(self))).masses
        return np.repeat(self.tally.masses / counts, counts.astype(np.int64)) / self.tally.masses.sum()

    @property
    def signed_range(self) -> tuple[float, float]:
        """The half line that holds all the values, if one does. Nothing but their signs suggests that it is a limit."""
        return 0.0 if self.ordered.item(0) >= 0 else -np.inf, 0.0 if self.ordered.item(-1) <= 0 else np.inf


def normalised(weights: Floats) -> Floats | None:
    """Positive weights scaled to a mean of 1, or None if all are equal."""
    if not len(weights) or weights.min() == weights.max():
        return None
    relative = np.maximum(weights / weights.max(), np.finfo(np.float64).tiny)
    return relative / np.sort(relative).mean()  # summed in an order that the rows' own does not change
