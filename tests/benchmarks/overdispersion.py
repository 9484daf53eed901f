"""The default fit and the test of one mode on lumpy recordings of known densities.

Usage: python -m tests.benchmarks.overdispersion [errors | rejections] [--samples N]
"""

import numpy as np
from scipy import stats

import shapedens as sd
from shapedens.base.errors import TooLittleData
from shapedens.datasets.distributions import NormalMixture
from tests.benchmarks.studies import head, run_studies, show
from tests.recordings import LUMPY

ONE_MODE = {"normal": stats.norm(), "lognormal": stats.lognorm(0.5), "gamma": stats.gamma(3)}
TWO_MODES = NormalMixture([(0.5, 0, 1), (0.5, 4, 1)])


def total_variation(fit, truth):
    places = truth.ppf(np.linspace(0, 1, 4001))
    return np.abs(np.diff(fit.cdf(places)) - 1 / 4000).sum() / 2


def rejected(truth, record, samples, rng):
    """The share of samples in which one mode is rejected at 5%. A sample that is refused a test is not."""

    def rejects(x):
        try:
            return sd.unimodality_test(x, rng=rng).pvalue <= 0.05
        except TooLittleData:
            return False

    return np.mean([rejects(record(truth, rng)) for _ in range(samples)])


def errors(samples, rng):
    head("Recording", *(f"Total variation, {name}" for name in ONE_MODE), "Mean", 'Modes under `"none"`')
    for name, record in LUMPY.items():
        drawn = [(truth, [record(truth, rng) for _ in range(samples or 50)]) for truth in ONE_MODE.values()]
        means = [np.mean([total_variation(sd.fit_shape_constrained(x), truth) for x in xs]) for truth, xs in drawn]
        modes = [len(sd.fit_shape_constrained(x, "none").modes) for _, xs in drawn for x in xs]
        show(name, *means, np.mean(means), f"{np.mean(modes):.1f}")


def rejections(samples, rng):
    head("Recording", *ONE_MODE, "Two normals, 4 SD apart")
    for name, record in LUMPY.items():
        show(name, *(rejected(truth, record, samples or 200, rng) for truth in (*ONE_MODE.values(), TWO_MODES)))


if __name__ == "__main__":
    run_studies(__doc__, errors, rejections)
