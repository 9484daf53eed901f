"""Seconds from the user's side: input, summaries, plots and the command, each beside a baseline.

Run as `python -m tests.benchmarks.front_end`.
"""

import contextlib
import io
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import shapedens as sd
from shapedens.command import main as command


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def draw(fit):
    fit.plot(Figure().subplots()).figure.savefig(io.BytesIO(), format="png")


def quietly(*words):
    with contextlib.redirect_stdout(io.StringIO()):
        assert command(list(words)) == 0


def by_size(folder, rng):
    heading(
        "n (t3)",
        "array",
        "formula",
        "summary",
        "plot",
        "to_frame",
        "read_table",
        "pandas.read_csv",
        "command",
    )
    for size in (100, 100, 10_000, 100_000, 1_000_000):  # the first row warms up, and is not printed
        frame, path = pd.DataFrame({"y": rng.standard_t(3, size)}), folder / "data.csv"
        warm = path.exists()
        frame.to_csv(path, index=False)
        fit = sd.fit_shape_constrained(frame)
        works = [
            partial(sd.fit_shape_constrained, frame["y"].to_numpy()),
            partial(sd.fit_shape_constrained, frame, formula="y ~ 1"),
            fit.summary,
            partial(draw, fit),
            fit.to_frame,
            partial(sd.read_table, path),
            partial(pd.read_csv, path),
            partial(quietly, "fit", str(path)),
        ]
        times = [seconds(work) for work in works]
        if warm:
            row(f"{size:,}", *times)


def by_groups(rng):
    heading("Groups of 50", "fit", "pandas groupby and a loop", "to_frame", "summary")
    for count in (30, 1000):
        frame = pd.DataFrame({"y": rng.standard_t(3, 50 * count), "g": np.arange(50 * count) % count})
        fit = partial(sd.fit_shape_constrained, frame, formula="y ~ g")
        loop = partial(list, (sd.fit_shape_constrained(part) for _, part in frame.groupby("g")["y"]))
        row(f"{count:,}", seconds(fit), seconds(loop), seconds(fit().to_frame), seconds(fit().summary))


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        by_size(Path(scratch), generator)
    by_groups(generator)
