import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapedens as sd
from shapedens.base.notes import Topic
from shapedens.report.settings import Settings
from shapedens.report.subject import Subject
from shapedens.report.tables import as_latex
from shapedens.report.wording import Ruler, number, p_value, percent

RIVERS = sd.datasets.load("rivers")["miles"]
Z = stats.norm.ppf((np.arange(200) + 0.5) / 200)
NAMES = ["<b>a & b</b>", "$x_1$", "50%", "_id", "Größe"]


def cautions(result):
    return [finding for finding in result.summary().findings if finding.caution]


def follow(finding, data):
    return eval(finding.call, {"sd": sd, "data": data})


def test_the_tables_hold_the_figures_of_the_fit_the_kde_and_the_sample():
    fit = sd.fit_shape_constrained(RIVERS, bandwidth=60)
    summary = fit.summary()
    facts = dict(summary.tables[0].rows)
    assert facts["Points moved"] == f"{np.sum(np.abs(fit.sharpened - RIVERS) > 0.6)} of 141"
    assert facts["Test of unimodality"].startswith(f"p = {fit.unimodality_test(rng=0).pvalue:.3f}")
    rows = {label: [float(cell.replace(",", "")) for cell in cells] for label, *cells in summary.tables[1].rows}
    spreads = [np.sqrt(fit.sharpened.var(ddof=0) + 3600), np.sqrt(RIVERS.var(ddof=0) + 3600), RIVERS.std()]
    assert rows["Standard deviation"] == pytest.approx(spreads, abs=0.5)
    assert rows["Skewness"][2] == pytest.approx(stats.skew(RIVERS), abs=0.01)
    quantiles = [fit.ppf(0.99), fit.unsharpened.ppf(0.99), RIVERS.quantile(0.99)]
    assert rows["99% quantile"] == pytest.approx(quantiles, abs=0.5)
    assert str(summary) == str(sd.fit_shape_constrained(RIVERS, bandwidth=60).summary())


def test_weights_reach_the_sample_column():
    fit = sd.fit_shape_constrained(Z, weights=np.exp(Z / 2))  # tilts N(0, 1) to N(0.5, 1)
    rows = {label: float(cells[2]) for label, *cells in fit.summary().tables[1].rows}
    assert [rows["Mean"], rows["Median"]] == pytest.approx([0.5, 0.5], abs=0.02)


def test_data_that_suit_the_constraint_get_no_caution():
    assert cautions(sd.fit_shape_constrained(Z)) == []


def test_two_modes_are_said_to_contradict_one_and_the_suggested_call_finds_both():
    eruptions = sd.datasets.load("faithful")["eruptions"]
    first = cautions(sd.fit_shape_constrained(eruptions))[0]
    assert "contradict the constraint" in first.text
    assert follow(first, eruptions).modes == pytest.approx([1.9, 4.45], abs=0.15)


@pytest.mark.parametrize(("constraint", "data"), [("decreasing", Z + 6), ("symmetric", np.exp(np.r_[Z, Z] / 1.2))])
def test_other_shapes_can_be_contradicted_too(constraint, data):
    fit = sd.fit_shape_constrained(data, constraint)
    first = cautions(fit)[0]
    assert "contradict the constraint" in first.text
    assert stats.kstest(data, follow(first, data).cdf).statistic < stats.kstest(data, fit.cdf).statistic / 2


def test_far_moves_come_with_a_call_that_keeps_the_tail():
    fit = sd.fit_shape_constrained(RIVERS, bandwidth="shape")
    [finding] = cautions(fit)
    assert f"draws in {np.sum(np.abs(fit.sharpened - RIVERS) > 3 * fit.bandwidth)} outlying values" in finding.text
    assert follow(finding, RIVERS).sf(3000) > 0.5 / len(RIVERS) > fit.sf(3000)


def said(result):
    return " ".join(finding.text for finding in result.summary().findings)


