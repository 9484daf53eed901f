"""The most likely distribution for rows that are intervals: Turnbull's, or Kaplan and Meier's if open on one side.

All its mass lies on the innermost intervals, which run from some row's low end to the next high end with no other
end between. A row's probability is then a difference of two cumulative masses. (scipy's `ecdf` takes neither
weights, counts nor brackets.)
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Ints
from shapedens.data.ogive import Ogive
from shapedens.data.tally import CellTally

_MAX_STEPS = 500


class Turnbull(NamedTuple):
    """The innermost intervals that have mass. Within a finite one the mass is taken to be even."""

    low: Floats
    high: Floats
    masses: Floats  # summing to 1

    def cdf(self, t: ArrayLike, side: Literal["left", "right"] = "right") -> Floats:
        """Level across an interval that is open, where the data say nothing."""
        places = np.asarray(t, dtype=np.float64)
        passed = np.searchsorted(self.high, places, side)
        low, high, mass = (np.append(column, 0)[passed] for column in self)
        with np.errstate(divide="ignore", invalid="ignore"):
            along = np.nan_to_num(np.where(high > low, (places - low) / (high - low), 0), nan=1).clip(0, 1)
        return np.r_[0, self.masses.cumsum()][passed] + mass * np.where(np.isinf(high), 0, along)

    def quantile(self, q: ArrayLike) -> Floats:
        """NaN within an interval that is open. Where the cdf is level at `q`, the middle of that stretch, as in R."""
        with np.errstate(invalid="ignore"):
            found = Ogive.of_pieces(*self).quantile(np.add.outer([-1e-12, 1e-12], np.asarray(q)))
        found[~np.isfinite(found)] = np.nan
        return (np.fmin(*found) + np.fmax(*found)) / 2


def turnbull(cells: CellTally, most_steps: int = _MAX_STEPS) -> Turnbull:
    low, high, first, stop = innermost(cells.low, cells.high)
    shares, size = cells.masses / cells.masses.sum(), len(low)
    if np.all((stop == first + 1) | (stop == size)):
        masses = _product_limit(first, stop, shares, size)
    elif np.all((stop == first + 1) | (first == 0)):
        masses = _product_limit(size - stop, size - first, shares, size)[::-1]
    else:
        masses = _maximise(first, stop, shares, size, most_steps)
    kept = masses > 1e-6 * shares.min()
    return Turnbull(low[kept], high[kept], masses[kept] / masses[kept].sum())


def innermost(low: Floats, high: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """The innermost intervals' ends, and for each row the first that it covers and the one after its last."""
    # At one place, an exact value opens first, then rows close, and then those open that lie strictly above it.
    places, ranks = np.r_[low, high], np.r_[np.where(low == high, 0, 2), np.ones(len(high))]
    order = np.lexsort((ranks, places))
    closes = ranks[order] == 1
    turns = np.flatnonzero(~closes[:-1] & closes[1:])
    passed = np.empty(len(places), dtype=np.int64)
    passed[order] = np.searchsorted(turns, np.arange(len(places)))
    return places[order[turns]], places[order[turns + 1]], passed[: len(low)], passed[len(low) :]


def _product_limit(first: Ints, stop: Ints, shares: Floats, size: int) -> Floats:
    """Kaplan and Meier's masses, for rows that each cover one interval or all from some one on."""
    single = stop == first + 1
    events = np.bincount(first[single], shares[single], size).astype(np.float64)
    at_risk = np.bincount(np.where(single, stop, first), shares, size + 1)[:0:-1].cumsum()[::-1]
    hazards = np.append(events[:-1] / at_risk[:-1], 1)
    return hazards * np.append(1, np.cumprod(1 - hazards[:-1]))


def _maximise(first: Ints, stop: Ints, shares: Floats, size: int, most_steps: int) -> Floats:
    """Alternate an EM step with a Newton step on the cdf that is kept increasing (the convex minorant step)."""
    from scipy.optimize import isotonic_regression

    def at_ends(terms: Floats, sign: int) -> Floats:
        return np.bincount(np.append(stop, first), np.append(terms, sign * terms), size + 1).astype(np.float64)

    def log_likelihood(cdf: Floats) -> float:
        return float(shares @ np.log(np.maximum(cdf[stop] - cdf[first], 1e-300)))

    cdf = np.linspace(0, 1, size + 1)
    for _ in range(most_steps):
        gains = -at_ends(shares / (cdf[stop] - cdf[first]), -1).cumsum()[:-1]  # at the maximum, none is above 1
        cdf = np.append(0, np.cumsum(np.diff(cdf) * gains))
        if gains.max() < 1 + 1e-7:
            break
        chances = cdf[stop] - cdf[first]
        slope, curvature = at_ends(shares / chances, -1)[1:-1], at_ends(shares / chances**2, 1)[1:-1]
        target = np.r_[0, isotonic_regression(cdf[1:-1] + slope / curvature, weights=curvature).x.clip(0, 1), 1]
        trials = (cdf + length * (target - cdf) for length in (1, 0.5, 0.25, 0.1))
        reached = log_likelihood(cdf)
        cdf = next((new for new in trials if (new[stop] > new[first]).all() and log_likelihood(new) > reached), cdf)
    return np.diff(cdf)
