"""The presenter of centile charts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.special import ndtr, ndtri

from shapedens.base.arrays import Floats
from shapedens.base.display import new_axes
from shapedens.base.errors import match_name
from shapedens.estimation.charts import ChartEstimate
from shapedens.inference.intervals.extrapolation import is_beyond_ranks
from shapedens.inference.regression.centiles import USUAL_LEVELS, Agreement, agreement, centile_limits, level_ranges
from shapedens.report.blocks import Blocks, Figure, Text, notes
from shapedens.report.drawing import (
    COLOURS,
    DOTS,
    ESTIMATE,
    GREY,
    PALE,
    facet_figure,
    label_axes,
    label_figure,
    legend,
    line_styles,
    panels,
)
from shapedens.report.predictor import MOST_DOTS, PredictorAxis, draw_centiles
from shapedens.report.presenter import Contents, Presenter, method_texts
from shapedens.report.settings import PlotOptions
from shapedens.report.tables import Finding, TextTable
from shapedens.report.wording import Ruler, counted, in_full, joined, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DESCRIBED = 4  # groups that get sentences and tables of their own in a summary
_WORM_SCORES = np.linspace(-3, 3, 61)


class ChartPresenter(Presenter[ChartEstimate]):
    can_answer = ("quantile",)

    @cached_property
    def names(self) -> tuple[str, str]:
        first = self.fits[0]
        return first.predictor if self.settings.xlabel is None else self.name, first.sample.name

    @property
    def title(self) -> str:
        return self.subject.titled(f"Centiles of {self.names[1]} against {self.names[0]}")

    @property
    def shape(self) -> str:
        return f"unimodal at each value of {self.names[0]}" if self.imposes_shape else "of any shape"

    @property
    def imposes_shape(self) -> bool:
        return self.fits[0].is_unimodal

    @property
    def contents(self) -> Contents:
        own = {
            "estimate": ("The chart", self._chart_section),
            "comparison": ("Confidence intervals", self._limits_section),
        }
        return {**super().contents, **own, "fit": ("The fit", self._fit_section)}

    @cached_property
    def _levels(self) -> Floats:
        return np.array(self.settings.quantiles or USUAL_LEVELS)

    @cached_property
    def _axis(self) -> PredictorAxis:
        return PredictorAxis(np.concatenate([fit.x for fit in self.fits]))

    @cached_property
    def _rulers(self) -> tuple[Ruler, Ruler]:
        """For the predictor, which has no decimals where its places need none, and for the response."""
        response = self.finest(Ruler.of_sample(fit.sample) for fit in self.fits)
        return replace(self._axis.ruler, is_discrete=True), replace(response, spread=4 * response.spread)

    @cached_property
    def _ranges(self) -> list[Floats]:
        return list(map(level_ranges, self.fits))

    @cached_property
    def _agreements(self) -> list[Agreement]:
        return [agreement(fit, ranges, USUAL_LEVELS) for fit, ranges in zip(self.fits, self._ranges, strict=True)]

    def _span(self, ends: Sequence[float] | Floats) -> str:
        return " to ".join(dict.fromkeys(map(self._rulers[0], ends)))

    def findings(self) -> Iterator[Finding]:
        if len(self.fits) > _MOST_DESCRIBED:
            yield Finding(f"Each of {counted(len(self.fits), 'group')} by {self.subject.by} has a chart of its own.")
        else:
            yield from map(Finding, map(self._description, range(len(self.fits))))
        if not (misfits := [j for j, found in enumerate(self._agreements) if found.misfits.max() > 1]):
            yield Finding(
                f"Over the range of {self.names[0]}, the rows fall below each centile about as often as they should."
            )
            return
        found = self._agreements[worst := max(misfits, key=lambda j: self._agreements[j].misfits.max())]
        row, column = np.unravel_index(found.misfits.argmax(), found.shares.shape)
        yield Finding(
            f"The chart does not fit everywhere{self.subject.where(misfits)}. For {self.names[0]} of "
            f"{self._span(found.ranges[row])}{self.subject.where([worst]) * (len(misfits) > 1)}, "
            f"{percent(found.shares[row, column])} of the rows lie below the {percent(found.levels[column])} centile.",
            caution=True,
        )

    def _description(self, position: int) -> str:
        fit, (x, y) = self.fits[position], self._rulers
        ends, medians = (places := self._places(fit))[[0, -1]], fit.centiles.ppf(np.array(0.5), places)
        peak = f" The median is highest near {x(places[medians.argmax()])}, at {y(medians.max())}."
        levels = [level for level in self.settings.quantiles if level != 0.5] or [0.03, 0.97]
        named = [f"{in_full(level)} centile{self._mark(fit, level)}" for level in levels]
        order = [*zip(named, levels, strict=True)]
        order.insert(len(order) if self.settings.quantiles else 0, ("median", 0.5))
        changes = [
            f"the {name} {'goes ' * (j == 0)}from {' to '.join(map(y, fit.centiles.ppf(np.array(level), ends)))}"
            for j, (name, level) in enumerate(order)
        ]
        text = f"As {self.names[0]} goes from {self._span(ends)}{self.subject.where([position])}, {joined(changes)}."
        return text + peak * (y(medians.max()) not in map(y, medians[[0, -1]]))

    def _mark(self, fit: ChartEstimate, level: float) -> str:
        return " (an extrapolation)" * bool(is_beyond_ranks(level, fit.sample.nobs))

    def _headings(self, fit: ChartEstimate, levels: Floats) -> list[str]:
        return [self.names[0], *(in_full(level) + self._mark(fit, level) for level in levels)]

    def _places(self, fit: ChartEstimate) -> Floats:
        places, (low, high) = self._axis.places, fit.centiles.range
        inside = places[(places >= low) & (places <= high)]
        return inside if len(inside) > 2 else PredictorAxis(fit.x).places

    def numbers(self) -> Iterator[dict[str, Any]]:
        for fit in self.fits:
            (low, high), medians = fit.centiles.range, fit.centiles.ppf(np.array(0.5), np.array(fit.centiles.range))
            yield {"nobs": fit.sample.nobs, "x_min": low, "x_max": high, "y_first": medians[0], "y_last": medians[1]}

    def _centile_table(self, position: int) -> TextTable:
        fit, (x, y) = self.fits[position], self._rulers
        places = self._places(fit)
        rows = [[x(at), *map(y, fit.centiles.ppf(self._levels, np.array(at)))] for at in places]
        caption = f"Centiles of {self.names[1]}{self.subject.where([position])}"
        return TextTable(caption, self._headings(fit, self._levels), rows)

    def _agreement_table(self, position: int) -> TextTable:
        found = self._agreements[position]
        rows = [
            [self._span(ends), f"{count:,}", *(f"{100 * share:.1f}" for share in shares)]
            for ends, count, shares in zip(found.ranges, np.bincount(found.member), found.shares, strict=True)
        ]
        caption = f"The percentage of the rows below each centile{self.subject.where([position])}"
        return TextTable(caption, [self.names[0], "n", *map(percent, found.levels)], rows)

    def overview(self) -> dict[str, str]:
        trends = {fit.trend.description for fit in self.fits}
        return super().overview() | {"Median": " or ".join(sorted(trends))}

    def summary_tables(self) -> Sequence[TextTable]:
        described = range(len(self.fits) if len(self.fits) <= _MOST_DESCRIBED else 0)
        overview = TextTable("The data", None, list(self.overview().items()))
        return [overview, *map(self._centile_table, described), *map(self._agreement_table, described)]

    def summary_notes(self) -> Sequence[str]:
        def remarks(fit: ChartEstimate) -> Iterator[str]:
            for atom, _ in (fit.centiles.floor, fit.centiles.cap):
                if math.isfinite(atom):
                    yield f"Many values are {atom:g}, which is a point mass: a centile that reaches it stays there."
            if not fit.sample.rows.is_exact:
                yield "Some values are known only within limits. A centile beyond those is an extrapolation."

        return self.subject.merged(map(remarks, self.fits))

    def method_paragraphs(self) -> Sequence[str]:
        texts = method_texts()["centiles"]
        return [" ".join([texts["splines"], texts["shape"] * self.imposes_shape]), texts["intervals"]]

    def plot(self, ax: Axes | None, options: PlotOptions) -> Any:
        kind = match_name("kind", options.kind or "chart", ["chart", "worm"])
        options.allow(f"kind={kind!r}", *("band", "logx", "line") * (kind == "chart"))
        if self.subject.several and ax is None:
            return self._draw_panels(kind, range(len(self.fits)), options, *facet_figure(len(self.fits), None))
        ax = ax or new_axes()
        styles = line_styles(options.line, self.subject.keys, distinct=self.subject.several)
        for position, style in enumerate(styles):
            self._draw(kind, ax, position, options, style)
        label_axes(ax, *self._labels(kind), keep=True)
        if self.subject.several and kind == "chart":
            legend(ax, self.subject.by)
        return ax

    def _labels(self, kind: str) -> tuple[str, str]:
        return self.names if kind == "chart" else ("Normal z-score", "Deviation")

    def _draw_panels(self, kind: str, page: range, options: PlotOptions, figure: Any, columns: int) -> Any:
        axes = panels(figure, self.subject.by, [self.subject.labels[j] for j in page], columns, shared=True)
        styles = line_styles(options.line, self.subject.keys)
        for ax, position in zip(axes, page, strict=True):
            self._draw(kind, ax, position, options, styles[position])
        label_axes(axes[0], *self._labels(kind)) if len(axes) == 1 else label_figure(figure, *self._labels(kind))
        return axes

    def _draw(self, kind: str, ax: Axes, position: int, options: PlotOptions, style: dict[str, Any]) -> None:
        if kind == "worm":
            self._draw_worms(ax, position)
            return
        fit, style = self.fits[position], ESTIMATE | style
        x = fit.fit.basis.at_place(fit.fit.basis.grid(8))
        curves = fit.centiles.ppf(self._levels[:, None], x)
        if options.band:
            level = self.settings.level if options.band is True else cast(float, options.band)
            for lower, upper in centile_limits(fit, self._levels[[0, -1]], x, level).transpose(2, 0, 1):
                ax.fill_between(x, lower, upper, color=style["color"], alpha=0.15, linewidth=0)
        shown, y = slice(None, None, 1 + len(fit.x) // MOST_DOTS), fit.sample.rows.values
        is_seen = np.abs(y[shown] - np.median(curves)) < 3 * np.ptp(curves)  # a wild value would flatten the chart
        dots: dict[str, Any] = DOTS | {"color": GREY, "alpha": 0.7 if len(y) < 200 else 0.35}
        ax.plot(fit.x[shown][is_seen], y[shown][is_seen], **dots)
        self._axis.set_scale(ax, options.logx)
        draw_centiles(ax, x, curves, self._levels, {"label": self.subject.labels[position]} | style)

    def _draw_worms(self, ax: Axes, position: int) -> None:
        """The quantiles of the rows' z-scores against the normal's, less those, in each range of the predictor."""
        found, (low, high) = self._agreements[position], self._ranges[position]
        levels = low + (high - low) * np.random.default_rng(self.settings.seed).random(len(low))
        masses, size = self.fits[position].sample.design.totals.masses, found.sizes.min()
        z = _WORM_SCORES[ndtr(-np.abs(_WORM_SCORES)) * size >= 1]
        margin = 1.96 * np.sqrt(2 * math.pi * ndtr(z) * ndtr(-z) / size) * np.exp(z * z / 2)
        ax.fill_between(z, -margin, margin, color=PALE, linewidth=0)
        for j, ends in enumerate(found.ranges):
            own = np.flatnonzero(found.member == j)
            own = own[levels[own].argsort()]
            ranks = (masses[own].cumsum() - masses[own] / 2) / masses[own].sum()
            worm = np.interp(ndtr(z), ranks, ndtri(levels[own].clip(1e-9, 1 - 1e-9))) - z
            ax.plot(z, worm, color=COLOURS[j], linewidth=1, label=self._span(ends))
        ax.legend(frameon=False, fontsize="x-small", ncols=2 if self.subject.several else 3, loc="upper center")
        ax.margins(y=0.2)

    def _figures(self, kind: str, caption: str, height: float) -> Blocks:
        for page, which in self.subject.pages(6):
            draw = partial(self._draw_panels, kind, page, PlotOptions(), columns=min(len(page), 2))
            yield Figure(draw, caption.replace("{which}", which), max(height, 0.6 + 2.2 * math.ceil(len(page) / 2)))

    def _chart_section(self) -> Blocks:
        caption = (
            "The centiles{which}. Each has its percentage of the values below it, and the thick one is the median."
        )
        yield from self._figures("chart", caption, 3.2)
        yield from map(self._centile_table, self.subject.shown)

    def _limits_section(self) -> Blocks:
        from shapedens.report.column.analysis import span

        (x, y), levels = self._rulers, np.unique([self._levels[0], 0.5, self._levels[-1]])
        for position, fit in self.subject.shown.items():
            limits = centile_limits(fit, levels, places := self._places(fit), self.settings.level).transpose(1, 2, 0)
            rows = [[x(at), *(span(ends, y) for ends in row)] for at, row in zip(places, limits, strict=True)]
            where = self.subject.where([position])
            caption = (
                f"{percent(self.settings.level)} confidence intervals for the median and the outer centiles{where}"
            )
            yield TextTable(caption, self._headings(fit, levels), rows)

    def _fit_section(self) -> Blocks:
        yield Text(
            "If the chart fits, each centile has about its own percentage of the rows below it, in every range. A worm "
            "then lies level, and mostly within the grey. One that is raised means that the centiles are too low "
            "there; one that slopes up, that they are too close together; and a bent one, that the skew is wrong."
        )
        yield from self._figures("worm", "Worm plots for ranges of the predictor{which}.", 2.6)
        yield from map(self._agreement_table, self.subject.shown)
        yield from notes(self.summary_notes())
