"""Handing sharpened places back to the points, in order."""

import numpy as np

from shapedens.arrays import Floats


def rematch(y: Floats, x: Floats, teams: np.ndarray | None) -> Floats:
    """Rearrange y so that within each team its k-th lowest value belongs to the k-th lowest x."""
    matched = np.empty(len(y))
    if teams is None:
        matched[np.argsort(x, kind="stable")] = np.sort(y)
    else:
        matched[np.lexsort((x, teams))] = y[np.lexsort((y, teams))]
    return matched
