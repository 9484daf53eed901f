"""Finding where a table starts and ends, from the first and last rows that are not blank.

People put titles above a table, units under its header, and totals or sources below it. Whatever is left out
gets a note, so that a wrong guess is never silent.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import is_mentioned
from shapedens.io.cells import as_number, is_word, spelling

Row = tuple[int, Sequence[Any]]  # the line's number, and its cells
Place = tuple[int | None, int]  # the positions of the header, if there is one, and of the first row after it
LOOK_AHEAD = 200
_MOST_TITLES = 20
_TOTAL = re.compile(r"(?i)(grand |overall )?(totals?|sum|summe|gesamt|mean|average):?")
_BESIDE_TOTAL = re.compile(r"(?i)(count|n|median|min(imum)?|max(imum)?|sd|st\w*\.? ?dev\w*\.?):?")
_UNIT = re.compile(r"[(\[].*[)\]]|[mcdkµμn]?[mgl]|m[lL]|s|h|min|days|years|pp[mb]|mph|[%$€£]|°\w?|[^\W\d]{1,4}/\w{1,3}")
# What people write in place of a number: a laboratory's code, or a number with a word beside it.
_SPOILT = re.compile(r"(?i)n\.?[dq]\.?|b[dq]l|<? ?lo[dq]|trace|missing|not detected|(\w+ |[<>~]\W*)?[\d.,]+( \w+|\W)?")
_YEAR = re.compile(r"19\d\d|20[0-4]\d")


class Layout:
    """`header` is the header's line, 0 for none or None to find it. `expected` mentions the wanted columns."""

    def __init__(self, records: Iterable[Row], header: int | None, expected: Sequence[str], sep: str) -> None:
        rows = list(islice((row for row in records if row[1]), (header or 0) + LOOK_AHEAD))
        if not rows:
            raise ShapedensError("it is empty.")
        numeric, self.notes = numeric_columns(rows), list[str]()
        top, start = self._find_header(rows, numeric, header, expected)
        if top is not None and len(rows) > start + 1 and _holds_units(_at(rows[start], numeric)):
            self.notes.append(f"Line {rows[start][0]} was skipped as a row of units.")
            start += 1
        if start == len(rows):
            raise ShapedensError("it has a header but no values.")
        self.first_line, body = rows[start][0], [cells for _, cells in rows[start:]]
        labels = [""] * len(body[0]) if top is None else [" ".join(spelling(cell).split()) for cell in rows[top][1]]
        # R's write.table gives the row names no heading. With commas, a decimal comma would look the same.
        if sep != "," and all(len(cells) == len(labels) + 1 for cells in body) and any(cells[-1] for cells in body):
            self.notes.append("The first column has no heading, and was read as row names.")
            labels = ["", *labels]
        self.width, self.first_cells = len(labels), [*zip_longest(labels, *body, fillvalue="")][: len(labels)]
        while len(labels) > 1 and not _filled(self.first_cells[len(labels) - 1]):
            labels.pop()  # from separators at the ends of lines
        self.first_cells = [cells[1:] for cells in self.first_cells[: len(labels)]]  # of each column
        self.names = [label or ("x" if len(labels) == 1 else f"x{j + 1}") for j, label in enumerate(labels)]
        counter = len(numeric) > 1 and not labels[0] and any(labels)  # an unnamed first column only counts the rows
        self.numeric = [self.names[j] for j in numeric if counter <= j < len(labels)]
        self.ends_unlabelled, self.usual_mark = False, "," if sep == ";" and len(labels) > 1 else "."

    def _find_header(self, rows: list[Row], numeric: list[int], given: int | None, expected: Sequence[str]) -> Place:
        if given is not None:
            lines = [line for line, _ in rows]
            if given and given not in lines:
                raise ShapedensError(f"the header was given as line {given}, which is blank or past the end.")
            return (lines.index(given), lines.index(given) + 1) if given else (None, 0)
        top = named_row(rows, expected)
        top, start = _likely_header(rows, numeric) if top is None else (top, top + 1)
        line = rows[start if top is None else top][0]
        skipped = ", and what is above it skipped" if line > rows[0][0] else ""
        if top is None:
            self.notes.append(f"Line {line} was read as data{skipped}. For names, give --header {line}.")
        elif top or any(map(as_number, rows[top][1])):
            self.notes.append(f"Line {line} was read as the header{skipped} (see --header).")
        return top, start

    def footer(self, rows: list[Row]) -> list[Row]:
        """The totals and footnotes among the last rows. A row such as Count is one only if it follows one."""
        end = len(rows)
        for position in range(len(rows) - 1, 1, -1):
            line, cells = rows[position]
            label, lone = str(next(filter(is_word, cells), "")), _filled(cells) == 1 and is_word(cells[0])
            total = _TOTAL.fullmatch(label) and not any(label in above for _, above in rows[:position])
            source = re.search(r":( |$)", str(cells[0])) and not any(map(as_number, cells))
            if total or source or (lone and self.width > 1 and line > rows[position - 1][0] + 1):
                end = position
            elif not (lone or _BESIDE_TOTAL.fullmatch(label)):
                break
        if end < len(rows):
            self.notes.append(f"Line {rows[end][0]} and any below it were skipped as totals or footnotes.")
        self.ends_unlabelled = bool(rows) and not any(map(is_word, rows[end - 1][1]))
        return rows[end:]


