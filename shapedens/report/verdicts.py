"""One resampling test of each fit, with Holm's adjustment across them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from shapedens.inference.levels import holm
from shapedens.inference.replicate import MAX_RESAMPLES
from shapedens.report.attempts import Attempts
from shapedens.report.subject import Fitted

SIGNIFICANCE = 0.05
T = TypeVar("T", bound=Any)  # a test's result, with its `statistic`, `pvalue` and `n_boot`


class Verdicts(Generic[T]):
    """The `tests` and their `adjusted` p-values, under the fits' positions.

    A p-value cannot fall below 1 / (1 + resamples). So those near that floor after `n_boot` resamples are tested
    again with as many as Holm's method needs, up to a `budget` in all. Those that it does not reach are `unsettled`.
    """

    def __init__(
        self, test: Callable[[Any, int | None], T], fits: Sequence[Fitted], n_boot: int | None, budget: float = math.inf
    ) -> None:
        tests = Attempts("Testing the shape", lambda fit: test(fit, n_boot), dict(enumerate(fits)))
        needed = min(round(2 * len(tests) / SIGNIFICANCE), MAX_RESAMPLES)
        floored = [j for j, first in tests.items() if first.n_boot < needed and first.pvalue * (1 + first.n_boot) < 3.5]
        floored.sort(key=lambda j: tests[j].statistic * fits[j].sample.nobs ** 0.5)
        while floored and budget > 0:
            j = floored.pop()
            tests[j] = test(fits[j], needed)
            budget -= tests[j].n_boot
        self.tests = tests
        self.adjusted = dict(zip(tests, holm([each.pvalue for each in tests.values()]).tolist(), strict=True))
        self.rejected = [j for j, pvalue in self.adjusted.items() if pvalue <= SIGNIFICANCE]
        self.unsettled = [j for j in floored if self.adjusted[j] > SIGNIFICANCE]
