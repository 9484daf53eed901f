"""Files of censored values, counts and units, through `read_table` and through the command."""

import shlex

import numpy as np
import pytest

import shapedens as sd
from shapedens.command import main

VALUES = np.random.default_rng(0).lognormal(size=80).round(2)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(text, options=""):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        main(["fit", "a.csv", *shlex.split(options)])
        return "".join(capsys.readouterr())

    return run


def without_call(summary):
    return [line for line in str(summary).splitlines() if "fit_shape_con" not in line and "shapedens fit" not in line]


@pytest.mark.parametrize("formula", [None, "log(y)"])
def test_cells_beyond_limits_give_the_fit_of_their_intervals(command, formula):
    cells = ["<0.5" if y < 0.5 else "≥ 4" if y >= 4 else str(y) for y in VALUES]
    printed = command("\n".join(["y", *cells]), f"-f '{formula}'" if formula else "")
    low, high = np.where(VALUES < 0.5, np.nan, VALUES.clip(max=4)), np.where(VALUES >= 4, np.nan, VALUES.clip(min=0.5))
    ends = [np.log(low), np.log(high)] if formula else [low, high]
    direct = sd.fit_shape_constrained(sd.Surv(*ends, type="interval2"))
    read = sd.fit_shape_constrained(sd.read_table("a.csv"), formula=formula)
    np.testing.assert_allclose(read.ppf([0.3, 0.5, 0.8]), direct.ppf([0.3, 0.5, 0.8]))
    assert without_call(printed) == without_call(read.summary())


def test_the_command_takes_surv_with_an_expression(command):
    lung = sd.datasets.load("lung")
    printed = command(lung.assign(died=lung["died"] + 1).to_csv(), "-f 'Surv(days, died == 2) ~ sex'")
    assert without_call(printed) == without_call(
        sd.fit_shape_constrained(lung, formula="Surv(days, died) ~ sex").summary()
    )


def test_a_bad_bracket_is_named_by_its_line(command):
    assert "line 4" in command("a,b\n1,2\n2,4\n5,3\n", """-f 'Surv(a, b, type="interval2")'""")


def test_a_column_of_counts_is_read_beside_the_formulas(command):
    assert "5,738" in command(sd.datasets.load("chests").to_csv(), "-f inches --counts men")


def test_a_column_with_a_unit_is_not_passed_over(command):
    text = "k,price\n" + "".join(f"{k},${y:.2f}\n" for k, y in enumerate(VALUES))
    assert "2 numeric columns" in command(text)
    assert command(text, "-f price").startswith("Density of price ($)")
    assert "price ($)" in str(sd.fit_shape_constrained(sd.read_table("a.csv")[["price"]]).summary())
