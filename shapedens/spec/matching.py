"""Handing sharpened places back to the points, in order."""

import numpy as np

from shapedens.base.arrays import Floats


def rematch(y: Floats, x: Floats, exchange_groups: np.ndarray | None) -> Floats:
    """Rearrange y so that within each group its k-th lowest value belongs to the k-th lowest x."""
    matched = np.empty(len(y))
    if exchange_groups is None:
        matched[np.argsort(x, kind="stable")] = np.sort(y)
    else:
        matched[np.lexsort((x, exchange_groups))] = y[np.lexsort((y, exchange_groups))]
    return matched