def test_advice_is_given_once_and_names_the_number_of_peaks_that_the_data_show():
    data = np.r_[Z, Z + 8, Z + 16] - Z[0]
    for constraint in ("unimodal", "bimodal"):
        [advice] = [finding for finding in cautions(sd.fit_shape_constrained(data, constraint)) if finding.call]
        assert "allows 3 peaks" in advice.text
    better = follow(advice, data)
    assert len(better.modes) == 3
    assert "The tests support 3." in said(better)


def test_a_large_p_value_claims_no_single_peak_and_a_filled_gap_is_named():
    text = said(sd.fit_shape_constrained(np.r_[Z[2::5], 7 + Z[12::40] / 2]))
    low, high = map(float, re.search(r"do not show a second peak.*thin between (\S+) and (\S+),", text).groups())
    assert 2 < low < 4.5 < high < 6.5
    assert "thin" not in said(sd.fit_shape_constrained(Z))


def test_point_masses_are_named():
    assert "20% at 0" in said(sd.fit_shape_constrained(np.r_[np.zeros(50), np.exp(Z)]))
    assert "two point masses" in said(sd.fit_shape_constrained(np.repeat([0.0, 100.0], 500)))


def test_nothing_beyond_the_follow_up_is_given_as_measured():
    frame = pd.DataFrame({"t": np.minimum(Z + 5, 4.9), "event": Z + 5 < 4.9})
    summary = sd.fit_shape_constrained(frame, formula="Surv(t, event)").summary()
    rows = {label: cells[0] for label, *cells in summary.tables[1].rows}
    assert (float(rows["25% quantile"]), rows["Median"]) == (pytest.approx(4.33, abs=0.05), "above 4.9")
    assert "Mean" not in rows
    assert "54% above 4.9" in summary.findings[1].text


def test_groups_are_said_to_differ_only_if_they_do():
    def text(shift):
        return said(
            sd.fit_shape_constrained({"y": np.r_[Z, Z + shift], "g": ["a"] * 200 + ["b"] * 200}, formula="y ~ g")
        )

    assert "do not show that the groups differ" in text(0.02)
    assert re.search(r"groups differ.*medians is 1\.00.*higher at every decile", text(1))


def test_mass_below_zero_comes_with_a_call_that_removes_it():
    frame = pd.DataFrame({"y": stats.halfnorm.ppf(stats.norm.cdf(Z)), "g": [1, 2] * 100})
    [finding] = cautions(sd.fit_shape_constrained(frame, formula="y ~ g", bandwidth="SJ"))
    assert "below zero" in finding.text
    assert [fit.cdf(0) for fit in follow(finding, frame).values()] == [0, 0]


def test_holm_adjusts_across_groups_and_can_still_reject_among_many():
    values = np.r_[np.tile(Z[::10], 59), Z[::5], Z[::5] + 20]
    frame = pd.DataFrame({"y": values, "g": np.r_[np.repeat(range(59), 20), [59] * 80]})
    verdicts = sd.fit_shape_constrained(frame, formula="y ~ g")._presenter(Settings()).verdicts
    assert verdicts.rejected == [59]
    assert verdicts.adjusted[59] == pytest.approx(60 * verdicts.tests[59].pvalue)


@pytest.mark.parametrize("name", NAMES)
def test_names_are_shown_as_typed(name):
    frame = pd.DataFrame({name: Z[::5], "g": [name, "b"] * 20})
    summary = sd.fit_shape_constrained(frame, formula=f"`{name}` ~ g").summary()
    assert re.search(f"^{re.escape(name)} +20 ", summary.as_text(), re.MULTILINE)
    assert f"<td>{html.escape(name)}</td>" in summary.as_html()
    assert "<b>" not in summary.as_html()
    assert f"{{{as_latex(name)}}} & {{20}}" in summary.as_latex()
    assert not re.search(r"(?<!\\)[$%_#<>~]", summary.as_latex())


