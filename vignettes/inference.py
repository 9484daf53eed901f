"""Bands, tests of modes and the MISE comparison, on real data and where the truth is known."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _page import Page

import shapedens as sd

page = Page(__file__, "How sure is the estimate?")
page.text(
    """
    A constrained fit looks confident whether or not the constraint is true. This page puts a band around one,
    tests the constraint, counts modes, and asks whether the constraint reduced the error. The methods are in
    [Inference](../inference.md), and their measured levels in [Calibration](../calibration.md).
    """
)

page.heading("A band where the truth is known")
with page.shown():
    truth = sd.datasets.distribution("mixture")
    fit = sd.fit_shape_constrained(truth.rvs(300, rng=1))
    band = fit.confidence_band(rng=0)
    print(band)
    print("Mode between {:.2f} and {:.2f}".format(*fit.mode_interval(rng=0)), f"(truth: {truth.mode:.2f})")

figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, shown in zip(axes, (fit.confidence_band(kind="pointwise", rng=0), band), strict=True):
    ax.plot(shown.x, truth.pdf(shown.x), "k--", lw=1, label="Truth")
    shown.plot(ax)
page.figure(figure, "Pointwise and simultaneous bands. They are paler outside the central 98% of the data.")
page.text(
    """
    The band is not centred on the estimate. Smoothing lowers a peak, so the band is built around a second
    estimate with far less bias, and leaves more room above the peak than below it.
    """
)

page.heading("When the constraint is false")
page.text("Old Faithful has short and long eruptions. No unimodal curve fits inside its band.")
with page.shown():
    eruptions = sd.datasets.load("faithful")["eruptions"]
    one_mode = sd.fit_shape_constrained(eruptions)
    two_modes = sd.fit_shape_constrained(eruptions, "bimodal")
    bands = [one_mode.confidence_band(rng=0), two_modes.confidence_band(rng=0)]
    print([band.contradicted for band in bands])

figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, shown in zip(axes, bands, strict=True):
    shown.plot(ax).set_xlabel("Eruption, minutes")
page.figure(figure, "Old Faithful with one mode, and with two.")

page.heading("Four tests of unimodality")
samples = {
    "Old Faithful": eruptions,
    "Rivers": sd.datasets.load("rivers")["miles"],
    "Galaxies": sd.datasets.load("galaxies").iloc[:, 0],
    "Normal, rounded to 0.5": np.round(2 * np.random.default_rng(0).normal(size=1000)) / 2,
    "t3": sd.datasets.distribution("t3").rvs(200, rng=0),
}
methods = ["sharpened", "dip", "silverman", "hall-york"]
n_boot = page.size(999, 39)
pvalues = [
    {"data": name} | {method: sd.unimodality_test(x, method, n_boot=n_boot, rng=0).pvalue for method in methods}
    for name, x in samples.items()
]
page.table(pd.DataFrame(pvalues), "P-values. The last two samples come from unimodal densities.")
page.text(
    """
    The dip measures how much mass would have to move to leave one mode, so the first two tests ignore a few
    far values. Silverman's test counts modes of any size, and one outlier can make it reject.
    """
)

page.heading("How many modes?")
page.text(
    """
    Published analyses of the thickness of the Hidalgo stamps of 1872 find from three to seven modes.
    `count_modes` tests each number of modes against more. [Modes](../modes.md) has the method.
    """
)
with page.shown():
    stamps = sd.datasets.load("stamps")["thickness"]
    count = sd.count_modes(stamps, max_modes=5, rng=0)
    print(count)
    print(sd.fit_shape_constrained(stamps, sd.Modes(count.modes)).mode_table().round(3))

figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
for ax, kind in zip(axes, ("sizer", "tree"), strict=True):
    count.plot(ax, kind=kind).set_xlabel("Thickness, mm")
page.figure(figure, "SiZer and the mode tree for the stamps.")
page.text(
    """
    The tree shows more modes as the bandwidth shrinks, and cannot say which are real. SiZer is strict: it marks
    only slopes that are sure by themselves. The count is a lower bound, and a larger sample might show more.
    """
)

page.heading("Did the constraint help?")
n_sim, n_jobs = page.size(400, 5), page.size(-1, 1)
page.text("With a known truth, both estimators are fitted to the same samples from it.")
with page.shown():
    comparison = fit.compare_mise(truth, n_sim=n_sim, rng=0, n_jobs=n_jobs)
    print(comparison)
page.figure(comparison.plot(), "Mean squared error by position, for the mixture.")
page.text(
    """
    With real data the samples come from the fit, which is unimodal whatever the data say. For Old Faithful
    the simulated ratio therefore favours the constraint. The cross-validated difference scores both curves on
    held-out eruptions, and shows that it does harm.
    """
)
with page.shown():
    print(one_mode.compare_mise(n_sim=n_sim, rng=0, n_jobs=n_jobs))

page.write()
