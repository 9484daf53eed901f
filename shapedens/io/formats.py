"""Files that are not text: spreadsheets, which are laid out by people, and formats whose columns have types."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import IO, Any
from xml.etree import ElementTree

import pandas as pd
from pandas.api.types import infer_dtype
from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from shapedens.base.errors import ShapedensError, match_name
from shapedens.data.columns import listed, mentioned
from shapedens.data.rows import MAX_ROWS
from shapedens.io.cells import Markers, is_number, spelling
from shapedens.io.layout import LOOK_AHEAD, Row, n_named, typical
from shapedens.io.table import FileContents

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TYPED = {".parquet": "", ".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Sheet:
    """The sheet asked for, or else the first visible one with the expected columns, or with numbers."""

    def __init__(self, stream: IO[bytes], suffix: str, wanted: str | None, expected: Sequence[str]) -> None:
        def merit(sheet: Any) -> tuple[bool, ...]:
            rows = self._cells(sheet, (), LOOK_AHEAD)
            return any(n_named(row, expected) for row in rows), len(rows) > 2 and bool(typical(rows)), bool(rows)

        book = CalamineWorkbook.from_filelike(stream)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = visible if wanted is None else [match_name("sheet", wanted, book.sheet_names)]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods") for name in names]
        sheet, filled = max(sheets, key=merit), [sheet.name for sheet in sheets if sheet.height]
        self.notes = [f"Of the sheets {listed(filled)}, {sheet.name!r} was read (see --sheet)."] * (len(filled) > 1)
        merges = _ods_merges(stream, sheet.name) if suffix == ".ods" else sheet.merged_cell_ranges
        self.cells, self.sep, self.skipped = self._cells(sheet, merges, None), "", dict[int, list[str]]()

    def _cells(self, sheet: Any, merges: Iterable[Any], n_rows: int | None) -> list[Row]:
        """A merged label holds for each of its rows. A merged number is one value, unless it heads rows of numbers."""
        spelt = {CellError: lambda _: "#N/A", bool: str, str: str.strip}
        grid = sheet.to_python(skip_empty_area=False, nrows=n_rows, preserve_errors=True)
        grid = [[spelt[type(cell)](cell) if type(cell) in spelt else cell for cell in row] for row in grid]
        for (top, left), (bottom, _) in merges:
            for row in grid[top + 1 : bottom + 1] if left < len(grid[0]) else ():
                if not is_number(grid[top][left]) or (not any(grid[top][:left]) and any(map(is_number, row))):
                    row[left] = grid[top][left]
                else:
                    self.notes.append("A number that is merged over rows was read in the first of them alone.")
        used = [j for j, column in enumerate(zip(*grid, strict=True)) if column.count("") < len(column)]
        return [(line, [row[j] for j in used]) for line, row in enumerate(grid, 1) if row.count("") < len(row)]

    def rows(self, most: int | None = None) -> list[Row]:
        return self.cells[:most]


def _ods_merges(stream: IO[bytes], name: str) -> Iterator[Any]:
    """calamine does not give these for OpenDocument, in which a run of equal rows or cells is written once."""
    tables, top = ElementTree.fromstring(zipfile.ZipFile(stream).read("content.xml")).iter(f"{_ODS}table"), 0
    for row in next(table for table in tables if table.get(f"{_ODS}name") == name).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            yield (top, left), (top + int(cell.get(f"{_ODS}number-rows-spanned", 1)) - 1, left)
            left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def read_typed(stream: IO[bytes], suffix: str, expected: Sequence[str], encoding: Any, na: Markers) -> FileContents:
    """A column whose every value has a label becomes those labels, and its codes go to `attrs`."""
    library, extra = ("pyreadstat", "readstat") if TYPED[suffix] else ("pyarrow.parquet", "parquet")
    try:
        module = import_module(library)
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
    wanted, notes, codes = mentioned(names, expected) or names, [], {}
    stream.seek(0)
    frame = read(stream, usecols=wanted)[0] if TYPED[suffix] else pd.read_parquet(stream, columns=wanted)
    counter = frame.index.names == [None] and frame.index.dtype.kind in "iu"  # any other stored index holds data
    frame = frame.reset_index(drop=counter, allow_duplicates=True).rename(columns=str)
    for name, column in (frame := frame.loc[:, ~frame.columns.duplicated()]).items():
        if name in singles or str(column.dtype).lower() == "float32":  # as it was entered: 0.1, not 0.100000001
            places, distinct = pd.factorize(column.to_numpy("float32", na_value=float("nan")), use_na_sentinel=False)
            column = pd.Series(distinct.astype(str).astype(float)[places])
        column = frame[name] = na.masked(column.astype(float) if infer_dtype(column) == "decimal" else column)
        used = {code: labels[name].get(code) for code in sorted(column.dropna().unique())} if name in labels else {}
        if used and all(used.values()):
            frame[name] = pd.Categorical(column.map(used), list(dict.fromkeys(used.values())))
            if column.dtype.kind in "fi" and len(set(used.values())) == len(used):
                codes[name] = {label: float(code) for code, label in used.items()}
        elif some := [f"{spelling(code)} = {label}" for code, label in used.items() if label]:
            notes.append(f"Column {name!r} was read as numbers, though some have labels: {listed(some)} (see --na).")
    frame.attrs = {"codes": codes} if codes else {}
    numeric = [name for name in frame if frame[name].dtype.kind in "fiu"] or list(codes)
    return FileContents(frame, None, list(dict.fromkeys([*frame, *names])), numeric, notes, [])
