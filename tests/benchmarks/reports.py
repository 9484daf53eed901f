"""Seconds for a PDF, and for the summary of many groups: python -m tests.benchmarks.reports"""

import pickle
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shapedens as sd


def seconds(work, *arguments):
    """The median of three runs, each on a new copy, since a result keeps what it has worked out."""
    copies = [pickle.loads(pickle.dumps(arguments)) for _ in range(3)]
    return np.median([timeit.timeit(partial(work, *copy), number=1) for copy in copies])


def groups_of_50(values):
    return sd.fit_shape_constrained(pd.DataFrame({"y": values, "g": np.arange(len(values)) // 50}), formula="y ~ g")


def cases(rng):
    clusters = np.r_[rng.normal(0, 1, 15), rng.normal(5, 1, 15)]
    yield "rivers", sd.fit_shape_constrained(sd.datasets.load("rivers"))
    yield (
        '30 points, `Modes(2, at=...)`, "adjusted"',
        sd.fit_shape_constrained(clusters, sd.Modes(2, (0, 5)), "adjusted"),
    )
    for size in (100_000, 1_000_000):
        yield f"{size:,} lognormal values", sd.fit_shape_constrained(rng.lognormal(size=size))
    yield "30 groups of 50", groups_of_50(rng.gamma(4, size=1500))


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    print("| Task | Seconds |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.pdf"
        sd.fit_shape_constrained(generator.normal(size=30)).report(path, sections=["findings", "estimate"])  # imports
        for name, fit in cases(generator):
            print(f"| PDF of {name} | {seconds(type(fit).report, fit, path):.1f} |", flush=True)
    for name, shift in (("normal", 0), ("bimodal", 6)):
        groups = groups_of_50(generator.normal(size=50_000) + shift * (np.arange(50_000) % 2))
        print(f"| Summary of 1000 {name} groups of 50 | {seconds(lambda fits: str(fits.summary()), groups):.1f} |")
