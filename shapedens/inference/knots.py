"""A sample as the knots of its cdf, which is how the excess mass sees the data and every resample.

A *knot* is a value, and a *gap* the stretch between two neighbouring knots. Each gap has a width and a mass. A
resample keeps the masses and draws new widths: its knots are a null's quantiles at random levels, whose spacings are
gamma variables. That needs no sorting, and treats a resample as the data were treated. A run of ties is one gap
whatever its count, a heavy observation is a noisy gap, and a large sample keeps only some of its knots.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.data.sample import Sample
from shapedens.inference.excess_mass import excess_mass

_ALL_KNOTS_UP_TO = 500
_KNOTS_PER_ROOT = 5  # times √n, which leaves several gaps to the least mode that n values could show


@dataclass(frozen=True, eq=False)
class Knots:
    places: Floats
    masses: Floats  # of the gaps, as shares of the sample
    variances: Floats  # of those masses: the sum of their observations' squared shares
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, sample: Sample) -> "Knots":
        spread = sample.untied()
        shares = spread.weights / len(sample)
        every = cls(spread.values, _halves(shares), _halves(shares**2), spread.notes)
        return every._at(np.flatnonzero(spread.is_corner))

    def _at(self, chosen: Ints) -> "Knots":
        """Some of the knots, and always the first and the last."""
        is_kept = np.zeros(len(self.places), dtype=bool)
        is_kept[0] = is_kept[chosen] = is_kept[-1] = True
        kept = is_kept.nonzero()[0]
        masses, variances = (np.add.reduceat(gaps, kept[:-1]) for gaps in (self.masses, self.variances))
        return Knots(self.places[kept], masses, variances, self.notes)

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
        return float(self.masses.sum() / self.variances.sum())

    def excess_mass(self, modes: int) -> float:
        return excess_mass(self.masses, self.widths, modes)

    def random_levels(self, count: int, rng: np.random.Generator) -> Floats:
        """A row for each resample: where its knots lie on the scale of the cdf."""
        scales = self.variances / self.masses
        shapes = np.concatenate(([1.0], self.masses / scales, [1.0]))  # with one observation's room at each end
        totals = rng.standard_gamma(shapes, (count, len(shapes)))
        totals *= np.concatenate((scales[:1], scales, scales[-1:]))
        totals.cumsum(axis=1, out=totals)
        return totals[:, :-1] / totals[:, -1:]


def levels_of(masses: Floats) -> Floats:
    """The cdf at the ends of a row of gaps, from 0 to 1."""
    totals = np.concatenate(([0.0], masses)).cumsum()
    return totals / totals[-1]


def _halves(shares: Floats) -> Floats:
    """Each gap holds half of the observation at either end."""
    return np.maximum((shares[:-1] + shares[1:]) / 2, 1e-300)
