"""Regression on clusters and strata."""

import numpy as np
import pandas as pd
import pytest

import shapedens as sd
from shapedens.command import main
from shapedens.estimation.curves import unit_errors
from tests.regression import designs
from tests.regression.designs import fit, in_clusters, table_of

SCHOOLS = sd.datasets.load("schools").rename(columns={"enroll": "x", "score": "y"})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def width(curve, **options):
    band = curve.confidence_band(rng=0, **options)
    return np.median(band.upper - band.lower)


def test_the_sandwich_of_a_line_is_near_surveys():
    # predict(svyglm(score ~ enroll, svydesign(~district, weights = ~weight)), data.frame(enroll = c(300, 500))) has
    # standard errors of 20.5 and 22.2. It makes no allowance for leverage, and one district has a fifth of the rows.
    estimate = fit(SCHOOLS, weights="weight", cluster="district").estimate
    basis = estimate.basis
    terms = np.vander(basis.at_place(basis.places), 2)
    line = np.vander([300, 500], 2) @ np.linalg.solve(terms.T * basis.weights @ terms, terms.T * basis.weights)
    errors = estimate.fit.unit * np.linalg.norm(unit_errors(estimate.fit, estimate.sample.design, line), axis=1)
    assert errors / [20.544, 22.249] == pytest.approx(1.15, abs=0.15)


@pytest.mark.parametrize(
    ("layout", "binary"), [("within clusters", False), ("between clusters", False), ("mostly between", True)]
)
def test_bands_and_inverses_cover_with_few_clusters(rng, layout, binary):
    band, inverse, median_width = designs.cluster_coverage(rng, 48, 15, 0.6, layout, binary)
    assert min(band, inverse) >= 0.89
    assert median_width < 1


def test_tests_hold_their_level(rng):
    assert designs.cluster_rejections(rng, 24, 40, 0.6, "mostly between").max() <= 3 / 24


def test_copies_of_a_row_in_one_cluster_add_nothing(rng):
    table = table_of(rng, rng.random(100), np.sqrt, 0.2).assign(row=range(100))
    copies = table.loc[table.index.repeat(20)]
    assert width(fit(copies, cluster="row")) == pytest.approx(width(fit(table)), rel=0.25)
    assert fit(copies, cluster="row").edf == pytest.approx(fit(table).edf, abs=1)
    assert fit(copies).edf > 5 * fit(table).edf


def test_whole_sampling_weights_are_not_taken_for_trials(rng):
    table = in_clusters(rng, lambda x: x, 40, 0.1, "within clusters", binary=True)
    weights = rng.integers(1, 5, len(table))
    small, large = (fit(table, weights=k * weights, cluster="cluster").invert(0.5) for k in (1, 5000))
    assert large == pytest.approx(small, abs=0.005)


def test_strata_take_their_share_of_the_error(rng):
    table = table_of(rng, rng.random(1200), lambda x: x, 0.1).assign(cluster=np.arange(1200) // 20)
    table["stratum"] = table["cluster"] % 2
    table["y"] += table["stratum"]
    assert width(fit(table, cluster="cluster", strata="stratum")) < 0.8 * width(fit(table, cluster="cluster"))


def test_pairs_make_a_comparison_sharper(rng):
    subject, x = np.arange(30).repeat(12), np.tile(2.0 ** np.arange(6), 60)
    g = np.tile(np.repeat([0, 1], 6), 30)
    y = np.log(x / 1.15**g) + rng.normal(0, 1, 30)[subject] + rng.normal(0, 0.1, 360)
    table = pd.DataFrame({"x": x, "y": y, "g": g})
    paired, apart = (
        fit(table, cluster=each).compare(at=2, rng=0).to_frame().iloc[0] for each in (subject, 2 * subject + g)
    )
    assert paired["pvalue"] < 0.05 < apart["pvalue"]
    assert paired["lower"] < 1.15 < paired["upper"]
    assert np.log(paired["upper"] / paired["lower"]) < 0.6 * np.log(apart["upper"] / apart["lower"])


def test_the_command_states_the_design(tmp_path, capsys):
    SCHOOLS.to_csv(tmp_path / "schools.csv", index=False)
    assert main(["regress", str(tmp_path / "schools.csv"), "-f", "y ~ x | type", "--cluster", "district"]) == 0
    printed = capsys.readouterr().out
    assert "--cluster district" in printed
    assert "15 clusters" in printed


def test_a_group_in_one_cluster_is_left_out():
    with pytest.warns(sd.ShapedensWarning, match="single cluster"):
        curves = fit(SCHOOLS.assign(g=SCHOOLS["district"] == 637), cluster="district")
    assert list(curves) == [False]
