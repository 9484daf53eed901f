"""What a cell means: a number, a missing value or a word. A `mark` is a decimal point or a decimal comma."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple
from unicodedata import normalize

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
# Other cases, signs and a spreadsheet's errors could name a group, and so are missing only among numbers.
_NO_NUMBER = re.compile(r"(?i)|na|#?n/a|n\.a\.|<na>|nan|null|\.\.?|--?|[–—?]|#nv|#\D+(/0)?[!?]|###+")
_GAPS = " \u00a0\u202f\u2009'’"  # between groups of three digits
_DIGITS = r"(?i)(?:(?:\d+|[1-9]\d{0,2}(?:[%s]\d{3})+)(?:[%s]\d*)?|[%s]\d+)(?:e[-+]?\d+)?|inf(?:inity)?"
_MARKS = {m: (re.compile(_DIGITS % (o + _GAPS, m, m)), str.maketrans(m, ".", o + _GAPS)) for m, o in (".,", ",.")}
_PARTS = re.compile(r"(?i)([<>≤≥]?)=?\s*([-+]?)([$€£¥₹]?)\s*([-+]?)([\d.,][\d.,\s'’e+-]*|inf\w*)([%$€£¥₹]?)")
_PLAIN, _PADDED = re.compile(r"-?\d+(?:[.,]\d+)?"), re.compile(r"0+(\d+)|(\d+[.,]\d*[1-9])0+")


class Number(NamedTuple):
    readings: dict[str, float]  # under each mark that makes sense of it
    unit: str = ""
    side: int = 0  # −1 if the value lies below the number, as in <0.5, and 1 if above


def as_number(cell: Any) -> Number | None:
    if not isinstance(cell, str):
        return Number({".": cell, ",": cell}) if type(cell) in (int, float) else None
    if not (parts := _PARTS.fullmatch(cell.strip().replace("−", "-").replace("．", "."))):
        return None
    side, sign, currency, later_sign, digits, unit = parts.groups()
    readings = {
        mark: float((sign or later_sign) + digits.translate(to_python))
        for mark, (pattern, to_python) in _MARKS.items()
        if pattern.fullmatch(digits.rstrip()) and not (sign and later_sign)
    }
    return Number(readings, currency + unit, (side in ">≥") - (side in "<≤")) if readings else None


def spelling(cell: Any) -> str:
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return normalize("NFC", text.replace("\xa0", " ").replace("\r\n", "\n").strip())


def is_number(cell: Any) -> bool:
    return bool((type(cell) is str and _PLAIN.fullmatch(cell)) or as_number(cell))


def is_word(cell: Any) -> bool:
    return not (is_number(cell) or _NO_NUMBER.fullmatch(str(cell).strip()))


def certain_marks(*columns: Iterable[Any]) -> Iterator[str]:
    """The mark of each cell that leaves no doubt about it, as 1,5 does and 1,500 does not."""
    numbers = (as_number(c) for cells in columns for c in cells if type(c) is str and ("." in c or "," in c))
    return (mark for number in numbers if number and len(number.readings) == 1 for mark in number.readings)


def padded_code(cells: Collection[Any]) -> str | None:
    """A cell such as 01 or 1.10 beside 1 or 1.1."""
    return next((c for c in cells if type(c) is str and (m := _PADDED.fullmatch(c)) and (m[1] or m[2]) in cells), None)


class Markers:
    """What marks a missing value: the usual spellings, or else those given. A number matches however it is spelt."""

    def __init__(self, na: Any) -> None:
        self.given = {} if na is None else {self._meaning(marker): marker for marker in map(spelling, na)}
        self.are_usual, self.unmatched = na is None, self.given.copy()

    def _meaning(self, cell: Any) -> Any:
        return next(iter(n.readings.values())) if (n := as_number(cell)) and not n.side else spelling(cell).casefold()

    def match(self, cell: Any, among_numbers: bool = True) -> bool:
        if self.are_usual:
            return bool(_NO_NUMBER.fullmatch(str(cell))) if among_numbers else cell in MISSING
        self.unmatched.pop(meaning := self._meaning(cell), None)
        return meaning in self.given or cell == ""

    def masked(self, column: Any) -> Any:
        found = column[column.isin(["", *self.given, *self.given.values()])].drop_duplicates()
        return column.mask(column.isin(list(filter(self.match, found))))
