import numpy as np
import pytest

from shapedens import datasets
from shapedens.data.sample import Sample


def rounding_step(values):
    return Sample.of(values).recording.step


Z = np.random.default_rng(0).normal(size=5000)


@pytest.mark.parametrize("step", [1.0, 0.5, 0.1, 0.01, 0.001])
@pytest.mark.parametrize("n", [300, 5000])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1.7e9, 1), (0, -1e-9), (32, 1.8)])
def test_the_step_of_a_lattice_is_found_in_any_units(step, n, shift, scale):
    rounded = shift + scale * step * np.round(Z[:n] / step)
    assert rounding_step(rounded) == pytest.approx(abs(scale) * step, rel=1e-3)


def test_differences_of_rounded_values_are_rounded():
    before = np.round(70 + 10 * Z[::-1], 1)
    assert rounding_step(np.round(before + Z / 5, 1) - before) == pytest.approx(0.1)


def test_an_outlier_does_not_hide_the_step():
    assert rounding_step(np.r_[np.round(Z, 1), 1e12 + 0.0123]) == pytest.approx(0.1)


def test_wind_measured_in_half_knots_has_its_own_step():
    assert 0.5 <= rounding_step(datasets.load("airquality")["wind"].to_numpy()) <= 0.6


@pytest.mark.parametrize(
    "values",
    [Z, np.r_[np.zeros(9000), 5 + Z], np.r_[Z, Z[:50]], np.r_[Z, 1e12 + Z[:9]], [1.0, 2, 4], [3.0, 3], [1.0]],
)
def test_other_data_have_no_step(values):
    assert rounding_step(np.array(values)) == 0
