import datetime
import decimal
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapedens as sd
from shapedens.command import main
from shapedens.storage import document
from shapedens.storage.parts import PARTS
from tests.saved_results import FOLDER, KINDS, density, numbers, saved, table

ON_A_LATTICE = ("fixed-bandwidth", "reflected", "count-fixed")


def assert_same(found, expected, rtol):
    assert list(found) == list(expected)
    for verb in expected:
        np.testing.assert_allclose(found[verb], expected[verb], rtol=rtol, atol=rtol * 1e-3, err_msg=verb)


@pytest.mark.parametrize("name", KINDS)
def test_a_loaded_result_gives_the_originals_numbers_and_plots(name, tmp_path):
    result = KINDS[name](table(120, seed=1))
    loaded = sd.load(saved(result, tmp_path / "a.json"))
    assert isinstance(loaded, type(result))
    assert_same(numbers(loaded), numbers(result), 1e-8 * (name in ON_A_LATTICE))
    assert saved(loaded, tmp_path / "b.json").read_bytes() == (tmp_path / "a.json").read_bytes()
    if isinstance(result, sd.Fit):
        assert (loaded.constraint, loaded.kappa, loaded.discrete) == (result.constraint, result.kappa, result.discrete)
        assert np.array_equal(loaded.bandwidth, result.bandwidth)
    for ax in np.ravel(loaded.plot()):
        assert ax.lines or ax.collections
        ax.figure.draw_without_rendering()
    plt.close("all")


@pytest.mark.parametrize("name", KINDS)
def test_a_file_from_the_first_release_of_the_format_still_gives_its_numbers(name):
    expected = json.loads((FOLDER / f"{name}.numbers").read_text())
    assert_same(numbers(sd.load(FOLDER / f"{name}.json")), expected, 1e-8)


def test_those_files_hold_every_part_of_a_result():
    used = {name for path in FOLDER.glob("*.json") for name in re.findall(r'"part":"(.*?)"', path.read_text())}
    assert set(PARTS) - used == {"timestamp", "duration", "period", "date", "time", "decimal"}  # keys, tested below


def test_another_process_gives_the_same_bits(tmp_path):
    results = {name: KINDS[name](table(seed=2)) for name in ("default", "count", "joint", "curve", "charts")}
    paths = [str(result.save(tmp_path / f"{name}.json")) for name, result in results.items()]
    code = f"from tests.saved_results import *; print(json.dumps([numbers(sd.load(path)) for path in {paths!r}]))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    for found, result in zip(json.loads(printed), results.values(), strict=True):
        assert_same(found, numbers(result), 0)


DAYS = pd.date_range("2020-03-28", periods=2, tz="Europe/Oslo")
KEYS = [
    [True, False], [-1, 10**12], ["$a$", "東京"], pd.Categorical([0.5, np.inf]), DAYS, DAYS.tz_localize(None),
    DAYS.date, pd.to_timedelta([1, 90], "min"), pd.period_range("2020-11", periods=2, freq="Q"),
    [datetime.time(9), datetime.time(17)], pd.cut([1, 5], [-np.inf, 2, np.inf]),
    [decimal.Decimal("1.10"), decimal.Decimal(2)],
]  # fmt: skip


@pytest.mark.parametrize("keys", KEYS, ids=lambda keys: str(keys[0]))
def test_groups_keep_their_keys(keys, tmp_path):
    fits = sd.fit_shape_constrained(table().assign(g=pd.Series(keys).take([0, 1] * 40).array), formula="y ~ g")
    loaded = sd.load(fits.save(tmp_path / "a.json"))
    assert [(key, str(key)) for key in loaded] == [(key, str(key)) for key in fits]
    assert [loaded[key].median() for key in fits] == [fit.median() for fit in fits.values()]


@pytest.mark.parametrize("name", ["default", "log", "fixed-bandwidth", "reflected", "censored", "joint", "charts"])
def test_the_file_holds_none_of_the_inner_values(name, tmp_path):
    rows = table(200)
    text = KINDS[name](rows).save(tmp_path / "a.json").read_text()
    written = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", text), dtype=float)
    values = np.sort(rows[["x", "y", "z", "time"]], axis=0)[3:-3].ravel()
    assert np.isclose(written[:, None], values, rtol=1e-9, atol=0).any(axis=0).sum() <= 1  # a median may be a row


