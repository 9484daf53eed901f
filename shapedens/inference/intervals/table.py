"""Tables of figures with their limits, for one fit and for the difference between two groups."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError, as_generator, finite_number
from shapedens.base.notes import Topic, topic_of
from shapedens.data.sample import Sample
from shapedens.estimation.estimator import Estimate
from shapedens.inference.empirical import correlation, described
from shapedens.inference.intervals.figures import Figures
from shapedens.inference.levels import checked_level
from shapedens.inference.replicate import check_jobs

if TYPE_CHECKING:
    import pandas as pd

Asked = list[tuple[str, float]]  # each statistic, and its `at`
USUAL: Asked = [("mean", math.nan), ("sd", math.nan), ("quantile", 0.25), ("quantile", 0.5), ("quantile", 0.75)]


class Interval(NamedTuple):
    estimate: float
    limits: Floats  # the data's own
    notes: tuple[str, ...]

    @property
    def is_outside(self) -> bool:
        """Whether the estimate lies outside the limits, by more than rounding error."""
        slack = 1e-9 * abs(self.estimate)
        return bool(self.estimate < self.limits[0] - slack or self.estimate > self.limits[1] + slack)

    @property
    def is_extrapolated(self) -> bool:
        return Topic.EXTRAPOLATION in map(topic_of, self.notes)

    @property
    def ends(self) -> tuple[float, float]:
        """The limits, stretched to hold the estimate."""
        return float(np.fmin(self.limits[0], self.estimate)), float(np.fmax(self.limits[1], self.estimate))

    @property
    def remarks(self) -> list[str]:
        lower, upper = self.limits
        outside = f"The estimate lies outside the data's own interval, {lower:.6g} to {upper:.6g}, which was stretched."
        return list(dict.fromkeys((*self.notes, *[outside] * self.is_outside)))


def asked_for(
    quantile: ArrayLike, exceedance: ArrayLike, shortfall: ArrayLike, restricted_mean: ArrayLike, gini: bool
) -> Asked:
    if not isinstance(gini, bool | np.bool_):
        raise ShapedensError(f"gini must be True or False; got {gini!r}.")
    asked: Asked = []
    given = {"quantile": quantile, "exceedance": exceedance, "shortfall": shortfall, "restricted_mean": restricted_mean}
    for name, numbers in given.items():
        for at in (finite_number(name, number) for number in np.array(numbers, dtype=object, ndmin=1)):
            if name in ("quantile", "shortfall") and not 0 < at < 1:
                raise ShapedensError(f"{name} must hold probabilities between 0 and 1, such as 0.95; got {at:g}.")
            asked.append((name, at))
    return asked + [("gini", math.nan)] * bool(gini) or USUAL


def figures_of(group: Estimate | Sample, level: float, rng: Seed, n_jobs: int | None) -> Figures:
    check_jobs(n_jobs)
    seed = int(as_generator(rng).integers(2**63))  # one for all figures, so that none depends on which others are asked
    return Figures(*described(group, "conf_int"), checked_level(level), seed, n_jobs)


def intervals(figures: Figures, asked: Asked) -> list[Interval]:
    found = (figures.of(statistic, at) for statistic, at in asked)
    return [Interval(value, limits.ends, limits.notes) for value, limits in found]


def differences(groups: Iterable[Figures], reference: Figures, asked: Asked) -> list[Interval]:
    """Of each group in turn from the reference."""
    found, of_reference = [], [reference.of(*each) for each in asked]
    for group in groups:
        for each, (second, base) in zip(asked, of_reference, strict=True):
            first, own = group.of(*each)
            r = correlation(group.data, own.score, reference.data, base.score)
            offsets = offsets_of_difference(np.abs(own.ends - own.centre), np.abs(base.ends - base.centre), r)
            found.append(Interval(first - second, own.centre - base.centre + offsets, own.notes + base.notes))
    return found


def offsets_of_difference(first: Floats, second: Floats, r: float) -> Floats:
    """From a difference to its limits, given its terms' margins below and above, and their correlation.

    Each margin is taken for a standard error, as in Zou and Donner's (2008) recovery of variances.
    """
    is_open = np.isinf(first + second[::-1])
    a, b = np.where(is_open, 0, [first, second[::-1]])
    return np.where(is_open, np.inf, np.hypot(a - r * b, math.sqrt(1 - r * r) * b)) * [-1, 1]


def tabulated(asked: Asked, found: list[Interval]) -> pd.DataFrame:
    import pandas as pd

    rows = [(*name, each.estimate, *each.ends, " ".join(each.remarks)) for name, each in zip(asked, found, strict=True)]
    return pd.DataFrame(rows, columns=["statistic", "at", "estimate", "lower", "upper", "note"])
