"""A regression curve: a cubic spline over the range of the predictor, and NaN outside it."""

from dataclasses import dataclass
from functools import cached_property

from scipy.interpolate import BSpline

from shapedens.base.arrays import ANYWHERE, Floats, Range


@dataclass(frozen=True, eq=False)
class MeanCurve:
    """origin + unit · spline(place), where a *place* runs from 0 to 1 over the `range`."""

    range: Range
    knots: Floats
    coefficients: Floats
    origin: float
    unit: float
    bounds: Range = ANYWHERE

    @cached_property
    def _spline(self) -> BSpline:
        return BSpline.construct_fast(self.knots, self.coefficients, 3, extrapolate=False)

    def _place(self, x: Floats) -> Floats:
        return (x - self.range[0]) / (self.range[1] - self.range[0])

    def __call__(self, x: Floats) -> Floats:
        return self.at_places(self._place(x))

    def at_places(self, places: Floats) -> Floats:
        return (self.origin + self.unit * self._spline(places)).clip(*self.bounds)

    def derivative(self, x: Floats) -> Floats:
        return self._spline(self._place(x), 1) * self.unit / (self.range[1] - self.range[0])
