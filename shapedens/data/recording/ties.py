"""Undoing rounding: tied values are spread evenly over the cell that they were rounded into."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.base.notes import Topic
from shapedens.data.recording.heaping import Heaping, find_heaping
from shapedens.data.tally import CellTally, order_by

_MOST_BRACKETS, _FILLED = 50, 5  # values, and the rows at each
_UNEVEN = 0.25  # a second difference of the gaps' logs. A change of scale, such as a logarithm, gives less.
# Converting to other units, and rounding again, moves values by over the first on average, and never by the second.
_OFF_LATTICE = 0.02, 0.25  # in steps


@dataclass(frozen=True, eq=False)
class UntiedSample:
    """A sorted sample without ties."""

    values: Floats
    weights: Floats  # of mean 1
    cells: Floats  # the width over which each value's ties were spread; 0 if it had none
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Rounding:
    """How a sample's exact values were recorded."""

    values: Floats  # distinct and sorted
    counts: Floats
    step: float  # the usual distance between neighbours; 0 if there is no sign of rounding
    source: "tuple[Rounding, Callable[[Floats], Floats]] | None" = None  # as recorded, and the map from there

    @cached_property
    def heaping(self) -> Heaping | None:
        if self.source is None:
            return None if self._converted_cells else find_heaping(self.values, self.counts)
        return (recorded := self.source[0].heaping) and recorded.mapped(self.source[1])

    @cached_property
    def _is_uneven(self) -> bool:
        """Whether the gaps between common values jump about."""
        if not (self.step and len(self.values) > 4):
            return False
        gaps, is_filled = np.diff(self.values), np.minimum(self.counts[1:], self.counts[:-1]) >= _FILLED
        # No gap between midpoints is as long as its neighbours together. One that is, is a stretch with no values.
        is_hole = gaps > 0.999 * (np.append(gaps[1], gaps[:-1]) + np.append(gaps[1:], gaps[-2]))
        return bool((np.abs(np.diff(np.where(is_filled & ~is_hole, np.log(gaps), np.nan), 2)) > _UNEVEN).any())

    @cached_property
    def _converted_cells(self) -> tuple[Floats, Floats] | None:
        """Those of an even lattice that uneven values nearly lie on, as inches do that were written in centimetres."""
        if not self._is_uneven:
            return None
        gaps = np.diff(self.values)
        usual = gaps[(gaps > 0.6 * self.step) & (gaps < 1.6 * self.step)]
        if not len(usual):
            return None
        multiples = np.append(0, np.round(gaps / usual.mean()).cumsum())
        step, origin = np.polyfit(multiples, self.values, 1, w=np.sqrt(self.counts))
        lattice = origin + step * multiples
        misses = np.abs(self.values - lattice) / step
        if np.average(misses, weights=self.counts) < _OFF_LATTICE[0] or misses.max() > _OFF_LATTICE[1]:
            return None
        low, high, shared = lattice - step / 2, lattice + step / 2, np.flatnonzero(np.diff(multiples) == 0)
        high[shared] = low[shared + 1] = self.values[shared] + gaps[shared] / 2
        return low, high

    @property
    def are_midpoints(self) -> bool:
        """Whether a few values stand for cells of unknown and unequal widths, as the midpoints of brackets do."""
        if len(self.values) > _MOST_BRACKETS or not self._is_uneven or self._converted_cells:
            return False
        return not (self.heaping and not self.heaping.period)  # significant digits have cells that are known

    def own_cells(self, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
        """The ends of each value's cell, heaping aside. Without rounding, only a tied value has any width."""
        if len(self.values) < 2:
            return self.values, self.values
        if cells := self._converted_cells:
            return np.maximum(cells[0], bounds[0]), np.minimum(cells[1], bounds[1])
        gaps = np.diff(self.values)
        is_lattice = self.step > 0 and gaps.min() > 0.99 * self.step and not self.are_midpoints
        below, above = np.where(self.step or self.counts > 1, _half_cells(gaps, self.step, is_lattice), 0)
        return np.maximum(self.values - below, bounds[0]), np.minimum(self.values + above, bounds[1])

    def widen(self, cells: CellTally, bounds: tuple[float, float]) -> CellTally:
        """Give each exact value its cell, and divide each heap among its cells."""
        if self.counts.max(initial=0) <= 1:
            return cells._replace(low=cells.low.clip(*bounds), high=cells.high.clip(*bounds))
        source, low, high, shares = self.spans(cells.low, cells.high, bounds)
        return CellTally(low, high, cells.totals.take(source, shares))

    def spans(self, low: Floats, high: Floats, bounds: tuple[float, float]) -> tuple[Ints, Floats, Floats, Floats]:
        """The true cells of some recorded intervals: which interval each is of, its ends, and its share of that."""
        source = np.flatnonzero(low == high)
        run = np.searchsorted(self.values, low[source])
        low, high, kept = low.copy(), high.copy(), np.ones(len(low))
        low[source], high[source] = (ends[run] for ends in self.own_cells(bounds))
        pieces = [(np.arange(len(low)), low, high, kept)]
        if self.heaping is not None:
            is_heaped, heap = self._heaps(run, self.heaping)
            kept[source[is_heaped]] = 0
            for ends in zip(self.heaping.low.T, self.heaping.high.T, self.heaping.shares.T, strict=True):
                pieces.append((source[is_heaped], ends[0][heap], ends[1][heap], ends[2][heap]))
        source, low, high, shares = map(np.concatenate, zip(*pieces, strict=True))
        order = order_by(low, high, source)
        order = order[shares[order] > 0]
        return source[order], low[order].clip(*bounds), high[order].clip(*bounds), shares[order]

    def spread(self, runs: Ints, weights: Floats, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
        """A place for each of the sorted rows, which come in `runs` of ties, and the width that it was spread over."""
        run = np.arange(len(runs)).repeat(runs)
        low, high = (np.where(runs > 1, ends, self.values)[run] for ends in self.own_cells(bounds))
        cumulative, masses = np.cumsum(weights), np.bincount(run, weights)
        before = np.r_[0, cumulative[runs.cumsum()[:-1] - 1]]
        along = ((cumulative - weights / 2 - before[run]) / masses[run]).clip(0, 1)
        places, widths = low + along * (high - low), high - low
        if self.heaping is not None:
            is_heaped, heap = self._heaps(run, self.heaping)
            low, high, shares = self.heaping.low.clip(*bounds), self.heaping.high.clip(*bounds), self.heaping.shares
            edges = np.hstack((low[:, ::-1], high))
            covered = (edges[:, :, None] - low[:, None]) / np.maximum(high - low, 1e-300)[:, None]
            levels = np.einsum("vec,vc->ve", covered.clip(0, 1), shares) + 2 * np.arange(len(edges))[:, None]
            places[is_heaped] = np.interp(2 * heap + along[is_heaped], levels.ravel(), edges.ravel())
            widths[is_heaped] = np.sum((high - low) * shares, axis=1)[heap]
        return places, widths

    def _heaps(self, run: Ints, heaping: Heaping) -> tuple[Mask, Ints]:
        """Which of some distinct values, given by position, are heaped, and their positions among the heaps."""
        heap = np.full(len(self.values), -1)
        heap[np.searchsorted(self.values, heaping.values)] = np.arange(len(heaping.values))
        return heap[run] >= 0, heap[run][heap[run] >= 0]

    def untie(self, runs: Ints, weights: Floats, bounds: tuple[float, float]) -> UntiedSample:
        if len(runs) == len(weights):
            return UntiedSample(self.values, weights, np.zeros(len(runs)))
        places, widths = self.spread(runs, weights, bounds)
        note = Topic.TIES.note(
            f"The data hold ties ({self.counts[self.counts > 1].sum():,.0f} of {self.counts.sum():,.0f} values), "
            "which were taken for rounding and spread evenly over their cells."
        )
        order = np.argsort(places, kind="stable")
        return UntiedSample(places[order], weights[order], widths[order], (note,))


def _half_cells(gaps: Floats, step: float, is_lattice: bool) -> tuple[Floats, Floats]:
    """How far each distinct value's cell reaches below and above it."""
    if is_lattice:
        return np.full(len(gaps) + 1, step / 2), np.full(len(gaps) + 1, step / 2)
    # Uneven steps, as after a logarithm: halfway to each neighbour, but not far into an empty stretch.
    below, above = np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]
    if len(gaps) > 1:
        below[0] = above[0] = min(gaps[0], 2 * gaps[1])
        below[-1] = above[-1] = min(gaps[-1], 2 * gaps[-2])
    return np.minimum(below, 2 * above) / 2, np.minimum(above, 2 * below) / 2
