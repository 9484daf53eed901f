"""Findings in plain sentences, computed from the results."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from shapedens.estimation.estimator import Estimate
from shapedens.inference.band import Band
from shapedens.report.column import remedies
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.facts import FAR, Facts
from shapedens.report.tables import Finding
from shapedens.report.wording import counted, joined, number, p_value, percent

NEGATIVE_MASS = 0.01


def findings(analysis: Analysis) -> Iterator[Finding]:
    yield _comparison(analysis) if analysis.subject.several else _description(analysis)
    yield from _evidence(analysis)
    yield from _effect(analysis)
    yield from _negative_mass(analysis)


def _description(analysis: Analysis) -> Finding:
    [fit], write = analysis.facts, analysis.ruler
    modes, (low, median, high) = fit.density.modes, fit.quartiles
    peaks = f"peaks at {write(fit.density.mode)}"
    if 1 < len(modes) <= 5:
        peaks = f"has peaks at {joined(map(write, modes))}, the highest at {write(fit.density.mode)}"
    text = (
        f"The estimated density of {analysis.name}, from {len(fit.sample):,} observations, {peaks}. Its median is "
        f"{write(median)}, and the middle half of it lies between {write(low)} and {write(high)}."
    )
    first, last = fit.density.ppf([0.05, 0.95])
    lean = (first + last - 2 * median) / (last - first)
    if len(modes) > len(fit.estimate.working.density.modes):
        text += f" {analysis.on_scale('The shape holds')}; the change back to the data's units adds a peak."
    elif abs(lean) > 0.2 and len(modes) == 1 and not analysis.verdicts[0].rejects:
        text += f" It is skewed to the {'right' if lean > 0 else 'left'}."
    return Finding(text)


def _comparison(analysis: Analysis) -> Finding:
    subject, medians = analysis.subject, np.array([fit.quartiles[1] for fit in analysis.facts])
    lowest, highest = (subject.where([j], [analysis.ruler(medians[j])]) for j in medians.argsort()[[0, -1]])
    return Finding(
        f"The density of {analysis.name} was estimated in {len(medians):,} groups by {subject.by}, from "
        f"{subject.nobs:,} observations. The median is lowest{lowest} and highest{highest}."
    )


def _caution(
    analysis: Analysis,
    text: str,
    troubled: Sequence[int],
    candidates: Callable[[Estimate], Iterable[remedies.Candidate]],
    helps: Callable[[Facts, Facts], bool],
) -> Finding:
    call, fits = analysis.subject.call, [analysis.facts[j] for j in troubled]
    remedy = remedies.find_remedy(call, fits, analysis.facts, candidates(fits[0].estimate), helps)
    if remedy is None:
        return Finding(text, caution=True)
    return Finding(f"{text} {remedy[0]} suits the data better:", caution=True, call=call.text(**remedy[1]))


def _evidence(analysis: Analysis) -> Iterator[Finding]:
    """What the data say about the shape that was assumed."""
    verdicts, several, unimodality = analysis.verdicts, analysis.subject.several, analysis.on_scale("unimodality")
    one_mode = analysis.fits[0].estimator.constraint.max_modes == 1
    if rejected := [j for j, verdict in enumerate(verdicts) if verdict.rejects]:
        values = [f"p = {p_value(verdicts[j].adjusted)}" for j in rejected]
        where = f"{analysis.subject.where(rejected, values)}, after Holm's adjustment" if several else f" ({values[0]})"
        if one_mode:
            text = f"The data contradict the constraint: the test rejects {unimodality}{where}."
            yield _caution(analysis, text, rejected, remedies.more_modes, remedies.fits_the_modes)
        else:
            yield Finding(f"The data have more than one mode: the test rejects {unimodality}{where}.")
    bands = analysis.bands if analysis.settings.in_report else ()
    misfits = {j for j, band in enumerate(bands) if isinstance(band, Band) and band.contradicted}
    misfits |= {j for j, fit in enumerate(analysis.facts) if fit.misfit is not None}
    if misfits := misfits.difference(rejected if one_mode else ()):
        yield _misfit(analysis, sorted(misfits))
    elif not rejected and (tested := [verdict.adjusted for verdict in verdicts if verdict.test]):
        least = f"{'in any group (smallest Holm-adjusted ' if several else '('}p = {p_value(min(tested))})"
        yield Finding(f"The data do not show a second mode: the test does not reject {unimodality} {least}.")


def _misfit(analysis: Analysis, misfits: list[int]) -> Finding:
    fit, where = analysis.facts[misfits[0]], analysis.subject.where
    why = "no curve of that shape fits inside the confidence band"
    if (place := fit.misfit) is not None:
        why = (
            f"it puts {percent(fit.density.cdf(place))} of the probability at or below {fit.ruler(place)}, where "
            f"the data put {percent(fit.sample.cdf(place))}, a gap that chance and smoothing do not explain"
        )
    text = (
        f"The data contradict the constraint{where(misfits)}. The estimate is {analysis.shape}, but"
        f"{where(misfits[:1]) * (len(misfits) > 1)} {why}."
    )
    return _caution(analysis, text, misfits, remedies.other_shapes, remedies.follows_the_data)


def _effect(analysis: Analysis) -> Iterator[Finding]:
    """What the constraint changed, compared with the ordinary KDE."""
    kde = analysis.on_scale("The ordinary kernel estimate (KDE)")
    before = [len(fit.working.unsharpened.modes) for fit in analysis.fits]
    after = [len(fit.working.density.modes) for fit in analysis.fits]
    text = f"{kde} has {counted(before[0], 'mode')}; this estimate has {after[0]:,}."
    if analysis.subject.several:
        text = f"{kde} has more modes than this estimate in {np.greater(before, after).sum():,} of the groups."
    movements = [fit.movement for fit in analysis.facts if fit.movement]
    if not (moved := sum(int(movement.moved.sum()) for movement in movements)):
        yield Finding(text + " No point had to move." * bool(movements))
        return
    movement, write = max(movements, key=lambda movement: movement.bandwidths.max()), analysis.ruler
    point = movement.furthest
    yield Finding(
        f"{text} Sharpening moved {moved:,} of the {analysis.subject.nobs:,} points, the furthest from "
        f"{write(movement.before[point])} to {write(movement.after[point])} "
        f"({number(movement.bandwidths[point], 2)} bandwidths)."
    )
    if any(far := [int(np.sum(movement.bandwidths > FAR)) for movement in movements]):
        yield Finding(
            f"{counted(sum(far), 'point')} moved by more than {FAR:g} bandwidths, so quantiles near them are "
            f"unreliable{analysis.subject.where(np.flatnonzero(far).tolist())}. Take those from the sample itself.",
            caution=True,
        )


def _negative_mass(analysis: Analysis) -> Iterator[Finding]:
    if any(fit.sample.values.min() < 0 for fit in analysis.fits):
        return
    masses = [fit.mass_below_zero for fit in analysis.facts]
    if troubled := [j for j, mass in enumerate(masses) if mass > NEGATIVE_MASS]:
        text = (
            f"No value of {analysis.name} is negative, yet the estimate puts {'up to ' * (len(troubled) > 1)}"
            f"{percent(max(masses))} of its mass below zero{analysis.subject.where(troubled)}."
        )
        yield _caution(analysis, text, troubled, remedies.positive_support, remedies.stays_positive)
