"""Reading delimited text and spreadsheets as people really save them."""

import io
import os
import re
import sys
import warnings
import zipfile
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import IO, Any

import pandas as pd

from shapedens.base.errors import ShapedensError, ShapedensWarning, match_name, whole_number
from shapedens.data.columns import listed
from shapedens.io.cells import Markers
from shapedens.io.delimited import Delimited
from shapedens.io.formats import SPREADSHEETS, TYPED, Sheet, read_typed
from shapedens.io.layout import Layout
from shapedens.io.table import Converter, FileContents

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_OPTIONS = ("sep", "decimal", "header", "na", "encoding", "sheet")
_FLAG = re.compile(rf"--({'|'.join(_OPTIONS)})\b( (?=['\d]))?")  # in a message, which for Python names a keyword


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
        raise ShapedensError(_FLAG.sub(r"\1=", str(error))) from None
    if table.notes:
        warnings.warn(_FLAG.sub(r"\1=", " ".join(table.notes)), ShapedensWarning, stacklevel=2)
    return table.frame


def open_table(path: str | os.PathLike[str], expected: Sequence[str] = (), **options: Any) -> FileContents:
    """`expected` are texts, such as a formula, that mention the wanted columns. Without any, all are read."""
    try:
        name = os.path.abspath(os.path.expanduser(path))
        with io.BytesIO(sys.stdin.buffer.read()) if path == "-" else open(name, "rb") as file:
            stream, name = _unpacked(file if file.seekable() else io.BytesIO(file.read()), name)
            return _read(stream, os.path.splitext(name)[1].lower(), expected, options)
    except Exception as error:  # each format's library has errors of its own
        cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
        raise ShapedensError(f"Cannot read {str(path)!r}: {cause.strip().rstrip('.')}.") from error


def _unpacked(file: IO[bytes], name: str) -> tuple[IO[bytes], str]:
    stem, suffix = os.path.splitext(name.lower())
    if suffix != ".zip":
        return (import_module(_COMPRESSIONS[suffix]).open(file), stem) if suffix in _COMPRESSIONS else (file, name)
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX|$)", member)]
    if len(members) != 1:
        raise ShapedensError(f"it must hold one file; got {listed(members) or 'none'}. Unpack it first.")
    return archive.open(members[0]), members[0]


def _read(stream: IO[bytes], suffix: str, expected: Sequence[str], options: dict[str, Any]) -> FileContents:
    sep, decimal, header, na, encoding, sheet = map(options.get, _OPTIONS)
    unused = "sep decimal header sheet" if suffix in TYPED else "sep encoding" if suffix in SPREADSHEETS else "sheet"
    if given := [name for name in unused.split() if options.get(name) is not None]:
        raise ShapedensError(f"--{given[0]} does not apply to this kind of file.")
    na = Markers(na if na is None or pd.api.types.is_list_like(na) else [na])
    decimal = None if decimal is None else match_name("decimal", decimal, ".,")
    header = None if header is None else whole_number("header", header, 0, 1_000_000)
    if sep is not None and len(sep := {"tab": "\t", "\\t": "\t", "space": " "}.get(sep, sep)) != 1:
        raise ShapedensError(f"sep must be one character, 'tab' or 'space'; got {sep!r}.")
    if suffix in TYPED:
        table = read_typed(stream, suffix, expected, encoding, na)
    else:
        is_sheet = suffix in SPREADSHEETS
        source = Sheet(stream, suffix, sheet, expected) if is_sheet else Delimited(stream, encoding, sep, decimal)
        table = Converter(Layout(source, header, expected), decimal, na).read()
    table.notes.extend(f"No cell that was read matches --na {marker!r}." for marker in na.unmatched.values() if marker)
    return table
