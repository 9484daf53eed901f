"""Telling counts and rating scales from measurements that were rounded to whole numbers."""

import numpy as np

from shapedens.base.arrays import Floats

_SMALL = 10  # the greatest lower quartile of a count, zeros aside. Ages and lengths lie further from 0.


def are_counts(values: Floats, counts: Floats | None) -> bool:
    """Whether some values, with any NaN left out, are tied whole numbers in steps of 1 that start near 0."""
    counts = np.ones(len(values)) if counts is None else counts
    used = np.isfinite(values) & (counts > 0)
    values, counts = values[used], counts[used]
    if (values % 1).any() or np.abs(values).max(initial=0) > 2**53:
        return False
    distinct = np.unique(values)
    is_tied, has_unit_steps = counts.sum() > len(distinct), bool((np.diff(distinct) == 1).any())
    small, nonzero = counts[(values != 0) & (np.abs(values) <= _SMALL)].sum(), counts[values != 0].sum()
    return bool(is_tied and has_unit_steps and 4 * small >= nonzero)
