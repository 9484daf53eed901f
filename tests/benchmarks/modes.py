"""Time the tests of modes, and measure their level and power by simulation.

    python -m tests.benchmarks.modes [speed] [level] [power] [count] [heaps] [recorded] [methods] [--samples N]

Each study prints a Markdown table: `speed`, the default, of docs/performance.md and the others of docs/calibration.md.
"""

import argparse
import time
import zlib
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import shapedens as sd
from shapedens.data.rows import as_sample
from shapedens.inference.modes.knots import Knots
from shapedens.inference.modes.mode_tests import Resampling, excess_mass_test
from shapedens.inference.modes.null_density import UNIFORM, sharpened_null
from shapedens.inference.modes.unimodality import as_histogram, unimodality_of
from shapedens.inference.replicate import replicate

N, U = stats.norm, lambda low, high: stats.uniform(low, high - low)

# Each is a list of (share, distribution). A dagger marks those that helped to set the constants of the null.
DENSITIES = {
    "logistic": [(1, stats.logistic())],
    "Pareto(2)": [(1, stats.pareto(2))],
    "Weibull(1.5)": [(1, stats.weibull_min(1.5))],
    "beta(1.2, 1.2)": [(1, stats.beta(1.2, 1.2))],
    "exp(−x⁸)": [(1, stats.gennorm(8))],
    "lopsided trapezoid": [(1, stats.trapezoid(0.05, 0.6))],
    "0.7 U(0, 1) + 0.3 N(0.5, 1) †": [(0.7, U(0, 1)), (0.3, N(0.5, 1))],
    "0.6 U(0, 2) + 0.4 Laplace(0, 3)": [(0.6, U(0, 2)), (0.4, stats.laplace(0, 3))],
    "uniform †": [(1, U(0, 1))],
    "trapezoid †": [(1, stats.trapezoid(0.2, 0.8))],
    "two gammas": [(0.6, stats.gamma(3)), (0.4, stats.gamma(5, 8))],
    "two flat blocks": [(0.35, U(0, 1)), (0.65, U(2, 5))],
    "flat block and a peak": [(0.8, stats.gennorm(8)), (0.2, stats.laplace(3, 0.2))],
    "three logistics": [(0.3, stats.logistic(0)), (0.5, stats.logistic(9)), (0.2, stats.logistic(17))],
    "three flat blocks": [(0.5, U(0, 2)), (0.2, U(2.6, 3.2)), (0.3, U(5, 6.5))],
    "N(±1.5, 1) †": [(0.5, N(-1.5)), (0.5, N(1.5))],
    "¾ N(0, 1) + ¼ N(2.5, 0.4²) †": [(0.75, N()), (0.25, N(2.5, 0.4))],
    "0.6 N(0, 1) + 0.4 N(3.2, 0.8²)": [(0.6, N()), (0.4, N(3.2, 0.8))],
    "½ N(0, 1) + ½ N(2.6, 0.5²)": [(0.5, N()), (0.5, N(2.6, 0.5))],
    "beta(0.7, 0.7)": [(1, stats.beta(0.7, 0.7))],
    "beta(0.5, 0.8)": [(1, stats.beta(0.5, 0.8))],
    "five-point scale, U-shaped": [(1, stats.rv_discrete(values=(range(1, 6), [0.3, 0.1, 0.2, 0.1, 0.3])))],
    "five-point scale, flat": [(1, stats.randint(1, 6))],
    "N(75, 12²)": [(1, N(75, 12))],
    "gamma, mean 75": [(1, stats.gamma(6, scale=12.5))],
    "N(55, 10²) and N(90, 10²)": [(0.5, N(55, 10)), (0.5, N(90, 10))],
    "N(61, 11²) and N(89, 11²)": [(0.5, N(61, 11)), (0.5, N(89, 11))],
} | {f"{k} normals": [(1 / k, N(5 * j)) for j in range(k)] for k in (1, 2, 3)}


