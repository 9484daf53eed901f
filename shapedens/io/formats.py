"""Files that are not text: spreadsheets, which are laid out by people, and formats whose columns have types."""

import importlib
from collections.abc import Collection, Sequence
from functools import partial
from typing import IO, Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from shapedens.base.errors import ShapedensError, match_name
from shapedens.data.columns import is_mentioned, listed
from shapedens.data.rows import MAX_ROWS
from shapedens.io.cells import spelling
from shapedens.io.layout import LOOK_AHEAD, Layout, Row, named_row, numeric_columns
from shapedens.io.table import Table, with_unread

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TYPED = {".parquet": "", ".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


class Sheet:
    """The sheet asked for, or else the first visible one with the expected columns, or with numbers."""

    sep = ""  # it is not text

    def __init__(self, stream: IO[bytes], suffix: str, wanted: str | None, expected: Sequence[str]) -> None:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            names = visible if wanted is None else [match_name("sheet", wanted, book.sheet_names)]
            sheets = {name: rows for name in names if (rows := _sheet_rows(book, name, suffix != ".ods"))}
        except CalamineError as error:
            raise ShapedensError(f"it is not a spreadsheet that can be opened ({error}).") from None

        def merit(name: str) -> tuple[bool, bool]:
            rows = sheets[name][:LOOK_AHEAD]
            return named_row(rows, expected) is not None, len(rows) > 2 and bool(numeric_columns(rows))

        chosen = max(sheets, key=merit, default="")
        self.cells = sheets.get(chosen, [])
        self.notes = [f"Of the sheets {listed(sheets)}, {chosen!r} was read (see --sheet)."] * (len(sheets) > 1)

    def rows(self, header: int | None) -> list[Row]:
        return self.cells

    def read(self, layout: Layout, wanted: list[int], **options: Any) -> pd.DataFrame:
        layout.notes += self.notes
        body = [row for row in self.cells if row[0] >= layout.first_line]
        lines, cells = zip(*body[: len(body) - len(layout.footer(body[-LOOK_AHEAD:]))], strict=True)
        return pd.DataFrame(cells, pd.Index(lines, name="Line"), dtype=object)[wanted]


def _sheet_rows(book: Any, name: str, merges: bool) -> list[Row]:
    """The rows and columns that are not blank. A cell merged down a column, such as a group, holds for each row."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        for row in grid[top + 1 : bottom + 1] if left == right and grid and left < len(grid[0]) else ():
            row[left] = grid[top][left]
    rows = [["#N/A" if type(c) is CellError else c.strip() if type(c) is str else c for c in row] for row in grid]
    used = [j for j, column in enumerate(zip(*rows, strict=True)) if column.count("") < len(column)]
    return [(line, tuple(row[j] for j in used)) for line, row in enumerate(rows, 1) if row.count("") < len(row)]


def read_typed(stream: IO[bytes], suffix: str, expected: Sequence[str], encoding: Any, na: Collection[str]) -> Table:
    """A column whose every value has a label becomes those labels. Any other keeps its numbers."""
    library, extra = ("pyreadstat", "readstat") if TYPED[suffix] else ("pyarrow.parquet", "parquet")
    try:
        module = importlib.import_module(library)
    except ImportError:
        raise ShapedensError(f"a {suffix} file needs an extra: pip install 'shapedens[{extra}]'.") from None
    if TYPED[suffix]:
        read = partial(getattr(module, f"read_{TYPED[suffix]}"), encoding=encoding, dates_as_pandas_datetime=True)
        about = read(stream, metadataonly=True)[1]
        names, n_rows, labels = about.column_names, about.number_rows or 0, about.variable_value_labels
    else:
        about, labels = module.ParquetFile(stream), {}
        names, n_rows = [n for n in about.schema_arrow.names if not n.startswith("__index")], about.metadata.num_rows
    if n_rows > MAX_ROWS:
        raise ShapedensError(f"a file may have at most {MAX_ROWS:,} rows; got {n_rows:,}. Save a subsample.")
    wanted = [name for name in names if is_mentioned(name, expected)] or names
    stream.seek(0)
    frame = read(stream, usecols=wanted)[0] if TYPED[suffix] else pd.read_parquet(stream, columns=wanted).reset_index()
    missing, notes = ["", *na, *pd.to_numeric(list(na), errors="coerce")], []
    columns = {name: frame[name].mask(frame[name].isin(missing)) for name in wanted}
    for name in filter(labels.get, wanted):
        used = {code: labels[name].get(code) for code in sorted(columns[name].dropna().unique())}
        if all(used.values()):
            columns[name] = pd.Series(pd.Categorical(columns[name].map(used), list(dict.fromkeys(used.values()))))
        elif some := [f"{spelling(code)} = {label}" for code, label in used.items() if label]:
            notes.append(f"Column {name!r} was read as numbers, though some have labels: {listed(some)} (see --na).")
    frame = with_unread(names, {names.index(name): column.array for name, column in columns.items()}, frame.index)
    return Table(frame, [name for name in wanted if frame[name].dtype.kind in "fiu"], notes, [])
