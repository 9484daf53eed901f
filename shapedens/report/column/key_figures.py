"""The section that answers a report's question: the main figure, and the key figures with their intervals."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from shapedens.base.notes import Topic, topic_of
from shapedens.densities.quadrature import weighted_moments
from shapedens.inference.intervals.figures import gini_index
from shapedens.report.blocks import Blocks, Figure, notes
from shapedens.report.column import figures
from shapedens.report.column.analysis import Analysis, span
from shapedens.report.column.axis import choose_axis
from shapedens.report.column.facts import Facts
from shapedens.report.column.follow_up import follow_up_table
from shapedens.report.column.statistics import Statistic
from shapedens.report.settings import PlotOptions
from shapedens.report.subject import MAX_SHOWN
from shapedens.report.tables import TextTable
from shapedens.report.wording import in_full, joined, percent

_MOST_OVERLAID = 5


def sample_moments(fit: Facts) -> tuple[float, ...]:
    """The mean, SD, skewness and excess kurtosis. Censored values and brackets give none."""
    size = fit.sample.design.size
    if not fit.sample.rows.is_exact or size <= 1:
        return (math.nan,) * 4
    mean, deviation, *shape = weighted_moments(fit.sample.rows.values, fit.sample.rows.weights)
    return mean, deviation * math.sqrt(size / (size - 1)), *shape


def _in_the_sample(fit: Facts, statistic: Statistic) -> float:
    """The plain figure, where there is one."""
    rows, at = fit.sample.rows, statistic.at
    places, masses = rows.most_likely.low, rows.most_likely.masses
    match statistic.name:
        case "quantile":
            return float(rows.quantile(at))
        case "exceedance":
            return max(1 - float(rows.most_likely.cdf(at)), 0)
        case "mean" | "sd":
            return sample_moments(fit)[statistic.name == "sd"]
        case "restricted_mean" if fit.unsmoothed_name == "Kaplan–Meier":
            return float(masses @ np.minimum(places, at))
        case "shortfall" if rows.is_exact:
            return float(places @ np.diff(masses.cumsum().clip(at), prepend=at)) / (1 - at)
        case "gini" if rows.is_exact:
            return gini_index(places, masses)
    return math.nan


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
    yield _group_table(analysis, which) if subject.several else _single_table(analysis)
    yield from analysis.failures("intervals", analysis.intervals)
    yield from notes(_open_ends(analysis, page))
    yield from follow_up_table(analysis)


def _open_ends(analysis: Analysis, page: range) -> Iterator[str]:
    """Why an interval that is shown has an open or unreliable end, each reason once. The findings explain the rest."""
    measured = {j: found for j, found in analysis.intervals.items() if analysis.facts[j].has_moments}
    concerned: dict[str, list[str]] = {}
    for statistic in analysis.statistics:
        remarks = (measured[j][statistic].remarks if j in measured else () for j in page)
        own = ([note for note in each if topic_of(note) != Topic.EXTRAPOLATION] for each in remarks)
        for sentence in analysis.subject.merged(own):
            concerned.setdefault(sentence, []).append(statistic.words)
    yield from (
        f"For the {joined(names)}: {sentence[0].lower()}{sentence[1:]}" for sentence, names in concerned.items()
    )


def _how_to_read(analysis: Analysis) -> str:
    fits, text = analysis.facts, "Values are most common where the density is high." * analysis.has_curves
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
            f"{span(band.calibrated, analysis.ruler)}. Any paler band beyond that range is only approximate."
        )
    if any(len(fit.atoms.points) for fit in fits) and not has_bars:
        text += " A stem marks a single value that many observations share."
    if not all(fit.sample.rows.is_exact for fit in fits):
        text += f" On the right, steps show the data without smoothing (the {fits[0].unsmoothed_name} estimate)."
    return text.lstrip()


def _peak_cells(analysis: Analysis, position: int) -> tuple[str, str]:
    """The interval is for the true peak, so it is left out where the data contradict the fit's."""
    fit, ends = analysis.facts[position], analysis.peak_intervals.get(position)
    is_given = position not in analysis.verdicts.rejected
    return fit.peak_text(analysis.ruler), span(ends, analysis.ruler) if ends and is_given else ""


def _single_table(analysis: Analysis) -> TextTable:
    [fit] = analysis.facts
    rows = []
    for statistic in analysis.statistics:
        value, interval = analysis.cells(0, statistic)
        observed = _in_the_sample(fit, statistic)
        if analysis.is_extrapolated(0, statistic):
            value, observed = f"{value} (an extrapolation)", math.nan
        rows.append([statistic.label, value, interval, analysis.writer(statistic)(observed) * math.isfinite(observed)])
    if fit.has_curve:
        rows.append(["Highest peak" if len(fit.curve.modes) > 1 else "Peak", *_peak_cells(analysis, 0), ""])
    level = in_full(max(at for name, at in analysis.statistics if name == "quantile"))
    is_coarse = fit.has_curve and not fit.has_bars and fit.lattice[0] > 0.1 * (fit.bulk[2] - fit.bulk[0])
    source = (
        f"The estimates come from the {'smoothed probabilities' if fit.has_bars else 'smooth curve'}"
        f"{', as if no value were rounded' * bool(is_coarse)}, and so differ a little from the sample's own. "
    )
    return TextTable(
        f"Key figures. {source * fit.has_curve}The {level} quantile is the value that {level} of values do not exceed",
        ["", "Estimate", f"{percent(analysis.settings.level)} confidence interval", "In the sample"],
        rows,
    )


def _group_table(analysis: Analysis, which: str) -> TextTable:
    records = []
    for j, fit in enumerate(analysis.facts[:MAX_SHOWN]):
        record = {statistic.label: analysis.figure_text(j, statistic) for statistic in analysis.statistics}
        if not analysis.asked:
            peak, interval = _peak_cells(analysis, j)
            record["Peak"] = f"{peak} ({interval})" if interval else peak
        records.append({"n": f"{fit.sample.nobs:,}"} | record)
    caption = (
        f"Key figures, with {percent(analysis.settings.level)} confidence intervals in brackets{which}. The estimates "
        f"come from the {'smoothed probabilities' if analysis.is_discrete else 'smooth curves'}, "
        "and so differ a little from the samples' own"
    )
    return analysis.subject.table(caption, records)
