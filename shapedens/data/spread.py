"""Spreading masses evenly over cells, which may overlap."""

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.data.ogive import Ogive


def even_pieces(low: Floats, high: Floats, masses: Floats, pieces: Ints) -> tuple[Floats, Floats]:
    """The middles and the masses of so many equal pieces of each cell."""
    ranks = np.arange(pieces.sum()) + (0.5 + pieces - pieces.cumsum()).repeat(pieces)
    return low.repeat(pieces) + ranks * ((high - low) / pieces).repeat(pieces), (masses / pieces).repeat(pieces)


def blurred_quantiles(
    points: Floats, masses: Floats, resolution: float, count: int, limits: tuple[float, float]
) -> tuple[Floats, Floats]:
    """So many points and their shares, after a blur by a triangle that hides what is finer than `resolution`."""
    levels, shares = tail_weighted_levels(count)
    for _ in range(2):
        reach = resolution + 1e-9 * np.abs(points)
        low, high = np.maximum(points - reach, limits[0]), np.minimum(points + reach, limits[1])
        points, masses = Ogive.of_uniforms(low, high, masses).quantile(levels), shares
    return points, shares


def tail_weighted_levels(count: int) -> tuple[Floats, Floats]:
    """The middles and the sizes of so many shares of a sample, which are smaller toward its ends."""
    cuts = np.sin(np.linspace(0, np.pi / 2, 2 * count + 1)) ** 2
    return cuts[1::2], np.diff(cuts[::2])