def test_a_lipschitz_file_says_that_it_shows_the_rows(tmp_path):
    with pytest.warns(sd.ShapedensWarning, match="shows where the rows are"):
        KINDS["lipschitz"](table()).save(tmp_path / "a.json")


@pytest.mark.parametrize(("shift", "outlier"), [(0, 300), (1e9, 0), (0, 1e12)])
def test_kernels_on_a_lattice_are_the_sum_over_the_rows(shift, outlier, tmp_path):
    x = shift + np.append(np.random.default_rng(0).normal(size=30), outlier)
    loaded = sd.load(sd.fit_shape_constrained(x, "none", bandwidth=0.3).save(tmp_path / "a.json"))
    t = shift + np.linspace(-12, 12, 49)
    assert loaded.pdf(t) == pytest.approx(
        stats.norm.pdf(t[:, None], x, 0.3).mean(axis=1), rel=1e-10 + np.spacing(outlier) / 31, abs=0
    )


def test_a_million_rows_make_a_small_file(tmp_path):
    rng = np.random.default_rng(0)
    for x in rng.standard_cauchy(10**6), rng.lognormal(size=10**6):
        assert sd.fit_shape_constrained(x).save(tmp_path / "a.json").stat().st_size < 50_000


def test_what_needs_the_rows_says_so():
    fit, groups, curve, chart = (sd.load(FOLDER / f"{name}.json") for name in ("default", "groups", "curve", "chart"))
    asked = [fit.summary, fit.conf_int, fit.confidence_band, fit.to_frame, fit.unimodality_test, fit.compare_mise]
    asked += [groups.compare, groups.conf_int, groups.to_frame, chart.table, curve.shape_test, lambda: curve.invert(5)]
    for verb in [*asked, lambda: fit.sharpened, lambda: curve.residuals, lambda: fit.plot(band=True)]:
        with pytest.raises(sd.ShapedensError, match="saved result"):
            verb()


def test_any_damage_is_found(tmp_path):
    sound, rng, path = (FOLDER / "zeros.json").read_bytes(), np.random.default_rng(0), tmp_path / "a.json"
    expected, start = numbers(sd.load(FOLDER / "zeros.json")), sound.index(b'"result"')
    for at in rng.integers(start, len(sound) - 2, 150):
        for damaged in sound[:at], sound[:at] + bytes([rng.integers(256)]) + sound[at + 1 :]:
            path.write_bytes(damaged)
            try:
                loaded = sd.load(path)
            except sd.ShapedensError as error:
                assert re.match("Cannot load .*(damaged|cut short)", str(error))  # noqa: PT017
            else:  # the same byte, or a seventeenth digit
                assert_same(numbers(loaded), expected, 0)


def test_a_file_that_an_editor_laid_out_anew_loads(tmp_path):
    text = json.dumps(json.loads((FOLDER / "chart.json").read_text()), indent=2, sort_keys=True)
    (tmp_path / "a.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert_same(numbers(sd.load(tmp_path / "a.json")), numbers(sd.load(FOLDER / "chart.json")), 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "later release.*upgrade"),
        ('"format":"shapedens"', '"format":"other"', "not a result that shapedens saved"),
        ('"part":"spline"', '"part":"os:system"', "damaged"),
        ('"masses":[', '"masses":[0.5,', "masses has the wrong length"),
        ('"nobs":80', '"nobs":"80"', "nobs is of the wrong kind"),
    ],
)
def test_a_file_with_a_sound_checksum_is_still_checked(old, new, message, tmp_path):
    content = json.loads((FOLDER / "default.json").read_text().replace(old, new))
    (tmp_path / "a.json").write_text(json.dumps(content | {"sha256": document._checksum(content["result"])}))
    with pytest.raises(sd.ShapedensError, match=message):
        sd.load(tmp_path / "a.json")


def test_a_save_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(sd.ShapedensError, match="No space left"):
        KINDS["default"](table()).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    with pytest.raises(sd.ShapedensError, match=r"must end in \.json"):
        KINDS["default"](table()).save(tmp_path / "data.csv")


