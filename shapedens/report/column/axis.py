"""The axis on which a column is drawn: the stretch that it shows, and its scale.

A linear axis stops short of far outliers, and its label owns up to them. Strongly skewed data get a logarithmic
axis instead, with a linear stretch at its start if they hold zeros. Heights there are still the density's,
unless that would flatten a quartile out of sight.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.base.errors import ShapedensError
from shapedens.densities.scales import IDENTITY, Asinh, Log, Scale
from shapedens.report.column.facts import DensityFacts, Facts
from shapedens.report.wording import as_recorded, counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RESOLUTION = 600
MOST_BARS = 120
BY_AREA = "Share per tenfold range"
_VISIBLE = 0.03  # of the greatest height
_FENCE = 10  # interquartile ranges beyond the quartiles, on the axis's scale
# Strong skew: the central 95% reaches this many times further above the median than below it, and spans this factor.
_SKEW = 7


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    scale: Scale = IDENTITY
    by_area: bool = False  # heights are per tenfold range, so that areas on a logarithmic axis are shares
    has_bars: bool = False

    @property
    def ylabel(self) -> str:
        return BY_AREA if self.by_area else "Probability" if self.has_bars else "Density"

    def stretch(self, places: Floats) -> Floats | float:
        """The factor from a density to its height in the drawing."""
        return math.log(10) * np.exp(-self.scale.log_jacobian(places)) if self.by_area else 1.0

    @property
    def is_linear(self) -> bool:
        return self.scale == IDENTITY

    @property
    def ends(self) -> Floats:
        """On the scale."""
        return self.scale.forward(np.array([self.low, self.high]))

    def grid(self, count: int = RESOLUTION) -> Floats:
        return np.r_[self.low, self.scale.inverse(np.linspace(self.ends[0], self.ends[1], count)[1:-1]), self.high]

    def holds(self, values: Floats) -> Mask:
        return (values >= self.low) & (values <= self.high)

    def thinned(self, values: Floats) -> Ints:
        """The positions of values on the axis, keeping the last of any that would be drawn on the same spot."""
        inside, spots = np.flatnonzero(self.holds(values)), np.full(RESOLUTION + 1, -1)
        spots[np.interp(self.scale.forward(values[inside]), self.ends, [0, RESOLUTION]).astype(np.int64)] = inside
        return spots[spots >= 0]

    def label(self, name: str, fits: Sequence[Facts]) -> str:
        """The variable's name, and the values that are left out."""
        values = np.concatenate([fit.sample.rows.values for fit in fits])
        counts = np.concatenate([fit.counts for fit in fits])
        sides = [(values < self.low, "down", values.min()), (values > self.high, "up", values.max())]
        parts = [
            f"{counted(round(counts[out].sum()), 'value')} {way} to {as_recorded(float(f'{end:.4g}'))}"
            for out, way, end in sides
            if out.any()
        ]
        left_out = ",\nand ".join(parts)
        return f"{name}\n(beyond the axis: {left_out})" if parts else name

    def set_scale(self, ax: Axes, side: str = "x", most_ticks: int = 9) -> None:
        from matplotlib import ticker

        axis, scale = getattr(ax, f"{side}axis"), self.scale
        if self.is_linear:
            ax.locator_params(side, nbins=most_ticks)  # type: ignore[arg-type]
            return
        if isinstance(scale, Asinh):
            getattr(ax, f"set_{side}scale")("function", functions=(scale.forward, scale.inverse))
            axis.set_major_locator(ticker.FixedLocator(self._round_places(scale, most_ticks)))
        else:
            getattr(ax, f"set_{side}scale")("log")
            axis.set_minor_locator(ticker.NullLocator())  # they cost more to draw than all the rest
            if (decades := math.log10(self.high / self.low)) > 5:
                return  # matplotlib's powers of ten are shorter
            multiples = (1, 2, 5) if 3 * decades <= most_ticks else (1,)
            axis.set_major_locator(ticker.LogLocator(subs=multiples, numticks=most_ticks + 2))
        axis.set_major_formatter(ticker.FuncFormatter(lambda x, _: as_recorded(x) if abs(x) < 1e7 else f"{x:.4g}"))

    def _round_places(self, scale: Asinh, most: int) -> list[float]:
        """Ticks at round distances from a round place near the scale's centre: the roundest that leave room."""
        first, last = math.floor(math.log10(scale.spread)), math.ceil(math.log10(self.high - self.low))
        origin, room = round(scale.center, -first - 1), np.ptp(self.ends) / (most + 1)
        distances = np.outer([1, 5, 2], 10.0 ** np.arange(last, first - 1, -1)).ravel()
        places, ticks = origin + np.r_[0, np.outer(distances, [1, -1]).ravel()], np.empty(0)
        for place in places[self.holds(places)]:
            if np.all(np.abs(scale.forward(ticks) - scale.forward(place)) >= room):
                ticks = np.append(ticks, place)
        return sorted(ticks)


