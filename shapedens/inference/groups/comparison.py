"""Whether groups differ, and where: each against a reference, at every decile.

A *shift* is a group's quantile less the reference's. Its limits come from draws of where each true decile could lie
among the group's ordered values, so they hold whatever the estimator. They are widened to hold the fits' own shift.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from shapedens.base.arrays import Floats, Seed
from shapedens.base.display import group_label
from shapedens.base.errors import ShapedensError, suggest
from shapedens.base.progress import progress_bar
from shapedens.data.columns import listed
from shapedens.data.sample import Sample
from shapedens.data.sampling.totals import normal_errors
from shapedens.densities.base import Univariate
from shapedens.estimation.estimator import Estimate
from shapedens.inference.empirical import Empirical, above, correlation, described, with_grouping_error
from shapedens.inference.groups.contrasts import DECILES, Contrast, GroupComparison
from shapedens.inference.groups.likeness import likeness_pvalue
from shapedens.inference.intervals.ranks import ranks_at
from shapedens.inference.levels import checked_level, holm, resamples_for
from shapedens.inference.replicate import draw_in_batches

_RESAMPLES, _BATCH = 6000, 4000
# The standardised errors of a sample's cdf at the deciles are a Brownian bridge of ten steps.
_BRIDGE = (np.tri(9, 10) - DECILES[:, None]) / np.sqrt(10 * DECILES * (1 - DECILES))[:, None]
_FEWEST_FOR_A_TAIL = 6  # values; the outer quarter of fewer is a single one
_MEDIAN = 4  # its place among the deciles
_OVERLAP_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 130)[1:-1])) / 2


@dataclass(frozen=True, eq=False)
class _Group:
    density: Univariate
    data: Empirical
    least: Floats  # each decile in each draw; where censoring hides it, the least that it could be
    most: Floats
    grouping_error: Floats  # in each decile, from not knowing where values lay within their cells


def checked_reference(estimates: Mapping[Hashable, object], reference: Hashable) -> Hashable:
    if len(estimates) < 2:
        raise ShapedensError(f"compare needs two groups or more; got only {listed(estimates)}.")
    if reference is None:
        reference = next(key for key, group in estimates.items() if not isinstance(group, Sample))
    if not isinstance(reference, Hashable) or reference not in estimates:
        raise ShapedensError(
            f"reference must be one of the groups, {listed(estimates)}; got {reference!r}."
            + suggest(reference, estimates)
        )
    return reference


def compare(
    estimates: Mapping[Hashable, Estimate | Sample],
    reference: Hashable = None,
    *,
    level: float = 0.95,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> GroupComparison:
    level, reference = checked_level(level), checked_reference(estimates, reference)
    count = resamples_for(1 - (1 - level) / 12, None, _RESAMPLES)
    errors = draw_in_batches(partial(normal_errors, _BRIDGE), 2 * count, _BATCH, rng, n_jobs, "Shifts")
    base_errors, own_errors = errors.reshape(2, count, -1).transpose(0, 2, 1)
    groups = {key: described(group, "compare") for key, group in estimates.items()}
    samples = {key: data.sample for key, (_, data) in groups.items()}
    # The share in each tail at which limits for single deciles hold at all nine together. Clusters change how the
    # deciles go together, and get Bonferroni's.
    tail = float(ndtr(-np.quantile(np.abs(errors).max(axis=1), level)))
    tail = tail if samples[reference].design.is_independent else (1 - level) / (2 * len(DECILES))
    base, others = _group(*groups[reference], base_errors, tail), [key for key in estimates if key != reference]
    pvalues = [likeness_pvalue([samples[reference], samples[key]]) for key in others]
    contrasts = {}
    with progress_bar(len(others), "Comparing") as bar:
        for key, pvalue in zip(others, holm(pvalues), strict=True):
            density, data = groups[key]
            r = _least_correlation(data, base.data)
            group = _group(density, data, r * base_errors + math.sqrt(1 - r * r) * own_errors, tail)
            contrasts[key] = _contrast(group, base, float(pvalue), tail, (1 - level) / 2)
            if isinstance(estimates[key], Sample) or isinstance(estimates[reference], Sample):
                is_hidden = np.isnan(data.sample.rows.quantile(DECILES) - base.data.sample.rows.quantile(DECILES))
                contrasts[key].shift[is_hidden] = np.nan  # with no curve there is nothing to extrapolate
            bar.update(1)
    return GroupComparison(
        likeness_pvalue(list(samples.values())) if len(others) > 1 else pvalues[0],
        reference,
        level,
        contrasts,
        samples[reference].name,
        _notes(list(samples.values()), [key for key, group in estimates.items() if isinstance(group, Sample)]),
        estimates,
    )


def _notes(samples: list[Sample], unfitted: list[Hashable]) -> tuple[str, ...]:
    notes = []
    if unfitted:
        notes.append(f"There is no fit for {listed(map(group_label, unfitted))}, whose data are compared as they are.")
    if any(np.isfinite(sample.rows.observed_range).any() for sample in samples):
        notes.append(
            "Censoring hides the far values. A shift that depends on them has an open end, and is in part an "
            "extrapolation. For the chance of a higher value and for the overlap, values that are hidden in "
            "either group count as ties."
        )
    if min(sample.design.size for sample in samples) < 10:
        notes.append("A shift has an open end at a decile that has less than one value beyond it, or in a tiny group.")
    return tuple(notes)


def _least_correlation(group: Empirical, base: Empirical) -> float:
    """Between the errors of two groups' quantiles: low, middle and high."""
    if group.sample.design.is_independent:
        return 0.0
    places = zip(group.quantile(DECILES[1::3]).tolist(), base.quantile(DECILES[1::3]).tolist(), strict=True)
    return min(correlation(group, above(own), base, above(other)) for own, other in places)


