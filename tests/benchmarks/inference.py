"""Time bands, tests and MISE comparisons, on one core and on two: python -m tests.benchmarks.inference"""

import time
import tracemalloc
import warnings
from functools import partial

import shapedens as sd


def seconds(call, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def fitted(n, density="mixture"):
    return sd.fit_shape_constrained(sd.datasets.distribution(density).rvs(n, rng=n))


def cores():
    print("| Call | n | Resamples | One core, s | Two cores, s | Speed-up |\n|---|--:|--:|--:|--:|--:|")
    for name, n, argument, count in [
        ("confidence_band", 100, "n_boot", 1000),
        ("confidence_band", 100, "n_boot", 100_000),
        ("unimodality_test", 1000, "n_boot", 1000),
        ("unimodality_test", 1000, "n_boot", 50_000),
        ("compare_mise", 100, "n_sim", 1000),
    ]:
        call = partial(getattr(fitted(n), name), rng=0, **{argument: count})
        one, two = (seconds(partial(call, n_jobs=n_jobs)) for n_jobs in (1, 2))
        print(f"| `{name}` | {n:,} | {count:,} | {one:.3f} | {two:.3f} | {one / two:.2f} |", flush=True)


def sizes():
    calls = ("confidence_band", "mode_interval", "unimodality_test", "compare_mise")
    print("\n| Density | n | " + " | ".join(f"`{name}`, s" for name in calls) + " |\n|---|" + "--:|" * 5)
    for density in ("t3", "lognormal"):
        for n in (100, 1000, 10_000, 100_000, 1_000_000):
            fit = fitted(n, density)
            times = [seconds(partial(getattr(fit, name), rng=0), 2 if n == 100 else 1) for name in calls]
            print(f"| {density} | {n:,} | " + " | ".join(f"{t:.3f}" for t in times) + " |", flush=True)


def memory():
    print("\n| n | Resamples | Peak memory of a band, MB |\n|--:|--:|--:|")
    for n in (1000, 100_000):
        for count in (1000, 10_000):
            peak = peak_megabytes(partial(fitted(n).confidence_band, n_boot=count, rng=0))
            print(f"| {n:,} | {count:,} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("error", sd.ShapedensWarning)  # failed resamples would look fast
    cores()
    sizes()
    memory()
