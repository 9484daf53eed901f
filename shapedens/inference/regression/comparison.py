"""Whether the curves of groups are one, and how many times the reference's dose each needs for the same response."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Seed
from shapedens.base.display import group_label
from shapedens.base.errors import ShapedensError, as_generator, finite_number
from shapedens.data.sampling.totals import studentised_errors
from shapedens.estimation.curves import CurveEstimate
from shapedens.inference.groups.comparison import checked_reference
from shapedens.inference.intervals.table import offsets_of_difference
from shapedens.inference.levels import checked_level, holm
from shapedens.inference.regression.errors import Debiased, debiased, debiasing_of_dose
from shapedens.inference.regression.inverse import invert
from shapedens.inference.replicate import draw_in_batches

if TYPE_CHECKING:
    import pandas as pd

_RESAMPLES = 19_999
_MOST_PLACES, _MOST_TERMS = 60, 5
_LOGARITHM = re.compile(r"(?:np\.)?log(2|10|)\((?:[^()]|\([^()]*\))*\)")


@dataclass(frozen=True, eq=False, repr=False)
class CurveComparison:
    """Whether curves differ, as `GroupedCurves.compare` returns it. `pvalue` is for their all being one."""

    pvalue: float
    reference: Hashable
    at: float | None
    level: float
    rows: dict[Hashable, tuple[float, ...]]

    def __repr__(self) -> str:
        ratio = (
            "" if self.at is None else f", and a {100 * self.level:g}% interval for the ratio of doses at {self.at:g}"
        )
        return (
            f"Test that the {len(self.rows) + 1:,} curves are one: p = {self.pvalue:.2g}\n"
            f"Each group against {group_label(self.reference)}, with Holm's p-value{ratio}:\n"
            + self.to_frame().to_string(index=False, float_format="{:.4g}".format, max_rows=60)
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each group against the reference.

        Returns
        -------
        DataFrame
            `group` and Holm's `pvalue`. With `at`, also the `ratio` of the group's dose to the reference's, and its
            `lower` and `upper` limits.

        Examples
        --------
        >>> months = sd.fit_shape_regression(sd.datasets.load("airquality"), formula="ozone ~ temp | month")
        >>> list(months.compare(7, at=40, rng=0).to_frame())
        ['group', 'pvalue', 'ratio', 'lower', 'upper']
        """
        import pandas as pd

        names = ["group", "pvalue", "ratio", "lower", "upper"][: 2 if self.at is None else 5]
        return pd.DataFrame([(group, *row) for group, row in self.rows.items()], columns=names)


def compare(
    estimates: Mapping[Hashable, CurveEstimate], reference: Hashable, at: float | None, level: float, rng: Seed
) -> CurveComparison:
    reference, level, generator = checked_reference(estimates, reference), checked_level(level), as_generator(rng)
    at = None if at is None else finite_number("at", at)
    base, others = estimates[reference], {key: each for key, each in estimates.items() if key != reference}
    pvalues = np.array([_pvalue(base, each, generator) for each in others.values()])
    if not (tested := np.isfinite(pvalues)).any():
        raise ShapedensError(
            f"compare needs curves over a common range; no group shares one of {base.sample.names[0]!r} with "
            f"{group_label(reference)}."
        )
    pvalues[tested] = holm(pvalues[tested])
    rows: dict[Hashable, tuple[float, ...]] = {key: (p,) for key, p in zip(others, pvalues.tolist(), strict=True)}
    if at is not None:
        of_base = _log_dose(base, at, level)
        rows = {key: (*rows[key], *_ratio(_log_dose(each, at, level), of_base)) for key, each in others.items()}
    return CurveComparison(float(pvalues[tested].min()), reference, at, level, rows)


def _pvalue(first: CurveEstimate, second: CurveEstimate, rng: np.random.Generator) -> float:
    """Neyman's smooth test of the difference: its level counts most, its slope half as much, its bend a third…"""
    x = np.union1d(*(each.basis.at_place(each.basis.places) for each in (first, second)))
    lows, highs = zip(first.basis.range, second.basis.range, strict=True)
    x = x[(x >= max(lows)) & (x <= min(highs))]
    if not len(x):
        return math.nan
    x = x[:: 1 + len(x) // _MOST_PLACES]
    a, b = (debiased(each, each.basis.place(x).clip(0, 1)) for each in (first, second))
    unit = second.fit.unit / first.fit.unit
    differences = (second.fit.origin - first.fit.origin) / first.fit.unit + unit * b.heights - a.heights
    parts = np.array([a.errors, unit * b.errors]) ** 2
    terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(x)), _MOST_TERMS - 1).T / parts.sum(axis=0)
    terms = terms[: min(len(x), len(first.basis.places), len(second.basis.places))]
    loadings, shared = np.hstack((a.loadings, unit * b.loadings)), unit * a.sampling.shared_with(b.sampling)
    covariance = terms @ (loadings @ loadings.T - shared - shared.T) @ terms.T
    triangle = np.linalg.cholesky(covariance + np.diag(1e-9 * np.sum((terms @ loadings) ** 2, axis=1)))
    shares = 1 / np.arange(1, len(terms) + 1)
    statistic = shares @ np.linalg.solve(triangle, terms @ differences) ** 2
    freedom = 1 / np.mean(((parts / parts.sum(axis=0)) ** 2 / [a.freedom, b.freedom]).sum(axis=0))  # Satterthwaite's
    if first.is_binomial:  # the groups may share one estimate of their dispersion
        freedom = min(freedom, max(a.freedom[0], b.freedom[0]))
    freedom = min(freedom, first.sample.design.freedom_beside(second.sample.design))

    def draw(count: int, generator: np.random.Generator) -> Floats:
        return studentised_errors(np.eye(len(shares)), freedom, count, generator) ** 2 @ shares

    draws = draw_in_batches(draw, _RESAMPLES, _RESAMPLES, rng, 1, "Comparing curves")
    return float(1 + np.sum(draws >= statistic)) / (1 + _RESAMPLES)


class _LogDose(NamedTuple):
    estimate: float
    margins: Floats  # below and above
    curve: Debiased  # at that dose
    direction: int


def _log_dose(estimate: CurveEstimate, height: float, level: float) -> _LogDose:
    """A predictor such as log(dose) is one already."""
    doses, name = np.array(invert(estimate, [height], level)[0]), estimate.sample.names[0]
    logarithm = _LOGARITHM.fullmatch(name)
    if not logarithm and estimate.basis.range[0] < 0:
        raise ShapedensError(f"A ratio needs doses that are not negative; {name!r} has {estimate.basis.range[0]:g}.")
    curve = debiased(estimate, np.nan_to_num(estimate.basis.place(doses[:1])).clip(0, 1), debiasing_of_dose(estimate))
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = doses * math.log(float(logarithm[1] or math.e)) if logarithm else np.log(doses.clip(0))
        return _LogDose(logs[0], np.abs(logs[1:] - logs[0]), curve, estimate.imposed.direction)


def _ratio(own: _LogDose, base: _LogDose) -> list[float]:
    shared = own.direction * base.direction * own.curve.sampling.shared_with(base.curve.sampling).item()
    correlation = (shared / (own.curve.errors * base.curve.errors)).clip(-1, 1).item()
    with np.errstate(invalid="ignore", over="ignore"):
        offsets = offsets_of_difference(own.margins, base.margins, correlation)
        return np.exp(own.estimate - base.estimate + np.append(0, offsets)).tolist()
