"""The presenter of a density of one column."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.data.remarks import heaping_notes
from shapedens.report.blocks import Blocks
from shapedens.report.column import figures, sections
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.differences import comparison_section
from shapedens.report.column.facts import MOVED
from shapedens.report.column.findings import Contradiction, findings
from shapedens.report.column.follow_up import is_survival
from shapedens.report.column.key_figures import estimate_section, sample_moments
from shapedens.report.column.statistics import Statistic
from shapedens.report.presenter import Contents
from shapedens.report.settings import PlotOptions
from shapedens.report.tables import Finding, TextTable
from shapedens.report.wording import Ruler, number, p_is

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class ColumnPresenter(Analysis):
    @property
    def title(self) -> str:
        return self.subject.titled(
            f"{'Distribution' if self.is_discrete or is_survival(self) else 'Density'} of {self.name}"
        )

    @property
    def contents(self) -> Contents:
        return {
            **super().contents,
            "estimate": ("The distribution", partial(estimate_section, self)),
            "comparison": ("How the groups differ", partial(comparison_section, self)),
            "sharpening": ("What sharpening moved", partial(sections.sharpening, self)),
            "unimodality": ("The number of modes", partial(sections.unimodality, self)),
            "qq": ("Agreement with the data", partial(sections.qq, self)),
        }

    def plot(self, ax: Axes | None, options: PlotOptions) -> Any:
        return figures.plot(self, ax, options)

    def own_findings(self) -> Iterator[Finding]:
        return findings(self)

    def fit_section(self) -> Blocks:
        yield from sections.fit_figures(self)
        yield from super().fit_section()
        yield from self._moments_tables()
        yield from sections.band_notes(self)

    def is_contradicted(self) -> bool:
        return any(isinstance(finding, Contradiction) for finding in self.all_findings)

    def topics(self) -> list[str]:
        samples, tested = [fit.sample for fit in self.fits], self.includes("findings", "unimodality")
        used = {
            "discrete": self.is_discrete,
            "atoms": any(len(sample.recording.atoms.points) for sample in samples),
            "censoring": not all(sample.rows.is_exact for sample in samples),
            "entry": samples[0].rows.entry is not None,
            "design": not samples[0].design.is_independent,
            "intervals": self.includes("findings", "estimate"),
            "exact-band" if self.is_discrete else "band": self.includes("estimate", "fit"),
            "comparison": self.subject.several and self.includes("findings", "comparison"),
            "test": tested,
            "count": tested and bool(self.peak_counts),
            "holm": tested and self.subject.several,
        }
        return [topic for topic, is_used in used.items() if is_used]

    def summary_tables(self) -> list[TextTable]:
        return [*self.fit_tables(), *self._moments_tables()]

    def summary_notes(self) -> list[str]:
        return [*self.solver_notes(), *(self.test_notes() if self.has_curves else ())]

    def solver_notes(self) -> list[str]:
        heaps = (heaping_notes(fit.sample) for fit in self.fits if not self.is_discrete)
        advice = "If the values are rounded measurements, pass discrete=False (--discrete=False in the command)."
        return [*self.subject.merged(heaps), *[advice] * self.is_discrete, *super().solver_notes()]

    def own_numbers(self, position: int) -> dict[str, Any]:
        fit = self.facts[position]
        # What censoring hides is missing here, as it is in the report.
        mean, deviation, *_ = fit.density.moments() if fit.has_moments else (math.nan,) * 2
        mode, (first, last) = fit.density.mode, fit.sample.rows.observed_range
        row = {"mode": mode if first <= mode <= last else math.nan, "mean": mean, "std": deviation}
        for name, level, value in zip(("q25", "median", "q75"), (0.25, 0.5, 0.75), fit.quartiles.tolist(), strict=True):
            row[name] = value if fit.hidden_side(level) is None else math.nan
        row |= {"modes": len(fit.density.modes), "unsharpened_modes": len(fit.estimate.unsharpened.modes)}
        if fit.movement is not None:
            row |= {"moved": fit.movement.beyond(MOVED), "largest_move": float(fit.movement.bandwidths.max())}
        return row

    def own_record(self, position: int) -> dict[str, str]:
        fit, write = self.facts[position], self.ruler
        cells = {"Mode": fit.peak_text(write), "Median": fit.quantile_text(0.5, write)}
        if fit.has_moments:
            cells |= dict(zip(("Mean", "SD"), map(write, fit.density.moments()), strict=False))
        if (movement := fit.movement) is not None:
            cells |= {
                "Moved": f"{movement.beyond(MOVED):,}",
                "Largest move": number(movement.bandwidths.max().round(2), 2),
            }
        return cells

    def method_record(self) -> dict[str, str]:
        return super().method_record() if self.has_curves else {}

    def solution_record(self) -> dict[str, str]:
        if not self.has_curves:
            return {}
        [fit], cells, record = self.facts, self.records[0], super().solution_record()
        scales = {self.on_scale("Number of modes"): fit.estimate.working, "Number of modes": fit.estimate}
        for label, estimate in scales.items():
            record[label] = f"{len(estimate.density.modes):,} ({self.baseline}: {len(estimate.ordinary.modes):,})"
        if (movement := fit.movement) is not None:
            record["Points moved"] = f"{cells['Moved']} of {cells['n']}"
        if movement is not None and movement.beyond(MOVED):
            distance = np.abs(movement.after - movement.before)[movement.bandwidths.argmax()]
            record["Largest move"] = f"{self.ruler(distance)} ({cells['Largest move']} bandwidths)"
        if test := self.verdicts.tests.get(0):
            details = f"dip {number(test.statistic, 3)}, {test.n_boot:,} resamples"
            record["Test of unimodality"] = f"{p_is(test.pvalue)} ({details})"
        return record

    def _moments_tables(self) -> Iterator[TextTable]:
        if self.subject.factors:
            return
        [fit], write = self.facts, self.ruler
        curves, rows = (
            {"Estimate": fit.density} | ({"Ordinary KDE": fit.kde} if fit.has_curve and not fit.has_bars else {}),
            [],
        )
        if fit.has_moments:
            forms = {"Mean": write, "Standard deviation": write, "Skewness": Ruler(10), "Excess kurtosis": Ruler(10)}
            moments = zip(*(curve.moments() for curve in curves.values()), sample_moments(fit), strict=True)
            rows = [[label, *map(form, values)] for (label, form), values in zip(forms.items(), moments, strict=True)]
        for level, observed in zip(QUANTILES, fit.sample.rows.quantile(QUANTILES), strict=True):
            fitted = [fit.quantile_text(level, write, curve) for curve in curves.values()]
            is_beyond = fit.hidden_side(level) is None and fit.is_extrapolated(level)
            rows.append([Statistic("quantile", level).label + " (extrapolation)" * is_beyond, *fitted, write(observed)])
        header = ["", *curves, "Sample" if fit.sample.rows.is_exact else fit.unsmoothed_name]
        yield TextTable("Moments and quantiles" if fit.has_moments else "Quantiles", header, rows)
