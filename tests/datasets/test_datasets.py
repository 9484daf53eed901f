import pickle

import numpy as np
import pytest
from scipy import stats

from shapedens import datasets
from shapedens.base.errors import ShapedensError
from shapedens.base.resources import data_folder
from shapedens.datasets.distributions import DISTRIBUTIONS
from shapedens.densities.quadrature import gauss_legendre

PLANAR = ["cone", "uniform_square", "sum_of_uniforms"]
# R, nor1mix 1.3-3: dnorMix(c(-1.5, -0.49, 0.1, 1.01, 2.5), MW.nm1), and so on to MW.nm15
MARRON_WAND = [
    [0.1295176, 0.35381237, 0.39695255, 0.2395511, 0.0175283],
    [0.027241765, 0.11830947, 0.26931453, 0.56435109, 0.02152051],
    [0.19730562, 0.10342451, 0.068835327, 0.030738206, 0.002191115],
    [0.086345064, 0.23588304, 1.0712041, 0.15970073, 0.011685534],
    [0.01295176, 0.035403188, 2.2174318, 0.02395511, 0.00175283],
    [0.22611752, 0.24792043, 0.19698619, 0.30235032, 0.023805049],
    [0.39894229, 0.052008524, 0.01029954, 0.24681084, 0.053990967],
    [0.097138197, 0.26535928, 0.29775862, 0.28122687, 0.016470112],
    [0.26406099, 0.17760252, 0.2316559, 0.28495908, 0.028614469],
    [0.064760285, 0.57386207, 0.44058083, 0.51672899, 0.0087641502],
    [0.33557868, 0.31209652, 0.19304647, 0.36543781, 0.023328948],
    [0.32214187, 0.44458688, 0.20150821, 0.11977613, 0.26614627],
    [0.34100888, 0.30874371, 0.1812273, 0.40979301, 0.021900645],
    [0.39850423, 0.060582003, 0.011290343, 0.29215044, 0.37189161],
    [0.032092248, 0.38982749, 0.0721375, 0.25043746, 0.1295813],
]


def test_the_catalog_credits_every_file():
    table = datasets.catalog().set_index("name")
    assert {path.stem for path in data_folder("datasets").glob("*.csv")} == {*table.index, "catalog"}
    assert table["licence"].str.len().gt(2).all()
    assert table["source"].str.contains(r"\d{4}").all()
    assert table.loc[["faithful", "galaxies", "rivers", "precip"], "rows"].tolist() == [272, 82, 141, 70]


def test_load_gives_a_fresh_copy_with_its_credit():
    rivers = datasets.load("Rivers")
    assert "World Almanac" in rivers.attrs["source"]
    rivers["miles"] = 0
    assert datasets.load("rivers")["miles"].max() == 3710
    assert datasets.load("airquality")["ozone"].isna().sum() == 37


def test_the_measurements_have_their_published_figures():
    assert datasets.load("danish")["loss"].mean() == pytest.approx(3.39, abs=0.005)
    chests = datasets.load("chests")
    assert chests["men"].sum() == 5738
    assert np.average(chests["inches"], weights=chests["men"]) == pytest.approx(39.83, abs=0.005)
    assert [len(datasets.load(name)) for name in ("stamps", "lung", "anorexia", "menarche")] == [485, 228, 72, 25]


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(ShapedensError, match="Did you mean 'rivers'"):
        datasets.load("river")
    with pytest.raises(ShapedensError, match="Did you mean 'mixture'"):
        datasets.distribution("mixtures")


@pytest.mark.parametrize("number", range(1, 16))
def test_marron_and_wands_densities_match_r(number):
    heights = datasets.distribution(f"marron_wand_{number}").pdf([-1.5, -0.49, 0.1, 1.01, 2.5])
    np.testing.assert_allclose(heights, MARRON_WAND[number - 1], rtol=1e-6)


def test_the_mixture_is_the_papers():
    t = np.linspace(-6, 10, 33)
    expected = stats.norm.pdf(t[:, None], [-1, 1, 5], [0.6, 2.5, 1.5]) @ [0.35, 0.5, 0.15]
    np.testing.assert_allclose(datasets.distribution("mixture").pdf(t), expected)


@pytest.mark.parametrize(("name", "count"), [("mixture", 1), ("marron_wand_7", 2), ("marron_wand_10", 5)])
def test_modes_are_counted(name, count):
    assert len(datasets.distribution(name).modes) == count


@pytest.mark.parametrize("name", [name for name in DISTRIBUTIONS if name not in PLANAR])
def test_pdf_cdf_ppf_and_draws_agree(name):
    truth = pickle.loads(pickle.dumps(datasets.distribution(name)))
    nodes, weights = gauss_legendre(truth.knots)
    assert weights @ truth.pdf(nodes) == pytest.approx(1, abs=1e-8)
    assert truth.pdf(truth.mode) >= truth.pdf(nodes).max()
    np.testing.assert_allclose(truth.cdf(truth.ppf([0.01, 0.4, 0.99])), [0.01, 0.4, 0.99])
    assert stats.kstest(truth.rvs(5000, rng=1), truth.cdf).pvalue > 1e-3


@pytest.mark.parametrize("name", PLANAR)
def test_draws_in_the_plane_follow_the_pdf(name):
    truth = datasets.distribution(name)
    middles = np.arange(-1, 2, 0.01) + 0.005
    masses = truth.pdf(np.stack(np.meshgrid(middles, middles, indexing="ij"), axis=-1)) * 1e-4
    assert masses.sum() == pytest.approx(1, abs=1e-4)
    counts = np.histogram2d(*truth.rvs(50_000, rng=1).T, bins=6, range=[(-1, 2)] * 2)[0]
    np.testing.assert_allclose(counts / 50_000, masses.reshape(6, 50, 6, 50).sum(axis=(1, 3)), atol=0.007)
