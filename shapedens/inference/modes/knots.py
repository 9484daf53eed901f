"""A sample as the knots of its cdf, which is how the excess mass sees the data and every resample.

A *knot* is a value, and a *gap* the stretch between two neighbouring knots. Each gap has a width and a mass. A
resample keeps the masses and draws new widths: its knots are a null's quantiles at random levels, whose spacings are
gamma variables. That needs no sorting, and treats a resample as the data were treated. A run of ties is one gap
whatever its count, a heavy observation is a noisy gap, and a large sample keeps only some of its knots. A heap that
was spread over many gaps is one gamma variable, which stretches them all together.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Ints
from shapedens.base.errors import ShapedensError
from shapedens.data.excess_mass import excess_mass
from shapedens.data.recording.dispersion import Dispersion, measure_dispersion
from shapedens.data.recording.ties import Rounding
from shapedens.data.sample import Sample
from shapedens.data.sampling.totals import Totals
from shapedens.data.spread import blurred_quantiles, even_pieces
from shapedens.data.tally import CellTally

if TYPE_CHECKING:
    from scipy.sparse import coo_array

_SLIVER = 1e-5  # of a cell: less is a rounding error
_OWN_GAPS = 3  # that a cell with no other inside it can touch: one between its knots, and one to either side
_PIECE, _MOST_PIECES = 0.0201, 200  # in robust standard deviations: a wider gap is cut up, or it would seem a heap
_ALL_KNOTS_UP_TO = 500
_KNOTS_PER_ROOT = 5  # times √n, which leaves several gaps to the least mode that n values could show


class _Heaps(NamedTuple):
    totals: Totals  # with a mass of 1 each
    masses: "coo_array"  # that each heap (row) gives to each gap (column)


@dataclass(frozen=True, eq=False)
class Knots:
    places: Floats
    gaps: Totals  # whose masses are shares of the sample
    heaps: _Heaps | None = None

    @classmethod
    def of(cls, sample: Sample) -> "Knots":
        """The knots of a sample of one column, apart from its atoms, and within the range that censoring leaves."""
        rest = sample.continuous
        assert rest is not None
        if rest.rows.is_exact and not rest.recording.has_ties:
            rows = Totals.of_weights(np.maximum(rest.points.shares, 1e-100))
            return cls(rest.points.ordered, rows.regrouped(_halves))._overdispersed(rest)
        recorded = rest.rows.cells if rest.rows.is_exact else _redistributed(rest)
        knots = cls._of_cells(recorded, rest.recording.rounding, has_duplicates(rest))
        knots = knots._bridging(sample.recording.atoms.points)
        return knots._overdispersed(rest) if rest.rows.is_exact else knots._noisier(rest.rows.design_effect)

    def _overdispersed(self, sample: Sample) -> "Knots":
        """Allow for the overdispersion that is left once ties and heaps are spread: blur it, or count it as noise."""
        recording, dispersion = sample.recording, sample.recording.dispersion
        if dispersion == Dispersion():
            return self
        pieces = np.ceil(np.minimum(self.widths / (_PIECE * recording.location_and_scale[1]), _MOST_PIECES)).astype(int)
        middles, masses = even_pieces(self.places[:-1], self.places[1:], self.masses, pieces)
        totals = self.gaps.regrouped(lambda total: (total / pieces).repeat(pieces))
        factor, resolution = measure_dispersion(middles, totals, recording.location_and_scale, recording.step)
        if not (recording.has_ties or dispersion.resolution):  # sharing each value between two gaps hides some
            factor = max(factor, dispersion.factor * self.size / sample.design.size)
        factor = max(factor, sample.rows.design_effect)
        if not resolution:
            return self._noisier(factor)
        ends = self.places.item(0), self.places.item(-1)
        places, shares = blurred_quantiles(middles, masses, resolution, _ALL_KNOTS_UP_TO, ends)
        return Knots(places, Totals.of_counts(_halves(shares) * (size := self.size / factor)).reweighted(1 / size))

    def _noisier(self, factor: float) -> "Knots":
        heaps = self.heaps and self.heaps._replace(totals=self.heaps.totals.overdispersed(factor))
        return Knots(self.places, self.gaps.overdispersed(factor), heaps)

    @classmethod
    def _of_cells(cls, recorded: CellTally, rounding: Rounding, are_duplicates: bool) -> "Knots":
        """Each recorded value stands for one cell, or for several if it is heaped, and is spread evenly over them."""
        source, low, high, shares = rounding.spans(recorded.low, recorded.high, ANYWHERE)
        places = _outermost(low, high, recorded.counts[source] * shares)
        cell, gap, parts = _overlaps(low, high, places)
        value, total = source[cell], recorded.masses.sum()
        is_heap = np.zeros(len(recorded.low), dtype=bool)
        is_heap[source[np.bincount(cell, parts > _SLIVER, len(low)) > _OWN_GAPS]] = True
        totals = recorded.totals.overdispersed(np.where(are_duplicates & ~is_heap, recorded.totals.sizes, 1))
        given = totals.reweighted(1 / total).take(value, parts * shares[cell])
        gaps = given.pooled(gap, len(places) - 1)
        heaps = None
        if is_heap.any():
            from scipy.sparse import csr_array

            table = csr_array((given.masses, (value, gap)), (len(is_heap), len(places) - 1))
            heaps = _Heaps(totals.reweighted(1 / totals.masses).take(is_heap), table[is_heap].tocoo())
        return cls(places, Totals.of_weights(np.full(len(gaps.masses), 1e-100)).plus(gaps), heaps)

    @property
    def masses(self) -> Floats:
        return self.gaps.masses

    def _bridging(self, atoms: Floats) -> "Knots":
        """An atom takes with it the other values of its rounding cell. Fill that hole, which is no valley."""
        holes = np.searchsorted(self.places, atoms) - 1
        holes = holes[(holes > 0) & (holes < len(self.masses) - 1)]
        filled = np.minimum(self.widths[holes] / (self.widths[holes - 1] + self.widths[holes + 1]), 0.5)
        borrowed = self.gaps.take(np.r_[holes - 1, holes + 1], np.r_[filled, filled])
        return replace(self, gaps=self.gaps.plus(borrowed.pooled(np.r_[holes, holes], len(self.masses))))

    def _at(self, chosen: Ints) -> "Knots":
        """Some of the knots, and always the first and the last."""
        is_kept = np.zeros(len(self.places), dtype=bool)
        is_kept[0] = is_kept[chosen] = is_kept[-1] = True
        kept = is_kept.nonzero()[0]
        gaps = self.gaps.regrouped(lambda total: np.add.reduceat(total, kept[:-1]))
        heaps = self.heaps
        if heaps is not None:
            old, merged = heaps.masses, is_kept.cumsum() - 1
            heaps = heaps._replace(
                masses=type(old)((old.data, (old.row, merged[old.col])), (old.shape[0], len(kept) - 1))
            )
        return Knots(self.places[kept], gaps, heaps)

    def at_most(self, count: int) -> "Knots":
        """So many of the knots, at even levels."""
        if len(self.places) <= count:
            return self
        return self._at(np.searchsorted(self.levels, np.linspace(0, 1, count, endpoint=False)))

    @cached_property
    def thinned(self) -> "Knots":
        """The knots that are resampled."""
        return self.at_most(max(_ALL_KNOTS_UP_TO, round(_KNOTS_PER_ROOT * math.sqrt(len(self.places)))))

    @cached_property
    def widths(self) -> Floats:
        return np.maximum(self.places[1:] - self.places[:-1], 1e-300)

    @cached_property
    def levels(self) -> Floats:
        return levels_of(self.masses)

    @cached_property
    def size(self) -> float:
        """The effective number of observations."""
        return self.gaps.size / float(self.masses.sum())

    def excess_mass(self, modes: int) -> float:
        return excess_mass(self.masses, self.widths, modes)

    @cached_property
    def _unheaped(self) -> Totals:
        """The gaps' own observations, and one more beyond each end."""
        own = self.masses if self.heaps is None else np.maximum(self.masses - self.heaps.masses.sum(axis=0), 1e-100)
        shares = np.r_[1 / self.gaps.sizes[0], own / self.masses, 1 / self.gaps.sizes[-1]]
        return self.gaps.take(np.arange(-1, len(own) + 1).clip(0, len(own) - 1), shares)

    def random_levels(self, count: int, rng: np.random.Generator) -> Floats:
        """A row for each resample: where its knots lie on the scale of the cdf."""
        totals = self._unheaped.bayesian_bootstrap(count, rng)
        if self.heaps is not None:
            totals[:, 1:-1] += self.heaps.totals.bayesian_bootstrap(count, rng) @ self.heaps.masses
        totals.cumsum(axis=1, out=totals)
        return totals[:, :-1] / totals[:, -1:]


