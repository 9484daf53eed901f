"""Ways in which values come to be recorded, for the tests and the benchmark of data as recorded."""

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
