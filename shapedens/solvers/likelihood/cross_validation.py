"""Least-squares cross-validation of one tuning constant.

The score of a fit f is ∫ f² − 2 mean f(held-out points): its integrated squared error, but for a constant.
Likelihood cannot serve, since these estimators give 0 to a held-out point beyond their support.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray
from shapedens.base.progress import progress_bar
from shapedens.data.rounding import rounding_step
from shapedens.data.sample import Sample
from shapedens.data.tally import Tally, tally
from shapedens.densities.frame import WILD, Frame
from shapedens.solvers.likelihood.orientation import orientation

# Candidates are numbered by a doubling scale. At 0 is a guess from the density's height; higher is rougher.
SMOOTHEST, ROUGHEST = -4, 16
_ALWAYS_TRIED = 4
_PATIENCE = 4  # how far the search goes beyond the best candidate so far
_FEW_TIES = 3  # observations at a distinct point, on average
_LINE_POINTS = 1000  # that stand for a larger training set on the line
_HELD_OUT = 20_000  # points that a fold is scored on, at most, in several dimensions


class Scorable(Protocol):
    def pdf(self, t: ArrayLike) -> ScalarOrArray: ...
    def integral_of_square(self) -> float: ...


Fitter = Callable[[float], Scorable]


class Fold(NamedTuple):
    points: Floats  # distinct and sorted
    masses: Floats
    held_out: Floats
    held_out_masses: Floats


class Choice(NamedTuple):
    candidate: float
    how: str  # for a summary's row
    notes: tuple[str, ...]


class Pool(NamedTuple):
    """What folds are drawn from. Its columns may be moved and mirrored, which no tuning constant notices."""

    points: Floats  # sorted; a fold holds out whole rows of these
    masses: Floats
    unrounded: Floats  # each point, spread at random over its rounding cell


def prepare(sample: Sample) -> Pool:
    """Order the sample in a way that does not depend on its rows' order or its columns' units.

    A held-out point that ties with a training point would reward a spike there. So a few ties stay together
    in one fold, and a rounded value is scored not where it was recorded but where it may have come from.
    """
    ordered, masses = sample.ordered, sample.ordered_weights
    columns = ordered.reshape(len(ordered), -1)
    near = (np.abs(Frame.around(columns).inward(columns)) < WILD).all(axis=1)
    if len(tally(ordered[near], masses[near])[0]) > columns.shape[1]:
        ordered, masses, columns = ordered[near], masses[near], columns[near]
    columns = columns * orientation(ordered, masses)
    columns = np.column_stack([_snapped(column - np.median(column)) for column in columns.T])
    steps = np.array([rounding_step(np.sort(column)) for column in columns.T])
    turned = Sample(columns.reshape(ordered.shape), masses)
    ordered, masses = turned.ordered, turned.ordered_weights
    distinct = tally(ordered, masses)
    if not steps.any() or len(distinct[0]) > max(len(ordered) / _FEW_TIES, 30):
        ordered, masses = distinct
    if not steps.any():
        return Pool(ordered, masses, ordered)
    return Pool(ordered, masses, ordered + steps * np.random.default_rng(0).uniform(-0.5, 0.5, ordered.shape))


def _snapped(column: Floats) -> Floats:
    """The column with its near-ties made exact, if they are the rule, as when rounded values carry noise."""
    ordered = np.sort(column)
    quarter = len(ordered) // 4
    apart = np.diff(ordered) > 1e-3 * (ordered[-1 - quarter] - ordered[quarter]) / len(ordered)
    firsts = ordered[np.append(True, apart)]
    if not 5 <= len(firsts) <= 0.9 * len(ordered):  # fewer are clusters, with a shape of their own
        return column
    return firsts[np.searchsorted(firsts, column, "right") - 1]


def make_folds(pool: Pool, count: int, most: int = _LINE_POINTS) -> list[Fold]:
    """Folds by a fixed shuffle, each with at most `most` points to train on."""
    points, masses, unrounded = pool
    dim = 1 if points.ndim == 1 else points.shape[1]
    if len(points) < 2 * dim + 3:
        return []
    ranks = np.random.default_rng(1).permutation(len(points))
    labels = ranks % count
    folds = []
    for label in range(min(count, len(points))):
        held, kept = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        training = tally(points[kept], masses[kept])
        if dim == 1:
            training = Tally(*_thin(*training, most))
        else:
            held = held[ranks[held] < count * _HELD_OUT]
            if len(training[0]) > most:  # each fold starts at a different place in the shuffle
                turn = (ranks[kept] - label * len(points) // count) % len(points)
                kept = kept[turn < np.partition(turn, most)[most]]
                training = tally(points[kept], masses[kept])
        if len(training[0]) > dim:
            folds.append(Fold(*training, unrounded[held], masses[held]))
    return folds


def _thin(points: Floats, masses: Floats, most: int) -> tuple[Floats, Floats]:
    """Runs of neighbours, each standing at its middle point. The two extremes stay as they are."""
    if len(points) <= most:
        return points, masses
    edges = np.concatenate(([0], np.linspace(1, len(points) - 1, most - 1).astype(np.int64), [len(points)]))
    return points[(edges[:-1] + edges[1:]) // 2], np.add.reduceat(masses, edges[:-1])


def typical_height(points: Floats) -> float:
    """The median of a nearest-neighbour estimate of the density, at distinct points."""
    count = len(points)
    neighbours = math.isqrt(count - 1)
    if points.ndim == 1:
        points = np.sort(points)
        return neighbours / count / float(np.median(points[neighbours:] - points[:-neighbours]))
    from scipy.spatial import KDTree

    dim = points.shape[1]
    radius = np.median(KDTree(points).query(points[:: 1 + count // 200], [neighbours + 1])[0])
    return neighbours / count * math.gamma(dim / 2 + 1) / float(math.sqrt(math.pi) * radius) ** dim


def choose(trials: Sequence[tuple[Fold, Fitter]], name: str) -> Choice:
    """Walk from smooth to rough until the score has stopped improving, then look closer around the best."""
    if not trials:
        note = f"There are too few distinct points to cross-validate {name}, so it follows from their spacing."
        return Choice(-2.0, "rule of thumb", (note,))
    best, best_score = float(SMOOTHEST), math.inf
    with progress_bar((ROUGHEST - SMOOTHEST) // 2 + 5, f"Cross-validating {name}") as bar:

        def consider(candidate: float) -> None:
            nonlocal best, best_score
            score = sum(_score(fold, fit(candidate)) for fold, fit in trials)
            # A rougher candidate must win by more than the solvers' own error.
            if score + math.copysign(1e-5 * abs(score), candidate - best) < best_score:
                best, best_score = candidate, score
            bar.update(1)

        for candidate in range(SMOOTHEST, ROUGHEST + 1, 2):
            if candidate <= max(_ALWAYS_TRIED, best + _PATIENCE):
                consider(float(candidate))
        for offset in (1.0, 0.5):
            for closer in (best - offset, best + offset):
                if SMOOTHEST < closer < ROUGHEST:
                    consider(closer)
    notes: tuple[str, ...] = ()
    if best == ROUGHEST:
        notes = (f"Cross-validation chose the roughest {name} that it tries; the data may be clumped.",)
    return Choice(best, f"least-squares cross-validation, {len(trials)} folds", notes)


def _score(fold: Fold, fit: Scorable) -> float:
    weights = fold.held_out_masses
    return float(weights.sum() * fit.integral_of_square() - 2 * weights @ fit.pdf(fold.held_out))
