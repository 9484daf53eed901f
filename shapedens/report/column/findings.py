"""Findings in plain sentences, for a reader who does not know the method.

They say what the distribution looks like, whether groups differ, and whether the assumed shape is credible. Of the
cautions, only the first that has a remedy gives advice, so that there is one thing to do next.
"""

from collections.abc import Iterator

import numpy as np

from shapedens.inference.bands.band import Band
from shapedens.report.column import remedies
from shapedens.report.column.analysis import Analysis, span
from shapedens.report.column.answers import answers
from shapedens.report.column.differences import differences, medians
from shapedens.report.column.facts import FAR, notable_peaks
from shapedens.report.column.recording import recording
from shapedens.report.column.remedies import Trouble
from shapedens.report.column.statistics import MEDIAN
from shapedens.report.subject import MAX_SHOWN
from shapedens.report.tables import Finding
from shapedens.report.wording import counted, in_plain_words, joined, p_is, percent

_CONTRADICTION = "The data contradict the constraint"
_NEGATIVE_MASS = 0.01
_MOST_PEAKS_LISTED = 4  # where the data do not show a second one
_LEAN = 0.2  # of the central 90%, by which one side of the median is longer in a skewed distribution


class Contradiction(Finding):
    """A caution that the data do not have the assumed shape."""


def findings(analysis: Analysis) -> Iterator[Finding]:
    yield from answers(analysis)
    yield medians(analysis) if analysis.subject.several else _description(analysis)
    yield from differences(analysis)
    yield from recording(analysis)
    contradictions = [*_too_many_peaks(analysis)] or [*_misfit(analysis)]
    if not contradictions:
        yield from _peaks_shown(analysis)
    has_advice, kind = False, Contradiction if contradictions else Finding
    for trouble in contradictions or [*_far_moves(analysis), *_negative_mass(analysis)]:
        if has_advice or (remedy := trouble.remedy(analysis)) is None:
            yield kind(trouble.text, caution=True)
        else:
            has_advice, call = True, analysis.subject.call.text(**remedy[1])
            yield kind(f"{trouble.text} A fit {remedy[0]} suits these data better.", caution=True, call=call)
    yield from _outside_intervals(analysis)


def _outside_intervals(analysis: Analysis) -> Iterator[Finding]:
    outside = {
        j: names
        for j, found in analysis.intervals.items()
        if (names := [name for name in found if found[name].is_outside and analysis.facts[j].is_measured(name)])
    }
    if outside:
        (j, (name, *others)), where = next(iter(outside.items())), analysis.subject.where
        interval, write = analysis.intervals[j][name], analysis.writer(name)
        text = (
            f"The estimated {name.words}{where([j])} is {write(interval.estimate)}, which lies outside the "
            f"interval that the data give with no shape or smoothing, {span(interval.limits, write)}."
        )
        if others:
            text += f" Likewise for the {joined(other.words for other in others)}."
        if len(outside) > 1:
            text += f" Some figures{where(list(outside)[1:])} lie outside theirs too."
        yield Finding(text, caution=True)


def _description(analysis: Analysis) -> Finding:
    [fit], write = analysis.facts, analysis.ruler
    median = fit.quantile_text(0.5, write)
    if analysis.settings.in_report and analysis.intervals and np.isfinite(analysis.intervals[0][MEDIAN].ends).any():
        median = analysis.figure_text(0, MEDIAN, f"{percent(analysis.settings.level)} confidence interval")
    text = f"The median is {median}"
    if all(fit.hidden_side(level) is None and not fit.is_extrapolated(level) for level in (0.05, 0.95)):
        first, last = fit.density.ppf([0.05, 0.95])
        text += (
            f", and {'at least ' * analysis.is_discrete}nine values in ten lie between {write(first)} and {write(last)}"
        )
    return Finding(f"{text}. {_outline(analysis)}".rstrip())


def _outline(analysis: Analysis) -> str:
    """Where the curve peaks, and to which side it leans."""
    [fit], write = analysis.facts, analysis.ruler
    subject = "Point masses aside, the distribution" if len(fit.atoms.points) else "The distribution"
    modes = fit.curve.modes
    if not fit.has_curve:
        return ""
    if len(modes) == 1 or len(notable_peaks(fit.curve)) <= 1:
        first, median, last = fit.curve.ppf([0.05, 0.5, 0.95])
        lean = (first + last - 2 * median) / (last - first + 2 * fit.has_bars)  # whole numbers lean a step by chance
        is_skewed = abs(lean) > _LEAN and not analysis.verdicts.rejected
        tail = f", with a long tail of {'high' if lean > 0 else 'low'} values" if is_skewed else ""
        return f"{subject} peaks {fit.peak_text(write, 'at ')}{tail}."
    if len(modes) > _MOST_PEAKS_LISTED and not analysis.verdicts.rejected:
        return f"{subject} is highest {fit.peak_text(write, 'at ')}, and the estimate has {len(modes):,} peaks in all."
    rest = 1 - fit.atoms.masses.sum()
    peaks = [f"{write(mode)} ({percent(rest * share)})" for mode, share in notable_peaks(fit.curve).items()]
    text = f"{subject} has {len(modes):,} peaks. With the share of values around each, they are at {joined(peaks)}"
    text += f", apart from {counted(len(modes) - len(peaks), 'slight one')}." if len(peaks) < len(modes) else "."
    if len(modes) > len(fit.estimate.working.density.modes):
        text += f" {analysis.on_scale('The assumed shape holds')}; the change back to the data's units adds peaks."
    return text


