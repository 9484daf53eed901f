"""Findings on how the data were recorded: point masses, and censoring with the limits of what it lets us measure."""

from collections.abc import Iterator

import numpy as np

from shapedens.data.remarks import recording_cautions
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.follow_up import events, is_survival
from shapedens.report.tables import Finding
from shapedens.report.wording import joined, number, percent


def recording(analysis: Analysis) -> Iterator[Finding]:
    if analysis.is_discrete:
        yield Finding(
            "The values were taken as discrete, like a count or a rating, so each whole number has a probability."
        )
    yield from _atoms(analysis)
    yield from _censoring(analysis)
    yield from _delayed_entry(analysis)
    cautions = analysis.subject.merged(recording_cautions(fit.sample) for fit in analysis.fits)
    yield from (Finding(text, caution=True) for text in cautions)


def _atoms(analysis: Analysis) -> Iterator[Finding]:
    names = {j: joined(fit.atom_names) for j, fit in enumerate(analysis.facts) if fit.atom_names}
    if not names:
        return
    first, listed = analysis.facts[0], analysis.subject.where(list(names), names.values())
    if analysis.subject.several:
        yield Finding(f"There are point masses, values that many observations share exactly,{listed}.")
    elif first.has_curve:
        yield Finding(
            f"Many observations share a value exactly: {names[0]}. Such a point mass (an atom) counts in every figure, "
            f"but stands apart from the curve, which describes the other {percent(1 - first.atoms.masses.sum())}."
        )
    else:
        count = {2: "two", 3: "three"}.get(len(first.atom_names), len(first.atom_names))
        yield Finding(f"The data are just {count} point masses: {names[0]}. No curve and no test of modes applies.")


def _censoring(analysis: Analysis) -> Iterator[Finding]:
    samples = [fit.sample for fit in analysis.fits]
    if all(sample.rows.is_exact for sample in samples):
        return
    cells = [sample.rows.cells for sample in samples]
    low, high, counts = np.concatenate([(each.low, each.high, each.counts) for each in cells], axis=1)
    kinds = {
        "to lie above a limit (right-censored)": np.isinf(high),
        "to lie below a limit (left-censored)": np.isinf(low),
        "by a bracket": (low < high) & np.isfinite(high - low),
    }
    parts = [f"{round(counts @ rows):,} are known only {kind}" for kind, rows in kinds.items() if rows.any()]
    text = f"Of the {analysis.subject.nobs:,} values, {joined(parts)}. The estimate allows for that."
    if is_survival(analysis):
        total, count = analysis.subject.nobs, sum(map(events, analysis.facts))
        text = f"Of the {total:,} times, {count:,} end in the event and {total - count:,} are right-censored, "
        text += "which the estimate allows for."
    for side, words in enumerate(analysis.facts[0].limit_names):
        limits = {
            j: f"{percent(sample.rows.distribution.masses[-side])} {('below', 'above')[side]} "
            + analysis.ruler.recorded(limit)
            for j, sample in enumerate(samples)
            if np.isfinite(limit := sample.rows.observed_range[side])
        }
        if limits:
            where = analysis.subject.where(list(limits), limits.values()) or f" ({limits[0]})"
            text += f" Some of the distribution lies beyond the {words}{where}."
    if not all(fit.has_moments for fit in analysis.facts):
        text += " The data do not say how far, so the mean and any quantile there are not measured."
    elif shift := max(fit.hidden_shift for fit in analysis.facts):
        text += f" Quantiles there are not measured, but those values can move the mean by {number(shift, 2)} at most."
    yield Finding(text)


def _delayed_entry(analysis: Analysis) -> Iterator[Finding]:
    entries = [fit.sample.rows.entry for fit in analysis.fits]
    if firsts := {j: analysis.ruler.recorded(entry.min()) for j, entry in enumerate(entries) if entry is not None}:
        where = analysis.subject.where(list(firsts), firsts.values()) or f", {firsts[0]}"
        yield Finding(
            "Each row was seen only because its value lies above its entry, and the estimate allows for that. The data "
            f"say nothing of lower values, so every figure is conditional on a value above the first entry{where}."
        )
