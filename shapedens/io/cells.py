"""What a cell means: a number, a missing value or a label. A `mark` is a decimal point or a decimal comma."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from unicodedata import normalize

MISSING = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "#n/a"})
# These could name a group, and so are missing only among numbers.
_SIGNS = {".", "..", "-", "--", "–", "—", "?"}
MISSING_NUMBER = MISSING | _SIGNS | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"}
_CASED = {"NaN", *(case(text) for text in MISSING for case in (str.lower, str.upper, str.title))}
_SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_GAPS = " \u00a0\u202f\u2009'’"  # between groups of three digits
_DIGITS = r"(?i)(?:(?:\d+|[1-9]\d{0,2}(?:[%s]\d{3})+)(?:[%s]\d*)?|[%s]\d+)(?:e[-+]?\d+)?|inf(?:inity)?"
_SPELLINGS = {
    mark: (re.compile(_DIGITS % (other + _GAPS, mark, mark)), str.maketrans(mark, ".", other + _GAPS))
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?\d+(?:[.,]\d+)?")
_PARTS = re.compile(r"\s*([<>≤≥]?)(?:(?<=[<>])=)?\s*([-+]?)([$€£¥₹]?)\s*([-+]?)(.*?)\s*([%$€£¥₹]?)\s*\Z", re.DOTALL)


class Number(NamedTuple):
    readings: dict[str, float]  # under each mark that makes sense of it
    unit: str = ""
    side: int = 0  # −1 if the value lies below the number, as in <0.5, and 1 if above


@functools.lru_cache(maxsize=2**14, typed=True)
def as_number(cell: Any) -> Number | None:
    if not isinstance(cell, str):
        return Number({".": cell, ",": cell}) if type(cell) in (int, float) else None
    side, sign, currency, later_sign, digits, unit = _PARTS.findall(cell.replace("−", "-").replace("．", "."))[0]
    readings = {
        mark: float((sign or later_sign) + digits.translate(to_python))
        for mark, (pattern, to_python) in _SPELLINGS.items()
        if pattern.fullmatch(digits) and not (sign and later_sign)
    }
    return Number(readings, currency + unit, _SIDES.get(side, 0)) if readings else None


def spelling(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def tidied(cell: str) -> str:
    return normalize("NFC", cell.replace("\xa0", " ").replace("\r\n", "\n").strip())


def is_number(cell: Any) -> bool:
    return bool((type(cell) is str and _PLAIN.fullmatch(cell)) or as_number(cell))


def is_word(cell: Any) -> bool:
    return not is_number(cell) and spelling(cell).casefold() not in MISSING_NUMBER


def certain_marks(cells: Iterable[Any]) -> Iterator[str]:
    """The mark of each cell that leaves no doubt about it, as 1,5 does and 1,500 does not."""
    numbers = (as_number(cell) for cell in cells if type(cell) is str and ("." in cell or "," in cell))
    return (mark for number in numbers if number and len(number.readings) == 1 for mark in number.readings)


class Markers:
    """What marks a missing value: the usual spellings, or else those given. A number matches however it is spelt."""

    def __init__(self, na: Any) -> None:
        self.given = {} if na is None else {self._meaning(marker): marker for marker in map(spelling, na)}
        self.are_usual, self.unmatched = na is None, self.given.copy()
        self.signs = {*map(str.upper, MISSING_NUMBER - MISSING)} if na is None else {*self.given.values()}

    def _meaning(self, cell: Any) -> Any:
        number = as_number(cell)
        return next(iter(number.readings.values())) if number and not number.side else spelling(cell).casefold()

    def match(self, cell: Any, usual: frozenset[str] = MISSING_NUMBER) -> bool:
        if self.are_usual:
            return str(cell).casefold() in usual
        self.unmatched.pop(meaning := self._meaning(cell), None)
        return meaning in self.given or cell == ""

    def spellings(self, cells: Iterable[str] = ()) -> list[str]:
        """The markers for pandas to look for in a column of numbers that starts with `cells`, or else in any."""
        return [*(_CASED if self.are_usual else [""]), *filter(self.match, self.signs.intersection(cells))]

    def masked(self, column: Any) -> Any:
        found = column[column.isin(["", *self.given, *self.given.values()])].drop_duplicates()
        return column.mask(column.isin(list(filter(self.match, found))))