def _group(density: Univariate, data: Empirical, errors: Floats, tail: float) -> _Group:
    deviates = errors * (data.sample.design.deviate(1 - 2 * tail) / -ndtri(tail))
    sizes = np.array([[data.size_at(level)] for level in DECILES])
    ranks = np.array([ranks_at(*each) for each in zip(deviates, DECILES, sizes[:, 0], strict=True)])
    levels = (ranks - 0.5) / sizes
    least = data.quantile(levels).clip(*data.sample.rows.observed_range)
    most = least.copy()
    for side, (draws, way) in enumerate([(least, -1), (most, 1)]):
        inward, rank = (1 - levels, sizes + 1 - ranks) if side else (levels, ranks)
        if data.hidden[side]:
            draws[inward < data.hidden[side]] = data.support[side]
        elif not data.ends_at_atom[side]:
            # Past the last value the tail is continued as an exponential one, fitted to the outer quarter.
            excess = 4 * data.shares @ np.maximum(way * (data.places - data.quantile(0.5 + way / 4)), 0)
            past = way * excess * -np.log(np.minimum(rank, 1))
            least += past
            most += past
            too_far = np.round(data.size * (0.5 - way * (DECILES - 0.5)), 6)[:, None] < 1
            too_far |= data.size < _FEWEST_FOR_A_TAIL
            draws[too_far & (rank < 1)] = data.support[side]
    grouping_error = data.grouping_error(DECILES)
    return _Group(density, data, least.clip(*data.support), most.clip(*data.support), grouping_error)


def _contrast(group: _Group, base: _Group, pvalue: float, band_tail: float, median_tail: float) -> Contrast:
    shift = group.density.ppf(DECILES) - base.density.ppf(DECILES)
    centre = group.data.quantile(DECILES) - base.data.quantile(DECILES)
    least, most = group.least - base.most, group.most - base.least

    def limits(deciles: slice, tail: float) -> tuple[Floats, Floats]:
        lower = np.quantile(least[deciles], tail, axis=1, method="lower")
        upper = np.quantile(most[deciles], 1 - tail, axis=1, method="higher")
        grouping_error = np.hypot(group.grouping_error, base.grouping_error)[deciles]
        lower, upper = with_grouping_error(centre[deciles], np.array([lower, upper]), grouping_error)
        return np.minimum(lower, shift[deciles]), np.maximum(upper, shift[deciles])

    low, high = np.ravel(limits(slice(_MEDIAN, _MEDIAN + 1), median_tail)).tolist()
    ranges = np.array([group.data.sample.rows.observed_range, base.data.sample.rows.observed_range])
    shared = ranges[:, 0].max(), np.nextafter(ranges[:, 1].min(), np.inf)
    greater, overlap = (
        _probability_greater(group.data, base.data, shared),
        _overlap(group.density, base.density, shared),
    )
    return Contrast(pvalue, shift, *limits(slice(None), band_tail), (low, high), greater, overlap)


def _probability_greater(group: Empirical, base: Empirical, shared: tuple[float, float]) -> float:
    """P(X > Y) + P(X = Y) / 2 among the data, with everything outside the `shared` range moved to its ends."""
    below = np.r_[0, np.cumsum(base.shares)]
    places, others = group.places.clip(*shared), base.places.clip(*shared)
    ranks = (below[np.searchsorted(others, places, "left")] + below[np.searchsorted(others, places, "right")]) / 2
    return float(np.clip(group.shares @ ranks, 0, 1))


def _overlap(first: Univariate, second: Univariate, shared: tuple[float, float]) -> float:
    """∫ min(f, g), over cells between the quantiles of both. An atom has a cell of its own."""
    places = np.r_[first.ppf(_OVERLAP_LEVELS), second.ppf(_OVERLAP_LEVELS)].clip(*shared)
    edges = np.r_[-np.inf, np.union1d(places, np.nextafter(places, -np.inf)), np.inf]
    return float(np.minimum(np.diff(first.cdf(edges)), np.diff(second.cdf(edges))).sum().clip(0, 1))
