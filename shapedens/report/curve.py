"""The presenter of regression curves."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.display import new_axes
from shapedens.base.errors import match_name
from shapedens.base.notes import Topic
from shapedens.estimation.curves import CurveEstimate
from shapedens.inference.bands.band import Band
from shapedens.inference.regression.bands import curve_band
from shapedens.inference.regression.comparison import CurveComparison, compare
from shapedens.inference.regression.inverse import Inverse, invert
from shapedens.inference.regression.shape_test import ShapeTest, shape_test
from shapedens.report.attempts import Attempts
from shapedens.report.blocks import Blocks, Figure, Text, notes
from shapedens.report.drawing import (
    DOTS,
    ESTIMATE,
    GREY,
    KDE,
    facet_figure,
    label_axes,
    label_figure,
    legend,
    legend_above,
    line_styles,
    panels,
)
from shapedens.report.predictor import MOST_DOTS, PredictorAxis
from shapedens.report.presenter import Contents, Presenter, method_texts
from shapedens.report.settings import PlotOptions
from shapedens.report.tables import Finding, TextTable
from shapedens.report.verdicts import SIGNIFICANCE, Verdicts
from shapedens.report.wording import Ruler, counted, number, p_is, p_value, percent
from shapedens.solvers.regression.families import Proportions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DESCRIBED = 4  # groups that get a sentence of their own


def _dot_size(count: int) -> float:
    return max(DOTS["markersize"], 7 / count**0.2)


def _has_trials(estimate: CurveEstimate) -> bool:
    is_weighted = (estimate.fit.basis.row_weights != 1).any()
    return bool(estimate.is_binomial and estimate.sample.design.is_independent and is_weighted)


def _noise_notes(estimate: CurveEstimate) -> Iterator[str]:
    if isinstance(fit := estimate.fit, Proportions):
        yield f"The response is taken as binomial{', with the weights as its trials' * _has_trials(estimate)}."
        if fit.is_overdispersed:
            factor = number(fit.dispersion.variance, 2)
            yield Topic.OVERDISPERSION.note(f"Intervals allow for {factor} times the binomial variance.")
        return
    if estimate.weights is not None:
        yield "Rows count in proportion to their weights."
    if fit.linked is not fit.direct:
        yield "The spread changes along the curve, and rows count for more where it is small."
    if estimate.unsharpened.bounds == (0, 1):
        yield "The curve is kept between 0 and 1. The response is not binomial, as the weights are not its trials."


class CurvePresenter(Presenter[CurveEstimate]):
    @cached_property
    def names(self) -> tuple[str, str]:
        predictor, response = self.fits[0].sample.names
        return predictor if self.settings.xlabel is None else self.name, response

    @property
    def title(self) -> str:
        return self.subject.titled(f"{self._quantity[0].upper()}{self._quantity[1:]} against {self.names[0]}")

    @property
    def _quantity(self) -> str:
        return f"{'proportion' if self.fits[0].is_binomial else 'mean of'} {self.names[1]}"

    @property
    def extent(self) -> str:
        if not all(map(_has_trials, self.fits)):
            return super().extent
        trials = sum(fit.fit.basis.row_weights.sum() for fit in self.fits)
        return f"{trials:,.0f} trials in {counted(self.subject.nobs, 'row')}"

    @property
    def shape(self) -> str:
        found = {fit.description for fit in self.fits}
        return found.pop() if len(found) == 1 else self.fits[0].shape.description

    @property
    def imposes_shape(self) -> bool:
        return not self.fits[0].shape.is_free

    @property
    def contents(self) -> Contents:
        own = {"estimate": ("The curve", self._estimate_section), "fit": ("The fit", self._fit_section)}
        return {**super().contents, **own}

    @cached_property
    def rulers(self) -> list[Ruler]:
        """For the predictor and for the response."""
        y = self.fits[0].sample.rows.values[:, 1]
        return [self._axis.ruler, Ruler(4 * float(y.std()) or 1.0, float(y.mean()))]

    @cached_property
    def verdicts(self) -> Verdicts[ShapeTest]:
        fits, n_boot = self.fits if self.imposes_shape else (), 999 if len(self.fits) <= 10 else 199
        return Verdicts(partial(shape_test, **self.settings.resampling), fits, n_boot)

    @cached_property
    def _has_ed50(self) -> bool:
        """Whether every curve is of a binomial share, and passes one half."""
        return all(fit.is_binomial for fit in self.fits) and all(each and each[0] == 0.5 for each in self._halfways)

    @cached_property
    def _comparison(self) -> CurveComparison | None:
        """Of groups that share a range of the predictor."""
        at = 0.5 if self._has_ed50 and self._axis.values.min() >= 0 else None
        task = partial(compare, reference=None, at=at, level=self.settings.level, rng=self.settings.seed)
        cases = {0: dict(enumerate(self.fits))} if self.subject.several else {}
        return Attempts("Comparing curves", task, cases).get(0)

    def _comparison_tables(self) -> list[TextTable]:
        if not (comparison := self._comparison):
            return []
        records: list[dict[str, str]] = [{}]
        for pvalue, *ratio in comparison.rows.values():
            records.append({"p, same curve (Holm)": p_value(pvalue) if math.isfinite(pvalue) else "no common range"})
            if ratio:
                ends = [number(end, 3) if 0 < end < math.inf else "no limit" for end in ratio[1:]]
                records[-1] |= {
                    "Ratio of ED50s": number(ratio[0], 3),
                    f"{percent(comparison.level)} interval": " to ".join(ends),
                }
        return [self.subject.table(f"Each curve against that of group {self.subject.labels[0]}", records)]

    @cached_property
    def _halfways(self) -> list[tuple[float, Inverse] | None]:
        return list(map(self._halfway, self.fits))

    def _halfway(self, fit: CurveEstimate) -> tuple[float, Inverse] | None:
        """The height midway between a monotone curve's ends, or one half for a proportion, and where it is."""
        first, last = sorted(fit.curve(np.array(fit.basis.range)).tolist())
        if not fit.imposed.direction or last - first < 1e-9 * fit.fit.unit:
            return None
        height = 0.5 if fit.is_binomial and first < 0.5 < last else (first + last) / 2
        return height, invert(fit, [height], self.settings.level)[0]

    def _interval(self, inverse: Inverse) -> str:
        ends = [self.rulers[0](end) if math.isfinite(end) else "beyond the data" for end in inverse[1:]]
        return " to ".join(ends) if np.isfinite(inverse[1:]).any() else "wider than the data"

    def numbers(self) -> list[dict[str, Any]]:
        rows = []
        for fit in self.fits:
            (low, high), ends = fit.basis.range, fit.curve(np.array(fit.basis.range))
            rows.append({"nobs": len(fit.sample), "x_min": low, "x_max": high, "y_first": ends[0], "y_last": ends[1]})
            rows[-1] |= {"edf": fit.edf, "residual_sd": fit.residual_sd, "converged": fit.converged}
        return rows

    def _key_figures(self) -> TextTable:
        (x, y), records = self.rulers, []
        for halfway, row in zip(self._halfways, self.numbers(), strict=True):
            record = {"n": f"{row['nobs']:,}", "Range": f"{x.recorded(row['x_min'])} to {x.recorded(row['x_max'])}"}
            record |= {"Starts at": y(row["y_first"]), "Ends at": y(row["y_last"])}
            if halfway:
                record |= {} if self._has_ed50 else {"Halfway": y(halfway[0])}
                record["ED50" if self._has_ed50 else f"{self.names[0]} there"] = x(halfway[1].estimate)
                record[f"{percent(self.settings.level)} interval"] = self._interval(halfway[1])
            records.append(record)
        return self.subject.table(f"The curves of {self.names[1]} over {self.names[0]}", records)

    def _heights(self) -> TextTable:
        """One curve at each level of the predictor or, if those are many, at a few places."""
        (fit,), (x, y) = self.fits, self.rulers
        places = self._axis.places
        band = curve_band(fit, self.settings.level, "pointwise", places, None, **self.settings.resampling)
        rows = [
            [x.recorded(row[0]), *map(y, row[1:])]
            for row in zip(band.x, band.estimate, band.lower, band.upper, strict=True)
        ]
        caption = f"The {self._quantity}, with a {percent(band.level)} confidence interval at each place"
        return TextTable(caption, [self.names[0], "Estimate", "Lower", "Upper"], rows)

    def _technical_table(self) -> TextTable:
        records = [
            {"Degrees of freedom": number(row["edf"], 3), "Residual SD": number(row["residual_sd"], 3)}
            | {"Converged": "yes" if row["converged"] else "no"}
            for row in self.numbers()
        ]
        for j, pvalue in self.verdicts.adjusted.items():
            records[j]["p, test of the shape" + " (Holm)" * self.subject.several] = p_value(pvalue)
        return self.subject.table("The smoother and the test", records)

    def summary_tables(self) -> Sequence[TextTable]:
        overview = TextTable("The data", None, list(self.overview().items()))
        return [overview, *self._curve_tables(), self._technical_table()]

    def _curve_tables(self) -> list[TextTable]:
        return [self._key_figures(), *self._comparison_tables()] if self.subject.several else [self._heights()]

    def summary_notes(self) -> Sequence[str]:
        return self.subject.merged(map(_noise_notes, self.fits))

    def findings(self) -> Iterator[Finding]:
        if len(self.fits) > _MOST_DESCRIBED:
            yield Finding(
                f"The {self._quantity} was estimated as a curve in {self.names[0]} for each of "
                f"{counted(len(self.fits), 'group')} by {self.subject.by}, from {self.subject.nobs:,} rows."
            )
        else:
            yield from map(Finding, map(self._description, range(len(self.fits))))
        if comparison := self._comparison:
            verdict = "differ" if comparison.pvalue <= SIGNIFICANCE else "are not shown to differ"
            yield Finding(f"The curves {verdict} by {self.subject.by} ({p_is(comparison.pvalue)}).")
        least = p_is(min(self.verdicts.adjusted.values(), default=1))
        if rejected := self.verdicts.rejected:
            yield Finding(
                f"The data contradict the assumption that the curve is {self.shape}{self.subject.where(rejected)} "
                f"(test of the shape: {least}). A curve with no shape assumed describes them better.",
                caution=True,
                call=self.subject.call.text(constraint="none"),
            )
        elif self.verdicts.tests:
            yield Finding(
                f"The data do not contradict the assumption that the curve is {self.shape} (test of the shape: "
                f"{'smallest adjusted ' * self.subject.several}{least}). That does not prove it."
            )
        if unfinished := [j for j, fit in enumerate(self.fits) if not fit.converged]:
            yield Finding(f"The fit of the curve has not converged{self.subject.where(unfinished)}.", caution=True)

    def _description(self, position: int) -> str:
        fit, where = self.fits[position], self.subject.where([position])
        (x, y), (low, high), predictor = self.rulers, fit.basis.range, self.names[0]
        places = fit.basis.grid(50)
        heights = fit.curve.at_places(places)
        text = f"As {predictor} goes from {x.recorded(low)} to {x.recorded(high)}{where * (not self._has_ed50)}, "
        text += f"the {self._quantity} "
        text += (
            f"stays at {y(heights[0])}."
            if np.ptp(heights) < 1e-9 * fit.fit.unit
            else f"goes from {y(heights[0])} to {y(heights[-1])}."
        )
        if halfway := self._halfways[position]:
            place = (
                f"{x(halfway[1].estimate)} ({percent(self.settings.level)} confidence interval "
                f"{self._interval(halfway[1])})"
            )
            if self._has_ed50:
                return f"The ED50{where}, at which the proportion is one half, is {place}. {text}"
            return f"{text} It is halfway, at {y(halfway[0])}, where {predictor} is {place}."
        for word, j in ("highest", heights.argmax()), ("lowest", heights.argmin()):
            if y(heights[j]) not in (y(heights[0]), y(heights[-1])):
                text += f" It is {word}, at {y(heights[j])}, where {predictor} is {x(low + (high - low) * places[j])}."
        return text

    def method_paragraphs(self) -> Sequence[str]:
        texts, noise = method_texts()["regression"], "binomial" if self.fits[0].is_binomial else "spread"
        return [
            " ".join([texts["smoother"], texts[noise], texts["shape"] * self.imposes_shape]),
            " ".join([texts["band"], texts["test"] * self.imposes_shape, texts["comparison"] * self.subject.several]),
        ]

    @cached_property
    def _axis(self) -> PredictorAxis:
        return PredictorAxis(np.concatenate([fit.sample.rows.values[:, 0] for fit in self.fits]))

    def plot(self, ax: Axes | None, options: PlotOptions) -> Any:
        options.allow("a regression curve", "band", "logx", "line")
        if match_name("kind", options.kind or "overlay", ["overlay", "facet"]) == "facet":
            return self._draw_panels(range(len(self.fits)), options, *facet_figure(len(self.fits), ax))
        ax = ax or new_axes()
        grouped, is_new = bool(self.subject.factors), not ax.has_data()
        styles = line_styles(options.line, self.subject.keys, distinct=grouped)
        lines = [
            self._draw(ax, fit, options, ({"label": label} if grouped else {}) | style, alone=not grouped)
            for fit, label, style in zip(self.fits, self.subject.labels, styles, strict=True)
        ]
        self._axis.set_scale(ax, options.logx if is_new else bool(options.logx))
        label_axes(ax, *self.names, keep=True)
        legend(ax, self.subject.by, lines)
        return ax

    def _draw(self, ax: Axes, fit: CurveEstimate, options: PlotOptions, style: dict[str, Any], alone: bool) -> Any:
        (low, high), sample = fit.basis.range, fit.sample
        x = (low + (high - low) * fit.basis.grid(12)).clip(low, high)
        (line,) = ax.plot(x, fit.curve(x), **{**ESTIMATE, "label": "Estimate", **style})
        if alone and not np.allclose(fit.unsharpened(x), fit.curve(x), 0, 1e-6 * fit.fit.unit):
            ax.plot(x, fit.unsharpened(x), label="No shape imposed", **KDE)
        shown = sample.rows.values[:: 1 + len(sample) // MOST_DOTS]
        dots = DOTS | ({"color": GREY, "label": "Data"} if alone else {"color": line.get_color()})
        dots["markersize"] = _dot_size(len(shown))
        ax.plot(*shown.T, alpha=0.8 if len(shown) < 200 else 0.35, **dots)
        if band := options.band:
            if not isinstance(band, Band):
                level = self.settings.level if band is True else band
                band = curve_band(fit, level, "simultaneous", None, None, **self.settings.resampling)
            band.shade(ax, line.get_color())
        return line

    def _draw_panels(self, page: range, options: PlotOptions, figure: Any, columns: int) -> Any:
        axes = panels(figure, self.subject.by, [self.subject.labels[j] for j in page], columns, shared=True)
        styles = line_styles(options.line, self.subject.keys)
        for ax, j in zip(axes, page, strict=True):
            self._draw(ax, self.fits[j], options, styles[j], alone=True)
            self._axis.set_scale(ax, options.logx)
        if len(axes) == 1:
            label_axes(axes[0], *self.names)
        else:
            label_figure(figure, *self.names)
        legend_above(figure, *axes)
        return axes

    def _estimate_section(self) -> Blocks:
        for page, which in self.subject.pages(12):
            columns = 1 if len(page) == 1 else 2 if len(page) in (2, 4) else 3
            yield Figure(
                partial(self._draw_panels, page, PlotOptions(band=True), columns=columns),
                f"The {self._quantity} against {self.names[0]}{which}. With {percent(self.settings.level)} "
                f"confidence, {'each' if self.subject.several else 'the'} true curve lies wholly inside its band.",
                3.9 if len(page) <= 3 else 0.7 + 1.7 * math.ceil(len(page) / columns),
            )
        yield from self._curve_tables()

    def _fit_section(self) -> Blocks:
        yield Text(
            "The degrees of freedom count how much the smoother may bend: a straight line has two."
            + " A small p-value is evidence that the true curve does not have the shape." * self.imposes_shape
        )
        yield self._technical_table()
        yield from self.failures("test", self.verdicts.tests)
        yield from notes(self.summary_notes())
        if not self.subject.several:
            yield Figure(
                self._draw_residuals, "The residuals. A pattern in them is something that the curve misses.", 2.2
            )

    def _draw_residuals(self, figure: Any) -> None:
        (fit,), ax = self.fits, figure.subplots()
        x, y = fit.sample.rows.values[:: 1 + len(fit.sample) // MOST_DOTS].T
        ax.axhline(0, color=GREY, linewidth=0.6)
        ax.plot(x, y - fit.curve(x), **DOTS | {"markersize": _dot_size(len(x))})
        self._axis.set_scale(ax, None)
        label_axes(ax, self.names[0], "Residual")
