"""Findings in plain sentences, computed from the results, for one fit or for groups."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shapedens.estimation.estimator import Estimate
from shapedens.report import remedies
from shapedens.report.facts import FAR
from shapedens.report.labels import dropped_rows, dropped_text, mode_of, named, shape_of, shared_ruler
from shapedens.report.remedies import Candidate, Remedy
from shapedens.report.tables import Finding
from shapedens.report.verdicts import Verdict
from shapedens.report.wording import counted, joined, number, p_value, percent
from shapedens.results.fit import Fit
from shapedens.results.grouped import GroupedFit, fits_of

NEGATIVE_MASS = 0.01


@dataclass(frozen=True, eq=False)
class Findings:
    """`verdicts` and `outside_band` have an entry for each fit; the latter only where bands were made."""

    result: Fit | GroupedFit
    name: str
    verdicts: Sequence[Verdict]
    outside_band: Sequence[bool] = ()

    @property
    def fits(self) -> list[Fit]:
        return fits_of(self.result)

    @property
    def shape(self) -> str:
        return shape_of(self.fits[0])

    def __iter__(self) -> Iterator[Finding]:
        if self.fits[0].facts.is_joint:
            yield self._joint_description()
        else:
            yield (self._description(self.result) if isinstance(self.result, Fit) else self._comparison(self.result))
            yield from self._evidence()
            yield self._effect()
            yield from self._far_moves()
            yield from self._negative_mass()
        if unfinished := [fit for fit in self.fits if not fit.converged]:
            yield Finding(
                f"The solver stopped before it converged{self._where(unfinished)}. The estimate is the best "
                f"one found: it is {self.shape}, but a closer fit may exist.",
                caution=True,
            )
        yield from self._losses()

    def _where(self, fits: Sequence[Fit], details: Iterable[str] = ()) -> str:
        """Words such as " for month 5 and 7", or nothing for a single fit."""
        if not isinstance(self.result, GroupedFit):
            return ""
        labels = [named(fit.call.group) for fit in fits]
        if extras := list(details):
            labels = [f"{label} ({extra})" for label, extra in zip(labels, extras, strict=True)]
        elif len(fits) == len(self.result) > 2:
            return " in every group"
        noun = self.result.by if len(self.result.factors) == 1 else f"the group{'s' * (len(labels) > 1)}"
        return f" for {noun} {joined(labels)}"

    def _remedy(
        self,
        troubled: Sequence[Fit],
        candidates: Callable[[Estimate], Iterable[Candidate]],
        helps: Callable[[Fit, Fit], bool],
    ) -> Remedy | None:
        return remedies.find_remedy(self.result.call, troubled, self.fits, candidates(troubled[0].estimate), helps)

    def _description(self, fit: Fit) -> Finding:
        write, (low, median, high) = fit.facts.ruler, fit.facts.quartiles
        peaks = f"peaks at {write(fit.mode)}"
        if 1 < len(fit.modes) <= 5:
            peaks = f"has peaks at {joined(map(write, fit.modes))}, the highest at {write(fit.mode)}"
        first, last = fit.ppf([0.05, 0.95])
        lean = (first + last - 2 * median) / (last - first)
        remark = (
            f" It is skewed to the {'right' if lean > 0 else 'left'}."
            if abs(lean) > 0.2 and len(fit.modes) == 1 and not self.verdicts[0].rejects
            else ""
        )
        if len(fit.modes) > len(fit.estimate.working.density.modes):
            remark = " The shape holds for the logs; the change back to the data's units adds a peak."
        return Finding(
            f"The estimated density of {self.name}, from {fit.nobs:,} observations, {peaks}. Its median is "
            f"{write(median)}, and the middle half of it lies between {write(low)} and {write(high)}.{remark}"
        )

    def _comparison(self, groups: GroupedFit) -> Finding:
        if len(groups) == 1:
            return self._description(groups.first)
        write = shared_ruler(self.fits)
        low, *_, high = sorted(self.fits, key=lambda fit: fit.facts.quartiles[1])
        modes = [fit.mode for fit in self.fits]
        return Finding(
            f"The density of {self.name} was estimated in {len(groups):,} groups by {groups.by}, from "
            f"{groups.nobs:,} observations. The median is "
            f"lowest{self._where([low], [write(low.facts.quartiles[1])])} and "
            f"highest{self._where([high], [write(high.facts.quartiles[1])])}. The peaks lie between "
            f"{write(min(modes))} and {write(max(modes))}."
        )

    def _joint_description(self) -> Finding:
        if isinstance(self.result, GroupedFit):
            place = f"was estimated in {counted(len(self.fits), 'group')} by {self.result.by}"
        else:
            place = f"is highest at {mode_of(self.result)}"
        return Finding(
            f"The joint density of {self.name}, from {self.result.nobs:,} "
            f"observations, {place}. It is {self.shape}, and zero outside the smallest convex region that "
            "holds the data."
        )

    def _evidence(self) -> Iterator[Finding]:
        """What the data say about the shape that was assumed."""
        grouped = len(self.fits) > 1
        one_mode = self.fits[0].estimate.estimator.constraint.max_modes == 1
        scale = " on the log scale" if self.fits[0].estimate._working else ""
        tested = [(fit, verdict) for fit, verdict in zip(self.fits, self.verdicts, strict=True) if verdict.test]
        rejected = [fit for fit, verdict in tested if verdict.rejects]
        contradicted = rejected if one_mode else []
        if rejected:
            values = [f"p = {p_value(verdict.adjusted)}" for _, verdict in tested if verdict.rejects]
            evidence = f"{self._where(rejected, values)}, after Holm's adjustment" if grouped else f" ({values[0]})"
            if one_mode:
                remedy = self._remedy(rejected, remedies.more_modes, remedies.fits_the_modes)
                yield _caution(
                    f"The data contradict the constraint: the test rejects unimodality{scale}{evidence}. "
                    "A curve with one peak misrepresents them.",
                    remedy,
                    f"suits them better{_peaks(remedy)}",
                )
            else:
                yield Finding(f"The data have more than one mode{scale}: the test rejects unimodality{evidence}.")
        outside = {fit for fit, flag in zip(self.fits, self.outside_band, strict=False) if flag}
        misfits = [
            fit for fit in self.fits if fit not in contradicted and (fit in outside or fit.facts.misfit is not None)
        ]
        if misfits:
            yield self._misfit(misfits)
        elif tested and not rejected:
            least = p_value(min(verdict.adjusted for _, verdict in tested))
            evidence = f"in any group (smallest Holm-adjusted p = {least})" if grouped else f"(p = {least})"
            yield Finding(
                f"The data are consistent with a single mode{scale}: the test does not reject unimodality {evidence}."
            )

    def _misfit(self, misfits: list[Fit]) -> Finding:
        facts = misfits[0].facts
        if facts.misfit is None:
            why = "no curve of that shape fits inside the confidence band"
        else:
            place = facts.misfit
            fitted, observed = facts.density.cdf(place), facts.sample.cdf(place)
            why = (
                f"it puts {percent(fitted)} of the probability at or below {facts.ruler(place)}, where the "
                f"data put {percent(observed)}, a gap that chance and smoothing do not explain"
            )
        return _caution(
            f"The data contradict the constraint{self._where(misfits)}. The estimate is {self.shape}, but"
            f"{self._where(misfits[:1]) if len(misfits) > 1 else ''} {why}.",
            self._remedy(misfits, remedies.other_shapes, remedies.follows_the_data),
            "follows the data more closely",
        )

    def _effect(self) -> Finding:
        """What the constraint changed, compared with the ordinary KDE."""
        scale = "On the log scale, the" if self.fits[0].estimate._working else "The"
        before = [len(fit.estimate.working.unsharpened.modes) for fit in self.fits]
        after = [len(fit.estimate.working.density.modes) for fit in self.fits]
        if len(self.fits) == 1:
            text = (
                f"{scale} ordinary kernel estimate (KDE) has {counted(before[0], 'mode')}; this estimate has "
                f"{after[0]:,}."
            )
        else:
            text = (
                f"{scale} ordinary kernel estimate (KDE) has more modes than this estimate in "
                f"{int(np.greater(before, after).sum()):,} of the {len(self.fits):,} groups."
            )
        movements = [(fit.facts, fit.facts.movement) for fit in self.fits if fit.facts.movement]
        if not movements:
            return Finding(text)
        facts, movement = max(movements, key=lambda pair: pair[1].bandwidths.max())
        if not (moved := sum(int(movement.moved.sum()) for _, movement in movements)):
            return Finding(f"{text} No point had to move{' noticeably' if movement.bandwidths.any() else ''}.")
        point = movement.furthest
        return Finding(
            f"{text} Sharpening moved {moved:,} of the {self.result.nobs:,} points, the furthest from "
            f"{facts.ruler(movement.before[point])} to {facts.ruler(movement.after[point])} "
            f"({number(movement.bandwidths[point], 2)} bandwidths)."
        )

    def _far_moves(self) -> Iterator[Finding]:
        troubled = [fit for fit in self.fits if fit.facts.moved_far]
        if not troubled:
            return
        count = sum(int(fit.facts.movement.far.sum()) for fit in troubled if fit.facts.movement)
        text = f"{counted(count, 'point')} moved by more than {FAR:g} bandwidths{self._where(troubled)}, so "
        # Where the test rejects, the points that moved are a second mode and no tail.
        rejected = {fit for fit, verdict in zip(self.fits, self.verdicts, strict=True) if verdict.rejects}
        in_tails = not rejected.issuperset(troubled)
        if len(self.fits) > 1:
            text += "tail quantiles are unreliable there."
        elif in_tails:
            text += f"tail quantiles {_tails_touched(troubled[0])} are unreliable: {_worst_quantile(troubled[0])}."
        else:
            text += f"quantiles are unreliable, in the tails too: {_worst_quantile(troubled[0])}."
        candidates = remedies.gentler_tails if in_tails else remedies.more_modes
        remedy = self._remedy(troubled, candidates, remedies.keeps_the_tails)
        advice = "" if remedy else " Take those quantiles from the sample itself."
        yield _caution(text + advice, remedy, "keeps them closer to the data")

    def _negative_mass(self) -> Iterator[Finding]:
        if any(fit.sample.values.min() < 0 for fit in self.fits):
            return
        if troubled := [fit for fit in self.fits if fit.facts.mass_below_zero > NEGATIVE_MASS]:
            most = percent(max(fit.facts.mass_below_zero for fit in troubled))
            yield _caution(
                f"No value of {self.name} is negative, yet the estimate puts "
                f"{'up to ' * (len(troubled) > 1)}{most} of its mass below zero{self._where(troubled)}.",
                self._remedy(troubled, remedies.positive_support, remedies.stays_positive),
                "removes that",
            )

    def _losses(self) -> Iterator[Finding]:
        if dropped := sum(dropped_rows(self.result).values()):
            rows, verb = self.result.nobs + dropped, "was" if dropped == 1 else "were"
            yield Finding(f"Of {rows:,} rows, {dropped_text(self.result)} {verb} dropped.")
        if isinstance(self.result, GroupedFit) and self.result.skipped:
            names = joined(map(named, self.result.skipped))
            yield Finding(f"There is too little data to estimate a density for {self.result.by} {names}.", caution=True)


def _caution(text: str, remedy: Remedy | None, benefit: str) -> Finding:
    if remedy is None:
        return Finding(text, caution=True)
    return Finding(f"{text} {remedy.words} {benefit}:", caution=True, call=remedy.call)


def _peaks(remedy: Remedy | None) -> str:
    if remedy is None or len(remedy.refits) > 1:
        return ""
    refit = remedy.refits[0]
    return f", with peaks at {joined(map(refit.facts.ruler, refit.modes))}" if len(refit.modes) > 1 else ""


def _tails_touched(fit: Fit) -> str:
    """Words such as "above 94%" for the stretches that hold the points which moved far."""
    movement, ordered = fit.facts.movement, fit.facts.sample
    assert movement is not None
    far, median = movement.before[movement.far], fit.facts.quartiles[1]
    sides = []
    if (far < median).any():
        sides.append(f"below {percent(ordered.cdf(far[far < median]).max())}")
    if (far >= median).any():
        sides.append(f"above {percent(ordered.cdf(far[far >= median], 'left').min())}")
    return joined(sides)


def _worst_quantile(fit: Fit) -> str:
    movement, ordered, write = fit.facts.movement, fit.facts.sample, fit.facts.ruler
    assert movement is not None
    observed = movement.before[movement.furthest]
    level = ordered.levels[np.searchsorted(ordered.ordered, observed)]
    return f"the estimate's {percent(level)} quantile is {write(fit.ppf(level))}, against {write(observed)} in the data"
