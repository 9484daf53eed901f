"""The bins that stand for a problem's points, and the way back from their places to the points'.

A *bin* is what a solver moves: one point, or in a large problem a rigid block of close points. Bins of equal weight
that may move form an *exchange group*: swapping them leaves the curve as it is, so each can take the nearest home.
"""

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.gaussian_sums import box_starts, gauss_nodes
from shapedens.densities.kernel import fold, reflections
from shapedens.solvers.sharpening.layout import Bins
from shapedens.solvers.sharpening.problem import Arrangement, SharpeningProblem
from shapedens.spec.matching import rematch

_BLOCK_WIDTH = 1 / 16
_PIECES_PER_PILE = 128


class Blocks:
    """Runs of close, sorted points, which also end before each of `cuts`. Two Gauss nodes stand for each."""

    def __init__(self, points: Floats, weights: Floats, cuts: Ints) -> None:
        self.weights, self.starts = weights, _split_piles(points, np.union1d(box_starts(points, _BLOCK_WIDTH), cuts))
        self.sizes, self.weight = np.diff(self.starts, append=len(points)), np.add.reduceat(weights, self.starts)
        offsets, shares = gauss_nodes(points, weights, self.starts, self.starts + self.sizes, 2)
        middles = (offsets * shares).sum(axis=1)
        self.center = points[self.starts] + middles
        self.offsets, self.masses = (offsets.T - middles).copy(), (shares.T * self.weight).copy()  # (node, block)
        self.deviation = points - np.repeat(self.center, self.sizes)

    def mean(self, values: Floats) -> Floats:
        return np.add.reduceat(self.weights * values, self.starts) / self.weight


def _split_piles(points: Floats, edges: Ints) -> Ints:
    """Cut a block that holds much of its neighbourhood, such as a pile of ties, so that it can spread."""
    starts, sizes = edges[:-1], np.diff(edges)
    around = np.searchsorted(points, points[starts] + 8, "right") - np.searchsorted(points, points[starts] - 8)
    pieces = (sizes * _PIECES_PER_PILE // around).clip(1, sizes)
    piece = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    return np.repeat(starts, pieces) + piece * np.repeat(sizes, pieces) // np.repeat(pieces, pieces)


class BinnedPoints:
    """`start` holds places for the points, at which a search is to begin. A block spans at most 1/4 there."""

    def __init__(self, problem: SharpeningProblem, start: Floats | None = None, in_blocks: bool = True) -> None:
        self.problem, self.blocks = problem, None
        homes, weight, mobility, spread = problem.points, problem.weights, problem.mobility, problem.spread
        if in_blocks and problem.is_large:
            cuts = np.flatnonzero(np.diff(mobility)) + 1
            if start is not None:
                cuts = np.union1d(cuts, box_starts(start, 1 / 4))
            self.blocks = blocks = Blocks(homes, weight, cuts)
            offset, mass = blocks.offsets, blocks.masses
            homes, weight, mobility, spread = blocks.center, blocks.weight, mobility[blocks.starts], blocks.mean(spread)
        else:
            offset, mass = np.zeros((1, len(homes))), weight[None]
        sign = np.array([1.0] * len(offset))
        if problem.is_bounded:
            maps = reflections(problem.lower, problem.upper)
            sign = np.repeat([direction for direction, _ in maps], len(offset))
            offset = np.concatenate([direction * offset + shift for direction, shift in maps])
            mass = np.tile(mass, (len(maps), 1))
        self.homes, self.spread = homes, spread
        self.has_ties = bool(np.count_nonzero(homes[1:] == homes[:-1]))
        one_group = np.zeros(len(homes), np.int64), np.zeros(1, np.int64)
        self.bins = Bins(sign, offset, mass, weight, mobility, *one_group, homes, spread)
        if self.blocks is not None or not problem.is_plain:
            self.bins = self.regrouped(exchange_labels(weight, mobility))

    def regrouped(self, labels: Floats) -> Bins:
        """The bins, with an exchange group for each distinct label."""
        by_group = labels.argsort(kind="stable")
        group = labels[by_group].searchsorted(labels)  # a group is numbered by where it begins
        return Bins(*self.bins[:5], group, np.arange(len(group)), self.homes[by_group], self.spread[by_group])

    def gather(self, points: Floats) -> Floats:
        """The bins' places when the points are at `points`."""
        return points if self.blocks is None else self.blocks.mean(points)

    def spread_out(self, y: Floats) -> Floats:
        """The points' places when the bins are at y, each point following its own bin."""
        if self.blocks is None:
            return y
        problem, sizes = self.problem, self.blocks.sizes
        points = np.where(
            np.repeat(y == self.homes, sizes), problem.points, np.repeat(y, sizes) + self.blocks.deviation
        )
        return fold(points, problem.lower, problem.upper)

    def arrangement(self, y: Floats, converged: bool) -> Arrangement:
        """The same places, matched to the points in the best way."""
        problem, points = self.problem, self.spread_out(y)
        if problem.is_plain:
            return Arrangement(problem, np.sort(points), y, converged)
        labels = exchange_labels(problem.weights, problem.mobility)
        return Arrangement(problem, rematch(points, problem.points, labels), y, converged)

    def kernels(self, y: Floats) -> tuple[Floats, Floats]:
        """The sorted kernels that solvers see when the bins are at y."""
        bins = self.bins
        centers = y if len(bins.sign) == 1 else (bins.sign[:, None] * y + bins.offset).ravel()
        order = centers.argsort()
        return centers[order], bins.mass.ravel()[order]

    def keep_fixed(self, y: Floats) -> Floats:
        """The same places, but with the bins that may not move at home."""
        return y if self.problem.is_plain else np.where(self.bins.mobility > 0, y, self.homes)


def exchange_labels(weights: Floats, mobility: Floats) -> Floats:
    """Equal for movable points of equal weight. Each fixed point has a label of its own."""
    return weights if mobility.all() else np.where(mobility > 0, weights, -1.0 - np.arange(len(weights)))
