"""The presenter of a density of one column."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.errors import match_name
from shapedens.densities.base import weighted_moments
from shapedens.report.column import sections
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.findings import findings
from shapedens.report.column.plot import beyond_view, draw_fit, draw_overlay, view_of
from shapedens.report.drawing import facet_figure, label_axes, new_axes
from shapedens.report.presenter import Contents
from shapedens.report.settings import PlotOptions
from shapedens.report.tables import Finding, Table
from shapedens.report.wording import Ruler, number, p_value, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class ColumnPresenter(Analysis):
    @property
    def title(self) -> str:
        return self.subject.titled(f"Density of {self.name}")

    @property
    def contents(self) -> Contents:
        return {
            **super().contents,
            "estimate": ("The estimate", partial(sections.estimate, self)),
            "sharpening": ("What sharpening moved", partial(sections.sharpening, self)),
            "unimodality": ("Unimodality", partial(sections.unimodality, self)),
            "qq": ("Agreement with the data", partial(sections.qq, self)),
        }

    def own_findings(self) -> Iterator[Finding]:
        return findings(self)

    def topics(self) -> list[str]:
        return ["band", "test", *["holm"] * self.subject.several]

    def summary_notes(self) -> list[str]:
        return [*self.solver_notes(), *self.test_notes()]

    def own_numbers(self, position: int) -> dict[str, Any]:
        fit = self.facts[position]
        mean, deviation, *_ = fit.density.moments()
        row = {"mode": fit.density.mode, "mean": mean, "std": deviation}
        row |= dict(zip(("q25", "median", "q75"), fit.quartiles.tolist(), strict=True))
        row |= {"modes": len(fit.density.modes), "unsharpened_modes": len(fit.kde.modes)}
        if fit.movement is not None:
            row |= {"moved": int(fit.movement.moved.sum()), "largest_move": float(fit.movement.bandwidths.max())}
        return row

    def own_cells(self, position: int) -> dict[str, str]:
        row = self.own_numbers(position)
        places = {"Mode": "mode", "Mean": "mean", "SD": "std", "Median": "median"}
        cells = {heading: self.ruler(row[name]) for heading, name in places.items()}
        cells["KDE modes"] = f"{row['unsharpened_modes']:,}"
        if "moved" in row:
            cells |= {"Moved": f"{row['moved']:,}", "Largest move": number(round(row["largest_move"], 2), 2)}
        return cells

    def solution_record(self) -> dict[str, str]:
        [fit], cells, record = self.facts, self.cells[0], super().solution_record()
        for label, estimate in {
            self.on_scale("Number of modes"): fit.estimate.working,
            "Number of modes": fit.estimate,
        }.items():
            record[label] = f"{len(estimate.density.modes):,} (KDE: {len(estimate.unsharpened.modes):,})"
        if fit.movement is not None:
            record["Points moved"] = f"{cells['Moved']} of {cells['n']}"
            distance = np.abs(fit.movement.after - fit.movement.before).max()
            record["Largest move"] = f"{self.ruler(distance)} ({cells['Largest move']} bandwidths)"
        if test := self.verdicts[0].test:
            record["Test of unimodality"] = (
                f"p = {p_value(test.pvalue)} (dip {number(test.statistic, 3)}, {test.n_boot:,} resamples)"
            )
        return record

    def detail_table(self) -> Table:
        [fit], write, size = self.facts, self.ruler, self.fits[0].sample.n_effective
        mean, deviation, *shape = weighted_moments(fit.sample.values, fit.sample.weights)
        observed = (mean, deviation * math.sqrt(size / (size - 1)) if size > 1 else math.nan, *shape)
        moments = zip(fit.density.moments(), fit.kde.moments(), observed, strict=True)
        forms = {"Mean": write, "Standard deviation": write, "Skewness": Ruler(10.0), "Excess kurtosis": Ruler(10.0)}
        rows = [[label, *map(form, values)] for (label, form), values in zip(forms.items(), moments, strict=True)]
        quantiles = zip(fit.density.ppf(QUANTILES), fit.kde.ppf(QUANTILES), fit.sample.quantile(QUANTILES), strict=True)
        for level, values in zip(QUANTILES, quantiles, strict=True):
            rows.append(["Median" if level == 0.5 else f"{percent(level)} quantile", *map(write, values)])
        return Table("Moments and quantiles", ["", "Estimate", "KDE", "Sample"], rows)

    def plot(self, ax: Axes | None, options: PlotOptions) -> Any:
        kinds = ["overlay", "facet"] if self.subject.factors else ["line"]
        kind = match_name("kind", options.kind or kinds[0], kinds)
        if kind == "facet":
            figure, columns = facet_figure(len(self.fits), ax)
            return sections.draw_panels(self, range(len(self.fits)), (), columns, figure)
        ax, view = ax or new_axes(), view_of(self.facts)
        if kind == "overlay":
            return draw_overlay(ax, self.facts, self.subject.labels, self.subject.by, self.name)
        draw_fit(ax, self.facts[0], view)
        label_axes(ax, self.name + beyond_view(self.facts, view))
        ax.legend(frameon=False)
        return ax
