"""Measure the coverage of `conf_int`, the level and power of `compare`, and their times.

    python -m tests.benchmarks.intervals [times] [ranks] [means] [recorded] [level] [power] [shifts] [--samples N]

Each study prints a Markdown table of docs/calibration.md; `times` is for docs/performance.md.
"""

import itertools
import time

import numpy as np
import pandas as pd
from scipy import stats

import shapedens as sd
from shapedens.data.rows import as_sample
from shapedens.inference.groups.comparison import compare
from shapedens.inference.groups.contrasts import DECILES
from shapedens.inference.groups.likeness import likeness_pvalue
from tests.benchmarks.studies import head, run_studies, show
from tests.designs import DESIGNS, UNSEEN, counted, plain, right_censored, weighted
from tests.panel import PANEL

LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99, 0.995])


def holds(table, truths):
    return ((table["lower"] <= truths) & (truths <= table["upper"])).to_numpy()


def measure_ranks(truth, n, samples, rng):
    """Coverage, and mean width over that of the usual interval; a row for quantiles, one for exceedances."""
    levels = LEVELS[n * np.minimum(LEVELS, 1 - LEVELS) > 4.99]
    places = truth.ppf(levels)
    first, last = stats.binom.ppf([[0.025], [0.975]], n, levels).astype(int)
    covered, widths, usual = np.zeros((3, 2 * len(levels)))
    for _ in range(samples):
        x = np.sort(truth.rvs(n, rng))
        table = sd.fit_shape_constrained(x).conf_int(quantile=levels, exceedance=places)
        above = np.mean(x > places[:, None], axis=1)
        wilson = 2 * 1.96 * np.sqrt(above * (1 - above) / n + (0.98 / n) ** 2) / (1 + 1.96**2 / n)
        covered += holds(table, np.r_[places, 1 - levels])
        widths += (table["upper"] - table["lower"]).to_numpy()
        usual += np.r_[x[last] - x[first - 1], wilson]
    return covered.reshape(2, -1) / samples, (widths / usual).reshape(2, -1)


def ranks(samples, rng):
    head("Density", "n", "Quantiles", "their width", "Exceedances", "their width")
    for (name, truth), n in itertools.product(PANEL.items(), (200, 1000)):
        covered, widths = (figures.mean(axis=1) for figures in measure_ranks(truth, n, samples or 100, rng))
        show(name, n, covered[0], widths[0], covered[1], widths[1])


def measure_means(truth, n, samples, rng):
    """Coverage of the mean, SD and 95% shortfall, and then the share of each that has an open end."""
    truths = [truth.mean(), truth.std(), truth.expect(lb=truth.ppf(0.95), conditional=True)]
    outcomes = []
    for _ in range(samples):
        fit = sd.fit_shape_constrained(truth.rvs(n, rng))
        table = pd.concat([fit.conf_int(rng=rng)[:2], fit.conf_int(shortfall=0.95, rng=rng)])
        outcomes.append([*holds(table, truths), *np.isinf(table["upper"] - table["lower"])])
    return np.mean(outcomes, axis=0)


def means(samples, rng):
    head("Density", "n", "Mean", "SD", "Shortfall", "Mean open", "SD open", "Shortfall open")
    chosen = ["normal", "t3", "lognormal", "log-logistic(3)", "exponential", "Marron-Wand 5"]
    for name, n in itertools.product(chosen, (200, 1000)):
        show(name, n, *measure_means(PANEL[name], n, samples or 200, rng))


def measure_recorded(design, n, samples, rng):
    """Coverage of the mean and SD, of quantiles and of exceedances, over the unseen densities in turn."""
    outcomes, levels = [], np.array([0.1, 0.25, 0.6, 0.75, 0.9])
    for truth in itertools.islice(itertools.cycle(UNSEEN.values()), samples):
        fit, places = sd.fit_shape_constrained(**design(truth, n, rng)), truth.ppf(levels)
        table = pd.concat([fit.conf_int(rng=rng)[:2], fit.conf_int(quantile=levels, exceedance=places)])
        held = holds(table, np.r_[truth.mean(), truth.std(), places, 1 - levels])
        outcomes.append([*held[:2], held[2:7].mean(), held[7:].mean()])
    return np.mean(outcomes, axis=0)


def recorded(samples, rng):
    head("Data", "n", "Mean", "SD", "Quantiles", "Exceedances")
    for name, design, n in [
        ("plain", plain, 30),
        *((*each, 500) for each in DESIGNS.items()),
        ("counts", counted, 10**9),
    ]:
        show(name, f"{n:,}", *measure_recorded(design, n, samples or 150, rng))


