"""A cubic B-spline basis for the predictor, and the rows pooled into narrow bins along it.

The knots are evenly spaced on a scale that evens out the predictor, so a skewed one gets them where its values are.
They are mapped back, and the spline is a cubic in the predictor's own units, where the shape is to hold.
"""

from __future__ import annotations

import numpy as np
from scipy.interpolate import BSpline

from shapedens.base.arrays import Floats
from shapedens.densities.scales import Asinh

_BINS_PER_SEGMENT, _MOST_SEGMENTS = 16, 160
_VISIBLE = 1.5  # standard errors, by which a coefficient leaves the line between its neighbours
_SPREADS = 2.0 ** np.arange(4, -40, -1.0)[:, None]  # of a scale, as shares of the range
_EVEN_ENOUGH = 1.3  # times the least sum of squared gaps


class Basis:
    """A *place* runs from 0 to 1 over the predictor's range, and a *position* does so on the evening scale."""

    def __init__(self, x: Floats, weights: Floats, scale: Asinh, edges: Floats) -> None:
        """`edges` are the positions of the knots."""
        self.x, self.row_weights, self.scale, self.edges = x, weights, scale, edges
        self.range = low, high = float(x.min()), float(x.max())
        self._ends = scale.forward(np.array([low, high])).tolist()
        padded = np.concatenate((np.zeros(3), edges, np.ones(3)))
        self.knots = self.place(self.at_position(padded))
        self.knots[:4], self.knots[-4:] = 0, 1
        # Where each coefficient acts (Greville's abscissae), as a place and as a position.
        self.abscissae, self.positions = ((t[1:-3] + t[2:-2] + t[3:-1]) / 3 for t in (self.knots, padded))

        bins = np.rint(np.interp(self.position(x), edges, np.arange(len(edges)) * _BINS_PER_SEGMENT)).astype(np.int64)
        counts = np.bincount(bins)
        occupied = np.flatnonzero(counts)
        self.bin_of_row, self.counts = (np.cumsum(counts > 0) - 1)[bins], counts[occupied]
        self.segment_of_bin = np.minimum(occupied // _BINS_PER_SEGMENT, len(edges) - 2)
        self.weights, places = self.sums(weights), self.place(x)
        self.places = (self.sums(weights * places) / self.weights).clip(0, 1)
        self._offsets = places - self.places[self.bin_of_row]
        self.matrix = self.at(self.places)

    @classmethod
    def even(cls, x: Floats, weights: Floats) -> Basis:
        """For a predictor that varies. The number of knots does not depend on how the rows are grouped."""
        distinct = np.unique(x)
        segments = min(round(24 * max(len(distinct) / 1000, 1) ** (1 / 4)), 80)
        return cls(x, weights, _evening_scale(distinct), np.arange(segments + 1) / segments)

    def finer(self, coefficients: Floats, precisions: Floats) -> Basis:
        """With every segment halved where a spline bends by more than the noise hides. `precisions` are the bins'."""
        places = np.array([self.abscissae, self.positions])  # a line on either is straight
        steps = places[:, 1:] - places[:, :-1]
        slopes = (coefficients[1:] - coefficients[:-1]) / steps
        bends = (np.abs(slopes[:, 1:] - slopes[:, :-1]) / (1 / steps[:, 1:] + 1 / steps[:, :-1])).min(axis=0)
        bins, precision = (
            np.convolve(np.bincount(self.segment_of_bin, each, len(bends) - 1), (1, 1, 1), "same")
            for each in (None, precisions)
        )
        coarse = (np.maximum(bends[1:], bends[:-1]) * np.sqrt(precision) > _VISIBLE) & (bins > 1)
        if not 0 < coarse.sum() <= _MOST_SEGMENTS - len(coarse):
            return self
        middles = (self.edges[:-1] + self.edges[1:])[coarse] / 2
        return Basis(self.x, self.row_weights, self.scale, np.union1d(self.edges, middles))

    def place(self, x: Floats) -> Floats:
        return (x - self.range[0]) / (self.range[1] - self.range[0])

    def at_place(self, places: Floats) -> Floats:
        return (self.range[0] + (self.range[1] - self.range[0]) * places).clip(*self.range)

    def position(self, x: Floats) -> Floats:
        return (self.scale.forward(x) - self._ends[0]) / (self._ends[1] - self._ends[0])

    def at_position(self, positions: Floats) -> Floats:
        return self.scale.inverse(self._ends[0] + (self._ends[1] - self._ends[0]) * positions)

    def sums(self, of_rows: Floats) -> Floats:
        return np.asarray(np.bincount(self.bin_of_row, of_rows), dtype=np.float64)

    def means(self, of_rows: Floats) -> Floats:
        return self.sums(self.row_weights * of_rows) / self.weights

    def residuals(self, y: Floats, coefficients: Floats) -> Floats:
        """Of each row from a spline, which is as good as straight within a bin."""
        slopes = self.spline(coefficients)(self.places, 1)
        return y - (self.matrix @ coefficients)[self.bin_of_row] - slopes[self.bin_of_row] * self._offsets

    def scatters(self, of_rows: Floats) -> Floats:
        """The weighted sum of squares within each bin."""
        return self.sums(self.row_weights * (of_rows - self.means(of_rows)[self.bin_of_row]) ** 2)

    def cosines(self, count: int) -> Floats:
        """A row for each of the slowest waves in the ranks of the predictor, at the bins."""
        ranks = (np.cumsum(self.counts) - self.counts / 2) / len(self.x)
        return np.cos(np.pi * ranks * np.arange(1, count + 1)[:, None])

    def slow_waves(self, weights: Floats) -> Floats:
        """The waves that a smoother could take for a curve, each with a mean of 0 under the bins' `weights`."""
        waves = self.cosines(5)
        return waves - (waves @ weights / weights.sum())[:, None]

    def spline(self, coefficients: Floats) -> BSpline:
        """A function of the place, which is NaN outside the range."""
        return BSpline.construct_fast(self.knots, coefficients, 3, extrapolate=False)

    def at(self, places: Floats) -> Floats:
        return self.spline(np.eye(len(self.abscissae)))(places)

    def grid(self, per_segment: int) -> Floats:
        """Places that are as close together as the knots are, times `per_segment`."""
        knots = self.knots[3:-3]
        return np.interp(np.arange(per_segment * (len(knots) - 1) + 1) / per_segment, np.arange(len(knots)), knots)


def _evening_scale(distinct: Floats) -> Asinh:
    """A scale on which the values are nearly as evenly spaced as on any: straight, the log, or else the straightest.

    Doses such as 0, 1, 10, 100 are a design and no sample, so however few they are, their spacing is not chance.
    """
    count = min(len(distinct), 17)
    marks = np.interp(np.arange(count) * ((len(distinct) - 1) / (count - 1)), np.arange(len(distinct)), distinct)
    median, spreads = (marks[count // 2] + marks[(count - 1) // 2]) / 2, _SPREADS * (marks[-1] - marks[0])
    centers = np.array([median, marks[0], marks[-1]])
    unevenness = _unevenness(np.arcsinh((marks - centers[:, None]) / spreads[..., None]))
    enough = _EVEN_ENOUGH * unevenness.min()
    straightest = (unevenness.min(axis=1) <= enough).argmax()
    if straightest and marks[0] > 1e-100 * marks[-1] > 0 and _unevenness(np.log(marks)) <= enough:
        return Asinh(0.0, 1e-9 * float(marks[0]))
    return Asinh(float(centers[unevenness[straightest].argmin()]), float(spreads[straightest, 0]))


def _unevenness(marks: Floats) -> Floats:
    return ((marks[..., 1:] - marks[..., :-1]) ** 2).sum(axis=-1) / (marks[..., -1] - marks[..., 0]) ** 2
