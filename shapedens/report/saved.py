"""The plot of a saved result: its curves, with no data behind them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Floats, Range
from shapedens.base.display import group_label, new_axes
from shapedens.base.errors import ShapedensError, match_name
from shapedens.inference.regression.centiles import USUAL_LEVELS
from shapedens.report.column.facts import DensityFacts
from shapedens.report.column.figures import axis_for
from shapedens.report.column.plot import draw_estimate
from shapedens.report.drawing import ESTIMATE, facet_figure, label_axes, label_figure, legend, line_styles, panels
from shapedens.report.joint_facts import JointDensityFacts
from shapedens.report.plot_joint import draw_regions
from shapedens.report.predictor import PredictorAxis, draw_centiles
from shapedens.report.settings import PlotOptions
from shapedens.storage.records import ChartRecord, CurveRecord, FitRecord, Kept

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Drawn = tuple[list[Any], Sequence[str]]  # a line for each record, and the labels of the two axes
Styles = Sequence[dict[str, Any]]


def plot_saved(kept: Kept, ax: Axes | None, options: PlotOptions) -> Any:
    options.allow("a saved result, which has no rows", "logx", "line")
    first, by, labels = kept.records[0], " and ".join(kept.factors), list(map(group_label, kept.keys))
    is_crowded = isinstance(first, ChartRecord) or (isinstance(first, FitRecord) and first.density.dim > 1)
    usual = "facet" if is_crowded and len(labels) > 1 and ax is None else "overlay"
    kinds = ["overlay", "facet", "line", "contour", "chart"]
    if match_name("kind, for a saved result,", options.kind or usual, kinds) == "facet":
        figure, columns = facet_figure(len(labels), ax)
        axes = panels(figure, by, labels, columns)
        for panel, record, style in zip(axes, kept.records, line_styles(options.line, kept.keys), strict=True):
            names = _draw(record, [record], panel, [style], options.logx)[1]
        label_figure(figure, *names)
        return axes
    ax, styles = ax or new_axes(), line_styles(options.line, kept.keys, distinct=bool(by))
    styles = [{"label": label if by else "Estimate"} | style for label, style in zip(labels, styles, strict=True)]
    lines, names = _draw(first, kept.records, ax, styles, options.logx)
    label_axes(ax, names[0], names[1], keep=True)
    legend(ax, by, lines)
    return ax


@singledispatch
def _draw(first: Any, records: Sequence[Any], ax: Axes, styles: Styles, logx: bool | None) -> Drawn:
    if first.density.dim > 2:
        raise ShapedensError(f"plot takes a density of one or two columns; this one has {first.density.dim}.")
    if first.density.dim == 2:
        for facts in (JointDensityFacts(record.density) for record in records):
            draw_regions(ax, facts, facts.extent.T + np.ptp(facts.extent, axis=0)[:, None] * [-0.15, 0.15])
        return [], first.names
    fits = [DensityFacts(record.density, record.observed_range) for record in records]
    axis, count = axis_for(ax, fits, logx), len(fits)
    lines = [draw_estimate(ax, fits[j], axis, styles[j], count == 1, (j, count)) for j in range(count)]
    return lines, (first.names[0], axis.ylabel)


@_draw.register(CurveRecord)
def _(first: CurveRecord, records: Sequence[Any], ax: Axes, styles: Styles, logx: bool | None) -> Drawn:
    curves = [record.curve for record in records]
    places = _places(ax, curves, logx)
    lines = [ax.plot(x, f(x), **ESTIMATE | style)[0] for x, f, style in zip(places, curves, styles, strict=True)]
    return lines, first.names


@_draw.register(ChartRecord)
def _(first: ChartRecord, records: Sequence[Any], ax: Axes, styles: Styles, logx: bool | None) -> Drawn:
    charts = [record.centiles for record in records]
    lines = [
        draw_centiles(ax, x, chart.ppf(USUAL_LEVELS[:, None], x), USUAL_LEVELS, ESTIMATE | {"label": None} | style)
        for x, chart, style in zip(_places(ax, charts, logx), charts, styles, strict=True)
    ]
    return lines, first.names


def _places(ax: Axes, splines: Sequence[Any], logx: bool | None) -> list[Floats]:
    """Several to each knot, which lie where the rows did. They set the axis's scale."""

    def between(knots: Floats, span: Range) -> Floats:
        places = np.interp(np.linspace(3, len(knots) - 4, 8 * len(knots)), np.arange(len(knots)), knots)
        return (span[0] + (span[1] - span[0]) * places).clip(*span)

    places = [between(spline.knots, spline.range) for spline in splines]
    PredictorAxis(np.concatenate(places)).set_scale(ax, bool(logx) if ax.has_data() else logx)
    return places
