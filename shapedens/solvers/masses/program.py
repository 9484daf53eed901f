"""The convex program for the kernels' masses, once it is settled where the constrained derivative changes sign.

A *position* of a sign change is the number of that derivative's coefficients that come before it.
"""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.spline import SplineDensity
from shapedens.solvers.interior import BandedMatrix, minimise
from shapedens.solvers.masses.costs import Cost
from shapedens.solvers.masses.derivatives import TAPS, Derivatives, SplineRows
from shapedens.solvers.shapes.shape import Shape

_LEAST_BEND = 1e-7  # beside a sign change that was given: a share of the mass, for a row whose largest entry is 1


class Solved(NamedTuple):
    positions: Ints
    masses: Floats  # of the whole curve
    cost: float
    converged: bool
    gains: Floats  # for each coefficient, the share by which the cost might fall if its sign were free


class SplineProgram:
    """`shape` is in standard units. Only its highest derivative needs a sign everywhere; that implies the others'."""

    def __init__(self, curve: SplineDensity, shape: Shape, cost: Cost) -> None:
        self.curve, self.shape, self.cost, self.signs = curve, shape, cost, shape.signs[-1]
        self.derivatives, self.fixed = Derivatives(curve.basis), curve.masses - cost.masses
        self.coefficients = self.derivatives.coefficients(self.signs.order)
        self.places = self.derivatives.places(self.signs.order)
        self.inequalities, self.equalities = self._anchors()

    def positions_of(self, places: Floats) -> Ints:
        """A place on a bound is before all the coefficients, or after them."""
        positions = self.places.searchsorted(places)
        return np.where(places >= self.curve.basis.knots[-1], len(self.places), positions)

    def _anchors(self) -> tuple[list[SplineRows], list[SplineRows]]:
        """Rows that must be at least 0, and exactly 0: where the range of a sign change ends, and where tails begin."""
        at_least, exactly, (first, last) = [], [], self.curve.basis.knots[[0, -1]]
        for order, _, ranges, _ in (signs for signs in self.shape.signs if signs.order < 3):
            exactly += [self.derivatives.at_knot(order, low) for low, high in ranges if first < low == high < last]
            (earliest, latest), sign_after = ranges[0], (-1.0) ** len(ranges)
            if first < earliest < latest or earliest == last:
                at_least.append(self.derivatives.at_knot(order, earliest))
            earliest, latest = ranges[-1]
            if earliest < latest < last or latest == first:
                at_least.append(self.derivatives.at_knot(order, latest).times(sign_after))
        for end in (end for end in (0, -1) if self.curve.basis.tails[end].room and self.signs.order > 1):
            *smooth, convex = (self.derivatives.at_end(order, end) for order in range(1, self.signs.order))
            at_least, exactly = [*at_least, convex], exactly + smooth
        return at_least, exactly

    def _at_bounds(self, positions: Ints) -> list[SplineRows]:
        """A bell that a bound cuts off must rise from it, and bend upward, unless it is cut off further in."""
        rows = []
        for end, at_bound in (0, positions == 0), (-1, positions == len(self.places)):
            if not self.curve.basis.tails[end].room:
                rows += [self.derivatives.at_end(k, end) for k in range(1, self.signs.order - int(at_bound.sum()))]
        return rows

    def _signed(self, positions: Ints) -> tuple[Floats, Floats]:
        """The sign that each coefficient must have, or 0, and its least size."""
        ranks, (earliest, latest) = np.arange(len(self.places)), np.array(self.signs.ranges).T
        signs, least = (-1.0) ** positions.searchsorted(ranks, "right"), np.zeros(len(ranks))
        if self.signs.gapped:
            signs = (self.places < earliest) * 1.0 - (self.places > latest)
        for position in positions[(earliest == latest) & (positions > 0) & (positions < len(ranks))]:
            is_on_knot = self.signs.order == 2  # that coefficient is the anchor
            signs[position] *= not is_on_knot
            least[[position - 1, min(position + is_on_knot, len(ranks) - 1)]] = _LEAST_BEND
        return signs.astype(float), least

    def _on_masses(self, parts: list[SplineRows]) -> SplineRows:
        """Rows on heights as rows on masses, each scaled so that its largest entry is 1."""
        low, entries = map(np.concatenate, zip(*parts, strict=True))
        entries /= self.curve.basis.areas.take(low[:, None] + TAPS, mode="clip")
        return SplineRows(low, entries / np.abs(entries).max(axis=1, keepdims=True))

    @cached_property
    def _ties(self) -> tuple[Floats, Floats]:
        """The equalities on the unknowns. The first says that no mass leaves the last bin."""
        masses = self.curve.masses
        ties, totals = np.zeros((1 + len(self.equalities), len(masses) + 4)), np.zeros(1 + len(self.equalities))
        ties[0, len(masses) - 1] = 1
        if self.equalities:
            rows = self._on_masses(self.equalities)
            low, _, entries = _in_crossings(rows, len(masses))
            np.put_along_axis(ties[1:], low[:, None] + np.arange(5), entries, axis=1)
            totals[1:] = -rows.terms(masses).sum(axis=1)
        return ties[:, : len(masses)].copy(), totals

    def solve(self, positions: Ints) -> Solved | None:
        """None if no masses have these signs."""
        (signs, least), masses = self._signed(positions), self.curve.masses
        asked, others = np.flatnonzero(signs), self.inequalities + self._at_bounds(positions)
        rows = self._on_masses([self.coefficients.times(signs).take(asked), *others, self.derivatives.coefficients(0)])
        values = rows.terms(masses).sum(axis=1) - np.concatenate((least[asked], np.zeros(len(others)), self.fixed))
        # A row's multiplier is the slope of the cost, summed over the bins once for each difference in the row.
        # Moves beyond the data have a price that makes that slope up to 100.
        force = 30 * (self.cost.edges[-1] - self.cost.edges[0]) * len(masses) ** (2 * self.signs.order - 2)
        # A far outlier can make nearly all of the cost, so the gap must be small for the bulk to settle. Higher
        # derivatives need the barrier's margin, though, or rounding error would change their signs.
        gap, crossings = 1e-6 if self.signs.order == 1 else 1e-4, _in_crossings(rows, len(masses))
        found = minimise(self.cost.penalty, self.cost.terms, crossings, values, *self._ties, force, gap)
        if found is None:
            return None
        masses, gains = masses + found.variables, np.zeros(len(signs))
        masses[1:] -= found.variables[:-1]
        gains[asked] = (found.multipliers * np.abs(rows.terms(masses)).sum(axis=1))[: len(asked)] / found.size
        masses = _exactly_monotone(masses, self.curve.basis.areas, signs) if self.signs.order == 1 else masses
        return Solved(positions, masses, self.cost.of(masses - self.fixed), found.converged, gains)


def _exactly_monotone(masses: Floats, areas: Floats, signs: Floats) -> Floats:
    """Raise heights by their rounding error, which can outweigh a plateau that reaches to a far outlier."""
    heights, cuts = masses / areas, (signs[1:] != signs[:-1]).nonzero()[0] + 1
    for first, last in pairwise([0, *cuts.tolist(), len(signs)]):
        if way := int(signs[first]):
            run = heights[first : last + 1][::way]
            np.maximum.accumulate(run, out=run)
    return heights * areas


def _in_crossings(rows: SplineRows, count: int) -> BandedMatrix:
    """Rows on masses as rows on the unknowns: mass j changes by unknown j less unknown j − 1."""
    entries, is_first = np.zeros((len(rows.low), 5)), rows.low == 0
    entries[:, 1:] = rows.entries
    entries[:, :4] -= rows.entries
    entries[is_first, :4], entries[is_first, 4] = entries[is_first, 1:], 0  # no mass enters the first bin
    low = rows.low - 1 + is_first
    return BandedMatrix(low, np.minimum(5 - (entries[:, ::-1] != 0).argmax(axis=1), count - low), entries)
