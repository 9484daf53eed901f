"""Counts and rating scales.

python -m tests.benchmarks.discrete [accuracy] [intervals] [coverage] [level] [real] [--samples N]
"""

import numpy as np

import shapedens as sd
from shapedens.data.recording.whole_numbers import are_counts
from tests import discrete_designs as designs
from tests import real_tables
from tests.benchmarks.studies import head, run_studies, show

SIZES = (50, 500, 5000)
SOME = {name: designs.TUNING[name] for name in ("Poisson(2)", "geometric(0.15)", "scale 5 10 20 40 25")}
SOME |= {"Poisson(6)": designs.poisson(6), **designs.FLAT, **designs.LONG}


def accuracy(samples, rng):
    head("Squared error over the raw frequencies' (SE)", *(f"n = {n}" for n in SIZES))
    for name, chances in (designs.TUNING | designs.HELD_OUT).items():
        ratios = (designs.error_ratio(chances, n, samples or 400, rng) for n in SIZES)
        show(name + " *" * (name in designs.TUNING), *(f"{ratio:.3f} ({error:.3f})" for ratio, error in ratios))


def coverage(samples, rng):
    head("Coverage at 95%", "n", "Simultaneous", "Pointwise", "Mode")
    for name, chances in (SOME | designs.TWO_PEAKS).items():
        for n in SIZES:
            shape = "none" if name in designs.TWO_PEAKS else "unimodal"
            fits = [designs.fit(x, shape) for x in designs.samples(chances, n, samples or 200, rng)]
            everywhere = np.mean([designs.band_covers(fit, chances).all() for fit in fits])
            anywhere = np.mean([designs.band_covers(fit, chances, "pointwise").mean() for fit in fits])
            show(name, n, everywhere, anywhere, np.mean([designs.holds_a_mode(fit, chances, rng) for fit in fits]))


def intervals(samples, rng):
    head("Coverage at 95%", "n", "Mean", "SD", "Least of the quartiles", "Least of three shares")
    chosen = (
        "Poisson(0.8)",
        "Poisson(3)",
        "geometric(0.4)",
        "geometric(0.08)",
        "scale 4 9 22 38 27",
        "scale 3 7 15 30 45",
    )
    every = {name: designs.HELD_OUT[name] for name in chosen} | designs.TWO_PEAKS
    for name, chances in (every | {"Poisson(2), 70% more zeros": designs.with_zeros(0.7, designs.poisson(2))}).items():
        for n in SIZES:
            held = designs.intervals_cover(chances, n, samples or 1000, rng)
            show(name, n, *held[:2], held[2:5].min(), held[5:].min())


def level(samples, rng):
    head("Rejections of one mode at 5%", *(f"n = {n}" for n in SIZES))
    for name, chances in (SOME | designs.TWO_PEAKS).items():
        show(name, *(_rejections(designs.samples(chances, n, samples or 400, rng), rng) for n in SIZES))


def _rejections(samples, rng):
    return np.mean([sd.unimodality_test(x, discrete=True, n_boot=99, rng=rng).pvalue <= 0.05 for x in samples])


def real(samples, rng):
    """The default fit to each column that is taken as discrete, in so many tables of the second half."""
    errors = []
    for name in real_tables.table_names("second")[:samples]:
        rows = real_tables.table(name)
        for _, column in () if rows is None else list(rows.select_dtypes("number").items())[:60]:
            x = column.dropna().to_numpy(float)
            if len(x) >= 30 and not np.isinf(x).any() and are_counts(x, None) and len(values := np.unique(x)) > 2:
                fit, free = designs.fit(x), designs.fit(x, "none")
                shares = np.searchsorted(np.sort(x), values, "right") / len(x)
                gaps = [np.abs(each.cdf(values) - shares).max() for each in (fit, free)]
                errors.append(np.sqrt(len(x)) * np.array([abs(fit.mean() - x.mean()) / x.std(), *gaps]))
    head(f"{len(errors):,} columns", "Median", "90%", "99%", "Worst")
    names = "Error of the mean, in standard errors", "√n times the largest gap in the cdf", "The same with no shape"
    for name, found in zip(names, np.transpose(errors), strict=True):
        show(name, *np.quantile(found, [0.5, 0.9, 0.99, 1]))


if __name__ == "__main__":
    run_studies(__doc__, accuracy, intervals, coverage, level, real)
