"""The bodies that stand for a problem's points, and the way back from their places to the points'."""

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.blocks import Blocks
from shapedens.densities.gaussian_sums import box_starts
from shapedens.densities.kernel import fold, reflections
from shapedens.solvers.sharpening.layout import Bins
from shapedens.solvers.sharpening.problem import Problem
from shapedens.spec.matching import rematch

SINGLE_UP_TO = 1500


class BinnedPoints:
    """Small problems have a body for each point; large ones have blocks.

    start: places for the points from which a search may begin.
    base, mobility: other homes and another mask than the problem's.
    seen: the points that solvers are to see, in order of `base`. The others stay at their base.
    """

    def __init__(
        self,
        problem: Problem,
        start: Floats | None = None,
        base: Floats | None = None,
        mobility: Floats | None = None,
        seen: slice | Ints = slice(None),
        in_blocks: bool = True,
    ) -> None:
        self.problem, self.seen = problem, seen
        self.base = problem.points if base is None else base
        points, weight = self.base[seen], problem.weights[seen]
        mobility = (problem.mobility if mobility is None else mobility)[seen]
        spread = np.zeros(len(points)) if problem.spread is None else problem.spread[seen]
        self.blocks = None
        if in_blocks and len(problem.points) > SINGLE_UP_TO:
            cuts = np.flatnonzero(np.diff(mobility)) + 1
            if start is not None:
                cuts = np.union1d(cuts, box_starts(start[seen], 1 / 4))
            self.blocks = blocks = Blocks(points, weight, cuts)
            offset, mass = blocks.kernels()
            points, weight = blocks.center, blocks.weight
            mobility, spread = mobility[blocks.starts], blocks.mean(spread)
        else:
            offset, mass = np.zeros((1, len(points))), weight[None]
        self.homes, self.spread = points, spread
        self.has_ties = bool(np.count_nonzero(points[1:] == points[:-1]))
        self.start = None if start is None else self.gather(start)
        self.is_plain = problem.is_plain and self.blocks is None and base is None
        self.bins = self._bodies(offset, mass, weight, mobility, spread)

    def _bodies(self, offset: Floats, mass: Floats, weight: Floats, mobility: Floats, spread: Floats) -> Bins:
        problem, homes = self.problem, self.homes
        sign = np.ones(len(offset))
        if problem.is_bounded:
            maps = reflections(problem.lower, problem.upper)
            sign = np.repeat([direction for direction, _ in maps], len(offset))
            offset = np.concatenate([direction * offset + shift for direction, shift in maps])
            mass = np.tile(mass, (len(maps), 1))
        one_group = np.zeros(len(homes), np.int64), np.zeros(1, np.int64)
        bins = Bins(sign, offset, mass, weight, mobility, *one_group, homes, spread)
        return bins if self.is_plain else self.regrouped(bins, exchange_labels(weight, mobility))

    def regrouped(self, bins: Bins, labels: Floats) -> Bins:
        """Bodies with equal labels become interchangeable."""
        _, exchange_group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        by_group = np.lexsort((self.homes, exchange_group))
        return bins._replace(
            exchange_group=exchange_group,
            group_start=np.cumsum(sizes) - sizes,
            homes=self.homes[by_group],
            spread=self.spread[by_group],
        )

    def gather(self, points: Floats) -> Floats:
        """The bodies' places when the points are at `points`."""
        return points[self.seen] if self.blocks is None else self.blocks.mean(points[self.seen])

    def spread_out(self, y: Floats) -> Floats:
        """The points' places when the bodies are at y, each point following its own body."""
        points = self.base.copy()
        if self.blocks is None:
            points[self.seen] = y
            return points
        sizes = self.blocks.sizes
        at_home = np.repeat(y == self.homes, sizes)
        points[self.seen] = np.where(at_home, points[self.seen], np.repeat(y, sizes) + self.blocks.deviation)
        return fold(points, self.problem.lower, self.problem.upper)

    def expand(self, y: Floats) -> Floats:
        """The same places, matched to the points in the best way."""
        problem = self.problem
        if problem.is_plain:
            return np.sort(y if self.is_plain else self.spread_out(y))
        return rematch(self.spread_out(y), problem.points, exchange_labels(problem.weights, problem.mobility))

    def kernels(self, y: Floats) -> tuple[Floats, Floats]:
        """The sorted kernels that solvers see when the bodies are at y."""
        bins = self.bins
        if self.is_plain and len(bins.sign) == 1:
            return np.sort(y), bins.weight
        centers = (bins.sign[:, None] * y + bins.offset).ravel()
        order = centers.argsort()
        return centers[order], bins.mass.ravel()[order]


def exchange_labels(weights: Floats, mobility: Floats) -> Floats:
    """Movable points of equal weight can swap without changing the curve. Each other point is on its own."""
    return np.where(mobility > 0, weights, -1.0 - np.arange(len(weights)))
