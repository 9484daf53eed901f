"""From cells to columns. Only the wanted ones are converted, so a flaw in another does no harm.

A column stays as pandas parsed it unless its spelling could matter. In any other, each distinct cell is converted once.
"""

import re
import statistics
import warnings
from collections.abc import Callable, Collection, Sequence
from datetime import time, timedelta
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import TRUTHS, mentioned
from shapedens.io.cells import MISSING, Markers, Number, as_number, certain_marks, is_number, is_word, spelling, tidied
from shapedens.io.layout import LOOK_AHEAD, Layout

_SPARE_ZEROS = re.compile(r"0+(\d+)|(\d+[.,]\d*[1-9])0+")
_MANY = LOOK_AHEAD // 2  # distinct cells among the first
_NO_MARK = "\a"  # with which pandas leaves 1.000 as it is spelt


class Table(NamedTuple):
    frame: pd.DataFrame  # the wanted columns
    names: list[str]  # of every column
    numeric: list[str]  # the columns that are mostly numbers
    notes: list[str]  # what was assumed in reading
    hints: list[str]  # why a column of numbers stayed text


def read_cells(source: Any, header: int | None, expected: Sequence[str], decimal: str | None, na: Markers) -> Table:
    """The table in a `Delimited` text or a `Sheet`."""
    layout = Layout(source, header, expected)
    names = mentioned(layout.names, expected) or layout.names
    wanted = [j for j, name in enumerate(layout.names) if name in names]
    converter = Converter(layout, decimal, na)
    frame = converter.read(source, wanted)
    numbers = [j for j, dtype in zip(wanted, frame.dtypes, strict=True) if dtype.kind == "f"]
    sums = (_ends_in_its_sum(column) for j in numbers if not np.isnan((column := frame[j].to_numpy())[-1]))
    if layout.ends_unlabelled and next(sums, False) and all(sums):
        layout.notes.append(f"Line {frame.index[-1]} was skipped as the sum of the rest. If it is data, move it up.")
        frame = frame.iloc[:-1]
    mostly = (j for j in wanted if j in layout.numeric or (j in numbers and frame[j].count()))
    numeric = [layout.names[j] for j in mostly if j or not layout.has_row_names]
    frame.columns, frame.attrs = names, {"units": converter.units} if converter.units else {}
    return Table(frame, layout.names, numeric, list(dict.fromkeys(layout.notes)), converter.hints)


