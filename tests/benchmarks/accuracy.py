"""Errors and times of the default estimate, beside kde1d and R's logspline and locfit where they are installed.

Each error is a mean over samples, divided by that of the ordinary KDE at Sheather and Jones's bandwidth.
Usage: python -m tests.benchmarks.accuracy [panel | tuning | fresh | peers | time] [--n-sim N]
"""

import argparse
import importlib.util
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import shapedens as sd
from shapedens.datasets.distributions import DISTRIBUTIONS, NormalMixture, Textbook
from shapedens.densities.kernel import KernelDensity
from tests.panel import PANEL, Scorer

SIZES = (50, 200, 1000)


def textbook(*families):
    return {
        f"{name}{tuple(shapes) or ''}".replace(",)", ")"): Textbook(name, 0.0, *shapes) for name, *shapes in families
    }


def mixtures(**components):
    return {name.replace("_", " "): NormalMixture(parts) for name, parts in components.items()}


def marron_wand(*numbers):
    return {f"Marron-Wand {k}": DISTRIBUTIONS[f"marron_wand_{k}"]() for k in numbers}


def contaminated(share, *widths):
    return {f"{share:.0%} {k} times as wide": NormalMixture([(1 - share, 0, 1), (share, 0, k)]) for k in widths}


# The constants of the adaptive kernels were chosen on these. A study has densities of one mode, and of several.
TUNING = (
    textbook(["logistic"], ["t", 2], ["t", 5], ["t", 20], ["gennorm", 1.3], ["gennorm", 3], ["skewnorm", 4])
    | textbook(["gamma", 1.5], ["gamma", 3], ["gamma", 9], ["weibull_min", 2], ["lognorm", 0.5], ["lognorm", 1.4])
    | textbook(["invgamma", 3], ["triang", 0.3], ["beta", 3, 3], ["laplace_asymmetric", 1.6], ["exponnorm", 4])
    | textbook(["halfnorm"], ["lomax", 3], ["weibull_min", 0.8], ["beta", 1, 3], ["truncexpon", 1.2])
    | textbook(["truncnorm", -1, 9], ["truncnorm", -0.8, 1])
    | marron_wand(2)
    | contaminated(0.1, 3, 5)
    | contaminated(0.12, 8)
    | mixtures(
        peak_1=[(0.55, 0, 1), (0.45, 0.3, 0.2)],
        peak_2=[(0.75, 0, 1), (0.25, -0.4, 0.18)],
        peak_3=[(0.6, 0, 1), (0.4, 0.1, 0.13)],
        peak_4=[(0.7, 0, 1), (0.3, 0, 0.15)],
        shoulder=[(0.65, 0, 1), (0.35, 2.4, 1.4)],
        shelf=[(0.45, 0, 0.5), (0.55, 2, 2.2)],
    ),
    marron_wand(6, 7, 8, 9, 10, 12, 14)
    | mixtures(
        small_far_cluster=[(0.8, 0, 1), (0.2, 7, 0.5)],
        two_clusters=[(0.35, 2, 0.25), (0.65, 4.3, 0.43)],
        cluster_on_each_side=[(0.09, 9.7, 0.45), (0.87, 21.4, 2.2), (0.04, 33, 1)],
        far_apart=[(0.5, 0, 1), (0.5, 30, 3)],
    ),
)
FRESH = (
    textbook(["hypsecant"], ["moyal"], ["maxwell"], ["burr12", 2, 3], ["invgauss", 0.8], ["f", 5, 8], ["cosine"])
    | textbook(["weibull_min", 5], ["chi2", 1], ["pareto", 2], ["halfcauchy"], ["bradford", 3])
    | contaminated(0.1, 4, 7, 10),
    marron_wand(11, 13, 15)
    | mixtures(
        unequal_pair=[(0.7, 0, 1), (0.3, 4, 1)],
        three_clusters=[(0.3, -4, 0.6), (0.4, 0, 1), (0.3, 5, 1.4)],
    ),
)


def draw(truth, n, n_sim):
    return truth.rvs(n * n_sim, rng=[2009, n]).reshape(n_sim, n)


def mean_errors(scorer, curves):
    return np.nanmean([scorer.errors(heights) for heights in curves], axis=0)


def baseline(scorer, samples):
    return mean_errors(scorer, (KernelDensity(x, sd.select_bandwidth(x, "SJ")).pdf(scorer.grid) for x in samples))


def geometric_mean(ratios):
    return np.exp(np.nanmean(np.log(ratios), axis=0))


def print_row(name, cells):
    print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def print_head(first, columns):
    print_row(first, columns)
    print("|:--|" + "--:|" * len(columns))


def has_edge(fit):
    return any("abruptly" in note for note in fit.estimate.bandwidth.notes)


