"""Chapters 1 to 3 of Wolters (2009): the problem, its objectives and the greedy algorithm."""

import numpy as np
import pandas as pd
from _curves import BLUE, GREY, ORANGE, PAPER, kde, panels
from _page import Page
from joblib import Parallel, delayed

import shapedens as sd

page = Page(__file__, "Data sharpening by example")
page.text(f"""
    Data sharpening moves the observations as little as possible until their kernel density estimate (KDE)
    has one mode. This page redraws the examples of chapters 1 to 3 of {PAPER}, under the paper's figure
    numbers. Where the paper does not print an input, the text says what we chose.
    """)

page.heading("Chapter 1: the problem")
five = np.sort(np.random.default_rng(25).normal(size=5))
t = np.linspace(-4, 3, 600)
figure, axes = panels(2, 2, sharex=True)
for ax, h in zip(axes, [0.05, 0.2, 0.5, 1], strict=True):
    ax.plot(t, sd.datasets.distribution("normal").pdf(t), color=GREY, lw=3)
    for point in five:
        ax.plot(t, kde([point], h, t) / 5, color=BLUE, lw=0.5, ls=":")
    ax.plot(t, kde(five, h, t), color=BLUE)
    modes = sd.fit_shape_constrained(five, bandwidth=h).check_unimodality().unsharpened_modes
    ax.set_title(f"h = {h}, modes: {len(modes)}")
page.figure(
    figure,
    """**Figure 1.1.** The KDE of five standard normal draws at four bandwidths, with its kernels (dotted)
    and the true density (grey). The sample, and the bandwidths other than 0.5, are our choice.""",
)

with page.shown():
    fit = sd.fit_shape_constrained(five, objective="L1", bandwidth=0.5)
    print("data     ", five.round(3))
    print("sharpened", fit.sharpened.round(3))

figure, (ax,) = panels(1, 1, width=6)
ax.plot(t, fit.unsharpened.pdf(t), color=GREY, label="KDE")
ax.plot(t, fit.pdf(t), color=BLUE, ls="--", label="sharpened")
ax.plot(five, np.zeros(5), "o", color=GREY)
ax.plot(fit.sharpened, np.full(5, 0.025), "o", color=BLUE, mfc="none")
ax.legend(frameon=False)
page.figure(figure, "**Figure 1.2.** At h = 0.5, a shift of the leftmost point removes the second mode.")

page.heading("Chapter 2: objectives and the feasible set")
shifts = np.linspace(-3, 3, 61)
figure, (ax,) = panels(1, 1, width=5, height=2.8)
for name, objective in {"L1": sd.L(1), "L2": sd.L(2), "tan": sd.Tan(1), "RC": sd.RC(1)}.items():
    ax.plot(shifts, [objective([shift], [0]) for shift in shifts], label=name)
ax.set(ylim=(0, 3.5), xlabel="y − x")
ax.legend(frameon=False, loc="upper center", ncols=2)
page.figure(
    figure,
    """**Figure 2.1.** The cost of moving one point under four objectives. RC and tan are smooth at zero and
    nearly straight far from it. `RC(scale=1)` is the paper's; our default, `RC()`, measures distance in
    bandwidths, so that a fit does not depend on the data's units.""",
)
page.text("""
    In the next two examples only the first and last points may move, so the whole problem fits on a plane.
    The paper does not print their bandwidth. We chose h = 1, which gives the three and two modes that it
    describes.
    """)

with page.shown():

    def move_ends(x, objective, method="population"):
        ends = (x == x.min()) | (x == x.max())
        return sd.fit_shape_constrained(x, "unimodal", method, objective, bandwidth=1, movable=ends, rng=0)

    first = sd.datasets.load("wolters_example_1")["x"].to_numpy()
    second = sd.datasets.load("wolters_example_2")["x"].to_numpy()
    print(move_ends(first, "L1").sharpened.round(3))


def draw_solution(ax, x, solution):
    t = np.linspace(-8, 8, 400)
    ax.plot(t, solution.unsharpened.pdf(t), color=GREY)
    ax.plot(t, solution.pdf(t), color=BLUE, ls="--")
    ax.plot(x, 0 * x, ".", color="0.3")
    ax.plot(x[[0, -1]], [0, 0], "o", color="0.3", mfc="none", ms=9)
    ax.plot(solution.sharpened[[0, -1]], [0.012, 0.012], "*", color=ORANGE, ms=9)


