"""What the text of a cell means: a number with a decimal point or comma, a missing value, or a label."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats

# Signs that could be a group's name, such as "-", mark a missing value only among numbers.
MISSING = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "#n/a"})
MISSING_NUMBER = MISSING | {
    *(".", "..", "-", "--", "–", "—", "?"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"),
}
_GAPS = " \u00a0\u202f\u2009'’"  # between groups of three digits


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+"
    return re.compile(
        rf"[-+−]?(?:(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+−]?\d+)?|inf(?:inity)?)", re.IGNORECASE
    )


NUMBER = {".": _pattern(".．", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−．", "-.", "," + _GAPS),
    ",": str.maketrans("−,", "-.", "." + _GAPS),
}


def is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(NUMBER["."].fullmatch(cell) or NUMBER[","].fullmatch(cell))
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def is_word(cell: Any) -> bool:
    """Whether a cell holds something other than a number or a mark for a missing one."""
    return not is_number(cell) and str(cell).casefold() not in MISSING_NUMBER


def possible_marks(cells: Iterable[Any]) -> str:
    """The decimal marks under which all the text among `cells` reads as numbers."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    return "".join(mark for mark, pattern in NUMBER.items() if all(map(pattern.fullmatch, texts)))


def plain_numbers(cells: list[Any]) -> Floats | None:
    """The short cut for a column of nothing but numbers, the first of which show a decimal point."""
    try:
        if possible_marks(cells[:100]) == "." and not re.search(r"[^-+.\deE]", "".join(cells)):
            return np.array(cells, dtype=np.float64)
    except (TypeError, ValueError):
        pass
    return None


def to_number(cell: Any, mark: str) -> float:
    return float(cell.translate(_TO_PYTHON[mark]) if isinstance(cell, str) else cell)
