"""Smoothing the logarithms η of the probabilities of whole numbers, by penalised likelihood (Eilers and Marx 1996).

The penalty is a prior for the second differences: η″ = expected + unit · g, where g is a random walk, so that third
differences are small. It leaves the total and the mean as the sample has them. There are a few priors, with steps of
many sizes, and their fits are averaged by marginal likelihood. That average tends to the raw frequencies as n grows.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled

_STEPS = 0.1 * 3.0 ** np.arange(7.0, -1, -1)  # the walk's standard deviation over a unit of its scale; odds 1 / step
_DOME, _SCALE_DEVIATION, _SCALE_MEMORY = 11.0, 0.62, -0.4  # η″ on a rating scale: its mean is −_DOME / range²
_FINEST = 1e-5  # the least standard deviation of a difference of η; less would leave the normal equations no digits
_TOLERANCE, _MOST_ITERATIONS = 1e-3, 50  # of the log posterior


class Prior(NamedTuple):
    """At each inner bin, (η″ − expected) / unit is `memory` times the last, plus a normal term."""

    expected: Floats
    unit: Floats
    memory: Floats
    deviations: Floats  # of that term: a row for each level of roughness, in descending order
    widths: Floats  # how many whole numbers of each bin are possible


class Smoothed(NamedTuple):
    heights: Floats  # the expected count at a whole number in each bin
    converged: bool  # the fits that fell short of their optimum carry no weight to speak of


def smoothed_heights(places: Floats, counts: Floats, widths: Floats, adjust: float = 1.0) -> Smoothed:
    """For some bins, which have their middles at `places`."""
    if len(places) < 3:
        return Smoothed(counts / widths, True)
    gaps = np.diff(places)
    spans = (gaps[1:] + gaps[:-1]) / 2
    second = np.column_stack((1 / gaps[:-1], -1 / gaps[:-1] - 1 / gaps[1:], 1 / gaps[1:])) / spans[:, None]
    fits, evidence, shortfalls = [], [], []
    for odds, prior in _priors(places, spans, counts, widths):
        heights, logs, gains = _path(second, counts, *prior)
        if adjust != 1:  # a bandwidth goes as deviation^(−1/3)
            heights, _, gains = _path(second, counts, *prior._replace(deviations=prior.deviations / adjust**3))
        fits.append(heights)
        shortfalls.append(gains)
        evidence.append(logs + np.log(odds / _STEPS[: len(logs)] / np.sum(1 / _STEPS[: len(logs)])))
    logs = np.concatenate(evidence)
    weights = np.exp(logs - logs.max())
    weights /= weights.sum()
    return Smoothed(weights @ np.concatenate(fits), bool(weights @ np.concatenate(shortfalls) < _TOLERANCE))


def _priors(places: Floats, spans: Floats, counts: Floats, widths: Floats) -> Iterator[tuple[float, Prior]]:
    """Each with its odds."""
    inner, shares = places[1:-1], counts / counts.sum()
    least, greatest = places[np.flatnonzero(counts)[[0, -1]]]
    median, zeros = places[np.searchsorted(shares.cumsum(), 0.5)], np.zeros(len(inner))
    bulk = 1 / (0.5 + 4 * (shares @ np.abs(places - median)) ** 2 + (inner - median) ** 2 / 4)

    def walk(expected: Floats, unit: Floats, start: float, free: int = 0, first: float = -np.inf) -> Prior:
        """It begins with the deviation `start`, after so many `free` bins. No number below `first` is possible."""
        deviations = np.outer(_STEPS, np.sqrt(spans * np.sqrt(unit)))
        deviations[:, free], deviations[:, :free] = np.hypot(start, _STEPS), 3 / unit[:free]
        return Prior(
            expected, unit, np.where(np.arange(len(inner)) > free, 1.0, 0.0), deviations, widths * (places >= first)
        )

    # A rating scale ends where the data do, and seldom starts at 0. A sharp peak at one point flattens its neighbours.
    dome, closed = zeros - _DOME / (greatest - least) ** 2, widths * ((places >= least) & (places <= greatest))
    yield (
        3.0 if least else 0.1,
        Prior(dome, spans**-2, _SCALE_MEMORY * (inner > inner[0]), zeros[None] + _SCALE_DEVIATION, closed),
    )
    yield 0.3, walk(zeros, bulk, 3.0)  # near a normal
    yield (
        1.0,
        walk(zeros, (np.abs(inner - least) + 1) ** -2.0, 0.1, first=least),
    )  # near a geometric, or with a power tail
    if places[0] >= 0:
        poisson = -np.log1p(1 / inner)  # the second difference of −log k!
        yield 2.0, walk(poisson, bulk, 0.1)
        if least == 0 and len(inner) > 1:
            yield 0.1, walk(poisson, bulk, 1.0, free=1)  # with extra zeros


@compiled
def _path(
    second: Floats, counts: Floats, expected: Floats, unit: Floats, memory: Floats, deviations: Floats, widths: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each roughness: the most probable heights, Laplace's log marginal likelihood, and Newton's last gain."""
    size, levels = len(counts), len(deviations)
    heights, evidence, logs = np.empty((levels, size)), np.empty(levels), np.empty(size)
    gains = np.empty(levels)
    rows, targets = np.empty((size - 2, 4)), np.empty(size - 2)  # row j is for η[j − 1] to η[j + 2]
    for j in range(size):
        logs[j] = math.log((counts[j] + 0.5) / (widths[j] + 0.5))
    for i in range(levels):
        evidence[i] = 0.0
        for j in range(size - 2):
            own = 1 / max(deviations[i, j] * unit[j], -_FINEST * second[j, 1])
            last = own * memory[j] * unit[j] / unit[j - 1]
            for k in range(4):
                rows[j, k] = (own * second[j, k - 1] if k else 0.0) - (last * second[j - 1, k] if k < 3 else 0.0)
            targets[j] = own * expected[j] - last * expected[j - 1]
            evidence[i] += math.log(own)
        value, gains[i] = _maximise(logs, rows, targets, counts, widths)
        evidence[i] += value + gains[i]
        for j in range(size):
            heights[i, j] = math.exp(logs[j])
    return heights, evidence, gains


