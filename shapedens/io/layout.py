"""Where a table starts and ends. Its body is the block of rows that have numbers where typical rows do.

The header is the row above that is most like names. What is left out gets a note, so no wrong guess is silent.
"""

import re
from collections.abc import Callable, Sequence
from itertools import chain, dropwhile, islice, pairwise, zip_longest
from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import mentioned
from shapedens.io.cells import as_number, is_number, is_word, spelling

Row = tuple[int, Sequence[Any]]  # the line's number, and its cells
_GLANCE, LOOK_AHEAD = 6, 200  # rows
_YEARS = frozenset(range(1900, 2050))
_TOTAL = re.compile(r"(?i)(grand |overall )?(totals?|sum|summe|gesamt|mean|average):?")
_BESIDE_TOTAL = re.compile(r"(?i)(count|n|median|min(imum)?|max(imum)?|sd|st\w*\.? ?dev\w*\.?):?")
_NAME = re.compile(r"[^\W\d][\w.]*( ?[(\[].*)?")
_UNIT = re.compile(r"[(\[{].*|[mcdkµμn]?[mgl]|m[lL]|s|h|min|days|years|pp[mb]|mph|[%$€£]|°\w?|[^\W\d]{1,4}/\w{1,3}")
# What people write in place of a number: a laboratory's code, or a number with a word beside it.
_SPOILT = re.compile(r"(?i)n\.?[dq]\.?|b[dq]l|<? ?lo[dq]|trace|missing|not detected|(\w+ |[#<>~]\W*)?[\d.,]+( \w+|\W)?")


