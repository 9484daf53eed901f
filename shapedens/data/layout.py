"""Finding the table in a grid of cells: its header, and the rows that are data.

People put titles above a table, units under its header, and totals or sources below it. Whatever is left out
gets a note, so that a wrong guess is never silent.
"""

import re
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.data.cells import is_number, is_word
from shapedens.data.columns import folded

Cells = tuple[Any, ...]
Row = tuple[int, Cells]  # the line's number, and its cells
LOOK_AHEAD = 200
_REMARK = re.compile(r"```|#\s|#$|sep=.?$")
_TOTAL = re.compile(r"(grand |overall )?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|")


@dataclass(frozen=True, eq=False)
class Layout:
    names: list[str]
    body: list[Row]
    notes: list[str]


def find_table(rows: list[Row], header: int | None, expected: str, ragged: str | None) -> Layout:
    """Lay out rows that are not blank.

    `header` is the header's line, 0 for none or None to find it; `expected` is text that mentions the wanted
    columns. `ragged` is the separator of a text file, in which a row's length is evidence.
    """
    rows = [row for row in rows if row[0] == header or not _is_remark(row[1])]
    if not rows:
        raise ShapedensError("it is empty.")
    numeric = numeric_columns(rows)
    notes = []
    if header is None:
        top = named_row(rows, expected)
        top = _likely_header(rows, numeric) if top is None else top
        if top is None:
            notes.append(f"Line {rows[0][0]} was read as data. If it names the columns, give --header {rows[0][0]}.")
        elif top > 0:
            notes.append(f"Line {rows[top][0]} was read as the header, and what is above it skipped (see --header).")
    else:
        top = next((position for position, (line, _) in enumerate(rows) if line == header), None)
        if top is None and header:
            raise ShapedensError(f"the header was given as line {header}, which is blank or past the end.")
    body = rows if top is None else rows[top + 1 :]
    if top is not None and len(body) > 1 and _holds_units(body[0][1], numeric):
        notes.append(f"Line {body[0][0]} was skipped as a row of units.")
        body = body[1:]
    while len(body) > 2 and (kind := _footer(body)):
        notes.append(f"Line {body[-1][0]} was skipped as {kind}.")
        body = body[:-1]
    if not body:
        raise ShapedensError("it has a header but no values.")
    labels = [""] * len(body[0][1]) if top is None else [_heading(cell) for cell in rows[top][1]]
    if ragged:
        labels = _fit_lengths(labels, body, ragged, notes)
    names = [label or ("x" if len(labels) == 1 else f"x{j + 1}") for j, label in enumerate(labels)]
    return Layout(names, body, notes)


def numeric_columns(rows: list[Row]) -> list[int]:
    """The columns that hold more numbers than words, judged from the last rows, which are past any title."""
    columns = zip_longest(*(cells for _, cells in rows[-min(LOOK_AHEAD, len(rows) // 2 + 1) :]), fillvalue="")
    return [j for j, cells in enumerate(columns) if sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells)))]


def _heading(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())


def _filled(cells: Cells) -> int:
    return len(cells) - cells.count("")


def _is_remark(cells: Cells) -> bool:
    return isinstance(cells[0], str) and bool(_REMARK.match(cells[0])) and _filled(cells) == 1


def _in(cells: Cells, columns: list[int]) -> list[Any]:
    return [cells[j] for j in columns if j < len(cells)]


def named_row(rows: list[Row], expected: str) -> int | None:
    """The first of the fullest rows that spell the most names in `expected`."""
    expected = folded(expected)

    def mentions(cells: Cells) -> int:
        words = {folded(cell) for cell in cells if isinstance(cell, str) and is_word(cell)}
        return sum(word in expected and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", expected)) for word in words)

    scores = [(mentions(cells), _filled(cells)) for _, cells in rows[:LOOK_AHEAD]]
    return scores.index(max(scores)) if max(scores)[0] else None


def _likely_header(rows: list[Row], numeric: list[int]) -> int | None:
    """The last of the fullest rows with words, and no numbers, over the numeric columns."""
    if not numeric:
        return 0
    best, best_width = None, 0
    for position, (line, cells) in enumerate(rows[:LOOK_AHEAD]):
        above = _in(cells, numeric)
        if any(map(is_number, above)):
            # "Year, 1973" may still be part of a title, until a row as wide as the table has been seen.
            if not is_word(cells[0]) or best_width >= _filled(cells) > 2 or best_width > numeric[-1]:
                break
        elif any(map(is_word, above)) and _filled(cells) >= best_width:
            if best is not None and _filled(cells) == best_width and rows[best][0] == line - 1:
                if all(_UNIT.fullmatch(str(cell)) for cell in above):
                    continue
                if any(is_number(part) for cell in above for part in re.split(r"[\s<>~*%$€£]+", str(cell))):
                    break  # a spoilt value, such as "about 3", and no header
            best, best_width = position, _filled(cells)
    return best


def _holds_units(cells: Cells, numeric: list[int]) -> bool:
    below = _in(cells, numeric)
    return any(map(is_word, below)) and not any(re.search(r"(?<![\w^-])-?\d", str(cell)) for cell in below)


def _footer(body: list[Row]) -> str | None:
    (line_before, before), (line, cells) = body[-2:]
    label = next(filter(is_word, cells), "")
    if isinstance(label, str) and _TOTAL.fullmatch(label) and not any(label in row for _, row in body[:-1]):
        return "a total"
    if _filled(cells) == 1 and is_word(cells[0]) and line > line_before + 1 and (len(before) > 1 or ":" in str(label)):
        return "a footnote"
    return None


def _fit_lengths(labels: list[str], body: list[Row], separator: str, notes: list[str]) -> list[str]:
    """Check each row's length against the header's, and return the labels of all columns."""
    width = len(labels)
    long = [(line, cells) for line, cells in body if len(cells) > width and _filled(cells[width:])]
    # R's write.table gives the row names no heading. With commas, a decimal comma would look the same.
    if long and separator != "," and all(len(cells) == width + 1 for _, cells in body):
        notes.append("The first column has no heading, and was read as row names.")
        return ["", *labels]
    if long:
        line, cells = long[0]
        raise ShapedensError(
            f"line {line} has {len(cells)} fields, where {width} {'was' if width == 1 else 'were'} expected. "
            f"Put quotes around any value that contains {separator!r}, or give --sep or --header."
        )
    while len(labels) > 1 and not labels[-1] and not any(_filled(cells[len(labels) - 1 :]) for _, cells in body):
        labels = labels[:-1]  # from separators at the ends of lines
    named = max((j + 1 for j, label in enumerate(labels) if label), default=len(labels))
    short = [line for line, cells in body if len(cells) < named]
    if short:
        notes.append(f"Short lines ({len(short):,}, from line {short[0]}) were filled with missing values.")
    return labels
