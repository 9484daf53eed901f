"""Large samples move in blocks of close points, so that solvers see a few dozen blocks to a bandwidth at any n.

A block is rigid, and two weighted kernels with its first three moments stand for it. Points in sparse tails stay
single. The certificate always checks the points themselves.
"""

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.gaussian_sums import box_starts

_WIDTH = 1 / 16
_PIECES_PER_PILE = 128


class Blocks:
    def __init__(self, points: Floats, weights: Floats, cuts: Ints | None = None) -> None:
        """Group sorted points. Blocks that are to move also end before each of `cuts`, and split piles."""
        self.weights = weights
        edges = box_starts(points, _WIDTH)
        self.starts = edges[:-1] if cuts is None else _split_piles(points, np.union1d(edges, cuts))
        self.sizes = np.diff(self.starts, append=len(points))
        self.weight = np.add.reduceat(weights, self.starts)
        firsts = points[self.starts]
        self.center = firsts + self.mean(points - np.repeat(firsts, self.sizes))
        self.deviation = points - np.repeat(self.center, self.sizes)

    def mean(self, values: Floats) -> Floats:
        return np.add.reduceat(self.weights * values, self.starts) / self.weight

    def kernels(self) -> tuple[Floats, Floats]:
        """Offsets and masses, of shape (2, block)."""
        square = self.deviation * self.deviation
        variance = self.mean(square) + 1e-30
        lean = self.mean(square * self.deviation) / variance / 2
        radius = np.sqrt(variance + lean * lean)
        lower_share = (1 + lean / radius) / 2
        return np.array([lean - radius, lean + radius]), self.weight * np.array([lower_share, 1 - lower_share])


def _split_piles(points: Floats, edges: Ints) -> Ints:
    """Cut a block that holds much of its neighbourhood, such as a pile of ties, so that it can spread."""
    starts, sizes = edges[:-1], np.diff(edges)
    around = np.searchsorted(points, points[starts] + 8, "right") - np.searchsorted(points, points[starts] - 8)
    pieces = (sizes * _PIECES_PER_PILE // around).clip(1, sizes)
    piece = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    return np.repeat(starts, pieces) + piece * np.repeat(sizes, pieces) // np.repeat(pieces, pieces)
