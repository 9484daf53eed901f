"""Large samples move in blocks of close points, so that solvers see a few dozen bodies to a bandwidth at any n.

A block is rigid, and two weighted kernels with its first three moments stand for it. Points in sparse tails stay
single. The certificate always checks the points themselves.
"""

from typing import NamedTuple

import numpy as np

from shapedens.arrays import Floats, Ints
from shapedens.densities.gaussian_sums import box_starts

SINGLE_UP_TO = 1500
_WIDTH = 1 / 16
_PIECES_PER_PILE = 128


class Blocks(NamedTuple):
    starts: Ints
    sizes: Ints
    weight: Floats
    center: Floats
    offset: Floats  # (2, block)
    mass: Floats

    def mean(self, values: Floats, weights: Floats) -> Floats:
        return _mean(values, weights, self.starts, self.weight)


def _mean(values: Floats, weights: Floats, starts: Ints, totals: Floats) -> Floats:
    return np.add.reduceat(weights * values, starts) / totals


def make_blocks(points: Floats, weights: Floats, mobility: Floats, width: float = _WIDTH) -> Blocks:
    """Group sorted points. A pile of ties is cut into many blocks, so that it can spread."""
    edges = np.union1d(box_starts(points, width), np.flatnonzero(np.diff(mobility)) + 1)
    starts, sizes = edges[:-1], np.diff(edges)
    around = np.searchsorted(points, points[starts] + 8, "right") - np.searchsorted(
        points, points[starts] - 8
    )
    pieces = np.minimum(sizes, np.maximum(sizes * _PIECES_PER_PILE * _WIDTH / width // around, 1)).astype(
        np.int64
    )
    piece = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    starts = np.repeat(starts, pieces) + piece * np.repeat(sizes, pieces) // np.repeat(pieces, pieces)
    sizes = np.diff(starts, append=len(points))
    weight = np.add.reduceat(weights, starts)
    center = points[starts] + _mean(points - np.repeat(points[starts], sizes), weights, starts, weight)
    deviation = points - np.repeat(center, sizes)
    square = deviation * deviation
    variance = _mean(square, weights, starts, weight) + 1e-30
    lean = _mean(square * deviation, weights, starts, weight) / variance / 2
    radius = np.sqrt(variance + lean * lean)
    lower_share = (1 + lean / radius) / 2
    offset = np.array([lean - radius, lean + radius])
    return Blocks(starts, sizes, weight, center, offset, weight * np.array([lower_share, 1 - lower_share]))
