"""A spline's derivatives, as linear functions of its kernels' heights."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.spline import SplineBasis, SplineDensity

TAPS = np.arange(4)
_NOISE = 1e-12  # of the sum of a row's terms, unsigned


class SplineRows(NamedTuple):
    """Row j is entries[j] times the four heights from low[j] on."""

    low: Ints
    entries: Floats

    def terms(self, heights: Floats) -> Floats:
        return self.entries * heights.take(self.low[:, None] + TAPS, mode="clip")

    def times(self, factors: Floats | float) -> "SplineRows":
        return SplineRows(self.low, (self.entries.T * factors).T)

    def take(self, chosen: Ints | slice) -> "SplineRows":
        return SplineRows(self.low[chosen], self.entries[chosen])


class Derivatives:
    def __init__(self, basis: SplineBasis) -> None:
        self.basis, self._coefficients = basis, [np.zeros((len(basis.areas), 4))]
        self._coefficients[0][:, 0] = 1

    def coefficients(self, order: int) -> SplineRows:
        """Those of derivative `order`, which is a spline too. It changes sign no more often than they do."""
        knots, known = self.basis.padded, self._coefficients
        for k in range(len(known), order + 1):
            differences = -known[-1][:-1]
            differences[:, 1:] += known[-1][1:, :-1]
            known.append(differences * ((4 - k) / (knots[4:-k] - knots[k:-4]))[:, None])
        return SplineRows(np.arange(len(known[order])), known[order])

    def places(self, order: int) -> Floats:
        """Where each of those coefficients has most say."""
        knots = self.basis.padded
        return (
            knots[3:-3] if order == 2 else (knots[2:-3] + knots[3:-2])[slice(1, -1) if order == 3 else slice(None)] / 2
        )

    def at_knot(self, order: int, place: float) -> SplineRows:
        """The first or second derivative at the knot nearest to `place`."""
        knots, rows = self.basis.padded, self.coefficients(order)
        i = int(np.abs(self.basis.knots - place).argmin())
        if order == 2 or i == 0 or i == len(self.basis.knots) - 1:
            return rows.take(np.array([i + (order == 1 and i > 0)]))
        before, after = knots[i + 3] - knots[i + 2], knots[i + 4] - knots[i + 3]
        entries = after * rows.entries[i] + before * np.roll(rows.entries[i + 1], 1)
        return SplineRows(np.array([i]), entries[None] / (before + after))

    def at_end(self, order: int, end: int) -> SplineRows:
        """Going inward from the first (0) or last (−1) knot: derivative `order`, less that of any tail there."""
        tail, row = self.basis.tails[end], self.coefficients(order).take(np.array([end]))
        row = row.times((-1.0) ** order if end else 1.0)
        if tail.room:
            row.entries[0, order if end else 0] -= tail.derivatives[order - 1]
        return row


class SignChangesOf:
    """Where a curve's derivatives change sign, in standard units."""

    def __init__(self, curve: SplineDensity) -> None:
        self.curve = curve

    @cached_property
    def derivatives(self) -> Derivatives:
        return Derivatives(self.curve.basis)

    def __call__(self, order: int, low: float, high: float, most: int) -> tuple[float, Floats]:
        first_sign, places = self.curve.turns if order == 1 else self._of_higher(order)
        first, stop = bisect_right(places, low), bisect_left(places, high)
        return first_sign * (-1) ** first, places[first:stop]

    def _values(self, rows: SplineRows) -> Floats:
        terms = rows.terms(self.curve.heights)
        values = terms.sum(axis=1)
        return values * (np.abs(values) > _NOISE * np.abs(terms).sum(axis=1))

    def _of_higher(self, order: int) -> tuple[float, Floats]:
        """The second derivative is a broken line and the third a staircase, through their coefficients."""
        basis, values = self.curve.basis, self._values(self.derivatives.coefficients(order))
        starts, stops = (basis.knots, basis.knots) if order == 2 else (basis.knots[:-1], basis.knots[1:])
        tails = [sign * bool(tail.room) for tail, sign in zip(basis.tails, (1.0, (-1.0) ** order), strict=True)]
        values = np.concatenate((tails[:1], values, tails[1:]))
        starts, stops = (np.concatenate((basis.knots[:1], ends, basis.knots[-1:])) for ends in (starts, stops))
        signed = np.flatnonzero(values)
        changes = np.sign(values[signed[1:]]) != np.sign(values[signed[:-1]])
        before, after = signed[:-1][changes], signed[1:][changes]
        low, high = stops[before], starts[after]
        crossings = low + (high - low) * values[before] / (values[before] - values[after])
        places = np.where(after == before + 1, crossings, (starts[before + 1] + stops[after - 1]) / 2)
        return float(np.sign(values[signed[0]])) if len(signed) else 0.0, places

    def joins_its_tails(self, order: int) -> bool:
        """Whether the corners where the tails begin add no sign change to derivative `order`."""
        for end in (end for end in (0, -1) if self.curve.basis.tails[end].room):
            jumps = [self.derivatives.at_end(k, end).terms(self.curve.heights) for k in range(1, order)]
            floors = [1e-9 * self.curve.heights.max() * np.abs(jump / self.curve.heights[end]).max() for jump in jumps]
            if any(jump.sum() < -floor for jump, floor in zip(jumps, floors, strict=True)):
                return False
            if order == 3 and jumps[0].sum() > floors[0]:
                return False
        return True
