"""Spreadsheets as people lay them out, and the types of Parquet, Stata and SPSS files."""

import zipfile
from datetime import timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import shapedens as sd
from shapedens.command import main
from shapedens.data.formula.groups import split_rows
from shapedens.data.formula.sides import evaluate_formula
from shapedens.io.files import open_table

ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
><office:body><office:spreadsheet><table:table table:name="Data">{}</table:table></office:spreadsheet></office:body>
</office:document-content>"""


@pytest.fixture
def workbook(tmp_path):
    def save(rows, merges=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for merge in merges:
            book.active.merge_cells(merge)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def groups(formula, frame):
    cells = split_rows(evaluate_formula(formula, frame, None).factors, len(frame))
    return {key: rows.tolist() for key, rows in cells.rows.items()}


def test_a_number_merged_over_rows_is_one_value(workbook):
    path = workbook([["g", "y", "age"], ["a", 1.5, 30], ["b", None, 8], ["a", None, 5], ["b", 2, 41]], ["B2:B4"])
    with pytest.warns(sd.ShapedensWarning, match="merged over rows was read in the first"):
        np.testing.assert_array_equal(sd.read_table(path)["y"], [1.5, np.nan, np.nan, 2])
    assert open_table(workbook([["y"], [1.5], [None], [None], [2]], ["A2:A4"])).frame["y"].tolist() == [1.5, 2]


def test_a_merged_number_that_heads_rows_names_their_group(workbook):
    path = workbook([["dose", "y"], [10, 1.5], [None, 2], [20, 3], [None, 4]], ["A2:A3", "A4:A5"])
    assert sd.read_table(path).to_dict("list") == {"dose": [10, 10, 20, 20], "y": [1.5, 2, 3, 4]}


@pytest.mark.parametrize("expected", [(), ["a + b ~ g"]])
@pytest.mark.parametrize(
    ("top", "merges"),
    [([["g", "a", "b"], []], ["A1:A2", "B1:B2", "C1:C2"]), ([["g", "Size"], [None, "a", "b"]], ["A1:A2", "B1:C1"])],
)
def test_a_header_merged_over_two_rows(workbook, top, merges, expected):
    table = open_table(workbook([*top, ["p", 1.5, 7], ["q", 2, 8], ["p", 4, 9]], merges), expected)
    assert table.frame.to_dict("list") == {"g": list("pqp"), "a": [1.5, 2, 4], "b": [7, 8, 9]}


def test_merges_in_opendocument_are_found_past_repeated_rows_and_cells(tmp_path):
    def text(label, height=1):
        start = f'<table:table-cell office:value-type="string" table:number-rows-spanned="{height}">'
        return f"{start}<text:p>{label}</text:p></table:table-cell>"

    def row(*cells, repeats=1):
        blanks = '<table:table-cell table:number-columns-repeated="2"/>'
        return f'<table:table-row table:number-rows-repeated="{repeats}">{blanks}{"".join(cells)}</table:table-row>'

    covered = "<table:covered-table-cell/>"
    rows = [row(repeats=3), row(text("g"), text("y")), row(text("a", 3), text(1.5)), row(covered, text(2), repeats=2)]
    rows += [row(text("b", 2), text(3)), row(covered, text(4))]
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS.format("".join(rows)))
    assert sd.read_table(tmp_path / "a.ods").to_dict("list") == {"g": list("aaabb"), "y": [1.5, 2, 2, 3, 4]}


@pytest.mark.parametrize(
    "notes",
    [
        [[], ["Measured by Ann"]],
        [["Values are in cm"]],
        [[], ["Notes"], *([f"Remark number {k}"] for k in range(8))],
        [[], ["Note", "all in cm"], ["Updated", 2020]],
    ],
)
@pytest.mark.parametrize("columns", [{"y": [1.5, 2, 4]}, {"y": [1.5, 2, 4], "n": [7, 8, 9]}])
def test_notes_under_a_table_are_skipped(workbook, columns, notes):
    table = open_table(workbook([list(columns), *zip(*columns.values(), strict=True), *notes]))
    assert table.frame.to_dict("list") == columns
    assert "footnotes" in table.notes[0]


def test_a_spreadsheets_true_is_not_its_one(workbook):
    frame = sd.read_table(workbook([["y", "dead", "mixed"], [1.5, True, 1], [2, False, True], [3, True, 2]]))
    assert (frame["dead"].dtype.kind, frame["dead"].tolist()) == ("b", [True, False, True])
    assert frame["mixed"].tolist() == ["1", "True", "2"]


@pytest.mark.parametrize("hours", [[1, 2.5, 4], [30, 2.5, 49]])
def test_durations_are_named_as_the_cause(workbook, capsys, hours):
    path = workbook([["wait"], *([timedelta(hours=each)] for each in hours)])
    assert main(["fit", str(path)]) == 1
    assert "has durations or times. For hours, multiply by 24" in capsys.readouterr().err


@pytest.fixture(params=["dta", "sav"])
def labelled(tmp_path, request):
    frame = pd.DataFrame({"t": [1.0, 2, 4, 8], "dead": [1, 0, 1, 0], "sex": [2, 2, 1, np.nan], "mood": [5, 1, 3, 3]})
    labels = {"dead": {0: "alive", 1: "dead"}, "sex": {1: "man", 2: "woman"}, "mood": {1: "bad", 3: "fair", 5: "good"}}
    getattr(pyreadstat, f"write_{request.param}")(frame, tmp_path / f"a.{request.param}", variable_value_labels=labels)
    return sd.read_table(tmp_path / f"a.{request.param}")


@pytest.mark.parametrize("event", ["dead", "dead != 0", "dead > 0", "dead == 'dead'", "1 - (1 - dead)"])
def test_a_labelled_event_is_its_code(labelled, event):
    [(_, times)] = evaluate_formula(f"Surv(t, {event})", labelled.iloc[::-1], None).responses
    assert times.high.tolist() == [np.inf, 4, np.inf, 1]


def test_labels_name_groups_and_codes_serve_as_numbers(labelled):
    assert groups("t ~ sex", labelled) == {"man": [2], "woman": [0, 1]}
    assert groups("t ~ sex == 2", labelled) == {False: [2], True: [0, 1]}
    assert groups("t ~ mood > sex", labelled) == {False: [1], True: [0, 2]}
    assert sd.Surv(labelled["t"], labelled["dead"]).high.tolist() == [1, np.inf, 4, np.inf]


def test_an_event_coded_1_and_2_says_which_label_it_took(labelled):
    with pytest.warns(sd.ShapedensWarning, match="takes 'woman', coded 2, as the event"):
        evaluate_formula("Surv(t, sex)", labelled, None)


def test_a_labelled_scale_is_fitted_as_its_codes(tmp_path, capsys):
    plain = pd.DataFrame({"mood": np.repeat([1.0, 2, 3, 4, 5], [5, 12, 20, 14, 6])})
    pyreadstat.write_sav(plain, tmp_path / "a.sav", variable_value_labels={"mood": dict(enumerate("vwxyz", 1))})
    frame, mean = sd.read_table(tmp_path / "a.sav"), sd.fit_shape_constrained(plain).mean()
    fits = [sd.fit_shape_constrained(frame, formula="mood"), *map(sd.fit_shape_constrained, (frame, frame["mood"]))]
    assert [fit.mean() for fit in fits] == [mean] * 3
    assert main(["fit", str(tmp_path / "a.sav")]) == 0


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
def test_single_precision_holds_the_decimals_that_were_entered(tmp_path, suffix):
    frame, path = pd.DataFrame({"dose": np.float32([0.1, 0.3, -99.9, np.nan])}), tmp_path / f"a.{suffix}"
    frame.to_stata(path, write_index=False) if suffix == "dta" else frame.to_parquet(path)
    read = sd.read_table(path, na=[-99.9])
    np.testing.assert_array_equal(read["dose"], [0.1, 0.3, np.nan, np.nan])
    assert groups("dose ~ dose <= 0.1", read) == {False: [1], True: [0]}


def test_a_decimal_amount_is_a_numeric_column(tmp_path, capsys):
    pd.DataFrame({"id": [1, 2, 3], "amount": [Decimal("1.10"), None, Decimal("2.25")]}).to_parquet(
        tmp_path / "a.parquet"
    )
    np.testing.assert_array_equal(sd.read_table(tmp_path / "a.parquet")["amount"], [1.1, np.nan, 2.25])
    assert main(["fit", str(tmp_path / "a.parquet")]) == 1
    assert "2 numeric columns: 'id', 'amount'" in capsys.readouterr().err


@pytest.mark.parametrize("expected", [(), ["y ~ g + year + index"]])
@pytest.mark.parametrize(
    ("index", "columns"),
    [
        (pd.Index([7, 3, 5]), {}),
        (pd.Index(list("aba")), {"index": list("aba")}),
        (pd.RangeIndex(2001, 2004, name="year"), {"year": [2001, 2002, 2003]}),
        (pd.MultiIndex.from_arrays([list("aba"), [1, 1, 2]], names=["g", "year"]), {"g": [*"aba"], "year": [1, 1, 2]}),
        (pd.Index([1.5, 2, 4], name="y"), {}),
    ],
)
def test_a_stored_index_becomes_columns_unless_it_only_numbers_the_rows(tmp_path, index, columns, expected):
    pd.DataFrame({"y": [1.5, 2, 4]}, index).to_parquet(tmp_path / "a.parquet")
    assert open_table(tmp_path / "a.parquet", expected).frame.to_dict("list") == columns | {"y": [1.5, 2, 4]}


@pytest.mark.parametrize("expected", [(), ["`1`"]])
def test_integers_can_name_parquet_columns(tmp_path, expected):
    pd.DataFrame([[7, 1.5], [8, 2]]).to_parquet(tmp_path / "a.parquet")
    assert open_table(tmp_path / "a.parquet", expected).frame["1"].tolist() == [1.5, 2]
