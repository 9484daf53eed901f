"""Saving, loading and scoring, and the estimator beside scikit-learn's: python -m tests.benchmarks.scoring"""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from sklearn.neighbors import KernelDensity

import shapedens as sd
from shapedens.sklearn import ShapeConstrainedDensity
from tests.benchmarks.studies import head, show

PROGRAM = "import sys, shapedens; shapedens.load(sys.argv[1]).logscore(1.0)"


def saving(rng):
    head("A million values", "File, kB", "Seconds from starting Python to the first score")
    samples = {"normal": rng.normal(size=10**6), "lognormal": rng.lognormal(size=10**6)}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (samples | {"Cauchy": rng.standard_cauchy(10**6)}).items():
            path = sd.fit_shape_constrained(values).save(Path(folder) / "fit.json")
            runs = timeit.repeat(
                lambda path=path: subprocess.check_call([sys.executable, "-c", PROGRAM, path]), number=1
            )
            show(name, f"{path.stat().st_size / 1000:.1f}", f"{np.median(runs):.2f}")


def estimator(rng):
    head("Fit 100,000 values and score as many", "Seconds", "Mean log score")
    old, new = rng.gamma(3, size=(2, 100_000, 1))
    ShapeConstrainedDensity().fit(new).score(old)  # loads the compiled code
    for label, model in {
        "`ShapeConstrainedDensity()`": ShapeConstrainedDensity(),
        '`KernelDensity(bandwidth="scott")`': KernelDensity(bandwidth="scott"),
        "the same with `rtol=1e-4`": KernelDensity(bandwidth="scott", rtol=1e-4),
    }.items():
        start = timeit.default_timer()
        score = model.fit(old).score(new) / len(new)
        show(label, timeit.default_timer() - start, f"{score:.4f}")


if __name__ == "__main__":
    for table in (saving, estimator):
        table(np.random.default_rng(0))
        print()
