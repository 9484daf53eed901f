"""A cubic B-spline basis for the predictor, and the data pooled into narrow bins along it.

The knots are evenly spaced on a scale that evens out the predictor, so a skewed one gets them where its values are.
They are mapped back, and the spline is a cubic in the predictor's own units, where the shape is to hold. Rows in one
bin are replaced by their sums, so nothing after this grows with their number.
"""

import numpy as np
from scipy.interpolate import BSpline

from shapedens.base.arrays import Floats
from shapedens.base.errors import TooLittleData
from shapedens.data.points import WeightedPoints
from shapedens.data.sampling.totals import Totals
from shapedens.densities.scales import Asinh

FEWEST_PLACES = 3
_BINS_PER_SEGMENT = 16
_SPREADS = 2.0 ** np.arange(4, -40, -1.0)[:, None]  # of a scale, as shares of the range
_EVEN_ENOUGH = 1.3  # times the least sum of squared gaps


class DesignMatrix:
    """Places run from 0 to 1 over the predictor's range. Responses are measured from `mean`, in units of `spread`."""

    def __init__(self, sample: WeightedPoints, predictor: str) -> None:
        x, y = sample.values.T
        self.row_weights = w = np.ones(len(x)) if sample.weights is None else sample.weights
        self.size, distinct = len(x), np.unique(x)
        _require_places(len(distinct), predictor)
        self.range, scale = (float(distinct[0]), float(distinct[-1])), _evening_scale(distinct)
        segments = min(round(24 * max(self.size / 1000, 1) ** (1 / 4)), 80)
        first, last = scale.forward(distinct[[0, -1]]).tolist()
        even = np.concatenate((np.zeros(3), np.linspace(0, 1, segments + 1), np.ones(3)))
        self.knots = self.place(scale.inverse(first + (last - first) * even))
        self.knots[:4], self.knots[-4:] = 0, 1
        # Where each coefficient acts (Greville's abscissae): as a place, and as a share of the fitted scale.
        self.abscissae, self.ranks = ((t[1:-3] + t[2:-2] + t[3:-1]) / 3 for t in (self.knots, even))

        bins = np.rint((scale.forward(x) - first) * (segments * _BINS_PER_SEGMENT / (last - first))).astype(np.int64)
        counts = np.bincount(bins)
        self.bin_of_row = (np.cumsum(counts > 0) - 1)[bins]
        self.totals = Totals.of_weights(w).pooled(self.bin_of_row)
        self.counts, self.weights = self.totals.counts, self.totals.masses
        _require_places(len(self.counts), predictor)
        self.mean = float(np.sum(w * y) / self.size)
        self.spread = float(np.abs(y - self.mean).max()) or 1.0
        self.responses = (y - self.mean) / self.spread
        self.places = (self.bin_sums(w * self.place(x)) / self.weights).clip(0, 1)
        self.basis, self.sums = self.basis_at(self.places), self.bin_sums(w * self.responses)
        self.gram, self.moments = (self.basis.T * self.weights) @ self.basis, self.sums @ self.basis
        self.sum_of_squares = float(np.sum(w * self.responses**2))

    def place(self, x: Floats) -> Floats:
        return (x - self.range[0]) / (self.range[1] - self.range[0])

    def bin_sums(self, of_rows: Floats) -> Floats:
        return np.asarray(np.bincount(self.bin_of_row, of_rows), dtype=np.float64)

    def spline(self, coefficients: Floats) -> BSpline:
        """A function of the place, which is NaN outside the range."""
        return BSpline.construct_fast(self.knots, coefficients, 3, extrapolate=False)

    def basis_at(self, places: Floats) -> Floats:
        return self.spline(np.eye(len(self.abscissae)))(places)

    def grid(self, per_segment: int) -> Floats:
        """Places that are as close together as the knots are, times `per_segment`."""
        knots = self.knots[3:-3]
        return np.interp(np.arange(per_segment * (len(knots) - 1) + 1) / per_segment, np.arange(len(knots)), knots)


def _evening_scale(distinct: Floats) -> Asinh:
    """The straightest scale on which the values are nearly as evenly spaced as on any, centred at an end or the median.

    Doses such as 0, 1, 10, 100 are a design and no sample, so however few they are, their spacing is not chance.
    """
    steps = np.linspace(0, len(distinct) - 1, min(len(distinct), 17))
    marks = np.interp(steps, np.arange(len(distinct)), distinct)
    median = (marks[len(marks) // 2] + marks[(len(marks) - 1) // 2]) / 2
    centers, spreads = np.array([median, marks[0], marks[-1]]), _SPREADS * (marks[-1] - marks[0])
    gaps = np.diff(np.arcsinh((marks - centers[:, None]) / spreads[..., None]))
    unevenness = (gaps**2).sum(axis=2) / gaps.sum(axis=2) ** 2
    straightest = (unevenness.min(axis=1) <= _EVEN_ENOUGH * unevenness.min()).argmax()
    return Asinh(float(centers[unevenness[straightest].argmin()]), float(spreads[straightest, 0]))


def _require_places(count: int, predictor: str) -> None:
    if count < FEWEST_PLACES:
        raise TooLittleData(
            f"A curve needs at least {FEWEST_PLACES} distinct values of {predictor!r}, not too close together; "
            f"got {count}."
        )
