"""Imputing exact points for rows that are intervals.

Each row's mass is spread over its interval in proportion to a *pilot* density, found by smoothed EM. The estimate
itself is then fitted to the points, like any other sample.

The pilot lives on normal scores: a scale on which the data's quantiles look most like a standard normal's. What is
smoothed is its ratio to the normal density. So smoothing adds no variance, and an open interval gets a normal tail
on that scale, joined to the data without a jump.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shapedens.base.arrays import ANYWHERE, Floats, Mask, Range
from shapedens.data.censoring.smoothed_em import binned_cells, smoothed_em
from shapedens.data.censoring.turnbull import turnbull
from shapedens.data.intervals import stand_ins
from shapedens.data.observations import Observations
from shapedens.data.ogive import Ogive
from shapedens.data.points import normalised
from shapedens.data.recording.recording import Imputed, Recording
from shapedens.data.sample import Sample
from shapedens.data.sampling.totals import Totals
from shapedens.data.spread import tail_weighted_levels
from shapedens.data.tally import CellTally
from shapedens.densities.scales import Asinh

_BINS = 96
_MOST_CELLS = 1200  # of the data, that the pilot is fitted to
_MOST_PER_POINT = 30  # observations, on average; kernels chosen for more would resolve the points themselves
_REACH, _FURTHEST = 4.5, 8.0  # of the grid, in normal scores: at least, and at most
_EXTRAPOLATED = 9.0  # ranges of the known values beyond them, however slowly their cdf rises
_NARROW = 0.04  # in normal scores; no kernel can tell a narrower interval from its middle
_SMOOTHING = 1.5  # times n^(-1/5)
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
    return CellTally(cells.low[drawn > 0], cells.high[drawn > 0], Totals.of_counts(drawn[drawn > 0]))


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


class Pilot:
    """The smoothed-EM density of some unrounded cells, as an ogive of normal scores."""

    def __init__(self, recorded: CellTally, cells: CellTally, bounds: Range) -> None:
        ends = np.concatenate((*recorded[:2], *cells[:2]))
        least, greatest = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
        self.scores = normal_scores(_thinned(recorded), least, greatest)
        first, last = self.scores.forward(np.array([least, greatest]))
        reach = np.clip([min(first - 1, -_REACH), max(last + 1, _REACH)], -_FURTHEST, _FURTHEST)
        room = _EXTRAPOLATED * (greatest - least) or math.inf
        start, stop = reach.clip(*self.scores.forward(np.clip(bounds, least - room, greatest + room)))
        edges, size = np.linspace(start, stop, _BINS + 1), cells.totals.size
        z, width = (edges[1:] + edges[:-1]) / 2, max(_SMOOTHING * max(size, 10) ** -0.2, 1.5 * (edges[1] - edges[0]))
        normal = np.exp(-z * z / 2)
        smoother = np.exp(-(((z[:, None] - math.sqrt(1 - width**2) * z) / width) ** 2) / 2)
        smoother *= (normal / (smoother @ normal))[:, None]
        binned, coverage = binned_cells(_thinned(cells).mapped(self.scores.forward), edges, np.zeros(2, dtype=bool))
        masses = smoothed_em(coverage[:, 1:-1], binned.masses, smoother, normal, 1e-10, min(size, _MOST_CELLS) / 100)
        self.ogive = Ogive(edges, np.append(0, masses.cumsum() / masses.sum()))

    def spread(self, cells: CellTally) -> tuple[Floats, Floats, Floats]:
        """Points, their masses and their effective counts. Narrow cells stay, and the rest become quantiles."""
        low, high = (self.scores.forward(end).clip(*self.ogive.places[[0, -1]]) for end in cells[:2])
        wide = high - low > _NARROW
        narrow = cells.take(~wide)
        staying = stand_ins(narrow.low, narrow.high), narrow.masses, narrow.totals.sizes
        if not wide.any():
            return staying
        totals = cells.totals.take(wide)
        mass, size = totals.masses.sum(), totals.size
        count = min(max(round(size), 2), max(_POINTS, len(wide)))
        ranks, shares = (np.arange(count) + 0.5) / count, np.full(count, 1 / count)
        if size > count + 1:  # closer in rank toward the tails, which would otherwise be cut short
            ranks, shares = tail_weighted_levels(count)
        # On the scale of the pilot's cdf, each cell's mass is spread evenly.
        levels = Ogive.of_uniforms(self.ogive.cdf(low[wide]), self.ogive.cdf(high[wide]), totals.masses).quantile(ranks)
        points = self.scores.inverse(self.ogive.quantile(levels))
        spread = points, mass * shares, size * shares
        return np.append(staying[0], spread[0]), np.append(staying[1], spread[1]), np.append(staying[2], spread[2])


def imputed(recording: Recording, bounds: Range) -> Sample:
    """Sorted points that stand for the rows, within `bounds`."""
    rows, bounds = recording.rows, recording.within(bounds)
    pilot = Pilot(rows.cells, cells := _within(recording.unrounded_cells(), bounds), bounds)

    def layer(chosen: Mask) -> Floats:
        own = _within(recording.rounding.widen(rows.take(chosen).cells, ANYWHERE), bounds)
        values, masses, counts = pilot.spread(own)
        return np.array([values, masses * (rows.design.totals.masses[chosen].sum() / masses.sum()), counts])

    if rows.movable is None:
        (values, masses, counts), movable = pilot.spread(cells), None
    else:  # rows that must stay are spread apart from those that may move
        flags = np.unique(rows.movable)
        layers = [layer(rows.movable == flag) for flag in flags]
        values, masses, counts = np.concatenate(layers, axis=1)
        movable = flags.repeat([each.shape[1] for each in layers])[values.argsort(kind="stable")]
    order, (low, high) = values.argsort(kind="stable"), rows.ends
    # The points reach as far as the rows are known to, so that an edge found among them shuts no row out.
    values[order[0]], values[order[-1]] = min(values[order[0]], high.min()), max(values[order[-1]], low.max())
    weights = None if np.allclose(masses, masses[0]) else normalised(masses[order])
    counts *= min(_MOST_PER_POINT * len(counts) / counts.sum(), 1 / rows.design_effect)
    repeats = None if np.allclose(counts, 1) else counts[order]
    points = Observations(values[order], weights, repeats, movable=movable, names=rows.names)
    return Sample(Imputed(points, limits=recording.limits))


def _within(cells: CellTally, bounds: Range) -> CellTally:
    """Cut the cells off at the bounds. One that lies outside them stays there, for the fit to refuse."""
    low, high = np.maximum(cells.low, bounds[0]), np.minimum(cells.high, bounds[1])
    return cells._replace(low=np.minimum(low, cells.high), high=np.maximum(high, cells.low))