class Converter:
    def __init__(self, layout: Layout, decimal: str | None, na: Markers) -> None:
        self.layout, self.decimal, self.na, self.hints, self.units = layout, decimal, na, list[str](), dict[str, str]()

    def read(self, source: Any, wanted: list[int]) -> pd.DataFrame:
        first = {j: {*self.layout.first_cells[j][:-1]} for j in wanted}
        columns, again = self._parse(source, first) if source.sep else ({}, wanted)
        columns |= source.read(self.layout, again, dtype=object).items() if again else ()
        lines = columns[wanted[0]].index
        for j, column in columns.items():
            final = j not in again and self.na.are_usual  # pandas has found its missing values
            labels = final and j not in self.layout.numeric and any(map(is_word, first[j]))
            if column.dtype.kind in "fi":
                columns[j] = (self.na.masked(column) if self.na.given else column).to_numpy(float)
            elif labels and not source.tidy and len(first[j]) >= _MANY:
                columns[j] = column.str.strip()  # too many names to convert one by one
            elif column.dtype != bool and not (labels and source.tidy):
                columns[j] = self._column(self.layout.names[j], column)
        return pd.DataFrame(columns, lines, copy=False)

    def _parse(self, source: Any, first: dict[int, set[str]]) -> tuple[dict[int, Any], list[int]]:
        """The columns as pandas parses them, given their `first` cells, and those to read again as they are spelt."""
        certain = self.decimal or next(certain_marks(chain(*self.layout.sample)), None)
        mark, numeric = certain or self.layout.usual_mark, [j for j in first if j in self.layout.numeric]
        # With no certain mark, only a column in which every number has one is taken to hold decimals.
        decimals = first if certain else [j for j in numeric if all(mark in c or not is_number(c) for c in first[j])]
        codes = [j for j in numeric if len(first[j]) < _MANY or _code_clash(first[j])]
        spelt = codes if codes and source.has_spare_zeros(mark) else []
        spelt += [j for j in numeric if (cell := max(first[j], key=len)).isdigit() and len(cell) > 15]
        gaps = {j: self.na.spellings(first[j] if j in numeric else ()) for j in first}
        markers = gaps if len({*map(frozenset, gaps.values())}) > 1 else gaps[min(first)]  # one list is quicker
        mark, as_text = mark if decimals else _NO_MARK, dict.fromkeys(spelt, object) or None
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = source.read(self.layout, list(first), dtype=as_text, decimal=mark, na_values=markers)
        columns = dict(frame.items())
        again = [j for j, c in columns.items() if c.dtype == object and j not in spelt and infer_dtype(c) != "string"]
        again += [j for j, c in columns.items() if c.dtype.kind == "f" and decimals and j not in decimals]
        return columns, sorted(again)

    def _column(self, name: str, column: pd.Series) -> Any:
        codes, distinct = column.array.factorize()
        spelt = distinct.tolist()
        cells = [tidied(cell) if isinstance(cell, str) else cell for cell in [*spelt, ""]]
        present = [cell for cell in cells if not self.na.match(cell)]
        numbers = {cell: number for cell in present if (number := as_number(cell))}

        def where(cell: Any) -> str:
            return f"Line {column.index[np.argmax(codes == cells.index(cell))]} has {cell!r:.60} in column {name!r}"

        if present and all(str(cell).casefold() in TRUTHS for cell in present):
            return pd.array([TRUTHS.get(cell.casefold()) for cell in cells], "boolean")[codes]
        if present and isinstance(present[0], time | timedelta):
            self.hints.append(
                f"Column {name!r} has durations or times. For hours, multiply by 24 and format as numbers."
            )
        unit = statistics.mode([number.unit for number in numbers.values()] or [""])
        alike = {c for c, n in numbers.items() if n.unit == unit and self.decimal in (None, *n.readings)}
        odd, exact = [cell for cell in present if cell not in alike], [c for c, n in numbers.items() if not n.side]
        if odd or (numbers and not exact):  # <50 and ≥50 alone name groups
            if odd and numbers:
                advice = "Give a mark for a missing value with --na. Write a value below a limit as in <0.5."
                self.hints.append(f"{where(odd[0])}, which is unlike its numbers. {advice}")
            labels = [None if self.na.match(c, MISSING) else spelling(c) if numbers else c for c in cells]
            return column if labels[:-1] == spelt and column.dtype != object else pd.Series(labels).array.take(codes)
        if unit:
            self.units[name] = unit
        mark = self._mark(numbers, where)
        values = {cell: number.readings.get(mark, max(number.readings.values())) for cell, number in numbers.items()}
        if len(exact) < len(numbers):
            points, sides = np.array([(values[c], numbers[c].side) if c in values else (np.nan, 0) for c in cells]).T
            low, high = np.where(sides < 0, -np.inf, points), np.where(sides > 0, np.inf, points)
            return pd.arrays.IntervalArray.from_arrays(low[codes], high[codes], closed="both")
        if len(values) <= max(10, len(codes) // 5) and (clash := _code_clash(values)):
            self.layout.notes.append(f"{where(clash)}, which was kept apart from the same number spelt shorter.")
            levels = dict.fromkeys(map(spelling, sorted(values, key=lambda cell: (values[cell], str(cell)))))
            return pd.Categorical([spelling(cell) if cell in values else None for cell in cells], list(levels))[codes]
        if max(values.values(), default=0) >= 2**53 and all(str(cell).isdigit() for cell in values):
            return np.array([int(cell) if cell in values else np.nan for cell in cells], object)[codes]  # long codes
        return np.array([values.get(cell, np.nan) for cell in cells], float)[codes]

    def _mark(self, numbers: dict[Any, Number], where: Callable[[Any], str]) -> str:
        """The decimal mark for cells such as 1,234: that of the column's other cells, or else of the file's."""
        others, usual = chain(*self.layout.first_cells), self.layout.usual_mark
        marks = {self.decimal} if self.decimal else {*certain_marks(numbers)} or {*certain_marks(others)}
        doubtful = [cell for cell, number in numbers.items() if len(set(number.readings.values())) > 1]
        if len(marks) == 1 or not doubtful:
            return min(marks, default=usual)
        # Whole numbers beside 1.234, with no 1.23 or 1.2, are the sign of a thousands separator.
        if len(doubtful) == len(numbers) and all(usual in cell for cell in doubtful):
            return usual
        choices = (f"--decimal '{mark}' to read it as {x:g}" for mark, x in numbers[doubtful[0]].readings.items())
        raise ShapedensError(
            f"{where(doubtful[0])}, where the mark may separate decimals or thousands. Give {', or '.join(choices)}."
        )


def _code_clash(cells: Collection[Any]) -> str | None:
    """A cell such as 01 or 1.10 beside 1 or 1.1."""
    padded = (cell for cell in cells if type(cell) is str and cell.strip("0") != cell)
    return next((c for c in padded if (m := _SPARE_ZEROS.fullmatch(c)) and (m[1] or m[2]) in cells), None)


def _ends_in_its_sum(column: np.ndarray) -> bool:
    """Among values of both signs, the sum must stand well out, or it could be one of them by chance."""
    rest, last = column[:-1], column[-1]
    least, most = np.fmin.reduce(rest, initial=0), np.fmax.reduce(rest, initial=0)
    if not abs(last) > max(most, -least) * (3 if least < 0 < most else 1):
        return False
    return bool(abs(np.nansum(rest) - last) <= 1e-3 * abs(last) and np.count_nonzero(np.nan_to_num(rest)) > 2)
