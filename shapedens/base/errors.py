"""The package's one exception, its one warning, and the checks that many arguments share."""

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Seed

T = TypeVar("T")
AGAINST_A_MEASUREMENT = (
    "For the mean of the response against a measurement, use fit_shape_regression; "
    "for its centiles, fit_shape_centiles."
)


class ShapedensError(ValueError):
    """Bad input. The message names the argument, the rule and the value received."""


class TooLittleData(ShapedensError):
    """The values are valid but cannot carry a density. Such a group is left out, and the rest are fitted."""


class ShapedensWarning(UserWarning):
    """The result stands, but something about it deserves attention."""


def suggest(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the choice nearest to a misspelt name, or nothing if none is near."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def match_name(argument: str, name: object, choices: Iterable[str]) -> str:
    """The choice that `name` spells, without regard to case."""
    choices = list(choices)
    if isinstance(name, str):
        if name in choices:
            return name
        for choice in choices:
            if choice.casefold() == name.casefold():
                return choice
    listed = ", ".join(map(repr, choices))
    raise ShapedensError(f"{argument} must be one of {listed}; got {name!r}.{suggest(name, choices)}")


def look_up(argument: str, name: object, table: Mapping[str, T]) -> T:
    """The entry of `table` that `name` spells, without regard to case."""
    return table[match_name(argument, name, table)]


def finite_number(argument: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ShapedensError(f"{argument} must be a finite number; got {value!r}.")
    return float(value)


def positive_number(argument: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ShapedensError(f"{argument} must be a positive, finite number; got {value!r}.")
    return float(value)


def whole_number(argument: str, value: object, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not lowest <= int(value) <= highest:
        raise ShapedensError(f"{argument} must be a whole number from {lowest:,} to {highest:,}; got {value!r}.")
    return int(value)


def finite_vector(argument: str, value: ArrayLike, length: int | None = None) -> Floats:
    """A copy of `value` as float64."""
    vector = np.asarray(value)
    if vector.dtype.kind not in "iuf" or vector.ndim != 1 or not len(vector):
        raise ShapedensError(f"{argument} must be a vector of numbers; got {vector.dtype} of shape {vector.shape}.")
    if length is not None and len(vector) != length:
        raise ShapedensError(f"{argument} must have {length} values; got {len(vector)}.")
    if not np.isfinite(vector).all():
        raise ShapedensError(f"{argument} must be finite; got {np.sum(~np.isfinite(vector))} values that are not.")
    return vector.astype(np.float64)


def as_generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ShapedensError(f"rng must be None, a whole number from 0 or a numpy Generator; got {rng!r}.") from None
