"""Regression: accuracy and time beside R's scam, if it is installed, and the calibration of bands and the test.

python -m tests.benchmarks.regression [accuracy] [speed] [bands] [test] [--samples N]
"""

import argparse
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import gmean

import shapedens as sd

CURVES = {
    "x": lambda x: x,
    "expit(12 (x − ½))": lambda x: expit(12 * (x - 0.5)),
    "1.1 x / (0.1 + x)": lambda x: 1.1 * x / (0.1 + x),
    "2 (x − ½)⁺": lambda x: 2 * np.maximum(x - 0.5, 0),
    "4 (x − ½)³ + ½": lambda x: 4 * (x - 0.5) ** 3 + 0.5,
    "two steps": lambda x: expit(40 * (x - 0.3)) / 2 + expit(40 * (x - 0.7)) / 2,
}
GRID = np.linspace(0.02, 0.98, 97)
NOISES = {
    "equal variance": lambda rng, x, mean: mean + 0.2 * rng.normal(size=len(x)),
    "SD from 0.05 to 0.45": lambda rng, x, mean: mean + (0.05 + 0.4 * x) * rng.normal(size=len(x)),
    "0/1": lambda rng, x, mean: rng.random(len(x)) < mean,
}


def draw(seed, curve, n, noise="equal variance"):
    rng = np.random.default_rng([2027, *seed])
    x = rng.random(n)
    return pd.DataFrame({"x": x, "y": NOISES[noise](rng, x, curve(x))})


def fit(table, constraint="increasing"):
    return sd.fit_shape_regression(table, formula="y ~ x", constraint=constraint)


def scam(tables):
    """For each table, scam's seconds and then its curve on the grid. NaN if it fails or is not installed."""
    lines = "".join(" ".join(map(str, table.to_numpy().T.ravel())) + "\n" for table in tables)
    try:
        script = Path(__file__).with_name("scam.R")
        run = subprocess.run(["Rscript", script], input=lines, text=True, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return np.full((len(tables), 1 + len(GRID)), np.nan)
    return np.genfromtxt(run.stdout.splitlines(), ndmin=2)


def accuracy(samples):
    print("| Curve | n = 50 | n = 300 |\n|---|---|---|")
    ratios = []
    for k, (name, curve) in enumerate(CURVES.items()):
        for n in 50, 300:
            tables = [draw((k, n, seed), curve, n) for seed in range(samples)]
            errors = np.array([[fit(table).predict(GRID) for table in tables], scam(tables)[:, 1:]]) - curve(GRID)
            ours, theirs = np.mean(errors[:, np.isfinite(errors).all(axis=0)] ** 2, axis=1)
            ratios.append(ours / theirs)
        print(f"| {name} | {ratios[-2]:.2f} | {ratios[-1]:.2f} |")
    print(f"\nGeometric mean: {gmean(ratios):.3f}")


def speed(_):
    print("| n | shapedens | scam | Ratio |\n|---|---|---|---|")
    for n in 100, 1000, 10_000, 1_000_000:
        tables = [draw((k, n), curve, n) for k, curve in enumerate(CURVES.values())]
        ours = gmean([np.median([seconds(table) for _ in range(3 if n > 10_000 else 9)]) for table in tables])
        theirs = gmean(scam(tables * 3)[-12:, 0]) if n <= 10_000 else np.nan
        peer = f"{1000 * theirs:.0f} ms | {theirs / ours:.0f}" if np.isfinite(theirs) else " | "
        print(f"| {n:,} | {1000 * ours:.1f} ms | {peer} |")


def seconds(table):
    began = time.perf_counter()
    fit(table)
    return time.perf_counter() - began


def bands(samples):
    print("| Noise | n | Coverage | Least for one curve | Mean width |\n|---|---|---|---|---|")
    for noise in NOISES:
        for n in 50, 300, 3000:
            covered, widths = np.zeros(len(CURVES)), []
            for k, curve in enumerate(CURVES.values()):
                for seed in range(samples):
                    band = fit(draw((k, n, seed), curve, n, noise)).confidence_band(n_boot=500, rng=seed)
                    covered[k] += np.all((band.lower <= curve(band.x)) & (curve(band.x) <= band.upper)) / samples
                    widths.append(np.mean(band.upper - band.lower))
            print(f"| {noise} | {n} | {covered.mean():.3f} | {covered.min():.2f} | {np.mean(widths):.2f} |")


def test(samples):
    def level(x):
        return 0.5 + 0 * x

    cases = [(shape, "level", level) for shape in ("increasing", "convex", "unimodal")]
    cases += [("increasing", "two steps", CURVES["two steps"]), ("convex", "2 (x − ½)⁺", CURVES["2 (x − ½)⁺"])]
    cases += [("increasing", "false: a dip", lambda x: 0.3 + x / 2 - 0.4 * np.exp(-50 * (x - 0.5) ** 2))]
    cases += [("convex", "false: a sigmoid", CURVES["expit(12 (x − ½))"])]
    print(f"| Shape | Curve | {' | '.join(NOISES)} |\n|---|---|---|---|---|")
    for k, (shape, name, curve) in enumerate(cases):
        shares = []
        for noise in NOISES:
            fits = (fit(draw((k, seed), curve, (50, 200)[seed % 2], noise), shape) for seed in range(samples))
            shares.append(np.mean([each.shape_test(n_boot=59, rng=j).pvalue <= 0.05 for j, each in enumerate(fits)]))
        print(f"| {shape} | {name} | " + " | ".join(f"{share:.3f}" for share in shares) + " |")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (accuracy, speed, bands, test)}
    parser = argparse.ArgumentParser()
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--samples", type=int, default=100)
    options = parser.parse_args()
    for name in options.studies:
        studies[name](options.samples)
        print()
