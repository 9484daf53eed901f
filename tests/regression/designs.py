"""Simulated regressions and assays, for the tests and the benchmarks.

The constants of the smoother and the bands were set on the `TUNING` curves and assays, and on none of the others.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import shapedens as sd
from tests.samplings import clustered

# Each curve rises by about 1 over [0, 1].
TUNING = {
    "x": lambda x: x,
    "expit(12 (x − ½))": lambda x: special.expit(12 * (x - 0.5)),
    "1.1 x / (0.1 + x)": lambda x: 1.1 * x / (0.1 + x),
    "2 (x − ½)⁺": lambda x: 2 * np.maximum(x - 0.5, 0),
    "4 (x − ½)³ + ½": lambda x: 4 * (x - 0.5) ** 3 + 0.5,
    "two steps": lambda x: special.expit(40 * (x - 0.3)) / 2 + special.expit(40 * (x - 0.7)) / 2,
    "x²": lambda x: x**2,
    "x + sin(2πx) / 8": lambda x: x + np.sin(2 * np.pi * x) / 8,
    "Weibull": lambda x: 1 - np.exp(-((x / 0.3) ** 2)),
    "log(1 + 5x)": lambda x: np.log1p(5 * x) / np.log(6),
    "√x": np.sqrt,
    "exp(3x)": lambda x: np.expm1(3 * x) / np.expm1(3),
    "3x² − 2x³": lambda x: 3 * x**2 - 2 * x**3,
    "tanh(3x)": lambda x: np.tanh(3 * x),
    "late probit": lambda x: special.ndtr((x - 0.7) / 0.1),
    "plateau": lambda x: 1 - np.maximum(1 - x / 0.6, 0) ** 2,
    "gamma(3) cdf": lambda x: special.gammainc(3, 8 * x),
    "x + tanh": lambda x: 0.4 * x + 0.3 * np.tanh(10 * (x - 0.6)) + 0.3,
}
HELD_OUT = {
    "Gompertz": lambda x: np.exp(-8 * np.exp(-6 * x)),
    "sin(πx / 2)": lambda x: np.sin(np.pi * x / 2),
    "x⁴": lambda x: x**4,
    "1 − exp(−5x)": lambda x: 1 - np.exp(-5 * x),
    "Hill, 3": lambda x: x**3 / (x**3 + 0.25**3),
    "arctangent": lambda x: 0.6 + np.arctan(15 * (x - 0.65)) / 2.85,
    "ramp": lambda x: np.clip(2.5 * (x - 0.2), 0, 1),
    "broken stick": lambda x: np.minimum(2.8 * x, 0.6 + 0.4 * x),
    "line and rise": lambda x: x / 2 + special.ndtr((x - 0.4) / 0.06) / 2,
    "x + sin(3πx) / 10": lambda x: x + np.sin(3 * np.pi * x) / 10,
    "beta(5, 2) cdf": lambda x: special.betainc(5, 2, x),
    "0.8 x + 0.2 x²": lambda x: 0.8 * x + 0.2 * x**2,
}


def _lognormal(rng, n):
    """The curves see 1 − exp(−x / 2.5) of it, so that they rise where the rows are and go on into the tail."""
    return rng.lognormal(0, 1, n)


def _gapped(rng, n):
    x = 0.7 * rng.random(n)
    return x + 0.3 * (x > 0.35)


# For each predictor, how it is drawn and how it is mapped into [0, 1].
PREDICTORS = {
    "uniform": (lambda rng, n: rng.random(n), lambda x: x),
    "lognormal": (_lognormal, lambda x: -np.expm1(-x / 2.5)),
    "gapped": (_gapped, lambda x: x),
}
NOISES = {
    "equal": lambda rng, x, mean: mean + 0.2 * rng.normal(size=len(x)),
    "proportional": lambda rng, x, mean: mean + 0.3 * (0.1 + mean) * rng.normal(size=len(x)),
    "heavy-tailed": lambda rng, x, mean: mean + 0.2 / np.sqrt(3) * rng.standard_t(3, len(x)),
    "rising": lambda rng, x, mean: mean + (0.05 + 0.4 * x) * rng.normal(size=len(x)),
    "0/1": lambda rng, x, mean: rng.random(len(x)) < mean,
}


def draw(rng, curve, n, noise="equal", predictor="uniform"):
    sample, to_unit = PREDICTORS[predictor]
    x = sample(rng, n)
    return pd.DataFrame({"x": x, "y": NOISES[noise](rng, to_unit(x), curve(to_unit(x)))})


def fit(table, constraint="monotone", **options):
    return sd.fit_shape_regression(table, constraint, formula="y ~ x" + " | g" * ("g" in table), **options)


def as_chance(curve):
    return lambda x: np.clip(curve(x), 0, 1)


def covers(band, heights):
    return bool(np.all((band.lower <= heights) & (heights <= band.upper)))


def band_coverage(rng, curves, samples, n, noise, predictor):
    """For each sample, of the curves in turn, whether the band holds the truth, and its median width."""
    found = []
    for curve in np.resize(list(map(as_chance, curves) if noise == "0/1" else curves), samples):
        band = fit(draw(rng, curve, n, noise, predictor)).confidence_band(n_boot=500, rng=rng)
        found.append((covers(band, curve(PREDICTORS[predictor][1](band.x))), np.median(band.upper - band.lower)))
    return np.array(found).T


# The distribution of the log of the dose that an animal tolerates.
TUNING_ASSAYS = {"logistic": stats.logistic(), "skewed left": stats.loggamma(2), "skewed right": stats.genlogistic(3)}
ASSAYS = {
    "logistic": stats.logistic(),
    "probit": stats.norm(),
    "cloglog": stats.gumbel_l(),
    "log-log": stats.gumbel_r(),
}


def assay(rng, tolerance, doses, trials, reach=0.1, potency=1.0, correlation=0.0):
    """Doses in even ratios, which at least reach from the share `reach` to 1 − `reach`. The ED50 is `potency`."""
    low, high = tolerance.ppf([reach, 1 - reach])
    logs = np.linspace(low - rng.uniform(0, 0.1) * (high - low), high + rng.uniform(0, 0.1) * (high - low), doses)
    chances = tolerance.cdf(logs)
    if correlation:
        chances = rng.beta(chances * (1 / correlation - 1), (1 - chances) * (1 / correlation - 1))
    x = potency * np.exp((logs - tolerance.median()) * 3 / (high - low))
    return pd.DataFrame({"x": x, "y": rng.binomial(trials, chances) / trials, "trials": trials})


def glm_interval(table):
    """The log of the ED50's limits, as R's `glm(y ~ log(x), binomial)` and `MASS::dose.p` give them."""
    terms, b = np.column_stack((np.ones(len(table)), np.log(table["x"]))), np.zeros(2)
    y, trials = table["y"].to_numpy(), table["trials"].to_numpy()
    for _ in range(12):
        p = special.expit(terms @ b)
        covariance = np.linalg.pinv((terms.T * trials * p * (1 - p)) @ terms)
        b = b + covariance @ terms.T @ (trials * (y - p))
    gradient = np.array([-1, b[0] / b[1]]) / b[1]
    return -b[0] / b[1] + np.array([-1, 1]) * special.ndtri(0.975) * np.sqrt(gradient @ covariance @ gradient)


class AssayCoverage(NamedTuple):
    covered: float
    finite: float  # of the assays whose observed shares reach from 20% to 80%
    width: float  # the median in log dose, over glm's


def assay_coverage(rng, tolerance, samples, doses, trials, reach, correlation=0.0):
    tables = [assay(rng, tolerance, doses, trials, reach, correlation=correlation) for _ in range(samples)]
    lower, upper = np.array([fit(each, weights="trials").invert([0.5]).to_numpy()[0, 2:] for each in tables]).T
    with np.errstate(divide="ignore"):
        widths = np.log(upper.clip(0)) - np.log(lower.clip(0))
    reaches = [each["y"].iloc[0] <= 0.2 and each["y"].iloc[-1] >= 0.8 for each in tables]
    width = np.median(widths) / np.median([np.ptp(glm_interval(each)) for each in tables])
    return AssayCoverage(np.mean((lower <= 1) & (upper >= 1)), np.isfinite(widths[reaches]).mean(), width)


def table_of(rng, x, curve, sd):
    return pd.DataFrame({"x": x, "y": curve(x) + (sd(x) if callable(sd) else sd) * rng.normal(size=len(x))})


# Each has a predictor, a curve and the noise's SD. For an inverse there follow a height and where it is reached.
HARD_BANDS = {
    "x, lognormal, noise 0.3 x": (lambda rng: rng.lognormal(0, 1, 300), lambda x: x, lambda x: 0.3 * x),
    "log x, lognormal(0, 1.5), noise 0.1": (lambda rng: rng.lognormal(0, 1.5, 300), np.log, 0.1),
    "√x, noise 0.002": (lambda rng: rng.random(300), np.sqrt, 0.002),
    "a step, noise 0.05": (lambda rng: rng.random(500), lambda x: 1.0 * (x > 0.5), 0.05),
}
HARD_INVERSES = {
    "a line across a gap": (lambda rng: _gapped(rng, 200), lambda x: x, 0.1, 0.5, 0.5),
    "a sigmoid in a gap": (lambda rng: _gapped(rng, 200), lambda x: special.expit(30 * (x - 0.42)), 0.1, 0.5, 0.42),
    "a step in a gap": (lambda rng: _gapped(rng, 200), lambda x: x / 2 + (x > 0.6) / 2, 0.1, 0.5, 0.6),
    "beside a step": (lambda rng: rng.random(200), lambda x: x + (x > 0.5), 0.1, 0.45, 0.45),
    "halfway up a step": (lambda rng: rng.random(500), lambda x: 1.0 * (x > 0.43), 0.05, 0.5, 0.43),
    "at the foot of a step": (lambda rng: rng.random(200), lambda x: 1.0 * (x > 0.43), 0.1, 0.15, 0.43),
}


def hard_band_coverage(rng, name, samples):
    predictor, curve, sd = HARD_BANDS[name]
    fits = (fit(table_of(rng, predictor(rng), curve, sd)) for _ in range(samples))
    return np.mean([covers(band := each.confidence_band(n_boot=500, rng=rng), curve(band.x)) for each in fits])


def hard_inverse_coverage(rng, name, samples):
    predictor, curve, sd, height, truth = HARD_INVERSES[name]
    found = [fit(table_of(rng, predictor(rng), curve, sd)).invert(height) for _ in range(samples)]
    return np.mean([lower <= truth <= upper for _, lower, upper in found])


def _hill(potency):
    return lambda x: x**1.5 / (x**1.5 + potency**1.5)


# Each makes the first or the second of two groups, whose response is ½ at the dose `potency`.
TWINS = {
    "assays of 6 × 20, probit": lambda rng, _, potency: assay(rng, ASSAYS["probit"], 6, 20, potency=potency),
    "assays of 5 × 200 and 8 × 50, cloglog": lambda rng, j, potency: assay(
        rng, ASSAYS["cloglog"], (5, 8)[j], (200, 50)[j], potency=potency
    ),
    "overdispersed assays of 8 × 50": lambda rng, _, potency: assay(
        rng, ASSAYS["logistic"], 8, 50, potency=potency, correlation=0.05
    ),
    "7 doses × 3 measurements": lambda rng, _, potency: table_of(
        rng, np.repeat([0, 0.1, 0.3, 1, 3, 10, 30], 3), _hill(potency), 0.07
    ),
    "lognormal doses, 30 and 300, unequal noise": lambda rng, j, potency: table_of(
        rng, rng.lognormal(0.3 * j, 1, (30, 300)[j]), _hill(potency), lambda x: (0.2, 0.1)[j] * (0.2 + _hill(1)(x))
    ),
}


def twins(rng, name, ratio):
    table = pd.concat([TWINS[name](rng, j, ratio**j).assign(g=j) for j in range(2)], ignore_index=True)
    return fit(table, weights="trials" if "trials" in table else None)


def rejections(rng, name, samples):
    return np.mean([twins(rng, name, 1).compare(rng=rng).pvalue <= 0.05 for _ in range(samples)])


def ratio_coverage(rng, name, samples):
    """The power against a ratio of 1.5, and how often its interval holds it."""
    found = pd.concat([twins(rng, name, 1.5).compare(at=0.5, rng=rng).to_frame() for _ in range(samples)])
    return (found["pvalue"] <= 0.05).mean(), ((found["lower"] <= 1.5) & (found["upper"] >= 1.5)).mean()


LAYOUTS = {"within clusters": 0.0, "mostly between": 0.95, "between clusters": 1.0}  # the correlation of x's scores


def in_clusters(rng, curve, clusters, correlation, layout, binary=False):
    """Unequal clusters, with two ways to form groups. For 0/1 rows the correlation is that of a latent normal."""
    table = clustered(stats.norm(), clusters, correlation, rng)
    shared, own = rng.normal(size=clusters)[table["cluster"]], rng.normal(size=len(table))
    x = special.ndtr(LAYOUTS[layout] ** 0.5 * shared + (1 - LAYOUTS[layout]) ** 0.5 * own)
    return table.assign(x=x, y=special.ndtr(table["y"]) < curve(x) if binary else curve(x) + 0.2 * table["y"])


def cluster_coverage(rng, samples, *design):
    """Of the band and of the inverse of ½, and the band's median width."""
    found = []
    for truth in np.resize(list(map(as_chance, HELD_OUT.values())), samples):
        curve = fit(in_clusters(rng, truth, *design), cluster="cluster")
        band, half = curve.confidence_band(n_boot=500, rng=rng), optimize.brentq(lambda x, f=truth: f(x) - 0.5, 0, 1)
        _, _, lower, upper = curve.invert([0.5]).iloc[0]
        found.append((covers(band, truth(band.x)), lower <= half <= upper, np.median(band.upper - band.lower)))
    return np.mean(found, axis=0)


def cluster_rejections(rng, samples, *design):
    """Of true nulls: by `compare` for groups of whole clusters and for groups within them, and by the shape's test."""
    found = []
    for truth in np.resize(list(HELD_OUT.values()), samples):
        table, level = (in_clusters(rng, each, *design) for each in (truth, lambda x: 0.5 + 0 * x))
        tests = [fit(table.assign(g=table[g]), cluster="cluster").compare(rng=rng) for g in ("between", "within")]
        tests.append(fit(level, "increasing", cluster="cluster").shape_test(n_boot=39, rng=rng))
        found.append([each.pvalue <= 0.05 for each in tests])
    return np.mean(found, axis=0)
