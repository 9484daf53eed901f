"""Reading delimited text and spreadsheets as people really save them."""

import codecs
import csv
import io
import os
import re
import sys
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapedens.base.errors import ShapedensError, ShapedensWarning, match_name, whole_number
from shapedens.data.cells import is_number
from shapedens.data.columns import listed
from shapedens.data.layout import LOOK_AHEAD, Layout, Row, find_table, named_row, numeric_columns

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.data.table import Table

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_COMMA_NUMBER = re.compile(r"[-+−]?\d[\d.]*(,\d+(\.\d+)?)*([eE][-+]?\d+)?")


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    na: Collection[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> "pd.DataFrame":
    """Read a delimited text file or a spreadsheet, as the command does.

    What is left as None is worked out from the file; if the file is ambiguous, the error says what to give.
    `header` is the line that names the columns, counted from 1, or 0 for none. `na` replaces the usual marks
    for a missing value. Lines that are skipped, such as a title, are named in a warning.
    """
    import pandas as pd

    try:
        table = open_table(path, sep=sep, decimal=decimal, header=header, na=na, encoding=encoding, sheet=sheet)
        frame = pd.DataFrame({j: table.column(j) for j in range(len(table))}).infer_objects()
    except ShapedensError as error:
        raise ShapedensError(_with_keywords(str(error))) from None
    if table.notes:
        warnings.warn(_with_keywords(" ".join(table.notes)), ShapedensWarning, stacklevel=2)
    return frame.set_axis(list(table), axis="columns")


def _with_keywords(message: str) -> str:
    """Turn the command's options in a message into keyword arguments."""
    return re.sub(r"--(sep|decimal|header|na|encoding|sheet)\b( (?=['\d]))?", r"\1=", message)


def open_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    na: Collection[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    expected: str = "",
) -> "Table":
    """`expected` is text, such as a formula, whose words help to tell the header from a title."""
    from shapedens.data.table import Table

    if decimal is not None:
        decimal = match_name("decimal", decimal, ".,")
    if header is not None:
        header = whole_number("header", header, 0, 1_000_000)
    if sep is not None and len(sep := _SEPARATOR_NAMES.get(sep, sep)) != 1:
        raise ShapedensError(f"sep must be one character, 'tab' or 'space'; got {sep!r}.")
    suffix = Path(path).suffix.lower()
    is_spreadsheet = suffix in SPREADSHEETS
    for name, value in ({"sep": sep, "encoding": encoding} if is_spreadsheet else {"sheet": sheet}).items():
        if value is not None:
            raise ShapedensError(f"{name} does not apply to a {'spreadsheet' if is_spreadsheet else 'text file'}.")
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        if is_spreadsheet:
            layout = _spreadsheet_layout(content, suffix, sheet, header, expected)
        else:
            text = _decode(content, encoding)
            sep = sep or _separator(text, decimal)
            layout = find_table(_split(text, sep), header, expected, sep)
    except OSError as error:
        raise ShapedensError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    except ShapedensError as error:
        raise ShapedensError(f"Cannot read {str(path)!r}: {error}") from None
    usual_mark = "," if sep == ";" and len(layout.names) > 1 else "."
    return Table(layout, usual_mark, decimal, [na] if isinstance(na, str) else na)


def _decode(content: bytes, encoding: str | None) -> str:
    from bs4.dammit import UnicodeDammit

    try:
        known = [] if encoding is None else [codecs.lookup(encoding).name]
    except LookupError:
        raise ShapedensError(f"there is no encoding named {encoding!r}.") from None
    text = UnicodeDammit(content, known, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise ShapedensError("it is not text. Name a spreadsheet .xlsx, or give --encoding for UTF-16.")
    return text


def _separator(text: str, decimal: str | None) -> str:
    """The character between fields. One column is read with a separator that it does not contain."""
    from clevercsv import Detector

    lines = [line for line in text[:50_000].splitlines() if line.strip()][:LOOK_AHEAD]
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0])):
        return declared[1]
    # A comma is the weakest evidence, since it also marks decimals and thousands.
    candidates = [mark for mark in ";\t|" if all(mark in line for line in lines)] or [*";\t|,"]
    if all(" " in line.strip() and not re.search("[,;\t|]", line) and not is_number(line) for line in lines):
        candidates = [" "]
        lines = [" ".join(line.split()) for line in lines]
    dialect = Detector().detect("\n".join(lines), delimiters=candidates) if lines else None
    found = dialect.delimiter if dialect else None
    if found in (None, "", ",") and not any(mark in line for line in lines[len(lines) // 2 :] for mark in ";\t|"):
        return ";" if _is_one_column(lines, decimal) else ","
    return found or ","


def _is_one_column(lines: list[str], decimal: str | None) -> bool:
    """Tell one column with decimal commas from two of whole numbers, which no reader does by itself."""
    lines = [line.strip() for line in lines]
    first = next((i for i, line in enumerate(lines) if _COMMA_NUMBER.fullmatch(line)), len(lines))
    values = [line for line in lines[first:] if _COMMA_NUMBER.fullmatch(line)]
    if not any("," in line for line in lines[min(first, len(lines) // 2) :]):
        return True
    with_commas = [line for line in lines[first:] if "," in line]
    if not values or not all(_COMMA_NUMBER.fullmatch(line) and is_number(line) for line in with_commas):
        return False
    heading = next(csv.reader(lines[max(first - 1, 0) : first]), [])
    if decimal == "," or len(heading) == 1:
        return True
    like_decimals = any(re.search(r",0\d|^-0,", line) for line in with_commas) or len(with_commas) < len(values)
    if decimal is None and (not heading or heading[1].startswith(" ") or like_decimals):
        raise ShapedensError(
            f"{with_commas[0]!r} may be one number with a decimal comma, or two columns. "
            "Give --decimal ',' for the first, or --sep ',' for the second."
        )
    return False


def _split(text: str, sep: str) -> list[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(
        map(str.strip, lines) if sep == " " else lines, delimiter=sep, skipinitialspace=True, strict=True
    )
    rows: list[Row] = []
    try:
        for fields in reader:
            cells = tuple(map(str.strip, fields))  # unlike lists, the garbage collector leaves these alone
            # In a file of one column, "" is how a missing value is told from a blank line.
            if any(cells) or lines[reader.line_num - 1].strip() == '""':
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        line = rows[-1][0] + 1 if rows else 1
        raise ShapedensError(f"a quotation mark on or after line {line} is out of place ({error}).") from None
    return rows


def _spreadsheet_layout(content: bytes, suffix: str, wanted: str | None, header: int | None, expected: str) -> Layout:
    """The table on the sheet asked for, or else on the first with the expected columns or with numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    merges = suffix != ".ods"  # the reader knows of merged cells only in Excel's formats
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names if wanted is None else [match_name("sheet", wanted, book.sheet_names)]
        grids = {name: _grid(book.get_sheet_by_name(name, load_merged_cells=merges), merges) for name in names}
    except CalamineError as error:
        raise ShapedensError(f"it is not a spreadsheet that can be opened ({error}).") from None
    sheets = {name: rows for name, grid in grids.items() if (rows := _sheet_rows(grid))}
    if not sheets:
        raise ShapedensError("it is empty.")

    def merit(name: str) -> tuple[bool, bool]:
        rows = sheets[name]
        return named_row(rows, expected) is not None, len(rows) > 2 and bool(numeric_columns(rows))

    chosen = max(sheets, key=merit)
    layout = find_table(sheets[chosen], header, expected, None)
    if len(sheets) > 1:
        layout.notes.append(f"Of the sheets {listed(sheets)}, {chosen!r} was read (see --sheet).")
    return layout


def _grid(sheet: Any, merges: bool) -> list[list[Any]]:
    """A sheet's cells. One that is merged down a column, as a group's name often is, holds for each row."""
    grid = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        for row in grid[top + 1 : bottom + 1] if left == right and grid and left < len(grid[0]) else ():
            row[left] = grid[top][left]
    return grid


def _sheet_rows(grid: list[list[Any]]) -> list[Row]:
    """The rows and columns of a sheet that are not blank."""
    rows = [[cell.strip() if isinstance(cell, str) else cell for cell in row] for row in grid]
    used = [j for j, column in enumerate(zip(*rows, strict=True)) if column.count("") < len(column)]
    return [(line, tuple(row[j] for j in used)) for line, row in enumerate(rows, 1) if row.count("") < len(row)]