def study(densities, constraint, n_sim):
    """Both errors, how often an edge is found, and from n = 200 the 99% quantile's median and median absolute error."""
    print_head("Density", ["Squared error", "Hellinger", "Edge found, %", "99% quantile: error, %", "its size, %"])
    ratios = []
    for name, truth in densities.items():
        scorer, (median, high), edges, misses = Scorer(truth, 1000), truth.ppf([0.5, 0.99]), [], []
        for n in SIZES:
            samples = draw(truth, n, n_sim)
            fits = [sd.fit_shape_constrained(x, constraint) for x in samples]
            ratios.append(mean_errors(scorer, (fit.pdf(scorer.grid) for fit in fits)) / baseline(scorer, samples))
            edges.append(100 * np.mean([has_edge(fit) for fit in fits]))
            misses.append(100 * (np.array([fit.ppf(0.99) for fit in fits]) - high) / (high - median))
        errors = [", ".join(f"{ratio:.2f}" for ratio in kind) for kind in np.transpose(ratios[-len(SIZES) :])]
        percents = edges, np.median(misses[1:], axis=1), np.median(np.abs(misses[1:]), axis=1)
        print_row(name, errors + [", ".join(str(round(value)) for value in kind) for kind in percents])
    print_row("geometric mean", [f"**{mean:.3f}**" for mean in geometric_mean(ratios)] + [""] * 3)
    print()


def kde1d(x):
    import pyvinecopulib

    fit = pyvinecopulib.core.Kde1d()
    fit.fit(x)
    return fit


def in_r(jobs):
    """For each grid and its samples: logspline's and locfit's heights, and their seconds of fitting."""
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "jobs"), Path(folder, "results")
        np.concatenate([np.r_[x.shape[::-1], len(grid), grid, x.ravel()] for grid, x in jobs]).tofile(given)
        subprocess.run(["Rscript", Path(__file__).with_name("peers.R"), given, found], check=True, capture_output=True)
        ends = np.cumsum([2 * (len(grid) * len(x) + 1) for grid, x in jobs])
        parts = [part.reshape(2, -1) for part in np.split(np.fromfile(found), ends[:-1])]
    return [(part[:, :-1].reshape(2, len(x), -1), part[:, -1]) for part, (_, x) in zip(parts, jobs, strict=True)]


def python_estimators():
    former = {'`bandwidth="shape"`': lambda x: sd.fit_shape_constrained(x, bandwidth="shape")}
    peer = {"kde1d": kde1d} if importlib.util.find_spec("pyvinecopulib") else {}
    return {"default": sd.fit_shape_constrained}, former, peer


def peers(n_sim):
    """Every estimator on the same samples of the panel."""
    cells = [(Scorer(truth, 1000), draw(truth, n, n_sim)) for truth in PANEL.values() for n in SIZES]
    curves = {
        name: [[fit(x).pdf(scorer.grid) for x in samples] for scorer, samples in cells]
        for group in python_estimators()
        for name, fit in group.items()
    }
    if shutil.which("Rscript"):
        heights = [found for found, _ in in_r([(scorer.grid, samples) for scorer, samples in cells])]
        curves |= {name: [both[k] for both in heights] for k, name in enumerate(["logspline", "locfit"])}
    baselines = np.array([baseline(*cell) for cell in cells])
    print_head("Estimator", ["Squared error", "Worst cell", "Hellinger", "Failed fits"])
    for name, found in curves.items():
        found = np.where(np.isfinite(found), found, np.nan)
        ratios = [mean_errors(scorer, heights) for (scorer, _), heights in zip(cells, found, strict=True)] / baselines
        squared, hellinger = geometric_mean(ratios)
        failed = np.isnan(found).any(axis=2).sum()
        print_row(name, [f"{squared:.2f}", f"{np.nanmax(ratios[:, 0]):.3g}", f"{hellinger:.2f}", str(failed)])


def milliseconds(fit, samples):
    start = time.process_time()
    for x in samples:
        fit(x)
    return 1000 * (time.process_time() - start) / len(samples)


def times():
    """CPU time for a fit, averaged over samples from skewed and heavy-tailed densities: the best of three turns."""
    counts, (default, _, peer) = {100: 40, 1000: 40, 100_000: 2, 1_000_000: 1}, python_estimators()
    names = ["lognormal", "t3", "Cauchy", "exponential"]
    samples = [np.concatenate([draw(PANEL[name], n, count) for name in names]) for n, count in counts.items()]
    print_head("Milliseconds", [f"n = {n:,}" for n in counts])
    turns = [[[milliseconds(fit, batch) for fit in (default | peer).values()] for batch in samples] for _ in range(3)]
    for name, row in zip(default | peer, np.min(turns, axis=0).T, strict=True):
        print_row(name, [f"{each:.3g}" for each in row])
    if shutil.which("Rscript"):
        seconds = [in_r([(np.ones(1), batch)])[0][1] / len(batch) for batch in samples[:2]]
        for name, row in zip(["logspline", "locfit"], np.transpose(seconds), strict=True):
            print_row(name, [f"{1000 * each:.3g}" for each in row] + ["", ""])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=["panel", "tuning", "fresh", "peers", "time"], default="panel")
    parser.add_argument("--n-sim", type=int)
    options = parser.parse_args()
    if options.table == "time":
        times()
    elif options.table == "peers":
        peers(options.n_sim or 20)
    elif options.table == "panel":
        study(PANEL, "unimodal", options.n_sim or 200)
    else:
        for densities, constraint in zip(
            TUNING if options.table == "tuning" else FRESH, ["unimodal", "none"], strict=True
        ):
            study(densities, constraint, options.n_sim or 100)
