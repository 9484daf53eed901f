"""read_table beside pandas.read_csv, on clean files of a million rows: python -m tests.benchmarks.files"""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import shapedens as sd
from shapedens.data.files import open_table

ROWS = 1_000_000


def cost(work):
    """The least CPU time and wall time of three runs, and the peak of memory in MB."""
    times = []
    for _ in range(3):
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([*np.min(times, axis=0), peak / 1e6])


def row(name, ours, theirs):
    mine, other = cost(ours), cost(theirs)
    ratios = " | ".join(f"{ratio:.1f}" for ratio in mine / other)
    print(
        f"| {name} | {mine[0]:.2f} s, {mine[2]:.0f} MB | {other[0]:.2f} s, {other[2]:.0f} MB | {ratios} |", flush=True
    )


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    heights = rng.normal(170, 10, (20, ROWS)).round(2)
    tables = {
        "one column, 17 digits": {"y": rng.standard_t(3, ROWS)},
        "a counter, a group and a value": {
            "k": range(ROWS),
            "g": rng.choice(["north", "south"], ROWS),
            "y": heights[0],
        },
        "five ratings from 1 to 5": {f"y{j}": rng.integers(1, 6, ROWS) for j in range(5)},
        "a unique name and a value": {"name": np.char.add("case ", np.arange(ROWS).astype(str)), "y": heights[0]},
        "20 columns": {f"y{j}": column for j, column in enumerate(heights)},
    }
    print("| File | read_table | pandas.read_csv | CPU ratio | wall ratio | memory ratio |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for name, columns in tables.items():
            pl.DataFrame(columns).write_csv(path)
            row(name, partial(sd.read_table, path), partial(pd.read_csv, path))
        row(
            "one of those 20, by the command",
            partial(open_table, path, ["y7"]),
            partial(pd.read_csv, path, usecols=["y7"]),
        )
