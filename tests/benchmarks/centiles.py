"""Centile charts beside R's gamlss and qgam, which the Rscript on the path must have.

    python -m tests.benchmarks.centiles [real] [accuracy] [coverage] [shape] [speed] [--samples N]

Each study prints a Markdown table of docs/calibration.md.
"""

import collections
import itertools
import subprocess
import tempfile
import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shapedens as sd
from tests import charts
from tests.benchmarks.studies import head, run_studies, show
from tests.real_tables import pairs_of, table_names

PEERS = ("gamlss", "qgam")


def peer_centiles(peer, jobs):
    """For each set of rows and of places: a column for each level, and the fit's CPU seconds. A failure gives NaN."""
    with tempfile.TemporaryDirectory() as folder:
        for k, (train, at) in enumerate(jobs):
            pd.DataFrame(train, columns=["x", "y"]).to_csv(Path(folder, f"{k}.train"), index=False)
            pd.DataFrame({"x": at}).to_csv(Path(folder, f"{k}.at"), index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), peer, folder], capture_output=True, check=True)
        found = [
            pd.read_csv(path, dtype=str).to_numpy(float)
            if (path := Path(folder, f"{k}.csv")).exists()
            else np.full((len(at), 8), np.nan)
            for k, (_, at) in enumerate(jobs)
        ]
    return [(table[:, :-1], table[0, -1]) for table in found]


def _timed_chart(train):
    """The chart, and the least CPU time of three fits."""
    seconds = []
    for _ in range(3):
        started, chart = time.process_time(), charts.chart_of(*train.T)
        seconds.append(time.process_time() - started)
    return chart, min(seconds)


def real(samples, _):
    """Held-out pinball loss over each peer's, on tables that set no constant, and how many times faster the fit is."""
    tables = dict(itertools.islice(charts.real_charts("second"), samples or 40))
    turns = [(name, *split) for name, points in tables.items() for split in charts.splits(points)]
    theirs = [peer_centiles(peer, [(train, held[:, 0]) for _, train, held in turns]) for peer in PEERS]
    sums = dict.fromkeys(tables, 0.0)
    for (name, train, held), *peers in zip(turns, *theirs, strict=True):
        chart, seconds = _timed_chart(train)
        ours = charts.pinball(held[:, 1], chart.ppf(charts.LEVELS, held[:, :1])), seconds
        both = np.array([[ours, (charts.pinball(held[:, 1], centiles), seconds)] for centiles, seconds in peers])
        has_worked = both[:, 1, 0] < 2 * both[:, 0, 0]  # a peer that has diverged counts as having failed
        sums[name] += np.where(has_worked[:, None, None], both, 0)
    head("Table", "Rows", "Loss over gamlss's", "over qgam's", "Times faster than gamlss", "than qgam")
    with np.errstate(invalid="ignore"):
        ratios = np.array([[*(own[:, 0, 0] / own[:, 1, 0]), *(own[:, 1, 1] / own[:, 0, 1])] for own in sums.values()])
    for (name, points), row in zip(tables.items(), ratios, strict=True):
        show(f"`{name}`", len(points), *row[:2], *(f"{ratio:.0f}".replace("nan", "") for ratio in row[2:]))
    means = np.exp(np.nanmean(np.log(ratios), axis=0))
    show("geometric mean", "", *means[:2], *(f"{ratio:.0f}" for ratio in means[2:]))


def accuracy(samples, rng):
    """The squared error of the 3% and 97% centiles over gamlss's, on the samples where that gives a result."""
    head("Chart", "gamlss's family is true", "n = 200", "n = 2000")
    for name, truth in (charts.IN_FAMILY | charts.OUT_OF_FAMILY).items():
        ratios = []
        for n, count in ((200, samples or 60), (2000, (samples or 60) // 2)):
            rng, at = np.random.default_rng(n), np.linspace(0.05, 0.95, 19)
            trains = [np.column_stack(list(charts.simulated(truth, n, rng).values())) for _ in range(count)]
            jobs, errors = [(train, at.clip(train[:, 0].min(), train[:, 0].max())) for train in trains], []
            for (train, places), (theirs, _) in zip(jobs, peer_centiles("gamlss", jobs), strict=True):
                ours, wanted = (
                    charts.chart_of(*train.T).ppf([[0.03], [0.97]], places),
                    [truth(p, places) for p in (0.03, 0.97)],
                )
                errors.append([np.mean((each - wanted) ** 2) for each in (ours, theirs.T[[0, -1]])])
            ratios.append(np.divide(*np.array(errors)[np.isfinite(errors).all(axis=1)].sum(axis=0)))
        show(name, "yes" if name in charts.IN_FAMILY else "no", *(f"{ratio:.2f}" for ratio in ratios))


def coverage(samples, rng):
    """Of the 95% intervals for the 3% and the 97% centile at five places: the mean, and the least of the ten."""
    head("Chart", "n = 200", "least", "n = 2000", "least")
    for name, truth in (charts.IN_FAMILY | charts.OUT_OF_FAMILY).items():
        found = [charts.outer_centiles_cover(truth, n, samples or 400, rng) for n in (200, 2000)]
        show(name, *(summary(held) for held in found for summary in (np.mean, np.min)))


def shape(samples, _):
    """On real pairs: the deepest valley at 200 places, and the change from reversing the rows and from new units."""
    found, refused = {}, collections.Counter()
    pairs = itertools.chain.from_iterable(pairs_of(name, 1) for name in table_names("second") + table_names("first"))
    for name, points in itertools.islice(pairs, samples or 500):
        try:
            chart, other = charts.chart_of(*points.T), charts.chart_of(*(points[::-1] * [12, 2.54]).T)
        except sd.ShapedensError as error:
            refused[str(error).split("'")[-1]] += 1
            continue
        at = np.quantile(points[:, 0], np.linspace(0, 1, 200), method="nearest")
        centiles = chart.ppf(charts.LEVELS, at[:, None])
        change = np.abs(other.ppf(charts.LEVELS, 12 * at[:, None]) / 2.54 - centiles).max() / points[:, 1].std()
        is_ordered = (np.diff(centiles) >= 0).all()
        is_flagged = any(finding.caution for finding in chart.summary().findings)
        found[name] = charts.deepest_valley(chart, at), change, not is_ordered, is_flagged
    table = pd.DataFrame(found.values(), found, ["valley", "change", "crossed", "cautioned"])
    print(table.astype(float).describe(percentiles=[0.99]), table.nlargest(5, "change"), dict(refused), sep="\n")


def speed(_, rng):
    head("Rows", "Fit, ms", "`score`, ms", "Peak memory of the fit, MB")
    for n in (200, 2000, 100_000, 1_000_000):
        rows = charts.simulated(charts.IN_FAMILY["skew changes"], n, rng)
        chart, seconds = _timed_chart(np.column_stack(list(rows.values())))
        tracemalloc.start()
        charts.chart_of(**rows)
        peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
        scoring = timeit.timeit(partial(chart.score, rows), timer=time.process_time, number=1)
        show(f"{n:,}", f"{1000 * seconds:.1f}", f"{1000 * scoring:.1f}", f"{peak / 1e6:.0f}")


if __name__ == "__main__":
    run_studies(__doc__, real, accuracy, coverage, shape, speed)
