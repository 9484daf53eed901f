import csv
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from shapedens import ShapedensError, ShapedensWarning, read_table
from shapedens.command import main
from shapedens.data.columns import as_numbers
from shapedens.data.formula.groups import split_rows
from shapedens.data.formula.sides import evaluate_formula
from shapedens.io.files import open_table

CLEAN = "Größe,site,n\n1.5,a,1\n2.25,b,2\n-3,a,3\n1234.5,b,4\n"
EXPECTED = {"Größe": [1.5, 2.25, -3, 1234.5], "site": list("abab"), "n": [1, 2, 3, 4]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", sep) for sep in (";", "\t", "|", ", ", " , ", " ", "   ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n  \n", ",\n", "\n,,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        EUROPEAN,
        EUROPEAN.replace(";", "\t"),
        EUROPEAN.replace("1234,5", "1.234,5"),
        EUROPEAN.replace("1234,5", "1\u202f234,5").replace("-", "−"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        '"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
        "sep=;\n" + EUROPEAN,
        "# made today\n" + CLEAN,
        "#made today\n" + CLEAN.replace("\n-3", "\n#checked\n# twice, by us\n-3"),
        CLEAN.replace("\n-3", "\n, , \n-3"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_ways_of_saving_give_the_clean_result(saved, content):
    assert read_table(saved(content)).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "Sizes\n" + CLEAN,
        "Sizes,,\n,,\n" + CLEAN,
        "Sizes, by site, in cm\n" + CLEAN,
        "Sizes, by site\n" + EUROPEAN,
        "Year,1973\nBy,us\n\n" + CLEAN,
        "Exported,today,by us,in full\nRows,,4\n\n" + CLEAN,
        "Sizes in 2020, wave 3\n\n" + CLEAN.replace(",", " ") + "# the end\nSource: our office\n",
        CLEAN.replace("n\n", "n\n(cm),,(count)\n", 1),
        CLEAN.replace("n\n", "n\n-,,-\n", 1),
        CLEAN + "1235.25,Total,10\n",
        CLEAN + "\nSource: us\n",
        CLEAN.replace("n\n", 'n\n"How big,\nin all?",Where?,Which?\n' + '"{""ImportId"":""QID1""}",' * 2 + "{}\n", 1),
        CLEAN.replace("n\n", "n\nSize of the fish,Place of the catch,Number in the list\n", 1),
        "# flows\n#\n" + CLEAN.replace("n\n", "n\n14n,15s,8n\n", 1).replace(",", "\t"),
        "Body,,Order\n" + CLEAN,
        CLEAN + ",,\nNotes,,\n" + "Sizes are in cm.,,\nMeasured by,Ann,\n" * 3 + "Updated,,2020\n",
        CLEAN + "* after cleaning the nets\n",
    ],
)
def test_what_surrounds_the_table_is_skipped_with_a_warning(saved, content):
    with pytest.warns(ShapedensWarning, match=r"Line \d"):
        assert read_table(saved(content)).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("y\n1,5\n2,25\n-0,5\n", [1.5, 2.25, -0.5]),
        ("y\n4\n1,5\nNA\n\n2,25\n", [4, 1.5, np.nan, 2.25]),
        ('y\n"1,5"\n"2,25"\n3\n', [1.5, 2.25, 3]),
        ("Heights, 2020\n\ny\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("Heights\ny\n1.5\n2.25\n", [1.5, 2.25]),
        ("y\nn/a\n1.5\n#DIV/0!\n2\n", [np.nan, 1.5, np.nan, 2]),
        ("y\n1.234\n2.345\n", [1.234, 2.345]),
        ('y\n1\n""\n2\n', [1, np.nan, 2]),
        ('"y"\n1\n2\n', [1, 2]),
    ],
)
def test_one_column(saved, content, values):
    table = open_table(saved(content)).frame
    assert list(table) == ["y"]
    np.testing.assert_array_equal(table["y"], values)


