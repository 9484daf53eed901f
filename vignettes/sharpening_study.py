"""Chapter 4 of Wolters (2009): 7200 optimisations that compare the greedy algorithm with SQP."""

import time

import numpy as np
import pandas as pd
from _curves import BLUE, GREY, ORANGE, PAPER, panels
from _page import Page

import shapedens as sd

page = Page(__file__, "The sharpening study, rerun")
page.text(f"""
    Chapter 4 of {PAPER} compares three optimisers on samples of 25 from a t distribution with three
    degrees of freedom and from a normal mixture. Each sample is sharpened 18 times: by the greedy algorithm,
    and by SQP and the combined method under four objectives, at the normal-scale bandwidth h_N and at half
    of it. Samples whose KDE is unimodal at h_N are drawn again.
    """)
n_sim, n_jobs = page.size(200, 2), page.size(-1, 1)

with page.shown():
    objectives = {"RC": sd.RC(scale=1), "RCs": sd.RC(scale=1, sorted=True), "TV": "TV", "LIK": "LIK"}
    methods = {"greedy": "greedy", "SQP": "sqp", "combined": "greedy+sqp"}
    estimators = {
        (width, name, label): {
            "method": method,
            "objective": objective,
            "bandwidth": "normal",
            "adjust": adjust,
        }
        for width, adjust in {"h_N / 2": 0.5, "h_N": 1}.items()
        for name, objective in objectives.items()
        for label, method in methods.items()
        if label != "greedy" or name == "RC"
    }

    def multimodal(sample):
        fit = sd.fit_shape_constrained(sample, method="greedy", bandwidth="normal")
        return len(fit.unsharpened.modes) > 1

    def run_study(n_sim, n_jobs=-1):
        return sd.simulate(["t3", "mixture"], [25], estimators, n_sim=n_sim, keep=multimodal, rng=2009, n_jobs=n_jobs)


run_study(1, 1)  # compiles the solvers, if this is their first use
started = time.perf_counter()
runs = run_study(n_sim, n_jobs)
page.text(f"""
    `run_study({n_sim})` made {len(runs):,} fits, and scored each against the truth, in
    {time.perf_counter() - started:.0f} seconds on the two cores of an AMD EPYC.
    """)

runs[["bandwidth", "objective", "method"]] = runs["estimator"].tolist()
runs = runs.rename(columns={"distribution": "problem"})
for column in ["problem", "bandwidth", "objective", "method"]:
    runs[column] = pd.Categorical(runs[column], runs[column].unique())  # keeps the paper's order
CASE, CELL = ["problem", "bandwidth"], ["problem", "bandwidth", "objective"]


def by_method(values, keys, summary):
    return runs.pivot_table(values, keys, "method", summary, observed=True)


def beside(ours, paper):
    """Our columns, each after the paper's where it has one."""
    table = pd.DataFrame(index=ours.index)
    for column in ours:
        if column in paper:
            table[f"{column}, paper"] = np.array(paper[column], dtype=float)
        table[f"{column}, ours"] = ours[column]
    return table


def under_rc(*figures):
    return np.ravel([[figure, np.nan, np.nan, np.nan] for figure in figures])


page.heading("Convergence and time")
converged = by_method("converged", CELL, "mean")
paper = {
    "greedy": under_rc(1, 1, 1, 1),
    "SQP": [0.25, 0.22, 0.81, 0.17, 0.89, 0.91, 1, 0.88, 0.90, 0.88, 0.95, 0.83, 1, 1, 1, 1],
    "combined": [0.23, 0.24, 0.72, 0.24, 0.90, 0.91, 0.99, 0.90, 0.91, 0.90, 0.98, 0.89, 1, 1, 1, 1],
}
page.table(beside(converged, paper), "**Table 4.2.** The share of runs that converged.")
page.text(f"""
    Our worst cell converged in {converged.min().min():.1%} of its runs, and the paper's in 17%. The paper
    traced its failures to outliers. Near an outlier the slope of the KDE vanishes along with its gradient,
    which leaves a solver nothing to follow. We constrain the slope divided by the density, which does not
    vanish. A run of ours that does not converge still returns a unimodal curve.
    """)

