"""Measure coverage, level, power and time under clusters and under delayed entry.

    python -m tests.benchmarks.surveys [clusters] [pairs] [entry] [peer] [times] [--samples N]

Each study prints a Markdown table of docs/calibration.md.
"""

import itertools
import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import shapedens as sd
from shapedens.data.rows import gather
from shapedens.inference.groups.likeness import likeness_pvalue
from tests.benchmarks.intervals import holds
from tests.benchmarks.studies import head, run_studies, show
from tests.designs import UNSEEN
from tests.samplings import clustered, delayed, paired, product_limit

QUARTILES = np.array([0.25, 0.5, 0.75])


def band_holds(fit, truth, rng):
    at = truth.ppf(np.linspace(0.01, 0.99, 99))
    band = fit.confidence_band(at=at, n_boot=300, rng=rng)
    return ((band.lower <= truth.pdf(at)) & (truth.pdf(at) <= band.upper)).all()


def pvalue(table, group, cluster):
    rows = gather(table, [("y", table["y"])], cluster=cluster)
    return likeness_pvalue([rows.sample(np.flatnonzero(table[group] == level)) for level in (0, 1)])


def one_cluster_sample(truth, clusters, correlation, rng):
    table = clustered(truth, clusters, correlation, rng)
    fit, places = sd.fit_shape_constrained(table["y"], cluster=table["cluster"]), truth.ppf([0.5, 0.9])
    figures = fit.conf_int(quantile=[0.5, 0.9], exceedance=places, restricted_mean=1e9, rng=rng)
    tests = [pvalue(table, group, "cluster") for group in ("between", "within")]
    tests.append(fit.unimodality_test(n_boot=99, rng=rng).pvalue)
    held = holds(figures, np.r_[places, 0.5, 0.1, truth.mean()])
    return [held[4], *held[:4], band_holds(fit, truth, rng), *np.less_equal(tests, 0.05)]


def clusters(samples, rng):
    head("Density", "Clusters", "Correlation", "Mean", "Median", "90% quantile", "Share of ½", "Share of 0.1", "Band",
         "`compare`, between clusters", "within them", "One mode")  # fmt: skip
    for name, count, correlation in itertools.product(("logistic", "Weibull(2)"), (15, 40, 200), (0, 0.1, 0.6)):
        outcomes = [one_cluster_sample(UNSEEN[name], count, correlation, rng) for _ in range(samples or 400)]
        show(name, count, str(correlation), *np.mean(outcomes, axis=0))


def measure_pairs(n, correlation, shift, samples, rng):
    """How often `compare` and Wilcoxon's signed-rank test reject."""
    tables = [paired(n, correlation, shift, rng) for _ in range(samples)]
    differences = [np.diff(table["y"].to_numpy().reshape(2, -1), axis=0)[0] for table in tables]
    ours = [pvalue(table, "visit", "patient") for table in tables]
    return np.mean(np.array([ours, stats.wilcoxon(differences, axis=1).pvalue]) <= 0.05, axis=1)


def pairs(samples, rng):
    head("Pairs", "Correlation", "Level", "Power", "Wilcoxon's", "Ratio")
    for n, correlation in itertools.product((20, 60, 200), (0.3, 0.6, 0.9)):
        ours, theirs = measure_pairs(n, correlation, 2.5 * (2 * (1 - correlation) / n) ** 0.5, samples or 1000, rng)
        show(
            n, str(correlation), measure_pairs(n, correlation, 0, samples or 1000, rng)[0], ours, theirs, ours / theirs
        )


def measure_entry(truth, n, samples, rng):
    """For each quartile, the squared error over the product-limit estimate's; then its coverage, and the band's."""
    outcomes, truths = [], truth.ppf(QUARTILES)
    for _ in range(samples):
        fit = sd.fit_shape_constrained(given := delayed(truth, n, rng))
        table, (times, survival) = (
            fit.conf_int(quantile=QUARTILES),
            product_limit(given.entry, given.low, given.high < np.inf),
        )
        plain = times[np.searchsorted(-survival, QUARTILES - 1).clip(max=len(times) - 1)]
        errors = (table["estimate"] - truths) ** 2, (plain - truths) ** 2
        outcomes.append([*errors[0], *errors[1], *holds(table, truths), band_holds(fit, truth, rng)])
    means = np.mean(outcomes, axis=0)
    return [*means[:3] / means[3:6], *means[6:]]


