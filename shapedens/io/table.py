"""From cells to columns. Only the wanted ones are converted, so a flaw in another does no harm.

A column is `plain` if its first cells show that pandas will read it as we would. Any other is read as it is spelt,
and each distinct cell is converted once.
"""

import re
import statistics
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import is_mentioned
from shapedens.io.cells import MISSING, MISSING_NUMBER, Number, as_number, certain_marks, is_word, spelling
from shapedens.io.layout import LOOK_AHEAD, Layout

_LONG = 100_000  # in a file of fewer lines, any column of few values is searched for codes


class Table(NamedTuple):
    frame: pd.DataFrame
    numeric: list[str]  # the columns that are mostly numbers
    notes: list[str]  # what was assumed in reading
    hints: list[str]  # why a column of numbers stayed text


def with_unread(names: Sequence[str], columns: dict[int, Any], index: pd.Index) -> pd.DataFrame:
    """A frame of the columns at their positions. One that was not wanted is there by name, and empty."""
    empty = np.broadcast_to(np.nan, len(index))
    frame = pd.DataFrame({j: columns.get(j, empty)[: len(index)] for j in range(len(names))}, index, copy=False)
    frame.columns = names
    return frame


def read_cells(source: Any, header: int | None, expected: Sequence[str], decimal: str | None, na: Any) -> Table:
    """The table in a `Delimited` text or a `Sheet`."""
    layout = Layout(source.rows(header), header, expected, source.sep)
    wanted = [j for j, name in enumerate(layout.names) if not expected or is_mentioned(name, expected)] or [0]
    converter = Converter(layout, decimal, na)
    columns, lines = converter.columns(source, wanted)
    filled = [column for column in columns.values() if column.dtype == float and pd.notna(column[-1])]
    if layout.ends_unlabelled and filled and all(map(_ends_in_its_sum, filled)):
        layout.notes.append(f"Line {lines[-1]} was skipped as the sum of the rest. If it is data, move it up.")
        lines = lines[:-1]
    frame = with_unread(layout.names, columns, lines)
    frame.attrs = {"units": converter.units} if converter.units else {}
    return Table(frame, layout.numeric, list(dict.fromkeys(layout.notes)), converter.hints)


class Converter:
    def __init__(self, layout: Layout, decimal: str | None, na: Collection[str] | None) -> None:
        self.layout, self.decimal, self.hints, self.units = layout, decimal, list[str](), dict[str, str]()
        given = None if na is None else {"", *(marker.strip().casefold() for marker in na)}
        self.missing, self.missing_number = given or MISSING, given or MISSING_NUMBER
        self.marks = {decimal} if decimal else certain_marks(cell for cells in layout.first_cells for cell in cells)

    def columns(self, source: Any, wanted: list[int]) -> tuple[dict[int, Any], pd.Index]:
        names, mark = self.layout.names, min(self.marks, default=self.layout.usual_mark)
        plain = {j: kind for j in wanted if source.sep and (kind := self._plain_type(j, mark, source.n_lines))}
        mark = mark if float in plain.values() else "\a"  # no mark, so that a later 1.000 stays as it is spelt
        gaps = {j: self.missing if kind is str else self.missing_number for j, kind in plain.items()}
        markers = {j: {case(text) for text in gaps[j] for case in (str.lower, str.upper, str.title)} for j in plain}
        spelt = {j: object for j in range(self.layout.width) if j not in plain}
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = source.read(self.layout, wanted, dtype=spelt, decimal=mark, na_values=markers)
        as_read = {j: column for j, kind in plain.items() if (column := _as_expected(cells[j], kind)) is not None}
        if surprises := [j for j in plain if j not in as_read]:
            cells[surprises] = source.read(self.layout, surprises, dtype=object)[surprises]
        return {j: as_read[j] if j in as_read else self._column(names[j], cells[j]) for j in wanted}, cells.index

    def _plain_type(self, position: int, mark: str, n_lines: int) -> type | None:
        cells = {cell for cell in self.layout.first_cells[position] if cell.casefold() not in self.missing_number}
        if len(cells) < (1 if n_lines > _LONG else LOOK_AHEAD // 2):
            return None
        if all(re.fullmatch(rf"-?(0|[1-9]\d{{0,14}})(\{mark}\d+)?([eE][-+]?\d+)?", cell) for cell in cells):
            marked = {mark in cell for cell in cells}
            if not _code_clash(cells):  # whole numbers are read as such, so that a later 1.459 is noticed
                return float if len(self.marks) == 1 or marked == {True} else None if True in marked else int
        return str if all(is_word(cell) and cell.casefold() not in ("true", "false") for cell in cells) else None

    def _column(self, name: str, column: pd.Series) -> Any:
        codes, distinct = pd.factorize(column.to_numpy(), use_na_sentinel=False)
        cells = [normalize("NFC", cell.strip()) if isinstance(cell, str) else cell for cell in distinct]
        present = [cell for cell in cells if spelling(cell).casefold() not in self.missing_number]
        numbers = {cell: number for cell in present if (number := as_number(cell))}

        def where(cell: Any) -> str:
            return f"Line {column.index[np.argmax(codes == cells.index(cell))]} has {cell!r} in column {name!r}"

        unit = statistics.mode([number.unit for number in numbers.values()] or [""])
        alike = {c for c, n in numbers.items() if n.unit == unit and self.decimal in (None, *n.readings)}
        odd, exact = [cell for cell in present if cell not in alike], [c for c, n in numbers.items() if not n.side]
        if odd or (numbers and not exact):  # <50 and ≥50 alone name groups
            if odd and numbers:
                advice = "Give a mark for a missing value with --na. Write a value below a limit as in <0.5."
                self.hints.append(f"{where(odd[0])}, which is unlike its numbers. {advice}")
            labels = map(spelling, cells) if numbers else cells
            return pd.Series([None if str(c).casefold() in self.missing else c for c in labels]).array.take(codes)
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
        marks, usual = {self.decimal} if self.decimal else certain_marks(numbers) or self.marks, self.layout.usual_mark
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


def _as_expected(column: pd.Series, kind: type) -> Any:
    """A plain column's values, or None if a later cell is not of the kind that the first ones were."""
    if kind is str:
        return column.str.strip().array if pd.api.types.infer_dtype(column) == "string" else None
    if column.dtype.kind == "i" or (column.dtype.kind == "f" and (kind is float or not (column % 1).any())):
        return column.to_numpy(float)
    return None


def _code_clash(cells: Collection[Any]) -> str | None:
    """A cell such as 01 or 1.10 beside 1 or 1.1."""
    shorter = {c: re.sub(r"^0+(\d+)$|^(\d+[.,]\d*[1-9])0+$", r"\1\2", c) for c in cells if isinstance(c, str)}
    return next((cell for cell, short in shorter.items() if short != cell and short in cells), None)


def _ends_in_its_sum(column: np.ndarray) -> bool:
    """Among values of both signs, the sum must stand well out, or it could be one of them by chance."""
    rest, last = column[:-1], column[-1]
    least, most = np.fmin.reduce(rest, initial=0), np.fmax.reduce(rest, initial=0)
    if not abs(last) > max(most, -least) * (3 if least < 0 < most else 1):
        return False
    return bool(np.count_nonzero(np.nan_to_num(rest)) > 2 and abs(np.nansum(rest) - last) <= 1e-3 * abs(last))
