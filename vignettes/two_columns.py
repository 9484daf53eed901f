"""A joint density with one peak: skewed data, a curved ridge, and data that have two."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _page import Page

import shapedens as sd

page = Page(__file__, "One peak in the plane")
page.text("""
    Two columns on the left of a formula ask for their joint density. By default it has exactly one peak.
    [Joint densities](../joint.md) has the method and the measurements.
""")

page.heading("Ozone and wind")
with page.shown():
    air = sd.datasets.load("airquality")
    fit = sd.fit_shape_constrained(air, formula="wind + ozone ~ 1")
    print(fit.summary())
figure, ax = plt.subplots(figsize=(6.5, 4.2), layout="constrained")
page.figure(
    fit.plot(ax, kde=True),
    """The smallest regions that hold 50%, 80% and 95% of the probability. The dashed lines are the ordinary KDE at
    the same heights. Its kernels have one size, so it breaks up where the data are thin.""",
)
page.text("A highest-density region serves as a reference range for the pair. It picks out the unusual days.")
with page.shown():
    usual = fit.hdr(0.97)
    days = air.dropna(subset=["wind", "ozone"])
    print(days.loc[~usual.contains(days), ["month", "day", "wind", "ozone"]])

page.heading("A curved ridge")
page.text("""
    One peak does not mean convex contours. Here the points lie along an arc. The smoother alone has a peak wherever
    they happen to bunch, and sharpening removes all but one without straightening the arc.
""")
with page.shown():
    rng = np.random.default_rng(1)
    angle = rng.normal(0, 1.1, 400)
    radius = rng.normal(1, 0.12, 400)
    arc = pd.DataFrame({"x": radius * np.sin(angle), "y": radius * np.cos(angle)})
    fits = {shape: sd.fit_shape_constrained(arc, shape) for shape in ("none", "unimodal")}
    print({shape: len(each.modes) for shape, each in fits.items()})
figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for ax, (shape, each) in zip(axes, fits.items(), strict=True):
    each.plot(ax).set_title(f'"{shape}"', fontsize=10)
    ax.plot(*each.modes.T, linestyle="", marker="X", color="white", markeredgecolor="black", markersize=8)
page.figure(figure, "The two estimates, with a cross on each peak. A line runs from each point that moved to a ring.")

page.heading("When one peak is wrong")
page.text("""
    Old Faithful has short eruptions and long ones. A single peak can still be had, by a thin ridge from one cluster
    to the other, but the findings say that it suits the data poorly.
""")
with page.shown():
    geyser = sd.datasets.load("faithful")
    forced = sd.fit_shape_constrained(geyser)
    print(*(finding.text for finding in forced.summary().findings if finding.caution))
    free = sd.fit_shape_constrained(geyser, "none")
figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for ax, each, title in zip(axes, (forced, free), ('"unimodal"', '"none"'), strict=True):
    each.plot(ax).set_title(title, fontsize=10)
page.figure(figure, "The geyser's eruptions with one peak imposed, and with no shape.")
page.write()
