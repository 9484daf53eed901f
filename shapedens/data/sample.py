"""The sample, as every solver and every method of inference sees it.

Whatever follows from the data alone is worked out here, once and on first use: the order, quantiles and ties.
Nothing that is derived from a sample depends on the order of its rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.rounding import rounding_step
from shapedens.data.tally import Tally, tally
from shapedens.data.ties import UntiedSample, untie

if TYPE_CHECKING:
    import pandas as pd

UNNAMED = ("x",)


@dataclass(eq=False)
class Sample:
    """Finite values that vary, in arrays of their own. Order statistics are for a sample of one column."""

    values: Floats  # (n,) or (n, d)
    weights: Floats | None = None  # positive with mean 1; None if all are equal
    names: tuple[str, ...] = UNNAMED
    movable: Mask | None = None
    index: Any = None  # the labels of all the input's rows, if it had any
    rows: Ints | None = None  # the input's rows that are used; None for all
    n_missing: int = 0
    n_weightless: int = 0

    def __len__(self) -> int:
        return len(self.values)

    @property
    def name(self) -> str:
        return " and ".join(self.names)

    @property
    def dim(self) -> int:
        return 1 if self.values.ndim == 1 else self.values.shape[1]

    @cached_property
    def n_effective(self) -> float:
        """Kish's effective sample size, (Σ w)² / Σ w²."""
        return len(self) / (1.0 if self.weights is None else float(np.mean(self.ordered_weights**2)))

    def labels(self) -> "pd.Index":
        """The input's label for each row that is used, or else its position."""
        import pandas as pd

        if self.index is not None:
            return self.index.copy() if self.rows is None else self.index[self.rows]
        return pd.RangeIndex(len(self)) if self.rows is None else pd.Index(self.rows)

    def with_values(self, values: Floats) -> "Sample":
        """The same rows with other values, such as their logs."""
        return replace(self, values=values)

    def take(self, chosen: Ints | Mask) -> "Sample":
        """Some of the rows, without their labels."""
        weights = None if self.weights is None else normalised(self.weights[chosen])
        return Sample(self.values[chosen], weights, self.names, None if self.movable is None else self.movable[chosen])

    @cached_property
    def order(self) -> Ints:
        """The rows in ascending order. Tied ones go by weight, and then by whether they may move."""
        columns = self.values.reshape(len(self), -1).T
        order = columns[0].argsort()
        ranked = columns[0][order]
        if (ranked[1:] != ranked[:-1]).all():
            return order
        return np.lexsort([key for key in (self.movable, self.weights, *columns[::-1]) if key is not None])

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.values) if self.values.ndim == 1 else self.values[self.order]

    @cached_property
    def ordered_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights[self.order]

    @cached_property
    def shares(self) -> Floats:
        """The share of each ordered value in the total weight. Tied values split theirs equally."""
        if self.weights is None:
            return np.full(len(self), 1 / len(self))
        counts = tally(self.ordered, np.ones(len(self))).masses
        return np.repeat(self.tally.masses / counts, counts.astype(np.int64)) / self.tally.masses.sum()

    @cached_property
    def levels(self) -> Floats:
        """The middle of each ordered value's share, on the scale of the cdf."""
        return np.cumsum(self.shares) - self.shares / 2

    @cached_property
    def tally(self) -> Tally:
        return tally(self.ordered, self.ordered_weights)

    @cached_property
    def rounding_step(self) -> float:
        """The usual distance between neighbouring recorded values, or 0 if the data show no rounding."""
        return rounding_step(self.ordered)

    def untied(self, bounds: tuple[float, float] = (-np.inf, np.inf)) -> UntiedSample:
        """The sample with its ties spread over their rounding cells, which end at `bounds`."""
        return untie(self.ordered, self.ordered_weights, self.rounding_step, bounds)

    def quantile(self, q: ArrayLike) -> Any:
        """R's and numpy's default quantiles. A weighted value stands at the middle of its share of the ranks."""
        size = max(self.n_effective, 2.0)
        ranks = (np.asarray(q, dtype=np.float64) * (size - 1)).round(9)
        if self.weights is not None:
            return np.interp(ranks, (self.levels * size - 0.5).round(9), self.ordered)
        below = np.minimum(ranks.astype(np.int64), len(self) - 2)
        return self.ordered[below] + (ranks - below) * (self.ordered[below + 1] - self.ordered[below])

    def cdf(self, t: ArrayLike, side: Literal["left", "right"] = "right") -> Any:
        """The share of the weight up to `t`; with side="left", strictly below it."""
        return np.r_[0, np.cumsum(self.shares)][np.searchsorted(self.ordered, t, side)]


def normalised(weights: Floats) -> Floats | None:
    """Positive weights scaled to a mean of 1, or None if all are equal."""
    if not len(weights) or weights.min() == weights.max():
        return None
    relative = np.maximum(weights / weights.max(), np.finfo(np.float64).tiny)
    return relative / np.sort(relative).mean()  # summed in an order that the rows' own does not change