def with_ends(x, places):
    """The vector x with every pair of places at its ends: shape (last, first, n)."""
    y = np.tile(x, (len(places), len(places), 1))
    y[..., 0], y[..., -1] = np.meshgrid(places, places)
    return y


def unimodal_pairs(x, places):
    """By brute force, whether the slope of the KDE never turns from falling to rising."""
    t = np.linspace(-7, 7, 561)

    def slopes(points):
        return (points[:, None] - t) * np.exp(-((points[:, None] - t) ** 2) / 2)

    fixed, moving = slopes(x[1:-1]).sum(axis=0), slopes(places)
    totals = (fixed + last + moving for last in moving)
    return np.array([~(np.logical_or.accumulate(s < 0, axis=1) & (s > 0)).any(axis=1) for s in totals])


figure, (ax,) = panels(1, 1, width=6)
draw_solution(ax, first, move_ends(first, "L1"))
page.figure(
    figure,
    """**Figure 2.2.** Example 1: the KDE (grey) and the L1-best unimodal estimate (dashed). As in the paper,
    the two movable points (circles) go outward (stars), which flattens the side modes into shoulders.""",
)

coarse = np.linspace(-7, 7, page.size(57, 4))
objectives = [sd.L(1), sd.L(2), sd.RC(1), sd.L(2, sorted=True), sd.ISE(), sd.TV(), sd.KL(), sd.LIK()]
figure, axes = panels(2, 4, height=2.1, sharex=True, sharey=True)
for ax, objective in zip(axes, objectives, strict=True):
    heights = np.array([[objective(y, first) for y in row] for row in with_ends(first, coarse)])
    ax.contourf(coarse, coarse, heights, np.unique(np.quantile(heights, np.linspace(0, 1, 11))), cmap="Greys")
    ax.plot(-4, 4, "o", color=ORANGE, ms=4)
    ax.set_title(objective.name)
page.figure(
    figure,
    """**Figure 2.3.** Eight objectives of Example 1, with y₁ across and y₈ up. Darker is worse, and the dot
    is the data. The first three are convex. The other five are not, and do not change if the two points
    swap. Only LIK has its minimum away from the data.""",
)

fine = np.linspace(-7, 7, page.size(701, 57))
MARKERS = {"greedy": "s", "sqp": "^", "greedy+sqp": "o", "population": "*"}
optima = []


def draw_plane(example, x, objectives):
    feasible, pairs = unimodal_pairs(x, fine), with_ends(x, fine)
    figure, axes = panels(2, 2, height=2.8, height_ratios=[1, 2.4])
    for top, bottom, objective in zip(axes[:2], axes[2:], objectives, strict=True):
        costs = (np.abs((np.sort(pairs) if objective.sorted else pairs) - x) ** objective.alpha).sum(axis=-1)
        bottom.contourf(fine, fine, feasible, [0.5, 1.5], colors=["#bcd4ee"])
        bottom.contour(fine, fine, costs ** (1 / objective.alpha), 12, colors=GREY, linewidths=0.5)
        bottom.plot(x[0], x[-1], "k+")
        fits = {method: move_ends(x, objective, method) for method in MARKERS}
        for method, marker in MARKERS.items():
            style = {"color": ORANGE} if method == "population" else {"color": "k", "mfc": "none"}
            bottom.plot(*fits[method].sharpened[[0, -1]], marker, ms=8, label=method, **style)
        bottom.set(xlabel="first point", ylabel="last point")
        draw_solution(top, x, fits["population"])
        top.set_title(objective.name)
        found = {method: fit.objective_value for method, fit in fits.items()}
        optima.append({"example": example, "objective": objective.name, "brute force": costs[feasible].min()})
        optima[-1].update(found)
    figure.legend(*bottom.get_legend_handles_labels(), loc="upper center", ncols=4, frameon=False)
    return figure


