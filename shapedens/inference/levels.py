"""Confidence levels, the resamples that they take, and p-values for several tests at once."""

import math

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, finite_number
from shapedens.inference.replicate import MAX_RESAMPLES, resample_count


def checked_level(level: object) -> float:
    coverage = finite_number("level", level)
    if not 0 < coverage <= 0.9999:
        raise ShapedensError(f"level must be above 0 and at most 0.9999, such as 0.95; got {level!r}.")
    return coverage


def resamples_for(level: float, n_boot: object, usual: int) -> int:
    """`n_boot` if one of its resamples can lie beyond the level, or by default enough for ten to do so."""
    one_beyond = max(2, math.ceil(1 / (1 - level) - 1e-6))
    default = max(usual, min(10 * one_beyond, MAX_RESAMPLES))
    return resample_count(f"n_boot, at level {level:g},", n_boot, default, one_beyond)


def holm(pvalues: ArrayLike) -> Floats:
    """Holm's adjusted p-values. (statsmodels' run the garbage collector, which takes longer than a comparison.)"""
    ordered = np.sort(pvalues)
    adjusted = np.maximum.accumulate(ordered * np.arange(len(ordered), 0, -1)).clip(max=1)
    return adjusted[np.searchsorted(ordered, pvalues)]
