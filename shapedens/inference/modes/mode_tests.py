"""The excess mass test of k modes against more, which for one mode is the dip test.

Resamples are drawn in batches, each of which is one replicate of the resampling loop and one compiled call. They
come in rounds of growing size, so that a test can stop once its p-value is plainly large. Stopping when `enough`
resamples have been as extreme as the data keeps the level exact, and leaves a small p-value as it would have been.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from shapedens.base.arrays import Mask, Seed
from shapedens.base.errors import as_generator
from shapedens.data.excess_mass import split_excess_mass
from shapedens.inference.modes.knots import Knots
from shapedens.inference.modes.null_density import UNIFORM, NullDensity
from shapedens.inference.replicate import draw_in_batches

_FIRST_ROUND, _GROWTH = 63, 4
_BATCH_KNOTS = 100_000
_EXACT_KNOTS = 1_000_000  # over k², since the work of one exact statistic grows as that


@dataclass(frozen=True)
class Resampling:
    """How a test resamples: `n_boot` times at most, and fewer once `enough` resamples were as extreme as the data."""

    n_boot: int
    rng: Seed = None
    n_jobs: int | None = None
    enough: int | None = None


@dataclass(frozen=True)
class Exceedances:
    extreme: int
    drawn: int
    failures: int = 0

    @property
    def pvalue(self) -> float:
        return (1 + self.extreme) / (1 + self.drawn - self.failures)


def excess_mass_test(knots: Knots, modes: int, null: NullDensity, plan: Resampling) -> tuple[float, Exceedances]:
    """The excess mass statistic, and how often resamples from the `null` reach it.

    For one mode the uniform is tried as well, and the lesser count stands. The null of U-shaped data is a spike
    beside a flat stretch, whose dips are larger than the uniform's, and would miss what Hartigan's test finds.
    """
    thinned, rng = knots.thinned, as_generator(plan.rng)
    nulls = (null, UNIFORM) if modes == 1 and null is not UNIFORM else (null,)
    whole = thinned.excess_mass(modes)
    observed = split_excess_mass(thinned.masses, thinned.widths, modes, whole)
    draw, batch = partial(_exceeding, nulls, thinned, modes, observed), max(_BATCH_KNOTS // len(thinned.places), 1)
    drawn, totals = 0, np.zeros(1 + len(nulls), dtype=int)
    while drawn < plan.n_boot and (plan.enough is None or totals[1:].min() < plan.enough):
        count = min(max((_GROWTH - 1) * (drawn + 1), _FIRST_ROUND), plan.n_boot - drawn)
        found = draw_in_batches(draw, count, batch, rng, plan.n_jobs, "Test of modes")
        totals += [len(found), *found.sum(axis=0)]
        drawn += count
    reported = knots.at_most(max(_EXACT_KNOTS // modes**2, len(thinned.places)))
    # An interval of the sample holds the observations at both of its ends, which is one more than its gaps hold.
    statistic = (whole if thinned is knots else reported.excess_mass(modes)) + 1 / knots.size
    return statistic, Exceedances(int(totals[1:].min()), drawn, drawn - int(totals[0]))


def _exceeding(
    nulls: tuple[NullDensity, ...], knots: Knots, modes: int, observed: float, count: int, rng: np.random.Generator
) -> Mask:
    """Whether each resample, under each null, is as extreme as the data."""
    levels = knots.random_levels(count, rng)
    return np.column_stack([null.exceeds(levels, knots.masses, modes, observed) for null in nulls])
