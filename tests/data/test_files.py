import numpy as np
import openpyxl
import pandas as pd
import pytest

from shapedens import ShapedensError, ShapedensWarning, read_table
from shapedens.data.files import open_table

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
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        EUROPEAN,
        EUROPEAN.replace(";", "\t"),
        EUROPEAN.replace("1234,5", "1.234,5").encode("cp1252"),
        EUROPEAN.replace("1234,5", "1\u202f234,5").replace("-", "−"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        '"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
        "sep=;\n" + EUROPEAN,
        "# made today\n" + CLEAN,
    ],
)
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
        CLEAN.replace("n\n", "n\n(cm),,(count)\n", 1),
        CLEAN + "1235.25,Total,10\n",
        CLEAN + "\nSource: us\n",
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
    table = open_table(saved(content))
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


def test_a_file_without_a_header_keeps_its_first_row(saved):
    with pytest.warns(ShapedensWarning, match="Line 1 was read as data.* header=1"):
        assert read_table(saved("1.5\n2.5\n4\n"))["x"].tolist() == [1.5, 2.5, 4]


def test_r_row_names_do_not_shift_the_columns(saved):
    with pytest.warns(ShapedensWarning, match="row names"):
        assert read_table(saved('"a" "b"\n"1" 1.5 7\n"2" 2.5 8\n'), sep="space")["a"].tolist() == [1.5, 2.5]


@pytest.mark.parametrize("cell", ["about 3", "<0.5", "3 cm", "12%"])
def test_a_spoilt_value_is_not_taken_for_a_header(saved, cell):
    table = open_table(saved(f"y\n{cell}\n1.5\n2\n4\n"))
    assert table["y"].tolist() == [cell, "1.5", "2", "4"]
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
        ("y\n1\n", "a.xlsx", "not a spreadsheet"),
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