@pytest.mark.parametrize(
    ("content", "message", "options", "first_column"),
    [
        ("1,5\n2,25\n", "decimal comma, or two columns", {"decimal": ",", "header": 0}, [1.5, 2.25]),
        ("1,5\n2,25\n", "sep=','", {"sep": ",", "header": 0}, [1, 2]),
        ("height, cm\n1,5\n2,25\n", "decimal=','", {"decimal": ","}, [1.5, 2.25]),
        ("height,cm\n1,05\n2,25\n", "two columns", {"decimal": ","}, [1.05, 2.25]),
        ("y\n735\n1.459\n", "Line 3 has '1.459' .*thousands", {"decimal": ","}, [735, 1459]),
        ("y\n735\n1,459\n", "decimal='.' to read it as 1459", {"decimal": "."}, [735, 1459]),
        ("y;g\n1.234;a\n2.345;b\n", "thousands", {"decimal": "."}, [1.234, 2.345]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(saved, content, message, options, first_column):
    with pytest.raises(ShapedensError, match=message):
        read_table(saved(content))
    assert read_table(saved(content), **options).iloc[:, 0].tolist() == first_column


def test_plain_tables_are_not_mistaken_for_decimal_commas(saved):
    assert read_table(saved("a,b\n1,5\n2,25\n")).to_dict("list") == {"a": [1, 2], "b": [5, 25]}
    frame = read_table(saved("a, mm;b, mm\n1,5;2,5\n2,5;3,1\n"))
    assert frame.to_dict("list") == {"a, mm": [1.5, 2.5], "b, mm": [2.5, 3.1]}


def test_a_column_that_is_mostly_empty_does_not_hide_the_tabs(saved):
    frame = read_table(saved("a\tb\n1\t0,5\n" + "".join(f"\t{k},5\n" for k in range(1, 30))))
    assert (frame["a"].count(), frame["b"].tolist()) == (1, [k + 0.5 for k in range(30)])


def test_a_file_without_a_header_keeps_its_first_row(saved):
    with pytest.warns(ShapedensWarning, match="Line 1 was read as data.* header=1"):
        assert read_table(saved("1.5\n2.5\n4\n"))["x"].tolist() == [1.5, 2.5, 4]


def test_r_row_names_do_not_shift_the_columns(saved):
    with pytest.warns(ShapedensWarning, match="row names"):
        assert read_table(saved('"a" "b"\n"1" 1.5 7\n"2" 2.5 8\n'), sep="space")["a"].tolist() == [1.5, 2.5]


@pytest.mark.parametrize("cell", ["about 3", "ND", "3 cm", "12%"])
def test_a_spoilt_value_is_not_taken_for_a_header(saved, cell):
    table = open_table(saved(f"y\n{cell}\n1.5\n2\n4\n"))
    assert table.frame["y"].tolist() == [cell, "1.5", "2", "4"]
    assert table.hints[0].startswith(f"Line 2 has '{cell}'")


def test_labels_stay_labels(saved):
    text = "g,id,y\nNone,900719925474099301,-999\n-,900719925474099302,2\nNA,900719925474099303,3\n"
    frame = read_table(saved(text))
    assert frame["g"].tolist()[:2] == ["None", "-"]
    assert (frame["g"].isna().sum(), frame["id"].nunique()) == (1, 3)
    assert read_table(saved(text), na=["-999"]).isna().sum().to_dict() == {"g": 0, "id": 0, "y": 1}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("a,b\n", "a.csv", "no values"),
        ("g,y\na,1,5\nb,2,5\n", "a.csv", "line 2 has 3 fields, where 2"),
        ('g,y\na,1\n"b,2\nc,3\n', "a.csv", "quotation mark on or after line 3"),
        (b"PK\3\4\0\0\0", "a.csv", "not text"),
        ("y\n1\n", "a.xlsx", "Cannot detect file format"),
    ],
)
def test_broken_files_name_the_cause(saved, content, name, message):
    with pytest.raises(ShapedensError, match=message):
        read_table(saved(content, name))


def test_another_encoding_can_be_given(saved):
    assert list(read_table(saved("рост\n1\n2\n".encode("cp1251")), encoding="cp1251")) == ["рост"]


def test_a_spreadsheet_with_a_cover_a_title_and_numbers_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (
        ["Sizes"],
        [],
        list(EXPECTED),
        [1.5, "a", 1],
        ["2,25", "b ", 2],
        [-3, "a", 3],
        [1234.5, "b", 4],
    ):
        sheet.append([None, *row])
    book.save(tmp_path / "data.XLSX")
    with pytest.warns(ShapedensWarning, match="'Data' was read"):
        assert read_table(tmp_path / "data.XLSX").to_dict("list") == EXPECTED
    with pytest.raises(ShapedensError, match="Did you mean 'Data'"):
        read_table(tmp_path / "data.XLSX", sheet="Date")


def test_a_label_merged_over_rows_holds_for_each(tmp_path):
    book = openpyxl.Workbook()
    for row in (["g", "y"], ["a", 1.5], [None, 2], ["b", 3], [None, 4]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(tmp_path / "data.xlsx")
    assert read_table(tmp_path / "data.xlsx").to_dict("list") == {"g": list("aabb"), "y": [1.5, 2, 3, 4]}


def test_random_tables_survive_a_round_trip(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(60):
        size = rng.integers(8, 30)
        columns = {
            "y": (rng.normal(size=size) * 10.0 ** rng.integers(0, 6)).round(rng.choice([1, 2, 6])),
            "g": rng.choice(["a", "b c", "d, e", "f;g", 'h"i', "it's"], size),
            "k": rng.integers(-5, 2000, size).astype(float),
        }
        frame = pd.DataFrame({name: columns[name] for name in rng.permutation(list(columns)[: rng.integers(1, 4)])})
        sep, decimal = [(",", "."), (";", "."), (";", ","), ("\t", ","), ("\t", "."), (",", ",")][rng.integers(6)]
        frame.to_csv(tmp_path / "a.csv", sep=sep, decimal=decimal, index=False)
        assert read_table(tmp_path / "a.csv").to_dict("list") == frame.to_dict("list")


def noted(path, **options):
    """The columns as lists, and the notes."""
    table = open_table(path, options.pop("expected", ()), **options)
    return table.frame.to_dict("list"), " ".join(table.notes)


def test_spaces_part_columns_or_thousands_as_the_header_says(saved):
    assert noted(saved("id score\n1 511\n2 488\n3 558\n")) == ({"id": [1, 2, 3], "score": [511, 488, 558]}, "")
    assert noted(saved("score\n1 511\n2 488\n3 558\n")) == ({"score": [1511, 2488, 3558]}, "")
    assert noted(saved("net pay\n1 511\n988\n3 558\n")) == ({"net pay": [1511, 988, 3558]}, "")


@pytest.mark.parametrize("expected", [(), ["2020"]])
@pytest.mark.parametrize("titles", ["", '"Source","Indicators",\n\n"Updated","2024-06-28",\n\n'])
def test_a_year_can_name_a_column(saved, titles, expected):
    text = "country,2020\nA,70.1\nB,65.25\nC,81\n".replace("\n", ",\n" if titles else "\n")
    columns, notes = noted(saved(titles + text), expected=expected)
    assert (list(columns), columns["2020"]) == (list(expected) or ["country", "2020"], [70.1, 65.25, 81])
    assert "was read as the header" in notes


def test_a_column_of_years_keeps_its_first_row(saved):
    assert noted(saved("A,2020\nB,1999\nC,2004\n"))[0]["x2"] == [2020, 1999, 2004]


@pytest.mark.parametrize(
    ("content", "line"),
    [("a   b    c\n1   2.5  3\n2        4\n3   1.5  5\n", 3), ("a  b\n1  2.5\n2  3.5\n3  1.5 *\n4  2.0 *\n", 4)],
)
def test_a_ragged_line_among_spaces_is_named(saved, content, line):
    with pytest.raises(ShapedensError, match=f"line {line} has"):
        read_table(saved(content))


@pytest.mark.parametrize("last", ["to follow", "", "21 June"])
def test_keys_with_text_above_numbers_are_no_header(saved, last):
    keys = {"Title": "Population", "ID": "POP", "Source": "pop", "Prefix": "", "Unit": "people", "Released": "8 May"}
    rows = [*keys.items(), ("Next", "autumn"), ("Notes", last), *((1971 + k, 55928000 + k) for k in range(12))]
    columns, notes = noted(saved("".join(f'"{key}","{text}"\n' for key, text in rows)))
    assert columns == {"x1": list(range(1971, 1983)), "x2": list(range(55928000, 55928012))}
    assert "Line 9 was read as data" in notes


@pytest.mark.parametrize("expected", [(), ["y"]])
@pytest.mark.parametrize(
    "content", ["y\nND\n1.5\n2\n4\n", "id,y\np,ND\nq,1.5\nr,2\ns,4\n", "g,y\na,xx\nb,1.5\na,2\nb,4\n"]
)
def test_a_code_in_the_first_row_is_data(saved, content, expected):
    assert open_table(saved(content), expected).hints[0].startswith("Line 2 has")
    columns, notes = noted(saved(content), expected=expected, na=["xx" if "xx" in content else "ND"])
    np.testing.assert_array_equal(columns["y"], [np.nan, 1.5, 2, 4])
    assert notes == ""


@pytest.mark.parametrize(
    "footer", ["Total,12.5\nCount,4\n", ",12.5\n", "Mean,3.1\nMin,1.5\nMax,5\n\nSource: us\nand them\n"]
)
@pytest.mark.parametrize("expected", [(), ["y"]])
def test_totals_are_left_out_with_a_note(saved, footer, expected):
    columns, notes = noted(saved("g,y\na,1.5\nb,2\nc,4\nd,5\n" + footer), expected=expected)
    assert (columns["y"], notes[:6]) == ([1.5, 2, 4, 5], "Line 6")


@pytest.mark.parametrize("last", ["e,12.5", "N,4", "Max,3", ",12"])
def test_a_last_row_that_is_no_total_stays(saved, last):
    columns, notes = noted(saved(f"g,y\na,1.5\nb,2\nc,4\nd,5\n{last}\n"))
    assert (len(columns["y"]), notes) == (5, "")


@pytest.mark.parametrize(
    ("cells", "label"),
    [('"$1,133.98"\n-$11.30', "y ($)"), ("1133.98%\n-11.3%", "y (%)"), ('"1.133,98 €"\n"-11,3 €"', "y (€)")],
)
def test_a_unit_moves_to_the_label(saved, cells, label):
    [(name, column)] = evaluate_formula("y", read_table(saved(f"y\n{cells}\n")), None).responses
    assert (name, column.tolist()) == (label, [1133.98, -11.3])


@pytest.mark.parametrize("codes", [["1.1", "1.10", "2"], ["01", "1", "10"]])
def test_codes_that_differ_in_spelling_stay_apart(saved, codes):
    table = open_table(saved("g,y\n" + "".join(f"{code},{k}\n" for k, code in enumerate(codes * 4))))
    assert list(split_rows(evaluate_formula("y ~ g", table.frame, None).factors, 12).rows) == codes
    assert as_numbers(table.frame["g"], "g").tolist() == [float(code) for code in codes] * 4


def test_a_hidden_sheet_is_skipped_and_an_error_cell_is_missing(tmp_path):
    book = openpyxl.Workbook()
    for sheet, cells in ((book.active, ["y", 7, 8, 9]), (book.create_sheet("Shown"), ["y", 1.5, "#DIV/0!", 2])):
        for cell in cells:
            sheet.append([cell])
    book.active = 1
    book.worksheets[0].sheet_state = "hidden"
    book.save(tmp_path / "data.xlsx")
    np.testing.assert_array_equal(read_table(tmp_path / "data.xlsx")["y"], [1.5, np.nan, 2])


@pytest.mark.parametrize("rows", [2, 60_000])
def test_a_given_encoding_is_obeyed(saved, rows):
    path = saved(b"g,y\n" + b"a,1\n" * rows + b"caf\xe9,2\n")
    with pytest.raises(ShapedensError, match=f"line {rows + 2} has the byte 0xe9"):
        read_table(path, encoding="utf-8")
    assert noted(path)[0]["g"][-1] == "café"


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ('g\ty\n"Big" a\t1.5\nb\t2\n', '"Big" a'),
        ('"g" "y"\n"a \\"big\\" one" 1.5\n"b" 2\n', 'a "big" one'),
        ('"g","y"\n"5\\"",1.5\n"b",2\n', '5"'),
        ('g,y\n"C:\\",1.5\n"b",2\n', "C:\\"),
        ('g,y\n"two\nlines",1.5\nb,2\n', "two\nlines"),
    ],
)
def test_quotation_marks_within_a_cell(saved, content, label):
    assert noted(saved(content))[0] == {"g": [label, "b"], "y": [1.5, 2]}


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip"])
def test_compressed_text(tmp_path, suffix):
    pd.DataFrame(EXPECTED).to_csv(tmp_path / f"a.{suffix}", index=False)
    assert noted(tmp_path / f"a.{suffix}") == (EXPECTED, "")
    pd.DataFrame({"y": [1.5, 2]}).to_csv(tmp_path / f"a.{suffix}", index=False)
    assert noted(tmp_path / f"a.{suffix}") == ({"y": [1.5, 2]}, "")


@pytest.mark.parametrize("suffix", ["parquet", "dta", "sav", "xpt"])
def test_typed_formats_with_value_labels_as_groups(tmp_path, suffix):
    path, frame = tmp_path / f"a.{suffix}", pd.DataFrame({"y": [1.5, 2, 99], "g": [2, 1, 2], "z": 0.5})
    labels = {"variable_value_labels": {"g": {1: "low", 2: "high"}, "y": {99: "refused"}}}
    if suffix == "parquet":
        frame.assign(g=pd.Categorical.from_codes(frame["g"] - 1, ["low", "high"])).set_index("y").to_parquet(path)
    elif suffix == "xpt":
        pyreadstat.write_xport(frame, path)
    else:
        getattr(pyreadstat, f"write_{suffix}")(frame, path, **labels)
    table = open_table(path, ["y ~ g"])
    assert (table.frame["y"].tolist(), sorted({*table.names} - {*table.frame})) == ([1.5, 2, 99], ["z"])
    groups = split_rows(evaluate_formula("y ~ g", table.frame, None).factors, 3).rows
    assert list(groups) == ([1, 2] if suffix == "xpt" else ["low", "high"])
    assert ("99 = refused" in str(table.notes)) == (suffix in ("dta", "sav"))
    assert read_table(path, na=["99"])["y"].count() == 2


@pytest.mark.parametrize(
    ("name", "library", "extra"), [("a.sav", "pyreadstat", "readstat"), ("a.parquet", "pyarrow.parquet", "parquet")]
)
def test_a_missing_library_names_its_extra(saved, monkeypatch, name, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ShapedensError, match=rf"shapedens\[{extra}\]"):
        read_table(saved("", name))


@pytest.mark.parametrize("suffix", ["gz", "xz", "bz2", "zip", "parquet", "dta", "sav", "sas7bdat", "xpt"])
def test_a_damaged_file_gets_one_clear_error(saved, suffix):
    with pytest.raises(ShapedensError, match="Cannot read"):
        read_table(saved(CLEAN, f"a.{suffix}"))


def test_a_file_over_the_limit_is_refused_before_it_is_parsed(saved):
    with pytest.raises(ShapedensError, match="at most 10,000,000 lines"):
        read_table(saved(b'y\n"' + b"1\n" * 10_001_000))


@pytest.fixture(scope="module")
def long_lines():
    """Enough for several blocks, so that most are passed as regular."""
    return ["k,g,y", *(f'{k},"a, {k % 3}",{k / 8}' for k in range(20_000))]


@pytest.mark.parametrize("expected", [(), ["y"]])
@pytest.mark.parametrize("extra", [None, "", ",,", "# remark"])
def test_a_long_file_keeps_its_values_and_line_numbers(saved, long_lines, extra, expected):
    lines = [*long_lines[:9000], *[extra] * (extra is not None), *long_lines[9000:], "Total,,1"]
    table = open_table(saved("\n".join(lines)), expected)
    np.testing.assert_array_equal(table.frame["y"], np.arange(20_000) / 8)
    assert all(lines[line - 1].endswith(f",{y}") for line, y in zip(table.lines, table.frame["y"], strict=True))


@pytest.mark.parametrize(
    ("line", "message"),
    [("1,a,2,5\n2,b", "line 9001 has 4 fields"), ('1,"a,2', "after line 9001"), ("1,a,ND", "Line 9001 has 'ND'")],
)
def test_a_flaw_deep_in_a_long_file_is_named(saved, long_lines, line, message):
    try:
        said = open_table(saved("\n".join([*long_lines[:9000], line, *long_lines[9000:]])), ["y"]).hints[0]
    except ShapedensError as error:
        said = str(error)
    assert message in said


def test_a_value_that_is_the_sum_by_chance_stays(saved):
    assert len(read_table(saved("y\n1.6\n0.7\n-0.7\n0.7\n-0.4\n1.9\n"))) == 6


@pytest.mark.parametrize("late", ["1.459\n", "1.000\n", "NA\n1.000\n"])
def test_late_thousands_are_not_read_as_decimals(saved, late):
    with pytest.raises(ShapedensError, match="thousands"):
        read_table(saved("y\n" + "".join(f"{k}\n" for k in range(1000)) + late))


@pytest.mark.parametrize("mark", ".,")
def test_cells_beyond_a_limit_are_intervals(saved, mark):
    cells = ["<0.5", "1.25", ">100", "≤ 3", ">=-2.5", "NA"]
    column = read_table(saved("k;y\n" + "".join(f"a;{cell}\n" for cell in cells).replace(".", mark)))["y"].array
    np.testing.assert_array_equal(column.left, [-np.inf, 1.25, 100, -np.inf, -2.5, np.nan])
    np.testing.assert_array_equal(column.right, [0.5, 1.25, np.inf, 3, np.inf, np.nan])


@pytest.mark.parametrize("labels", [["<50", "≥50"], ["<1", "1", "2", ">2"], ["18-64", "<18", ">64"]])
def test_such_cells_can_name_groups(saved, labels):
    frame = read_table(saved("g,y\n" + "".join(f"{label},{k}\n" for k, label in enumerate(labels))))
    assert list(split_rows(evaluate_formula("y ~ g", frame, None).factors, len(labels)).rows) == labels


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", ["k,g,y", '"k\n(count)",g,y', "Title\r\rk,g,y"])
def test_line_ends_do_not_shift_the_rows_of_a_long_file(saved, long_lines, header, end):
    frame = open_table(saved(end.join([header, *long_lines[1:]]))).frame
    np.testing.assert_array_equal(frame["y"], np.arange(20_000) / 8)


@pytest.mark.parametrize("expected", [(), ["y"]])
@pytest.mark.parametrize("last", ["1,2,", "1,2"])
def test_a_long_line_is_not_hidden_by_a_short_one(saved, last, expected):
    lines = ["k,y", *(f"{k},{k / 8}" for k in range(40_000)), last]
    lines[20_000:20_002] = "1,2,5", "2"
    with pytest.raises(ShapedensError, match="line 20001 has 3 fields"):
        open_table(saved("\n".join(lines)), expected)


def test_a_sign_is_missing_among_numbers_but_not_labels_in_a_long_file(saved):
    rows = ["-,." if k % 50 == 0 else f"case {k},{k / 8}" for k in range(1000)]
    frame = read_table(saved("\n".join(["g,y", *rows])))
    assert frame["g"].tolist() == [row.split(",")[0] for row in rows]
    np.testing.assert_array_equal(frame["y"], np.where(np.arange(1000) % 50, np.arange(1000) / 8, np.nan))


@pytest.mark.filterwarnings("error")
def test_no_file_is_left_open(saved):
    assert read_table(saved(CLEAN)).to_dict("list") == EXPECTED


@pytest.mark.parametrize("name", ["Größe", "città", "µg/m³", "cost £", "Duração", "AÇÃO", "Ærø", "°C", "5 €"])
def test_windows_1252_is_read_with_a_note_that_it_was_guessed(saved, name):
    columns, notes = noted(saved(f"{name},y\na,1.5\nb,2\n".encode("cp1252")))
    assert columns == {name: ["a", "b"], "y": [1.5, 2]}
    assert f"'{name},y' is garbled, give --encoding" in notes


@pytest.mark.parametrize("place", ["header", "label"])
@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp1251") for word in ("рост", "ж", "ID_города", "5кг", "№")),
        *((word, "gbk") for word in ("身高", "男", "A组", "B型")),
        ("ύψος", "cp1253"),
        ("é", "cp1252"),  # the same byte as й
    ],
)
def test_a_code_page_that_is_in_doubt_must_be_given(saved, capsys, word, encoding, place):
    columns = {word: ["a", "b"], "y": [1.5, 2]} if place == "header" else {"g": ["a", word], "y": [1.5, 2]}
    path = saved(pd.DataFrame(columns).to_csv(index=False).encode(encoding))
    with pytest.raises(ShapedensError, match="encoding="):
        read_table(path)
    assert main(["fit", str(path), "--formula", "y"]) == 1
    assert "--encoding" in capsys.readouterr().err
    assert noted(path, encoding=encoding) == (columns, "")


