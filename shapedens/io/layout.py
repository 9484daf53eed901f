"""Finding where a table starts and ends.

Its body is the block of rows that agree in type: they have numbers where typical rows do. The header is the row above
that block which is most like names. Whatever is left out gets a note, so that a wrong guess is never silent.
"""

import re
import statistics
from collections.abc import Sequence
from itertools import dropwhile, islice, pairwise, zip_longest
from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import mentioned
from shapedens.io.cells import as_number, is_number, is_word, spelling

Row = tuple[int, Sequence[Any]]  # the line's number, and its cells
LOOK_AHEAD = 200
_TOTAL = re.compile(r"(?i)(grand |overall )?(totals?|sum|summe|gesamt|mean|average):?")
_BESIDE_TOTAL = re.compile(r"(?i)(count|n|median|min(imum)?|max(imum)?|sd|st\w*\.? ?dev\w*\.?):?")
_NAME = re.compile(r"[^\W\d][\w.]*( ?[(\[].*)?")
_UNIT = re.compile(r"[(\[{].*|[mcdkµμn]?[mgl]|m[lL]|s|h|min|days|years|pp[mb]|mph|[%$€£]|°\w?|[^\W\d]{1,4}/\w{1,3}")
# What people write in place of a number: a laboratory's code, or a number with a word beside it.
_SPOILT = re.compile(r"(?i)n\.?[dq]\.?|b[dq]l|<? ?lo[dq]|trace|missing|not detected|(\w+ |[<>~]\W*)?[\d.,]+( \w+|\W)?")
_YEAR = re.compile(r"19\d\d|20[0-4]\d")