def entry(samples, rng):
    head("Density", "n", "Error, 25%", "50%", "75%", "Covered, 25%", "50%", "75%", "Band")
    truths = {"exponential": stats.expon(), "Weibull(2)": stats.weibull_min(2), "lognormal(0.7)": stats.lognorm(0.7)}
    for (name, truth), n in itertools.product(truths.items(), (100, 1000, 5000)):
        show(name, n, *measure_entry(truth, n, samples or 400, rng))


def _large_survey(n, rng):
    cluster = rng.integers(n // 20, size=n)
    values = rng.gamma(4, size=n) + rng.normal(size=n // 20)[cluster]
    return pd.DataFrame({"y": values, "w": rng.uniform(1, 3, n), "cluster": cluster, "stratum": cluster % 10})


def peer(_, rng):
    """Each interval's half-width over Student's t, as a share of the standard error of R's survey; then the times."""
    large, design = _large_survey(100_000, rng), {"weights": "w", "cluster": "cluster", "strata": "stratum"}
    with tempfile.TemporaryDirectory() as name:
        large.to_csv((folder := Path(name)) / "large.csv", index=False)
        theirs = float(subprocess.check_output(["Rscript", Path(__file__).with_name("survey.R"), folder]))
        tables = {path.stem: pd.read_csv(path) for path in folder.iterdir()}
    head("Design", "Domain", "Rows", "Mean", "Shares", "Quartiles")
    for (name, domain), errors in tables["errors"].groupby(["name", "domain"], sort=False):
        fit = sd.fit_shape_constrained(tables[name], formula="y" if domain == "all" else "y ~ domain", **design)
        fit, cells = fit if domain == "all" else fit[domain], []
        for statistic in ("mean", "exceedance", "quantile"):
            rows = errors[errors["statistic"] == statistic]
            ours = fit.conf_int(**{} if statistic == "mean" else {statistic: rows["at"]}, rng=0)[: len(rows)]
            ratios = (ours["upper"] - ours["lower"]).to_numpy() / 2 / stats.t.ppf(0.975, rows["df"]) / rows["error"]
            cells.append(", ".join(f"{ratio:.2f}".replace("inf", "open").replace("nan", "–") for ratio in ratios))
        show(name, domain, fit.nobs, *cells)
    fits = [sd.fit_shape_constrained(large, formula="y", **design) for _ in range(6)]
    for label, asked, some in (("the quartiles", {"quantile": QUARTILES}, fits[:3]), ("its usual table", {}, fits[3:])):
        ours = min(timeit.timeit(partial(fit.conf_int, rng=0, **asked), number=1) for fit in some)
        print(f"conf_int of {label}: {ours:.3f} s; svyquantile: {theirs:.3f} s, or {theirs / ours:.0f} times as long")


def times(_, rng):
    fit = partial(sd.fit_shape_constrained, formula="y")
    verbs = {
        "fit": fit,
        "`conf_int`": lambda table, **design: fit(table, **design).conf_int(rng=0),
        "band": lambda table, **design: fit(table, **design).confidence_band(rng=0),
        "test": lambda table, **design: fit(table, **design).unimodality_test(rng=0),
        "curve": partial(sd.fit_shape_regression, formula="I(y + x) ~ x"),
    }

    def seconds(table, verb, **design):
        started = time.process_time()
        verb(table, weights="w", **design)
        return time.process_time() - started

    head("Rows", "Clusters", *(f"{name}, ms" for name in verbs), *(f"{name}, ratio" for name in verbs))
    for n in (1000, 100_000, 1_000_000):
        table = _large_survey(n, rng).assign(x=rng.random(n))
        found = [
            np.min(
                [
                    [seconds(table, verb, cluster="cluster", strata="stratum"), seconds(table, verb)]
                    for _ in range(3 + 9000 // n)
                ],
                axis=0,
            )
            for verb in verbs.values()
        ]
        show(
            f"{n:,}", f"{n // 20:,}", *(f"{1000 * ours:.1f}" for ours, _ in found), *(f"{a / b:.2f}" for a, b in found)
        )


if __name__ == "__main__":
    run_studies(__doc__, clusters, pairs, entry, peer, times)
