"""A report answers what was asked, first, and says when the answer lies beyond the data."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import shapedens as sd
from shapedens.command import main
from shapedens.report.wording import p_is, tick_labels

FLOODS = pd.DataFrame({"flow": np.round(np.random.default_rng(3).gumbel(150, 45, 35), 1)})
NUMBER = r"(-?[\d,.]*\d)"


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", markup)).split())


def findings(path):
    section = re.search(r'(?s)<section id="findings".*?</section>', path.read_text(encoding="utf-8"))[0]
    return [text_of(item) for item in re.findall(r"(?s)<li.*?</li>", section)]


def numbers(pattern, text):
    return [float(each.replace(",", "")) for each in re.search(pattern.replace("#", NUMBER), text).groups()]


def test_a_quantile_beyond_the_data_comes_first_and_is_an_extrapolation_everywhere(tmp_path):
    fit = sd.fit_shape_constrained(FLOODS)
    page = fit.report(tmp_path / "a.html", quantiles=[0.999], sections="answers")
    first, caution, *_ = findings(page)
    assert numbers(r"^The 99.9% quantile is #", first) == pytest.approx([fit.ppf(0.999)], abs=0.5)
    assert "extrapolation" in first
    assert numbers("35 values run only from # to #", caution) == pytest.approx(FLOODS["flow"].agg(["min", "max"]))
    text = text_of(page.read_text(encoding="utf-8"))
    assert re.search(r"Table 1.* 99.9% quantile [^A-Z]*extrapolation", text)
    assert "Technical details" not in text
    assert "99% quantile (extrapolation)" in str(fit.summary())


def test_conf_int_calls_an_extrapolation_only_what_lies_beyond_the_data():
    top = FLOODS["flow"].max()
    table = sd.fit_shape_constrained(FLOODS).conf_int(quantile=[0.01, 0.5, 0.9, 0.99], exceedance=[top - 5, top + 5])
    assert table["note"].str.contains("extrapolation").tolist() == [True, False, False, True, False, True]


@pytest.mark.parametrize(
    ("asked", "opening", "factor"),
    [
        ({"exceedance": 1000}, "The share above 1,000 is #%", 100),
        ({"shortfall": 0.8}, "The mean of the top 20% is #", 1),
        ({"restricted_mean": 800}, "The mean restricted to 800 is #", 1),
        ({"gini": True}, "The Gini index is #", 1),
    ],
)
def test_each_figure_leads_with_the_numbers_of_conf_int(asked, opening, factor, tmp_path):
    fit = sd.fit_shape_constrained(sd.datasets.load("rivers"))
    row = fit.conf_int(**asked, rng=0).iloc[0]
    first = findings(fit.report(tmp_path / "a.html", sections="findings", **asked))[0]
    found = numbers(f"^{opening} \\(95% confidence interval #%? to #", first)
    assert found == pytest.approx(list(factor * row[["estimate", "lower", "upper"]]), rel=0.01)


def test_the_command_takes_the_figures_and_gives_the_difference_between_groups(tmp_path):
    sd.datasets.load("lung").to_csv(data := tmp_path / "lung.csv", index=False)
    options = ["-f", "Surv(days, died) ~ sex", "--restricted-mean", "365", "--sections", "answers"]
    assert main(["report", str(data), "-o", str(tmp_path / "a.html"), *options]) == 0
    fits = sd.fit_shape_constrained(sd.datasets.load("lung"), formula=options[1])
    means = [fit.expect(lambda days: min(days, 365)) for fit in fits.values()]
    found = numbers(
        r"^The mean restricted to 365 is # .* and # \(.* The difference.* is # ", findings(tmp_path / "a.html")[0]
    )
    assert found == pytest.approx([*means, means[1] - means[0]], abs=0.51)


@pytest.mark.parametrize(("name", "entry", "exit"), [("lung", None, "days"), ("channing", "entry", "exit")])
def test_the_numbers_at_risk_are_the_tables_own(name, entry, exit, tmp_path):
    table = sd.datasets.load(name)
    table = table[table[entry] < table[exit]] if entry else table
    fit = sd.fit_shape_constrained(table, formula=f"Surv({entry + ', ' if entry else ''}{exit}, died)")
    text = text_of(fit.report(tmp_path / "a.html", sections="estimate").read_text(encoding="utf-8"))
    header, row = re.search(r"Events Censored ((?:At \S+ )+)All ([\d ]+)", text).groups()
    times = [float(time.replace(",", "")) for time in re.findall(r"At (\S+)", header)]
    at_risk = [np.sum((table[exit] >= time) & (table[entry] < time if entry else True)) for time in times]
    events = table["died"].sum()
    assert len(times) > 2
    assert list(map(int, row.split()))[: 2 + len(times)] == [events, len(table) - events, *at_risk]


def test_no_p_value_is_one_and_no_axis_needs_a_factor():
    assert [p_is(1.0), p_is(0.9996), p_is(0.5), p_is(0.0)] == ["p > 0.99", "p > 0.99", "p = 0.500", "p < 0.00001"]
    assert tick_labels([0, 2e-5, 4e-5]) == ["0", "0.00002", "0.00004"]
    assert tick_labels([-5000, 0, 5000, 10_000]) == ["-5,000", "0", "5,000", "10,000"]
    assert tick_labels([1990, 2000, 2010]) == ["1990", "2000", "2010"]
