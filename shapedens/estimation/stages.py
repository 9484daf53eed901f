"""The stages between a sample as it was recorded and the exact points that are smoothed.

Each stage takes a sample forward to a simpler one, and brings a curve or a solution for that one back.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from shapedens.base.arrays import Floats, Ints, Range
from shapedens.data.points import normalised
from shapedens.data.sample import Sample
from shapedens.densities.base import Density
from shapedens.densities.scales import Scale
from shapedens.densities.transformed import in_data_units
from shapedens.densities.with_atoms import with_atoms
from shapedens.estimation.imputation import imputed
from shapedens.solvers.solution import Solution


@dataclass(frozen=True, eq=False)
class Stage(ABC):
    given: Sample

    @cached_property
    def forward(self) -> Sample:
        """The sample that the next stage is given."""
        raise NotImplementedError

    def curve_back(self, curve: Density) -> Density:
        return curve

    @abstractmethod
    def places_back(self, moved: Floats) -> Floats:
        """Where the given rows lie, once those of `forward` are at `moved`."""

    def weights_back(self, weights: Floats) -> Floats:
        """The given rows' weights, once those of `forward` have these. Both sum to 1."""
        return weights

    def back(self, solution: Solution) -> Solution:
        moved, weights = solution.moved_rows, solution.kernel_weights
        return replace(
            solution,
            density=self.curve_back(solution.density),
            moved_rows=moved and partial(_composed, self.places_back, moved),
            kernel_weights=None if weights is None else self.weights_back(weights),
        )


def _composed(outer: Callable[[Floats], Floats], inner: Callable[[], Floats]) -> Floats:
    return outer(inner())


def _weights(sample: Sample) -> Floats:
    return np.ones(len(sample)) if sample.rows.weights is None else sample.rows.weights


class BesideAtoms(Stage):
    """Rows at atoms are set aside. They stay where they are, and keep their share."""

    @cached_property
    def forward(self) -> Sample:
        rest, rows = self.given.continuous, self.given.rows
        assert rest is not None
        if rest.rows.is_exact:
            return rest
        # Part of an interval's mass belongs to the atoms within it.
        (low, high), (places, masses) = rest.rows.ends, self.given.recording.atoms
        at_atoms = ((low[:, None] < places) & (places <= high[:, None])) @ masses
        below = np.where(np.isinf(low), 0, rows.cdf(low))
        left = 1 - at_atoms / np.maximum(rows.cdf(high) - below, 1e-300)
        return rest.with_columns(weights=normalised(left.clip(1e-9) * _weights(rest)))

    def curve_back(self, curve: Density) -> Density:
        return with_atoms(curve, *self.given.recording.atoms)

    def places_back(self, moved: Floats) -> Floats:
        places = self.given.rows.values.copy()
        places[~np.asarray(self.given.recording.at_atom)] = moved
        return places

    def weights_back(self, weights: Floats) -> Floats:
        shares, rest = _weights(self.given) / len(self.given), ~np.asarray(self.given.recording.at_atom)
        shares[rest] = weights * shares[rest].sum()
        return shares


@dataclass(frozen=True, eq=False)
class OnScale(Stage):
    """The shape is imposed on a transform of the values."""

    scale: Scale

    @cached_property
    def forward(self) -> Sample:
        self.scale.checked(self.given.rows.ends[1])
        return self.given.mapped(self.scale.forward)

    def curve_back(self, curve: Density) -> Density:
        return in_data_units(curve, self.scale)

    def places_back(self, moved: Floats) -> Floats:
        return np.where(moved == self.forward.rows.values, self.given.rows.values, self.scale.inverse(moved))


class AsPoints(Stage):
    """Each row becomes a run of points. It moves by their mean shift, and is reweighted by their mean factor."""

    @abstractmethod
    def runs(self) -> tuple[Ints, Ints]:
        """The first of each row's points, and the one after its last."""

    def _means(self, of_points: Floats) -> Floats:
        (first, stop), weights = self.runs(), _weights(self.forward)
        sums, totals = (np.insert(each, 0, 0, axis=-1).cumsum(axis=-1) for each in (weights * of_points.T, weights))
        return ((sums[..., stop] - sums[..., first]) / (totals[stop] - totals[first]).clip(1e-300)).T

    def places_back(self, moved: Floats) -> Floats:
        rows, shifts = self.given.rows, moved - self.forward.rows.values
        shifts = self._means(shifts) if shifts.any() else np.zeros(rows.values.shape)
        return rows.values + (shifts if rows.movable is None else (shifts.T * rows.movable).T)

    def weights_back(self, weights: Floats) -> Floats:
        found = self._means(weights / _weights(self.forward)) * _weights(self.given)
        return found / found.sum()


class Repeating(AsPoints):
    """Each row is written as often as its count says."""

    @cached_property
    def forward(self) -> Sample:
        return self.given.repeated

    def runs(self) -> tuple[Ints, Ints]:
        edges = np.searchsorted(np.asarray(self.forward.rows.positions), np.arange(len(self.given) + 1))
        return edges[:-1], edges[1:]


@dataclass(frozen=True, eq=False)
class Imputing(AsPoints):
    """Censored values and brackets are spread over their intervals, within the bounds."""

    bounds: Range

    @cached_property
    def forward(self) -> Sample:
        return imputed(self.given.recording, self.bounds)

    def runs(self) -> tuple[Ints, Ints]:
        """The points in each row's interval, or the nearest one. Searching in order is much the quicker."""
        points, (low, high), rows = self.forward.rows.values, self.given.rows.ends, self.given.points.order
        between = points[:-1] + np.diff(points) / 2
        first, stop = np.empty((2, len(rows)), dtype=np.int64)
        first[rows], stop[rows] = np.searchsorted(between, low[rows]), np.searchsorted(between, high[rows], "right") + 1
        return first, stop