def has_duplicates(sample: Sample) -> bool:
    """Whether there are ties that rounding does not explain, such as repeated rows, which are as overdispersed as tied.

    They come in clumps, so each run of them is as noisy as one observation of their whole weight.
    """
    if not (sample.rows.is_exact and sample.recording.has_ties):
        return False
    totals, factor = sample.rows.cells.totals, sample.unexplained_dispersion.factor
    return not sample.recording.step or factor > max(1, totals.size / Totals.of_weights(totals.masses).size / 2)


def levels_of(masses: Floats) -> Floats:
    """The cdf at the ends of a row of gaps, from 0 to 1."""
    totals = np.concatenate(([0.0], masses)).cumsum()
    return totals / totals[-1]


def _halves(shares: Floats) -> Floats:
    """Each gap holds half of the observation at either end."""
    return (shares[:-1] + shares[1:]) / 2


def _outermost(low: Floats, high: Floats, counts: Floats) -> Floats:
    """Where the last observation of each cell would lie if they were spread evenly, and the first one after a hole."""
    widths = high - low
    insets = widths / np.maximum(2 * counts, 2)
    follows_a_hole = low - _SLIVER * widths > np.append(-np.inf, np.maximum.accumulate(high)[:-1])
    places, source = np.unique(np.append(high - insets, (low + insets)[follows_a_hole]), return_index=True)
    return places[np.diff(places, prepend=-np.inf) > _SLIVER * np.append(widths, widths[follows_a_hole])[source]]


