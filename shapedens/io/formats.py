"""Files that are not text: spreadsheets, which are laid out by people, and formats whose columns have types."""

import importlib
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from shapedens.base.errors import ShapedensError, match_name
from shapedens.data.columns import listed, mentioned
from shapedens.data.rows import MAX_ROWS
from shapedens.io.cells import Markers, is_number, spelling
from shapedens.io.layout import LOOK_AHEAD, Layout, Row, named_row, typical
from shapedens.io.table import Table

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TYPED = {".parquet": "", ".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell, and of its last


class Sheet:
    """The sheet asked for, or else the first visible one with the expected columns, or with numbers."""

    sep, remarks = "", dict[int, list[str]]()  # it is not text

    def __init__(self, stream: IO[bytes], suffix: str, wanted: str | None, expected: Sequence[str]) -> None:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            names = visible if wanted is None else [match_name("sheet", wanted, book.sheet_names)]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods") for name in names]
        except CalamineError as error:
            raise ShapedensError(f"it is not a spreadsheet that can be opened ({error}).") from None

        def merit(sheet: Any) -> tuple[bool, bool, bool]:
            rows = _rows(_grid(sheet, LOOK_AHEAD))
            return named_row(rows, expected) is not None, len(rows) > 2 and bool(typical(rows)), bool(rows)

        sheet, filled = max(sheets, key=merit), [sheet.name for sheet in sheets if sheet.height]
        self.notes = [f"Of the sheets {listed(filled)}, {sheet.name!r} was read (see --sheet)."] * (len(filled) > 1)
        grid = _grid(sheet)
        self._unmerge(grid, list(_ods_merges(stream, sheet.name)) if suffix == ".ods" else sheet.merged_cell_ranges)
        self.cells = _rows(grid)

    def _unmerge(self, grid: list[list[Any]], merges: list[_Merge]) -> None:
        """A label holds for each row of its cell. A number is one value, unless it heads rows with numbers."""
        counted_once = []
        for (top, left), (bottom, _) in merges:
            if len(rows := grid[top : bottom + 1]) > 1 and left < len(rows[0]):
                heads = rows[0][:left].count("") == left and any(map(is_number, rows[1]))
                if is_number(rows[0][left]) and not heads:
                    counted_once.append(top + 1)
                else:
                    for row in rows:
                        row[left] = rows[0][left]
        if counted_once:
            self.notes.append(f"A number merged over rows, as on line {min(counted_once)}, is in the first alone.")

    def rows(self) -> list[Row]:
        return self.cells

    def read(self, layout: Layout, wanted: list[int], **options: Any) -> pd.DataFrame:
        body = [row for row in self.cells if row[0] >= layout.first_line]
        lines, cells = zip(*layout.without_footer(body), strict=True)
        return pd.DataFrame(cells, pd.Index(lines, name="Line"), dtype=object)[wanted]


def _grid(sheet: Any, n_rows: int | None = None) -> list[list[Any]]:
    """The cells, with errors and booleans as text would spell them."""
    spelt = {CellError: lambda _: "#N/A", bool: str, str: str.strip}
    rows = sheet.to_python(skip_empty_area=False, nrows=n_rows, preserve_errors=True)
    return [[spelt[type(cell)](cell) if type(cell) in spelt else cell for cell in row] for row in rows]


def _rows(grid: list[list[Any]]) -> list[Row]:
    """The rows and columns that are not blank."""
    used = [j for j, column in enumerate(zip(*grid, strict=True)) if column.count("") < len(column)]
    return [(line, [row[j] for j in used]) for line, row in enumerate(grid, 1) if row.count("") < len(row)]


def _ods_merges(stream: IO[bytes], name: str) -> Iterator[_Merge]:
    """calamine does not give these for OpenDocument, in which a run of equal rows or cells is written once."""
    tables = ElementTree.fromstring(zipfile.ZipFile(stream).read("content.xml")).iter(f"{_ODS}table")
    top = 0
    for row in next(table for table in tables if table.get(f"{_ODS}name") == name).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield (top, left), (top + height - 1, left)
            left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def read_typed(stream: IO[bytes], suffix: str, expected: Sequence[str], encoding: Any, na: Markers) -> Table:
    """A column whose every value has a label becomes those labels, and its codes go to `attrs`."""
    library, extra = ("pyreadstat", "readstat") if TYPED[suffix] else ("pyarrow.parquet", "parquet")
    try:
        module = importlib.import_module(library)
    except ImportError:
        raise ShapedensError(f"a {suffix} file needs an extra: pip install 'shapedens[{extra}]'.") from None
    if TYPED[suffix]:
        read = partial(getattr(module, f"read_{TYPED[suffix]}"), encoding=encoding, dates_as_pandas_datetime=True)
        about = read(stream, metadataonly=True)[1]
        names, n_rows, labels = about.column_names, about.number_rows or 0, about.variable_value_labels
        singles = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    else:
        about, labels, singles = module.ParquetFile(stream), {}, []
        names, n_rows = [n for n in about.schema_arrow.names if not n.startswith("__index")], about.metadata.num_rows
    if n_rows > MAX_ROWS:
        raise ShapedensError(f"a file may have at most {MAX_ROWS:,} rows; got {n_rows:,}. Save a subsample.")
    wanted = mentioned(names, expected) or names
    stream.seek(0)
    frame = read(stream, usecols=wanted)[0] if TYPED[suffix] else _with_index(pd.read_parquet(stream, columns=wanted))
    notes, codes = [], {}
    for name in frame:
        column = frame[name] = na.masked(_as_doubles(frame[name], name in singles))
        used = {code: labels[name].get(code) for code in sorted(column.dropna().unique())} if name in labels else {}
        if used and all(used.values()):
            frame[name] = pd.Categorical(column.map(used), list(dict.fromkeys(used.values())))
            if column.dtype.kind in "fi" and len(set(used.values())) == len(used):
                codes[name] = {label: float(code) for code, label in used.items()}
        elif some := [f"{spelling(code)} = {label}" for code, label in used.items() if label]:
            notes.append(f"Column {name!r} was read as numbers, though some have labels: {listed(some)} (see --na).")
    frame.attrs = {"codes": codes} if codes else {}
    numeric = [name for name in frame if frame[name].dtype.kind in "fiu"] or list(codes)
    return Table(frame, list(dict.fromkeys([*frame, *names])), numeric, notes, [])


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A stored index as columns, unless it only numbers the rows, and every name as text."""
    counter = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    frame = frame.reset_index(drop=counter, allow_duplicates=True).rename(columns=str)
    return frame.loc[:, ~frame.columns.duplicated()]


def _as_doubles(column: pd.Series, single: bool) -> pd.Series:
    """Decimals as floats, and single precision as the decimals that were entered: 0.1, not 0.100000001."""
    if single or str(column.dtype).lower() == "float32":
        distinct, places = np.unique(column.to_numpy(np.float32, na_value=np.nan), return_inverse=True)
        return pd.Series(distinct.astype(str).astype(float)[places])
    return column.astype(float) if pd.api.types.infer_dtype(column) == "decimal" else column
