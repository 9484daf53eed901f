"""A small seeded run of the calibration study. Results are pooled over cases, to keep the noise down.

None of these densities was used to set a constant.
"""

import numpy as np

from tests.benchmarks.calibration import Case, measure_bands, rejection_rate

SMALL = [Case(name, 100) for name in ("logistic", "Weibull(2)", "t5", "inverse gamma(5)")]
BIMODAL = [Case("0.6 N(0, 1) + 0.4 N(3.2, 0.8²)", 200), Case("½ N(0, 1) + ½ N(2.6, 0.5²)", 200)]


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
    rounded = Case("logistic", 100, "rounded", step=1)
    assert np.mean([rejection_rate(case, 40) for case in [*SMALL, rounded]]) <= 0.07
    assert rejection_rate(Case("beta(1.2, 1.2)", 100), 150) <= 0.07


def test_the_default_test_is_more_powerful_than_hartigans():
    rates = [[rejection_rate(case, 80, method=name) for case in BIMODAL] for name in ("sharpened", "dip")]
    assert np.mean(rates[0]) - np.mean(rates[1]) > 2 * np.sqrt(2 * 0.25 / 160)  # two standard errors, at most
