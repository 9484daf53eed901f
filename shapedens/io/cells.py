"""What a cell means: a number, a missing value or a label. A `mark` is a decimal point or a decimal comma."""

import functools
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

MISSING = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "#n/a"})
# These could name a group, and so are missing only among numbers.
_SIGNS = {".", "..", "-", "--", "–", "—", "?"}
MISSING_NUMBER = MISSING | _SIGNS | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"}
_SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_GAPS = " \u00a0\u202f\u2009'’"  # between groups of three digits
_DIGITS = r"(?i)(?:(?:\d+|[1-9]\d{0,2}(?:[%s]\d{3})+)(?:[%s]\d*)?|[%s]\d+)(?:e[-+]?\d+)?|inf(?:inity)?"
_SPELLINGS = {
    mark: (re.compile(_DIGITS % (other + _GAPS, mark, mark)), str.maketrans(mark, ".", other + _GAPS))
    for mark, other in (".,", ",.")
}
_PARTS = re.compile(r"([<>≤≥]?)(?:(?<=[<>])=)?\s*([-+]?)([$€£¥₹]?)\s*([-+]?)(.*?)\s*([%$€£¥₹]?)\Z", re.DOTALL)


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
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def is_word(cell: Any) -> bool:
    return not as_number(cell) and str(cell).casefold() not in MISSING_NUMBER


def certain_marks(cells: Iterable[Any]) -> set[str]:
    """The marks that some cell leaves no doubt about, as 1,5 does and 1,500 does not."""
    return {mark for cell in map(as_number, cells) if cell and len(cell.readings) == 1 for mark in cell.readings}
