"""The axis of a predictor, for curves and for centile charts: its scale, its digits, and the places that get a row."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.report.wording import Ruler, percent, round_places

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 1500
_MOST_LEVELS = 12  # distinct values that each get a row
_SKEWED = 0.1  # values that are never negative, with their median this near the least, get a log axis


@dataclass(frozen=True, eq=False)
class PredictorAxis:
    values: Floats

    @cached_property
    def is_skewed(self) -> bool:
        low, median, high = np.quantile(self.values, [0, 0.5, 1])
        return bool(low >= 0 and median - low < _SKEWED * (high - low))

    @cached_property
    def ruler(self) -> Ruler:
        floor = 0.0 if self.is_skewed else -math.inf
        return Ruler(4 * float(self.values.std()) or 1.0, float(self.values.mean()), floor)

    @cached_property
    def places(self) -> Floats:
        """Each value or, if those are many, a few places."""
        if len(levels := np.unique(self.values)) <= _MOST_LEVELS:
            return levels
        if self.is_skewed:
            return np.unique(np.quantile(self.values, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], method="nearest"))
        return round_places(levels[0], levels[-1], 9)

    def set_scale(self, ax: Axes, logx: bool | None) -> None:
        """A logarithmic axis has a linear stretch at its start if there are zeros, as for a control's dose."""
        if not (self.is_skewed if logx is None else logx):
            return
        x = self.values
        if x.min() < 0:
            raise ShapedensError(f"logx needs values that are not negative; got one of {x.min():g}.")
        if x.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(np.quantile(x[x > 0], 0.02))), linscale=0.5)
            ax.autoscale_view()


def draw_centiles(ax: Axes, x: Floats, curves: Floats, levels: Floats, style: dict[str, Any]) -> Any:
    """Gives the line nearest the median, which is thick. Those that have room are named at their right ends."""
    middle, taken = np.abs(levels - 0.5).argmin(), list[float]()
    thin = style | {"label": None, "linewidth": style["linewidth"] / 2}
    lines = [
        ax.plot(x, curve, **style if level == 0.5 else thin)[0] for level, curve in zip(levels, curves, strict=True)
    ]
    for j in np.argsort(-np.abs(levels - 0.5) - (levels == 0.5), kind="stable"):
        if all(abs(curves[j, -1] - other) > 0.04 * ax.dataLim.height for other in taken):
            taken.append(curves[j, -1])
            place: dict[str, Any] = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
            ax.annotate(percent(levels[j]), (x[-1], taken[-1]), color=style["color"], fontsize="x-small", **place)
    return lines[middle]
