"""Densities in the plane with known formulas, for scoring estimates."""

import numpy as np
from scipy import stats

from shapedens.datasets import distribution


class Sheared:
    """(x, y + bend(x)) for independent x and y."""

    def __init__(self, first, second, bend=lambda x: 0 * x):
        self.first, self.second, self.bend = first, second, bend

    def rvs(self, size, rng):
        x = self.first.rvs(size, random_state=rng)
        return np.column_stack((x, self.second.rvs(size, random_state=rng) + self.bend(x)))

    def pdf(self, t):
        return self.first.pdf(t[:, 0]) * self.second.pdf(t[:, 1] - self.bend(t[:, 0]))


class Mixture:
    """Pairs of a probability and a frozen multivariate distribution of scipy's."""

    def __init__(self, *parts):
        self.shares, self.parts = zip(*parts, strict=True)

    def rvs(self, size, rng):
        draws = np.array([part.rvs(size, random_state=rng) for part in self.parts])
        return draws[rng.choice(len(self.parts), size, p=self.shares), np.arange(size)]

    def pdf(self, t):
        return sum(share * part.pdf(t) for share, part in zip(self.shares, self.parts, strict=True))


class Exponentiated:
    def __init__(self, logs):
        self.logs = logs

    def rvs(self, size, rng):
        return np.exp(self.logs.rvs(size, rng))

    def pdf(self, t):
        positive = t.clip(1e-100)
        return self.logs.pdf(np.log(positive)) / positive.prod(axis=1)


def normal(mean=(0, 0), sd=(1, 1), correlation=0.0):
    return stats.multivariate_normal(mean, np.outer(sd, sd) * [[1, correlation], [correlation, 1]])


def student(df, correlation):
    return Mixture((1, stats.multivariate_t([0, 0], [[1, correlation], [correlation, 1]], df)))


# The figures in the manual are for these.
REPORTED = {
    "normal": Mixture((1, normal(correlation=0.6))),
    "t3": student(3, 0.6),
    "skewed": Sheared(stats.gamma(2), stats.gamma(3), lambda x: x / 2),
    "banana": Sheared(stats.norm(), stats.norm(0, 0.5), lambda x: x * x / 2),
    **{name: distribution(name) for name in ("cone", "uniform_square", "sum_of_uniforms")},
}

# The constants of the rule for the width were set on these.
TUNING = {
    "t6": student(6, 0.3),
    "logistic": Sheared(stats.logistic(), stats.logistic(), lambda x: x),
    "lognormal": Exponentiated(Mixture((1, normal(sd=(0.6, 0.8), correlation=0.5)))),
    "gumbel": Sheared(stats.gumbel_r(), stats.norm()),
    "beta": Sheared(stats.beta(2, 4), stats.beta(3, 3)),
    "flat beta": Sheared(stats.beta(1.3, 1.3), stats.beta(1.5, 1.2)),
    "rhombus": Sheared(stats.uniform(), stats.uniform(), lambda x: x / 2),
    "nearly normal": student(40, 0.2),
    "wave": Sheared(stats.norm(), stats.norm(0, 0.5), lambda x: np.sin(2 * x)),
    "elbow": Sheared(stats.norm(), stats.norm(0, 0.35), np.abs),
    "spike": Mixture((2 / 3, normal(sd=(1, 2), correlation=0.5)), (1 / 3, normal(sd=(2 / 3, 1 / 3), correlation=-0.5))),
    "shoulder": Mixture((0.5, normal((-1, 0), (0.8, 1))), (0.5, normal((0.8, 0.5), (1, 0.6)))),
    "two peaks": Mixture((0.5, normal((-1, 1), (2 / 3, 2 / 3), 0.7)), (0.5, normal((1, -1), (2 / 3, 2 / 3)))),
}


def scoring_rule(truth, size=110):
    """A midpoint rule on a grid that is fine where the mass is, and reaches well beyond it."""
    draws = truth.rvs(20_000, np.random.default_rng(0))
    low, first, middle, third, high = np.quantile(draws, [1e-4, 0.25, 0.5, 0.75, 1 - 1e-4], axis=0)
    width = third - first
    ends = np.arcsinh((np.array([low - width, high + width]) - middle) / width)
    edges = middle + width * np.sinh(np.linspace(*ends, size + 1))
    nodes = np.stack(np.meshgrid(*((edges[1:] + edges[:-1]) / 2).T), axis=-1).reshape(-1, 2)
    return nodes, np.outer(*np.diff(edges, axis=0).T[::-1]).ravel()


def _clusters(rng, n):
    centres = rng.normal(size=(rng.integers(2, 5), 2)) * rng.choice([2, 5, 50])
    return centres[rng.integers(len(centres), size=n)] + rng.normal(size=(n, 2))


def _ring(rng, n):
    angles = rng.uniform(0, rng.choice([np.pi, 1.6 * np.pi, 2 * np.pi]), n)
    return np.column_stack((np.cos(angles), np.sin(angles))) + 0.1 * rng.normal(size=(n, 2))


def _strays(rng, n):
    points = rng.normal(size=(n, 2))
    points[: 1 + n // 100] *= 10.0 ** rng.uniform(0.5, 9)
    return points


# Samples that are awkward for the solver, as functions of a generator and a size.
AWKWARD = {
    "heavy tails": lambda rng, n: student(rng.choice([0.5, 1, 2]), rng.uniform(-0.9, 0.9)).rvs(n, rng),
    "cross": lambda rng, n: rng.standard_cauchy((n, 2)),
    "banana": lambda rng, n: Sheared(stats.norm(), stats.norm(0, rng.uniform(0.1, 1)), np.square).rvs(n, rng),
    "two clusters": lambda rng, n: rng.normal(size=(n, 2)) + (rng.random((n, 1)) < 0.4) * rng.choice([3, 6, 100]),
    "clusters": _clusters,
    "lattice": lambda rng, n: (student(5, rng.uniform(0, 0.9)).rvs(n, rng) * rng.choice([1, 3])).round(),
    "counts": lambda rng, n: rng.poisson(rng.gamma(1, 4, (n, 1)), (n, 2)).astype(float),
    "correlated": lambda rng, n: student(rng.choice([3, 30]), 0.99).rvs(n, rng),
    "square": lambda rng, n: rng.random((n, 2)),
    "ring": _ring,
    "strays": _strays,
}
