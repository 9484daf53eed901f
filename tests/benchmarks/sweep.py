"""Seeded problems over constraints, methods, weights, bounds, ties and tails, and what goes wrong on them.

python -m tests.benchmarks.sweep [problems]

Each problem is fitted as it is, with its rows shuffled, in other units, and by "adjusted" for comparison.
"""

import sys
import time
import warnings
from collections import Counter

import numpy as np

import shapedens as sd
from tests.generated import places_are_given, problem, shape

METHODS = [None, "greedy", None, "sqp", None, "adjusted", None, "reweight"]
FAULTS = ["refused", "changes with row order", "changes with units", "absurd"]
SAME = 1e-3  # in the cdf


def fitted(x, constraint, method, **options):
    try:
        with warnings.catch_warnings(action="ignore", category=sd.ShapedensWarning):
            return sd.fit_shape_constrained(x, constraint, method, **options)
    except sd.ShapedensError:
        return None


def distance_to_sample(fit, x, weights):
    """Kolmogorov's distance."""
    order = np.argsort(x)
    steps = np.r_[0, weights[order].cumsum()] / weights.sum()
    below, up_to = (steps[np.searchsorted(x[order], x, side)] for side in ("left", "right"))
    return max(np.abs(fit.cdf(x) - below).max(), np.abs(fit.cdf(x) - up_to).max())


def examine(seed, largest=300):
    """What was seen on one problem: some of FAULTS, "not converged", or "out of reach"."""
    rng = np.random.default_rng([seed, 2])
    x, h = problem(seed, largest)
    method, is_adaptive = METHODS[seed % len(METHODS)], rng.random() < 0.4
    weights = [np.ones(len(x)), rng.uniform(0.5, 2, len(x)), rng.lognormal(0, 1, len(x))][rng.choice([0, 0, 1, 2])]
    if is_adaptive:  # so that given places are far enough apart for the kernels
        kernels = fitted(x, "none", None, weights=weights)
        h = h if kernels is None else float(np.max(kernels.bandwidth_at(np.quantile(x, [0.1, 0.9]))))

    def fit(method=method, rows=slice(None), scale=1.0, shift=0.0):
        moved = shift + scale * x
        bandwidth = None if is_adaptive else scale * h
        return fitted(moved[rows], shape(seed, moved, scale * h), method, weights=weights[rows], bandwidth=bandwidth)

    if (plain := fit()) is None:
        # Weights cannot put a mode where there are no data.
        constraint = shape(seed, x, h)
        may_be_infeasible = method == "reweight" and not is_adaptive and places_are_given(constraint)
        return ["out of reach" if may_be_infeasible else "refused"]
    seen, scale = [] if plain.converged else ["not converged"], 10 ** rng.uniform(-3, 3)
    # Adaptive kernels keep mass from passing zero where no value does, so a shift must leave zero among the data.
    shift, levels = -scale * np.median(x) * (x.min() < 0 < x.max()) / 2 if is_adaptive else 7 * scale * h, plain.cdf(x)
    for fault, other, places in (
        ("changes with row order", fit(rows=rng.permutation(len(x))), x),
        ("changes with units", fit(scale=scale, shift=shift), shift + scale * x),
    ):
        if other is None or np.abs(other.cdf(places) - levels).max() > SAME:
            seen.append(fault)
    if method is None and distance_to_sample(plain, x, weights) > 0.15:
        adjusted = fit("adjusted")
        seen += ["absurd"] * bool(adjusted is not None and distance_to_sample(adjusted, x, weights) <= 0.05)
    return seen


def main(problems=1000):
    began, seeds = time.process_time(), {}
    for seed in range(problems):
        for seen in examine(seed):
            seeds.setdefault(seen, []).append(seed)
    counts = Counter({seen: len(found) for seen, found in seeds.items()})
    print(f"{problems} problems, each fitted at least 3 times, in {time.process_time() - began:.0f} s\n")
    print("| Outcome | Problems | Seeds |\n|---|--:|---|")
    for seen in [*FAULTS, "not converged", "out of reach"]:
        print(f"| {seen} | {counts[seen]} | {' '.join(map(str, seeds.get(seen, [])[:20]))} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
