"""Fit the constants of the "shape" bandwidth rule, on densities that its benchmark does not use.

Each sample is sharpened once at a few multiples of the Sheather-Jones bandwidth. Candidate constants are
then scored by interpolating its ISE. Usage: python -m tests.benchmarks.bandwidth_tuning
"""

import numpy as np
from scipy import optimize, stats

import shapedens as sd
from shapedens.data.sample import Sample
from shapedens.datasets.distributions import NormalMixture
from shapedens.inference.replicate import replicate
from shapedens.inference.risk.ise import as_density, integrated_squared_error
from shapedens.tuning.pair_sums import PairSums
from shapedens.tuning.shape import COEFFICIENTS, FACTOR_RANGE, correction_terms, largest_factor

LOG_FACTORS = np.linspace(*np.log(FACTOR_RANGE), 4)
SIZES = [10] * 12 + [25] * 12 + [60] * 10 + [150] * 8 + [400] * 5 + [1500]  # one round for a density
ROUNDS = 4
TEXTBOOK = [
    *(stats.t(df) for df in (2, 5, 8, 20)),
    *(stats.gamma(shape) for shape in (1.5, 2, 4, 12)),
    *(stats.beta(*shapes) for shapes in ((2, 2), (4, 4), (9, 9), (2, 5))),
    *(stats.skewnorm(shape) for shape in (2, 6)),
    *(stats.invgauss(mean) for mean in (0.5, 1.5)),
    *(stats.fisk(shape) for shape in (1.8, 3)),
    *(stats.gennorm(shape) for shape in (0.7, 4, 10)),
    *(stats.logistic(), stats.laplace(), stats.halfnorm(), stats.exponnorm(3)),
]


def unimodal_mixtures(count, rng):
    """Normal mixtures whose components widen to the right, which gives shoulders and long tails."""
    while count:
        k = rng.integers(2, 4)
        sds = np.cumprod(np.r_[1, rng.uniform(1.3, 4, k - 1) ** (k - 1) ** -0.6])
        means = np.cumsum(np.r_[0, sds[1:] * rng.uniform(0.2, 1.4, k - 1)])
        mixture = NormalMixture(list(zip(rng.dirichlet(np.full(k, 4.0)), means, sds, strict=True)))
        if len(mixture.modes) == 1:
            count -= 1
            yield mixture


def tabulate(truths):
    """For each sample: its cell, the rule's terms and limit, and the ISE of the KDE and of each fit."""

    def one_sample(index, rng):
        turn, which = divmod(index, len(truths))
        n, truth = SIZES[turn % len(SIZES)], truths[which]
        x = truth.rvs(n, rng=rng)
        sample, h = PairSums(Sample.of(x)), sd.select_bandwidth(x, "SJ")
        fits = [sd.fit_shape_constrained(x, bandwidth=h * factor) for factor in np.exp(LOG_FACTORS)]
        kde = sd.fit_shape_constrained(x, method="greedy", bandwidth=h).unsharpened
        errors = [integrated_squared_error(curve, truth) for curve in (kde, *fits)]
        return n * len(truths) + which, correction_terms(sample, h / sample.unit), largest_factor(n), errors

    rows = replicate(one_sample, ROUNDS * len(SIZES) * len(truths), rng=0, n_jobs=-1).results
    cells, terms, largest, errors = map(np.array, zip(*rows, strict=True))
    return np.unique(cells, return_inverse=True)[1], terms, largest, errors


def main():
    truths = [*map(as_density, TEXTBOOK), *unimodal_mixtures(22, np.random.default_rng(0))]
    cells, terms, largest, errors = tabulate(truths)
    cubics = np.polyfit(LOG_FACTORS, errors[:, 1:].T, 3)

    def ratios(coefficients):
        chosen = np.polyval(cubics, (terms @ coefficients).clip(LOG_FACTORS[0], np.log(largest)))
        return np.bincount(cells, chosen) / np.bincount(cells, errors[:, 0])

    def loss(coefficients):
        """The mean log ratio of MISE, with a penalty on cells that come close to losing to the KDE."""
        ratio = ratios(coefficients)
        return np.mean(np.log(ratio) + 8 * np.maximum(ratio - 0.98, 0) ** 2)

    def best(function, start):
        return optimize.minimize(function, start, method="Nelder-Mead").x  # the limits leave flat stretches

    held = best(lambda free: loss(np.r_[free, COEFFICIENTS[2]]), [-0.1, 0.05])
    candidates = {
        "no correction": np.zeros(3),
        "all three fitted": best(loss, [-0.1, 0.05, -2]),
        "the last one held": np.r_[held, COEFFICIENTS[2]],
        "in use": np.array(COEFFICIENTS),
    }
    print("| Constants | Values | MISE ratio, geometric mean |\n|:--|:--|--:|")
    for label, coefficients in candidates.items():
        ratio, values = ratios(coefficients), ", ".join(f"{value:.3g}" for value in coefficients)
        print(f"| {label} | {values} | {stats.gmean(ratio):.3f} |")


if __name__ == "__main__":
    main()
