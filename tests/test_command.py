import shlex
import subprocess
import sys

import pytest

import shapedens as sd
from shapedens.command import main

AIR = sd.datasets.load("airquality").head(61)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    AIR.to_csv("air.csv", index=False)

    def run_line(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run_line


def without_call(text):
    return [line for line in text.splitlines() if "fit_shape_constrained" not in line and "shapedens fit" not in line]


def test_fit_prints_the_summary_of_the_library(run):
    status, out, err = run("fit air.csv -f 'wind ~ month' -c bimodal -c 'Bounded(lower=0)' --objective 'L(1.5)'")
    groups = sd.fit_shape_constrained(AIR, ["bimodal", sd.Bounded(0)], None, sd.L(1.5), formula="wind ~ month")
    assert (status, err) == (0, "")
    assert without_call(out) == without_call(str(groups.summary()))
    [call] = [line for line in out.splitlines() if line.startswith("Call: shapedens ")]
    assert run(call.removeprefix("Call: shapedens "))[1] == out


def test_a_messy_file_gives_the_clean_result(run, tmp_path):
    messy = AIR.rename(columns=lambda name: f" {name.upper()} ").to_csv(sep=";", decimal=",", na_rep="n/a")
    (tmp_path / "messy.csv").write_bytes(f"Qualité de l'air\r\n\r\n{messy}\n\n".encode("cp1252"))
    _, out, err = run("fit messy.csv -f 'ozone ~ month' --weights wind")
    assert without_call(out.lower()) == without_call(run("fit air.csv -f 'ozone ~ month' --weights wind")[1].lower())
    assert "shapedens: note: Line 3 was read as the header" in err


@pytest.mark.parametrize("columns", [["wind"], ["wind", "place"]])
@pytest.mark.parametrize("index", [False, True])
def test_one_numeric_column_needs_no_formula(run, columns, index):
    AIR.assign(place="here")[columns].rename(columns={"wind": "wind (mph)"}).to_csv("one.csv", index=index)
    assert run("fit one.csv")[1].startswith("Density of wind (mph)\n")


def test_a_suggested_command_runs_and_cures(run):
    sd.datasets.load("faithful").to_csv("faithful.csv", index=False)
    out = run("fit faithful.csv -f eruptions")[1]
    [suggested] = [line for line in out.splitlines() if line.startswith("    shapedens ")]
    status, better, _ = run(suggested.removeprefix("    shapedens "))
    assert (status, "\n! " in out, "\n! " in better) == (0, True, False)


def test_report_writes_the_file_without_naming_our_folders(run, tmp_path):
    path = shlex.quote(str(tmp_path / "air.csv"))
    line = f"report {path} -f wind -o a.html --title Wind --sections data,method"
    assert run(line) == (0, "Wrote a.html\n", "")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<h1>Wind</h1>" in page
    assert "shapedens fit air.csv --formula wind" in page
    assert tmp_path.name not in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("fit absent.csv", "No such file"),
        ("fit air.csv", "6 numeric columns"),
        ("fit air.csv -f wnd", "Did you mean 'wind'"),
        ("fit air.csv -f 'wind ~ mnth'", "Did you mean 'month'? The columns are 'ozone'"),
        ("fit air.csv -f wind --weights dya", "Did you mean 'day'"),
        ("regress air.csv -f 'wind ~ temp * month'", "goes in I()"),
        ("fit air.csv -f 'temp ~ wind'", "pd.qcut"),
        ("fit air.csv -f wind --adjust wide", "--adjust"),
        ("fit air.csv -f wind -c unimodel", "Did you mean 'unimodal'"),
        ("fit air.csv -f wind -c 'Modes(j=2)'", "'j'"),
        ('fit air.csv -f wind -c \'Modes(open("made", "w"))\'', "plain numbers"),
        ("fit air.csv -f 'wind.to_csv(\"made\")'", "listed functions"),
        ("fit air.csv -f wind --decimal ,", "Line 2 has '7.4'"),
        ("report air.csv -f wind -o air.csv", "must end in .pdf"),
    ],
)
def test_an_error_is_one_line_and_a_nonzero_status(run, line, message, tmp_path):
    status, out, err = run(line)
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["air.csv"]


def test_help_works_in_a_real_process():
    line = [sys.executable, "-m", "shapedens", "report", "--help"]
    assert "--formula" in subprocess.run(line, capture_output=True, text=True, check=True).stdout
