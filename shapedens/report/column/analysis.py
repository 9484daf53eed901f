"""The facts and the resampling that a presenter of one column draws on, each worked out once and only if needed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from typing import Any, TypeVar

import numpy as np

from shapedens.base.errors import ShapedensError
from shapedens.base.notes import Topic, topic_of
from shapedens.estimation.estimator import Estimate
from shapedens.inference.bands.band import Band
from shapedens.inference.bands.bootstrap import confidence_band, mode_interval
from shapedens.inference.bands.local_fit import LocalFit, fit_locally
from shapedens.inference.groups.comparison import compare
from shapedens.inference.groups.contrasts import GroupComparison
from shapedens.inference.intervals.figures import Figures
from shapedens.inference.intervals.table import Interval, differences, figures_of, intervals
from shapedens.inference.modes.mode_count import count_modes
from shapedens.inference.modes.unimodality import UnimodalityTest, unimodality_of
from shapedens.report.attempts import Attempts
from shapedens.report.column.facts import Facts
from shapedens.report.column.statistics import MEAN, MEDIAN, SD, Statistic
from shapedens.report.density import DensityPresenter
from shapedens.report.subject import MAX_SHOWN
from shapedens.report.verdicts import SIGNIFICANCE, Verdicts
from shapedens.report.wording import Ruler, counted

T = TypeVar("T")
USUAL_QUANTILES = (0.05, 0.25, 0.75, 0.95)
_MOST_COUNTED = 6  # groups whose modes are counted, of those that have more than one
_ENOUGH = 10  # resamples as extreme as the data, after which a costly test stops: it plainly does not reject
_LARGE = 200_000  # rows
_FIRST_OF_MANY, _RETEST_BUDGET = 255, 300_000  # resamples
Writer = Callable[[float], str]
_CHECKED = MEAN, SD, *(Statistic("quantile", p) for p in (0.25, 0.5, 0.75))  # against the data, even if not shown


def span(ends: Iterable[float], write: Writer) -> str:
    """An interval in words. An end that the data cannot give is infinite."""
    lower, upper = ends
    if math.isfinite(lower) and math.isfinite(upper):
        return f"{write(lower)} to {write(upper)}"
    if math.isfinite(lower):
        return f"{write(lower)} or more"
    return f"{write(upper)} or less" if math.isfinite(upper) else "no limits"


class Analysis(DensityPresenter):
    can_answer = "quantile", "exceedance", "shortfall", "restricted_mean", "gini"

    @cached_property
    def facts(self) -> list[Facts]:
        return list(map(Facts, self.fits))

    @cached_property
    def ruler(self) -> Ruler:
        return self.finest(fit.ruler for fit in self.facts)

    @property
    def has_curves(self) -> bool:
        """Whether there is more to the data than point masses."""
        return any(fit.has_curve for fit in self.facts)

    def on_scale(self, words: str) -> str:
        return self.fits[0].scale.qualify(words)

    @cached_property
    def verdicts(self) -> Verdicts[UnimodalityTest]:
        is_many = len(self.fits) > MAX_SHOWN
        is_costly = is_many or max(len(fit.sample) for fit in self.fits) > _LARGE

        def test(fit: Estimate, n_boot: int | None) -> UnimodalityTest:
            return unimodality_of(fit, n_boot=n_boot, enough=_ENOUGH if is_costly else None, **self.settings.resampling)

        return Verdicts(test, self.fits, _FIRST_OF_MANY if is_many else None, _RETEST_BUDGET)

    @cached_property
    def peak_counts(self) -> dict[int, int]:
        """How many modes the data show, for the first few fits whose test rejects one."""
        rejected = self.verdicts.rejected[:_MOST_COUNTED]
        options: dict[str, Any] = self.settings.resampling | {"level": 1 - SIGNIFICANCE / max(len(rejected), 1)}

        def count(fit: Estimate) -> int:
            sample = fit.sample.mapped(fit.scale.forward)
            is_two = count_modes(sample, max_modes=2, **options).modes <= 2  # the usual case, which spares six tests
            return 2 if is_two else count_modes(sample, **options).modes

        return {j: count(self.fits[j]) for j in rejected}

    @cached_property
    def bands(self) -> Attempts[Band]:
        return self._of_curves("Bands", confidence_band)

    @cached_property
    def peak_intervals(self) -> Attempts[tuple[float, float]]:
        return self._of_curves("Modes", mode_interval)

    @cached_property
    def _local_fit(self) -> Callable[[Estimate], LocalFit]:
        return cache(fit_locally)

    def _of_curves(self, label: str, infer: Callable[..., T]) -> Attempts[T]:
        """Data that are nothing but point masses are passed over."""
        fits = {j: fit for j, fit in self.subject.shown.items() if self.facts[j].has_curve}
        return Attempts(label, partial(infer, local_fit=self._local_fit, **self.settings.at_level), fits)

    @property
    def asked(self) -> list[Statistic]:
        return [Statistic(*each) for each in self.settings.asked]

    @property
    def statistics(self) -> list[Statistic]:
        """The key figures, from those that were asked for on. Groups have no room for the SD."""
        levels = {0.5, *(self.settings.quantiles or (() if self.subject.several else USUAL_QUANTILES))}
        others = [statistic for statistic in self.asked if statistic.name != "quantile"]
        quantiles = [Statistic("quantile", level) for level in sorted(levels)]
        ordered = [*quantiles, *others] if self.settings.quantiles else [*others, *quantiles]
        if self.subject.several:
            return [*ordered, *[MEAN] * any(fit.has_moments for fit in self.facts)]
        return [*ordered, MEAN, SD]

    @cached_property
    def _figures(self) -> Attempts[Figures]:
        return Attempts("Intervals", partial(figures_of, **self.settings.at_level), self.subject.shown)

    @cached_property
    def intervals(self) -> Attempts[dict[Statistic, Interval]]:
        named = list(dict.fromkeys([*self.statistics, *_CHECKED]))

        def work(figures: Figures) -> dict[Statistic, Interval]:
            return dict(zip(named, intervals(figures, list(named)), strict=True))

        found = Attempts("Intervals", work, self._figures)
        found.errors |= self._figures.errors
        return found

    @cached_property
    def differences(self) -> dict[int, dict[Statistic, Interval]]:
        """Of each later group from the first, in those of the figures asked for that both groups' data measure."""
        found = {}
        for j in list(self.intervals)[1:] if 0 in self.intervals else ():
            asked = [each for each in self.asked if each != MEDIAN and all(self.is_observed(k, each) for k in (0, j))]
            found[j] = dict(zip(asked, differences([self._figures[j]], self._figures[0], list(asked)), strict=True))
        return found

    def is_extrapolated(self, position: int, statistic: Statistic) -> bool:
        found = self.intervals.get(position)
        return bool(found and self.facts[position].is_measured(statistic) and found[statistic].is_extrapolated)

    def is_observed(self, position: int, statistic: Statistic) -> bool:
        return self.facts[position].is_measured(statistic) and not self.is_extrapolated(position, statistic)

    def writer(self, statistic: Statistic, is_difference: bool = False) -> Writer:
        size = max(fit.ruler.size for fit in self.facts)
        if statistic.name == "exceedance":
            shares = [found[statistic] for found in self.intervals.values()]
            margin = min((np.ptp(share.ends) / 2 for share in shares), default=0) or 1 / size
            write = Ruler(100 * margin, size=4)
            return lambda share: write(100 * share) + "%" * (not is_difference)
        return Ruler(0.4, size=size) if statistic.name == "gini" else self.ruler

    def cells(self, position: int, statistic: Statistic) -> tuple[str, str]:
        """A figure and its interval. Of a quantile that censoring hides, the figure is the limit."""
        fit, found, write = self.facts[position], self.intervals.get(position), self.writer(statistic)
        interval = span(found[statistic].ends, write) if found else ""
        if statistic.name == "quantile" and not fit.is_measured(statistic):
            return fit.quantile_text(statistic.at, self.ruler), interval
        if not fit.is_measured(statistic) or not found:
            return "not measured", ""
        return write(found[statistic].estimate), interval

    def figure_text(self, position: int, statistic: Statistic, what: str = "") -> str:
        """The same in one phrase, whose bracket may say `what` it holds."""
        value, interval = self.cells(position, statistic)
        remarks = ["an extrapolation" * self.is_extrapolated(position, statistic), interval and f"{what} {interval}"]
        return f"{value} ({'; '.join(remark.strip() for remark in remarks if remark)})" if any(remarks) else value

    @cached_property
    def comparison(self) -> GroupComparison | ShapedensError | None:
        """Each group against the first, or why that failed. None for one fit, and in a summary of very many."""
        if len(groups := self.subject.compared) < 2 or (len(self.fits) > MAX_SHOWN and not self.settings.in_report):
            return None
        try:
            return compare(groups, **self.settings.at_level)
        except ShapedensError as error:
            return error

    def test_notes(self) -> list[str]:
        tests = self.verdicts.tests

        def remarks(j: int) -> list[str]:
            if j in tests.errors:
                return [f"Not made. {tests.errors[j]}"]
            is_told = self.fits[j].sample.recording.heaping is not None and not self.is_discrete  # by the fit's notes
            return [note for note in tests[j].notes if not (is_told and topic_of(note) == Topic.HEAPS)]

        notes = self.subject.merged(map(remarks, range(len(self.fits))), "Test of modes")
        if unfinished := len(self.verdicts.unsettled):
            notes.append(
                f"In {counted(unfinished, 'more group')}, the p-value for one peak is about as small as its resamples "
                "allow. Those may well have more than one peak too; their own unimodality_test can settle it."
            )
        return notes