def test_latex_and_terminals_obey_nothing_in_a_name():
    assert as_latex(r"\input{a}--$x_1$ 5% [b]") == r"\textbackslash{}input\{a\}-{}-\$x\_1\$ 5\% {[}b{]}"
    assert "\x1b" not in str(sd.fit_shape_constrained(pd.Series(Z, name="\x1b[2J")).summary())


def test_numbers_keep_the_digits_that_matter():
    assert list(map(number, [53.6349, 0.00012341, 1.23456e12, -0.0])) == [
        "53.63",
        "0.0001234",
        "1,234,560,000,000",
        "0",
    ]
    assert [Ruler(300, 1.7e9)(1.7e9 + 315.94), Ruler(3e-7)(3.1594e-7), Ruler(1)(-1e-9)] == [
        *("1,700,000,315.9", "3.159e-07", "0.000")
    ]
    assert [percent(share) for share in (0.95, 0.99999, 0.012, 0.5)] == ["95%", "99.999%", "1.2%", "50%"]
    assert [p_value(0.001), p_value(0.00005)] == ["0.001", "0.00005"]


def test_the_pair_that_differs_is_named_when_the_first_group_lies_between():
    frame = pd.DataFrame({"y": np.r_[Z[5::10], Z[5::10] - 0.6, Z[5::10] + 0.6], "g": np.repeat(list("abc"), 20)})
    assert "clearest difference is between b and c" in said(sd.fit_shape_constrained(frame, formula="y ~ g"))


def test_with_no_shape_nothing_is_said_to_be_imposed(tmp_path):
    page = sd.fit_shape_constrained(Z, "none").report(tmp_path / "a.html", sections=["sharpening", "method"])
    assert not re.search("sharpened data|shifts observations|assumed to be", page.read_text(encoding="utf-8"))


def test_the_zigzags_of_an_estimate_are_not_listed_as_peaks():
    fit = sd.fit_shape_constrained(np.random.default_rng(0).gamma(3, 2, 150), sd.Lipschitz(kappa=0.6))
    assert (
        f"is highest at {fit.mode:.2f}, and the estimate has {len(fit.modes)} peaks" in fit.summary().findings[0].text
    )


def test_point_masses_alone_are_not_spoken_of_as_a_curve(tmp_path):
    page = sd.fit_shape_constrained(np.repeat([0, 100], 50)).report(tmp_path / "a.html", sections=["estimate"])
    assert not re.search("density is high|smooth curve|logarithmic", page.read_text())
    table = pd.DataFrame({"y": np.r_[Z, np.repeat([0, 1], 20)], "g": np.repeat(["a", "b"], [200, 40])})
    assert len(sd.fit_shape_constrained(table, formula="y ~ g").plot(band=True).collections) > 0


def test_each_open_end_gets_its_note(tmp_path):
    fit = sd.fit_shape_constrained([1.2, 3.4, 3.9, 5.1])
    page = fit.report(tmp_path / "a.html", sections=["estimate"]).read_text()
    assert re.findall(r"For the (\d+)% quantile: ", page) == ["5", "25", "75", "95"]


def test_notes_are_merged_by_their_class_and_never_by_their_wording():
    subject = Subject(None, [None] * 8, list("abcdefgh"), ("g",))
    assert subject.merged([["Shared.", Topic.TIES.note(words)] for words in ["Few ties.", "Many."] * 4], "Band") == [
        "Band: Shared.",
        "Band: Few ties. (The figures are for group a; likewise for b, c, d, e, f, g and h.)",
    ]
    assert subject.merged([f"{min(j, 6)} ties."] for j in range(8)) == [
        "6 ties. (Groups g and h.)",
        *(f"{j} ties. (Group {key}.)" for j, key in enumerate("abcd")),
        "There is more to note where g is e or f; see a group's own report.",
    ]
    own = [Topic.TIES.note(f"{j} ties.") for j in range(8)]
    assert Subject(None, [None]).merged([own]) == own
