"""Counts and rating scales, against the sample's own figures and against scipy's discrete distributions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import shapedens as sd
from tests import discrete_designs as designs
from tests.real_tables import column

fit = sd.fit_shape_constrained
K = np.arange(-40.0, 400)


def drawn(chances, n=300, seed=0):
    return designs.samples(chances, n, 1, np.random.default_rng(seed))[0]


COUNTS, RATINGS = drawn(designs.poisson(3)), drawn(designs.scale(5, 15, 30, 35, 15))
VISITS = np.arange(10).repeat([4141, 782, 174, 30, 24, 9, 12, 12, 5, 1])  # AER's DoctorVisits
FITS = {
    "default": lambda: fit(COUNTS),
    "scale": lambda: fit(RATINGS, ["unimodal", sd.Bounded(1, 5)]),
    "missing code": lambda: fit(np.r_[RATINGS, [99] * 20]),
    "inner atom": lambda: fit(np.r_[COUNTS, [4] * 200], atoms=[4]),
    "slight atom": lambda: fit(np.r_[COUNTS[COUNTS != 3], 3], atoms=[3]),
    "bell": lambda: fit(COUNTS, "bell"),
    "bandwidth": lambda: fit(VISITS, bandwidth=0.4),
    "log": lambda: fit(RATINGS, transform="log"),
    "decreasing": lambda: fit(VISITS, "decreasing"),
    "smooth": lambda: fit(COUNTS, sd.Smooth(30)),
}


def peaks(chances):
    moves = np.sign(np.diff(np.r_[0, chances, 0].round(13)))
    return np.count_nonzero(np.diff(moves[moves != 0]) < 0)


@pytest.mark.parametrize("name", FITS)
def test_every_verb_is_that_of_the_probabilities(name):
    found = pickle.loads(pickle.dumps(FITS[name]()))
    chances, levels = found.pmf(K), np.linspace(0.013, 0.993, 50)
    same = stats.rv_discrete(values=(K, chances / chances.sum()))
    assert chances.sum() == pytest.approx(1, abs=1e-7)
    assert not chances[K < 0].any()
    assert found.pmf([1.5, np.inf]).tolist() == [0, 0]
    np.testing.assert_allclose(found.cdf(K + 0.3), same.cdf(K), atol=1e-7)
    np.testing.assert_allclose(found.sf(K), same.sf(K), atol=1e-7)
    np.testing.assert_array_equal(found.ppf(levels), same.ppf(levels))
    np.testing.assert_array_equal(found.isf(levels), same.isf(levels))
    np.testing.assert_array_equal(found.ppf(found.cdf([1, 2, 3])), [1, 2, 3])
    assert found.interval(0.9) == same.interval(0.9)
    assert (found.mean(), found.var()) == pytest.approx((same.mean(), same.var()), rel=1e-4)
    assert found.expect(np.sqrt, 2, 4) == pytest.approx(np.sqrt([2, 3, 4]) @ found.pmf([2, 3, 4]))
    assert found.hazard(2) == pytest.approx(same.pmf(2) / same.sf(1))
    assert found.mode == K[chances.argmax()]
    values = found.to_frame()
    np.testing.assert_array_equal(values["density"], found.pmf(values["x"]))
    assert found.loglik == pytest.approx(np.log(values["density"]).sum())
    draws = found.rvs(5000, rng=0)
    assert np.abs((draws[:, None] == K).mean(axis=0) - chances).max() < 0.025
    inside = sum((low <= K) & (high >= K) for low, high in found.hdr(0.8)) > 0
    assert 0.8 <= chances[inside].sum() < 0.8 + chances[inside].min()
    assert chances[inside].min() >= chances[~inside].max() * (1 - 1e-6)
    assert found.pdf(1.5 + (np.arange(100_000) + 0.5) / 100_000).mean() == pytest.approx(found.pmf(2), rel=1e-5)


@pytest.mark.parametrize("constraint", ["unimodal", sd.Bounded(lower=0), "bell", "decreasing"])
def test_doctor_visits_have_the_samples_share_and_mean(constraint):
    np.testing.assert_array_equal(np.sort(column("AER/DoctorVisits/visits")), VISITS)
    found = fit(VISITS, constraint)
    assert (found.sf(0), found.mean()) == pytest.approx((0.202, 0.302), abs=0.004)


def test_doctor_visits_have_the_plain_intervals():
    table = fit(VISITS).conf_int(exceedance=0), fit(VISITS).conf_int(rng=0)
    wilson = stats.binomtest(int(np.sum(VISITS > 0)), len(VISITS)).proportion_ci(method="wilsoncc")
    assert table[0].loc[0, ["lower", "upper"]].tolist() == pytest.approx(wilson, abs=1e-4)
    assert table[1].loc[0, ["lower", "upper"]].tolist() == pytest.approx([0.302 - 0.022, 0.302 + 0.022], abs=0.003)


def test_a_frequency_table_has_its_own_exceedance():
    table = fit(range(9), counts=[50, 149, 224, 224, 168, 101, 50, 22, 12]).conf_int(exceedance=3)
    assert table.loc[0, ["estimate", "lower", "upper"]].tolist() == pytest.approx([0.353, 0.323, 0.384], abs=0.005)


@pytest.mark.parametrize(
    ("chances", "constraint"), [(designs.poisson(2), "unimodal"), (designs.scale(5, 10, 20, 40, 25), sd.Bounded(1, 5))]
)
def test_the_intervals_of_a_count_and_of_a_scale_cover(chances, constraint):
    assert designs.intervals_cover(chances, 500, 150, np.random.default_rng(0), constraint).min() >= 0.91


def test_a_scale_ends_at_its_bounds_and_hardly_leaks_without_them():
    bounded, free = FITS["scale"](), fit(RATINGS)
    assert bounded.support() == (1, 5)
    assert bounded.mean() == pytest.approx(RATINGS.mean(), abs=1e-3)
    assert 0 < free.cdf(0) < 1 / 300
    assert 0 < free.sf(5) < 1e-3
    with pytest.raises(sd.ShapedensError, match="within the bounds"):
        fit(RATINGS, sd.Bounded(2, 5))


@pytest.mark.parametrize("mean", [2, 4, 9])
def test_extra_zeros_keep_their_share(mean):
    x = drawn(designs.with_zeros(0.35, designs.poisson(mean)), 500)
    found = fit(x)
    assert found.pmf(0) == pytest.approx(np.mean(x == 0), abs=0.01)
    assert found.mean() == pytest.approx(x.mean(), rel=0.01)


def test_an_atom_leaves_no_hole():
    found, plain = FITS["inner atom"](), fit(COUNTS)
    assert found.pmf(4) == found.atoms[4] == pytest.approx(np.mean(np.r_[COUNTS, [4] * 200] == 4))
    np.testing.assert_allclose(found.pmf([2, 3, 5, 6]) / 0.6, plain.pmf([2, 3, 5, 6]), rtol=0.1)
    assert FITS["missing code"]().pmf([50, 99]).tolist() == pytest.approx([0, 20 / 320])


def test_shapes_hold_for_the_probabilities():
    for seed in range(20):
        x = drawn(np.random.default_rng(seed).dirichlet(np.ones(4 + 5 * seed)), 400, seed)
        for modes in (1, 2, 3):
            found = fit(x, sd.Modes(modes), discrete=True, atoms=[])
            assert len(found.modes) <= modes
            assert peaks(found.pmf(K)) <= modes
            assert peaks(found.pdf(np.linspace(-1, 130, 5000))) <= modes
    for mode in (0, 5, 60):
        found = fit(COUNTS, sd.Unimodal(mode=mode))
        assert (found.mode, K[found.pmf(K).argmax()], peaks(found.pmf(K))) == (mode, mode, 1)
    mirrored = fit(RATINGS, ["symmetric", sd.Bounded(1, 5)]).pmf([1, 2, 3, 4, 5])
    np.testing.assert_allclose(mirrored, mirrored[::-1], rtol=1e-6)
    assert (np.diff(np.log(fit(COUNTS, "log-concave").pmf(np.arange(7))), 2) < 1e-9).all()
    assert (np.diff(FITS["decreasing"]().pmf(np.arange(12))) < 1e-12).all()


@pytest.mark.parametrize("name", ["default", "scale", "bell", "decreasing"])
def test_a_fits_own_constraint_gives_the_same_fit(name):
    found = FITS[name]()
    again = fit(found.to_frame()["x"], found.constraint)
    np.testing.assert_allclose(again.pmf(K), found.pmf(K), atol=1e-5)


def test_a_long_tail_keeps_its_shares_and_leaves_new_values_possible():
    x, new = np.random.default_rng(0).zipf(1.5, (2, 5000))
    found, places = fit(x), np.array([1, 2, 10, 1000, 1e5])
    assert x.max() > 1e6
    assert found.discrete
    np.testing.assert_allclose(found.sf(places), (x[:, None] > places).mean(axis=0), rtol=0.3, atol=1e-3)
    assert found.mean() == pytest.approx(x.mean(), rel=0.05)
    assert (found.pmf(np.r_[new[new < 20 * x.max()], 5 * x.max()]) > 0).all()
    quantiles = found.ppf(levels := np.array([0.5, 0.99, 0.999]))
    assert ((found.cdf(quantiles - 1) < levels) & (levels <= found.cdf(quantiles))).all()


def test_counts_are_repeats_and_weights_move_the_shares():
    values, counts = np.unique(COUNTS, return_counts=True)
    np.testing.assert_allclose(fit(values, counts=counts).pmf(K), fit(COUNTS).pmf(K), atol=1e-12)
    np.testing.assert_allclose(fit(values, "none", counts=counts * 1e9).pmf(values), counts / 300, atol=1e-6)
    weights = 1.0 + COUNTS
    assert fit(COUNTS, weights=weights).mean() == pytest.approx(np.average(COUNTS, weights=weights), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("AER/NMES1988/visits", True),
        ("AER/Affairs/rating", True),
        ("psych/bfi/A2", True),
        ("MASS/epil/y", True),
        ("AER/Affairs/age", False),
        ("AER/CPS1985/age", False),
        ("datasets/airquality/Temp", False),
        ("ggplot2/mpg/year", False),
        ("ggplot2/diamonds/price", False),
        ("palmerpenguins/penguins/flipper_length_mm", False),
    ],
)
def test_counts_and_scales_are_told_from_measurements(name, expected):
    assert fit(column(name)).discrete is expected


def test_signed_scales_and_codes_are_discrete_but_temperatures_are_not():
    assert fit(RATINGS - 3).discrete
    assert fit(np.r_[COUNTS, [-9] * 9]).discrete
    assert not fit(np.random.default_rng(0).normal(2, 6, 300).round()).discrete


def test_refusals():
    with pytest.raises(sd.ShapedensError, match="discrete=True"):
        fit(COUNTS, discrete=False).pmf(1)
    with pytest.raises(sd.ShapedensError, match="whole number"):
        fit(COUNTS, sd.Unimodal(mode=2.5))
    with pytest.raises(sd.ShapedensError, match="or a half"):
        fit(COUNTS, sd.Symmetric(2.7))
    amounts = fit(np.r_[np.zeros(30), np.random.default_rng(0).lognormal(size=70)])
    assert amounts.pmf([-1, 0, 1]).tolist() == pytest.approx([0, 0.3, 0])


@pytest.mark.parametrize("name", ["Poisson(3)", "geometric(0.4)", "scale 8 17 35 28 12", "scale 4 9 22 38 27"])
def test_smoothing_beats_the_raw_frequencies(name):
    rng = np.random.default_rng(0)
    assert designs.error_ratio(designs.HELD_OUT[name], 50, 100, rng)[0] < 0.7
    assert designs.error_ratio(designs.HELD_OUT[name], 5000, 100, rng)[0] <= 1


@pytest.mark.parametrize("chances", [designs.poisson(2), designs.scale(1, 1, 1, 1, 1), *designs.LONG.values()])
def test_bands_and_the_modes_interval_cover_and_the_test_holds_its_level(chances):
    rng = np.random.default_rng(0)
    fits = [designs.fit(x) for x in designs.samples(chances, 200, 100, rng)]
    assert np.mean([designs.band_covers(found, chances).all() for found in fits]) >= 0.92
    assert np.mean([designs.holds_a_mode(found, chances, rng) for found in fits[:10]]) >= 0.9
    assert np.mean([found.unimodality_test(n_boot=99, rng=rng).pvalue <= 0.05 for found in fits]) <= 0.08


def test_a_pointwise_band_is_clopper_and_pearsons():
    band = fit(RATINGS, "none").confidence_band(kind="pointwise", at=[2, 2.5])
    exact = stats.binomtest(int(np.sum(RATINGS == 2)), 300).proportion_ci()
    assert (band.lower.tolist(), band.upper.tolist()) == (pytest.approx([exact.low, 0]), pytest.approx([exact.high, 0]))
    weighted = fit(RATINGS, "none", weights=np.tile([1, 9], 150)).confidence_band(kind="pointwise", at=2)
    assert weighted.upper - weighted.lower > 1.15 * (exact.high - exact.low)


def test_two_peaks_are_found_with_no_word_of_rounding():
    x = drawn(designs.scale(30, 15, 10, 15, 30), 500)
    test, count = sd.unimodality_test(x, rng=0), sd.count_modes(x, max_modes=3, rng=0)
    assert (test.pvalue, test.notes, count.modes, count.notes) == (0.001, (), 2, ())
    assert "rounding" in sd.unimodality_test(x, discrete=False, n_boot=9).notes[0]
    assert fit(x).confidence_band().contradicted
    table = fit(x, "bimodal").mode_table()
    assert (table["place"].tolist(), table["share"].sum()) == ([1, 5], pytest.approx(1))
    assert fit(VISITS).mode_interval(rng=0) == (0, 0)


def test_the_risk_of_the_raw_frequencies_is_the_multinomials():
    found = fit(COUNTS).compare_mise(stats.poisson(3), n_sim=150, rng=0)
    assert found.best_kde == pytest.approx((1 - np.sum(designs.poisson(3) ** 2)) / 300, rel=0.15)
    assert found.constrained < 0.5 * found.best_kde
    assert FITS["bell"]().compare_mise(n_sim=5, rng=0).cv_difference is not None


def test_plots_draw_bars_and_words_say_so(tmp_path):
    found, ax = fit(RATINGS), Figure().subplots()
    found.plot(ax=ax, band=True)
    bars = {round(bar.get_center()[0]): bar.get_height() for bar in ax.patches}
    assert bars == pytest.approx({k: found.pmf(k) for k in range(1, 6)})
    assert ax.get_ylabel() == "Probability"
    groups = fit(pd.DataFrame({"y": np.r_[COUNTS, RATINGS], "g": np.repeat(["a", "b"], 300)}), formula="y ~ g")
    assert len(groups.plot(ax=Figure().subplots()).containers) == 2
    for result in (found, groups):
        result.report(tmp_path / "r.html")
        for text in (" ".join(str(result.summary()).split()), (tmp_path / "r.html").read_text(encoding="utf-8")):
            assert "discrete=False" in text
            assert " KDE" not in text
    assert f"The median is {np.median(RATINGS):.0f}," in str(found.summary())


def test_a_fit_whose_newton_steps_are_cut_short_says_so(monkeypatch):
    from shapedens.tuning import log_probabilities

    counts = np.random.default_rng(0).poisson(3, 200)
    assert sd.fit_shape_constrained(counts).converged
    for name in "_path", "_maximise":
        monkeypatch.setattr(log_probabilities, name, getattr(log_probabilities, name).py_func)
    monkeypatch.setattr(log_probabilities, "_MOST_ITERATIONS", 1)
    with pytest.warns(sd.ShapedensWarning, match="converge"):
        assert not sd.fit_shape_constrained(counts).converged
