"""The turns of a cross-validation, which are the same on every run, in any units and from either end."""

from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Ints, Range
from shapedens.data.points import normalised
from shapedens.data.sample import Sample
from shapedens.data.sampling.design import fold_numbers
from shapedens.data.tally import tally

_FEW_TIES = 3  # rows at a distinct point, on average


class Fold(NamedTuple):
    training: Sample
    held_out: Floats  # each value where it may have lain before it was rounded
    shares: Floats  # of the held-out values, in the whole sample's weight
    rows: Ints  # of the sample, from which they come

    def scored_on(self, chosen: Ints | slice) -> "Fold":
        return Fold(self.training, self.held_out[chosen], self.shares[chosen], self.rows[chosen])


def folds(sample: Sample, count: int, bounds: Range = ANYWHERE, is_discrete: bool = False) -> list[Fold]:
    """Up to `count` folds.

    A held-out point that ties with a training point would reward a spike there. So a few ties stay together in
    one fold, and a rounded value is scored not where it was recorded but somewhere in its cell.
    The ties of a discrete variable are what is to be predicted. A cluster is held out whole.
    """
    rows = sample.points.order
    if sample.rows.counts is not None:
        sample = sample.repeated.with_columns(counts=None)
        rows = np.asarray(sample.rows.positions)[sample.points.order]
    points, size = sample.points, len(sample)
    clusters = sample.design.fold_units(points.values.reshape(size, -1)[:, 0])
    unrounded, units = (points.ordered, np.arange(size)) if is_discrete else _unrounded(sample, bounds)
    units = units if clusters is None else clusters[points.order]
    numbers = fold_numbers(units.max() + 1, count)[units]
    return [
        Fold(
            Sample.of(points.ordered[~out], normalised(points.shares[~out])),
            unrounded[out],
            points.shares[out],
            rows[out],
        )
        for out in (numbers == number for number in range(numbers.max() + 1))
        if len(tally(points.ordered[~out], points.shares[~out]).points) > sample.dim * (not is_discrete)
    ]


def _unrounded(sample: Sample, bounds: Range) -> tuple[Floats, Ints]:
    """Where each ordered value may have lain, and a number for it, which those that stay together share."""
    points, size = sample.points, len(sample)
    unrounded = points.ordered.reshape(size, -1).copy()
    ranks, is_rounded = np.empty(unrounded.shape), False
    shuffle = np.random.default_rng(1).random(size)
    for column, rank in zip(unrounded.T, ranks.T, strict=True):
        margin = (sample if sample.dim == 1 else Sample.of(column)).recording
        is_settled = sample.dim == 1 and len(margin.runs) == size  # sorted, and with no ties to shuffle
        order = np.arange(size) if is_settled else np.lexsort((shuffle - shuffle[::-1], column))
        rank[order] = np.arange(len(margin.runs)).repeat(margin.runs)
        if margin.step or margin.heaping:
            column[order], is_rounded = margin.rounding.spread(margin.runs, np.ones(size), bounds)[0], True
    units = np.unique(ranks if sample.dim > 1 else ranks[:, 0], axis=0, return_inverse=True)[1].ravel()
    if is_rounded and units.max() < max(size / _FEW_TIES, 30):
        units = np.arange(size)
    return unrounded.reshape(points.values.shape), units
