"""Sharpening beside the paper's recipe on SLSQP and, if R has it installed, beside scdensity.

python -m tests.benchmarks.sharpening [unimodal] [shapes] [weights]
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.stats import gmean

import shapedens as sd
from tests.generated import REFERENCE

SIZES = (25, 100, 1000)
# Ours, and scdensity's name for it.
SHAPES = [
    ("unimodal", "unimodal"),
    ("bimodal", "bimodal"),
    ("bell", "twoInflections"),
    (sd.Bell(strict=True), "twoInflections+"),
    ("symmetric", "symmetric"),
    (sd.MonotoneTails(), "monotoneLeftTail,monotoneRightTail"),
]


def paper_recipe(x, h):
    """Remark 1 of Wolters (2009): 20 modes between the quartiles, 100 grid points, analytic gradients."""
    x = np.asarray(x) / h
    grid = np.linspace(x.min(), x.max(), 100)
    low, median, high = np.quantile(x, [0.25, 0.5, 0.75])
    start = x.clip(median - 1.5 * (high - low), median + 1.5 * (high - low))

    def objective(y):
        root = np.hypot(1, y - x)
        return (root - 1).sum(), (y - x) / root

    def slopes(y, signs):
        u = y - grid[:, None]
        return signs * (u * np.exp(-u * u / 2)).sum(axis=1)

    def jacobian(y, signs):
        u = y - grid[:, None]
        return signs[:, None] * (1 - u * u) * np.exp(-u * u / 2)

    best = np.inf
    for mode in np.linspace(low, high, 20):
        rows = {"type": "ineq", "fun": slopes, "jac": jacobian, "args": (np.sign(mode - grid),)}
        result = minimize(objective, start, jac=True, method="SLSQP", constraints=rows)
        best = min(best, result.fun) if result.success else best
    return best


def seconds(function, *arguments, repeats=1, **options):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - began)
    return np.median(times)


def ours(problems, *arguments, repeats=5):
    samples = [(np.array(problem["x"]), problem["bandwidth"]) for problem in problems]
    sd.fit_shape_constrained(samples[0][0], *arguments, bandwidth=samples[0][1])
    fit = sd.fit_shape_constrained
    return np.array([seconds(fit, x, *arguments, bandwidth=h, repeats=repeats) for x, h in samples])


def scdensity(problems, method, constraint="unimodal"):
    """Seconds and ISE to the KDE for each problem: NaN where scdensity fails or is not installed."""
    lines = [f"{method} {constraint} {p['bandwidth']} {' '.join(map(str, p['x']))}\n" for p in problems]
    script = Path(__file__).with_name("scdensity.R")
    try:
        run = subprocess.run(["Rscript", script], input="".join(lines), text=True, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return np.full((2, len(problems)), np.nan)
    return np.genfromtxt(run.stdout.splitlines(), delimiter=",", ndmin=2).T


def versus(theirs, own):
    """Their time and our lead, as geometric means over the problems that they solved."""
    solved = np.isfinite(theirs)
    return f"{1000 * gmean(theirs[solved]):.0f} ms, {gmean((theirs / own)[solved]):.1f}×" if solved.any() else "–"


def of_size(n):
    return [problem for problem in REFERENCE if len(problem["x"]) == n]


def unimodal():
    print("| n | shapedens | SLSQP recipe | scdensity, greedy | scdensity, default |\n|---|---|---|---|---|")
    for n in SIZES:
        problems = of_size(n)
        own = ours(problems)
        recipe = np.array([seconds(paper_recipe, p["x"], p["bandwidth"]) if n < 1000 else np.nan for p in problems])
        peers = recipe, scdensity(problems, "greedySharpenedKDE")[0], scdensity(problems, "adjustedKDE")[0]
        print(f"| {n} | {1000 * gmean(own):.2f} ms | " + " | ".join(versus(peer, own) for peer in peers) + " |")


def shapes():
    print("| Constraint | n | shapedens | scdensity, default |\n|---|---|---|---|")
    for constraint, name in SHAPES:
        for n in SIZES[1:]:
            problems = of_size(n)[:: 1 if n == 1000 else 3]
            own = ours(problems, constraint, repeats=3)
            theirs = scdensity(problems, "adjustedKDE", name)[0]
            print(f"| `{constraint!r}` | {n} | {1000 * gmean(own):.2f} ms | {versus(theirs, own)} |")


def weights():
    print("| Method | shapedens | scdensity | It failed on | Median ratio of ISEs |\n|---|---|---|---|---|")
    for method, name in ("adjusted", "adjustedKDE"), ("reweight", "weightedKDE"):
        own, (theirs, their_ise) = ours(REFERENCE, "unimodal", method, repeats=1), scdensity(REFERENCE, name)
        fits = [sd.fit_shape_constrained(p["x"], method=method, bandwidth=p["bandwidth"]) for p in REFERENCE]
        ratio = np.nanmedian([fit.objective_value for fit in fits] / their_ise)
        failed = np.isnan(theirs).sum()
        print(f"| `{method}` | {1000 * gmean(own):.2f} ms | {versus(theirs, own)} | {failed} | {ratio:.3f} |")


if __name__ == "__main__":
    for table in (unimodal, shapes, weights):
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            table()
            print()
