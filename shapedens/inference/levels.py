"""Confidence levels, the resamples that they take, limits for a share, and p-values for several tests at once."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, finite_number
from shapedens.inference.replicate import MAX_RESAMPLES, resample_count

_GREATEST_SIZE = 1e8  # beyond it scipy's beta quantiles can be far off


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


def clopper_pearson(shares: Floats, sizes: Floats, tail: float) -> Floats:
    """Lower and upper limits for shares of so many trials, each of which fails with the chance `tail`."""
    seen, unseen = np.array([shares, 1 - shares]) * sizes.clip(max=_GREATEST_SIZE)
    lower, upper = betaincinv(seen, unseen + 1, tail), betaincinv(seen + 1, unseen, 1 - tail)
    return np.array([np.where(seen > 0, lower, 0), np.where(unseen > 0, upper, 1)])


def holm(pvalues: ArrayLike) -> Floats:
    """Holm's adjusted p-values. (statsmodels' run the garbage collector, which takes longer than a comparison.)"""
    ordered = np.sort(pvalues)
    adjusted = np.maximum.accumulate(ordered * np.arange(len(ordered), 0, -1)).clip(max=1)
    return adjusted[np.searchsorted(ordered, pvalues)]
