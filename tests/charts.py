"""Simulated centile charts with their true quantiles, real tables to chart, and the loss that compares charts."""

import itertools

import numpy as np
from scipy import stats

import shapedens as sd
from tests.real_tables import pairs_of, table, table_names

LEVELS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
Z = stats.norm.ppf


def box_cox(median, cv, power, deviate=Z):
    """Cole and Green's model, or with Student's deviates that of gamlss's BCT."""
    return lambda p, x: median(x) * np.maximum(1 + power(x) * cv(x) * deviate(p), 1e-9) ** (1 / power(x))


def location_scale(location, scale, errors):
    return lambda p, x: location(x) + scale(x) * errors(p)


def _mixture(*parts):
    grid = np.linspace(-12, 20, 20_001)
    return lambda p: np.interp(p, sum(share * stats.norm.cdf(grid, mean, sd) for share, mean, sd in parts), grid)


# Each gives the quantile p at x, which is uniform from 0 to 1. The smoother's constants were set on the first set.
TUNING = {
    "growth": box_cox(lambda x: 50 + 100 * x**0.6, lambda x: 0.04 + 0.02 * x, lambda x: 1 + 0 * x),
    "skew grows": box_cox(lambda x: 16 + 6 * x * x - 2 * x, lambda x: 0.08 + 0.06 * x, lambda x: -0.3 - 1.2 * x),
    "wages": box_cox(lambda x: np.exp(2 + 2 * x - 1.5 * x * x), lambda x: 0.3 + 0.3 * x, lambda x: 0.01 + 0 * x),
    "t errors": box_cox(
        lambda x: 20 + 5 * np.sin(4 * x), lambda x: 0.08 + 0 * x, lambda x: 0.5 + 0 * x, stats.t(6).ppf
    ),
    "exponential errors": location_scale(lambda x: 10 + 4 * x * x, lambda x: 1 + x, stats.expon.ppf),
    "uniform errors": location_scale(lambda x: 10 + np.sin(5 * x), lambda x: 1 + 2 * x, stats.uniform(-1, 2).ppf),
    "a shoulder": location_scale(lambda x: 20 + 5 * x, lambda x: 1 + x, _mixture((0.85, 0, 1), (0.15, 3.5, 2))),
    "Gumbel, signed": location_scale(lambda x: 3 * x - 2, lambda x: np.exp(x), stats.gumbel_l.ppf),
}
IN_FAMILY = {
    "normal": box_cox(lambda x: 60 + 280 * x - 40 * x * x, lambda x: 0.08 - 0.03 * x, lambda x: 1 + 0 * x),
    "lognormal": box_cox(lambda x: 5 * np.exp(1.5 * x), lambda x: 0.25 + 0.2 * x, lambda x: 0.001 + 0 * x),
    "skew changes": box_cox(lambda x: 20 + 8 * x + np.sin(6 * x), lambda x: 0.12 + 0 * x, lambda x: 1.001 - 2.5 * x),
    "Student's": box_cox(lambda x: 30 + 20 * x**0.5, lambda x: 0.07 + 0.05 * x, lambda x: -0.5 + 0 * x, stats.t(8).ppf),
}
OUT_OF_FAMILY = {
    "gamma(1.5) errors": location_scale(lambda x: 20 + 6 * np.sin(3 * x), lambda x: 1 + 2 * x, stats.gamma(1.5).ppf),
    "beta(1.2, 1.2) errors": location_scale(lambda x: 30 + 10 * x * x, lambda x: 4 + 6 * x, stats.beta(1.2, 1.2).ppf),
    "a long low tail": location_scale(lambda x: 60 + 20 * x, lambda x: 2 + x, _mixture((0.9, 0, 1), (0.1, -4, 2.5))),
    "triangular, signed": location_scale(lambda x: 4 * np.cos(3 * x) - 2, lambda x: 3 + 4 * x, stats.triang(0.1).ppf),
}


def simulated(truth, n, rng):
    x = rng.random(n)
    return {"x": x, "y": truth(rng.random(n), x)}


