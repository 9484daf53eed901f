"""Spreading rows that are intervals into exact points, by smoothed EM.

Each row's mass is spread over its interval in proportion to a guide density, the result is smoothed, and that is the
next guide (Silverman, Jones, Wilson and Nychka, 1990). The guide only decides where within its own interval a row's
mass goes. The estimate itself is then fitted to the spread points, like any other sample.

The guide lives on normal scores: a scale on which the data's quantiles look most like a standard normal's. What is
smoothed is its ratio to the normal density. So smoothing adds no variance, and an open interval gets a normal tail
on that scale, joined to the data without a jump.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shapedens.base.arrays import Floats
from shapedens.data.intervals import stand_ins
from shapedens.data.recording.turnbull import turnbull
from shapedens.data.spread import quantiles_of_cells, tail_weighted_levels
from shapedens.data.tally import CellTally
from shapedens.densities.scales import Asinh

_GRID, _PARTS = 96, 16  # cells of the guide, and the parts of one to which an interval's ends are rounded
_MOST_CELLS = 1200  # of the data, that the guide is fitted to
_REACH, _FURTHEST = 4.5, 8.0  # of the grid, in normal scores: at least, and at most
_EXTRAPOLATED = 9.0  # ranges of the known values beyond them, however slowly their cdf rises
_NARROW = 0.04  # in normal scores; no kernel can tell a narrower interval from its middle
_SMOOTHING = 1.5  # times n^(-1/5)
_MAX_STEPS, _TOLERANCE = 100, 2e-4
_PILOT_STEPS, _PILOT_LEVELS = 3, np.linspace(0.02, 0.98, 25)
_POINTS = 1000  # that stand for any greater number of observations in a few cells
_SHIFTS, _BENDS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3]), np.array([1000, 1, 0.5, 0.2])


class NormalScores(NamedTuple):
    scale: Asinh
    mean: float
    sd: float

    def forward(self, x: Floats) -> Floats:
        return (self.scale.forward(x) - self.mean) / self.sd

    def inverse(self, scores: Floats) -> Floats:
        return self.scale.inverse(self.mean + self.sd * scores)


def _thinned(cells: CellTally) -> CellTally:
    """A systematic sample of many sorted cells, in proportion to their mass."""
    if len(cells.low) <= _MOST_CELLS:
        return cells
    marks = np.floor(cells.masses.cumsum() * (_MOST_CELLS / cells.masses.sum()) + 0.5)
    drawn = np.diff(marks, prepend=0)
    return CellTally(cells.low[drawn > 0], cells.high[drawn > 0], *[drawn[drawn > 0]] * 3)


def normal_scores(cells: CellTally, least: float, greatest: float) -> NormalScores:
    """The straightest of some normal probability plots: of the values, of shifted logs, and with both tails bent in."""
    pilot = turnbull(cells, _PILOT_STEPS)
    levels = pilot.masses.cumsum()[:-1]
    if len(levels) < 2:
        widths = (cells.high - cells.low)[(cells.low < cells.high) & np.isfinite(cells.high - cells.low)]
        unit = float(np.median(widths)) if len(widths) else greatest - least or 1.0
        return NormalScores(Asinh(pilot.high[0], 1000 * unit, 1000), -float(ndtri(pilot.masses[0].clip(0.02, 0.98))), 1)
    picked = np.unique(np.searchsorted(levels, _PILOT_LEVELS).clip(max=len(levels) - 1))
    picked = picked if len(picked) > 2 else np.arange(len(levels))
    x, levels = (pilot.high[picked] + pilot.low[picked + 1]) / 2, levels[picked].clip(1e-12, 1 - 1e-12)
    middle, unit = np.median(x), np.subtract(*np.quantile(x, [0.8, 0.2]))
    below, above = _SHIFTS * (middle - least + 1e-3 * unit), _SHIFTS * (greatest - middle + 1e-3 * unit)
    below = np.append(below, least) if least > 0 else below
    centers = np.concatenate((np.full(len(_BENDS), middle), least - below, greatest + above))
    spreads = np.concatenate((_BENDS * unit, below / 100, above / 100))
    scores = ndtri(levels)
    weights = np.exp(-scores * scores) / (levels * (1 - levels))  # the precision of each score
    weights /= weights.sum()
    z = np.arcsinh((x - centers[:, None]) / spreads[:, None])
    means = z @ weights
    z -= means[:, None]
    centred = scores - weights @ scores
    covariances, variances = z @ (weights * centred), z * z @ weights
    best = int(np.argmax((covariances**2 / variances).round(9)))  # among equals, the values as they are
    sd = variances[best] / covariances[best]
    return NormalScores(Asinh(centers[best], spreads[best]), means[best] - sd * (weights @ scores), sd)


class Guide:
    """The smoothed-EM density of some unrounded cells, as its cdf `levels` at `edges` on a grid of normal scores."""

    def __init__(self, recorded: CellTally, cells: CellTally, bounds: tuple[float, float]) -> None:
        ends = np.concatenate((*recorded[:2], *cells[:2]))
        least, greatest = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
        self.scores = normal_scores(_thinned(recorded), least, greatest)
        first, last = self.scores.forward(np.array([least, greatest]))
        reach = np.clip([min(first - 1, -_REACH), max(last + 1, _REACH)], -_FURTHEST, _FURTHEST)
        room = _EXTRAPOLATED * (greatest - least) or math.inf
        start, stop = reach.clip(*self.scores.forward(np.clip(bounds, least - room, greatest + room)))
        self.edges = np.linspace(start, stop, _GRID + 1)
        size = cells.masses.sum() ** 2 / cells.squares.sum()
        width = max(_SMOOTHING * max(size, 10) ** -0.2, 1.5 * (self.edges[1] - self.edges[0]))
        self.levels = np.append(0, self._iterate(*self._pooled(_thinned(cells)), width).cumsum())

    def _on_grid(self, x: Floats) -> Floats:
        return self.scores.forward(x).clip(self.edges[0], self.edges[-1])

    def _pooled(self, cells: CellTally) -> tuple[Floats, Floats, Floats]:
        """The cells' ends, counted in grid cells to a fraction of one, and the share that has each pair."""
        low, high = ((self._on_grid(end) - self.edges[0]) / (self.edges[1] - self.edges[0]) for end in cells[:2])
        # One that is narrower than a grid cell may as well fill it, which leaves far fewer pairs.
        is_narrow, cell = high - low < 1, np.minimum((low + high) // 2, _GRID - 1)
        low, high = np.where(is_narrow, cell, low), np.where(is_narrow, cell + 1, high)
        first = np.rint(low * _PARTS)
        keys, at = np.unique(first * 4096 + np.rint(high * _PARTS), return_inverse=True)
        return keys // 4096 / _PARTS, keys % 4096 / _PARTS, np.bincount(at, cells.masses) / cells.masses.sum()

    def _iterate(self, low: Floats, high: Floats, shares: Floats, width: float) -> Floats:
        z, steps = (self.edges[1:] + self.edges[:-1]) / 2, np.arange(_GRID)
        normal = np.exp(-z * z / 2)
        smoother = np.exp(-(((z[:, None] - math.sqrt(1 - width**2) * z) / width) ** 2) / 2)
        smoother *= (normal / (smoother @ normal))[:, None]
        coverage = (high[:, None] - steps).clip(0, 1) - (low[:, None] - steps).clip(0, 1)
        masses = normal / normal.sum()
        for _ in range(_MAX_STEPS):
            before, masses = masses, smoother @ (masses * ((shares / (coverage @ masses)) @ coverage)) + 1e-10
            masses /= masses.sum()
            if np.abs(masses - before).sum() < _TOLERANCE:
                break
        return masses

    def spread(self, cells: CellTally) -> tuple[Floats, Floats, Floats]:
        """Points, their masses and their effective counts. Narrow cells stay, and the rest become quantiles."""
        low, high = self._on_grid(cells.low), self._on_grid(cells.high)
        wide = high - low > _NARROW
        narrow = CellTally(*(column[~wide] for column in cells))
        middles = stand_ins(narrow.low, narrow.high)
        staying = middles, narrow.masses, narrow.masses**2 / narrow.squares
        if not wide.any():
            return staying
        # On the scale of the guide's cdf, each cell's mass is spread evenly.
        low, high = (np.interp(end[wide], self.edges, self.levels) for end in (low, high))
        mass = cells.masses[wide].sum()
        size = mass**2 / cells.squares[wide].sum()
        count = min(max(round(size), 2), max(_POINTS, len(wide)))
        ranks, shares = (np.arange(count) + 0.5) / count, np.full(count, 1 / count)
        if size > count + 1:  # closer in rank toward the tails, which would otherwise be cut short
            ranks, shares = tail_weighted_levels(count)
        levels = quantiles_of_cells(low, high, cells.masses[wide], ranks)
        points = self.scores.inverse(np.interp(levels, self.levels, self.edges))
        spread = points, mass * shares, size * shares
        return np.append(staying[0], spread[0]), np.append(staying[1], spread[1]), np.append(staying[2], spread[2])
