"""The bodies that stand for a problem's points, and the way back from their places to the points'."""

import numpy as np

from shapedens.arrays import Floats
from shapedens.densities.gaussian_sums import box_starts
from shapedens.densities.kernel import fold, reflections
from shapedens.matching import rematch
from shapedens.sharpening.blocks import Blocks
from shapedens.sharpening.layout import Bodies
from shapedens.sharpening.placement import Placement
from shapedens.sharpening.problem import Problem

SINGLE_UP_TO = 1500
_FRINGE = 12.0  # how much of a held tail the solvers must see, in bandwidths


class Model:
    """Small problems have a body for each point; large ones have blocks.

    Long tails that a `placement` has laid out are held there. They have the shape already, and would take most of
    the time for about a hundredth of the objective.
    """

    def __init__(self, problem: Problem, placement: Placement | None = None, in_blocks: bool = True) -> None:
        self.problem = problem
        self.mobility = np.ones(len(problem.points)) if problem.mobility is None else problem.mobility
        self.base, self.seen = problem.points, slice(None)
        mobility = self.mobility if placement is None else self._hold_tails(placement)
        points, weight, mobility = self.base[self.seen], problem.weights[self.seen], mobility[self.seen]
        spread = np.zeros(len(points)) if problem.spread is None else problem.spread[self.seen]
        self.blocks = None
        if in_blocks and len(problem.points) > SINGLE_UP_TO:
            cuts = np.flatnonzero(np.diff(mobility)) + 1
            if placement is not None:
                cuts = np.union1d(cuts, box_starts(placement.points[self.seen], 1 / 4))
            self.blocks = blocks = Blocks(points, weight, cuts)
            offset, mass = blocks.kernels()
            points, weight, mobility, spread = (
                blocks.center,
                blocks.weight,
                mobility[blocks.starts],
                blocks.mean(spread),
            )
        else:
            offset, mass = np.zeros((1, len(points))), weight[None]
        self.homes = points
        self.start = None if placement is None else self.gather(placement.points)
        self.is_plain = problem.is_plain and self.blocks is None and self.base is problem.points
        self.bodies = self._bodies(offset, mass, weight, mobility, spread)

    def _hold_tails(self, placement: Placement) -> Floats:
        """Make the held points' places their homes, and give each point's mobility."""
        problem, placed, core = self.problem, placement.points, placement.core
        count = len(placed)
        shortest = 80.0
        low = core.start if placed[max(core.start - 1, 0)] - placed[0] > shortest else 0
        high = core.stop if placed[-1] - placed[min(core.stop, count - 1)] > shortest else count
        held = np.r_[0:low, high:count]
        if (
            not len(held) or np.ptp(problem.weights[held]) > 0
        ):  # uneven weights ripple, however they are spaced
            return self.mobility
        low, high = min(low, count - 1), max(high, 1)
        self.base = np.concatenate((placed[:low], problem.points[low:high], placed[max(low, high) :]))
        mobility = self.mobility.copy()
        mobility[held] = 0
        self.seen = slice(*np.searchsorted(placed, (placed[low] - _FRINGE, placed[high - 1] + _FRINGE)))
        return mobility

    def _bodies(
        self, offset: Floats, mass: Floats, weight: Floats, mobility: Floats, spread: Floats
    ) -> Bodies:
        problem, homes = self.problem, self.homes
        sign = np.ones(len(offset))
        if problem.is_bounded:
            maps = reflections(problem.lower, problem.upper)
            sign = np.repeat([direction for direction, _ in maps], len(offset))
            offset = np.concatenate([direction * offset + shift for direction, shift in maps])
            mass = np.tile(mass, (len(maps), 1))
        if self.is_plain:
            team, team_start = np.zeros(len(homes), np.int64), np.zeros(1, np.int64)
            return Bodies(sign, offset, mass, weight, mobility, team, team_start, homes, spread)
        _, team, sizes = np.unique(team_labels(weight, mobility), return_inverse=True, return_counts=True)
        by_team = np.lexsort((homes, team))
        team_start = np.cumsum(sizes) - sizes
        return Bodies(sign, offset, mass, weight, mobility, team, team_start, homes[by_team], spread[by_team])

    def gather(self, points: Floats) -> Floats:
        """The bodies' places when the points are at `points`."""
        return points[self.seen] if self.blocks is None else self.blocks.mean(points[self.seen])

    def expand(self, y: Floats) -> Floats:
        """The points' places when the bodies are at y."""
        problem = self.problem
        if self.is_plain:
            return np.sort(y)
        points = self.base.copy()
        if self.blocks is None:
            points[self.seen] = y
        else:
            sizes = self.blocks.sizes
            moved = np.repeat(y != self.homes, sizes)
            np.copyto(points[self.seen], np.repeat(y, sizes) + self.blocks.deviation, where=moved)
            fold(points, problem.lower, problem.upper)
        if problem.is_plain:
            return np.sort(points, kind="stable")  # fastest when nearly sorted
        return rematch(points, problem.points, team_labels(problem.weights, self.mobility))

    def kernels(self, y: Floats) -> tuple[Floats, Floats]:
        """The sorted kernels that solvers see when the bodies are at y."""
        bodies = self.bodies
        if self.is_plain and len(bodies.sign) == 1:
            return np.sort(y), bodies.weight
        centers = (bodies.sign[:, None] * y + bodies.offset).ravel()
        order = centers.argsort()
        return centers[order], bodies.mass.ravel()[order]


def team_labels(weights: Floats, mobility: Floats) -> Floats:
    """Movable points of equal weight can swap without changing the curve. Each other point is on its own."""
    return np.where(mobility > 0, weights, -1.0 - np.arange(len(weights)))