def _overlaps(low: Floats, high: Floats, places: Floats) -> tuple[Ints, Ints, Floats]:
    """Each pair of a cell and a gap that touch, and the part of the cell in the gap. A point is half in each of two."""
    first = (np.searchsorted(places, low) - 1).clip(0)
    touched = np.searchsorted(places, high, "right").clip(max=len(places) - 1) - first
    cell = np.arange(len(low)).repeat(touched)
    gap = np.arange(len(cell)) - (touched.cumsum() - touched - first)[cell]
    overlap = np.minimum(high[cell], places[gap + 1]) - np.maximum(low[cell], places[gap])
    return cell, gap, np.divide(overlap, (high - low)[cell], out=np.full(len(cell), 0.5), where=(high > low)[cell])


def _redistributed(sample: Sample) -> CellTally:
    """The finite cells of Turnbull's estimate, which is Kaplan and Meier's for censoring on one side.

    The rows that are such a cell stand for its whole mass, as if weighted, so that it is no surer than they make it.
    """
    rows, found = sample.rows.cells, sample.rows.distribution
    low, high, masses = (column[np.isfinite(found.high - found.low)] for column in found)
    row = np.searchsorted(rows.low, low).clip(max=len(rows.low) - 1)  # the shortest that starts there
    is_row = (rows.low[row] == low) & (rows.high[row] == high)
    if 2 * rows.counts[row[is_row]].sum() < rows.counts[np.isfinite(rows.high - rows.low)].sum() or len(low) < 3:
        raise ShapedensError(
            "No test of modes applies to these censored data: it needs three or more values or brackets, and most "
            "intervals not to overlap."
        )
    totals = rows.totals.take(row)
    totals = totals.overdispersed(np.where(is_row, 1, totals.sizes))
    return CellTally(low, high, totals.reweighted(masses / totals.masses))
