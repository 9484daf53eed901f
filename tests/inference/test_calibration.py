"""A small seeded run of the calibration study. Results are pooled over cases, to keep the noise down."""

import numpy as np

from tests.benchmarks.calibration import ALTERNATIVES, CORE, Case, measure_bands, rejection_rate

SMALL = [case for case in CORE if case.n == 100]


def test_bands_cover_and_are_narrower_than_the_debiased_kdes():
    rows = [measure_bands(case, 50) for case in SMALL]
    pooled = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
    assert pooled["Simultaneous"] >= 0.92
    assert pooled["Pointwise, mean"] >= 0.92
    assert pooled["Pointwise, worst"] >= 0.8
    assert pooled["Mode interval"] >= 0.9
    assert pooled["Contradicted"] <= 0.01
    assert max(row[name] for row in rows for name in ("Width, simultaneous", "Width, pointwise")) < 1


def test_the_default_test_holds_its_level():
    rounded = Case("normal", 100, "rounded", step=0.5)
    assert np.mean([rejection_rate(case, 40) for case in [*SMALL, rounded]]) <= 0.07
    assert rejection_rate(Case("uniform", 100), 150) <= 0.07


def test_the_default_test_is_more_powerful_than_hartigans():
    rates = [[rejection_rate(case, 80, method=name) for case in ALTERNATIVES] for name in ("sharpened", "dip")]
    assert np.mean(rates[0]) >= max(0.42, 1.3 * np.mean(rates[1]))