@pytest.mark.parametrize("expected", [(), ["y ~ town"]])
@pytest.mark.parametrize("rows", [1, 3, 30_000])
def test_rows_appended_in_another_encoding_are_named(saved, rows, expected):
    path = saved(("town,y\n" + "Köln,1.5\n" * rows).encode() + "Köln,2\n".encode("cp1252") * 30)
    with pytest.raises(ShapedensError, match=f"line {rows + 2} has the byte 0xf6.*--encoding"):
        open_table(path, expected)


@pytest.mark.parametrize("marker", ["-99", -99, "-99.00", np.float64(-99)])
@pytest.mark.parametrize("cells", [["-99.0", "1.5", "-99"], ["-99,0", "1,5", "-9,9e1"], ["-99%", "1.5%", "-99.0%"]])
def test_a_number_marks_missing_values_however_it_is_spelt(saved, cells, marker):
    columns, notes = noted(saved("g;y\n" + "".join(f"a;{cell}\n" for cell in cells)), na=[marker])
    np.testing.assert_array_equal(columns["y"], [np.nan, 1.5, np.nan])
    assert notes == ""


def test_a_marker_that_matches_nothing_is_noted(saved):
    with pytest.warns(ShapedensWarning, match="^No cell that was read matches na='-9'.$"):
        frame = read_table(saved("y\n-99\nND\n2\n3\n"), na=[-9, -99, "nd"])
    np.testing.assert_array_equal(frame["y"], [np.nan, np.nan, 2, 3])
    assert read_table(saved("y\n0\n2\n3\n"), na=0)["y"].count() == 2


