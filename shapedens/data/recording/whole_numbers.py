"""Telling counts and rating scales from measurements that were rounded to whole numbers.

Both counts and scales are tied, and hold neighbouring numbers. They lie near 0, or have a long tail from a pile of
small numbers. Ages, lengths, years and amounts lie further out, and temperatures and differences run well below 0.
"""

import numpy as np

from shapedens.base.arrays import Floats

_SMALL = 12  # the greatest median of a count, zeros aside, unless it has a long tail
_PILE, _LEAST_PILE = 2.0, 0.1  # small numbers are so many times as dense as those up to the median; and their share
_MOST_CODES, _WIDEST_SCALE = 3, 5  # negative values are a few codes for missing, or half of a scale such as −5 to 5


def are_counts(values: Floats, counts: Floats | None) -> bool:
    """Whether some values, with any NaN left out, look like counts or points of a rating scale."""
    if (values[:50] % 1 > 0).any() and counts is None:
        return False
    counts = np.ones(len(values)) if counts is None else counts
    used = np.isfinite(values) & (counts > 0)
    values, counts = values[used], counts[used]
    if (values % 1).any() or np.abs(values).max(initial=0) > 2**51:
        return False
    distinct = np.unique(values)
    if counts.sum() <= len(distinct) or not (np.diff(distinct) == 1).any():
        return False
    if np.sum(distinct < 0) > _MOST_CODES or distinct[-1] <= 0:
        return bool(np.abs(distinct).max() <= _WIDEST_SCALE)
    values, shares = values[values > 0], counts[values > 0] / counts[values > 0].sum()
    small = shares[values <= _SMALL].sum()
    # The median of a pile lies beyond the point at which half of the values would fit at 1 / _PILE of its density.
    is_piled = small >= _LEAST_PILE and shares[values <= _PILE * _SMALL / (2 * small)].sum() < 0.5
    return bool(small >= 0.5 or is_piled or (small >= 0.25 and shares[values > 10 * _SMALL].sum() > 0.05))
