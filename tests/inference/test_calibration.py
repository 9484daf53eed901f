"""A small seeded run of the calibration study, on densities that set none of the bandwidths' constants."""

import numpy as np
import pytest

import shapedens as sd
from tests.benchmarks.calibration import mean_width, measure_bands
from tests.designs import DESIGNS, UNSEEN, counted
from tests.panel import PANEL


@pytest.mark.parametrize("name", UNSEEN)
def test_bands_and_the_mode_interval_cover(name):
    together, apart, mode, contradicted = measure_bands([UNSEEN[name]], 100, 80, np.random.default_rng(0))
    assert min(together, apart) >= 0.92
    assert mode >= 0.9
    assert contradicted <= 0.01


@pytest.mark.parametrize("name", ["heaped", "right-censored", "interval-censored", "eight brackets"])
def test_bands_cover_for_data_as_they_were_recorded(name):
    [held] = measure_bands(UNSEEN.values(), 500, 60, np.random.default_rng(0), design=DESIGNS[name], thorough=False)
    assert held >= 0.88  # which a coverage of 75% reaches one time in a hundred


@pytest.mark.parametrize("name", UNSEEN)
def test_bands_cover_for_a_table_of_a_billion(name):
    rng = np.random.default_rng(0)
    assert measure_bands([UNSEEN[name]], 10**9, 3, rng, design=counted, thorough=False) == [1]


@pytest.mark.parametrize("name", ["t3", "gamma(2)"])
def test_bands_are_hardly_wider_than_the_ordinary_kdes_noise_alone_would_make_them(name):
    """That is 3 standard errors on each side, where the variance is f / (2 √π n h)."""
    truth = PANEL[name]
    h = np.mean([sd.select_bandwidth(truth.rvs(200, seed), "SJ") for seed in range(20)])
    heights = truth.pdf(np.linspace(*truth.ppf([0.05, 0.95]), 100))
    assert mean_width(truth, 200) < 1.1 * 6 * np.sqrt(heights / (2 * np.sqrt(np.pi) * 200 * h)).mean()
