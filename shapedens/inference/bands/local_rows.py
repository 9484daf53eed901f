"""From rows as they were recorded to the heights of the local fit, as one matrix.

An exact value counts in its own cell. An interval is spread over its cells in proportion to the fit, which is then
made again, until nothing changes (smoothed EM). What lies beyond the observed range is a *lump*: one more cell at that
end, which is never smoothed. Differentiating the fixed point gives the *effect* of each kind of row on the heights, so
a resample of the rows needs no iteration, and is as unsure as the rows are about where their values lay.
"""

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.data.tally import CellTally

_MOST_KINDS = 2000  # of interval, beyond which their ends are rounded to half a cell
_MAX_STEPS = 500
_LEAST_GUIDE = 0.01  # of an observation in a cell, so that a negative height shuts out no row


def kinds_of_row(rows: CellTally, edges: Floats, lumps: Mask) -> tuple[CellTally, Floats]:
    """The rows, pooled where they cover the same cells, and how much of each cell each kind covers.

    Their masses sum to 1. The first and the last column are for the lumps, and are empty at an end that has none.
    """
    size = len(edges) - 1
    low, high = (np.interp(end, edges, np.arange(1.0, size + 2)) for end in (rows.low, rows.high))
    own = np.minimum(np.floor(low), size)
    narrow = high <= own + 1
    parts = 2**16 if np.count_nonzero(~narrow) < _MOST_KINDS else 2
    first = np.where(narrow, own * parts, np.rint(low * parts))
    stop = np.where(narrow, first + parts, np.maximum(np.rint(high * parts), first + 1))
    stop[(rows.low == -np.inf) & (high == 1) & lumps[0]] = parts
    first[(rows.high == np.inf) & (low == size + 1) & lumps[1]] = (size + 1) * parts
    first[rows.low == -np.inf], stop[rows.high == np.inf] = 0, (size + 2) * parts
    keys, kind = np.unique(first.astype(np.int64) << 32 | stop.astype(np.int64), return_inverse=True)
    totals = (np.bincount(kind, total) / rows.masses.sum() ** power for power, total in enumerate(rows[2:]))
    kinds = CellTally((keys >> 32) / parts, keys % 2**32 / parts, *totals)
    cells = np.arange(size + 2)
    coverage = (kinds.high[:, None] - cells).clip(0, 1) - (kinds.low[:, None] - cells).clip(0, 1)
    coverage[:, [0, -1]] *= lumps
    return kinds, coverage


def row_effects(
    coverage: Floats, shares: Floats, smoother: Floats, volumes: Floats, grain: float
) -> tuple[Floats, Floats]:
    """The mass of each cell and lump, and the matrix that takes the `shares` of the kinds of row to heights.

    `grain` is the mass of one observation.
    """
    heights_of = np.pad(smoother, ((0, 0), (1, 1)))
    if np.count_nonzero(coverage) == len(coverage):  # no row leaves any doubt about its cell
        return shares @ (coverage > 0), heights_of[:, coverage.argmax(axis=1)]
    guide_of = np.pad(smoother * volumes[:, None], 1)
    guide_of[0, 0] = guide_of[-1, -1] = 1
    least = _LEAST_GUIDE * grain
    guide = np.r_[volumes.mean(), volumes, volumes.mean()]
    masses = np.zeros(len(guide))
    for _ in range(_MAX_STEPS):
        before, masses = masses, guide * (shares / (coverage @ guide) @ coverage)
        guide = np.maximum(guide_of @ masses, least)
        if np.sum((masses - before) ** 2 / guide) < 1e-6 * grain:
            break
    spread = coverage * guide / (coverage @ guide)[:, None]
    masses = shares @ spread
    # How the masses answer a change in themselves, through the guide.
    feedback = (np.diag(masses) - (spread.T * shares) @ spread) * ((guide > least) / guide) @ guide_of
    return masses, np.linalg.solve(np.eye(len(masses)) - feedback.T, heights_of.T).T @ spread.T


def censoring_factors(kinds: CellTally, coverage: Floats, masses: Floats, grain: float) -> Floats:
    """For each cell, 1 over the chance that a value there escapes being censored into an open interval."""
    is_open = (kinds.low == 0) | (kinds.high == len(masses))
    chances = coverage[is_open] @ masses
    censored = kinds.masses[is_open] / chances @ coverage[is_open]
    return 1 / np.clip(1 - censored[1:-1], min(grain / chances.min(initial=1), 1), 1)


def resampled_masses(rows: CellTally, count: int, rng: np.random.Generator) -> Floats:
    """The mass of each kind of row in `count` resamples of the observations, however many those are.

    Where a kind's weights differ, the sum of those drawn is a gamma variable with the right mean and variance.
    """
    mean = rows.masses / rows.counts
    masses = mean * rng.multinomial(max(round(rows.counts.sum()), 2), rows.counts / rows.counts.sum(), count)
    dispersion = rows.squares / rows.masses - mean
    uneven = dispersion > 1e-9 * mean
    masses[:, uneven] = rng.gamma(masses[:, uneven] / dispersion[uneven], dispersion[uneven])
    return masses
