"""Reading delimited text and spreadsheets as people really save them."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import warnings
import zipfile
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from shapedens.base.errors import ShapedensError, ShapedensWarning, match_name, whole_number
from shapedens.data.columns import listed
from shapedens.io.cells import Markers
from shapedens.io.delimited import read_text
from shapedens.io.formats import SPREADSHEETS, TYPED, Sheet, read_typed
from shapedens.io.table import Table, read_cells

_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_NOT_FOR = dict.fromkeys(TYPED, ("sep", "decimal", "header", "sheet")) | dict.fromkeys(
    SPREADSHEETS, ("sep", "encoding")
)


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    na: Collection[str | float] | str | float | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, a spreadsheet, or a Parquet, Stata, SPSS or SAS file, as the command does.

    What is left as None is worked out from the file; if the file is ambiguous, the error says what to give.

    Parameters
    ----------
    path : str or Path
        The file, which may be compressed. Its suffix gives its format.
    sep, decimal, encoding : str, optional
        The character between fields (or "tab" or "space"), the decimal mark, and the name of an encoding.
    header : int, optional
        The line that names the columns, counted from 1, or 0 for none.
    na : list of str or float, optional
        What marks a missing value, in place of NA, n/a and the like. A number matches however it is spelt.
    sheet : str, optional
        The name of a spreadsheet's sheet.

    Returns
    -------
    DataFrame
        The table. Lines that were skipped, such as a title, are named in a warning.

    Examples
    --------
    >>> sd.datasets.load("faithful").to_csv("faithful.csv.gz", sep=";", decimal=",", index=False)
    >>> sd.read_table("faithful.csv.gz").iloc[0].tolist()
    [3.6, 79.0]
    """
    try:
        table = open_table(path, sep=sep, decimal=decimal, header=header, na=na, encoding=encoding, sheet=sheet)
    except ShapedensError as error:
        raise ShapedensError(_with_keywords(str(error))) from None
    if table.notes:
        warnings.warn(_with_keywords(" ".join(table.notes)), ShapedensWarning, stacklevel=2)
    table.frame.index = pd.RangeIndex(len(table.frame))
    return table.frame


def _with_keywords(message: str) -> str:
    """Turn the command's options in a message into keyword arguments."""
    return re.sub(r"--(sep|decimal|header|na|encoding|sheet)\b( (?=['\d]))?", r"\1=", message)


def open_table(path: str | os.PathLike[str], expected: Sequence[str] = (), **options: Any) -> Table:
    """`expected` are texts, such as a formula, that mention the wanted columns. Without any, all are read."""
    try:
        name = Path(path).expanduser().absolute()
        with io.BytesIO(sys.stdin.buffer.read()) if path == "-" else name.open("rb") as file:
            stream, name = _unpacked(file if file.seekable() else io.BytesIO(file.read()), name)
            return _read(stream, name.suffix.lower(), expected, options)
    except Exception as error:  # each format's library has errors of its own
        cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
        raise ShapedensError(f"Cannot read {str(path)!r}: {cause.strip().rstrip('.')}.") from error


def _unpacked(file: IO[bytes], name: Path) -> tuple[IO[bytes], Path]:
    if name.suffix.lower() in _DECOMPRESSORS:
        return _DECOMPRESSORS[name.suffix.lower()](file), Path(name.stem)
    if name.suffix.lower() != ".zip":
        return file, name
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX|$)", member)]
    if len(members) != 1:
        raise ShapedensError(f"it must hold one file; got {listed(members) or 'none'}. Unpack it first.")
    return archive.open(members[0]), Path(members[0])


def _read(stream: IO[bytes], suffix: str, expected: Sequence[str], options: dict[str, Any]) -> Table:
    if given := [name for name in _NOT_FOR.get(suffix, ["sheet"]) if options.get(name) is not None]:
        raise ShapedensError(f"--{given[0]} does not apply to this kind of file.")
    sep, decimal, header, na, encoding = map(options.get, ("sep", "decimal", "header", "na", "encoding"))
    na = Markers(na if na is None or pd.api.types.is_list_like(na) else [na])
    decimal = None if decimal is None else match_name("decimal", decimal, ".,")
    header = None if header is None else whole_number("header", header, 0, 1_000_000)
    if sep is not None and len(sep := _SEPARATOR_NAMES.get(sep, sep)) != 1:
        raise ShapedensError(f"sep must be one character, 'tab' or 'space'; got {sep!r}.")
    convert = partial(read_cells, header=header, expected=expected, decimal=decimal, na=na)
    if suffix in TYPED:
        table = read_typed(stream, suffix, expected, encoding, na)
    elif suffix in SPREADSHEETS:
        table = convert(Sheet(stream, suffix, options.get("sheet"), expected))
    else:
        table = read_text(stream, convert, encoding, sep, decimal)
    table.notes.extend(f"No cell that was read matches --na {marker!r}." for marker in na.unmatched.values() if marker)
    return table
