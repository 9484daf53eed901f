"""The turns of a cross-validation, which are the same on every run, in any units and from either end."""

from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Range
from shapedens.data.points import normalised
from shapedens.data.sample import Sample
from shapedens.data.sampling.design import fold_numbers
from shapedens.data.tally import tally

_FEW_TIES = 3  # rows at a distinct point, on average


class Fold(NamedTuple):
    training: Sample
    held_out: Floats  # each value where it may have lain before it was rounded
    shares: Floats  # of the held-out values, in the whole sample's weight


def folds(sample: Sample, count: int, bounds: Range = ANYWHERE, is_discrete: bool = False) -> list[Fold]:
    """Up to `count` folds.

    A held-out point that ties with a training point would reward a spike there. So a few ties stay together in
    one fold, and a rounded value is scored not where it was recorded but somewhere in its cell.
    """
    if sample.rows.counts is not None:
        sample = sample.repeated.with_columns(counts=None)
    points, size = sample.points, len(sample)
    if is_discrete:  # ties are then what is to be predicted
        numbers, values, shares = fold_numbers(size, count), points.ordered, points.shares
        return [
            Fold(Sample.of(values[~out], normalised(shares[~out])), values[out], shares[out])
            for out in (numbers == number for number in range(numbers.max() + 1))
        ]
    unrounded = points.ordered.reshape(size, -1).copy()
    ranks, is_rounded = np.empty(unrounded.shape), False
    shuffle = np.random.default_rng(1).random(size)
    for column, rank in zip(unrounded.T, ranks.T, strict=True):
        margin = (sample if sample.dim == 1 else Sample.of(column)).recording
        order = np.lexsort((shuffle - shuffle[::-1], column))
        rank[order] = np.arange(len(margin.runs)).repeat(margin.runs)
        if margin.step or margin.heaping:
            column[order], is_rounded = margin.rounding.spread(margin.runs, np.ones(size), bounds)[0], True
    units = np.unique(ranks if sample.dim > 1 else ranks[:, 0], axis=0, return_inverse=True)[1].ravel()
    if is_rounded and units.max() < max(size / _FEW_TIES, 30):
        units = np.arange(size)
    if (clusters := sample.design.fold_units(points.values.reshape(size, -1)[:, 0])) is not None:
        units = clusters[points.order]
    numbers = fold_numbers(units.max() + 1, count)[units]
    scored = unrounded.reshape(points.values.shape)
    return [
        Fold(Sample.of(points.ordered[~out], normalised(points.shares[~out])), scored[out], points.shares[out])
        for out in (numbers == number for number in range(numbers.max() + 1))
        if len(tally(points.ordered[~out], points.shares[~out]).points) > sample.dim
    ]
