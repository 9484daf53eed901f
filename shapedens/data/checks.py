"""Refusing samples that can carry no density."""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, TooLittleData
from shapedens.data.columns import listed
from shapedens.data.sample import Sample

MAX_MAGNITUDE = 1e150  # squares stay finite
_ROUNDING = 4 * float(np.finfo(np.float64).eps)


def column_title(name: str) -> str:
    return f"Column {name!r}"


def check_overlap(sample: Sample) -> None:
    """Refuse intervals that all share a stretch, since the likeliest distribution is then anything within it."""
    low, high = sample.rows.ends
    if low.max() < high.min() or (low.max() == high.min() and (low == high)[low == low.max()].all()):
        labels = sample.rows.labels()
        kind = "right" if np.isinf(high).all() else "left" if np.isinf(low).all() else None
        cause = f"no event: every value is {kind}-censored" if kind else "nothing but intervals that all overlap"
        raise TooLittleData(
            f"{column_title(sample.name)} has {cause}, from row {labels[0]} to row {labels[-1]}. "
            "A density needs at least 2 values that are known to differ."
        )


def varies(low: float, high: float) -> bool:
    return high - low > _ROUNDING * max(-low, high)


def in_range(low: float, high: float) -> bool:
    return max(-low, high) <= MAX_MAGNITUDE and high - low >= 1 / MAX_MAGNITUDE


def _rests_on_one_value(column: Floats, weights: Floats) -> bool:
    return bool(weights[column != column[weights.argmax()]].sum() < 1e-9 * len(weights))


def check_spread(sample: Sample) -> None:
    values, weights = sample.rows.values, sample.rows.weights
    if len(values) < 2:
        losses = [(sample.rows.origin.n_missing, "missing"), (sample.rows.origin.n_weightless, "with weight 0")]
        dropped = " and ".join(f"{count:,} {why}" for count, why in losses if count)
        raise TooLittleData(
            "A density needs at least 2 distinct values; got "
            f"{'only one value' if len(values) else 'no values'} of "
            f"{listed(sample.names)}{f' after dropping {dropped}' if dropped else ''}."
        )
    for name, column in zip(sample.names, values.reshape(len(values), -1).T, strict=True):
        low, high = float(column.min()), float(column.max())
        if not sample.rows.is_exact:
            ends = np.concatenate(sample.rows.ends)
            low, high = float(ends[np.isfinite(ends)].min()), float(ends[np.isfinite(ends)].max())
            if not varies(low, high):
                raise TooLittleData(
                    f"{column_title(name)} says only how many values lie on each side of {low:.12g}, and so nothing of "
                    "their spread. A density needs at least 2 distinct values or limits."
                )
        if not varies(low, high):
            raise TooLittleData(
                f"{column_title(name)} is constant: all {sample.nobs:,} values are {low:.12g}. "
                "A density needs at least 2 distinct values."
            )
        if not in_range(low, high):
            raise ShapedensError(
                f"{column_title(name)} must lie within ±{MAX_MAGNITUDE:g} and span at least "
                f"{1 / MAX_MAGNITUDE:g}; got {low:g} to {high:g}. Change its units."
            )
        if weights is not None and sample.rows.counts is None and _rests_on_one_value(column, weights):
            raise TooLittleData(
                f"weights put all but a billionth of their sum on one value of {name!r}. "
                "A density needs at least 2 distinct values."
            )
    if values.ndim > 1:
        _check_rank(values, sample.names)


def _check_rank(values: Floats, names: tuple[str, ...]) -> None:
    dim = values.shape[1]
    spread = np.ptp(values, axis=0)
    singular = np.linalg.svd((values - values.mean(axis=0)) / spread, compute_uv=False)
    noise = _ROUNDING * math.sqrt(len(values)) * np.max(np.abs(values).max(axis=0) / spread)
    if len(values) <= dim or singular[-1] <= max(1e-12 * singular[0], noise):
        distinct = len(np.unique(values, axis=0))
        cause = f"with only {distinct} distinct points" if distinct <= dim else "as one follows from the rest"
        raise TooLittleData(
            f"Columns {listed(names)} are collinear, {cause}. A density in {dim} dimensions needs at least "
            f"{dim + 1} distinct points that do not lie on one {'line' if dim == 2 else 'plane'}."
        )