def _test_of_one_peak(analysis: Analysis, positions: list[int]) -> str:
    """A bracket that gives the least p-value, and says what it tests."""
    least = f"{'smallest ' * (len(positions) > 1)}{p_is(min(analysis.verdicts.adjusted[j] for j in positions))}"
    test = f"{analysis.on_scale('one peak')} against more"
    tests = f"tests of {test}, adjusted for their number" if analysis.subject.several else f"a test of {test}"
    return f"({least} in {tests})"


def _too_many_peaks(analysis: Analysis) -> Iterator[Trouble]:
    allowed, counts = analysis.fits[0].estimator.constraint.max_modes, analysis.peak_counts
    if allowed is None or max(counts.values(), default=0) <= allowed:
        return
    troubled = analysis.verdicts.rejected if allowed == 1 else [j for j, count in counts.items() if count > allowed]
    peaks, test = (f"{allowed} peaks", "") if allowed > 1 else ("one peak", f" {_test_of_one_peak(analysis, troubled)}")
    text = f"{_CONTRADICTION}, which allows {peaks}. They show more{analysis.subject.where(troubled)}{test}"
    if unsettled := len(analysis.verdicts.unsettled):
        text += f", and perhaps in {unsettled:,} others"
    if any(len(notable_peaks(analysis.fits[j].working.unsharpened)) > allowed for j in troubled):
        text += ", so this estimate misrepresents them."
    else:
        text += ". The others are too slight for a smooth curve to show, and may be chance or values that recur."
    yield Trouble(text, troubled, remedies.counted_modes, remedies.has_more_modes)


def _peaks_shown(analysis: Analysis) -> Iterator[Finding]:
    """What the tests say of the number of peaks, where that does not contradict the constraint."""
    subject, verdicts = analysis.subject, analysis.verdicts
    drawn = max(len(fit.working.density.modes) for fit in subject.shown.values())
    if rejected := verdicts.rejected:
        shown = max(analysis.peak_counts.values())
        text = f"The data show more than one peak{subject.where(rejected)} {_test_of_one_peak(analysis, rejected)}."
        text += f" The tests support {'up to ' * (len(rejected) > 1)}{shown}"
        yield Finding(text + ("; the estimate's further peaks may be due to chance." if drawn > shown else "."))
    elif tested := list(verdicts.tests):
        caveat = "so the estimate's further peaks may be due to chance" if drawn > 1 else "though one could be missed"
        test, where = _test_of_one_peak(analysis, tested), " in any group" * subject.several
        where += " that could be tested" * bool(verdicts.tests.errors)
        yield Finding(f"The data do not show a second peak{where} {test}, {caveat}.{_thin_data(analysis)}")


def _thin_data(analysis: Analysis) -> str:
    fits = analysis.facts[:MAX_SHOWN]
    thin = {j: fit.thin_stretch for j, fit in enumerate(fits) if len(fit.curve.modes) == 1 and fit.thin_stretch}
    if not thin:
        return ""
    stretches = [f"between {analysis.ruler(low)} and {analysis.ruler(high)}" for low, high in thin.values()]
    where = analysis.subject.where(list(thin), stretches) or f" {stretches[0]}"
    return f" The data are thin{where}, and there the estimate fills a gap that may be real."


def _misfit(analysis: Analysis) -> Iterator[Trouble]:
    bands, where = analysis.bands if analysis.settings.in_report else dict[int, Band](), analysis.subject.where
    outside = {j for j, band in bands.items() if band.contradicted}
    if not (misfits := [j for j, fit in enumerate(analysis.facts) if j in outside or fit.misfit is not None]):
        return
    fit, why = analysis.facts[misfits[0]], "no curve of that shape fits inside the confidence band"
    if (place := fit.misfit) is not None:
        why = (
            f"it puts {percent(fit.density.cdf(place))} of the values at or below {analysis.ruler(place)}, where "
            f"the data put {percent(fit.sample.rows.cdf(place))}, a gap that chance and smoothing do not explain"
        )
    text = (
        f"{_CONTRADICTION}{where(misfits)}. The estimate is {in_plain_words(analysis.shape)}, "
        f"but{where(misfits[:1]) * (len(misfits) > 1)} {why}."
    )
    yield Trouble(text, misfits, remedies.looser_shapes, remedies.follows_the_data)


def _far_moves(analysis: Analysis) -> Iterator[Trouble]:
    far = {j: fit.movement.beyond(FAR) for j, fit in enumerate(analysis.facts) if fit.movement}
    if troubled := [j for j, count in far.items() if count]:
        text = f"To get its shape, the estimate draws in {counted(sum(far.values()), 'outlying value')}"
        text += " in all, found" * (len(troubled) > 1) + analysis.subject.where(troubled)
        if not analysis.subject.several and (movement := analysis.facts[0].movement):
            point, write = movement.bandwidths.argmax(), analysis.ruler
            text += f", and treats {write(movement.before[point])} as {write(movement.after[point])}"
        text += ". Its mean and its extreme quantiles may therefore differ from the sample's."
        yield Trouble(text, troubled, remedies.adaptive_kernels, remedies.moves_nothing_far)


def _negative_mass(analysis: Analysis) -> Iterator[Trouble]:
    if any(fit.sample.points.ordered[0] < 0 for fit in analysis.fits):
        return
    masses = [fit.mass_below_zero for fit in analysis.facts]
    if troubled := [j for j, mass in enumerate(masses) if mass > _NEGATIVE_MASS]:
        text = (
            f"No value of {analysis.name} is negative, yet the estimate puts {'up to ' * (len(troubled) > 1)}"
            f"{percent(max(masses))} of them below zero{analysis.subject.where(troubled)}."
        )
        yield Trouble(text, troubled, remedies.bound_at_zero, remedies.stays_positive)