@compiled
def _maximise(logs: Floats, rows: Floats, targets: Floats, counts: Floats, widths: Floats) -> tuple[float, float]:
    """Newton's method on `logs`, in place. Gives the log posterior less ½ log det of its curvature, and the gain."""
    size = len(logs)
    band, step = np.empty((size, 4)), np.empty(size)  # band[j, k] is entry (j + k, j)
    for _ in range(_MOST_ITERATIONS):
        value = gain = 0.0
        for j in range(size):
            mean = widths[j] * math.exp(logs[j])
            band[j, 0], band[j, 1], band[j, 2], band[j, 3], step[j] = mean, 0.0, 0.0, 0.0, counts[j] - mean
            value += step[j] - (counts[j] * math.log(counts[j] / mean) if counts[j] else 0.0)
        for j in range(size - 2):
            residual = targets[j]
            for k in range(j == 0, 4):
                residual -= rows[j, k] * logs[j - 1 + k]
            value -= residual**2 / 2
            for k in range(j == 0, 4):
                step[j - 1 + k] += rows[j, k] * residual
                for m in range(k, 4):
                    band[j - 1 + k, m - k] += rows[j, k] * rows[j, m]
        for j in range(size):  # L D Lᵀ
            band[j, 0] = max(band[j, 0], 1e-12)
            gain += step[j] ** 2 / band[j, 0] / 2
            for k in range(1, min(4, size - j)):
                factor = band[j, k] / band[j, 0]
                step[j + k] -= factor * step[j]
                for m in range(k, 4):
                    band[j + k, m - k] -= factor * band[j, m]
        rise = 0.0
        for j in range(size - 1, -1, -1):
            for k in range(1, min(4, size - j)):
                step[j] -= band[j, k] * step[j + k]
            step[j] /= band[j, 0]
            rise = max(rise, min(step[j], logs[j] + step[j] + math.log(widths[j] + 1e-300) + 3))
        for j in range(size):
            logs[j] += step[j] / max(rise / 2, 1.0)  # a long step up would overshoot, since the mean is exponential
        if gain < _TOLERANCE:
            break
    for j in range(size):
        value -= math.log(band[j, 0]) / 2
    return value, gain