def visits(truth, n, rng):
    """Twenty for each child, over a fifth of the range, whose normal scores have a correlation of 0.7."""
    child = np.arange(n) // 20
    x = (rng.uniform(-0.2, 1, n)[child] + 0.2 * rng.random(n)) % 1
    scores = 0.7**0.5 * rng.normal(size=n)[child] + 0.3**0.5 * rng.normal(size=n)
    return {"x": x, "y": truth(stats.norm.cdf(scores), x), "child": child}


def chart_of(x, y, *constraint, **options):
    return sd.fit_shape_centiles({"x": x, "y": y}, *constraint, **{"formula": "y ~ x"} | options)


def deepest_valley(chart, places):
    """As a share of the peak, over the density at each place, on a grid that is close at every scale of it."""
    levels = stats.norm.cdf(np.linspace(-4.6, 4.6, 1200))
    y = chart.ppf(levels, places[:, None])
    y = np.sort(np.hstack((y, y[:, :1] + (y[:, -1:] - y[:, :1]) * np.linspace(-0.2, 1.2, 400))), axis=1)
    heights = chart.pdf(y, places[:, None])
    left, right = np.maximum.accumulate(heights, axis=1), np.maximum.accumulate(heights[:, ::-1], axis=1)[:, ::-1]
    return np.max((np.minimum(left, right) - heights).max(axis=1) / heights.max(axis=1).clip(1e-300))


def outer_centiles_cover(truth, n, samples, rng, draw=simulated, **options):
    """The coverage of the 3% and the 97% centile (columns) at five places (rows)."""
    at, held = np.array([0.05, 0.25, 0.5, 0.75, 0.95]), []
    for _ in range(samples):
        table = sd.fit_shape_centiles(draw(truth, n, rng), formula="y ~ x", **options).table(at, [0.03, 0.97])
        wanted = truth(table["quantile"].to_numpy(), table["x"].to_numpy())
        held.append((table["lower"] <= wanted) & (wanted <= table["upper"]))
    return np.mean(held, axis=0).reshape(-1, 2)


def pinball(y, centiles):
    """Summed over the rows and the seven levels, each over the normal density there. A column is a level."""
    errors = y[:, None] - centiles
    return np.sum(np.maximum(LEVELS * errors, (LEVELS - 1) * errors) / stats.norm.pdf(Z(LEVELS)))


_CLASSIC = {
    "first": ["MASS/GAGurine/Age/GAG", "ISLR/Wage/age/wage", "ggplot2/diamonds/carat/price", "MASS/Boston/lstat/medv"],
    "second": [
        "MASS/mcycle/times/accel",
        "quantreg/engel/income/foodexp",
        "AER/CPS1988/experience/wage",
        "openintro/ncbirths/weeks/weight",
        "ISLR/Auto/horsepower/mpg",
        "modeldata/ames/Gr_Liv_Area/Sale_Price",
    ],
}


def real_charts(half):
    """Well-known curves, and then one pair from each table whose rank correlation is from 0.3 to 0.98, in any sign."""
    rng = np.random.default_rng(0)
    for name in _CLASSIC[half]:
        package, item, *labels = name.split("/")
        yield name, rng.permutation(table(f"{package}/{item}")[labels].dropna().to_numpy(float))[:6000]
    for name in rng.permutation(table_names(half)):
        related = (pair for pair in pairs_of(name, 5) if 0.3 < abs(stats.spearmanr(pair[1]).statistic) < 0.98)
        yield from itertools.islice((pair for pair in related if len(pair[1]) >= 200), 1)


def splits(points):
    """Three folds, or for a large table one split. A row is held out only within the range of those that train."""
    turn = np.arange(len(points)) % 3
    for is_held in [np.arange(len(points)) >= 600] if len(points) > 1200 else [turn == k for k in range(3)]:
        train, held = points[~is_held], points[is_held]
        yield train, held[(held[:, 0] >= train[:, 0].min()) & (held[:, 0] <= train[:, 0].max())]