@pytest.mark.parametrize(("missing", "value"), [("False", False), ("NA", None), (" false", False)])
def test_true_and_false_are_booleans(saved, missing, value):
    column = read_table(saved(f"y,dead\n1.5,TRUE\n2,FALSE\n3,{missing}\n"))["dead"]
    assert column.dtype.kind == "b"
    assert [None if flag is pd.NA else flag for flag in column] == [True, False, value]


@pytest.mark.parametrize("expected", [(), ["x + y"]])
@pytest.mark.parametrize(
    "style",
    [{"header": "x y"}, {"header": "Run 3 of 5\nx y", "footer": "the end"}, {"header": "x,y", "delimiter": ","}],
)
def test_a_header_saved_as_a_comment_names_the_columns(tmp_path, style, expected):
    np.savetxt(tmp_path / "a.txt", [[1.5, 7], [2, 8], [4, 9]], **style)
    assert noted(tmp_path / "a.txt", expected=expected)[0] == {"x": [1.5, 2, 4], "y": [7, 8, 9]}


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("# y\n1.5\n2\n", {"y": [1.5, 2]}),
        ("#made by us\n1.5 7\n2 8\n", {"x1": [1.5, 2], "x2": [7, 8]}),
        ("#comment\nx y\n1.5 7\n#comment\n2 8\n", {"x": [1.5, 2], "y": [7, 8]}),
        ("#,y\n1,1.5\n2,2\n", {"#": [1, 2], "y": [1.5, 2]}),
        ("# of items,y\n1,1.5\n2,2\n", {"# of items": [1, 2], "y": [1.5, 2]}),
        ("g,y\n#1,1.5\n#red,2\n", {"g": ["#1", "#red"], "y": [1.5, 2]}),
    ],
)
def test_a_hash_opens_a_comment_a_name_or_a_label(saved, content, columns):
    assert noted(saved(content))[0] == columns


