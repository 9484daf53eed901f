"""What likelihood solvers settle about the points first: that there are enough, their middle and their direction."""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import TooLittleData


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
