"""Drawing samples from some truth as the data were drawn and recorded: as many, with the same weights and coarseness.

Each interval in the data, be it a rounding cell, a heap, a bracket or a censored tail, has a *chance* of being what is
recorded for a value that falls in it: its share of the rows over the data's probability there. (For right censoring
those chances are Kaplan and Meier's distribution of the limits.) A value that no interval takes is recorded exactly,
with the weight that the data have at its rank. So a sample is one multinomial draw, at any count.
"""

from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.data.observations import Observations
from shapedens.data.recording.recording import Recording
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.whole_numbers import WholeNumbers
from shapedens.estimation.estimator import Estimate
from shapedens.inference.empirical import empirical, true_cells

_MOST_EXACT = 20_000


@dataclass(frozen=True, eq=False)
class Population:
    """The outcomes of an observation: each `coarse` row, and then an exact value in each stretch of `levels`."""

    data: Sample
    truth: Density
    coarse: Floats  # (3, rows): the value, the low end and the high end, as they were recorded
    levels: Floats  # of the truth's cdf, from 0 to 1
    masses: Floats  # of each outcome, in the population
    weights: Floats  # of an observation with that outcome

    def draw(self, rng: np.random.Generator) -> Sample:
        outcomes = self.data.design.draw_counts(self.masses / self.weights, rng, self.data.rows.design_effect)
        counts, exact = np.split(outcomes, [self.coarse.shape[1]])
        # Beyond a table of huge counts, the truth's tails hold millions of values. Fewer then stand for them.
        exact, each = self.data.design.thinned(exact, max(len(self.data.rows.cells.low), _MOST_EXACT), rng)
        rows, stretch = np.flatnonzero(counts), np.arange(len(exact)).repeat(exact)
        values = self.truth.draw_at(
            self.levels[stretch] + rng.random(len(stretch)) * np.diff(self.levels)[stretch], rng
        )
        weights = self.weights[np.r_[rows, len(counts) + stretch]]
        repeats = np.r_[counts[rows], np.full(len(stretch), float(each))]
        low = high = None
        if len(rows):
            values, low, high = (np.r_[column, values] for column in self.coarse[:, rows])
        drawn = Observations(values, weights * repeats, repeats if len(rows) else None, low, high).tidied()
        recording = self.data.recording
        return Sample(Recording(drawn, tuple(recording.atoms.points), recording.limits, recording.is_discrete))


def _weights_by_rank(data: Sample) -> tuple[Floats, Floats]:
    """Levels from 0 to 1, and the weight of an observation between each two."""
    if (each := data.design.sampling_weights) is None:
        return np.array([0.0, 1.0]), np.ones(1)
    levels = np.r_[0, data.points.ordered_weights.cumsum()]
    return levels / levels[-1], each[data.points.order]


@singledispatch
def population_of(truth: Density, estimate: Estimate) -> Population:
    levels, weights = _weights_by_rank(estimate.sample)
    return Population(estimate.sample, truth, np.empty((3, 0)), levels, np.diff(levels), weights)


@population_of.register
def _(truth: Univariate, estimate: Estimate) -> Population:
    row, low, high, shares = _intervals(data := estimate.sample)
    if not len(row):
        return population_of.dispatch(Density)(truth, estimate)
    observed = empirical(estimate)
    below = np.r_[0, observed.shares.cumsum()]
    inside = (
        below[np.searchsorted(observed.places, high, "right")] - below[np.searchsorted(observed.places, low, "right")]
    )
    masses = data.rows.cells.masses[row] * shares / data.rows.cells.masses.sum()
    chances = masses / np.maximum(inside, masses)

    ranks, rank_weights = _weights_by_rank(data)
    levels, at = np.unique(np.r_[truth.cdf(low), truth.cdf(high), ranks], return_inverse=True)
    first, stop, size = at[: len(row)], at[len(row) : 2 * len(row)], len(levels)
    taken = np.cumsum(np.bincount(first, chances, size) - np.bincount(stop, chances, size))[:-1]
    available = np.r_[0, np.cumsum(np.diff(levels) / taken.clip(1))]
    rows, of_row = np.unique(row, return_inverse=True)
    coarse_masses = np.bincount(of_row, chances * (available[stop] - available[first]))
    exact_masses = np.diff(levels) * (1 - taken).round(9).clip(0)

    ends = np.array([data.rows.cells.low[rows], data.rows.cells.high[rows]])
    values = np.mean(ends, axis=0, where=np.isfinite(ends))
    row_weights = data.rows.cells.masses[rows] / data.rows.cells.counts[rows]
    weights = np.r_[row_weights, rank_weights[np.searchsorted(ranks, levels[:-1], "right") - 1]]
    return Population(data, truth, np.array([values, *ends]), levels, np.r_[coarse_masses, exact_masses], weights)


@population_of.register
def _(truth: WholeNumbers, estimate: Estimate) -> Population:
    places, masses = truth._mass_rule()
    ranks, weights = _weights_by_rank(estimate.sample)
    weights = weights[np.searchsorted(ranks[1:-1], masses.cumsum() - masses / 2)]
    return Population(estimate.sample, truth, np.tile(places.round(), (3, 1)), np.zeros(1), masses, weights)


def _intervals(data: Sample) -> tuple[Ints, Floats, Floats, Floats]:
    """Each true interval of any of the cells: which that is, its ends, and its share. An atom's is a hair wide."""
    row, low, high, shares = true_cells(data, data.rows.cells.low, data.rows.cells.high, (-np.inf, np.inf))
    low = np.where((low == high) & np.isin(high, data.recording.atoms.points), np.nextafter(high, -np.inf), low)
    return row[low < high], low[low < high], high[low < high], shares[low < high]
