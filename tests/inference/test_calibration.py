"""A small seeded run of the calibration study, pooled over densities that set none of the bandwidths' constants."""

import numpy as np
import pytest

from tests.benchmarks.calibration import FORMER_WIDTHS, mean_width, measure_bands
from tests.designs import DESIGNS, UNSEEN
from tests.panel import PANEL


def test_bands_and_the_mode_interval_cover():
    together, apart, mode, contradicted = measure_bands(UNSEEN.values(), 100, 100, np.random.default_rng(0))
    assert min(together, apart) >= 0.92
    assert mode >= 0.9
    assert contradicted <= 0.01


def test_bands_cover_for_data_as_they_were_recorded():
    rng, names = np.random.default_rng(0), ("heaped", "right-censored", "interval-censored", "eight brackets")
    held = [measure_bands(UNSEEN.values(), 500, 25, rng, design=DESIGNS[name], thorough=False) for name in names]
    assert np.mean(held) >= 0.92


@pytest.mark.parametrize("name", ["t3", "gamma(2)"])
def test_bands_are_narrower_than_they_were_on_one_scale(name):
    assert mean_width(PANEL[name], 200) < 0.85 * FORMER_WIDTHS[name]["200"]
