"""A confidence level, and the number of resamples that it takes."""

import math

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