page.figure(
    draw_plane(1, first, [sd.L(1), sd.L(1, sorted=True)]),
    """**Figure 2.4.** The feasible set of Example 1 (blue) is in pieces. Grey lines are contours of the
    objective, and the cross is the data. The paper traces its SQP from several starts, none of which reached
    the optimum; we mark where each of our methods ends.""",
)
page.figure(
    draw_plane(2, second, [sd.L(1, sorted=True), sd.L(2, sorted=True)]),
    """**Figure 2.5.** Example 2 has four optima under each sorted objective: two curves that mirror each
    other, each reached by two orders of the points. The two objectives prefer different curves.""",
)
page.table(
    pd.DataFrame(optima),
    f"""The lowest objective found by each method, beside a search of every pair on a grid of step
    {fine[1] - fine[0]:.2g}. The grid rarely lands on the boundary, so it lies a little above the optimum.""",
    digits=4,
)

page.heading("Chapter 3: the greedy algorithm")
page.text("""
    `improve` starts from points whose KDE is unimodal, here all at the KDE's highest mode. It walks each one
    toward its observation, farthest first, and never lets a second mode appear.
    """)
with page.shown():
    x = sd.datasets.load("wolters_illustration")["x"].to_numpy()
    peak = sd.fit_shape_constrained(x, bandwidth=0.264).unsharpened.mode
    passes = []
    sd.improve(peak, x, 0.264, search="bisection", trace=passes.append)
    for state in passes:
        print(state.number, state.points.round(3), *state.status)

t = np.linspace(-1.7, 1.8, 300)
figure, axes = panels(2, 2, sharex=True, sharey=True)
for ax, state in zip(axes, passes, strict=True):
    ax.plot(t, kde(x, 0.264, t), color=GREY, ls="--")
    ax.plot(t, kde(state.points, 0.264, t), color=BLUE)
    turns = {point: turn for turn, point in enumerate(state.sweep, 1)}
    for i, (point, home) in enumerate(zip(state.points, state.targets, strict=True)):
        ax.plot([point, home], [-0.05, -0.45], color=GREY, lw=1)
        ax.text(home, -0.72, turns.get(i, state.status[i][0]), ha="center", fontsize=9)
    ax.plot(state.points, np.full(5, -0.05), "o", color=BLUE, mfc="none")
    ax.plot(x, np.full(5, -0.45), "o", color="0.3", ms=4)
    ax.set(ylim=(-0.8, 1.6), yticks=[0, 0.5, 1, 1.5])
    ax.set_title(f"After pass {state.number}" if state.number else "Start")
page.figure(
    figure,
    """**Figure 3.3.** The paper's five points, traced. Under each target is its point's turn in the next
    pass, or h for home, or p for pinned. As in the paper, the two rightmost points trade targets after the
    first pass, and the third pass ends with two points at home and three pinned.""",
)

page.heading("Bisection against the shrinking grid", 3)
mixture, h = sd.datasets.distribution("mixture"), 0.6
t = np.linspace(-12, 15, 541)
figure, (ax,) = panels(1, 1, width=6)
ax.plot(t, mixture.pdf(t), color=BLUE)
ax.set_xlim(-6, 10)
page.figure(
    figure,
    """**Figure 3.5.** The test density has a long shoulder. It is
    0.35 N(−1, 0.6²) + 0.5 N(1, 2.5²) + 0.15 N(5, 1.5²).""",
)

n_sim, n_traced = page.size((1000, 250), (3, 2))
samples = np.sort(mixture.rvs((n_sim, 25), rng=2009))
tolerances, searches = 10.0 ** -np.arange(2, 9), ["bisection", "grid"]
PATIENCE = 300  # passes


def ise(points):
    return np.trapezoid((kde(points, h, t) - mixture.pdf(t)) ** 2, t)


def sharpened_by(method, objective):
    fits = (sd.fit_shape_constrained(x, "unimodal", method, objective, bandwidth=h) for x in samples)
    return [fit.sharpened for fit in fits]


