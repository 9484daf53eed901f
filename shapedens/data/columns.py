"""Columns of any array or frame library, as plain float arrays. Nothing here imports pandas eagerly."""

import numbers
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, suggest

_KINDS = {"b": "booleans", "U": "text", "S": "text", "T": "text", "M": "dates", "m": "durations"}
_OBJECTS = {date: "dates", time: "times of day", timedelta: "durations"}
TRUTHS = {"true": True, "false": False}


class UnknownColumn(ShapedensError):
    name: str


def collected(data: Any) -> Any:
    """A lazy frame run once, since two runs need not give its rows in one order. Other data are left as they are."""
    return data.collect() if hasattr(type(data), "collect") else data


def column_keys(data: Any) -> list[Any] | None:
    """The column labels of a frame, mapping or record array; None for anything else."""
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, np.ndarray):
        return list(data.dtype.names) if data.dtype.names else None
    keys = getattr(data, "column_names" if hasattr(type(data), "column_names") else "columns", None)
    return None if keys is None or getattr(data, "ndim", 2) == 1 else list(keys)


def index_of(data: Any) -> Any:
    """The row labels of a pandas object; None for anything else."""
    return data.index if hasattr(data, "iloc") else None


def matching_keys(name: str, keys: list[Any]) -> list[Any]:
    """The labels that `name` spells exactly or, failing that, apart from case and padding."""
    exact = [key for key in keys if str(key) == name]
    return exact or [key for key in keys if folded(str(key)) == folded(name)]


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def mentioned(names: Iterable[str], texts: Iterable[str]) -> list[str]:
    """The columns' names that one of `texts`, such as a formula, spells."""
    text = folded(" ~ ".join(texts))
    text += " " + text.replace("\\", "")  # a quoted name may have escapes
    found = ((name, word) for name in (names if text.strip() else ()) if (word := folded(name)) and word in text)
    return [name for name, word in found if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)]


def heading(key: Any, data: Any) -> str:
    """A column's name, with the unit that its cells had in a file."""
    unit = data.attrs.get("units", {}).get(key) if hasattr(data, "iloc") else None
    return f"{key} ({unit})" if unit and unit not in str(key) else str(key)


def label_codes(column: Any) -> dict[Any, float] | None:
    """The number behind each category of a column that had value labels in a Stata or SPSS file."""
    if not hasattr(column, "iloc") or not hasattr(column, "cat"):
        return None
    codes = column.attrs.get("codes", {}).get(column.name)
    return codes if codes and all(label in codes for label in column.cat.categories) else None


def find_key(name: str, keys: list[Any]) -> Any:
    found = matching_keys(name, keys)
    if len(found) > 1:
        raise ShapedensError(f"The data have {len(found)} columns named {name!r}. Give them different names.")
    if not found:
        error = UnknownColumn(f"The data have no column {name!r}.{suggest(name, keys)} The columns are {listed(keys)}.")
        error.name = name
        raise error
    return found[0]


def listed(names: Iterable[object], most: int = 12) -> str:
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def as_array(column: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(list(column) if isinstance(column, Iterator) else column)
    except (TypeError, ValueError):
        raise ShapedensError(f"{what} must be a column or a table with rows of equal length.") from None


def as_numbers(column: Any, what: str, booleans: bool = False) -> Floats:
    """A float64 copy of `column`, with NaN wherever a value is missing or masked. Value labels give their codes."""
    if codes := label_codes(column):
        return np.array([*map(codes.get, column.cat.categories), np.nan], np.float64)[column.cat.codes]
    array = as_array(column, what)
    if isinstance(column, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(column), np.nan, 0.0)
        array[~np.ma.getmaskarray(column)] = as_numbers(column.compressed(), what, booleans)
    if array.dtype.kind in "fiu" or (booleans and array.dtype.kind == "b"):
        return array.astype(np.float64, order="C")

    import pandas as pd

    if array.dtype.kind == "U" and isinstance(column, list | tuple):
        array = np.array(column, dtype=object)  # so that the value quoted is one that was text
    present = ~np.asarray(pd.isna(array))
    cells = array[present]
    strays = cells if array.dtype.kind != "O" else [cell for cell in cells if not _is_number(cell, booleans)]
    if str(getattr(column, "dtype", "")) == "category" and all(map(_spells_number, column.dtype.categories)):
        strays = []  # codes that a file spelt as numbers
    if len(strays):
        stray = next((cell for cell in strays if not _spells_number(cell)), strays[0])
        kinds = (kind for cls, kind in _OBJECTS.items() if isinstance(stray, cls))
        kind = _KINDS.get(np.asarray(stray).dtype.kind) or next(kinds, "other values")
        dtype = getattr(column, "dtype", type(stray).__name__)
        raise ShapedensError(f"{what} must hold numbers; got {kind} (type {dtype}), such as {str(stray)!r:.60}.")
    result = np.full(array.shape, np.nan)
    try:
        result[present] = cells.astype(np.float64) if len(cells) else []
    except OverflowError:
        raise ShapedensError(f"{what} holds an integer too large for a float. Change its units.") from None
    return result


def _is_number(cell: object, booleans: bool) -> bool:
    if isinstance(cell, bool | np.bool_):
        return booleans
    return isinstance(cell, float | int | numbers.Real | Decimal) and not isinstance(cell, np.timedelta64)


def _spells_number(cell: object) -> bool:
    return str(cell).strip().lstrip("+-").replace(".", "", 1).isdigit()


def beside(data: Any, companion: Any, argument: str, n_rows: int) -> Any:
    """The argument's value for each row of `data`. It may name a column; a Series is matched by its index."""
    if isinstance(companion, str):
        keys = column_keys(data)
        if keys is None:
            raise ShapedensError(f"{argument}={companion!r} names a column, but the data are not a table.")
        companion = data[find_key(companion, keys)]
    own, wanted = index_of(companion), index_of(data)
    if own is not None and wanted is not None and not own.equals(wanted):
        if not (own.is_unique and wanted.isin(own).all()):
            raise ShapedensError(
                f"{argument} is a Series whose index does not match the data's. "
                f"To pair them by position, pass {argument}.to_numpy()."
            )
        companion = companion.reindex(wanted)
    if isinstance(companion, Iterator):
        companion = list(companion)
    shape = as_array(companion, argument).shape
    if shape not in ((n_rows,), (n_rows, 1)):
        raise ShapedensError(f"{argument} must have one value for each of the {n_rows:,} rows; got shape {shape}.")
    return companion
