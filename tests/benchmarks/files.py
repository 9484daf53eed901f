"""read_table beside pandas.read_csv, on clean files: python -m tests.benchmarks.files [--cpu]"""

import csv
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shapedens as sd
from shapedens.io.files import open_table

CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter
REPEATS = {100: 201, 1_000: 101, 10_000: 51, 100_000: 11, 1_000_000: 5}


def seconds(work):
    started = CLOCK()
    work()
    return CLOCK() - started


def timed(ours, theirs, repeats):
    """The median ratio of times over runs in turn, and pandas' milliseconds."""
    mine, other = np.array([[seconds(ours), seconds(theirs)] for _ in range(repeats)]).T
    return f"{np.median(mine / other):.1f} ({float(f'{1000 * np.median(other):.3g}'):g})"


def files(n):
    """Each file's name, its columns, and how it is saved."""
    rng = np.random.default_rng(0)
    heights = rng.normal(170, 10, (20, n)).round(2)
    grouped = {"k": range(n), "g": rng.choice(["north", "south"], n), "y": heights[0]}
    yield "one column, 17 digits", {"y": rng.standard_t(3, n)}, {}
    yield "a counter, a group and a value", grouped, {}
    yield "the same, quoted, with CRLF", grouped, {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\r\n"}
    yield "a counter, a group with accents and a value", grouped | {"g": rng.choice(["Köln", "Zürich"], n)}, {}
    yield "five ratings from 1 to 5", {f"y{j}": rng.integers(1, 6, n) for j in range(5)}, {}
    yield "a unique name and a value", {"name": np.char.add("case ", np.arange(n).astype(str)), "y": heights[0]}, {}
    yield "two whole numbers", {"k": range(n), "y": rng.poisson(20, n)}, {}
    gaps = np.where(rng.random(n) < 0.2, np.nan, heights[0])
    mixed = {"name": np.char.add("Smith, J", np.arange(n).astype(str)), "y": gaps, "age": rng.integers(18, 90, n)}
    mixed |= {"day": np.datetime64("2020-01-01") + rng.integers(900, size=n), "paid": heights[1] > 170}
    yield "quoted names, gaps, dates and booleans", mixed, {}
    yield (
        "a rating and a value with two decimals always",
        {"r": rng.integers(1, 6, n), "y": heights[0]},
        {"float_format": "%.2f"},
    )
    if n <= 10_000:
        yield "200 columns", {f"y{j}": column for j, column in enumerate(rng.normal(size=(200, n)).round(3))}, {}
    yield "20 columns", {f"y{j}": column for j, column in enumerate(heights[1:])} | {"g": grouped["g"]}, {}


if __name__ == "__main__":
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for n, repeats in REPEATS.items():
            for name, columns, style in files(n):
                pd.DataFrame(columns).to_csv(path, index=False, **style)
                works = partial(sd.read_table, path), partial(pd.read_csv, path)
                rows.setdefault(name, []).append(timed(*works, repeats))
            for formula in ("y7", "y7 ~ g"):
                works = partial(open_table, path, [formula]), partial(pd.read_csv, path, usecols=formula.split(" ~ "))
                rows.setdefault(f"of those 20, `{formula}`", []).append(timed(*works, repeats))
    print("| File |", " | ".join(f"{n:,} rows" for n in REPEATS), "|\n|---|" + "--:|" * len(REPEATS))
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells + [""] * (len(REPEATS) - len(cells))), "|")
