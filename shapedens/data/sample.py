"""The sample, as every solver and every method of inference sees it.

Whatever follows from the data alone is worked out here, once and on first use: the order, quantiles, ties, atoms,
heaps and folds. Nothing that is derived from a sample depends on the order of its rows.

A row is an interval with a count and a weight. An exact value has equal ends, and a censored one an infinite end.
The count is how many observations the row stands for. Plain data have neither ends nor counts, and pay for neither.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.recording.atoms import FEWEST_ROWS, find_atoms
from shapedens.data.recording.dispersion import Dispersion, measure_dispersion
from shapedens.data.recording.heaping import Heaping
from shapedens.data.recording.open_ends import with_open_ends
from shapedens.data.recording.rounding import rounding_step, run_lengths
from shapedens.data.recording.ties import Rounding, UntiedSample
from shapedens.data.recording.turnbull import Turnbull, turnbull
from shapedens.data.tally import CellTally, Tally, first_of_each, order_by, tally

if TYPE_CHECKING:
    import pandas as pd

UNNAMED = ("x",)
ANYWHERE = (-np.inf, np.inf)
NO_ATOMS = Tally(np.empty(0), np.empty(0))
_MOST_REPEATS = 20_000  # that are written out one by one
_BLOCKS = 1000  # that stand for more repeats than that
_NORMAL_IQR = 1.3489795
_CHANCE_TIES = 1e-11  # times the square of the distinct values: more than chance puts within round-off of another
_FEW_TIES = 3  # rows at a distinct point, on average


class Fold(NamedTuple):
    """One turn of a cross-validation."""

    training: "Sample"
    held_out: Floats  # each value where it may have lain before it was rounded
    shares: Floats  # of the held-out values, in the whole sample's weight


@dataclass(eq=False)
class Sample:
    """Finite values that vary, in arrays of their own. Order statistics are for a sample of one column."""

    values: Floats  # (n,) or (n, d). For a bracket its middle, and for a censored value its limit.
    weights: Floats | None = None  # each row's whole mass, its count included: positive with mean 1; None if equal
    names: tuple[str, ...] = UNNAMED
    movable: Mask | None = None
    index: Any = None  # the labels of all the input's rows, if it had any
    rows: Ints | None = None  # the input's rows that are used; None for all
    n_missing: int = 0
    n_weightless: int = 0
    counts: Floats | None = None  # None if every row is one observation
    low: Floats | None = None  # each value lies above `low` and at or below `high`; both None if all are exact
    high: Floats | None = None
    given_atoms: tuple[float, ...] | None = None  # None to find them
    limits: tuple[float, float] = ANYWHERE  # that the recording implies, such as 0 for times and a top code
    is_spread: bool = False  # the points of smoothed EM, whose counts give their sample's size and are not ties
    has_whole_weights: bool = False  # as they were given, which suggests that they are counts
    source: "tuple[Sample, Callable[[Floats], Floats]] | None" = None  # the sample as recorded, and the map from it

    def __len__(self) -> int:
        return len(self.values)

    @property
    def name(self) -> str:
        return " and ".join(self.names)

    @property
    def dim(self) -> int:
        return 1 if self.values.ndim == 1 else self.values.shape[1]

    @property
    def is_exact(self) -> bool:
        """Whether no row is censored or a bracket."""
        return self.low is None

    @property
    def ends(self) -> tuple[Floats, Floats]:
        return (self.values, self.values) if self.low is None or self.high is None else (self.low, self.high)

    @cached_property
    def nobs(self) -> int:
        """The number of observations, counting repeats."""
        return len(self) if self.counts is None else round(self.counts.sum())

    @cached_property
    def n_effective(self) -> float:
        """Kish's effective sample size, (Σ w)² / Σ w² over the observations."""
        if self.counts is not None:
            return float(f"{self.cells.masses.sum() ** 2 / self.cells.squares.sum():.13g}")
        return len(self) / (1.0 if self.weights is None else float(np.mean(self.ordered_weights**2)))

    @cached_property
    def has_sampling_weights(self) -> bool:
        """Whether observations differ in weight, counts aside."""
        return self.weights is not None if self.counts is None else self.n_effective < (1 - 1e-11) * self.nobs

    @property
    def sampling_weights(self) -> Floats | None:
        """The weight of one observation in each row, with a mean of 1 over the observations; None if all are equal."""
        if self.counts is None:
            return self.weights
        masses = (1.0 if self.weights is None else self.weights) * (self.nobs / len(self))
        return masses / self.counts if self.has_sampling_weights else None

    def labels(self) -> "pd.Index":
        """The input's label for each row that is used, or else its position."""
        import pandas as pd

        if self.index is not None:
            return self.index.copy() if self.rows is None else self.index[self.rows]
        return pd.RangeIndex(len(self)) if self.rows is None else pd.Index(self.rows)

    def with_values(self, values: Floats) -> "Sample":
        """The same rows with other, exact values."""
        return replace(self, values=values, low=None, high=None, source=None)

    def mapped(self, increasing: Callable[[Floats], Floats]) -> "Sample":
        """The sample on another scale, such as its logs, with the heaps and atoms that were found as recorded."""
        low, high = (None if end is None else increasing(end) for end in (self.low, self.high))
        lower, upper = increasing(np.array(self.limits)).tolist()
        values = increasing(self.values)
        return replace(self, values=values, low=low, high=high, limits=(lower, upper), source=(self, increasing))

    def within(self, bounds: tuple[float, float]) -> tuple[float, float]:
        """The bounds, with the recording's limit on any side that they leave open."""
        lower, upper = np.where(np.isinf(bounds), self.limits, bounds).tolist()
        return (lower, upper) if lower < upper else bounds

    def take(self, chosen: Ints | Mask) -> "Sample":
        """Some of the rows, without their labels."""
        part = Sample(self.values[chosen], names=self.names, given_atoms=self.given_atoms, limits=self.limits)
        part.weights = None if self.weights is None else normalised(self.weights[chosen])
        part.movable = None if self.movable is None else self.movable[chosen]
        part.counts = None if self.counts is None else self.counts[chosen]
        if not self.is_exact and np.less(*self.ends)[chosen].any():
            part.low, part.high = (end[chosen] for end in self.ends)
        return part

    @cached_property
    def margins(self) -> "list[Sample]":
        """Each column as a sample of its own."""
        columns = zip(self.names * (self.dim // len(self.names)), self.values.reshape(len(self), -1).T, strict=True)
        return [Sample(column.copy(), self.weights, (name,), counts=self.counts) for name, column in columns]

    @cached_property
    def repeated(self) -> "Sample":
        """A row for each observation, whose `rows` say which row of this sample it repeats.

        Of very many observations, each row's are divided into equal blocks, and those keep their `counts`.
        """
        if self.counts is None:
            return replace(self, index=None, rows=np.arange(len(self)))
        is_few = self.nobs <= _MOST_REPEATS + 2 * len(self)
        blocks = np.ceil(self.counts if is_few else self.counts * (_BLOCKS / self.nobs)).astype(np.int64)
        rows = np.arange(len(self)).repeat(blocks)
        weights = (1.0 if self.weights is None else self.weights) / blocks
        is_even = is_few and not self.has_sampling_weights
        counts = None if is_few else (self.counts / blocks)[rows]
        return replace(
            self.take(rows), weights=None if is_even else normalised(weights[rows]), counts=counts, rows=rows
        )

    @cached_property
    def order(self) -> Ints:
        """The rows in ascending order. Tied ones go by weight, and then by whether they may move."""
        first, *others = self.values.reshape(len(self), -1).T
        position = np.arange(len(self))
        return order_by(first, *others, self.low, self.high, self.weights, self.counts, self.movable, position)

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
    def cells(self) -> CellTally:
        """The distinct values or intervals. They are the same whether rows are repeated or have counts."""
        if self.is_exact and self.weights is None and self.counts is None:
            starts = first_of_each(self.ordered)
            counts = np.diff(starts, append=len(self)).astype(np.float64)
            return CellTally(self.ordered[starts], self.ordered[starts], counts, counts, counts)
        low, high = self.ends
        order = self.order if self.is_exact else order_by(low, high, self.weights, self.counts)
        starts = first_of_each(np.column_stack((low[order], high[order])))
        counts = np.ones(len(self)) if self.counts is None else self.counts[order]
        each = (1.0 if self.weights is None else self.weights[order]) / counts
        each = np.ones(len(self)) if np.ptp(each) < 1e-12 * each.max() else each * (counts.sum() / (each @ counts))
        totals = (np.add.reduceat(counts * each**power, starts) for power in range(3))
        return CellTally(low[order[starts]], high[order[starts]], *totals)

    @cached_property
    def tally(self) -> Tally:
        return tally(self.ordered, self.ordered_weights)

    @cached_property
    def runs(self) -> Ints:
        """How many of the ordered values stand for each recorded value."""
        return run_lengths(self.ordered)

    @property
    def has_ties(self) -> bool:
        return not self.is_spread and (self.counts is not None or len(self.runs) < len(self))

    def without_round_off(self) -> "Sample":
        """The sample with the values of each run made equal, as they were meant to be."""
        if self.dim > 1:
            columns = [margin.without_round_off() for margin in self.margins]
            is_same = all(map(operator.is_, columns, self.margins))
            return self if is_same else self.with_values(np.column_stack([column.values for column in columns]))
        if not (self.is_exact and self.has_ties):
            return self
        distinct = 1 + np.count_nonzero(self.ordered[1:] != self.ordered[:-1])
        if distinct - len(self.runs) <= _CHANCE_TIES * distinct**2:
            return self
        stops = self.runs.cumsum()
        low, high = self.ordered[stops - self.runs], self.ordered[stops - 1]
        meant = np.where((low <= 0) & (high >= 0), 0.0, self.ordered[stops - 1 - self.runs // 2])
        atoms = self.given_atoms and tuple(meant[np.searchsorted(high, self.given_atoms)].tolist())
        return replace(self, values=meant[np.searchsorted(high, self.values)], given_atoms=atoms)

    @cached_property
    def rounding(self) -> Rounding:
        """How the exact values were recorded."""
        if not self.is_exact:
            exact = np.equal(*self.ends)
            found = self.take(exact).rounding if exact.any() else Rounding(np.empty(0), np.empty(0), 0.0)
        else:
            found = Rounding(*self._recorded, self.rounding_step)
        return replace(found, source=(self.source[0].rounding, self.source[1])) if self.source else found

    @cached_property
    def rounding_step(self) -> float:
        """The usual distance between neighbouring recorded values, or 0 if the data show no rounding."""
        if not self.is_exact:
            return self.rounding.step
        return rounding_step(*self._recorded) if self.has_ties else 0.0

    @cached_property
    def location_and_scale(self) -> tuple[float, float]:
        """The median, and the standard deviation of a normal with the same interquartile range, which is never 0."""
        first, median, third = self.quantile((0.25, 0.5, 0.75)).tolist()
        return median, max(third - first, self.rounding_step) / _NORMAL_IQR or float(np.ptp(self.ordered))

    @property
    def signed_range(self) -> tuple[float, float]:
        """The half line that holds all the values, if one does. Nothing but their signs suggests that it is a limit."""
        return 0.0 if self.ordered.item(0) >= 0 else -np.inf, 0.0 if self.ordered.item(-1) <= 0 else np.inf

    @cached_property
    def dispersion(self) -> Dispersion:
        """Of exact values, beyond what their rounding explains."""
        if self.is_spread:
            return Dispersion()
        if self.counts is None:
            values, masses, squares = self.ordered, self.ordered_weights, self.ordered_weights**2
        else:
            values, _, _, masses, squares = self.cells
        found = measure_dispersion(values, masses, squares, self.location_and_scale, self.rounding_step)
        if self.rounding_step and self.rounding.are_midpoints:  # each height is then about as sure as a single value's
            return found._replace(factor=max(found.factor, self.n_effective / len(self.rounding.values)))
        return found

    @cached_property
    def unexplained_dispersion(self) -> Dispersion:
        """What is left of that once heaps that were found are spread over their cells."""
        if self.dispersion == Dispersion() or not self.heaping:
            return self.dispersion
        untied = self.untied()
        squares = untied.weights**2 * (untied.weights.sum() ** 2 / self.n_effective / (untied.weights @ untied.weights))
        return measure_dispersion(untied.values, untied.weights, squares, self.location_and_scale, self.rounding_step)

    @cached_property
    def _recorded(self) -> Tally:
        """The value that each run stands for, and its number of observations."""
        stops = self.runs.cumsum()
        counts = self.runs if self.counts is None else np.add.reduceat(self.counts[self.order], stops - self.runs)
        return Tally(self.ordered[stops - 1], counts.astype(np.float64))

    @cached_property
    def heaping(self) -> Heaping | None:
        """The heaping among the values that are not atoms."""
        rest = self.continuous
        return rest.rounding.heaping if rest is not None and self.dim == 1 and rest.has_ties else None

    @cached_property
    def at_atom(self) -> Mask | None:
        """Whether each row lies at an atom; None if none does."""
        if self.source:
            return self.source[0].at_atom
        if self.dim > 1 or self.given_atoms == () or (self.given_atoms is None and not self.has_ties):
            return None
        places = self._found_atoms() if self.given_atoms is None else self.given_atoms
        if not len(places) or not (at_atom := np.isin(self.values, places) & np.equal(*self.ends)).any():
            return None
        low, high = (end[~at_atom] for end in self.ends)
        if self.is_exact and (not len(low) or low.min() == low.max()):
            return np.ones(len(self), dtype=bool)  # one value that is left over can carry no density either
        # Nor can intervals that all overlap, and then the exact values are needed to place the curve.
        return at_atom if self.is_exact or (low.max() >= high.min() and np.ptp(self.values[~at_atom])) else None

    def _found_atoms(self) -> Floats:
        exact = self.cells.low == self.cells.high
        values, counts = self.cells.low[exact], self.cells.counts[exact]
        if counts.max(initial=0) < FEWEST_ROWS:
            return np.empty(0)
        return values[find_atoms(values, counts, self.rounding, self.is_exact)]

    @cached_property
    def atoms(self) -> Tally:
        """The values that hold probability of their own, and each one's share of the sample."""
        if self.at_atom is None:
            return NO_ATOMS
        if self.source:
            return Tally(self.source[1](self.source[0].atoms.points), self.source[0].atoms.masses)
        places = np.unique(self.values[self.at_atom])
        low, high, masses = (*self.cells[:2], self.cells.masses) if self.is_exact else self.turnbull
        return Tally(places, masses[(low == high) & np.isin(low, places)] / masses.sum())

    @property
    def continuous(self) -> "Sample | None":
        """The rows that are not at atoms; None if there are no others."""
        return self if self.at_atom is None else self._off_atoms

    @cached_property
    def _off_atoms(self) -> "Sample | None":
        rows = np.flatnonzero(~np.asarray(self.at_atom))
        if not len(rows):
            return None
        if self.source and (recorded := self.source[0].continuous):
            return recorded.mapped(self.source[1])
        rest = replace(self.take(rows), given_atoms=(), index=self.index)
        rest.rows = rows if self.rows is None else self.rows[rows]
        if self.atoms.points[-1] > rest.ends[1].max():  # a top code
            rest.limits = self.limits[0], float(self.atoms.points[-1])
        return rest

    @cached_property
    def most_likely(self) -> Turnbull:
        """The most likely distribution of any shape: Kaplan and Meier's for censoring on one side."""
        return turnbull(self.cells)

    @cached_property
    def turnbull(self) -> Turnbull:
        """`most_likely`, left open at an end where censoring piles mass onto the outermost value."""
        return with_open_ends(self.most_likely, self.cells)

    @property
    def observed_range(self) -> tuple[float, float]:
        """The lowest detection limit and the last follow-up, if mass is left beyond them; otherwise infinite.

        Outside this range the data say how much probability there is, but not where.
        """
        if self.is_exact:
            return ANYWHERE
        low, high, _ = self.turnbull
        return float(high[0]) if low[0] == -np.inf else -np.inf, float(low[-1]) if high[-1] == np.inf else np.inf

    def unrounded_cells(self, bounds: tuple[float, float] = ANYWHERE) -> CellTally:
        """`cells`, with each rounded value as its cell and each heap divided among its cells, which may overlap."""
        if self.source and bounds == ANYWHERE:
            return self.source[0].unrounded_cells().mapped(self.source[1])
        return self.rounding.widen(self.cells, bounds)

    def untied(self, bounds: tuple[float, float] = ANYWHERE) -> UntiedSample:
        """The `repeated` rows of an exact sample, spread over their rounding cells, which end at `bounds`."""
        if self.counts is None:
            return self.rounding.untie(self.runs, self.ordered_weights, bounds)
        # The runs are this sample's own: what counts as a tie depends on the number of rows, which repeats change.
        rows = self.repeated
        runs = np.diff(np.searchsorted(rows.ordered, self._recorded.points, "right"), prepend=0)
        return self.rounding.untie(runs, rows.ordered_weights, bounds)

    def folds(self, count: int, bounds: tuple[float, float] = ANYWHERE) -> list[Fold]:
        """Up to `count` folds, the same on every run, in any units and from either end.

        A held-out point that ties with a training point would reward a spike there. So a few ties stay together in
        one fold, and a rounded value is scored not where it was recorded but somewhere in its cell.
        """
        if self.counts is not None:
            return replace(self.repeated, counts=None).folds(count, bounds)
        unrounded = self.ordered.reshape(len(self), -1).copy()
        ranks, is_rounded = np.empty(unrounded.shape), False
        shuffle = np.random.default_rng(1).random(len(self))
        for column, rank in zip(unrounded.T, ranks.T, strict=True):
            margin, order = self if self.dim == 1 else Sample(column), np.lexsort((shuffle - shuffle[::-1], column))
            rank[order] = np.arange(len(margin.runs)).repeat(margin.runs)
            if margin.rounding_step or margin.heaping:
                column[order], is_rounded = margin.rounding.spread(margin.runs, np.ones(len(self)), bounds)[0], True
        units = np.unique(ranks if self.dim > 1 else ranks[:, 0], axis=0, return_inverse=True)[1].ravel()
        if is_rounded and units.max() < max(len(self) / _FEW_TIES, 30):
            units = np.arange(len(self))
        numbers = fold_numbers(units.max() + 1, count)[units]
        scored = unrounded.reshape(self.values.shape)
        return [
            Fold(Sample(self.ordered[~out], normalised(self.shares[~out])), scored[out], self.shares[out])
            for out in (numbers == number for number in range(numbers.max() + 1))
            if len(tally(self.ordered[~out], self.shares[~out]).points) > self.dim
        ]

    def quantile(self, q: ArrayLike) -> Any:
        """R's and numpy's default quantiles. A weighted value stands at the middle of its share of the ranks.

        With intervals they are Turnbull's, and NaN outside the observed range.
        """
        if not self.is_exact:
            return self.turnbull.quantile(q)[()]
        size = max(self.n_effective, 2.0)
        ranks = (np.asarray(q, dtype=np.float64) * (size - 1)).round(9)
        if self.counts is not None:
            values, _, counts, masses, _ = self.cells
            inset = masses / np.maximum(counts, 1) / 2  # to the middle of the first and of the last repeat
            levels = (masses.cumsum() - np.array([masses - inset, inset])).T.ravel() / masses.sum()
            return _through(ranks, levels, values.repeat(2), size)
        if self.weights is not None:
            return _through(ranks, self.levels, self.ordered, size)
        below = np.minimum(ranks.astype(np.int64), len(self) - 2)
        return self.ordered[below] + (ranks - below) * (self.ordered[below + 1] - self.ordered[below])

    def cdf(self, t: ArrayLike, side: Literal["left", "right"] = "right") -> Any:
        """The share of the weight up to `t`; with side="left", strictly below it. With intervals, Turnbull's."""
        if not self.is_exact:
            return self.turnbull.cdf(t, side)[()]
        return np.r_[0, np.cumsum(self.shares)][np.searchsorted(self.ordered, t, side)]


def _through(ranks: Floats, levels: Floats, ordered: Floats, size: float) -> Any:
    """Interpolate values that stand at `levels` of the cdf. The first and last rank are the extremes, however light."""
    inner = np.interp(ranks, (levels * size - 0.5).round(9), ordered)
    return np.where(ranks <= 0, ordered[0], np.where(ranks >= round(size - 1, 9), ordered[-1], inner))[()]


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