@pytest.mark.parametrize("title", ["", "Spectra\n", "Spectra\nInstrument,UV-2\n\n"])
@pytest.mark.parametrize("header", ["sample,conc,220.0,220.5", "sample,220.0,220.5,221.0"])
def test_numbers_can_be_names_below_a_title(saved, title, header):
    columns, notes = noted(saved(f"{title}{header}\na,1,0.31,0.35\nb,2,0.62,0.7\nc,4,1.2,1.4\n"))
    assert (list(columns), columns["sample"]) == (header.split(","), list("abc"))
    assert "was read as the header" in notes


@pytest.mark.parametrize("header", ["id,y", "case id,net pay"])
@pytest.mark.parametrize("row", range(5))
def test_a_stray_word_is_neither_header_nor_footnote(saved, header, row):
    ids = ["B7" if k == row else str(k) for k in range(5)]
    columns, notes = noted(saved(header + "".join(f"\n{name},{k / 2}" for k, name in enumerate(ids))))
    assert (list(columns.values()), notes) == ([ids, [0, 0.5, 1, 1.5, 2]], "")


@pytest.mark.parametrize("row", [0, 10_000, 19_999])
def test_a_very_long_cell_is_read(saved, long_lines, row):
    limit, lines = csv.field_size_limit(), long_lines.copy()
    lines[row + 1] = f"{row},{'a' * 200_000},{row / 8}"
    frame = read_table(saved("\n".join(lines)))
    assert (len(frame), len(frame["g"][row]), csv.field_size_limit()) == (20_000, 200_000, limit)