def choose_axis(fits: Sequence[DensityFacts], logx: bool | None = None) -> Axis:
    least = min(fit.ordered[0] for fit in fits)
    if logx and least < 0:
        raise ShapedensError(f"logx needs values that are not negative; got one of {least:g}.")
    if not (least >= 0 and _is_skewed(fits) if logx is None else logx):
        return axis_on(IDENTITY, fits)
    if any(fit.has_bars for fit in fits):
        return _long_axis_of_bars(fits)
    positive = np.concatenate([fit.ordered[fit.ordered > 0] for fit in fits])
    axis = axis_on(Log() if least > 0 else Asinh(0.0, float(np.quantile(positive, 0.02))), fits)
    heights = np.array([fit.curve.pdf(np.r_[fit.bulk, fit.curve.mode]) for fit in fits if fit.has_curve])
    return replace(axis, by_area=logx is None and heights.size > 0 and heights.min() < _VISIBLE * heights.max())


def _long_axis_of_bars(fits: Sequence[DensityFacts]) -> Axis:
    least, greatest = np.sort([fit.ordered[[0, -1]] for fit in fits], axis=None)[[0, -1]]
    tops = np.array([fit.curve.pdf_or_pmf(np.r_[fit.bulk.round(), fit.curve.mode]) for fit in fits if fit.has_curve])
    by_area = bool(tops.min() < _VISIBLE * tops.max())
    return Axis(least - 0.6, 1.1 * greatest, Asinh(0.0, 1.0), by_area, has_bars=True)


def _is_skewed(fits: Sequence[DensityFacts]) -> bool:
    """Whether the typical fit is strongly skewed, or the fits together are."""
    if not (fits := [fit for fit in fits if fit.has_curve]):
        return False
    low, median, high = np.array([fit.curve.ppf([0.025, 0.5, 0.975]) for fit in fits]).T
    high = np.minimum(high, [fit.ordered[-1] for fit in fits])
    if fits[0].has_bars and high.max() < MOST_BARS / 2:
        return False
    typical = np.mean((high - median > _SKEW * (median - low)) & (high > _SKEW * low)) >= 0.5
    return bool(typical or high.max() > _SKEW**2 * high.min())


def axis_on(scale: Scale, fits: Sequence[DensityFacts]) -> Axis:
    """All the data and nearly all of the curve, as far as the fences."""
    ends = []
    for fit in fits:
        values = fit.ordered[fit.ordered > scale.floor]
        low, high = scale.forward(fit.bulk[::2].clip(values[0]))
        fences = scale.inverse(np.array([low - _FENCE * (high - low), high + _FENCE * (high - low)]))
        if fit.has_bars and scale == IDENTITY:
            fences += MOST_BARS / 8 * np.array([-1, 1])
        inside = values[(values >= fences[0]) & (values <= fences[1])]
        tails = inside[[0, -1]] if len(inside) else fences
        ends += [*tails, *fit.atoms.points[fit.atoms.points == 0]]
        if scale == IDENTITY:  # the curve's tails too, but a long and empty one is cut sooner
            far, near = fit.curve.ppf([[0.001, 0.999], [0.01, 0.99]])
            tails = np.r_[far.clip(*(tails + 0.1 * np.ptp(tails) * np.array([-1, 1]))), near]
            ends += [*tails.clip(*fit.observed_range).clip(*fences)]
    low, high = scale.forward(np.sort([end for end in ends if end > scale.floor])[[0, -1]])
    if (has_bars := any(fit.has_bars for fit in fits)) and scale == IDENTITY:
        return Axis(np.ceil(low) - 0.6, np.floor(high) + 0.6, has_bars=True)
    low, high = scale.inverse(np.array([low - 0.03 * (high - low), high + 0.03 * (high - low)]))
    return Axis(low, high, scale, has_bars=has_bars)


def whole_axis(fit: Facts, values: Floats) -> Axis:
    """An axis that leaves none of the `values` out. Far outliers are drawn nearer."""
    usual, low, high = choose_axis([fit]), values.min(), values.max()
    if low > 0 and not usual.is_linear:
        return Axis(low, high, Log())
    first, median, third = fit.bulk
    is_near = usual.is_linear and high - low < 2 * _FENCE * (third - first)
    return Axis(low, high, IDENTITY if is_near else Asinh(median, third - first))
