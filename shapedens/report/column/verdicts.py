"""The default test of unimodality for one fit or for many, as summaries and reports show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shapedens.estimation.estimator import Estimate
from shapedens.inference.levels import holm
from shapedens.inference.modes.unimodality import UnimodalityTest, unimodality_of
from shapedens.inference.replicate import MAX_RESAMPLES
from shapedens.report.column.facts import SIGNIFICANCE
from shapedens.report.presenter import attempts
from shapedens.report.settings import Settings
from shapedens.report.subject import MAX_SHOWN

_ENOUGH = 10  # resamples as extreme as the data, after which a costly test stops: it plainly does not reject
_LARGE = 200_000  # rows
_FIRST_OF_MANY = 255  # resamples
_RETEST_BUDGET = 300_000  # resamples


@dataclass(frozen=True)
class Verdict:
    """A test with its Holm-adjusted p-value, or the reason why there is none."""

    test: UnimodalityTest | None = None
    adjusted: float = 1.0
    reason: str | None = None
    is_open: bool = False  # it is not rejected, but more resamples might reject it

    @property
    def rejects(self) -> bool:
        return self.adjusted <= SIGNIFICANCE


def judge_unimodality(fits: Sequence[Estimate], settings: Settings) -> list[Verdict]:
    """A p-value cannot fall below 1 / (1 + resamples), so the smallest ones get the resamples that Holm needs."""
    is_many = len(fits) > MAX_SHOWN
    is_costly = is_many or max(len(fit.sample) for fit in fits) > _LARGE
    options: dict[str, Any] = settings.resampling | {"enough": _ENOUGH if is_costly else None}
    first = _FIRST_OF_MANY if is_many else None
    outcomes = attempts("Testing unimodality", lambda fit: unimodality_of(fit, n_boot=first, **options), fits)
    tests = {j: outcome for j, outcome in enumerate(outcomes) if not isinstance(outcome, str)}
    needed = min(round(2 * len(tests) / SIGNIFICANCE), MAX_RESAMPLES)
    floored = [j for j, test in tests.items() if test.n_boot < needed and test.pvalue * (1 + test.n_boot) < 3.5]
    floored.sort(key=lambda j: tests[j].statistic * tests[j].nobs ** 0.5)
    budget = _RETEST_BUDGET
    while floored and budget > 0:
        j = floored.pop()
        tests[j] = unimodality_of(fits[j], n_boot=needed, **options)
        budget -= tests[j].n_boot
    adjusted = dict(zip(tests, holm([test.pvalue for test in tests.values()]).tolist(), strict=True))
    unfinished = {j for j in floored if adjusted[j] > SIGNIFICANCE}
    return [
        Verdict(tests[j], adjusted[j], is_open=j in unfinished) if j in tests else Verdict(reason=str(outcome))
        for j, outcome in enumerate(outcomes)
    ]
