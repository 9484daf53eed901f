"""The columns of a file. Each is converted when it is asked for, so a flaw in another column does no harm."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.cells import (
    MISSING,
    MISSING_NUMBER,
    NUMBER,
    is_number,
    is_word,
    plain_numbers,
    possible_marks,
    to_number,
)
from shapedens.data.layout import LOOK_AHEAD, Layout, numeric_columns


class Table(Mapping[str, Any]):
    """`notes` say what was assumed in reading; `hints` explain columns that stayed text."""

    def __init__(self, layout: Layout, usual_mark: str, decimal: str | None, na: Collection[str] | None) -> None:
        self.layout, self.usual_mark, self.decimal = layout, usual_mark, decimal
        given = None if na is None else {"", *(marker.strip().casefold() for marker in na)}
        self.missing, self.missing_number = given or MISSING, given or MISSING_NUMBER
        self.notes, self.hints = layout.notes, list[str]()
        self._converted: dict[str, Any] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.layout.names)

    def __len__(self) -> int:
        return len(self.layout.names)

    def __getitem__(self, name: str) -> Any:
        if name not in self._converted:
            self._converted[name] = self.column(self.layout.names.index(name))
        return self._converted[name]

    @cached_property
    def line_numbers(self) -> pd.Index:
        return pd.Index([line for line, _ in self.layout.body], name="Line")

    def numeric_names(self) -> list[str]:
        """The columns of numbers, apart from one that only counts the rows."""
        found = [j for j in numeric_columns(self.layout.body) if j < len(self)]
        if len(found) > 1 and found[0] == 0 and self.layout.names[0] == "x1" and self.layout.names[1] != "x2":
            found = found[1:]
        return [self.layout.names[j] for j in found]

    def _cells(self, position: int, rows: slice = slice(None)) -> list[Any]:
        return [cells[position] if position < len(cells) else "" for _, cells in self.layout.body[rows]]

    def column(self, position: int) -> Any:
        cells = self._cells(position)
        if self.decimal != "," and self.missing is MISSING and (plain := plain_numbers(cells)) is not None:
            return plain
        codes, distinct = pd.factorize(np.array(cells, dtype=object))
        present = np.array([_spelling(cell) not in self.missing_number for cell in distinct])
        values = distinct[present].tolist()
        marks = possible_marks(values)
        if self.decimal:
            marks = self.decimal if self.decimal in marks else ""
        if marks and all(isinstance(cell, str) or is_number(cell) for cell in values):
            mark = marks if len(marks) == 1 else self._settle_mark(position, values)
            numbers = np.full(len(distinct), np.nan)
            numbers[present] = [to_number(cell, mark) for cell in values]
            if np.any(numbers >= 2**53) and all(str(cell).isdigit() for cell in values):  # long codes stay apart
                numbers = numbers.astype(object)
                numbers[present] = [int(cell) for cell in values]
            return numbers[codes]
        self._explain_text(position, values)
        distinct[[_spelling(cell) in self.missing for cell in distinct]] = None
        if len({type(cell) for cell in distinct if cell is not None}) > 1:
            distinct = np.array([cell if cell is None else _spelling(cell, fold=False) for cell in distinct], object)
        return distinct[codes]

    @cached_property
    def _marks_elsewhere(self) -> set[str]:
        """The decimal marks that some column leaves no doubt about."""
        columns = (filter(is_number, self._cells(j, slice(5 * LOOK_AHEAD))) for j in range(len(self)))
        return {marks for marks in map(possible_marks, columns) if len(marks) == 1}

    def _settle_mark(self, position: int, values: list[Any]) -> str:
        """Choose for a column in which every mark is followed by three digits, as in 1,234."""
        marked = [cell for cell in values if isinstance(cell, str) and ("." in cell or "," in cell)]
        if not marked:
            return "."
        if len(self._marks_elsewhere) == 1:
            return next(iter(self._marks_elsewhere))
        # Whole numbers beside 1.234, with no 1.23 or 1.2, are the sign of a thousands separator.
        if len(marked) == len(values) and all(self.usual_mark in cell for cell in marked):
            return self.usual_mark
        readings = (f"--decimal '{mark}' to read it as {to_number(marked[0], mark):g}" for mark in NUMBER)
        raise ShapedensError(
            f"{self._where(position, marked[0])}, where the mark may separate decimals or thousands. "
            f"Give {', or '.join(readings)}."
        )

    def _explain_text(self, position: int, values: list[Any]) -> None:
        if not any(map(is_number, values[:LOOK_AHEAD])):
            return
        word = next(filter(is_word, values), None)
        if word is not None:
            self.hints.append(f"{self._where(position, word)}. If that marks a missing value, give it with --na.")
            return
        mark = self.decimal or self.usual_mark
        odd = next((cell for cell in values if not NUMBER[mark].fullmatch(str(cell))), values[0])
        self.hints.append(f"{self._where(position, odd)}, which is no number with {mark!r} as the decimal mark.")

    def _where(self, position: int, cell: Any) -> str:
        line = self.layout.body[self._cells(position).index(cell)][0]
        return f"Line {line} has {str(cell)!r} in column {self.layout.names[position]!r}"


def _spelling(cell: Any, fold: bool = True) -> str:
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return text.casefold() if fold else text