@pytest.fixture
def scored(tmp_path, capsys):
    def run(result, rows, *options):
        rows.to_csv(tmp_path / "new.csv", index=False)
        status = main(["score", str(saved(result, tmp_path / "a.json")), str(tmp_path / "new.csv"), *options])
        out, run.told = capsys.readouterr()
        return pd.read_csv(io.StringIO(out), index_col="line") if out else status

    return run


def test_the_command_saves_what_it_then_scores_with(tmp_path, capsys):
    old, new, kept, out = (str(tmp_path / name) for name in ("old.csv", "new.csv", "fit.json", "scores.csv"))
    table().to_csv(old, index=False)
    Path(new).write_text("Batch 2\n\ng;y\nb;4,5\na;\nc;1\na;4,5\n")
    assert main(["fit", old, "-f", "y ~ g", "--save", kept]) == main(["score", kept, new, "-o", out]) == 0
    assert "2 of the 4 rows have no scores" in capsys.readouterr().err
    fits = sd.fit_shape_constrained(table(), formula="y ~ g")
    b, a = ([100 * fits[key].cdf(4.5), fits[key].logpdf(4.5)] for key in "ba")
    expected = pd.DataFrame([b, [np.nan] * 2, [np.nan] * 2, a], pd.Index([4, 5, 6, 7], name="line"))
    pd.testing.assert_frame_equal(pd.read_csv(out, index_col=0), expected.set_axis(["centile", "logscore"], axis=1))
    assert main(["score", kept, new, "-o", new]) == 1
    assert Path(new).read_text().startswith("Batch 2")


def test_new_rows_get_the_constants_of_the_fitted_formula(scored):
    old, new = table(), table(6, seed=5)
    fits, middle = KINDS["groups"](old), old["x"].median()
    keys = [(g, list(fits)[int(x > middle)][1]) for g, x in zip(new["g"], new["x"], strict=True)]
    z = (new["y"] - old["y"].mean()) / old["y"].std()
    expected = [fits[key].logpdf(value) for key, value in zip(keys, z, strict=True)]
    assert scored(fits, new)["logscore"].tolist() == pytest.approx(expected)
    assert scored(fits[keys[0]], new[["y"]])["logscore"].tolist() == pytest.approx(fits[keys[0]].logpdf(z))


def test_an_atom_or_a_censored_row_is_scored_by_its_probability(scored):
    fit = KINDS["censored"](table())
    found = scored(fit, pd.DataFrame({"time": [5.5, 5.5], "event": [1, 0]}))
    np.testing.assert_allclose(found, [[100 * fit.cdf(5.5), fit.logpdf(5.5)], [np.nan, np.log(fit.sf(5.5))]])
    chart = sd.fit_shape_centiles(table(), formula="spent ~ x")
    found = scored(chart, pd.DataFrame({"spent": [0, 3.5], "x": 5}))
    assert found["logscore"].tolist() == pytest.approx([np.log(chart.cdf(0, 5)), chart.logpdf(3.5, 5)])


def test_a_curve_gives_residuals_and_a_joint_fit_its_log_score(scored):
    new, curve, joint = table(5, seed=3), KINDS["curve"](table()), KINDS["joint"](table())
    assert scored(curve, new)["residual"].tolist() == pytest.approx(list(new["z"] - curve.predict(new["x"])))
    assert scored(joint, new)["logscore"].tolist() == pytest.approx(joint.logpdf(new))


def test_columns_go_by_name_unless_the_fit_had_none(scored):
    old, new = table(), table(5, seed=3)
    named, unnamed = sd.fit_shape_constrained(old["y"]), sd.fit_shape_constrained(old["y"].to_numpy())
    for fit, rows in (named, new), (unnamed, new[["y"]]):
        assert scored(fit, rows)["logscore"].tolist() == pytest.approx(named.logpdf(new["y"]))
    assert scored(named, new[["z"]]) == 1
    assert "no column 'y'" in scored.told


def test_a_saved_formula_cannot_call_a_method(scored):
    assert scored(density("y.abs()")(table()), table()) == 1
    assert "call listed functions" in scored.told
