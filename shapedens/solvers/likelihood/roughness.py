"""Choosing how rough a likelihood estimate may be, by least-squares cross-validation of κ or of the penalty."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import TooLittleData
from shapedens.base.progress import progress_bar
from shapedens.data.folds import Fold
from shapedens.data.points import WeightedPoints
from shapedens.data.tally import Tally
from shapedens.densities.gaussian_sums import gauss_nodes
from shapedens.tuning.cross_validation import held_out_losses

# Candidates are numbered by a doubling scale. At 0 is a guess from the density's height; higher is rougher.
SMOOTHEST, ROUGHEST = -4, 16
_ALWAYS_TRIED = 4
_PATIENCE = 4  # how far the search goes beyond the best candidate so far
_HELD_OUT = 20_000  # points that a fold is scored on, at most, in several dimensions

Folds = Callable[[int], list[Fold]]  # up to so many
Fitter = Callable[[float], Any]  # from a candidate to a density that knows the integral of its square


class Choice(NamedTuple):
    candidate: float
    how: str  # for a summary's row
    notes: tuple[str, ...]


def _thinned(fold: Fold, most: int, rng: np.random.Generator) -> tuple[Fold, Tally]:
    """The fold, and at most `most` points to train on. On the line each is the mean of a run of neighbours."""
    training = fold.training.points
    points, masses = training.tally
    if len(points) <= most:
        return fold, training.tally
    if points.ndim > 1:
        held, kept = rng.permutation(len(fold.shares))[:_HELD_OUT], rng.permutation(len(training))[:most]
        return fold.scored_on(held), training.take(kept).tally
    edges = np.concatenate(([0], np.linspace(1, len(points) - 1, most - 1).astype(np.int64), [len(points)]))
    offsets = gauss_nodes(points, masses, edges[:-1], edges[1:], 1)[0][:, 0]
    return fold, WeightedPoints(points[edges[:-1]] + offsets, np.add.reduceat(masses, edges[:-1])).tally


def unrounded_points(sample: WeightedPoints, folds: list[Fold]) -> Floats:
    """The distinct points whose spacing gives the first guess."""
    points = WeightedPoints(np.concatenate([fold.held_out for fold in folds])).tally.points if folds else np.empty(0)
    return points if len(points) > sample.dim + 2 else sample.tally.points


def typical_height(points: Floats) -> float:
    """The median of a nearest-neighbour estimate of the density, at sorted distinct points."""
    count = len(points)
    neighbours = math.isqrt(count - 1)
    if points.ndim == 1:
        return neighbours / count / float(np.median(points[neighbours:] - points[:-neighbours]))
    from scipy.spatial import KDTree

    dim = points.shape[1]
    radius = np.median(KDTree(points).query(points[:: 1 + count // 200], [neighbours + 1])[0])
    return neighbours / count * math.gamma(dim / 2 + 1) / float(math.sqrt(math.pi) * radius) ** dim


def choose(folds: list[Fold], most: int, fitter: Callable[[Floats, Floats], Fitter], name: str) -> Choice:
    """Walk from smooth to rough until the risk has stopped improving, then look closer around the best.

    `fitter` readies a fold's distinct points, at most `most`, and their masses to be fitted at any candidate.
    """
    trials, rng = [], np.random.default_rng(0)
    for fold, training in (_thinned(fold, most, rng) for fold in folds):
        with suppress(TooLittleData):  # the fold held out the few points that keep the rest from being collinear
            trials.append((fold, fitter(*training)))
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


def _score(fold: Fold, curve: Any) -> float:
    return float(fold.shares @ held_out_losses(fold, curve, curve.integral_of_square()))