@pytest.mark.parametrize("row", [0, 500, 999])
@pytest.mark.parametrize("cell", ["Zu\u0308rich 1", "Zürich\xa01", "Zürich 1 ", '" Zürich 1"', "Zürich 1\t"])
@pytest.mark.parametrize("letter", "uü")
def test_a_label_is_tidied_wherever_it_is(saved, row, cell, letter):
    cell = cell if letter == "ü" else cell.replace("ü", "u").replace("\u0308", "")
    lines = (f"{k / 8},{cell if k == row else f'Z{letter}rich 1'}\n" for k in range(1000))
    assert set(read_table(saved("y,g\n" + "".join(lines)))["g"]) == {f"Z{letter}rich 1"}


@pytest.mark.parametrize("codes", [["1.1", "1.2", "1.10"], ["1", "2", "01"]])
def test_a_code_far_down_a_sorted_file_stays_apart(saved, codes):
    text = "y,g\n" + "\n".join(f"{k / 8 + 1 / 16},{code}" for code in codes for k in range(300))
    with pytest.warns(ShapedensWarning, match=f"Line 602 has '{codes[2]}'"):
        assert read_table(saved(text))["g"].value_counts().to_dict() == dict.fromkeys(codes, 300)


def test_long_codes_keep_their_digits_beside_a_missing_one(saved):
    assert read_table(saved("id,y\n900719925474099301,1\n,2\n900719925474099302,3\n"))["id"].nunique() == 2