ALIKE = {
    "20 and 20": [(plain, 20)] * 2,
    "5 and 200": [(plain, 5), (plain, 200)],
    "10, 30, 100 and 300": [(plain, n) for n in (10, 30, 100, 300)],
    "30 groups of 8": [(plain, 8)] * 30,
    "rounded, 25 and 100": [(DESIGNS["rounded"], 25), (DESIGNS["rounded"], 100)],
    "lognormal weights, 30 and 100": [(DESIGNS["lognormal weights"], 30), (DESIGNS["lognormal weights"], 100)],
    "100 with weights of 1 and 4, and 300 plain": [(weighted, 100), (plain, 300)],
    "40 with weights of 1 and 4, and 40 more": [(weighted, 40)] * 2,
    "200 right-censored, and 40 plain": [(right_censored, 200), (plain, 40)],
    "100 in brackets, and 100 plain": [(DESIGNS["eight brackets"], 100), (plain, 100)],
}


def measure_level(groups, samples, rng):
    truth = UNSEEN["logistic"]
    drawn = ([as_sample(**design(truth, n, rng)) for design, n in groups] for _ in range(samples))
    return np.mean([likeness_pvalue(each) < 0.05 for each in drawn])


def level(samples, rng):
    head("Groups", "Rejected at 5%")
    for name, groups in ALIKE.items():
        show(name, measure_level(groups, samples or 2000, rng))


UNLIKE = {
    "normal, shifted by 0.5": (stats.norm(), stats.norm(0.5), 50),
    "normal, shifted by 0.6": (stats.norm(), stats.norm(0.6), 15),
    "t3, shifted by 0.5": (stats.t(3), stats.t(3, 0.5), 50),
    "Laplace, shifted by 0.5": (stats.laplace(), stats.laplace(0.5), 50),
    "Cauchy, shifted by 0.8": (stats.cauchy(), stats.cauchy(0.8), 50),
    "lognormal, shifted by 0.3": (stats.lognorm(1), stats.lognorm(1, 0.3), 50),
    "normal, 1.6 times as wide": (stats.norm(), stats.norm(0, 1.6), 50),
    "exponential, 1.6 times as wide": (stats.expon(), stats.expon(0, 1.6), 50),
    "normal and gamma(2) of one mean and SD": (stats.norm(2, 2**0.5), stats.gamma(2), 200),
    "gamma(4) and its mirror image": (stats.pearson3(1), stats.pearson3(-1), 100),
}


def measure_power(first, second, n, samples, rng):
    """The power of this test, of Kolmogorov and Smirnov's and of Mann and Whitney's, on the same samples."""
    x, y = first.rvs((samples, n), rng), second.rvs((samples, n), rng)
    ours = [likeness_pvalue([as_sample(a), as_sample(b)]) for a, b in zip(x, y, strict=True)]
    others = [test(x, y, axis=1).pvalue for test in (stats.ks_2samp, stats.mannwhitneyu)]
    return np.mean(np.array([ours, *others]) < 0.05, axis=1)


def power(samples, rng):
    head("Difference", "n each", "`compare`", "Kolmogorov–Smirnov", "Mann–Whitney")
    for name, case in UNLIKE.items():
        show(name, case[2], *measure_power(*case, samples or 1000, rng))


def measure_shifts(design, n, samples, rng):
    """Coverage of the band and of the median's interval, between two of the unseen densities."""
    outcomes = []
    for pair in itertools.islice(itertools.cycle(itertools.product(UNSEEN.values(), repeat=2)), samples):
        fits = {key: sd.fit_shape_constrained(**design(truth, n, rng)).estimate for key, truth in enumerate(pair)}
        comparison, truths = compare(fits, rng=rng), pair[1].ppf(DECILES) - pair[0].ppf(DECILES)
        outcomes.append([holds(comparison.shifts, truths).all(), *holds(comparison.to_frame(), truths[4])])
    return np.mean(outcomes, axis=0)


def shifts(samples, rng):
    head("Data", "n each", "Band", "Median")
    for name, n in [("plain", 15), ("plain", 200), ("weights of 1 and 4", 200), ("right-censored", 200)]:
        show(name, n, *measure_shifts(DESIGNS[name], n, samples or 300, rng))


def times(_, rng):
    head("Data", "n", "`conf_int()`, s", "`compare()` of 3 groups, s")
    for censored, n in itertools.product((False, True), (1000, 100_000)):
        table = pd.DataFrame({"y": rng.lognormal(size=n), "seen": rng.random(n) > 0.3, "group": np.arange(n) % 3})
        response = "Surv(y, seen)" if censored else "y"
        seconds = []
        for formula, verb in ((response, "conf_int"), (f"{response} ~ group", "compare")):
            getattr(sd.fit_shape_constrained(table[:300], formula=formula), verb)()
            fit, started = sd.fit_shape_constrained(table, formula=formula), time.process_time()
            getattr(fit, verb)()
            seconds.append(time.process_time() - started)
        show("30% censored" if censored else "lognormal", f"{n:,}", *seconds)


if __name__ == "__main__":
    run_studies(__doc__, times, ranks, means, recorded, level, power, shifts)