def draw(name, n, rng):
    shares, parts = zip(*DENSITIES[name], strict=True)
    sizes = rng.multinomial(n, shares)
    return rng.permutation(
        np.concatenate([part.rvs(size=size, random_state=rng) for part, size in zip(parts, sizes, strict=True)])
    ).astype(float)


def rounded(steps, shares, x, rng):
    step = rng.choice(steps, len(x), p=shares)
    return {"data": (np.round(x / step) * step).round(6)}


def two_digits(x, _):
    step = 10.0 ** np.floor(np.log10(np.abs(x)) - 1)
    return {"data": (np.round(x / step) * step).round(6)}


def intervals(low, high):
    return {"data": pd.Series(pd.arrays.IntervalArray.from_arrays(low, high, closed="both"))}


def right_censored(x, rng):
    limit = rng.uniform(40, 160, len(x))
    return intervals(np.minimum(x, limit), np.where(x > limit, np.inf, x))


def partly_bracketed(x, rng):
    is_bracket, low = rng.random(len(x)) < 0.3, x - 15 * rng.random(len(x))
    return intervals(np.where(is_bracket, low, x), np.where(is_bracket, low + 15, x))


RECORDINGS = {
    "exact": lambda x, _: {"data": x},
    "30% to fives": partial(rounded, [1, 5], [0.7, 0.3]),
    "30% to fives, 30% to tens": partial(rounded, [1, 5, 10], [0.4, 0.3, 0.3]),
    "0 or 1 decimals": partial(rounded, [0.1, 1], [0.5, 0.5]),
    "two significant digits": two_digits,
    "rounded to 5": partial(rounded, [5], [1]),
    "lognormal weights": lambda x, rng: {"data": x, "weights": rng.lognormal(0, 0.7, len(x))},
    "a fifth at 0": lambda x, rng: {"data": np.where(rng.random(len(x)) < 0.2, 0, x)},
    "whole numbers, a fifth at 70": lambda x, rng: {"data": np.where(rng.random(len(x)) < 0.2, 70, x.round())},
    "30% right-censored": right_censored,
    "detection limit at 55": lambda x, _: intervals(np.where(x < 55, -np.inf, x), np.maximum(x, 55)),
    "30% in brackets of 15": partly_bracketed,
    "eight brackets": lambda x, _: {"data": pd.Series(pd.cut(x, [-np.inf, 45, 55, 65, 80, 88, 100, 120, np.inf]))},
}


def rejects(name, n, modes, recording, method, _, rng):
    """The test of `modes` at 5%, from 199 resamples. Stopping at ten as extreme changes no verdict."""
    given = RECORDINGS[recording](draw(name, n, rng), rng)
    if method not in ("sharpened", "dip"):
        return sd.unimodality_test(**given, method=method, n_boot=199, rng=rng).pvalue <= 0.05
    sample = as_histogram(as_sample(**given))
    knots = Knots.of(sample)
    null = UNIFORM if method == "dip" else sharpened_null(sample, knots.thinned, modes)
    return excess_mass_test(knots, modes, null, Resampling(199, rng, enough=10))[1].pvalue <= 0.05


def share(task, name, n, samples):
    """The same density and size give the same samples in every column."""
    draws = replicate(task, samples, rng=zlib.crc32(f"{name} {n}".encode()))
    assert not draws.failures, draws.failures
    return float(np.mean(draws.results))


def rejection_rate(name, n, samples, modes=1, recording="exact", method="sharpened"):
    return share(partial(rejects, name, n, modes, recording, method), name, n, samples)


def counted(name, n, _, rng):
    return sd.count_modes(draw(name, n, rng), max_modes=4, n_boot=199, rng=rng).modes == len(DENSITIES[name])


def level(samples=500):
    yield "Density", "k", "n = 100", "n = 1000"
    for modes, names in enumerate((slice(10), slice(10, 13), slice(13, 15)), 1):
        for name in list(DENSITIES)[names]:
            yield name, modes, *(rejection_rate(name, n, samples, modes) for n in (100, 1000))


