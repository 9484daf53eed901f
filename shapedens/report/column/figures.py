"""Whole pictures of densities of one column: on one axes, as ridges, or on a panel each.

`plot` and a report's figures both come from here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from shapedens.base.display import new_axes
from shapedens.base.errors import ShapedensError, match_name
from shapedens.densities.scales import Log
from shapedens.inference.bands.band import Band
from shapedens.inference.bands.bootstrap import confidence_band
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.axis import BY_AREA, Axis, axis_on, choose_axis
from shapedens.report.column.facts import DensityFacts, Facts
from shapedens.report.column.plot import draw_fit, draw_ridges, draw_survival
from shapedens.report.drawing import (
    COLOURS,
    facet_figure,
    label_axes,
    label_figure,
    legend,
    legend_above,
    line_styles,
    panels,
)
from shapedens.report.settings import PlotOptions
from shapedens.report.wording import joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_RIDGES = 200
_MOST_SQUEEZE = 60  # a shared axis is at most this many interquartile ranges of any group long


def plot(analysis: Analysis, ax: Axes | None, options: PlotOptions) -> Any:
    kinds = ["overlay", "ridge", "facet", "survival"] if analysis.subject.factors else ["line", "survival"]
    kind, everyone = match_name("kind", options.kind or kinds[0], kinds), range(len(analysis.fits))
    if kind == "facet":
        figure, columns = facet_figure(len(everyone), ax)
        return draw_panels(analysis, everyone, options, _bands(analysis, options), columns, figure)
    if kind == "ridge":
        options.allow("ridges", "logx", "line")
        if len(everyone) > _MOST_RIDGES:
            raise ShapedensError(f"kind='ridge' draws at most {_MOST_RIDGES} groups; got {len(everyone):,}.")
        if ax is None:
            ax = new_axes()
            ax.figure.set_figheight(max(ax.figure.get_figheight(), 0.16 * len(everyone)))  # type: ignore[union-attr]
        return ridges(analysis, everyone, options, ax)
    if kind == "survival":
        options.allow("a survival curve", "logx", "line")
        return survival(analysis, options, ax or new_axes())
    ax = overlay(analysis, options, _bands(analysis, options), ax or new_axes())
    if kind == "line" and not analysis.fits[0].sample.rows.is_exact and options.histogram is not False:
        _add_survival(analysis.facts[0], ax)
    return ax


def _add_survival(fit: Facts, ax: Axes) -> None:
    """Censored data are seen best in their survival curve, which gets a scale of its own on the right."""
    right = ax.twinx()
    draw_survival(
        right, fit, Axis(*ax.get_xlim()), {"color": COLOURS[2], "linewidth": 1.2, "label": "Estimated share above"}
    )
    right.set_ylabel("Share above", color=COLOURS[2])
    right.set_ylim(0, 1.05)
    ax.figure.sca(ax)
    legend(ax, first=right.lines, loc="upper right")


def survival(analysis: Analysis, options: PlotOptions, ax: Axes) -> Axes:
    subject, axis = analysis.subject, axis_for(ax, analysis.facts, options.logx)
    styles = line_styles(options.line, subject.keys, distinct=subject.several)
    labels = subject.labels if subject.factors else ["Estimate"]
    lines = [
        draw_survival(ax, fit, axis, {"label": label} | style)
        for fit, label, style in zip(analysis.facts, labels, styles, strict=True)
    ]
    label_axes(ax, axis.label(analysis.name, analysis.facts), "Share above", keep=True)
    legend(ax, subject.by, lines)
    return ax


def _bands(analysis: Analysis, options: PlotOptions) -> Mapping[int, Band]:
    if isinstance(options.band, Band):
        if analysis.subject.several:
            raise ShapedensError("For groups, band must be True or a level; got one fit's Band.")
        return {0: options.band}
    if options.band is None or options.band is False:
        return {}
    level = analysis.settings.level if options.band is True else options.band
    curves = {j: fit.estimate for j, fit in enumerate(analysis.facts) if fit.has_curve}
    return {j: confidence_band(fit, level, **analysis.settings.resampling) for j, fit in curves.items()}


def axis_for(ax: Axes, fits: Sequence[DensityFacts], logx: bool | None) -> Axis:
    """Axes that the user has scaled or drawn on keep their scale, unless `logx` says otherwise."""
    if logx is None and ax.get_xscale() == "log":
        return replace(axis_on(Log(), fits), by_area=ax.get_ylabel() == BY_AREA)
    is_settled = logx is None and (ax.has_data() or ax.get_xscale() != "linear")
    axis = choose_axis(fits, False if is_settled else logx)
    if not axis.is_linear:
        axis.set_scale(ax)
    elif logx is not None:
        ax.set_xscale("linear")
    return axis


def _names(analysis: Analysis, page: range) -> list[str]:
    """The groups' labels, each with its atoms."""
    pairs = [
        (analysis.subject.labels[j], analysis.facts[j].atom_names * (not analysis.facts[j].has_bars)) for j in page
    ]
    return [f"{label} ({joined(atoms, 3)})" if atoms else label for label, atoms in pairs]