class Layout:
    """`header` is the header's line, 0 for none or None to find it. `expected` mentions the wanted columns."""

    def __init__(self, source: Any, header: int | None, expected: Sequence[str]) -> None:
        self.source, self.notes, self.expected, self.ends_unlabelled = source, source.notes, expected, False
        line, labels = self._find_header(header)
        below = [row for row in self.rows if row[0] > line]
        self.rows: list[Row] = list(dropwhile(self._describes, below)) if labels else below
        if not self.rows:
            raise ShapedensError("it has a header but no values.")
        self.header_line, (self.first_line, first) = line, self.rows[0]
        if below[0][0] < self.first_line:
            self.notes.append(f"Line {below[0][0]} and any others before {self.first_line} were skipped as headings.")
        labels = _uncommented([" ".join(spelling(cell).split()) for cell in labels]) or [""] * len(first)
        # R's write.table gives the row names no heading. With commas, a decimal comma would look the same.
        if source.sep != "," and {len(c) - 1 for _, c in self.rows} == {len(labels)} and any(c[-1] for _, c in below):
            self.notes.append("The first column has no heading, and was read as row names.")
            labels = ["", *labels]
        self.width, self.usual_mark = len(labels), "," if source.sep == ";" and len(labels) > 1 else "."
        while labels[1:] and not labels[-1] and all(self._at(r) for r in below if _filled(r[1][len(labels) - 1 :])):
            labels.pop()  # from separators at the ends of lines, or a footnote wider than the table
        self.names = [label or ("x" if len(labels) == 1 else f"x{j + 1}") for j, label in enumerate(labels)]
        self.has_row_names = len(self.numeric) > 1 and not labels[0] and any(labels)

    def first_columns(self) -> list[set[Any]]:
        rows = self.source.rows(self.header_line + LOOK_AHEAD)
        return [*map(set, zip_longest(*(cells for line, cells in rows if line >= self.first_line), fillvalue=""))]

    def _at(self, row: Row, kind: Callable[[Any], Any] = is_word) -> list[Any]:
        """The row's cells of one kind, in the columns where typical rows have numbers."""
        return [row[1][j] for j in self.numeric if j < len(row[1]) and kind(row[1][j])]

    def _agrees(self, row: Row) -> bool:
        return not self._at(row) and bool(self._at(row, str)) and _filled(row[1]) >= min(map(_filled, self.sample))

    def _spoilt(self, row: Row) -> bool:
        """Whether a row is data for all its words: they stand for numbers, or other rows have them too."""
        words, labels = self._at(row), [(j, cell) for j, cell in enumerate(row[1]) if is_word(cell)]
        sharing = (other for other in self.rows for j, cell in labels if cell in other[1][j : j + 1])
        recurs = any(o[1] != row[1] and (any(map(is_number, o[1])) or self._at(o) == words) for o in sharing)
        return recurs or (bool(words) and all(_SPOILT.fullmatch(spelling(word)) for word in words))

    def _describes(self, row: Row) -> Any:
        """Whether a row is about the data, as units and a survey's questions are. A dash may stand for no unit."""
        return {*row[1]} - {""} == {"-"} or (not self._at(row, is_number) and self._at(row) and not self._spoilt(row))

    def _can_name(self, k: int) -> bool:
        """Numbers can be names if they are years, or even steps that are clear of the data, as wavelengths are."""
        row = self.rows[k]
        values = ([min(n.readings.values()) for n in map(as_number, self._at(r, str)) if n] for r in self.rows[k:])
        if not (numbers := next(values)):  # an index has no name, though the columns of text beside it do
            return bool(self._at(row)) or ([*self.numeric] == [0] and row[1][0] == "" and not self._spoilt(row))
        if self._at(row) or _filled(row[1]) < 2:
            return bool(self._at(row)) and not self._spoilt(row)
        if _YEARS.issuperset(numbers):
            return not _YEARS.issuperset(next(values, ()))
        even = len(numbers) > 2 and 0 not in self.numeric and len({round(b - a, 9) for a, b in pairwise(numbers)}) == 1
        return even and numbers[0] < numbers[1] and not any(numbers[0] <= x <= numbers[-1] for x in chain(*values))

    def _header_merit(self, k: int) -> tuple[int, ...]:
        row, paragraph = self.rows[k], sum(map(_is_apart, self.rows[:k], self.rows[1:]))
        fullness = len({*row[1][1 : self.width]} - {""})  # a title is in the first column, where an index has no name
        plausible = not (all(_UNIT.fullmatch(spelling(word)) for word in self._at(row)) or self._spoilt(row))
        terse = 2 * sum(bool(_NAME.fullmatch(spelling(cell))) for cell in row[1]) > len(row[1])
        rows_lost = sum(bool(self._at(other, is_number)) for other in self.rows[: k + 1])
        return n_named(row, self.expected), paragraph, fullness, plausible, -rows_lost, terse, k

    def _find_header(self, given: int | None) -> Row:
        """The header, or else a row with no cells just above the data."""
        for depth in _GLANCE, (given or 0) + LOOK_AHEAD:  # a glance will do if it shows names on top of a block
            if not (rows := self.source.rows(depth)):
                raise ShapedensError("it is empty.")
            self.rows, self.sample, top = rows, typical(rows), rows[0][1]
            counts = ((sum(map(is_number, cells)), cells) for cells in zip_longest(*self.sample, fillvalue=""))
            self.numeric = {j: n for j, (n, c) in enumerate(counts) if 2 * n >= len(c) or 0 < n >= sum(map(is_word, c))}
            block = self.numeric and all(len(row[1]) == len(top) and not self._at(row) for row in rows[1:])
            if block and given is None and rows[-1][0] == _GLANCE and all(map(is_word, top[not top[0] :])):
                return rows[0]
        if given is not None:
            if given and not any(cells := (dict(rows) | self.source.skipped).get(given, ())):
                raise ShapedensError(f"the header was given as line {given}, which is blank or past the end.")
            return given, cells if given else ()
        # A title such as "Year, 1973" may agree too, but does not start with a number or go on for three rows.
        agreeing = (k for k, row in enumerate(rows) if self._agrees(row))
        starts = (k for k in agreeing if is_number(rows[k][1][0]) or all(map(self._agrees, rows[k + 1 : k + 3])))
        above, self.width = range(next(starts, len(rows) // 2) + 1), max(map(len, self.sample[:1]), default=0)
        ranked = sorted(self._header_merit(k) for k in above if self._can_name(k) or n_named(rows[k], self.expected))
        keys_with_text = self.width == 2 and sum(other[:4] == ranked[-1][:4] for other in ranked) > 3
        if not self.numeric or (ranked and not keys_with_text):
            line, cells = rows[ranked[-1][-1] if ranked else 0]
        else:
            line = next(r[0] for r in rows if self._at(r, is_number) or (_filled(r[1]) > 1 and not self._at(r)))
            comment = max([(0, list[str]()), *(r for r in self.source.skipped.items() if r[0] < line and any(r[1]))])
            line, cells = comment if len(_uncommented(comment[1])) == self.width else (line, ())
        skipped = ", and what is above it skipped" if line > rows[0][0] else ""
        if not cells:
            self.notes.append(f"Line {line} was read as data{skipped}. For names, give --header {line}.")
        elif line != rows[0][0] or any(map(is_number, cells)):
            self.notes.append(f"Line {line} was read as the header{skipped} (see --header).")
        return (line, cells) if cells else (line - 1, ())

    def body(self, wanted: list[int]) -> tuple[Any, Any]:
        """The cells of each wanted column, and the line of each row."""
        rows, sep = [row for row in self.source.rows() if row[0] >= self.first_line], self.source.sep
        if (end := self.footer(rows)) < len(rows):
            self.notes.append(f"Line {rows[end][0]} and any below it were skipped as totals or footnotes.")
        for line, cells in (rows := rows[:end]):
            if any(cells[self.width :]) or (len(cells) < self.width and sep == " "):  # spaces hide which cell is blank
                advice = f"Write NA in a blank cell, put quotes around a value with {sep!r}, or give --sep or --header."
                raise ShapedensError(f"line {line} has {len(cells)} fields, where {self.width} should be. {advice}")
        if short := [line for line, cells in rows if len(cells) < len(self.names)]:
            self.notes.append(f"Short lines ({len(short):,}, from line {short[0]}) were filled with missing values.")
        gaps = [k for k, cells in self.source.skipped.items() if self.header_line < k and (k < line or any(cells))]
        if gaps and len(self.names) == 1:  # where such a line could be a value
            self.notes.append(f"Blank lines and # comments ({len(gaps):,}, from line {gaps[0]}) were skipped.")
        return {j: [c[j] if j < len(c) else "" for _, c in rows] for j in wanted}, [line for line, _ in rows]

    def footer(self, rows: list[Row]) -> int:
        """Where totals and footnotes start among the last rows. A row such as Count is a total only after one."""
        end = len(rows)
        for position in range(len(rows) - 1, 1, -1) if self.numeric else ():
            row, words = rows[position], self._at(rows[position])
            label, lone = spelling(next(filter(is_word, row[1]), "")), _filled(row[1]) == 1
            if _TOTAL.fullmatch(label) and not any(label in other for _, other in rows[:position]):
                end = position
            elif _BESIDE_TOTAL.fullmatch(label):
                continue
            elif not label or (not words and self._at(row, str)) or self._spoilt(row):
                break
            elif not self._at(row, is_number):
                prose = re.search(r":( |$)", label) or any(len(spelling(text).split()) > 2 for text in words)
                apart = _is_apart(rows[position - 1], row) or (lone and words and self.width > 1)
                end = position if prose or (apart and (lone or words)) else end
        self.ends_unlabelled = bool(rows) and not any(map(is_word, rows[end - 1][1]))
        return end


def typical(rows: list[Row]) -> list[Sequence[Any]]:
    """A few rows with numbers from the middle, which is clear of titles and footnotes."""
    middle = (len(rows) - 1) // 2
    return list(islice((row[1] for row in rows[middle:] + rows[:middle][::-1] if any(map(is_number, row[1]))), 10))


def n_named(row: Row, expected: Sequence[str]) -> int:
    return len(mentioned({c for c in map(spelling, row[1]) if not is_number(c) or c in expected}, expected))


def _filled(cells: Sequence[Any]) -> int:
    return len(cells) - cells.count("")


def _is_apart(previous: Row, row: Row) -> bool:
    return row[0] > previous[0] + 1 + sum(str(cell).count("\n") for cell in previous[1])


def _uncommented(labels: list[str]) -> list[str]:
    """The names in a header that was saved as a comment, as NumPy saves it."""
    words = labels[0].removeprefix("#").split() if labels and re.match(r"#\S* ", labels[0]) else []
    return words + labels[1:] if words and 1 in (len(words), len(labels)) else labels
