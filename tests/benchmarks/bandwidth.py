"""MISE of the unimodal fit under each bandwidth rule, as a ratio to the KDE's at Sheather and Jones's.

Usage: python -m tests.benchmarks.bandwidth [standard | fresh | cv | large] [--n-sim N] [--n-jobs N]
"""

import argparse

import numpy as np
from scipy import stats

import shapedens as sd

KDE = {"bandwidth": "SJ", "method": "greedy", "unsharpened": True}
# The default rule's form was chosen with these in view. Its constants were fitted to other densities.
STANDARD = {name: name for name in ["normal", "t3", "mixture", "lognormal"]}
# No constant was fitted to these. The uniform and Marron-Wand 4 showed the need for a limit on widening.
FRESH = {
    "Gumbel": stats.gumbel_r(),
    "Rayleigh": stats.rayleigh(),
    "triangular": stats.triang(0.2),
    "Moyal": stats.moyal(),
    "hyperbolic secant": stats.hypsecant(),
    "asymmetric Laplace": stats.laplace_asymmetric(2),
    "Burr": stats.burr12(2, 3),
    "Cauchy": stats.cauchy(),
    "exponential": "exponential",
    "uniform": "uniform",
    **{f"Marron-Wand {k}": f"marron_wand_{k}" for k in (2, 3, 4, 5)},
}
STUDIES = {  # densities, sizes, rules, samples
    "standard": (STANDARD, [25, 100, 500], ["SJ", "shape"], 1000),
    "fresh": (FRESH, [30, 100, 500], ["SJ", "shape"], 200),
    "cv": (STANDARD | FRESH, [100], ["shape", "cv"], 50),
    "large": (STANDARD | FRESH, [5000], ["shape", "cv"], 10),
}


def ratio_of_means(errors, baseline):
    """A ratio of paired means, and its standard error by the delta method."""
    ratio = errors.mean() / baseline.mean()
    return ratio, (errors - ratio * baseline).sem() / baseline.mean()


def study(densities, sizes, rules, n_sim, n_jobs):
    estimators = {"KDE": KDE} | {rule: {"bandwidth": rule} for rule in rules}
    runs = sd.simulate(densities, sizes, estimators, n_sim=n_sim, rng=1991, n_jobs=n_jobs)
    columns = [(n, rule) for n in sizes for rule in rules]
    print("| Density | " + " | ".join(f'n = {n}, `"{rule}"`' for n, rule in columns) + " |")
    print("|:--|" + "--:|" * len(columns))
    ise = runs.pivot(index=["distribution", "n", "replicate"], columns="estimator", values="ise")
    cells = np.array(
        [[ratio_of_means(ise.loc[name, n][rule], ise.loc[name, n]["KDE"]) for n, rule in columns] for name in densities]
    )
    for name, row in zip(densities, cells, strict=True):
        print(f"| {name} | " + " | ".join(f"{ratio:.2f}" for ratio in row[:, 0]) + " |")
    logs = np.log(cells[..., 0]).mean(axis=0)
    print("| geometric mean | " + " | ".join(f"{mean:.3f}" for mean in np.exp(logs)) + " |\n")
    print(f"The largest standard error of a cell is {cells[..., 1].max():.2f}.")
    for k, rule in enumerate(rules):
        ratios, errors = cells[:, k :: len(rules)].reshape(-1, 2).T
        mean = np.exp(np.log(ratios).mean())
        error = mean * np.linalg.norm(errors / ratios) / len(ratios)
        converged = runs.loc[runs["estimator"] == rule, "converged"].mean()
        print(f'`"{rule}"`: {mean:.3f} ± {error:.3f} over all cells; {converged:.1%} of fits converged.')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", choices=STUDIES, default="standard")
    parser.add_argument("--n-sim", type=int)
    parser.add_argument("--n-jobs", type=int, default=-1)
    options = parser.parse_args()
    *design, n_sim = STUDIES[options.study]
    study(*design, options.n_sim or n_sim, options.n_jobs)
