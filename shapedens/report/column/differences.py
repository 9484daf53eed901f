"""Whether and where groups differ: the findings, and the section of a report."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from shapedens.base.display import group_label
from shapedens.base.errors import ShapedensError
from shapedens.inference.groups.contrasts import DECILES, GroupComparison
from shapedens.inference.groups.likeness import likeness_pvalue
from shapedens.inference.levels import holm
from shapedens.report.blocks import Blocks, Figure, Text, notes
from shapedens.report.column.analysis import Analysis, span
from shapedens.report.drawing import COLOURS
from shapedens.report.presenter import NotApplicable
from shapedens.report.subject import named
from shapedens.report.tables import Finding, TextTable
from shapedens.report.wording import counted, joined, p_is, p_value, percent

_MOST_DESCRIBED = 3  # groups that get a sentence of their own
_MOST_PLOTTED = 5
_MOST_PAIRED = 12


def medians(analysis: Analysis) -> Finding:
    subject, write = analysis.subject, analysis.ruler
    order = np.argsort([fit.quartiles[1] for fit in analysis.facts])[[0, -1]]
    medians = [analysis.facts[j].quantile_text(0.5, write) for j in order]
    if medians[0] == medians[1]:
        return Finding(f"The median is {medians[0]} in every group.")
    lowest, highest = (median + subject.where([j]) for j, median in zip(order, medians, strict=True))
    if len(analysis.fits) == 2:
        return Finding(f"The median is {lowest} and {highest}.")
    return Finding(f"The median runs from {lowest} to {highest}.")


def differences(analysis: Analysis) -> Iterator[Finding]:
    if isinstance(comparison := analysis.comparison, GroupComparison):
        yield Finding(" ".join(_verdict(analysis, comparison)))


def _verdict(analysis: Analysis, comparison: GroupComparison) -> Iterator[str]:
    count, alpha = len(comparison.groups), round(1 - comparison.level, 12)
    everyone = "both" if count == 2 else f"all {count:,}"
    test = f"({p_is(comparison.pvalue)} in a test that {everyone} have the same distribution)"
    if comparison.pvalue > alpha:
        yield f"The data do not show that the groups differ {test}. That does not prove them alike."
        return
    yield f"The groups differ {test}."
    rows, reference = comparison.to_frame(), named(comparison.reference)
    unlike = list(rows[rows["pvalue"] <= alpha].itertuples(index=False))
    if not unlike:
        yield from _other_pairs(analysis, alpha)
        apart = [row for row in rows.itertuples(index=False) if row.lower > 0 or row.upper < 0]
        hint = f", though the intervals for the medians point to {joined(named(row.group) for row in apart)}"
        yield f"Against {reference}, no group's own test settles a difference{hint * bool(apart)}."
    elif len(unlike) > _MOST_DESCRIBED:
        names = joined((named(row.group) for row in unlike), 6)
        yield f"Set against {reference}, {counted(len(unlike), 'group')} are shown to differ: {names}."
    else:
        yield from (_contrast(analysis, comparison, row) for row in unlike)


def _other_pairs(analysis: Analysis, alpha: float) -> Iterator[str]:
    """Groups can differ most on either side of the reference, so among a few every pair is tested."""
    if len(analysis.fits) > _MOST_PAIRED:
        return
    pairs, keys = list(combinations(range(len(analysis.fits)), 2)), analysis.subject.keys
    pvalues = holm([likeness_pvalue([analysis.fits[j].sample for j in pair]) for pair in pairs])
    if (least := pvalues.min()) <= alpha:
        yield (
            f"The clearest difference is between {joined(named(keys[j]) for j in pairs[pvalues.argmin()])} "
            f"({p_is(least)} in a test that those two are alike, adjusted for the {len(pairs)} pairs)."
        )


def _contrast(analysis: Analysis, comparison: GroupComparison, row: Any) -> str:
    """How one group differs from the reference: at the median, and at which deciles that is sure."""
    write, shifts = analysis.ruler, comparison.shifts
    shifts = shifts[[group == row.group for group in shifts["group"]]]
    text = f"Group {named(row.group)} differs from {named(comparison.reference)}"
    if shift := _median_shift(analysis, row):
        interval = f"{percent(comparison.level)} interval {span((row.lower, row.upper), write)}"
        text += f": the difference in medians is {shift} ({interval})"
    sides = {"higher": shifts["quantile"][shifts["lower"] > 0], "lower": shifts["quantile"][shifts["upper"] < 0]}
    places = [f"{side} at {_deciles(list(levels))}" for side, levels in sides.items() if len(levels)]
    return f"{text}, and it is clearly {joined(places)}." if places else f"{text}."


def _median_shift(analysis: Analysis, row: Any) -> str:
    """Nothing, where censoring hides the median of the group or of the reference."""
    if row.group not in analysis.subject.keys:
        return "" if np.isnan(row.median_shift) else analysis.ruler(row.median_shift)
    pair = analysis.facts[0], analysis.facts[analysis.subject.keys.index(row.group)]
    return analysis.ruler(row.median_shift) if all(fit.hidden_side(0.5) is None for fit in pair) else ""


def _deciles(levels: list[float]) -> str:
    if len(levels) == len(DECILES):
        return "every decile"
    if len(levels) > 2 and np.allclose(np.diff(levels), 0.1):
        return f"every decile from the {percent(levels[0])} to the {percent(levels[-1])} quantile"
    return f"the {joined(map(percent, levels))} quantile{'s' * (len(levels) > 1)}"


def _asked_differences(analysis: Analysis) -> Blocks:
    records: list[dict[str, str]] = [{} for _ in analysis.fits]
    for j, found in analysis.differences.items():
        for statistic, difference in found.items():
            write = analysis.writer(statistic, is_difference=True)
            heading = statistic.label + ", in" * bool(statistic.unit_of_difference) + statistic.unit_of_difference
            records[j][heading] = f"{write(difference.estimate)} ({span(difference.ends, write)})"
    if any(records):
        level, first = percent(analysis.settings.level), named(analysis.subject.keys[0])
        yield analysis.subject.table(f"Each group's figures less those of {first}, with {level} intervals", records)


def comparison_section(analysis: Analysis) -> Blocks:
    comparison, write = analysis.comparison, analysis.ruler
    if comparison is None:
        raise NotApplicable("There are no groups to compare.")
    if isinstance(comparison, ShapedensError):
        raise comparison
    reference, level = named(comparison.reference), percent(comparison.level)
    rows = [
        [
            group_label(row.group),
            f"{_median_shift(analysis, row) or 'not measured'} ({span((row.lower, row.upper), write)})",
            *("n/a" if np.isnan(share) else f"{share:.0%}" for share in (row.prob_greater, row.overlap)),
            p_value(row.pvalue),
        ]
        for row in comparison.to_frame().itertuples(index=False)
    ]
    header = [", ".join(analysis.subject.factors), f"Difference in medians ({level} interval)", "Chance higher"]
    yield TextTable(f"Each group against {reference}", [*header, "Overlap", "p, test of no difference"], rows)
    adjusted = ". The p-values are adjusted for the number of groups; the intervals are not" * (len(rows) > 1)
    yield Text(
        f"“Chance higher” is the chance that a value from the group exceeds one from {reference}, and “overlap” is the "
        f"share that the two distributions have in common. A small p-value is evidence that the group's distribution "
        f"differs from that of {reference}{adjusted}.",
        "note",
    )
    yield from _asked_differences(analysis)
    if len(rows) <= _MOST_PLOTTED:
        from matplotlib.rcsetup import cycler

        labelled = replace(comparison, name=analysis.name)
        colours = cycler(color=COLOURS[1:])  # as in the figure of the densities
        yield Figure(
            lambda figure: labelled.plot(figure.subplots(subplot_kw={"prop_cycle": colours})),
            f"Where the groups differ: each decile of {analysis.name}, less the same decile in {reference}. With "
            f"{level} confidence the bars hold all of a group's true differences. A filled dot is a clear one.",
            2.4,
        )
    yield from notes(comparison.notes)
