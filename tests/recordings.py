"""Ways in which values come to be recorded, for the tests and the benchmark of data as recorded."""

from functools import partial

import numpy as np

import shapedens as sd

BRACKET_LEVELS = [0, 0.06, 0.18, 0.38, 0.6, 0.8, 0.91, 0.97, 1]


def heaped(x, rng, shares, step=1.0):
    """Round to `step` (0 for not at all), but each period in `shares` takes that share of the values."""
    steps = rng.choice([step, *shares], len(x), p=[1 - sum(shares.values()), *shares.values()])
    return np.where(steps > 0, np.round(x / np.where(steps > 0, steps, 1)) * steps, x).round(10)


def significant(x, digits=2):
    return np.array([float(f"{value:.{digits}g}") for value in x])


def right_censored(truth, n, rng):
    x, followed = truth.ppf(rng.random(n)), truth.ppf(rng.random(n) ** (3 / 7))
    return sd.Surv(np.minimum(x, followed), x <= followed)


def left_censored(truth, n, rng):
    x, limit = truth.ppf(rng.random(n)), truth.ppf(rng.choice([0.15, 0.3, 0.45], n))
    return sd.Surv(np.maximum(x, limit), x > limit, type="left")


def interval_censored(truth, n, rng):
    """Three in ten are seen only at visits, which lie a third of the probability apart."""
    level, offset, visited = rng.random(n), rng.random(n), rng.random(n) < 0.3
    visit = np.floor(3 * level + offset)
    low, high = (np.where(visited, (visit + turn - offset) / 3, level) for turn in (0, 1))
    return sd.Surv(truth.ppf(low), truth.ppf(high), type="interval2")


def bracketed(truth, n, rng):
    edges, bracket = truth.ppf(BRACKET_LEVELS), np.searchsorted(BRACKET_LEVELS, rng.random(n))
    return sd.Surv(edges[bracket - 1], edges[bracket], type="interval2")


CENSORINGS = {"right": right_censored, "left": left_censored, "interval": interval_censored, "brackets": bracketed}


def repeated(truth, rng, noise=0.0):
    """150 values, each repeated 5 to 40 times, with `noise` standard deviations on each repeat."""
    x = np.repeat(truth.ppf(rng.random(150)), rng.integers(5, 40, 150))
    return x + noise * truth.std() * rng.normal(size=len(x))


def resampled(truth, rng):
    return rng.choice(truth.ppf(rng.random(150)), 3000)


def converted(truth, rng):
    """Like weights in pounds, of which 60% are heaped at fives, written as kilograms with two decimals."""
    step = truth.std() / 30
    kilograms = (0.45359237 * heaped(truth.ppf(rng.random(12_000)) / step, rng, {5: 0.6})).round(2)
    return kilograms / 0.45359237 * step


def midpoints(truth, rng):
    """1500 midpoints of 25 brackets, whose shares differ up to threefold."""
    levels = np.r_[0, rng.uniform(1, 3, 25).cumsum()]
    edges = truth.ppf(0.002 + 0.996 * levels / levels[-1])
    return ((edges[1:] + edges[:-1]) / 2)[np.searchsorted(edges[1:-1], truth.ppf(rng.random(1500)))]


def two_units(truth, rng):
    """Like heights, half in whole centimetres and half in whole inches times 2.54."""
    step = truth.std() / 9
    x, unit = truth.ppf(rng.random(2000)) / step, rng.choice([1, 2.54], 2000)
    return (x / unit).round() * unit * step


LUMPY = {
    "repeated rows": repeated,
    "repeated with noise": partial(repeated, noise=0.005),
    "resampled": resampled,
    "heaped and converted": converted,
    "midpoints": midpoints,
    "two units": two_units,
}