paper = {
    "greedy": under_rc(0.40, 0.12, 0.46, 0.11),
    "SQP": [19, 21, 83, 75, 5, 12, 59, 38, 32, 29, 86, 57, 5, 7, 55, 21],
    "combined": [9, 11, 76, 52, 4, 4, 63, 20, 16, 13, 80, 47, 4, 5, 57, 19],
}
times = beside(1000 * by_method("seconds", CELL, "median"), paper)
page.table(
    times.rename(columns=lambda name: name + (" (s)" if name.endswith("paper") else " (ms)")),
    """**Table 4.3.** The median time of a run: seconds for the paper, milliseconds for us. The paper ran
    MATLAB on the hardware of 2009, and solved for 20 candidate modes in turn.""",
    digits=2,
)

page.heading("Quality of the solutions")
rng, shown = np.random.default_rng(41), page.size(9, 2)
figure, axes = panels(3, 3, height=1.8)
for number, ax in enumerate(axes[:shown]):
    name, adjust = ["t3", "mixture"][number % 2], [0.5, 0.5, 1][number // 3]
    while not multimodal(sample := sd.datasets.distribution(name).rvs(25, rng=rng)):
        pass
    options = {"objective": objectives["RC"], "bandwidth": "normal", "adjust": adjust}
    greedy, sqp = (sd.fit_shape_constrained(sample, method=method, **options) for method in ("greedy", "sqp"))
    t = np.linspace(sample.min() - 3 * sqp.bandwidth, sample.max() + 3 * sqp.bandwidth, 300)
    ax.plot(t, sqp.unsharpened.pdf(t), color=GREY, lw=3, label="KDE")
    ax.plot(t, greedy.pdf(t), color=ORANGE, lw=1.2, label="greedy")
    ax.plot(t, sqp.pdf(t), color=BLUE, lw=1.2, ls="--", label="SQP")
    ax.set(title=f"{number + 1}: {name}, {adjust:g} h_N", yticks=[])
figure.subplots_adjust(hspace=0.55, wspace=0.1)
figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=3, frameon=False)
page.figure(
    figure,
    """**Figure 4.1.** Nine random samples under RC. The two methods agree where the KDE is nearly unimodal.
    Elsewhere SQP tends to reach farther into the tails, and the greedy curve stays nearer the KDE's peak.""",
)

values = runs.pivot(index=[*CELL, "replicate"], columns="method", values="objective_value")


def duel(first, second, rows):
    """Median objectives, and how often each method is lower by more than 0.1%."""
    pair = rows[[first, second]]
    lead = (pair[second] - pair[first]) / pair.abs().max(axis=1)
    wins = pd.DataFrame({f"{first} better": lead > 1e-3, f"{second} better": lead < -1e-3})
    return pair.groupby(CELL, observed=True).median().join(wins.groupby(CELL, observed=True).mean())


paper = {
    "greedy": [2.3, 0.71, 1.8, 0.30],
    "SQP": [0.66, 0.33, 0.89, 0.10],
    "greedy better": [0.08, 0.04, 0.06, 0.005],
    "SQP better": [0.92, 0.96, 0.94, 0.995],
}
page.table(
    beside(duel("greedy", "SQP", values).xs("RC", level="objective"), paper),
    "**Table 4.4.** The median RC, and the share of samples in which each method is lower by more than 0.1%.",
)
page.text("""
    The mixture's rows are close to the paper's. The rows for t3 are not comparable: the paper keeps only
    the runs in which its SQP converged, a quarter of them at h_N / 2. It failed on outliers, which
    are what makes a sample costly to sharpen. We keep every sample.
    """)
page.table(
    duel("SQP", "combined", values),
    """**Table 4.5.** The median objective of SQP from the data and from the greedy solution, and the share
    of samples in which each is lower by more than 0.1%.""",
)
page.text("""
    Our copy of the paper lacks the cells of this table. Its text says that the combined
    method had the same or a lower median in all but two rows, and won most samples in all rows but one.
    Our SQP depends much less on its start: under RC the two nearly always reach the same optimum.
    """)

page.heading("The objectives as estimators")
mise = runs[runs["method"] == "SQP"].pivot_table("ise", CASE, "objective", observed=True)
paper = {
    "RC": [0.022, 0.015, 0.079, 0.080],
    "RCs": [0.022, 0.016, 0.080, 0.080],
    "TV": [0.024, 0.016, 0.080, 0.080],
    "LIK": [0.033, 0.021, 0.079, 0.069],
}
page.table(beside(mise, paper), "**Table 4.6.** MISE under each objective, by SQP.", digits=2)
page.text("""
    We did not reproduce the paper's rows for the mixture, and believe them to be in error. They are five
    times the 0.0155 that its own section 3.4.3 quotes for the same density and sample size, and which
    [we do reproduce](sharpening_examples.md). Its rows for t3 again leave out the samples on which its SQP
    failed.
    """)
page.write()
