"""Regression: accuracy and time beside R's scam, if it is installed, and the calibration of bands, intervals and tests.

python -m tests.benchmarks.regression [study ...] [--samples N]
"""

import subprocess
import time
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from tests.benchmarks.studies import head, run_studies, show
from tests.regression.designs import (
    ASSAYS,
    HARD_BANDS,
    HARD_INVERSES,
    HELD_OUT,
    LAYOUTS,
    PREDICTORS,
    TUNING,
    TWINS,
    assay_coverage,
    band_coverage,
    cluster_coverage,
    cluster_rejections,
    draw,
    fit,
    hard_band_coverage,
    hard_inverse_coverage,
    ratio_coverage,
    rejections,
)

GRID = np.linspace(0.02, 0.98, 97)
CORRELATIONS = 0, 0.1, 0.6


def scam(tables):
    """For each table, scam's CPU seconds and then its curve on the grid. NaN if it fails or is not installed."""
    lines = "".join(" ".join(map(str, table.to_numpy().T.ravel())) + "\n" for table in tables)
    try:
        script = Path(__file__).with_name("scam.R")
        run = subprocess.run(["Rscript", script], input=lines, text=True, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return np.full((len(tables), 1 + len(GRID)), np.nan)
    return np.genfromtxt(run.stdout.splitlines(), ndmin=2)


def accuracy(samples, rng):
    samples, columns = samples or 100, list(product(["equal", "rising", "proportional"], [50, 300]))
    ratios = []
    for noise, n in columns:
        tables = [draw(rng, curve, n, noise) for curve in HELD_OUT.values() for _ in range(samples)]
        curves = np.array([[fit(table, "increasing").predict(GRID) for table in tables], scam(tables)[:, 1:]])
        errors = curves.reshape(2, len(HELD_OUT), samples, -1) - np.array([[each(GRID)] for each in HELD_OUT.values()])
        ours, theirs = np.sum(errors**2, axis=(2, 3), where=np.isfinite(errors).all(axis=0))
        ratios.append(ours / theirs)
    head("Curve", *(f"{noise}, {n}" for noise, n in columns))
    for name, row in zip(HELD_OUT, np.transpose(ratios), strict=True):
        show(name, *(f"{ratio:.2f}" for ratio in row))
    show("geometric mean", *gmean(ratios, axis=1))


def speed(_, rng):
    head("n", "shapedens", "scam", "Ratio")
    for n, repeats in (100, 20), (1000, 3), (10_000, 1), (1_000_000, 1):
        tables = [draw(rng, curve, n) for curve in list(HELD_OUT.values())[: 3 if n > 10_000 else None] * repeats]
        ours = gmean([np.median([seconds(table) for _ in range(3)]) for table in tables])
        theirs = gmean(scam(tables[:2] + tables)[2:, 0], nan_policy="omit") if n <= 10_000 else np.nan
        peer = (f"{1000 * theirs:.0f} ms", f"{theirs / ours:.0f}") if np.isfinite(theirs) else ("", "")
        show(f"{n:,}", f"{1000 * ours:.1f} ms", *peer)


def seconds(table):
    began = time.perf_counter()
    fit(table)
    return time.perf_counter() - began


def bands(samples, rng):
    sizes, by_curve = (12, 50, 300, 5000), []
    head("Predictor", "Noise", *(f"n = {n}" for n in sizes))
    for predictor, noise in [*product(PREDICTORS, ["equal", "proportional", "heavy-tailed"]), ("uniform", "0/1")]:
        found = [band_coverage(rng, HELD_OUT.values(), samples or 1200, n, noise, predictor) for n in sizes]
        show(predictor, noise, *(f"{covered.mean():.3f} ({np.median(widths):.2f})" for covered, widths in found))
        by_curve += [[covered[k :: len(HELD_OUT)].mean() for k in range(len(HELD_OUT))] for covered, _ in found]
    print("\nBy curve:", *(f"{name} {share:.3f};" for name, share in zip(HELD_OUT, np.mean(by_curve, 0), strict=True)))


def assays(samples, rng):
    head("Doses", "Trials", "Reach", *ASSAYS, "Finite", "Width over glm's")
    for doses, trials, reach in (5, 10, 0.2), (8, 10, 0.1), (6, 40, 0.1), (5, 200, 0.2), (8, 200, 0.05):
        found = [assay_coverage(rng, each, samples or 1500, doses, trials, reach) for each in ASSAYS.values()]
        finite = min(each.finite for each in found)
        show(
            doses, trials, f"{reach:.0%} to {1 - reach:.0%}", *(each.covered for each in found), finite, found[0].width
        )
    found = assay_coverage(rng, ASSAYS["logistic"], samples or 1500, 8, 50, 0.1, correlation=0.05)
    print(f"\nWith 8 doses of 50 and 3.45 times the binomial variance, the logistic's is covered {found.covered:.3f}.")


def hard(samples, rng):
    head("Design", "Coverage")
    for name in HARD_BANDS:
        show(f"band: {name}", hard_band_coverage(rng, name, samples or 400))
    for name in HARD_INVERSES:
        show(f"`invert`: {name}", hard_inverse_coverage(rng, name, samples or 400))


def compare(samples, rng):
    head("Design", "Rejected if alike", "If the ratio is 1.5", "Ratio covered")
    for name in TWINS:
        power, covered = ratio_coverage(rng, name, samples or 600)
        show(name, rejections(rng, name, samples or 600), power, covered)


def clusters(samples, rng):
    head("x varies", "Response", "Clusters", *(f"ρ = {each}" for each in CORRELATIONS))
    for binary, layout, count in product([False, True], LAYOUTS, [15, 40, 200]):
        found = (cluster_coverage(rng, samples or 360, count, each, layout, binary) for each in CORRELATIONS)
        show(layout, "0/1" if binary else "normal", count, *("{:.3f}, {:.3f} ({:.2f})".format(*each) for each in found))


def cluster_tests(samples, rng):
    head("x varies", "Clusters", *(f"ρ = {each}" for each in CORRELATIONS))
    for layout, count in product(LAYOUTS, [15, 40, 200]):
        found = (cluster_rejections(rng, samples or 240, count, each, layout) for each in CORRELATIONS)
        show(layout, count, *("{:.3f}, {:.3f}, {:.3f}".format(*each) for each in found))


def test(samples, rng):
    def level(x):
        return 0.5 + 0 * x

    noises, samples = ("equal", "rising", "0/1"), samples or 300
    cases = [(shape, "level", level) for shape in ("increasing", "monotone", "convex", "unimodal")]
    cases += [("increasing", "false: a dip", lambda x: 0.3 + x / 2 - 0.4 * np.exp(-50 * (x - 0.5) ** 2))]
    cases += [("convex", "false: a sigmoid", TUNING["expit(12 (x − ½))"])]
    head("Shape", "Curve", *noises)
    for shape, name, curve in cases:
        shares = []
        for noise in noises:
            fits = (fit(draw(rng, curve, (50, 200)[j % 2], noise), shape) for j in range(samples))
            shares.append(np.mean([each.shape_test(n_boot=39, rng=rng).pvalue <= 0.05 for each in fits]))
        show(shape, name, *shares)


if __name__ == "__main__":
    run_studies(__doc__, accuracy, speed, bands, assays, hard, compare, clusters, cluster_tests, test)
