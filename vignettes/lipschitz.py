"""Redraw the slides of Carando, Fraiman and Groisman (2007), and score their estimators against the KDE."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _page import Page
from scipy import stats

import shapedens as sd

page = Page(__file__, "Lipschitz maximum likelihood")
page.text("""
    Carando, Fraiman and Groisman (2007), "A tailor made nonparametric density estimate", maximise the
    likelihood over densities whose slope is at most κ. This page redraws their examples. The slides give the
    sample sizes but no formulas for the densities, no κ and no errors, so those are our choices.
    [Maximum-likelihood estimators](../likelihood.md) has the formulas.
""")

page.heading("One dimension, n = 100")
page.text("The sample is from the triangular density on (0, 2), whose steepest slope is 1.")
with page.shown():
    triangle = stats.triang(0.5, 0, 2)
    x = triangle.rvs(100, random_state=1)
    cones = sd.fit_shape_constrained(x, sd.Lipschitz(kappa=1), method="cones")
    plmle = sd.fit_shape_constrained(x, sd.Lipschitz(kappa=1), method="plmle")
    print(f"log-likelihood: cones {cones.loglik:.3f}, PLMLE {plmle.loglik:.3f}")

t = np.linspace(-0.1, 2.1, 2000)
curves = {"Cones: the exact MLE": cones, "PLMLE": plmle, "KDE, Sheather–Jones": plmle.unsharpened}
figure, axes = plt.subplots(1, 3, figsize=(9, 2.7), sharey=True)
for ax, (title, curve) in zip(axes, curves.items(), strict=True):
    ax.fill_between(t, triangle.pdf(t), color="0.88", linewidth=0)
    ax.plot(t, curve.pdf(t), color="#173f6b", linewidth=1.2)
    ax.plot(x, np.zeros(len(x)), "|", color="0.3")
    ax.set_title(title, fontsize=10)
page.figure(
    figure,
    """The two Lipschitz estimates and the KDE, over the true density in grey. The exact estimate dips between
    neighbouring points wherever the bound lets it, which the slides call too many peaks. The PLMLE joins the
    points by straight lines. Both jump to 0 at the ends of the data.""",
)

page.heading("Two dimensions")
page.text("""
    The cone is (3 / π)(1 − ‖x‖)⁺, the uniform is on the unit square, and the sum is of two such uniforms.
    κ is cross-validated. Each row shows one sample.
""")
SIZES = {"cone": 250, "uniform_square": 200, "sum_of_uniforms": 400}
TITLES = {"cone": "Cone", "uniform_square": "Uniform", "sum_of_uniforms": "Sum of uniforms"}
figure = plt.figure(figsize=(12, 9.5), layout="constrained")
for row, (name, size) in enumerate(SIZES.items()):
    sample = sd.datasets.distribution(name).rvs(page.size(size, 30), rng=row)
    fit = sd.fit_shape_constrained(pd.DataFrame(sample, columns=["x", "y"]), "lipschitz")
    for column, kind in enumerate(page.size(["mesh", "surface", "contour"], ["mesh"])):
        ax = figure.add_subplot(3, 3, 3 * row + column + 1, projection="3d" if kind == "surface" else None)
        fit.plot(ax, kind=kind, kde=kind == "contour").set_title(f"{TITLES[name]}, n = {size}", fontsize=10)
page.figure(
    figure,
    """The Delaunay triangulation, the PLMLE on it, and its contours with the KDE's as dashed lines. The KDE
    cannot follow the uniform's edge; the PLMLE may jump there.""",
)

page.heading("The exact estimate in two dimensions")
page.text("""
    The slides leave this case uncomputed, for want of a formula for the integral. The region where one cone
    is the highest is bounded by hyperbolas, and over such a region the integral has a closed form.
""")
with page.shown():
    points = sd.datasets.distribution("cone").rvs(60, rng=0)
    exact = sd.fit_shape_constrained(points, sd.Lipschitz(3 / math.pi), method="cones")
    linear = sd.fit_shape_constrained(points, sd.Lipschitz(3 / math.pi))
    print(f"log-likelihood: cones {exact.loglik:.3f}, PLMLE {linear.loglik:.3f}")
figure = plt.figure(figsize=(9, 4), layout="constrained")
exact.plot(figure.add_subplot(1, 2, 1), kind="mesh")
exact.plot(figure.add_subplot(1, 2, 2, projection="3d"), kind="surface")
page.figure(figure, "The cells and the surface of the exact estimate, for 60 points and the true κ.")

page.heading("Integrated squared error")
ESTIMATORS = {
    "KDE": {"constraint": sd.Lipschitz(1), "unsharpened": True},  # the KDE does not depend on κ
    "PLMLE": {"constraint": "lipschitz"},
    "Cones": {"constraint": "lipschitz", "method": "cones"},
}
n_sim = page.size(40, 2)
cases = {"Triangle": (triangle, 100)} | {TITLES[name]: (name, size) for name, size in SIZES.items()}
rows = {}
for title, (truth, size) in page.size(cases, {"Triangle": (triangle, 30)}).items():
    runs = sd.simulate([truth], size, ESTIMATORS, n_sim=n_sim, rng=0, n_jobs=page.size(-1, 1))
    ise = runs.pivot(index="replicate", columns="estimator", values="ise")
    rows[title] = {"n": size, "KDE": ise["KDE"].mean()}
    for label in ("PLMLE", "Cones"):
        difference = ise[label] - ise["KDE"]
        rows[title][label] = ise[label].mean()
        rows[title][f"{label} − KDE"] = f"{difference.mean():+.4f} ± {difference.sem():.4f}"
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Density"),
    f"""The mean ISE over {n_sim} samples, with κ cross-validated in each, and the paired difference from the
    KDE with its standard error. The KDE uses the Sheather–Jones bandwidth in one dimension and Scott's rule
    in two.""",
)
page.text("""
    The Lipschitz estimators win where the density jumps at the edge of its support, as the uniform does.
    Where it falls smoothly to 0, the KDE has the smaller error at these sample sizes.
""")
page.write()
