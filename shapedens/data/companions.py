"""The columns that a user passes beside the data, and how each is read."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.base.errors import ShapedensError
from shapedens.data.columns import as_numbers
from shapedens.data.intervals import refuse_rows
from shapedens.data.sampling.clusters import Labels

MAX_COUNT, MAX_TOTAL = 1e15, 1e18  # a count is exact as a float, and their sum as an integer


def _weights(column: Any, index: Any) -> Floats:
    weights = as_numbers(column, "weights", booleans=True).ravel()
    refuse_rows((weights < 0) | np.isinf(weights), index, "weights must be finite and not negative", weights)
    return weights


def _counts(column: Any, index: Any) -> Floats:
    counts = as_numbers(column, "counts", booleans=True).ravel()
    rule = f"counts must be whole numbers from 0 to {MAX_COUNT:g} (shares go in weights)"
    refuse_rows((counts < 0) | (counts > MAX_COUNT) | (counts > np.floor(counts)), index, rule, counts)
    if (total := np.nansum(counts)) > MAX_TOTAL:
        raise ShapedensError(f"counts may sum to at most {MAX_TOTAL:g}; got {total:.3g}. Pass them as weights.")
    return counts


def _mask(column: Any, index: Any) -> Mask:
    flags = as_numbers(column, "movable", booleans=True).ravel()
    wrong = flags[(flags != 0) & (flags != 1)]
    if len(wrong):
        raise ShapedensError(f"movable must be True or False for each row; got {wrong[0]:g}.")
    return flags == 1


def _labels(column: Any, index: Any) -> Labels:
    import pandas as pd

    codes, names = pd.factorize(column if isinstance(column, pd.Series) else pd.Series(np.ravel(column)))
    return Labels(codes, np.asarray(names))


COMPANIONS: dict[str, Callable[[Any, Any], Any]] = {
    "weights": _weights,
    "counts": _counts,
    "cluster": _labels,
    "strata": _labels,
    "movable": _mask,
}
