"""Numbers and lists, as they are written in tables and sentences."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.sample import Sample

_FAR_MARGINS = 40_000
_FINE = 6400  # the size at which a ruler shows a thousandth of the spread
_MOST_DECIMALS = 8
_LEAST_P, _GREATEST_P = 1e-5, 0.99
_PLAIN_WORDS = {
    "unimodal": "single-peaked",
    " mode": " peak",
    "log-concave": "single-peaked with light tails (log-concave)",
    "Lipschitz": "of limited steepness (Lipschitz)",
}


def _fixed(value: float, decimals: int, separator: str = ",") -> str:
    """Rounded to so many decimals, or tens if that is negative; in plain notation unless that would be long."""
    rounded = round(float(value), decimals) + 0
    if not rounded and decimals > _MOST_DECIMALS:
        return "0"
    if decimals <= _MOST_DECIMALS and abs(rounded) < 1e15:
        return f"{rounded:{separator}.{max(decimals, 0)}f}"
    return f"{value:.{min(max(decimals + _magnitude(rounded), 1), 15)}e}"


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def number(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, or to its units."""
    if not math.isfinite(value) or value == 0:
        return "n/a" if math.isnan(value) else f"{value + 0:g}"
    return _fixed(value, max(digits - 1 - _magnitude(value), 0)) if abs(value) < 1e15 else f"{value:.{digits - 1}e}"


def as_recorded(value: float) -> str:
    """A value from the data or from the user, with its own digits."""
    if not value or not math.isfinite(value):
        return number(value)
    digits = len(np.format_float_scientific(abs(value), 9, trim="-").partition("e")[0].replace(".", ""))
    decimals = digits - 1 - _magnitude(value)
    return _fixed(value, max(decimals, 0) if abs(value) < 1e15 else decimals)


def tick_labels(ticks: Sequence[float] | Floats) -> list[str]:
    """For places at even steps, with the decimals that a step needs."""
    step = abs(ticks[-1] - ticks[0]) / (len(ticks) - 1) if len(ticks) > 1 else 0
    if not step:
        return list(map(as_recorded, ticks))
    decimals = len(f"{step:.3e}".partition("e")[0].rstrip("0")) - 2 - _magnitude(1.001 * step)
    separator = Ruler(step, ticks[len(ticks) // 2]).separator if min(ticks) >= 1000 else ","
    return [_fixed(tick, decimals, separator) if abs(tick) > step / 1000 else "0" for tick in ticks]


def round_places(low: float, high: float, most: int) -> Floats:
    from matplotlib.ticker import MaxNLocator

    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    return ticks[(ticks >= low) & (ticks <= high)]


@dataclass(frozen=True)
class Ruler:
    """Writes the figures of one variable, all to two digits of a typical margin of error, 2 spread / √size."""

    spread: float
    center: float = 0.0
    floor: float = -math.inf  # where a log scale ends; values near it need digits of their own
    size: float = _FINE
    is_discrete: bool = False  # whole numbers then have no decimals

    @classmethod
    def of_sample(cls, sample: Sample) -> "Ruler":
        """To about a thousandth of the spread, for the data's own figures."""
        low, median, high = np.quantile(sample.rows.values, [0.25, 0.5, 0.75])
        return cls(
            float(high - low or sample.rows.values.std()), float(median), is_discrete=sample.recording.is_discrete
        )

    @property
    def margin(self) -> float:
        return 2 * self.spread / math.sqrt(self.size)

    @property
    def separator(self) -> str:
        """Between thousands, but not in what may be years."""
        return "" if 1000 <= self.center <= 2200 and self.spread < self.center / 5 else ","

    def _decimals(self, value: float) -> int:
        margin = min(self.margin, abs(value - self.floor)) or self.margin
        margin = max(margin, min(abs(value), abs(value - self.center)) / _FAR_MARGINS)  # an outlier needs fewer digits
        return 1 - _magnitude(margin)

    def __call__(self, value: float) -> str:
        if not math.isfinite(value):
            return number(value)
        is_whole = self.is_discrete and abs(value - round(value)) < 1e-9
        return _fixed(value, 0 if is_whole else self._decimals(value), self.separator)

    def closely(self, value: float) -> str:
        """A value from the data, at least to its units and to a thousandth of the spread."""
        fine = replace(self, size=max(self.size, _FINE))
        return _fixed(value, 0, self.separator) if abs(value) < 1e15 and fine._decimals(value) < 0 else fine(value)

    def recorded(self, value: float) -> str:
        """The same for a value that stands alone, and so needs no zeros to fill a column."""
        return re.sub(r"(\.\d*?)0*(?=e|$)", lambda match: match[1].rstrip("."), self.closely(value))


def in_full(share: float) -> str:
    """A share that the user gave."""
    return f"{100 * share:.10g}%"


def percent(share: float) -> str:
    """A share, with enough digits to tell it from 0% and from 100%."""
    margin = 100 * min(share, 1 - share)
    decimals = 0 if margin <= 0 or margin >= 9.95 else 1 - _magnitude(margin)
    return f"{np.format_float_positional(round(100 * share, min(decimals, 6)), trim='-')}%"


def p_is(value: float) -> str:
    """Words such as "p = 0.012"."""
    return f"p = {p_value(value)}" if _LEAST_P <= value <= _GREATEST_P else f"p {p_value(value)}"


def p_value(value: float) -> str:
    if value < _LEAST_P or value > _GREATEST_P:
        return "< 0.00001" if value < _LEAST_P else "> 0.99"
    return f"{value:.3f}" if value >= 0.00095 else np.format_float_positional(value, 1, fractional=False)


def in_plain_words(shape: str) -> str:
    """A constraint's description for a reader who does not know the field's terms."""
    for term, words in _PLAIN_WORDS.items():
        shape = shape.replace(term, words)
    return shape


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(items: Iterable[str], most: int = 8, last: str = "and") -> str:
    """A list such as "a, b and c", cut short after `most` items."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
