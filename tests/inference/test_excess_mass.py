from itertools import combinations, combinations_with_replacement, pairwise

import numpy as np
import pytest
from diptest import dipstat

import shapedens as sd
from shapedens.data.excess_mass import excess_mass, reaches, split_excess_mass


def by_definition(x, weights, k):
    """Try every choice of closed intervals, at every level where two choices tie."""

    def lines(count):
        held, shortest = np.r_[0, np.cumsum(weights)], {0.0: 0.0}
        for used in range(1, count + 1):
            for ends in combinations_with_replacement(range(len(x)), 2 * used):
                first, last = np.array(ends[::2]), np.array(ends[1::2])
                if (first[1:] > last[:-1]).all():
                    mass = round(np.sum(held[last + 1] - held[first]), 12)
                    shortest[mass] = min(shortest.get(mass, np.inf), np.sum(x[last] - x[first]))
        return np.array(list(shortest.items()))

    fewer, more = lines(k), lines(k + 1)
    levels = np.array([(a[0] - b[0]) / (a[1] - b[1]) for a, b in combinations(fewer, 2) if a[1] != b[1]])
    levels = levels[levels > 0, None]
    return np.max((more[:, 0] - levels * more[:, 1]).max(axis=1) - (fewer[:, 0] - levels * fewer[:, 1]).max(axis=1))


@pytest.mark.parametrize("seed", range(6))
def test_the_statistic_is_that_of_the_definition(seed):
    x = np.sort(np.random.default_rng(seed).standard_t(2, 9))
    found = sd.count_modes(x, max_modes=3, n_boot=19, rng=0).statistics
    assert found == pytest.approx([by_definition(x, np.full(9, 1 / 9), k) for k in (1, 2, 3)], abs=1e-10)


def by_every_level(masses, widths, k):
    """A plain dynamic program, on a fine grid of levels."""
    gains = masses[:, None] - widths[:, None] * np.geomspace(1e-3, 1e2, 20_000)
    ending, best = np.zeros((2, k + 2, gains.shape[1]))
    for gain in gains:
        ending[1:] = np.maximum(ending[1:], best[:-1]) + gain
        best = np.maximum(best, ending)
    return np.max(best[k + 1] - best[k])


@pytest.mark.parametrize("k", [1, 2, 5])
def test_unequal_masses_in_a_larger_sample(k):
    rng = np.random.default_rng(k)
    masses, widths = rng.dirichlet(np.ones(120)), np.diff(np.sort(rng.normal(size=121) + rng.integers(3, size=121) * 3))
    assert 0 <= excess_mass(masses, widths, k) - by_every_level(masses, widths, k) + 1e-12 < 1e-4


def test_one_mode_gives_twice_the_dip():
    rng = np.random.default_rng(0)
    for n in rng.integers(5, 400, 150):
        x = np.sort(np.r_[rng.standard_cauchy(n - 1), rng.choice([0, 1e12, -1e200])])
        assert excess_mass(np.full(n - 1, 1 / n), np.diff(x), 1) + 1 / n == pytest.approx(2 * dipstat(x), abs=1e-12)


@pytest.mark.parametrize("k", [1, 3])
def test_the_quick_comparison_agrees_with_the_exact_statistic(k):
    masses, widths = np.full(80, 1 / 80), np.random.default_rng(k).exponential(size=(200, 80))
    spans = np.sort(np.random.default_rng(0).integers(81, size=(200, 2)))
    exact = np.array([excess_mass(masses[a:b], row[a:b], k) for row, (a, b) in zip(widths, spans, strict=True)])
    for observed in np.sort(exact)[[0, 100, 180, 199]]:
        assert (reaches(masses, widths, k, observed, spans) == (exact >= observed - 1e-12)).all()


@pytest.mark.parametrize("k", [2, 3])
def test_the_split_is_the_best_of_all(k):
    masses, widths = np.full(40, 1 / 40), np.random.default_rng(k).exponential(size=40)
    best = min(
        max(excess_mass(masses[a:b], widths[a:b], 1) for a, b in pairwise((0, *cuts, 40)))
        for cuts in combinations(range(1, 40), k - 1)
    )
    assert split_excess_mass(masses, widths, k, 0.0) == pytest.approx(best, rel=2e-3)
    assert split_excess_mass(masses, widths, k, 2 * best) == 2 * best
