"""Exact points that stand for a sample as it was recorded, and the way back from their fit to its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.data.sample import ANYWHERE, Sample, normalised
from shapedens.data.tally import CellTally
from shapedens.densities.base import Density
from shapedens.estimation.spreading import Guide
from shapedens.solvers.solution import Solution

_MOST_PER_POINT = 30  # observations, on average; kernels chosen for more would resolve the points themselves


@dataclass(frozen=True, eq=False)
class Points:
    """`members()` gives the first of each row's points in `sample`, and the one after its last."""

    recorded: Sample
    sample: Sample
    members: Callable[[], tuple[Ints, Ints]]

    def _by_row(self, of_points: Floats) -> Floats:
        """The mean over each row's points."""
        first, stop = self.members()
        weights = np.ones(len(self.sample)) if self.sample.weights is None else self.sample.weights
        sums, totals = (np.insert(each, 0, 0, axis=-1).cumsum(axis=-1) for each in (weights * of_points.T, weights))
        means = (sums[..., stop] - sums[..., first]) / (totals[stop] - totals[first]).clip(1e-300)
        return means.T

    def for_rows(self, solution: Solution) -> Solution:
        """A row moves as far as its points do on average, and its weight changes by their mean factor."""
        rows, points = self.recorded, self.sample
        moved, kernel_weights = solution.moved_rows and partial(self._moved, solution), solution.kernel_weights
        if kernel_weights is not None:
            factors = self._by_row(kernel_weights / (1.0 if points.weights is None else points.weights))
            kernel_weights = factors * (1.0 if rows.weights is None else rows.weights)
            kernel_weights /= kernel_weights.sum()
        return replace(solution, moved_rows=moved, kernel_weights=kernel_weights)

    def _moved(self, solution: Solution) -> Floats:
        rows, shifts = self.recorded, np.asarray(solution.sharpened) - self.sample.values
        shifts = self._by_row(shifts) if shifts.any() else np.zeros(rows.values.shape)
        return rows.values + (shifts if rows.movable is None else (shifts.T * rows.movable).T)


def repeated_points(sample: Sample) -> Points:
    """Each row as often as its count says."""
    edges = np.searchsorted(np.asarray(sample.repeated.rows), np.arange(len(sample) + 1))
    return Points(sample, sample.repeated, lambda: (edges[:-1], edges[1:]))


def spread_points(sample: Sample, bounds: tuple[float, float]) -> Points:
    """The rows of a sample with censored values or brackets, spread over their intervals within `bounds`."""
    low, high = sample.ends
    bounds = sample.within(bounds)
    guide = Guide(sample.cells, cells := _within(sample.unrounded_cells(), bounds), bounds)
    if sample.movable is None:
        values, masses, counts = guide.spread(cells)
        movable = None
    else:  # rows that must stay are spread apart from those that may move
        flags = np.unique(sample.movable)
        layers = [_spread_layer(guide, sample, sample.movable == flag, bounds) for flag in flags]
        values, masses, counts = np.concatenate(layers, axis=1)
        movable = flags.repeat([layer.shape[1] for layer in layers])[values.argsort(kind="stable")]
    order = values.argsort(kind="stable")
    # The points reach as far as the rows are known to, so that an edge found among them shuts no row out.
    values[order[0]], values[order[-1]] = min(values[order[0]], high.min()), max(values[order[-1]], low.max())
    weights = None if np.allclose(masses, masses[0]) else normalised(masses[order])
    counts *= min(_MOST_PER_POINT * len(counts) / counts.sum(), 1)
    repeats = None if np.allclose(counts, 1) else counts[order]
    points = Sample(values[order], weights, sample.names, movable, counts=repeats, limits=sample.limits, is_spread=True)

    def members() -> tuple[Ints, Ints]:
        """The points in each row's interval, or the nearest one. Searching in order is much the quicker."""
        between, rows = points.values[:-1] + np.diff(points.values) / 2, sample.order
        first, stop = np.empty((2, len(sample)), dtype=np.int64)
        first[rows], stop[rows] = np.searchsorted(between, low[rows]), np.searchsorted(between, high[rows], "right") + 1
        return first, stop

    return Points(sample, points, members)


def _spread_layer(guide: Guide, sample: Sample, rows: Mask, bounds: tuple[float, float]) -> Floats:
    values, masses, counts = guide.spread(_within(sample.rounding.widen(sample.take(rows).cells, ANYWHERE), bounds))
    mass = rows.sum() if sample.weights is None else sample.weights[rows].sum()
    return np.array([values, masses * (mass / masses.sum()), counts])


def _within(cells: CellTally, bounds: tuple[float, float]) -> CellTally:
    """Cut the cells off at the bounds. One that lies outside them stays there, for the fit to refuse."""
    low, high = np.maximum(cells.low, bounds[0]), np.minimum(cells.high, bounds[1])
    return cells._replace(low=np.minimum(low, cells.high), high=np.maximum(high, cells.low))


def off_atoms(sample: Sample, rest: Sample) -> Sample:
    """The rows that are not at atoms, less the part of each interval's mass that belongs to the atoms within it."""
    if rest.is_exact:
        return rest
    (low, high), (places, masses) = rest.ends, sample.atoms
    at_atoms = ((low[:, None] < places) & (places <= high[:, None])) @ masses
    below = np.where(np.isinf(low), 0, sample.cdf(low))
    left = 1 - at_atoms / np.maximum(sample.cdf(high) - below, 1e-300)
    return replace(rest, weights=normalised(left.clip(1e-9) * (1.0 if rest.weights is None else rest.weights)))


def beside_atoms(sample: Sample, solution: Solution, density: Density) -> Solution:
    """The solution for the continuous rows, extended to all. Rows at atoms stay, and keep their share."""
    rest, kernel_weights = ~np.asarray(sample.at_atom), solution.kernel_weights
    moved = solution.moved_rows and partial(_moved_beside_atoms, sample, solution)
    if kernel_weights is not None:
        shares = (np.ones(len(sample)) if sample.weights is None else sample.weights) / len(sample)
        shares[rest] = kernel_weights * shares[rest].sum()
        kernel_weights = shares
    return replace(solution, density=density, moved_rows=moved, kernel_weights=kernel_weights)


def _moved_beside_atoms(sample: Sample, solution: Solution) -> Floats:
    moved = sample.values.copy()
    moved[~np.asarray(sample.at_atom)] = solution.sharpened
    return moved
