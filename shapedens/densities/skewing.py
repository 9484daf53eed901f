"""Skewing a variable e into (exp(δ e) − 1) / δ, as in Tukey's g distribution. A normal becomes a shifted lognormal.

Beyond ±`KNEE` the map goes on straight, so that no value is impossible. Its slope is exp(δ · clip(e)).
"""

import numpy as np

from shapedens.base.arrays import Floats

KNEE = 2.5
_NO_SKEW = 1e-30  # added, so that δ = 0 needs no formula of its own


def skewed(e: Floats | float, skew: Floats) -> Floats:
    inner, skew = np.clip(e, -KNEE, KNEE), skew + _NO_SKEW
    growth = np.expm1(skew * inner)
    return growth / skew + (e - inner) * (1 + growth)


def unskewed(z: Floats, skew: Floats) -> Floats:
    skew = skew + _NO_SKEW
    reach = KNEE * np.abs(skew)
    growth = np.minimum(np.maximum(skew * z, np.expm1(-reach)), np.expm1(reach))
    return np.log1p(growth) / skew + (z - growth / skew) / (1 + growth)
