"""The sample, as every solver and every method of inference sees it.

Whatever follows from the data alone is worked out here, once and on first use: the order, quantiles, ties and folds.
Nothing that is derived from a sample depends on the order of its rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.rounding import rounding_step, run_lengths
from shapedens.data.tally import Tally, tally
from shapedens.data.ties import UntiedSample, untie

if TYPE_CHECKING:
    import pandas as pd

UNNAMED = ("x",)
_FEW_TIES = 3  # rows at a distinct point, on average


class Fold(NamedTuple):
    """One turn of a cross-validation."""

    training: "Sample"
    held_out: Floats  # each value where it may have lain before it was rounded
    shares: Floats  # of the held-out values, in the whole sample's weight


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
    def runs(self) -> Ints:
        """How many of the ordered values stand for each recorded value."""
        return run_lengths(self.ordered)

    @cached_property
    def rounding_step(self) -> float:
        """The usual distance between neighbouring recorded values, or 0 if the data show no rounding."""
        return 0.0 if len(self.runs) == len(self) else rounding_step(self.ordered[self.runs.cumsum() - 1], self.runs)

    def untied(self, bounds: tuple[float, float] = (-np.inf, np.inf)) -> UntiedSample:
        """The sample with its ties spread over their rounding cells, which end at `bounds`."""
        return untie(self.ordered, self.ordered_weights, self.runs, self.rounding_step, bounds)

    def folds(self, count: int, bounds: tuple[float, float] = (-np.inf, np.inf)) -> list[Fold]:
        """Up to `count` folds, the same on every run, in any units and from either end.

        A held-out point that ties with a training point would reward a spike there. So a few ties stay together in
        one fold, and a rounded value is scored not where it was recorded but somewhere in its cell.
        """
        unrounded = self.ordered.reshape(len(self), -1).copy()
        ranks, is_rounded = np.empty(unrounded.shape), False
        shuffle = np.random.default_rng(1).random(len(self))
        for column, rank in zip(unrounded.T, ranks.T, strict=True):
            margin, order = Sample(column), np.lexsort((shuffle - shuffle[::-1], column))
            rank[order] = np.arange(len(margin.runs)).repeat(margin.runs)
            if margin.rounding_step:
                column[order], is_rounded = margin.untied(bounds).values, True
        units = np.unique(ranks if self.dim > 1 else ranks[:, 0], axis=0, return_inverse=True)[1].ravel()
        if is_rounded and units.max() < max(len(self) / _FEW_TIES, 30):
            units = np.arange(len(self))
        numbers = fold_numbers(units.max() + 1, count)[units]
        unrounded = unrounded.reshape(self.values.shape)
        return [
            Fold(Sample(self.ordered[~out], normalised(self.shares[~out])), unrounded[out], self.shares[out])
            for out in (numbers == number for number in range(numbers.max() + 1))
            if len(tally(self.ordered[~out], self.shares[~out]).points) > self.dim
        ]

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


def fold_numbers(size: int, count: int) -> Ints:
    """A fold for each rank: scrambled, but the same from either end.

    Dealing ranks out in turn would not do. Every held-out point would keep all its neighbours, and the
    roughest fit would win.
    """
    half = np.random.default_rng(0).permutation((size + 1) // 2) % count
    return np.concatenate((half, half[: size // 2][::-1]))


def normalised(weights: Floats) -> Floats | None:
    """Positive weights scaled to a mean of 1, or None if all are equal."""
    if not len(weights) or weights.min() == weights.max():
        return None
    relative = np.maximum(weights / weights.max(), np.finfo(np.float64).tiny)
    return relative / np.sort(relative).mean()  # summed in an order that the rows' own does not change
