"""Heaping: some values were rounded more coarsely than the rest, as ages are to fives and tens.

The recorded values lie on a lattice. A heap is a surplus of rows at a point of a coarser lattice, whose spacing is
its period. The coarser lattices are found one from the next, each 2, 3, 5 or 7 times as wide, so that the units of
the data do not matter. At a heap, as many rows as its neighbours suggest keep the finer cell, and the surplus stands
for the wider one. Rounding to significant digits, whose cells widen tenfold at each power of ten, is found apart.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask

_FACTORS = (5, 2, 3, 7)
# Standard errors of a surplus that show heaping at all, a coarser lattice still, and tens among fives. Those are
# usual, and to allow for heaps that are not there costs little.
_FIRST_EVIDENCE, _FURTHER_EVIDENCE, _DOUBLING_EVIDENCE = 3.5, 3.0, 0.75
_LEAST_SURPLUS = 0.01  # of the rows on the finer lattice
_CEILING = 15  # rows at a power of ten
_OFF_LATTICE = 2e-3  # in steps


@dataclass(frozen=True, eq=False)
class Heaping:
    """Each heaped value stands for a mixture of nested cells: a row of `low`, `high` and `shares`."""

    values: Floats
    low: Floats
    high: Floats
    shares: Floats
    levels: Ints  # of each value: how many of the coarser lattices it lies on
    description: str  # such as "about 30% of the values were rounded to multiples of 5"
    period: float = 0.0  # of the coarsest lattice, in the units recorded; 0 for significant digits
    origin: float = 0.0  # a point of that lattice

    def mapped(self, increasing: Callable[[Floats], Floats]) -> "Heaping":
        return replace(self, values=increasing(self.values), low=increasing(self.low), high=increasing(self.high))


class _Lattice(NamedTuple):
    """Those of the distinct values that lie at origin + step · multiples."""

    members: Ints
    multiples: Ints
    step: float
    origin: float

    def coarser(self, factor: int, phase: int) -> "_Lattice":
        on = self.multiples % factor == phase
        return _Lattice(
            self.members[on], self.multiples[on] // factor, self.step * factor, self.origin + self.step * phase
        )


def find_heaping(values: Floats, counts: Floats) -> Heaping | None:
    """The heaping among sorted distinct values, of which each was recorded `counts` times."""
    if len(values) < 7 or np.count_nonzero(counts > 1) < 3:
        return None
    if by_digits := _significant_digits(values, counts):
        decade = by_digits.levels == np.bincount(by_digits.levels, counts[values != 0]).argmax()
        if not _on_lattices(by_digits.values[decade], counts[values != 0][decade]):
            return by_digits
    return _on_lattices(values, counts)


def _on_lattices(values: Floats, counts: Floats) -> Heaping | None:
    inner, inner_counts = values[1:-1], counts[1:-1]
    for evident in (values, inner[inner_counts > 1], inner[inner_counts > 2]):
        if len(evident) > 3 and (finest := _lattice_through(evident, values)):
            break
    else:
        return None
    chain, is_whole = [finest], len(finest.members) == len(values)
    while coarser := _coarser(chain, values, counts):
        chain.append(coarser)
    return None if is_whole and len(chain) == 1 else _apportion(chain, values, counts)


def _lattice_through(evident: Floats, values: Floats) -> _Lattice | None:
    """The widest lattice through all `evident` values, with those of `values` that lie on it."""
    gaps = np.diff(evident)
    usual = gaps[gaps < 1e4 * gaps.min()]  # longer gaps magnify the step's own rounding error
    for parts in range(1, 11):
        multiples = usual * (parts / gaps.min())
        if 2 * len(usual) > len(gaps) and np.abs(multiples - multiples.round()).max() < _OFF_LATTICE:
            step, origin = float(usual.sum() / multiples.round().sum()), float(evident[len(evident) // 2])
            index = ((values - origin) / step).clip(-1e15, 1e15)
            misses = np.abs(index - index.round())
            noise = np.median(misses[np.searchsorted(values, evident)])
            members = np.flatnonzero(misses < (_OFF_LATTICE if evident is values else 1e-6 + 20 * noise))
            return _Lattice(members, index[members].round().astype(np.int64), step, origin)
    return None


def _beside_heaps(index: Ints, counts: Floats, factor: int, phase: int) -> tuple[Ints, Floats, Floats, Floats]:
    """For points of a coarser lattice: their index on it, their own count, and two means of the counts between.

    The first mean reaches to the next such points, with weights that fall linearly. The second is of the two adjacent.
    """
    below, offset = np.divmod(index - phase, factor)
    points, at = np.unique(np.concatenate((below, below + 1)), return_inverse=True)

    def total(to_below: Floats | Mask, to_above: Floats | Mask) -> Floats:
        return np.bincount(at, np.concatenate((counts * to_below, counts * to_above))).astype(np.float64)

    between, along = offset > 0, offset / factor
    own, around = total(~between, 0 * along), total(between * (1 - along), along) / (factor - 1)
    return points, own, around, total(offset == 1, offset == factor - 1) / 2


def _coarser(chain: list[_Lattice], values: Floats, counts: Floats) -> _Lattice | None:
    """The next lattice that has heaps: the one that keeps the greatest surplus, if any is beyond chance."""
    lattice = chain[-1]
    index, counts = lattice.multiples, counts[lattice.members]
    if len(index) < 3:
        return None
    evidence = dict.fromkeys(
        _FACTORS, _FIRST_EVIDENCE if len(index) == len(values) and len(chain) == 1 else _FURTHER_EVIDENCE
    )
    if len(chain) > 1 and round(lattice.step / chain[-2].step) == 5:
        evidence[2] = _DOUBLING_EVIDENCE
    capped = np.minimum(counts, np.partition(counts, -3)[-3])  # point masses have no say in the phase
    first, last = (values[[0, -1]] - lattice.origin) / lattice.step
    best, best_surplus = None, 0.0
    for factor in _FACTORS:
        by_phase = np.bincount(index % factor, capped, factor)
        phase, mean = int(by_phase.argmax()), by_phase.sum() / factor
        if by_phase[phase] - mean < math.sqrt(mean) / 2:
            continue
        points, own, around, adjacent = _beside_heaps(index, counts, factor, phase)
        places = points * factor + phase
        inside = np.flatnonzero((places - factor + 1.5 > first) & (places + factor - 1.5 < last))
        # The two greatest surpluses are left out, since they may be modes or point masses.
        judged = inside[np.argsort((own - around)[inside])[:-2]]
        own, around, adjacent = own[judged], around[judged], adjacent[judged]
        surplus = own - around
        # Poisson's variance or, if counts are clumped for some other reason, what the shortfalls show.
        variance = max(own.sum() / (factor - 1) + around.sum(), factor * np.sum(surplus.clip(max=0) ** 2))
        is_spike = np.sum(own - adjacent) > np.sum(adjacent - around)  # and not the top of a hill
        if is_spike and surplus.sum() > max(evidence[factor] * math.sqrt(variance), _LEAST_SURPLUS * counts.sum() / 2):
            sure = (by_phase[phase] - mean) * factor / (factor - 1) - 2 * math.sqrt(capped.sum() / (factor - 1))
            if best is None or sure > best_surplus:
                best, best_surplus = lattice.coarser(factor, phase), sure
    return best


def _apportion(chain: list[_Lattice], values: Floats, counts: Floats) -> Heaping:
    """Share each heaped value's rows among the cells of the lattices that it lies on, from the finest up."""
    is_whole = len(chain[0].members) == len(values)
    heaped = chain[is_whole].members
    rows = np.zeros((len(heaped), len(chain) + 1))  # that were rounded at least as coarsely as each lattice
    rows[:, 0] = counts[heaped]
    left = counts[chain[0].members]
    for level, (finer, coarser) in enumerate(pairwise(chain), 1):
        factor, phase = round(coarser.step / finer.step), round((coarser.origin - finer.origin) / finer.step)
        points, own, around, _ = _beside_heaps(finer.multiples, left, factor, phase)
        left = (own - around).clip(0)[np.searchsorted(points, coarser.multiples)]
        rows[np.searchsorted(heaped, coarser.members), level] = left
    halves = np.array([lattice.step for lattice in chain]) / 2
    centres, margin = values[heaped, None], halves[0] * is_whole
    low, high = np.maximum(centres - halves, values[0] - margin), np.minimum(centres + halves, values[-1] + margin)
    levels = np.sum([np.isin(heaped, lattice.members) for lattice in chain[is_whole:]], axis=0)
    shares = -np.diff(rows) / rows[:, :1]
    top = chain[-1]
    return Heaping(values[heaped], low, high, shares, levels, _describe(chain, counts, is_whole), top.step, top.origin)