def test_a_file_of_many_columns_keeps_its_rows_in_step(saved):
    values = np.random.default_rng(0).integers(10**8, size=(40, 2000))
    table = open_table(saved(pd.DataFrame(values).add_prefix("y").to_csv(index=False)), ["y1500"])
    assert dict(zip(table.lines, table.frame["y1500"], strict=True)) == dict(enumerate(values[:, 1500], 2))


@pytest.mark.parametrize("ending", ["", "\n\nSource: us"])
@pytest.mark.parametrize(
    ("cells", "kind"), [("1\n2\n-7", "i"), ("10\n0\n01000", "i"), ("1\nNA\n7", "f"), ("1.0\n2", "f")]
)
def test_whole_numbers_are_integers_as_in_pandas_however_the_file_is_laid_out(saved, cells, kind, ending):
    assert open_table(saved(f"y\n{cells}{ending}\n")).frame["y"].dtype.kind == kind


def test_a_lone_carriage_return_far_down_ends_a_line(saved, long_lines):
    frame = read_table(saved("\n".join(long_lines[:-2]) + "\r" + "\r".join(long_lines[-2:])))
    np.testing.assert_array_equal(frame["y"], np.arange(20_000) / 8)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_cell_of_many_lines_hides_neither_the_separator_nor_its_text(saved, end):
    text = "\n".join(["so, and so"] * 9)
    assert noted(saved(f'y;g\n1;a\n2;"{text}"\n'.replace("\n", end))) == ({"y": [1, 2], "g": ["a", text]}, "")


