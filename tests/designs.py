"""Ways in which a sample may be drawn and recorded, for measuring coverage, level and power.

A design takes a truth, a size and a generator, and gives the keyword arguments of `fit_shape_constrained`.
"""

import numpy as np

import shapedens as sd
from shapedens.datasets.distributions import NormalMixture, Textbook

# Not on the panel, and not among those on which the bandwidths' constants were set.
UNSEEN = {
    "logistic": Textbook("logistic", 0.0),
    "Weibull(2)": Textbook("weibull_min", 0.5**0.5, 2),
    "t5": Textbook("t", 0.0, 5),
    "inverse gamma(5)": Textbook("invgamma", 1 / 6, 5),
    "0.8 N(0, 1) + 0.2 N(1.5, 2²)": NormalMixture([(0.8, 0, 1), (0.2, 1.5, 2)]),
}
BRACKET_LEVELS = [0.05, 0.15, 0.35, 0.5, 0.7, 0.85, 0.95]


def plain(truth, n, rng):
    return {"data": truth.rvs(n, rng)}


def weighted(truth, n, rng):
    """Values above the median are sampled at a quarter of the rate."""
    above = rng.random(n) < 0.2
    return {"data": truth.ppf((above + rng.random(n)) / 2), "weights": np.where(above, 4.0, 1.0)}


def noisily_weighted(truth, n, rng):
    return {"data": truth.rvs(n, rng), "weights": rng.lognormal(0, 0.7, n)}


def _step(truth, parts):
    return np.diff(truth.ppf([0.25, 0.75]))[0] / parts


def rounded(truth, n, rng):
    """To a third of the interquartile range."""
    return {"data": np.round(truth.rvs(n, rng) / _step(truth, 3)) * _step(truth, 3)}


def heaped(truth, n, rng):
    """To a fifteenth of the interquartile range, and 30% to five times that."""
    steps = np.where(rng.random(n) < 0.3, 5, 1)
    return {"data": np.round(truth.rvs(n, rng) / (steps * _step(truth, 15))) * steps * _step(truth, 15)}


def counted(truth, n, rng):
    """A table of rounded values."""
    values = np.arange(*np.round(truth.ppf([1e-9, 1 - 1e-9]) / _step(truth, 5)) + np.array([0, 1]))
    counts = rng.multinomial(n, np.diff(truth.cdf((np.append(values, np.inf) - 0.5) * _step(truth, 5))))
    return {"data": values[counts > 0] * _step(truth, 5), "counts": counts[counts > 0]}


def with_atom(truth, n, rng):
    """A fifth of the values lie at one place, below nearly all the rest."""
    return {"data": np.where(rng.random(n) < 0.2, truth.ppf(1e-4), truth.rvs(n, rng))}


def right_censored(truth, n, rng):
    """30%, at limits that vary."""
    x, limits = truth.rvs(n, rng), truth.ppf(rng.uniform(0.42, 0.98, n))
    return {"data": sd.Surv(np.minimum(x, limits), x <= limits)}


def left_censored(truth, n, rng):
    """30%, at one detection limit."""
    x, limit = truth.rvs(n, rng), truth.ppf(0.3)
    return {"data": sd.Surv(np.maximum(x, limit), x > limit, type="left")}


def interval_censored(truth, n, rng, share=0.3):
    """Known only to lie between two visits, which come at a random phase, one interquartile range apart."""
    x, period, phase = truth.rvs(n, rng), _step(truth, 1), rng.random(n)
    low, hidden = (np.floor(x / period - phase) + phase) * period, rng.random(n) < share
    return {"data": sd.Surv(np.where(hidden, low, x), np.where(hidden, low + period, x), type="interval2")}


def bracketed(truth, n, rng):
    """Eight unequal brackets, open at both ends."""
    edges = np.r_[-np.inf, truth.ppf(BRACKET_LEVELS), np.inf]
    bracket = np.searchsorted(edges, truth.rvs(n, rng))
    return {"data": sd.Surv(edges[bracket - 1], edges[bracket], type="interval2")}


DESIGNS = {
    "plain": plain,
    "weights of 1 and 4": weighted,
    "lognormal weights": noisily_weighted,
    "rounded": rounded,
    "heaped": heaped,
    "right-censored": right_censored,
    "left-censored": left_censored,
    "interval-censored": interval_censored,
    "eight brackets": bracketed,
}