def _describe(chain: list[_Lattice], counts: Floats, is_whole: bool) -> str:
    """Name the periods that rows were rounded to, passing over any lattice that only leads to the next."""
    on = np.array([counts[lattice.members].sum() for lattice in chain])
    steps = np.array([lattice.step for lattice in chain])
    factors = steps[1:] / steps[:-1]
    no_coarser = np.append(-np.diff(on) * factors / (factors - 1), on[-1])  # rows on a lattice, rounded to it or finer
    own = no_coarser - np.append(0, no_coarser[:-1] / factors)
    own[:is_whole] = 0
    named = (own > np.maximum(2.5 * np.sqrt(2 * no_coarser), 0.1 * no_coarser)) | (own == own.max())
    periods = [f"{step:,.6g}" for step in steps[named][-4:]]
    listed = periods[0] if len(periods) == 1 else f"{', '.join(periods[:-1])} or {periods[-1]}"
    share = min(own.sum() / counts.sum(), 0.99)
    return f"about {share:.0%} of the values were rounded to steps of {listed}"


def _significant_digits(values: Floats, counts: Floats) -> Heaping | None:
    """Rounding to 1, 2 or 3 significant digits, if it shows in more than one power of ten."""
    values, counts = values[values != 0], counts[values != 0]
    decades = np.floor(np.log10(np.abs(values)) + 1e-6)
    leading = np.abs(values) / 10**decades
    for digits, word in enumerate(("one significant digit", "two significant digits", "three significant digits")):
        whole = leading * 10**digits
        if np.abs(whole - whole.round()).max() < 1e-4:
            # Chance ends a tenth of the values in 0, so some must lie above a decade that uses all its digits.
            finest = decades[whole.round() % 10 != 0].min()
            # The power of ten itself may be the top of a scale. It shows a wider cell only by its count, and a large
            # count with nothing beyond it is a ceiling.
            at_power, beyond = np.abs(values) == 10 ** (finest + 1), np.abs(values) > 10 ** (finest + 1)
            piled = counts[at_power].sum()
            is_wider = digits > 0 and 1 + 2.2 * counts[decades == finest][-2:].mean() < piled < _CEILING
            if counts[beyond].sum() + piled * is_wider < 3 and not (beyond.any() and piled >= _CEILING):
                return None
            half = 10 ** (decades - digits) / 2
            inward = np.where(whole.round() == 10**digits, half / 10, half)
            low, high = values - np.where(values > 0, inward, half), values + np.where(values > 0, half, inward)
            levels = (decades - decades.min()).astype(np.int64)
            description = f"the values were rounded to {word}"
            return Heaping(values, low[:, None], high[:, None], np.ones((len(values), 1)), levels, description)
    return None
