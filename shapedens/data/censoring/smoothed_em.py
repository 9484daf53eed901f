"""Smoothed EM on a row of bins (Silverman, Jones, Wilson and Nychka, 1990).

Each interval's mass is divided among its bins in proportion to a *pilot*. The result is smoothed, and that is the next
pilot. There is one more bin at each end, for the mass that censoring hides beyond the edges.
"""

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.data.tally import CellTally

_PARTS = 2**12  # of a bin, over the number of intervals. Ends are rounded to these, and many errors average out.
_FINEST = 2**16
_MAX_STEPS = 500


def binned_cells(cells: CellTally, edges: Floats, is_open: Mask) -> tuple[CellTally, Floats]:
    """The cells, pooled where they cover the same bins, and how much of each bin each covers.

    Their ends count bins, and their masses sum to 1. The outer bins are empty at an end that is not open.
    """
    size = len(edges) - 1
    low, high = (np.interp(end, edges, np.arange(1.0, size + 2)) for end in (cells.low, cells.high))
    own = np.minimum(np.floor(low), size)
    narrow = high <= own + 1
    wide = 1 + int(np.count_nonzero(~narrow))
    # Nor may rounding change a cell's width by more than chance changes its count.
    parts = int(np.clip(max(_PARTS // wide, np.sqrt(cells.totals.size / wide)), 2, _FINEST))
    first = np.where(narrow, own * parts, np.rint(low * parts))
    stop = np.where(narrow, first + parts, np.maximum(np.rint(high * parts), first + 1))
    stop[(cells.low == -np.inf) & (high == 1) & is_open[0]] = parts
    first[(cells.high == np.inf) & (low == size + 1) & is_open[1]] = (size + 1) * parts
    first[cells.low == -np.inf], stop[cells.high == np.inf] = 0, (size + 2) * parts
    keys, labels = np.unique(first.astype(np.int64) << 32 | stop.astype(np.int64), return_inverse=True)
    totals = cells.totals.pooled(labels).reweighted(1 / cells.masses.sum())
    binned, bins = CellTally((keys >> 32) / parts, keys % 2**32 / parts, totals), np.arange(size + 2)
    coverage = (binned.high[:, None] - bins).clip(0, 1) - (binned.low[:, None] - bins).clip(0, 1)
    coverage[:, [0, -1]] *= is_open
    return binned, coverage


def smoothed_em(coverage: Floats, shares: Floats, smoother: Floats, pilot: Floats, least: float, size: float) -> Floats:
    """The pilot, at least `least` in each bin, once a step changes far less than `size` observations could show."""
    masses = np.zeros(len(pilot))
    for _ in range(_MAX_STEPS):
        before, masses = masses, pilot * (shares / (coverage @ pilot) @ coverage)
        pilot = np.maximum(smoother @ masses, least)
        if size * np.sum((masses - before) ** 2 / pilot) < 1e-6:
            break
    return pilot
