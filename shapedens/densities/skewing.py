"""Skewing a variable e into (exp(δ e) − 1) / δ, as in Tukey's g distribution. A normal becomes a shifted lognormal.

Beyond ±`KNEE` the map goes on straight, so that no value is impossible. Its slope is exp(δ · clip(e)).
"""

from types import EllipsisType

import numpy as np

from shapedens.base.arrays import Floats, Ints

KNEE = 2.5
_NO_SKEW = 1e-30  # added, so that δ = 0 needs no formula of its own


def skewed(e: Floats | float, skew: Floats) -> Floats:
    inner, skew = np.clip(e, -KNEE, KNEE), skew + _NO_SKEW
    growth = np.expm1(skew * inner)
    return growth / skew + (e - inner) * (1 + growth)


def unskewed(z: Floats, skew: Floats, which: Ints | EllipsisType = ...) -> Floats:
    """`which` picks a skew for each value."""
    skew = np.asarray(skew + _NO_SKEW)
    reach, skew = KNEE * np.abs(skew), skew[which]
    growth = np.minimum(np.maximum(skew * z, np.expm1(-reach)[which]), np.expm1(reach)[which])
    return np.log1p(growth) / skew + (z - growth / skew) / (1 + growth)


def log_slope(e: Floats, skew: Floats) -> Floats:
    return skew * np.clip(e, -KNEE, KNEE)