@pytest.mark.parametrize(("row", "label"), [("#red,", "#red"), ("Smith J R,", "Smith J R")])
def test_a_last_row_with_a_missing_value_is_no_comment_or_footnote(saved, row, label):
    columns, notes = noted(saved(f"g,y\na,1\nb,2\nc,3.5\n{row}\n"))
    assert (columns["g"], notes) == ([*"abc", label], "")


def test_a_word_that_several_rows_have_for_a_number_is_no_name(saved):
    columns, notes = noted(saved("g,y\na,refused\nb,refused\nc,3\nd,4\ne,5\nf,9\n"), na="refused")
    assert (columns["g"], notes) == ([*"abcdef"], "")


def test_even_steps_among_the_data_are_no_names(saved):
    assert noted(saved("p,1,2,3\nq,4,6,5\nr,2,2,9\n"))[0]["x2"] == [1, 4, 2]


def test_an_index_beside_text_keeps_its_header(saved):
    assert noted(saved(",g\n0,a\n1,b\n2,a\n")) == ({"x1": [0, 1, 2], "g": [*"aba"]}, "")


def test_a_lone_dash_below_the_header_is_skipped_with_a_note(saved):
    with pytest.warns(ShapedensWarning, match="Line 2 .* skipped as headings"):
        assert read_table(saved("y\n-\n1.5\n2\n"))["y"].tolist() == [1.5, 2]


@pytest.mark.parametrize("width", [1, 300])
@pytest.mark.parametrize("labels", [["Total"], ["Mean", "Median", "Min", "Max", "SD", "Count"]])
def test_totals_are_found_below_a_long_or_wide_table(saved, width, labels):
    values = np.random.default_rng(0).normal(size=(250 + len(labels), width))
    frame = pd.DataFrame(values, [*"ab" * 125, *labels]).add_prefix("y").rename_axis("g")
    with pytest.warns(ShapedensWarning, match="Line 252 and any below"):
        np.testing.assert_allclose(read_table(saved(frame.to_csv())).iloc[:, 1:], values[:250])


@pytest.mark.parametrize("expected", [(), ["y"]])
def test_a_cell_of_two_lines_does_not_shift_the_line_that_is_named(saved, long_lines, expected):
    lines = [*long_lines[:50], '1,"two\nlines",2', *long_lines[50:9000], "1,a,ND", *long_lines[9000:]]
    assert open_table(saved("\n".join(lines)), expected).hints[0].startswith("Line 9003 has 'ND'")


def test_only_the_usual_spellings_are_missing_among_labels(saved):
    frame = read_table(saved("g,y\n" + "Na,na\nK,1.5\nNA,N.A.\nCa,2\n" * 3))
    assert (frame["g"].dropna().tolist(), frame["y"].count()) == (["Na", "K", "Ca"] * 3, 6)


@pytest.mark.parametrize("row", [0, 3, 500, 1000])
@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#WERT!", "#¡VALOR!", "########", "#3", "#lost", "# 3", "#", ""])
def test_no_line_of_one_column_is_lost_in_silence(saved, cell, row):
    cells = [str(k / 8) for k in range(1000)]
    table = open_table(saved("\n".join(["y", *cells[:row], cell, *cells[row:], ""])))
    if cell == "#3":
        assert table.hints[0].startswith(f"Line {row + 2} has '#3'")
    elif cell in ("#lost", "# 3", "#", ""):
        notes = [f"Blank lines and # comments (1, from line {row + 2}) were skipped."]
        assert (table.frame["y"].tolist(), table.notes) == ([*map(float, cells)], notes * bool(cell or row < 1000))
    else:
        np.testing.assert_array_equal(table.frame["y"], np.insert(np.arange(1000) / 8, row, np.nan))
