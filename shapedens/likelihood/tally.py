"""A likelihood depends on the data only through the distinct points and the weight at each."""

import numpy as np

from shapedens.arrays import Floats
from shapedens.errors import TooLittleData


def in_order(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The rows sorted, with their weights. Equal rows go by weight, so the order given leaves no trace."""
    if values.ndim == 1 and weights is None:
        return np.sort(values), np.ones(len(values))
    weights = np.ones(len(values)) if weights is None else weights
    columns = values.reshape(len(values), -1).T
    order = np.argsort(columns[0])
    if not np.diff(columns[0][order]).all():
        order = np.lexsort((weights, *columns[::-1]))
    return values[order], weights[order]


def tally(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The distinct values or rows in ascending order, and the total weight of each."""
    return merge_ties(*in_order(values, weights))


def merge_ties(ordered: Floats, weights: Floats) -> tuple[Floats, Floats]:
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = differs.any(axis=1)
    if differs.all():
        return ordered, weights
    starts = np.flatnonzero(np.append(True, differs))
    return ordered[starts], np.add.reduceat(weights, starts)


def require_distinct(points: Floats) -> None:
    """Refuse distinct points that are too few to enclose a volume."""
    dim = 1 if points.ndim == 1 else points.shape[1]
    if len(points) <= dim:
        raise TooLittleData(
            f"A density in {dim} dimension{'s' * (dim > 1)} needs at least {dim + 1} distinct points; "
            f"got {len(points)}."
        )


def orientation(ordered: Floats, weights: Floats) -> Floats:
    """For each column, the sign that makes its skewness positive.

    Whatever is arbitrary, such as a fold or the diagonal of a square, is settled on the data turned this way,
    so that mirrored data get the mirrored fit.
    """
    centred = ordered.reshape(len(ordered), -1) - ordered[len(ordered) // 2]
    centred -= weights @ centred / weights.sum()
    centred /= np.abs(centred).max(axis=0).clip(1e-300)
    cubes = centred * centred * centred
    return np.where(weights @ cubes < -1e-5 * (weights @ np.abs(cubes)), -1.0, 1.0)


def middle(ordered: Floats) -> float:
    """The median of sorted values: an origin that follows them when they are moved, scaled or mirrored."""
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return float(low + (high - low) / 2)
