"""Which constraint suits which data, and what each method gives up to meet it."""

import numpy as np
import pandas as pd
from _curves import BLUE, GREY, panels
from _page import Page

import shapedens as sd

page = Page(__file__, "Choosing a constraint and a method")
page.text("""
    The constraint states what you know about the population. The method says how the kernel density
    estimate (KDE) is changed to agree with it. Choose the constraint with care, and keep the default method
    and kernels.
    """)


def draw_all(fits, rows, columns):
    figure, axes = panels(rows, columns)
    for ax, (title, fit) in zip(axes, fits.items(), strict=True):
        x = fit.to_frame()["x"]
        t = np.linspace(x.min() - 0.1 * np.ptp(x), x.max() + 0.1 * np.ptp(x), 800)
        ax.plot(t, fit.unsharpened.pdf(t), color=GREY, lw=2.5)
        ax.plot(t, fit.pdf(t), color=BLUE, lw=1.2)
        ax.plot(x, 0 * x, "|", color="0.3", ms=4)
        ax.set(title=title, yticks=[])
    figure.subplots_adjust(hspace=0.45, wspace=0.08)
    return figure


page.heading("The constraint")
page.table(
    pd.DataFrame(
        [
            ("the far tails fall away", "`MonotoneTails()`", "bumps in the middle"),
            ("there are at most k groups", "`Modes(k)`", "shoulders and skewness"),
            ("there is one peak", '`"unimodal"`', "shoulders and skewness"),
            ("there is one peak and no shoulder", '`"bell"`', "skewness"),
            ("errors are as likely up as down", '`"symmetric"`', "any number of modes"),
            ("values cannot pass a limit", "`Bounded(lower, upper)`", "any shape inside"),
        ],
        columns=["If you know that", "Use", "It still allows"],
    )
)
with page.shown():
    rain = sd.datasets.load("precip")["inches"]
    shapes = {
        "monotone tails": sd.MonotoneTails(),
        "bimodal": "bimodal",
        "unimodal": "unimodal",
        "bell": "bell",
        "symmetric": "symmetric",
        "unimodal and symmetric": ["unimodal", "symmetric"],
    }
    fits = {name: sd.fit_shape_constrained(rain, shape, bandwidth=2) for name, shape in shapes.items()}
page.figure(
    draw_all(fits, 2, 3),
    """Yearly precipitation of 70 US cities (Statistical Abstracts of the United States 1975) under six
    constraints. The bandwidth is small on purpose, so that the KDE (grey) breaks them all.""",
)

page.heading("A wrong constraint hides what is there", 3)
with page.shown():
    eruptions = sd.datasets.load("faithful")["eruptions"]
    one, two = (sd.fit_shape_constrained(eruptions, sd.Modes(k), bandwidth=0.08) for k in (1, 2))
    print(f"test of one mode: p = {one.unimodality_test(rng=1).pvalue:.3f}")
    print(f"the KDE has {len(two.unsharpened.modes)} modes; Modes(2) keeps {two.modes.round(2)}")
page.figure(
    draw_all({"Modes(1)": one, "Modes(2)": two}, 1, 2),
    """Old Faithful's eruptions (Azzalini and Bowman 1990). Every fit has the shape that was asked for, so
    read the test in its summary. A fit far from its KDE is a warning in itself.""",
)

page.heading("An abrupt edge", 3)
with page.shown():
    waits = sd.datasets.distribution("exponential").rvs(300, rng=1)
    fits = {
        "one fixed width": sd.fit_shape_constrained(waits, bandwidth="SJ"),
        "default": sd.fit_shape_constrained(waits),
        "bounded": sd.fit_shape_constrained(waits, [sd.Unimodal(), sd.Bounded(lower=0)]),
    }
    for name, fit in fits.items():
        print(f"{name}: density at 0.01 is {fit.pdf(0.01):.2f}, mass below 0 is {fit.cdf(0):.3f}")
page.figure(
    draw_all(fits, 1, 3),
    """Exponential draws, whose true density at 0 is 1. Plain kernels spill over the edge, and the peak moves
    inward. The default finds the edge. `Bounded` puts it exactly, and also serves a sample too small to show it.""",
)

page.heading("The method")
page.table(
    pd.DataFrame(
        [
            ('`"greedy+sqp"`', "moves points", "The default."),
            ('`"greedy"`', "moves points", "The paper's heuristic. It moves them farther than is needed."),
            (
                '`"population"`',
                "moves points",
                "For your own objective, or few movable points. Random and slow.",
            ),
            (
                '`"reweight"`',
                "changes weights",
                "The kernels stay on the data. A far point loses its weight.",
            ),
            ('`"adjusted"`', "adds kernels", "The curve nearest the KDE. It can keep a long, thin tail."),
        ],
        columns=["Method", "What it does", "Notes"],
    )
)
with page.shown():
    miles = sd.datasets.load("rivers")["miles"]
    methods = ["greedy+sqp", "greedy", "reweight", "adjusted"]
    fits = {method: sd.fit_shape_constrained(miles, method=method, bandwidth="SJ") for method in methods}
page.figure(draw_all(fits, 2, 2), "The lengths of rivers (World Almanac 1975), made unimodal at one fixed width.")
curves = {"KDE": fits["greedy"].unsharpened, **fits, "default, adaptive kernels": sd.fit_shape_constrained(miles)}
page.table(
    pd.DataFrame(
        [(name, *curve.ppf([0.5, 0.95, 0.99]), 1 - curve.cdf(2500)) for name, curve in curves.items()],
        columns=["Method", "median", "95th percentile", "99th percentile", "share over 2500 miles"],
    ).round({"share over 2500 miles": 4}),
    f"""At a fixed width the methods part in the tail. Adaptive kernels need no change here. Of the {len(miles)} rivers,
    {(miles > 2500).sum()} are longer than 2500 miles.""",
)

page.heading("Try it on densities like yours")
n_sim = page.size(200, 2)
with page.shown():
    estimators = {
        "KDE": {"bandwidth": "SJ", "unsharpened": True},
        **{method: {"method": method} for method in ("greedy+sqp", "adjusted")},
        "bell": {"constraint": "bell"},
        "unimodal and symmetric": {"constraint": ["unimodal", "symmetric"]},
    }
    runs = sd.simulate(["normal", "t3", "mixture"], [100], estimators, n_sim=n_sim, rng=1)
    mise = runs.pivot_table("ise", "estimator", "distribution", sort=False)
page.table(
    (mise / mise.loc["KDE"]).drop("KDE"),
    f"""Mean integrated squared error over {n_sim} samples of 100, as a ratio to the KDE's. A stronger
    constraint pays when it is true. The mixture is skewed and has a shoulder, so the last two are false for
    it, and they cost more than they save.""",
)
page.text("""
    Decreasing, log-concave and Lipschitz densities are fitted by maximum likelihood, with no bandwidth. See
    [likelihood estimators](../likelihood.md).
    """)
page.write()
