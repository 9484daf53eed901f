"""From rows as they were recorded to the heights of the local fit, as one matrix.

An exact value counts in its own bin, and an interval is spread over its bins by smoothed EM. What censoring hides lies
in one more bin at that end, which is never smoothed. Differentiating the fixed point gives the *effect* of each cell's
mass on the heights, so a resample needs no iteration, and is as unsure as the rows are about where their values lay.
"""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.censoring.smoothed_em import smoothed_em
from shapedens.data.tally import CellTally

_LEAST_PILOT = 0.01  # of an observation in a bin, so that a negative height shuts out no row


def row_effects(
    coverage: Floats, shares: Floats, smoother: Floats, volumes: Floats, size: float
) -> tuple[Floats, Floats]:
    """The mass of each bin, the outer two included, and the matrix that takes the cells' `shares` to heights."""
    heights_of = np.pad(smoother, ((0, 0), (1, 1)))
    if np.count_nonzero(coverage) == len(coverage):  # every cell lies in one bin
        return shares @ (coverage > 0), heights_of[:, coverage.argmax(axis=1)]
    pilot_of, least = np.pad(smoother * volumes[:, None], 1), _LEAST_PILOT / size
    pilot_of[0, 0] = pilot_of[-1, -1] = 1
    pilot = smoothed_em(coverage, shares, pilot_of, np.r_[volumes.mean(), volumes, volumes.mean()], least, size)
    spread = coverage * pilot / (coverage @ pilot)[:, None]
    masses = shares @ spread
    # How the masses answer a change in themselves, through the pilot.
    feedback = (np.diag(masses) - (spread.T * shares) @ spread) * ((pilot > least) / pilot) @ pilot_of
    return masses, np.linalg.solve(np.eye(len(masses)) - feedback.T, heights_of.T).T @ spread.T


def censoring_factors(cells: CellTally, coverage: Floats, masses: Floats, size: float) -> Floats:
    """For each bin, 1 over the chance that a value there escapes being censored into an open interval."""
    is_open = (cells.low == 0) | (cells.high == len(masses))
    chances = coverage[is_open] @ masses
    censored = cells.masses[is_open] / chances @ coverage[is_open]
    return 1 / np.clip(1 - censored[1:-1], min(1 / size / chances.min(initial=1), 1), 1)
