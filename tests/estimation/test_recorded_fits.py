"""Fits to data as they were recorded."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import shapedens as sd
from shapedens.command import main
from tests.recordings import CENSORINGS, bracketed, heaped, right_censored

fit = sd.fit_shape_constrained
LUNG, CHESTS = sd.datasets.load("lung"), sd.datasets.load("chests")
QUARTILES = np.array([0.25, 0.5, 0.75])
GAMMA = stats.gamma(3)
RECIPES = [
    {},
    {"constraint": "bell"},
    {"constraint": "bimodal"},
    {"constraint": "none", "bandwidth": "SJ"},
    {"constraint": ["unimodal", sd.Bounded(lower=0)], "bandwidth": 0.4},
    {"method": "reweight"},
    {"method": "adjusted", "bandwidth": "shape"},
    {"transform": "log"},
]


def zero_inflated():
    return np.r_[np.zeros(700), np.random.default_rng(0).lognormal(5, 1, 300)].round(2)


@pytest.mark.parametrize("recipe", [{}, {"transform": "log"}, {"bandwidth": "SJ"}, {"constraint": "log-concave"}])
def test_zeros_are_an_atom_and_the_rest_is_fitted_as_if_alone(recipe):
    x = zero_inflated()
    whole, alone, t = fit(x, **recipe), fit(x[700:], **recipe), np.array([1, 50, 400, 3000])
    assert whole.atoms.to_dict() == pytest.approx({0: 0.7})
    assert whole.bandwidth == alone.bandwidth
    np.testing.assert_allclose(whole.pdf(t), 0.3 * alone.pdf(t))
    np.testing.assert_allclose(whole.cdf(t), 0.7 + 0.3 * alone.cdf(t))
    assert whole.mean() == pytest.approx(0.3 * alone.mean())
    assert whole.loglik == pytest.approx(700 * np.log(0.7) + 300 * np.log(0.3) + alone.loglik)
    if whole.sharpened is not None:
        np.testing.assert_array_equal(whole.sharpened, np.r_[x[:700], alone.sharpened])


@pytest.mark.parametrize("bounds", [sd.Bounded(lower=-100), sd.Bounded(-3.5, 3.5)])
def test_every_verb_includes_the_atoms(bounds):
    x = np.r_[np.random.default_rng(0).normal(size=140), np.repeat([-20, 0.5, 9], [20, 30, 10])]
    model = fit(x, ["unimodal", bounds], atoms=[-20, 0.5, 9])
    q = np.linspace(0.001, 0.999, 500)
    places = model.ppf(q)
    assert (model.cdf(places) >= q - 1e-9).all()
    assert (model.cdf(places - 1e-6) < q).all()
    np.testing.assert_allclose(model.isf(1 - q), places, atol=1e-7)
    np.testing.assert_allclose(model.sf(places), 1 - model.cdf(places), atol=1e-12)
    draws = model.rvs(40_000, rng=0)
    assert [np.mean(draws == atom) for atom in model.atoms.index] == pytest.approx([0.1, 0.15, 0.05], abs=0.006)
    square = integrate.quad(lambda t: t * t * model.pdf(t), -8, 8, points=[-3.5, 3.5])[0] + 40 + 0.15 / 4 + 4.05
    assert model.var() + model.mean() ** 2 == pytest.approx(square) == model.expect(np.square)
    region = model.hdr(0.8)
    assert (region[0], region[-1]) == ((-20, -20), (9, 9))
    assert sum(model.cdf(high) - model.cdf(low - 1e-9) for low, high in region) == pytest.approx(0.8)


@pytest.mark.parametrize("constraint", ["unimodal", "bimodal"])
def test_two_point_masses_are_just_that(constraint):
    model = fit(np.repeat([0.0, 100.0], 500), constraint)
    assert model.atoms.to_dict() == {0: 0.5, 100: 0.5}
    assert (model.pdf(50), model.cdf(50), model.mean(), model.std(), len(model.modes)) == (0, 0.5, 50, 50, 0)
    assert "just two point masses" in " ".join(str(model.summary()).split())
    with pytest.raises(sd.ShapedensError, match="point masses"):
        model.unimodality_test()


def test_a_summary_names_codes_and_offers_them_as_no_peak():
    rng = np.random.default_rng(0)
    incomes = np.where(rng.random(2000) < 0.2, 0, rng.lognormal(10.5, 0.7, 2000).clip(max=150_000)).round()
    coded = np.r_[np.full(50, -999), rng.normal(40, 5, 450)]
    for values, words in ((incomes, "That is censoring"), (coded, "--na=-999")):
        model = fit(values)
        assert words in " ".join(str(model.summary()).split())
        assert model.unimodality_test(rng=0).pvalue > 0.05


def test_the_chests_are_5738_men():
    model = fit(CHESTS, counts="men")
    assert (model.nobs, round(model.mean(), 2), round(model.std(), 2)) == (5738, 39.83, 2.05)
    assert "counts" in str(fit(CHESTS, weights="men").summary())
    assert sd.select_bandwidth(CHESTS, "nrd0", counts="men") == sd.select_bandwidth(
        CHESTS.inches.repeat(CHESTS.men), "nrd0"
    )


@pytest.mark.parametrize(
    "recipe", [*RECIPES, {"constraint": "symmetric"}, {"constraint": "smooth"}, {"constraint": "lipschitz"}]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_counts_give_the_repeated_rows_fit(recipe, weighted):
    rng = np.random.default_rng(1)
    x, counts = GAMMA.rvs(40, random_state=rng), rng.integers(0, 5, 40)
    weights = rng.uniform(1, 2, 40) if weighted else np.ones(40)
    table, rows = (
        fit(x, counts=counts, weights=weights, **recipe),
        fit(x.repeat(counts), weights=weights.repeat(counts), **recipe),
    )
    np.testing.assert_allclose(table.pdf(x), rows.pdf(x), rtol=1e-6, atol=1e-8)
    assert table.loglik == pytest.approx(rows.loglik)
    means = rows.to_frame().groupby("x").mean()
    frame = table.to_frame().set_index("x").sort_index()
    if "kernel_weight" in frame:
        means["kernel_weight"] *= frame["count"]
    np.testing.assert_allclose(frame[means.columns], means, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("shares", [{}, {5: 0.3}])
def test_so_do_counts_too_many_to_write_out(shares):
    rng = np.random.default_rng(0)
    x = heaped(10 * GAMMA.rvs(100_000, random_state=rng), rng, shares)
    values, counts = np.unique(x, return_counts=True)
    np.testing.assert_allclose(fit(values, counts=counts).pdf(values), fit(x).pdf(values), rtol=1e-6)


def test_a_billion_in_brackets_are_matched_closely():
    edges = np.array([0, 1, 1.5, 2, 3, 4, 6, 9, np.inf])
    model = fit(pd.IntervalIndex.from_breaks(edges), counts=(1e9 * np.diff(GAMMA.cdf(edges))).round())
    assert len(model.estimate.working.sample) <= 1000
    t = np.linspace(0.5, 9, 50)
    np.testing.assert_allclose(model.cdf(t), GAMMA.cdf(t), atol=0.004)


def test_heaps_leave_the_estimate_as_it_was():
    rng = np.random.default_rng(0)
    x, t = rng.normal(75, 12, 5000), np.linspace(40, 110, 141)
    model = fit(heaped(x, rng, {5: 0.3, 10: 0.3}), "none")
    np.testing.assert_allclose(model.pdf(t), fit(x, "none").pdf(t), atol=0.0012)
    assert not model.to_frame()["shift"].any()


def test_an_edge_among_spread_points_shuts_no_row_out():
    assert np.isfinite(fit(sd.datasets.load("danish")["loss"]).loglik)


def test_one_fixed_width_takes_heaped_values_as_they_are():
    rng = np.random.default_rng(0)
    x = heaped(rng.normal(75, 12, 500), rng, {5: 0.3})
    assert fit(x, "none", bandwidth=1).pdf(75) == pytest.approx(stats.norm.pdf(x, 75).mean())


def test_lung_cancer_has_kaplan_and_meiers_quartiles():
    model = fit(LUNG, formula="Surv(days, died)")
    np.testing.assert_allclose(model.ppf(QUARTILES), [170, 310, 550], rtol=0.1)
    died = LUNG.died == 1
    assert model.loglik == pytest.approx(model.logpdf(LUNG.days[died]).sum() + np.log(model.sf(LUNG.days[~died])).sum())
    by_sex = fit(LUNG, formula="Surv(days, died) ~ sex")
    assert [by_sex[sex].median() for sex in ("male", "female")] == pytest.approx([270, 426], rel=0.1)


@pytest.mark.parametrize("kind", CENSORINGS)
@pytest.mark.parametrize("recipe", RECIPES)
def test_every_kernel_recipe_takes_every_censoring(kind, recipe):
    model = fit(CENSORINGS[kind](GAMMA, 500, np.random.default_rng(0)), **recipe)
    np.testing.assert_allclose(model.cdf(GAMMA.ppf(QUARTILES)), QUARTILES, atol=0.06)
    assert np.isfinite(model.loglik)
    assert len(model.to_frame()) == 500


@pytest.mark.parametrize("kind", CENSORINGS)
def test_a_censored_fit_follows_units_and_ignores_order(kind):
    rng = np.random.default_rng(0)
    data, order = CENSORINGS[kind](GAMMA, 200, rng), rng.permutation(200)
    other = sd.Surv(1e6 * data.low[order], 1e6 * data.high[order], "interval2")
    np.testing.assert_allclose(fit(other).ppf(QUARTILES), 1e6 * fit(data).ppf(QUARTILES), rtol=1e-5)


def test_censored_rows_with_counts_are_repeated_rows():
    data, counts = right_censored(GAMMA, 100, np.random.default_rng(0)), np.arange(100) % 3
    repeated = sd.Surv(data.low.repeat(counts), data.high.repeat(counts), "interval2")
    np.testing.assert_allclose(fit(data, counts=counts).ppf(QUARTILES), fit(repeated).ppf(QUARTILES), rtol=1e-6)


def test_times_are_not_negative_and_next_to_nothing_exceeds_a_top_code():
    assert [one.support()[0] for one in fit(LUNG, formula="Surv(days, died) ~ sex").values()] == [0, 0]
    assert fit(LUNG, ["unimodal", sd.Bounded(lower=-500)], formula="Surv(days, died)").support()[0] >= -500
    capped = fit(GAMMA.rvs(1000, random_state=0).clip(max=6))
    assert capped.sf(6) < 0.1 / 1000
    assert capped.ppf(0.999) == 6


def test_an_edge_found_below_zero_is_moved_to_zero():
    for seed in range(40):
        assert fit(right_censored(stats.expon(), 500, np.random.default_rng(seed))).support()[0] >= 0


def test_censored_rows_are_shared_between_an_atom_and_the_rest():
    rng = np.random.default_rng(0)
    x, followed = np.where(rng.random(3000) < 0.4, 2, GAMMA.rvs(3000, random_state=rng)), rng.exponential(4, 3000)
    model, t = fit(sd.Surv(np.minimum(x, followed), x <= followed)), np.array([1, 1.9, 2, 3, 5])
    np.testing.assert_allclose(model.cdf(t), 0.6 * GAMMA.cdf(t) + 0.4 * (t >= 2), atol=0.02)


def test_brackets_keep_two_modes_apart():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000) + 5 * rng.integers(2, size=2000)
    assert fit(pd.cut(x, [-9, -1, 0.5, 1.5, 3.5, 4.5, 6, 14]), "none").modes == pytest.approx([0, 5], abs=0.5)


def test_rows_that_must_stay_do_so():
    data = bracketed(GAMMA, 300, np.random.default_rng(0))
    stays = data.high < 3
    shifts = fit(data, sd.Unimodal(2.5), movable=~stays, bandwidth=0.5).to_frame()["shift"]
    assert shifts.any()
    assert not shifts[stays].any()


@pytest.mark.parametrize("constraint", ["lipschitz", "decreasing", "log-concave", "smooth"])
def test_likelihood_estimators_refuse_censoring_by_name(constraint):
    with pytest.raises(sd.ShapedensError, match=r"method '.+does not take censored values"):
        fit(LUNG, constraint, formula="Surv(days, died)")


def test_the_command_takes_counts_atoms_and_limits(tmp_path, capsys):
    path = tmp_path / "lead.csv"
    path.write_text("lead,n\n0,30\n<0.9,25\n1.1,14\n1.6,12\n2.3,9\n3.1,6\n4.4,3\n7.2,1\n", encoding="utf-8")
    assert main(["fit", str(path), "--counts", "n", "--atoms", "0"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "30% at 0" in printed
    assert "Of the 100 values, 25 are known only" in printed


@pytest.mark.parametrize(("n", "seed"), [(30, 79), (15, 375), (15, 140), (15, 335)])
def test_values_known_only_as_below_or_above_a_limit_stay_near_the_limits(n, seed):
    x, limits = np.random.default_rng(seed).gamma(2, 10, (2, n))
    below = x <= limits
    result = fit(sd.Surv(np.where(below, -np.inf, limits), np.where(below, limits, np.inf), type="interval2"))
    assert result.median() == pytest.approx(stats.gamma(2, scale=10).median(), rel=0.4)
    assert result.ppf(0.999) < 10 * limits.max()
