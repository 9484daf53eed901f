"""Measure by simulation whether bands and mode intervals hold their stated levels.

    python -m tests.benchmarks.calibration [panel] [unseen] [recorded] [settings] [--samples N]

Each study prints a Markdown table of docs/calibration.md.
"""

import itertools
import json
from pathlib import Path

import numpy as np

import shapedens as sd
from tests.benchmarks.studies import head, run_studies, show
from tests.designs import DESIGNS, UNSEEN, counted, plain, with_atom
from tests.panel import PANEL, SMOOTH

N_BOOT = 300
SIZES = (50, 200, 1000)
# The mean width of version 0.1.0's default band, as `mean_width` measures it.
FORMER_WIDTHS = json.loads((Path(__file__).parents[1] / "reference" / "band-widths.json").read_text(encoding="utf-8"))


def mean_width(truth, n):
    """Of the 95% simultaneous band, at 100 even steps over the central 90%, on the samples of seeds 0 to 19."""
    at = np.linspace(*truth.ppf([0.05, 0.95]), 100)
    bands = [sd.fit_shape_constrained(truth.rvs(n, seed)).confidence_band(at=at, rng=seed) for seed in range(20)]
    return float(np.mean([band.upper - band.lower for band in bands]))


def one_sample(truth, n, rng, design=plain, options=(), thorough=True):
    """Whether the band holds the truth over its central 98%; then the same of the pointwise band and of the mode."""
    given = design(truth, n, rng)
    fit = sd.fit_shape_constrained(**given, **dict(options))
    at = np.r_[truth.ppf(np.linspace(0.01, 0.99, 99)), np.linspace(*truth.ppf([0.01, 0.99]), 100)]
    heights = truth.pdf(at) * (0.8 if design is with_atom else 1)
    kinds = ("simultaneous", "pointwise")[: 1 + thorough]
    bands = [fit.confidence_band(kind=kind, at=at, n_boot=N_BOOT, rng=rng) for kind in kinds]
    held = [(band.lower <= heights) & (heights <= band.upper) for band in bands]
    if not thorough:
        return [held[0].all()]
    low, high = (
        (np.nan, np.nan) if "decreasing" in dict(options).values() else fit.mode_interval(n_boot=N_BOOT, rng=rng)
    )
    informed = np.isfinite(bands[1].upper[:99])
    return [
        held[0].all(),
        held[1][:99][informed].mean(),
        np.where(np.isnan(low), low, low <= truth.mode <= high),
        bands[0].contradicted,
    ]


def measure_bands(truths, n, samples, rng, **how):
    """The means of `one_sample`, over the truths in turn."""
    chosen = itertools.islice(itertools.cycle(truths), samples)
    return np.mean([one_sample(truth, n, rng, **how) for truth in chosen], axis=0).tolist()


COLUMNS = ("Simultaneous", "Pointwise", "Mode interval", "Contradicted")


def panel(samples, rng):
    head("Density", *(f"Covers, n = {n}" for n in SIZES), *(f"Width, n = {n}" for n in SIZES))
    rows = []
    for name in SMOOTH:
        covers = [measure_bands([PANEL[name]], n, samples or 300, rng, thorough=False)[0] for n in SIZES]
        rows.append([*covers, *(mean_width(PANEL[name], n) / FORMER_WIDTHS[name][str(n)] for n in SIZES)])
        show(name, *rows[-1])
    show("geometric mean", *np.exp(np.log(rows).mean(axis=0)))


def unseen(samples, rng):
    head("Density", "n", *COLUMNS)
    for n in (20, 100, 1000, 20_000):
        show("the five unseen", f"{n:,}", *measure_bands(UNSEEN.values(), n, samples or 200, rng))
    for name in ("Laplace", "exponential", "mixture", "Marron-Wand 3"):
        show(name, 200, *measure_bands([PANEL[name]], 200, samples or 200, rng))


def recorded(samples, rng):
    head("Data", "n", *COLUMNS)
    cases = [(name, design, 500) for name, design in DESIGNS.items() if design is not plain]
    cases += [("a fifth at an atom", with_atom, 500), ("heaped", DESIGNS["heaped"], 20_000), ("counts", counted, 10**9)]
    for name, design, n in cases:
        show(name, f"{n:,}", *measure_bands(UNSEEN.values(), n, samples or 200, rng, design=design))


SETTINGS = [
    ("logistic", "`adjust=3`", {"adjust": 3}),
    ("logistic", '`bandwidth="SJ"`', {"bandwidth": "SJ"}),
    ("inverse gamma(5)", '`transform="log"`', {"transform": "log"}),
    ("exponential", "`Bounded(lower=0)`", {"constraint": ["unimodal", sd.Bounded(lower=0)]}),
    ("t5", "unimodal and symmetric", {"constraint": ["unimodal", "symmetric"]}),
    ("exponential", "decreasing", {"constraint": "decreasing"}),
    ("Weibull(2)", "log-concave", {"constraint": "log-concave"}),
    ("logistic", "`Lipschitz(0.1)`", {"constraint": sd.Lipschitz(0.1)}),
]


def settings(samples, rng):
    head("Density and fit", *COLUMNS)
    for name, label, options in SETTINGS:
        show(f"{name}, {label}", *measure_bands([(PANEL | UNSEEN)[name]], 200, samples or 200, rng, options=options))


if __name__ == "__main__":
    run_studies(__doc__, panel, unseen, recorded, settings)
