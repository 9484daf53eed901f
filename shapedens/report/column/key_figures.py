"""The section that answers a report's question: the main figure, and the key figures with their intervals."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from shapedens.densities.quadrature import weighted_moments
from shapedens.report.blocks import Blocks, Figure, notes
from shapedens.report.column import figures
from shapedens.report.column.analysis import Analysis, Statistic, span
from shapedens.report.column.axis import choose_axis
from shapedens.report.column.facts import Facts
from shapedens.report.settings import PlotOptions
from shapedens.report.subject import MAX_SHOWN
from shapedens.report.tables import TextTable
from shapedens.report.wording import percent

_MOST_OVERLAID = 5
_FIGURES_IN_A_ROW = 3
_MOMENTS = {"mean": "Mean", "sd": "Standard deviation"}


def label_of(statistic: Statistic) -> str:
    if isinstance(statistic, str):
        return _MOMENTS[statistic]
    return "Median" if statistic == 0.5 else f"{100 * statistic:.10g}% quantile"


def sample_moments(fit: Facts) -> tuple[float, ...]:
    """The mean, SD, skewness and excess kurtosis. Censored values and brackets give none."""
    size = fit.sample.design.size
    if not fit.sample.rows.is_exact or size <= 1:
        return (math.nan,) * 4
    mean, deviation, *shape = weighted_moments(fit.sample.rows.values, fit.sample.rows.weights)
    return mean, deviation * math.sqrt(size / (size - 1)), *shape


def estimate_section(analysis: Analysis) -> Blocks:
    subject = analysis.subject
    [(page, which)] = subject.pages()
    caption = f"The estimated distribution of {analysis.name}{f' by {subject.by}' * subject.several}{which}. "
    if len(page) > _MOST_OVERLAID:
        caption += "Each curve is scaled to the same height, and its upright line is the median."
        height = min(1.2 + 0.25 * len(page), 4.6)
        yield Figure(lambda figure: figures.ridges(analysis, page, PlotOptions(), figure.subplots()), caption, height)
    else:
        yield Figure(partial(figures.main_figure, analysis), caption + _how_to_read(analysis), 2.7)
    yield from _group_tables(analysis, which) if subject.several else [_single_table(analysis)]
    yield from analysis.failures("intervals", analysis.intervals)
    yield from notes(_open_ends(analysis, page))


def _open_ends(analysis: Analysis, page: range) -> Iterator[str]:
    """Why an interval that is shown has an open or unreliable end. The findings explain censoring."""
    measured = {j: found for j, found in analysis.intervals.items() if analysis.facts[j].has_moments}
    for statistic in analysis.statistics:
        remarks = (filter(None, [measured[j][statistic].note]) if j in measured else () for j in page)
        yield from analysis.subject.merged(remarks, label_of(statistic))


def _how_to_read(analysis: Analysis) -> str:
    fits, text = analysis.facts, "Values are most common where a curve is high." * analysis.has_curves
    if has_bars := any(fit.has_bars for fit in fits):
        text = "Each bar is the probability of one whole number."
    if (axis := choose_axis(fits)).by_area:
        text = "The axis is logarithmic, and areas are shares. That puts peaks further right than in the table."
    elif not axis.is_linear:
        text += " The axis is logarithmic, so compare heights and not areas."
    band = None if analysis.subject.several else analysis.bands.get(0)
    if band and band.discrete:
        text += f" With {percent(band.level)} confidence, all the true probabilities lie within the band."
    elif band:
        text += (
            f" With {percent(band.level)} confidence, the whole true curve lies inside the band from "
            f"{span(band.calibrated, analysis.ruler)}. Beyond that range the band is paler, and only approximate."
        )
    if any(len(fit.atoms.points) for fit in fits) and not has_bars:
        text += " A stem marks a single value that many observations share."
    if not all(fit.sample.rows.is_exact for fit in fits):
        text += f" On the right, steps show the data without smoothing (the {fits[0].unsmoothed_name} estimate)."
    return text.lstrip()


def _cells(analysis: Analysis, position: int, statistic: Statistic) -> tuple[str, str]:
    """A figure and its interval."""
    fit, found, write = analysis.facts[position], analysis.intervals.get(position), analysis.ruler
    interval = span(found[statistic].ends, write) if found else ""
    if not isinstance(statistic, str):
        return fit.quantile_text(statistic, write), interval
    return (write(fit.density.moments()[statistic == "sd"]), interval) if fit.has_moments else ("not measured", "")


def _peak_cells(analysis: Analysis, position: int) -> tuple[str, str]:
    """The interval is for the true peak, so it is left out where the data contradict the fit's."""
    fit, ends = analysis.facts[position], analysis.peak_intervals.get(position)
    is_given = position not in analysis.verdicts.rejected
    return fit.peak_text(analysis.ruler), span(ends, analysis.ruler) if ends and is_given else ""


def _single_table(analysis: Analysis) -> TextTable:
    [fit], write = analysis.facts, analysis.ruler
    observed = [*fit.sample.rows.quantile(analysis.quantiles), *sample_moments(fit)[:2]]
    rows = [
        [label_of(statistic), *_cells(analysis, 0, statistic), write(value) if np.isfinite(value) else ""]
        for statistic, value in zip(analysis.statistics, observed, strict=True)
    ]
    if fit.has_curve:
        rows.append(["Highest peak" if len(fit.curve.modes) > 1 else "Peak", *_peak_cells(analysis, 0), ""])
    level = analysis.quantiles[-1]
    is_coarse = fit.has_curve and not fit.has_bars and fit.lattice[0] > 0.1 * (fit.bulk[2] - fit.bulk[0])
    source = (
        f"The estimates come from the {'smoothed probabilities' if fit.has_bars else 'smooth curve'}"
        f"{', as if no value were rounded' * bool(is_coarse)}, and so differ a little from the sample's own. "
    )
    return TextTable(
        f"Key figures. {source * fit.has_curve}"
        f"The {100 * level:.10g}% quantile is the value that {100 * level:.10g}% of values do not exceed",
        ["", "Estimate", f"{percent(analysis.settings.level)} confidence interval", "In the sample"],
        rows,
    )


def _group_tables(analysis: Analysis, which: str) -> Blocks:
    records = []
    for j, fit in enumerate(analysis.facts[:MAX_SHOWN]):
        cells = {label_of(statistic): _cells(analysis, j, statistic) for statistic in analysis.statistics}
        if len(cells) % _FIGURES_IN_A_ROW:
            cells["Peak"] = _peak_cells(analysis, j)
        texts = {label: f"{value} ({interval})" if interval else value for label, (value, interval) in cells.items()}
        records.append({"n": f"{fit.sample.nobs:,}"} | texts)
    caption = (
        f"Key figures, with {percent(analysis.settings.level)} confidence intervals in brackets{which}. The estimates "
        f"come from the {'smoothed probabilities' if analysis.is_discrete else 'smooth curves'}, "
        "and so differ a little from the samples' own"
    )
    headings = list(records[0])[1:]
    for start in range(0, len(headings), _FIGURES_IN_A_ROW):
        yield analysis.subject.table(caption, records, ["n", *headings[start : start + _FIGURES_IN_A_ROW]])