def numeric_columns(rows: list[Row]) -> list[int]:
    """The columns that hold more numbers than words, judged from the later rows, which are past any title."""
    columns = zip_longest(*(cells for _, cells in rows[(len(rows) - 1) // 2 :]), fillvalue="")
    counts = [(sum(map(bool, map(as_number, cells))), sum(map(is_word, cells))) for cells in columns]
    return [j for j, (numbers, words) in enumerate(counts) if numbers >= max(1, words)]


def named_row(rows: list[Row], expected: Sequence[str]) -> int | None:
    """The first of the fullest rows that spell the most names in `expected`."""
    names = ({c for c in map(spelling, cells) if is_word(c) or c in expected} for _, cells in rows if expected)
    scores = [(sum(is_mentioned(name, expected) for name in row), len(row)) for row in names]
    return scores.index(max(scores)) if expected and max(scores)[0] else None


def _filled(cells: Sequence[Any]) -> int:
    return len(cells) - cells.count("")


def _at(row: Row, columns: list[int]) -> list[Any]:
    return [row[1][j] for j in columns if j < len(row[1]) and row[1][j] != ""]


def _holds_units(cells: list[Any]) -> bool:
    return any(map(is_word, cells)) and all(
        _UNIT.fullmatch(str(cell)) for cell in cells if is_word(cell) or as_number(cell)
    )


def _few_years(rows: list[Row], column: int) -> bool:
    numbers = [spelling(cell) for row in rows for cell in _at(row, [column]) if as_number(cell)]
    return 2 * sum(bool(_YEAR.fullmatch(number)) for number in numbers) < len(numbers)


def _after_titles(rows: list[Row], numeric: list[int]) -> int:
    """The last of the early rows that follows a blank line and holds names, with little data above it."""
    has_numbers, start = [any(map(as_number, _at(row, numeric))) for row in rows], 0
    for position, row in enumerate(rows[:_MOST_TITLES]):
        names = [cell for cell in _at(row, numeric) if is_word(cell) and not _SPOILT.fullmatch(str(cell))]
        little_above = sum(has_numbers[:position]) <= max(1, position / 2) and any(has_numbers[position:])
        if names and not has_numbers[position] and row[0] > rows[position - 1][0] + 1 and little_above:
            start = position
    return start


def _likely_header(rows: list[Row], numeric: list[int]) -> Place:
    """The header is the last of the fullest rows with names over the numeric columns."""
    best, widest, equals, width = None, 0, 0, max(_filled(cells) for _, cells in rows[(len(rows) - 1) // 2 :])
    for position in range(_after_titles(rows, numeric), len(rows) if numeric else 0):
        row, later = rows[position], rows[position + 1 :]
        above, filled = _at(row, numeric), min(_filled(row[1]), width)
        years = [j for j in numeric if _YEAR.fullmatch(spelling((*_at(row, [j]), "")[0])) and _few_years(later, j)]
        continues = position > 0 and rows[position - 1][0] == row[0] - 1 and _filled(rows[position - 1][1]) == filled
        only_years = 0 < len(years) == sum(map(bool, map(as_number, above)))
        named_by_years = only_years and filled >= max(widest, 2) and (equals > 1 or not continues)
        if any(map(as_number, above)) and not named_by_years:
            # "Year, 1973" may still be part of a title, until a row as wide as the table has been seen.
            if not is_word(row[1][0]) or widest >= filled > 2 or widest > numeric[-1]:
                break
        elif named_by_years or (any(map(is_word, above)) and filled >= widest):
            if continues:
                recurs = any(is_word(c) and c in _at(r, [j]) for j, c in enumerate(row[1]) for r in later)
                if _holds_units(above) or recurs or (equals <= 1 and any(_SPOILT.fullmatch(str(c)) for c in above)):
                    break
            best, widest, equals = position, filled, equals + 1 if filled == widest and not years else 1
    if best is None:
        return (None, 0) if numeric else (0, 1)
    if widest == 2 and equals > 3 and rows[best - 1][0] == rows[best][0] - 1:  # keys with their text, and no header
        return None, next((k for k in range(best, len(rows)) if any(map(as_number, _at(rows[k], numeric)))), best)
    return best, best + 1
