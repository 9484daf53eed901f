"""read_table beside pandas.read_csv, on clean files of a million rows: python -m tests.benchmarks.files"""

import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import shapedens as sd
from shapedens.io.files import open_table

ROWS = 1_000_000


# The peak of the process's resident memory before and after reading, as Linux records it.
PEAK = """
import pickle, re, sys, pathlib, shapedens.io.files
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) / 1000
work, before = pickle.load(sys.stdin.buffer), peak()
work()
print(peak() - before)
"""


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def row(name, *works):
    ours, theirs = np.min([[seconds(work) for work in works] for _ in range(5)], axis=0)
    mine, other = (float(subprocess.check_output([sys.executable, "-c", PEAK], input=pickle.dumps(w))) for w in works)
    print(
        f"| {name} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} | {mine:.0f} | {other:.0f} | {mine / other:.1f} |"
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
    print("| File | CPU seconds | pandas | ratio | added MB | pandas | ratio |\n" + "|---" * 7 + "|")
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