class Layout:
    """`header` is the header's line, 0 for none or None to find it. `expected` mentions the wanted columns."""

    def __init__(self, source: Any, header: int | None, expected: Sequence[str]) -> None:
        self.rows = rows = list(islice((row for row in source.rows() if row[1]), (header or 0) + LOOK_AHEAD))
        if not rows:
            raise ShapedensError("it is empty.")
        self.notes, self.sample = source.notes, typical(rows)
        self.numeric = [j for j, cells in enumerate(zip_longest(*self.sample, fillvalue="")) if _are_numbers(cells)]
        self.least_filled = min(map(_filled, self.sample), default=1)
        if header and header not in dict(rows) | source.remarks:
            raise ShapedensError(f"the header was given as line {header}, which is blank or past the end.")
        given = header, (dict(rows) | source.remarks).get(header, ()) if header else ()
        line, labels = self._find_header(source.remarks, expected) if header is None else given
        below = [row for row in rows if row[0] > line]
        self.rows = list(dropwhile(self._describes, below)) if labels else below
        if not self.rows:
            raise ShapedensError("it has a header but no values.")
        self.first_line, first = self.rows[0]
        if below[0][0] < self.first_line:
            self.notes.append(f"Line {below[0][0]} and any others before {self.first_line} were skipped as headings.")
        if labels and first == ["-"]:
            self.notes.append(f"Line {self.first_line} has '-', which was read as a missing value, not as a unit.")
        labels = _uncommented([" ".join(spelling(cell).split()) for cell in labels]) or [""] * len(first)
        self.first_cells = [*zip_longest(*(cells for _, cells in self.rows), labels, fillvalue="")]  # of each column
        # R's write.table gives the row names no heading. With commas, a decimal comma would look the same.
        if source.sep != "," and all(len(c) == len(labels) + 1 for _, c in self.rows) and any(self.first_cells[-1]):
            self.notes.append("The first column has no heading, and was read as row names.")
            labels = ["", *labels]
        self.width = len(labels)
        while len(labels) > 1 and not labels[-1] and not any(self._reaches(row, len(labels)) for row in self.rows):
            labels.pop()  # from separators at the ends of lines, or a footnote wider than the table
        self.names = [label or ("x" if len(labels) == 1 else f"x{j + 1}") for j, label in enumerate(labels)]
        self.has_row_names = len(self.numeric) > 1 and not labels[0] and any(labels)
        self.ends_unlabelled, self.usual_mark = False, "," if source.sep == ";" and len(labels) > 1 else "."

    def _values(self, row: Row) -> list[str]:
        """What the row has where typical rows have numbers."""
        return [spelling(row[1][j]) for j in self.numeric if j < len(row[1]) and row[1][j] != ""]

    def _words(self, row: Row) -> list[str]:
        return list(filter(is_word, self._values(row)))

    def _agrees(self, row: Row) -> bool:
        return _filled(row[1]) >= self.least_filled and bool(self._values(row)) and not self._words(row)

    def _is_spoilt(self, row: Row) -> bool:
        """Whether a row is data for all its words: they stand for numbers, or other rows have them too."""
        words, labels = self._words(row), [(j, cell) for j, cell in enumerate(row[1]) if is_word(cell)]
        others = (cells for line, cells in self.rows if line != row[0] and any(map(is_number, cells)))
        recurs = any(cell in cells[j : j + 1] for cells in others for j, cell in labels)
        shared = (other[1] != row[1] and self._values(other) == words for other in self.rows)
        return recurs or (bool(words) and (all(map(_SPOILT.fullmatch, words)) or any(shared)))

    def _reaches(self, row: Row, width: int) -> bool:
        return bool(_filled(row[1][width - 1 : width])) and not self._words(row)

    def _has_numbers(self, row: Row) -> bool:
        return any(map(is_number, self._values(row)))

    def _describes(self, row: Row) -> bool:
        """Whether a row is about the data, as units and a survey's questions are. A dash may stand for no unit."""
        dashes = len(row[1]) > 1 and {*row[1]} - {""} == {"-"}
        return dashes or (bool(self._words(row)) and not self._has_numbers(row) and not self._is_spoilt(row))

    def _could_be_names(self, row: Row, following: Row) -> bool:
        if self._words(row):
            return not (self._has_numbers(row) and self._is_spoilt(row))
        if self.numeric == [0] and not self._values(row):  # the header of an index and columns of text
            return self._values(following) in (["0"], ["1"]) and _filled(row[1]) > 0 and not self._is_spoilt(row)
        return _filled(row[1]) > 1 and self._is_axis(row) and not self._is_axis(following)

    def _numbers(self, row: Row) -> list[float]:
        return [min(number.readings.values()) for number in map(as_number, self._values(row)) if number]

    def _is_axis(self, row: Row) -> bool:
        """Whether numbers could be names: years, or even steps that are clear of the data, as wavelengths are."""
        if (cells := self._values(row)) and all(map(_YEAR.fullmatch, cells)):
            return True
        numbers = [] if 0 in self.numeric else self._numbers(row)
        steps = {round(high - low, 9) for low, high in pairwise(numbers)}
        even = len(numbers) > 2 and len(steps) == 1 and min(steps) > 0
        below = (number for other in self.rows if other[0] > row[0] for number in self._numbers(other))
        return even and not any(numbers[0] <= number <= numbers[-1] for number in below)

    def _find_header(self, remarks: dict[int, list[str]], expected: Sequence[str]) -> Row:
        """The header, or else a row with no cells just above the data."""
        rows, width = self.rows, statistics.median_high([*map(len, self.sample)] or [0])
        names = self._likely_names(width) if self.numeric else rows[:1]
        top = named_row(names, expected) or named_row(rows, expected) or next(iter(names), None)
        data = (row for row in rows if self._has_numbers(row) or not (self._words(row) or _filled(row[1]) < 2))
        line, cells = top or (next(data)[0], ())
        remark = max((row for row in remarks.items() if row[0] < line), default=None)
        if remark and not top and len(_uncommented(remark[1])) == width:
            line, cells = remark
        skipped = ", and what is above it skipped" if line > rows[0][0] else ""
        if not cells:
            self.notes.append(f"Line {line} was read as data{skipped}. For names, give --header {line}.")
        elif line != rows[0][0] or any(map(is_number, cells)):
            self.notes.append(f"Line {line} was read as the header{skipped} (see --header).")
        return (line, cells) if cells else (line - 1, ())

    def _likely_names(self, width: int) -> list[Row]:
        """The rows down to the block's first that could be names, likeliest first."""
        rows = self.rows
        # A title such as "Year, 1973" may agree too, but does not start with a number or go on for three rows.
        agreeing = (k for k, row in enumerate(rows) if self._agrees(row))
        starts = (k for k in agreeing if is_number(rows[k][1][0]) or all(map(self._agrees, rows[k + 1 : k + 3])))
        pairs = pairwise(rows[: next(starts, len(rows) // 2) + 2])
        places = [k for k, pair in enumerate(pairs) if self._could_be_names(*pair)]

        def merit(k: int) -> tuple[int, ...]:
            paragraph, cells = sum(map(_is_apart, rows[:k], rows[1:])), rows[k][1]
            fullness = len({*cells[1:width]} - {""})  # a title is in the first column, and an index has no name there
            plausible = not (all(map(_UNIT.fullmatch, self._words(rows[k]))) or self._is_spoilt(rows[k]))
            terse = 2 * sum(bool(_NAME.fullmatch(spelling(cell))) for cell in cells) > len(cells)
            rows_lost = sum(map(self._has_numbers, rows[: k + 1]))
            return paragraph, fullness, plausible, -rows_lost, terse, k

        merits = sorted(map(merit, places), reverse=True) if len(places) > 1 else [(k,) for k in places]
        keys_with_text = width == 2 and sum(other[:3] == merits[0][:3] for other in merits) > 3
        return [] if keys_with_text else [rows[other[-1]] for other in merits]

    def without_footer(self, rows: list[Row]) -> list[Row]:
        """The last rows, less totals and footnotes. A row such as Count is a total only if it follows one."""
        end = len(rows)
        for position in range(len(rows) - 1, 1, -1) if self.numeric else ():
            line, cells = row = rows[position]
            label, words, lone = spelling(next(filter(is_word, cells), "")), self._words(row), _filled(cells) == 1
            if _TOTAL.fullmatch(label) and not any(label in other for k, other in self.rows + rows if k < line):
                end = position
            elif _BESIDE_TOTAL.fullmatch(label):
                continue
            elif not label or self._agrees(row) or (self._has_numbers(row) and not words) or self._is_spoilt(row):
                break
            elif not self._has_numbers(row):
                prose = re.search(r":( |$)", label) or any(len(text.split()) > 2 for text in words)
                apart = _is_apart(rows[position - 1], row) or (lone and words and self.width > 1)
                end = position if prose or (apart and (lone or words)) else end
        if end < len(rows):
            self.notes.append(f"Line {rows[end][0]} and any below it were skipped as totals or footnotes.")
        self.ends_unlabelled = bool(rows) and not any(map(is_word, rows[end - 1][1]))
        return rows[:end]


def typical(rows: list[Row]) -> list[Sequence[Any]]:
    """A few rows with numbers from the middle, which is clear of titles and footnotes."""
    middle = (len(rows) - 1) // 2
    outwards = (cells for _, cells in rows[middle:] + rows[:middle][::-1])
    return list(islice((cells for cells in outwards if any(map(is_number, cells))), 10))


def _are_numbers(cells: Sequence[Any]) -> bool:
    count = sum(map(is_number, cells))
    return 2 * count >= len(cells) or count >= max(1, sum(map(is_word, cells)))


def named_row(rows: list[Row], expected: Sequence[str]) -> Row | None:
    """The first of the rows that spell the most names in `expected`."""
    names = ({c for c in map(spelling, cells) if not is_number(c) or c in expected} for _, cells in rows if expected)
    scores = [len(mentioned(row, expected)) for row in names]
    return rows[scores.index(max(scores))] if any(scores) else None


def _filled(cells: Sequence[Any]) -> int:
    return len(cells) - cells.count("")


def _is_apart(previous: Row, row: Row) -> bool:
    return row[0] > previous[0] + 1 + sum(str(cell).count("\n") for cell in previous[1])


def _uncommented(labels: list[str]) -> list[str]:
    """The names in a header that was saved as a comment, as NumPy saves it."""
    words = labels[0].removeprefix("#").split() if labels and re.match(r"#\S* ", labels[0]) else []
    return words + labels[1:] if words and 1 in (len(words), len(labels)) else labels
