"""Curves for pairs of real columns: python -m tests.benchmarks.regression_pairs [first | second] [count] [picture.png]

The picture has the 16 widest bands, and the 16 curves that predict a held-out third of the rows worst beside a line.
"""

import sys
import time
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

import shapedens as sd
from tests.benchmarks.studies import head, show
from tests.real_tables import pairs_of, table_names

PAIRS_PER_TABLE = 3


class Outcome(NamedTuple):
    name: str
    points: np.ndarray
    band: object
    converged: bool
    width: float  # the band's greatest, over the range of y
    loss: float  # the held-out squared error, over a straight line's
    seconds: float


def outcome(name, points):
    began = time.process_time()
    curve = sd.fit_shape_regression(points)
    seconds, band = time.process_time() - began, curve.confidence_band(n_boot=250, rng=0)
    (x, y), known = points[: len(points) // 3].T, points[len(points) // 3 :]
    x = x.clip(known[:, 0].min(), known[:, 0].max())
    line = np.polynomial.Polynomial.fit(*known.T, 1)
    loss = np.sum((y - sd.fit_shape_regression(known).predict(x)) ** 2) / np.sum((y - line(x)) ** 2)
    width = np.max(band.upper - band.lower) / np.ptp(points[:, 1])
    return Outcome(name, points, band, curve.converged, width, loss, seconds)


def draw(outcomes, path):
    figure = Figure((24, 12), layout="constrained")
    for ax, each in zip(figure.subplots(4, 8).ravel(), outcomes, strict=False):
        ax.plot(*each.points[:1500].T, ".", color="0.5", markersize=3)
        ax.plot(each.band.x, each.band.estimate, color="C3")
        each.band.shade(ax)
        ax.set_title(f"{each.name[:40]}\nwidth {each.width:.2f}, loss {each.loss:.2f}", fontsize=9, parse_math=False)
    figure.savefig(path, dpi=80)


def main(half="second", count=900, picture=None):
    pairs = (pair for name in table_names(half) for pair in pairs_of(name, PAIRS_PER_TABLE))
    outcomes = [outcome(*pair) for pair in islice(pairs, int(count))]
    found = pd.DataFrame(outcomes)
    head("Figure", f"{len(found)} pairs")
    show("not converged", int((~found["converged"]).sum()))
    show("band wider than twice the range of y, or not finite", int((~(found["width"] <= 2 + 1e-9)).sum()))
    show("band at that limit", int((found["width"] > 1.999).sum()))
    show("greatest width over the range: median", found["width"].median())
    show("the same: maximum", found["width"].max())
    show("held-out error over a line's: geometric mean", gmean(found["loss"][found["loss"].between(1e-6, 1e6)]))
    show("the same: share above 1.5", (found["loss"] > 1.5).mean())
    show("seconds to fit: maximum", found["seconds"].max())
    if picture:
        draw([outcomes[j] for name in ("width", "loss") for j in found[name].nlargest(16).index], picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
