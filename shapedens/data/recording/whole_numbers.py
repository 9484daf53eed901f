"""Telling counts and rating scales from measurements that were rounded to whole numbers.

Both counts and scales are tied, and hold neighbouring numbers. They lie near 0, or have a long tail from a pile of
small numbers. Ages, lengths, years and amounts lie further out, and temperatures and differences run well below 0.
"""

import numpy as np

from shapedens.base.arrays import Floats

_SMALL = 12  # the greatest median of a count, zeros aside, unless it has a long tail
_PILE, _PILE_SHARE = 3, 0.125  # a long tail starts from the numbers up to this, which hold this share
_MOST_CODES, _WIDEST_SCALE = 3, 5  # negative values are a few codes for missing, or half of a scale such as −5 to 5


def are_counts(values: Floats, counts: Floats | None) -> bool:
    """Whether some values, with any NaN left out, look like counts or points of a rating scale."""
    if counts is None and (values[:50] > np.floor(values[:50])).any():  # which settles most measurements at once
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
    positive, small, piled = (counts[(values > 0) & (values <= most)].sum() for most in (np.inf, _SMALL, _PILE))
    return bool(small >= positive / 2 or piled >= _PILE_SHARE * positive)