def overlay(analysis: Analysis, options: PlotOptions, bands: Mapping[int, Band], ax: Axes) -> Axes:
    subject, fits = analysis.subject, analysis.facts
    earlier = sum(line.get_gid() == "estimate" for line in ax.lines)
    alone = not (subject.factors or earlier)
    if options.histogram is None and (ax.patches or ax.collections):  # ours would hide the user's
        options = replace(options, histogram=False)
    axis = axis_for(ax, fits, options.logx)
    styles = line_styles(options.line, subject.keys, earlier, distinct=not alone)
    if subject.factors:
        names = _names(analysis, range(len(fits)))
        styles = [{"label": name} | style for name, style in zip(names, styles, strict=True)]
    elif earlier:
        styles = [{"label": f"Estimate {earlier + 1}"} | styles[0]]
    for j, (fit, style) in enumerate(zip(fits, styles, strict=True)):
        draw_fit(ax, fit, axis, replace(options, band=bands.get(j)), style, alone, (j, len(fits))).set_gid("estimate")
    if not analysis.has_curves:
        ax.set(ylim=(0, 1), ylabel="Probability")
    label_axes(ax, axis.label(analysis.name, fits), axis.ylabel, keep=True)
    legend(ax, subject.by, [line for line in ax.lines if line.get_gid() == "estimate"])
    return ax


def ridges(analysis: Analysis, page: range, options: PlotOptions, ax: Axes) -> Axes:
    fits = analysis.facts[: page.stop]
    axis = axis_for(ax, fits, options.logx)
    draw_ridges(ax, fits, _names(analysis, page), axis, line_styles(options.line, analysis.subject.keys)[: page.stop])
    label_axes(ax, axis.label(analysis.name, fits), analysis.subject.by, keep=True)
    return ax


def draw_panels(
    analysis: Analysis, page: range, options: PlotOptions, bands: Mapping[int, Band], columns: int, figure: Any
) -> Any:
    """The panels share their axes, unless that would squeeze some group into a spike."""
    fits, subject = [analysis.facts[j] for j in page], analysis.subject
    common, styles = choose_axis(fits, options.logx), line_styles(options.line, subject.keys)
    spreads = [common.scale.forward(fit.bulk[::2].clip(common.low)) @ [-1, 1] for fit in fits]
    shared = bool(common.ends @ [-1, 1] < _MOST_SQUEEZE * min(spreads)) or len(fits) == 1
    axes = panels(figure, subject.by, [subject.labels[j] for j in page], columns, shared)
    for ax, fit, j in zip(axes, fits, page, strict=True):
        axis = common if shared else replace(axis_on(common.scale, [fit]), by_area=common.by_area)
        axis.set_scale(ax, most_ticks=max(9 // columns, 4))
        draw_fit(ax, fit, axis, replace(options, band=bands.get(j)), styles[j], alone=True)
        ax.locator_params("y", nbins=4)
    label_figure(figure, common.label(analysis.name, fits), common.ylabel)
    legend_above(figure, *axes)
    return axes


def main_figure(analysis: Analysis, figure: Any) -> None:
    """The densities of a few groups, or one with its band and data. Censored data get their survival curves too."""
    several, fits = analysis.subject.several, analysis.facts
    is_censored = not all(fit.sample.rows.is_exact for fit in fits)
    ax, *beside = figure.subplots(1, 1 + is_censored, squeeze=False)[0]
    overlay(analysis, PlotOptions(kde=False), {} if several else analysis.bands, ax)
    for other in beside:
        survival(analysis, PlotOptions(), other)
    if not several:
        ax.get_legend().remove()
        legend_above(figure, ax)
