"""Where censored data stop informing, although their outermost value is exact.

Turnbull's estimate piles onto that value all the mass that censored rows leave over, as if nothing could lie beyond.
Where the pile is large, part of it is put back as an open interval, just as if the outermost row had been censored.
"""

import numpy as np

from shapedens.data.censoring.turnbull import Turnbull
from shapedens.data.tally import CellTally

_NEGLIGIBLE = 0.25  # over the root of n: half the standard error of a share of one half


def with_open_ends(pieces: Turnbull, cells: CellTally) -> Turnbull:
    low, high, masses = pieces
    if below := _mass_beyond(pieces, cells, 0):
        low, high = np.r_[-np.inf, low], np.r_[np.nextafter(high[0], -np.inf), high]
        masses = np.r_[below, masses[0] - below, masses[1:]]
    if above := _mass_beyond(pieces, cells, -1):
        low, high = np.r_[low, low[-1]], np.r_[high, np.inf]
        masses = np.r_[masses[:-1], masses[-1] - above, above]
    return Turnbull(low, high, masses)


def _mass_beyond(pieces: Turnbull, cells: CellTally, end: int) -> float:
    """How much of the first or last piece's mass to move beyond it."""
    place, mass, shares = pieces.low[end], pieces.masses[end], cells.masses / cells.masses.sum()
    is_there = (cells.low == place) & (cells.high == place)
    is_open = np.isinf(cells.high if end else cells.low)
    if not (is_there.any() and is_open.any()) or len(pieces.masses) == 1:
        return 0.0
    own = shares[is_there].sum()
    if tied := shares[is_open & (cells.high == place)].sum():  # "<0.5" beside a measured 0.5
        return float(mass * tied / (tied + own))
    beyond = mass / (cells.counts[is_there].sum() + 1)  # the next value is as likely to be the outermost as any there
    return float(beyond) if mass > 2 * own and beyond > _NEGLIGIBLE / np.sqrt(cells.counts.sum()) else 0.0