def power(samples=400):
    yield "Density", "n", "sharpened", "dip"
    for name, n in [*((name, 200) for name in list(DENSITIES)[15:23]), ("beta(0.7, 0.7)", 500)]:
        yield name, n, *(rejection_rate(name, n, samples, method=method) for method in ("sharpened", "dip"))


def count(samples=200):
    yield "Normals, 5 SD apart", "Counted rightly"
    for k in (1, 2, 3):
        yield k, share(partial(counted, f"{k} normals", 400), f"{k} normals", 400, samples)


def heaps(samples=200):
    nulls = [("N(75, 12²)", 200), ("gamma, mean 75", 2000), ("N(75, 12²)", 20_000), ("gamma, mean 75", 20_000)]
    cases = [*nulls, ("N(55, 10²) and N(90, 10²)", 200), ("N(61, 11²) and N(89, 11²)", 2000)]
    yield "Recording", *(f"{name}, n = {n:,}" for name, n in cases)
    for recording in list(RECORDINGS)[:5]:
        yield recording, *(rejection_rate(name, n, samples, recording=recording) for name, n in cases)


def recorded(samples=150):
    cases = [("N(75, 12²)", 500), ("gamma, mean 75", 500), ("N(55, 10²) and N(90, 10²)", 500)]
    yield "Recording", *(name for name, _ in cases)
    for recording in list(RECORDINGS)[5:]:
        yield recording, *(rejection_rate(name, n, samples, recording=recording) for name, n in cases)


def methods(samples=100):
    names = ("sharpened", "dip", "silverman", "hall-york")
    yield "Density", *names
    for name in ("logistic", "Pareto(2)", "uniform †", "0.6 N(0, 1) + 0.4 N(3.2, 0.8²)"):
        yield name, *(rejection_rate(name, 200, samples, method=method) for method in names)


def seconds(call):
    times = []
    for _ in range(3):
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return min(times)


def speed(_=None):
    rng = np.random.default_rng(0)
    three = {n: draw("three logistics", n, rng) for n in (200, 100_000, 1_000_000)}
    groups = [sd.fit_shape_constrained(draw("Weibull(1.5)", 50, rng)).estimate for _ in range(1000)]
    chests, stamps = sd.datasets.load("chests").to_numpy(), sd.datasets.load("stamps")["thickness"]
    calls = {
        "`unimodality_test`, n = 200": partial(sd.unimodality_test, three[200]),
        "`unimodality_test`, n = 1,000,000": partial(sd.unimodality_test, three[1_000_000]),
        "the tests in a summary of 1000 groups of 50": lambda rng: [
            unimodality_of(group, n_boot=40_000, enough=10, rng=rng) for group in groups
        ],
        "`count_modes` up to two modes, n = 200, 500 resamples": partial(
            sd.count_modes, three[200], max_modes=2, n_boot=500
        ),
        "`count_modes`, stamps": partial(sd.count_modes, stamps),
        "`count_modes`, chests, 5738 counts": partial(sd.count_modes, chests[:, 0], counts=chests[:, 1]),
        "`count_modes`, chests, a billion counts": partial(sd.count_modes, chests[:, 0], counts=chests[:, 1] * 175_000),
        "`count_modes`, n = 100,000": partial(sd.count_modes, three[100_000]),
        "`count_modes`, n = 1,000,000": partial(sd.count_modes, three[1_000_000]),
    }
    yield "Call", "Seconds"
    for label, call in calls.items():
        yield label, seconds(partial(call, rng=0))


def main():
    studies = {study.__name__: study for study in (speed, level, power, count, heaps, recorded, methods)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", default=["speed"], metavar="study", help=", ".join(studies))
    parser.add_argument("--samples", type=int, help="for each cell")
    options = parser.parse_args()
    for name in options.studies:
        rows = studies[name](*filter(None, [options.samples]))
        header = next(rows)
        print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
        for row in rows:
            print(
                "|",
                " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
