import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from shapedens import datasets, select_bandwidth
from shapedens.base.errors import ShapedensError
from shapedens.data.sample import Sample
from shapedens.densities.kernel import KernelDensity
from shapedens.tuning.pair_sums import PairSums
from shapedens.tuning.rules import as_rule, choose_bandwidth

R_VALUES = json.loads((Path(__file__).parents[1] / "reference" / "r-values.json").read_text())
RULES = ["SJ", "ucv", "nrd0", "nrd", "normal", None]
Z = stats.norm.ppf((np.arange(200) + 0.5) / 200)
RIVERS = datasets.load("rivers")["miles"].to_numpy(float)


def width(values, rule, weights=None):
    return choose_bandwidth(
        Sample.of(np.array(values, float), None if weights is None else weights / weights.mean()), rule
    ).value


@pytest.mark.parametrize("column", R_VALUES)
@pytest.mark.parametrize("rule", ["SJ", "ucv", "nrd0", "nrd"])
def test_rules_match_r(column, rule):
    dataset, name = column.split(".")
    chosen = select_bandwidth(datasets.load(dataset)[name], rule)
    assert chosen == pytest.approx(R_VALUES[column][rule], rel=2e-4)


def test_the_normal_scale_rule_is_the_papers():
    assert width(datasets.load("wolters_illustration")["x"], "normal") / 2 == pytest.approx(0.264, abs=5e-4)


@pytest.mark.parametrize("family", [stats.norm, stats.cauchy, stats.pareto(0.5)])
def test_weighted_sheather_jones_matches_the_sums_over_all_pairs(family):
    rng = np.random.default_rng(1)
    x, w = family.rvs(size=500, random_state=rng), rng.exponential(size=500)
    p, n, scale = w / w.sum(), w.sum() ** 2 / (w @ w), PairSums(Sample.of(x, w / w.mean())).unit

    def functional(order, g):
        u = (x[:, None] - x) / g
        kernel = np.polynomial.HermiteE.basis(order)(u) * stats.norm.pdf(u)
        return abs(p @ kernel @ p) * n / (n - 1) / g ** (order + 1)

    ratio = functional(4, 1.24 * scale * n ** (-1 / 7)) / functional(6, 1.23 * scale * n ** (-1 / 9))

    def excess(h):
        return (2 * np.sqrt(np.pi) * n * functional(4, 1.357 * (ratio * h**5) ** (1 / 7))) ** -0.2 - h

    expected = optimize.brentq(excess, scale / 100, scale, xtol=1e-12)
    assert width(x, "SJ", w / w.mean()) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-9), (0, 1e6), (1.7e9, 1), (0, -1), (0, 1e-200), (0, 1e200)])
def test_rules_follow_the_units_and_ignore_the_order(rule, weighted, shift, scale):
    rng = np.random.default_rng(2)
    x = np.r_[RIVERS, np.round(rng.lognormal(6, 1, 400))]
    weights, order = rng.exponential(size=len(x)), rng.permutation(len(x))
    expected = abs(scale) * width(x, rule, weights if weighted else None)
    moved = width(shift + scale * x[order], rule, weights[order] if weighted else None)
    assert moved == pytest.approx(expected, rel=1e-6 if rule == "ucv" else 1e-10, abs=0)


@pytest.mark.parametrize("rule", RULES)
def test_equal_weights_change_nothing(rule):
    assert width(RIVERS, rule, np.ones(len(RIVERS))) == pytest.approx(width(RIVERS, rule), rel=1e-6)


@pytest.mark.parametrize("rule", RULES)
def test_points_of_negligible_weight_count_for_nothing(rule):
    weights = np.r_[np.ones(len(RIVERS)), np.full(50, 1e-12)]
    padded = np.r_[RIVERS, 4000 + np.arange(50)]
    assert width(padded, rule, weights / weights.mean()) == pytest.approx(width(RIVERS, rule), rel=1e-5)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("values", [[0] * 9 + [3, 8], [0, 1], [0, 0, 1], [1, 2, 4, 7, 8, 9, 15]])
def test_tiny_and_tied_samples_get_a_bandwidth_of_their_own_size(rule, values):
    assert 0.01 < width(values, rule) / np.ptp(values) < 1


@pytest.mark.parametrize("rule", ["SJ", "ucv", "nrd0", "nrd", None])
@pytest.mark.parametrize("outlier", [1e5, 1e12, -1e12])
def test_one_outlier_changes_little(rule, outlier):
    assert width(np.r_[Z, outlier], rule) == pytest.approx(width(Z, rule), rel=0.35 if rule == "ucv" else 0.1)


@pytest.mark.parametrize("rule", ["SJ", "ucv", None])
def test_rounding_is_not_resolved_and_a_note_says_so(rule):
    x = np.round(2 * np.random.default_rng(3).normal(size=10_000)) / 2
    chosen = choose_bandwidth(Sample.of(x), rule)
    assert len(KernelDensity(x, chosen.value).modes) == 1
    assert "steps of 0.5" in chosen.notes[0]
    assert not choose_bandwidth(Sample.of(RIVERS), rule).notes


def test_a_formula_is_kept_on_rounded_data_with_a_note():
    x = np.round(2 * np.random.default_rng(3).normal(size=10_000)) / 2
    chosen = choose_bandwidth(Sample.of(x), "nrd0")
    assert chosen.value == pytest.approx(0.9 * stats.iqr(x) / 1.34 * 10_000**-0.2)
    assert "ripples" in chosen.notes[0]


def test_adjust_multiplies_a_rule_or_a_number():
    assert choose_bandwidth(Sample.of(RIVERS), "SJ", 2.0).value == 2 * width(RIVERS, "SJ")
    assert choose_bandwidth(Sample.of(RIVERS), as_rule(3), 2.0).value == 6


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: as_rule("nrd1"), "Did you mean"),
        (lambda: as_rule(0), "positive"),
        (lambda: as_rule(True), "positive"),
        (lambda: width([0.1] * 7, "SJ"), "two different values"),
        (lambda: select_bandwidth(RIVERS, 2.0), "rule must be one of"),
        (lambda: select_bandwidth(datasets.load("faithful"), "SJ"), "one column"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ShapedensError, match=words):
        call()