estimates = {
    "KDE": samples,
    "greedy-bisection": sharpened_by("greedy-bisection", "RC"),
    "greedy": sharpened_by("greedy", "RC"),
    "greedy+sqp, RC": sharpened_by("greedy+sqp", sd.RC(scale=1)),
    "greedy+sqp, L(1.375)": sharpened_by("greedy+sqp", sd.L(1.375)),
}
errors = pd.DataFrame({name: map(ise, points) for name, points in estimates.items()})
page.table(
    errors.agg(["mean", "sem"]).T.set_axis(["MISE", "standard error"], axis=1).rename_axis("estimate"),
    f"""The mean integrated squared error (MISE) over {n_sim:,} samples of 25, at h = 0.6. For SQP with
    L(1.375), the paper quotes about 0.0155 from Braun and Hall (2001).""",
)


class Creeping(Exception):
    """Carries the points of a search that is still moving after many passes."""


def lose_patience(state):
    if state.number >= PATIENCE:
        raise Creeping(np.sort(state.points))


def at_every_tolerance(x):
    """The greedy solutions by search and tolerance, and which of them were cut short."""
    peak = sd.fit_shape_constrained(x, method="greedy", bandwidth=h).unsharpened.mode
    solutions, cut = np.empty((2, len(tolerances), len(x))), np.zeros((2, len(tolerances)), bool)
    for i, k in np.ndindex(cut.shape):
        try:
            solutions[i, k] = sd.improve(peak, x, h, search=searches[i], tol=tolerances[k], trace=lose_patience)
        except Creeping as stop:
            solutions[i, k], cut[i, k] = stop.args[0], True
    return solutions, cut


runs = Parallel(page.size(-1, 1))(delayed(at_every_tolerance)(x) for x in samples[:n_traced])
greedy, cut = map(np.array, zip(*runs, strict=True))

figure, (ax,) = panels(1, 1, width=6, height=3)
mises = np.apply_along_axis(ise, -1, greedy).mean(axis=0)
for search, mise, color in zip(searches, mises, [ORANGE, BLUE], strict=True):
    ax.semilogx(tolerances, mise, "o-", color=color, label=search)
for name, color in {"KDE": GREY, "greedy+sqp, L(1.375)": "k"}.items():
    ax.axhline(errors[name][:n_traced].mean(), color=color, ls="--", label=name)
ax.set(xlabel="tolerance", ylabel="MISE")
ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
page.figure(figure, f"**Figure 3.6.** MISE against the tolerance, over the first {n_traced} of those samples.")

changes = np.linalg.norm(np.diff(greedy, axis=2), axis=-1)
typical = np.argsort(changes[:, 0].sum(axis=1))[n_traced // 2]
figure, axes = panels(2, 1, height=2, width=6, sharex=True, sharey=True)
for ax, search, solutions in zip(axes, searches, greedy[typical], strict=True):
    for y in solutions:
        ax.plot(t, kde(y, h, t), color=BLUE, lw=0.8)
    ax.plot(samples[typical], np.zeros(25), ".", color="0.3")
    ax.set(xlim=(-6, 10), title=search)
page.figure(
    figure,
    """**Figure 3.7.** The estimates at all seven tolerances for one sample. It is the sample whose bisection
    results vary by the median amount.""",
)

finished = ~(cut[..., 1:] | cut[..., :-1])
mean_changes = np.ma.array(changes, mask=~finished).mean(axis=0).filled(np.nan)
page.table(
    pd.DataFrame(
        {
            "tolerances": [f"1e-{k} to 1e-{k + 1}" for k in range(2, 8)],
            "bisection, paper": [1.29, 1.01, 1.49, 2.19, 2.47, 2.13],
            "bisection, ours": mean_changes[0],
            "grid, paper": [0.186, 0.0501, 0.0145, 0.00515, 0.00102, 0.000409],
            "grid, ours": mean_changes[1],
        }
    ),
    "**Table 3.3.** The mean Euclidean distance between the solutions at successive tolerances.",
)
page.text(f"""
    Grid search settles as the tolerance shrinks, and bisection does not: it presses each point against the
    constraint, which pins the others early. At small tolerances either search can creep along the boundary
    for thousands of passes. We cut it short after {PATIENCE}, in {cut[:, 0].mean():.0%} of the runs of
    bisection and {cut[:, 1].mean():.0%} of the grid's. The table leaves out the pairs with such a run.
    """)
page.text("""
    Two things differ from the paper. Our bisection results scatter less than its own, for a reason that we
    have not found. And we do not see the grid search beat bisection in MISE: here both lie between the KDE
    and SQP.
    """)
page.write()
