"""Numbers and lists, as they are written in tables and sentences."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from shapedens.data.sample import Sample

_FAR_SPREADS = 1000
_LEAST_P = 1e-5
_PLAIN_WORDS = {
    "unimodal": "single-peaked",
    " mode": " peak",
    "log-concave": "single-peaked with light tails (log-concave)",
    "Lipschitz": "of limited steepness (Lipschitz)",
}


def number(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, in plain notation where that is short."""
    if not math.isfinite(value) or value == 0:
        return "n/a" if math.isnan(value) else f"{value + 0:g}"
    if 1e-4 <= abs(value) < 1e9:
        return f"{value:.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return f"{value:.{digits - 1}e}"


@dataclass(frozen=True)
class Ruler:
    """Writes places on an axis to about a thousandth of the data's spread, however far they are from zero."""

    spread: float
    center: float = 0.0
    floor: float = -math.inf  # where a log scale ends; values near it need digits of their own
    separator: str = ""  # between thousands, from five digits on
    is_discrete: bool = False  # whole numbers then have no decimals

    @classmethod
    def of_sample(cls, sample: Sample) -> "Ruler":
        low, median, high = np.quantile(sample.rows.values, [0.25, 0.5, 0.75])
        return cls(
            float(high - low or sample.rows.values.std()), float(median), is_discrete=sample.recording.is_discrete
        )

    def __call__(self, value: float) -> str:
        if not math.isfinite(value):
            return number(value)
        if self.is_discrete and abs(value - round(value)) < 1e-9:
            return f"{round(value):{self.separator * bool(abs(value) >= 1e4)}d}"
        spread = min(self.spread, abs(value - self.floor)) or self.spread
        spread = max(spread, min(abs(value), abs(value - self.center)) / _FAR_SPREADS)  # an outlier needs fewer digits
        decimals = 3 - math.floor(math.log10(2.5 * spread))
        if -3 <= decimals <= 8 and abs(value) < 1e15:
            return (
                f"{round(value, max(decimals, 0)) + 0:{self.separator * bool(abs(value) >= 1e4)}.{max(decimals, 0)}f}"
            )
        if abs(value) < spread / 2000:
            return "0"
        return f"{value:.{min(max(decimals + math.floor(math.log10(abs(value))), 2), 15)}e}"


def percent(share: float) -> str:
    """A share, with enough digits to tell it from 0% and from 100%."""
    margin = 100 * min(share, 1 - share)
    decimals = 0 if margin <= 0 or margin >= 9.95 else 1 - math.floor(math.log10(margin))
    return f"{np.format_float_positional(round(100 * share, min(decimals, 6)), trim='-')}%"


def p_is(value: float) -> str:
    """Words such as "p = 0.012"."""
    return f"p = {p_value(value)}" if value >= _LEAST_P else f"p {p_value(value)}"


def p_value(value: float) -> str:
    if value < _LEAST_P:
        return "< 0.00001"
    return f"{value:.3f}" if value >= 0.00095 else np.format_float_positional(value, 1, fractional=False)


def in_plain_words(shape: str) -> str:
    """A constraint's description for a reader who does not know the field's terms."""
    for term, words in _PLAIN_WORDS.items():
        shape = shape.replace(term, words)
    return shape


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(items: Iterable[str], most: int = 8) -> str:
    """A list such as "a, b and c", cut short after `most` items."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
