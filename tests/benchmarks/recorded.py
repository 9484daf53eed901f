"""Accuracy and time on data as recorded: python -m tests.benchmarks.recorded [samples]"""

import sys
import time

import numpy as np
import pandas as pd
from scipy import stats

import shapedens as sd
from tests.recordings import CENSORINGS, heaped

fit = sd.fit_shape_constrained
QUARTILES = np.array([0.25, 0.5, 0.75])
TRUTHS = {
    "normal": stats.norm(75, 12),
    "lognormal": stats.lognorm(1),
    "exponential": stats.expon(),
    "Weibull(1.5)": stats.weibull_min(1.5),
    "t₃": stats.t(3),
    "gamma(3)": stats.gamma(3),
    "Gumbel": stats.gumbel_r(),
}


def print_table(heading, rows):
    print(f"\n| {' | '.join(heading)} |\n|---|{'--:|' * (len(heading) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def quartile_error(record, truth, samples):
    """The mean squared error of each quartile over Kaplan and Meier's or Turnbull's, averaged over the three."""
    fits = [fit(record(truth, 500, np.random.default_rng(seed))) for seed in range(samples)]
    found = np.array([[each.ppf(QUARTILES), each.sample.rows.quantile(QUARTILES)] for each in fits])
    ours, theirs = np.nanmean((found - truth.ppf(QUARTILES)) ** 2, axis=0)
    return f"{np.mean(ours / theirs):.2f}"


def milliseconds(work, repeats):
    work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return f"{1000 * min(times):,.1f}"


def fit_times():
    truth, rng = stats.gamma(3, scale=20), np.random.default_rng(0)
    recordings = {
        "exact": lambda n: truth.rvs(n, random_state=rng),
        "30% heaped at fives": lambda n: heaped(truth.rvs(n, random_state=rng), rng, {5: 0.3}),
        "60% zeros": lambda n: truth.rvs(n, random_state=rng) * (rng.random(n) > 0.6),
        **{name: lambda n, record=record: record(truth, n, rng) for name, record in CENSORINGS.items()},
    }
    for name, record in recordings.items():
        samples = {n: record(n) for n in (500, 20_000, 300_000)}
        yield name, *(milliseconds(lambda data=data: fit(data), 1 + 10_000 // n) for n, data in samples.items())


def table_times():
    edges = np.array([0, 1, 1.5, 2, 3, 4, 6, 9, np.inf])
    tables = {
        "30 whole numbers": (np.arange(30), stats.binom(29, 0.5).pmf(np.arange(30)) + 1e-3),
        "8 brackets": (pd.IntervalIndex.from_breaks(edges), np.diff(stats.gamma(3).cdf(edges))),
    }
    for name, (rows, shares) in tables.items():
        works = (lambda total=total: fit(rows, counts=(total * shares).round()) for total in (1e3, 1e9))  # noqa: B023
        yield name, *(milliseconds(work, 20) for work in works)


if __name__ == "__main__":
    samples = int(sys.argv[1]) if sys.argv[1:] else 100
    print_table(["Fit, ms", "n = 500", "20,000", "300,000"], fit_times())
    print_table(["Table, ms", "a thousand", "a billion"], table_times())
    rng = np.random.default_rng(0)
    zeros = (rng.lognormal(5, 1, 50_000) * (rng.random(50_000) > 0.6)).round(2)
    print(f"\nFit and summary of 50,000 values with 60% zeros: {milliseconds(lambda: str(fit(zeros).summary()), 2)} ms")
    errors = (
        (name, *(quartile_error(record, truth, samples) for record in CENSORINGS.values()))
        for name, truth in TRUTHS.items()
    )
    print_table(["Quartiles", *CENSORINGS], errors if samples else ())
