"""Joint fits stay with real pairs, and with simulated ones that are awkward in the same ways."""

from itertools import islice

import numpy as np
import pytest

import shapedens as sd
from tests.benchmarks.real_pairs import Agreement, trials_of
from tests.plane_checks import peaks_and_mass
from tests.real_tables import pairs_of, table, table_names

pytestmark = pytest.mark.filterwarnings("ignore:The fit.* has not converged")
fit = sd.fit_shape_constrained


def pair(name, *labels):
    return table(name)[list(labels)].dropna().to_numpy(float)


def test_a_draw_of_real_pairs_keeps_its_spread_and_its_rows():
    pairs = (each for name in table_names("first")[::12] for each in pairs_of(name, 1))
    trials = list(islice(trials_of(pairs), 25))
    assert len(trials) == 25
    assert [trial.name for trial in trials if trial.agreement.strain > 1 or len(trial.fit.modes) != 1] == []


@pytest.mark.parametrize("constraint", ["unimodal", "none"])
@pytest.mark.parametrize("names", [("DAAG/cps3", "re74", "re75"), ("KMsurv/channing", "time", "death")])
def test_a_heap_gives_the_kernels_no_long_tails(names, constraint):
    points = pair(*names)
    agreement = Agreement.of(fit(points, constraint), points)
    assert agreement.sd_ratios == pytest.approx(1, abs=0.05)
    assert agreement.held > 0.87


@pytest.mark.parametrize(
    "names",
    [
        ("Stat2Data/Diamonds2", "Carat", "Depth"),
        ("boot/motor", "times", "accel"),
        ("boot/motor", "times", "v"),
        ("fpp2/goog", "time", "value"),
    ],
)
def test_clusters_and_curves_do_not_collapse(names):
    points = pair(*names)
    fitted = fit(points)
    agreement = Agreement.of(fitted, points)
    assert agreement.held > 0.87
    assert agreement.sd_ratios == pytest.approx(1, abs=0.15)
    assert len(peaks_and_mass(fitted.estimate.density)[0]) == 1


@pytest.mark.parametrize("gap", [10, 30, 100])
@pytest.mark.parametrize("count", [3, 60])
def test_a_far_cluster_keeps_its_part_in_the_spread(gap, count):
    points = np.random.default_rng(gap).normal(size=(300, 2))
    points[:count, 0] += gap
    agreement = Agreement.of(fit(points), points)
    assert agreement.sd_ratios == pytest.approx(1, abs=0.25)
    assert agreement.held > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_skewed_columns_keep_their_moments_in_their_own_units(seed):
    points = np.exp(np.random.default_rng(seed).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 80))
    fitted = fit(points, "none")
    agreement = Agreement.of(fitted, points)
    assert fitted.rvs(200_000, rng=0).mean(axis=0) == pytest.approx(points.mean(axis=0), rel=0.02)
    assert agreement.sd_ratios == pytest.approx(1, abs=0.04)
    assert abs(agreement.correlation_error) < 0.02


@pytest.mark.parametrize("signs", [(-1, 1), (1, -1), (-1, -1)])
@pytest.mark.parametrize("names", [("vcd/Suicide", "Freq", "age"), ("fpp2/goog", "time", "value")])
def test_a_column_with_no_skewness_can_be_mirrored(names, signs):
    points = pair(*names)
    fitted, mirrored = fit(points), fit(points * signs)
    assert mirrored.mode * signs == pytest.approx(fitted.mode)
    assert mirrored.pdf(points * signs) == pytest.approx(fitted.pdf(points))


def test_the_finding_says_whose_correlation_it_gives():
    fitted = fit(pair("texmex/liver", "ALT.B", "AST.B"))
    words = " ".join(str(fitted.summary()).split())
    opening = "Their correlation is 0.81 in the data, and "
    stated = float(words.split(opening)[1].split(" in the estimate")[0])
    assert stated == pytest.approx(np.corrcoef(fitted.rvs(400_000, rng=0).T)[0, 1], abs=0.015)
    assert stated == pytest.approx(0.81, abs=0.05)
