"""The figures of docs/joint.md: python -m tests.benchmarks.plane [speed | accuracy | shape] [samples]"""

import sys
import time
import tracemalloc
import warnings

import numpy as np
from scipy.stats import gaussian_kde

import shapedens as sd
from tests.plane_checks import peaks_and_mass
from tests.plane_panel import AWKWARD, REPORTED, scoring_rule


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")


def seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def scipy_on_grid(points, rows):
    """scipy's time is proportional to the number of places, so some `rows` of the 200 stand for them all."""
    x, y = np.meshgrid(*np.linspace(points.min(axis=0), points.max(axis=0), 200).T)
    some = slice(None, None, 200 // rows)
    return seconds(gaussian_kde(points.T), np.array([x[some].ravel(), y[some].ravel()])) * 200 / rows


def speed(samples=1):
    makers = {name: REPORTED[name].rvs for name in ("normal", "t3", "banana", "uniform_square")}
    makers["two clusters"] = lambda n, rng: rng.normal(size=(n, 2)) + 5 * (rng.random((n, 1)) < 0.4)
    sd.fit_shape_constrained(makers["two clusters"](200, np.random.default_rng(0)))
    rows = []
    for n in (1000, 10_000, 100_000):
        drawn = [[make(n, np.random.default_rng(seed)) for seed in range(samples)] for make in makers.values()]
        own = [np.mean([seconds(sd.fit_shape_constrained, points) for points in some]) for some in drawn]
        peer = scipy_on_grid(drawn[0][0], max(100_000 // n, 1))
        rows.append([f"{n:,}", *(f"{each:.3f}" for each in [*own, peer])])
    print_table(["n", *makers, "`gaussian_kde`"], rows)
    tracemalloc.start()
    sd.fit_shape_constrained(drawn[3][0])
    print(f"\nMost memory held for the uniform at n = {n:,}: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


def accuracy(samples=60):
    rows, ratios = [], []
    for name, truth in REPORTED.items():
        nodes, areas = scoring_rule(truth, 90)
        heights, row = truth.pdf(nodes), [name]
        for n, count in ((100, samples), (1000, samples // 3)):
            errors = []
            for seed in range(count):
                points = truth.rvs(n, np.random.default_rng([n, seed]))
                curves = sd.fit_shape_constrained(points).pdf(nodes), gaussian_kde(points.T)(nodes.T)
                errors.append((np.array(curves) - heights) ** 2 @ areas)
            own, peer = np.transpose(errors)
            ratios.append(own.mean() / peer.mean())
            row.append(f"{ratios[-1]:.2f} ± {np.std(own - ratios[-1] * peer) / peer.mean() / count**0.5:.2f}")
        rows.append(row)
    print_table(["Density", "n = 100", "n = 1000"], rows)
    print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {max(ratios):.2f}")


def shape(samples=30):
    rows = []
    for name, make in AWKWARD.items():
        results = []
        for seed in range(samples):
            rng = np.random.default_rng([seed, len(name)])
            points = make(rng, rng.choice([10, 30, 100, 300, 1000]))
            fit = sd.fit_shape_constrained(points)
            peaks, mass = peaks_and_mass(fit.estimate.density)
            units = rng.choice([-1, 1], 2) * 10 ** rng.uniform(-6, 6, 2)
            other = sd.fit_shape_constrained((rng.permutation(points) + 10) * units)
            change = np.abs(other.pdf((points + 10) * units) * abs(units.prod()) - fit.pdf(points)).max()
            moved = (fit.sharpened != points).any()
            results.append([moved, len(peaks) == 1, fit.converged, abs(mass - 1), change / fit.pdf(fit.mode)])
        counts, worst = np.sum(results, axis=0)[:3], np.max(results, axis=0)[3:]
        rows.append([name, *(f"{count:.0f}" for count in counts), *(f"{error:.0e}" for error in worst)])
    print_table([f"{samples} samples of", "Sharpened", "One peak", "Converged", "Error in mass", "Units"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sd.ShapedensWarning)
    study = {"speed": speed, "accuracy": accuracy, "shape": shape}[sys.argv[1] if len(sys.argv) > 1 else "speed"]
    study(*map(int, sys.argv[2:]))
