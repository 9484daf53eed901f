"""Centile charts beside R's gamlss and qgam, which the Rscript on the path must have.

    python -m tests.benchmarks.centiles [real] [accuracy] [coverage] [shape] [speed] [--samples N]

Each study prints a Markdown table of docs/centiles.md.
"""

import itertools
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from tests import charts
from tests.benchmarks.studies import head, run_studies, show

PEERS = ("gamlss", "qgam")


def peer_centiles(peer, jobs):
    """For each set of rows and of places: a column for each level, and the fit's CPU seconds. A failure gives NaN."""
    with tempfile.TemporaryDirectory() as folder:
        for k, (train, at) in enumerate(jobs):
            pd.DataFrame(train, columns=["x", "y"]).to_csv(Path(folder, f"{k}.train"), index=False)
            pd.DataFrame({"x": at}).to_csv(Path(folder, f"{k}.at"), index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), peer, folder], capture_output=True, check=True)
        found = [
            pd.read_csv(path).to_numpy() if (path := Path(folder, f"{k}.csv")).exists() else np.full((len(at), 8), np.nan)
            for k, (_, at) in enumerate(jobs)
        ]
    return [(table[:, :-1], table[0, -1]) for table in found]
