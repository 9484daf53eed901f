"""The tally of a sample: its distinct values or rows in ascending order, and the total weight of each."""

from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats


class Tally(NamedTuple):
    points: Floats
    masses: Floats


def tally(ordered: Floats, weights: Floats) -> Tally:
    """Merge the ties among sorted values or rows."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = differs.any(axis=1)
    if differs.all():
        return Tally(ordered, weights)
    starts = np.flatnonzero(np.append(True, differs))
    return Tally(ordered[starts], np.add.reduceat(weights, starts))
