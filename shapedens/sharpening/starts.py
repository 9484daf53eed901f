"""Where the searches begin."""

import math
from collections.abc import Iterator

import numpy as np

from shapedens.arrays import Floats
from shapedens.shapes.shape import Shape
from shapedens.sharpening.problem import Problem

_WIDEST_GAP = 2.0  # two equal kernels farther apart than this have a valley between them


def _keep_fixed(problem: Problem, y: Floats) -> Floats:
    return y if problem.mobility is None else np.where(problem.bodies.mobility > 0, y, problem.homes)


def piles(problem: Problem, shape: Shape, seed: Floats) -> Iterator[Floats]:
    """Arrangements that are likely to have the shape: first the paper's, with every point at its mode."""
    homes, first = problem.homes, shape.signs[0]
    if first.gapped:
        earliest, latest = first.ranges[0]
        yield _keep_fixed(problem, homes.clip(earliest, latest))
        # The grid asks for the sign a little beyond where the tail ends.
        yield _keep_fixed(problem, homes.clip(earliest + 0.25, max(latest - 0.25, problem.lower)))
    if len(seed) > 1:
        yield _keep_fixed(problem, seed[::2][np.searchsorted(seed[1::2], homes)])
    yield _keep_fixed(problem, np.full(len(homes), seed[0]))
    if math.isfinite(problem.lower):
        yield _keep_fixed(problem, np.full(len(homes), problem.lower))


def closed_up(problem: Problem, shape: Shape, seed: Floats) -> tuple[Floats, Floats]:
    """The data with the gaps that the shape forbids closed toward each mode, and the seed moved along."""
    homes, first = problem.homes, shape.signs[0]
    if first.gapped:
        earliest, latest = first.ranges[0]
        y = homes.copy()
        for tail, edge in ((homes < earliest, earliest), (homes > latest, latest)):
            y[tail] = _close_toward(homes[tail], edge)
    else:
        cuts = np.searchsorted(homes, seed[1::2])
        y = np.concatenate(
            [_close_toward(part, mode) for part, mode in zip(np.split(homes, cuts), seed[::2], strict=True)]
        )
    if len(seed) == 1 and not (shape.is_located or shape.is_bounded or problem.mobility is not None):
        # The highest peak need not hold most of the mass: leave the median point at home.
        mass = np.cumsum(problem.bodies.weight)
        middle = np.searchsorted(mass, mass[-1] / 2)
        shift = homes[middle] - y[middle]
        y, seed = y + shift, seed + shift
    return _keep_fixed(problem, _untie(y).clip(problem.lower, problem.upper)), seed


def _close_toward(points: Floats, place: float) -> Floats:
    split = np.searchsorted(points, place)
    gaps = np.minimum(np.diff(np.insert(points, split, place)), _WIDEST_GAP)
    along = np.concatenate(([0.0], np.cumsum(gaps)))
    return np.delete(along - along[split] + place, split)


def _untie(y: Floats) -> Floats:
    """Tied points feel the same forces, and would never part."""
    tied = np.flatnonzero(y[1:] == y[:-1]) + 1
    if len(tied):
        first = np.searchsorted(y, y[tied])
        y[tied] += 0.02 * (tied - first) / (np.searchsorted(y, y[tied], "right") - first)
    return y
