"""The default fit from ten thousand to a million points, and what starting up costs.

python -m tests.benchmarks.scaling
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np
from scipy.stats import gaussian_kde

import shapedens as sd
from tests.benchmarks.sharpening import seconds
from tests.generated import SAMPLERS

KINDS = {name: SAMPLERS[name] for name in ("t3", "lognormal", "cauchy", "pareto")} | {
    "mixture": lambda rng, n: sd.datasets.distribution("mixture").rvs(n, rng=rng),
    "20 distinct values": lambda rng, n: rng.binomial(19, rng.random(n)).astype(float),
}
SIZES = (10_000, 100_000, 1_000_000)
FEATURES = {
    "`pdf` at n places": lambda fit, x: fit.pdf(x),
    "`cdf` at n places": lambda fit, x: fit.cdf(x),
    "`ppf` at n levels": lambda fit, x: fit.ppf(np.linspace(0, 1, len(x))),
    "`rvs` of size n": lambda fit, x: fit.rvs(len(x)),
    **{f'bandwidth `"{rule}"`': lambda fit, x, rule=rule: sd.select_bandwidth(x, rule) for rule in ("SJ", "ucv", "cv")},
    **{
        f"fit with `{name}={value!r}`": lambda fit, x, options={name: value}: sd.fit_shape_constrained(x, **options)
        for name, value in [
            ("constraint", "bimodal"),
            ("constraint", "bell"),
            ("constraint", ["symmetric", "unimodal"]),
            ("method", "greedy"),
            ("method", "adjusted"),
            ("method", "reweight"),
            ("objective", "L1"),
            ("objective", "ISE"),
        ]
    },
}
STARTUP = """
import sys, time
began = time.perf_counter()
import shapedens as sd
imported = time.perf_counter()
sd.fit_shape_constrained(sd.datasets.load(sys.argv[1]).iloc[:, 0])
print(f"{imported - began:.2f} s | {time.perf_counter() - imported:.2f} s")
"""


def sample(kind, n, seed=0):
    return KINDS[kind](np.random.default_rng([n, seed]), n)


def main():
    print("| Sample | " + " | ".join(f"n = {n:,}" for n in SIZES) + " | Peak memory |\n|---|--:|--:|--:|--:|")
    sd.fit_shape_constrained(sample("cauchy", 5000))
    for kind in KINDS:
        times = [np.median([seconds(sd.fit_shape_constrained, sample(kind, n, s)) for s in range(5)]) for n in SIZES]
        tracemalloc.start()
        sd.fit_shape_constrained(sample(kind, SIZES[-1]))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {kind} | " + " | ".join(f"{1000 * t:.0f} ms" for t in times) + f" | {peak / 1e6:.0f} MB |")

    x = sample("t3", 100_000)
    fit, grid = sd.fit_shape_constrained(x), np.linspace(-10, 10, 2000)
    fit.pdf(0)
    print(f"\nAt n = 100,000, gaussian_kde at 2000 places: {seconds(lambda: gaussian_kde(x)(grid)):.2f} s.")
    print(f"A new fit's pdf at 100,000 places: {seconds(sd.fit_shape_constrained(x).pdf, x):.3f} s.\n")

    print("| t3 | " + " | ".join(f"n = {n:,}" for n in SIZES) + " |\n|---|--:|--:|--:|")
    for label, call in FEATURES.items():
        fits = [(sd.fit_shape_constrained(x := sample("t3", n)), x) for n in (200, *SIZES)]
        times = [seconds(call, *pair) for pair in fits][1:]  # the first compiles
        print(f"| {label} | " + " | ".join(f"{1000 * t:.0f} ms" for t in times) + " |")

    print("\n| Process | Import | First fit |\n|---|--:|--:|")
    for name, kind in ("rivers", "have one peak"), ("galaxies", "need sharpening"):
        with tempfile.TemporaryDirectory() as cache:
            for label in ("the first ever", "a later one"):
                command, environment = [sys.executable, "-c", STARTUP, name], os.environ | {"NUMBA_CACHE_DIR": cache}
                times = subprocess.check_output(command, env=environment, text=True).strip()
                print(f"| {label}, on data that {kind} | {times} |")


if __name__ == "__main__":
    main()
