"""The figures that were asked for, in sentences. They open the findings."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from shapedens.inference.intervals.extrapolation import extremes
from shapedens.report.column.analysis import Analysis, span
from shapedens.report.column.statistics import MEDIAN, Statistic
from shapedens.report.subject import named
from shapedens.report.tables import Finding
from shapedens.report.wording import joined, percent

_MOST_LISTED = 4  # groups whose figures are all in the sentence


def answers(analysis: Analysis) -> Iterator[Finding]:
    asked = [statistic for statistic in analysis.asked if statistic != MEDIAN and analysis.intervals]
    if analysis.subject.several:
        yield from (Finding(_of_groups(analysis, statistic)) for statistic in asked)
    else:
        for _, (first, *others) in groupby(asked, key=lambda statistic: statistic.name):
            figures = (f"The {each.words} is {_figure(analysis, 0, each, each == first)}." for each in (first, *others))
            yield Finding(" ".join(figures))
    if beyond := [j for j in analysis.intervals if any(analysis.is_extrapolated(j, each) for each in asked)]:
        least, greatest = map(analysis.ruler.recorded, extremes(analysis.fits[beyond[0]].sample))
        yield Finding(
            "An extrapolation rests on the shape of the estimate's tail, and not on observations. "
            f"The {analysis.fits[beyond[0]].sample.nobs:,} values{analysis.subject.where(beyond[:1])} run only from "
            f"{least} to {greatest}.",
            caution=True,
        )


def _figure(analysis: Analysis, position: int, statistic: Statistic, is_first: bool) -> str:
    """The first of a finding says what the bracket holds."""
    return analysis.figure_text(
        position, statistic, f"{percent(analysis.settings.level)} confidence interval" * is_first
    )


def _of_groups(analysis: Analysis, statistic: Statistic) -> str:
    where, positions = analysis.subject.where, list(analysis.intervals)
    if is_cut := len(positions) > _MOST_LISTED:
        positions.sort(key=lambda j: analysis.intervals[j][statistic].estimate)
        del positions[1:-1]
    figures = [_figure(analysis, j, statistic, j == positions[0]) + where([j]) for j in positions]
    if is_cut:
        among = f" of the first {len(analysis.intervals)} groups" * (len(analysis.subject.shown) < len(analysis.fits))
        return f"The {statistic.words}{among} runs from {figures[0]} to {figures[1]}."
    text, write = f"The {statistic.words} is {joined(figures)}.", analysis.writer(statistic, is_difference=True)
    for j, found in analysis.differences.items():
        if (difference := found.get(statistic)) and np.isfinite(difference.ends).all():
            pair = f"{named(analysis.subject.keys[j])} less {named(analysis.subject.keys[0])}"
            size = write(difference.estimate) + statistic.unit_of_difference
            text += f" The difference, {pair}, is {size} ({span(difference.ends, write)})."
    return text
