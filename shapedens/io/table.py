"""From cells to columns. Only the wanted ones are converted, so a flaw in another does no harm."""

import statistics
from datetime import time, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import TRUTHS, mentioned
from shapedens.io.cells import Markers, Number, as_number, certain_marks, is_word, padded_code, spelling
from shapedens.io.layout import Layout


class FileContents(NamedTuple):
    frame: pd.DataFrame  # the wanted columns
    lines: Any  # on which each row starts, if the file has lines
    names: list[str]  # of every column
    numeric: list[str]  # the columns that are mostly numbers
    notes: list[str]  # what was assumed in reading
    hints: list[str]  # why a column of numbers stayed text


class Converter:
    def __init__(self, layout: Layout, decimal: str | None, na: Markers) -> None:
        self.layout, self.decimal, self.na, self.hints, self.units = layout, decimal, na, list[str](), dict[str, str]()

    def read(self) -> FileContents:
        layout, names = self.layout, mentioned(self.layout.names, self.layout.expected) or self.layout.names
        wanted = [j for j, name in enumerate(layout.names) if names is layout.names or name in names]
        text, asked = layout.source.sep and layout.source, (layout, wanted, self.decimal, self.na.are_usual)
        split: Any = None if (parsed := text and text.parse(*asked)) else layout.body(wanted)
        cells, self.lines, tidy = (parsed := parsed or (text and text.parse(*asked, split[1]))) or (*split, False)
        frame = cells if parsed else pd.DataFrame(cells, dtype=object)
        dtypes = dict(zip(wanted, frame.dtypes.to_numpy(), strict=True))
        for j, dtype in dtypes.items():
            words = tidy and j not in layout.numeric and any(is_word(row[j]) for row in layout.sample if row[j:])
            if not (self.na.are_usual and (dtype.kind in "fiub" or (words and isinstance(dtype, pd.StringDtype)))):
                frame[j] = self.na.masked(frame[j]) if dtype.kind in "fiub" else self._column(layout.names[j], frame[j])
                dtypes[j] = frame[j].dtype
        numbers = [j for j in wanted if dtypes[j].kind in "fi"]
        sums = (_ends_in_its_sum(column) for j in numbers if not np.isnan((column := frame[j].to_numpy(float))[-1]))
        if layout.ends_unlabelled and next(sums, False) and all(sums):
            layout.notes.append(f"Line {self.lines[-1]} was skipped as the sum of the rest. If it is not, move it up.")
            frame, self.lines = frame.iloc[:-1], self.lines[:-1]
        mostly = (j for j in wanted if j in layout.numeric or (j in numbers and frame[j].count()))
        numeric = [layout.names[j] for j in mostly if j or not layout.has_row_names]
        frame.columns, frame.attrs = names, {"units": self.units} if self.units else {}
        return FileContents(frame, self.lines, layout.names, numeric, [*dict.fromkeys(layout.notes)], self.hints)

    def _column(self, name: str, column: pd.Series) -> Any:
        def where(cell: Any) -> str:
            return f"Line {self.lines[np.argmax(codes == cells.index(cell))]} has {cell!r:.60} in column {name!r}"

        codes, distinct = column.array.factorize()  # so that each is converted once
        cells = [spelling(cell) if isinstance(cell, str) else cell for cell in [*distinct.tolist(), ""]]
        present = [cell for cell in cells if not self.na.match(cell)]
        numbers = {cell: number for cell in present if (number := as_number(cell))}
        if present and all(str(cell).casefold() in TRUTHS for cell in present):
            return pd.array([TRUTHS.get(str(cell).casefold()) for cell in cells], "boolean")[codes]
        if present and isinstance(present[0], time | timedelta):
            self.hints.append(f"{name!r} has durations or times. For hours, multiply by 24 and format as numbers.")
        unit = statistics.mode([number.unit for number in numbers.values()] or [""])
        alike = {c for c, n in numbers.items() if n.unit == unit and self.decimal in (None, *n.readings)}
        odd, exact = [cell for cell in present if cell not in alike], [c for c, n in numbers.items() if not n.side]
        if odd and numbers:
            advice = "Give a mark for a missing value with --na. Write a value below a limit as in <0.5."
            self.hints.append(f"{where(odd[0])}, which is unlike its numbers. {advice}")
        if odd or (numbers and not exact):  # <50 and ≥50 alone name groups
            labels = [None if self.na.match(c, among_numbers=False) else spelling(c) if numbers else c for c in cells]
            return pd.Series(labels).array.take(codes)
        mark, self.units = self._mark(numbers, where), self.units | ({name: unit} if unit else {})
        values = {cell: number.readings.get(mark, max(number.readings.values())) for cell, number in numbers.items()}
        if len(exact) < len(numbers):
            points, sides = np.array([(values[c], numbers[c].side) if c in values else (np.nan, 0) for c in cells]).T
            low, high = np.where(sides < 0, -np.inf, points), np.where(sides > 0, np.inf, points)
            return pd.arrays.IntervalArray.from_arrays(low[codes], high[codes], closed="both")
        if len(values) <= max(10, len(codes) // 5) and (clash := padded_code(values)):
            self.layout.notes.append(f"{where(clash)}, which was kept apart from the same number spelt shorter.")
            levels = dict.fromkeys(map(spelling, sorted(values, key=lambda cell: (values[cell], str(cell)))))
            return pd.Categorical([spelling(cell) if cell in values else None for cell in cells], list(levels))[codes]
        floats = np.array([values.get(cell, np.nan) for cell in cells], float)[codes]
        if (whole := all(spelling(c).lstrip("+-").isdigit() for c in values)) and (abs(floats) >= 2**53).any():
            return np.array([int(cell) if cell in values else np.nan for cell in cells], object)[codes]  # long codes
        return floats.astype(np.int64) if whole and not np.isnan(floats).any() else floats

    def _mark(self, numbers: dict[Any, Number], where: Any) -> str:
        """The decimal mark for cells such as 1,234: that of the column's other cells, or else of the file's."""
        if self.decimal or not (doubtful := [c for c, n in numbers.items() if len({*n.readings.values()}) > 1]):
            return self.decimal or "."
        if len(marks := {*certain_marks(numbers)} or {*certain_marks(*self.layout.first_columns())}) == 1:
            return marks.pop()
        # Whole numbers beside 1.234, with no 1.23 or 1.2, are the sign of a thousands separator.
        if len(doubtful) == len(numbers) and all(self.layout.usual_mark in cell for cell in doubtful):
            return self.layout.usual_mark
        choices = (f"--decimal '{mark}' to read it as {x:g}" for mark, x in numbers[doubtful[0]].readings.items())
        raise ShapedensError(f"{where(doubtful[0])}, whose mark may part thousands. Give {', or '.join(choices)}.")


def _ends_in_its_sum(column: np.ndarray) -> bool:
    """Among values of both signs, the sum must stand well out, or it could be one of them by chance."""
    x, last = column[:-1], column[-1]
    is_sum = not abs(x[-2:]).sum() > 1.002 * abs(last) and abs(np.nansum(x) - last) <= 1e-3 * abs(last)
    return bool(is_sum and (abs(x) > 0).sum() > 2 and abs(last) > np.nanmax(abs(x)) * (3 if any(x * last < 0) else 1))
