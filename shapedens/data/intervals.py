"""A column whose values are known only to lie in intervals: censored values and brackets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Mask
from shapedens.base.errors import ShapedensError, match_name
from shapedens.data.columns import as_numbers, index_of

_OF_POSITIVES = (np.log, np.log2, np.log10, np.sqrt)
_MONOTONE = (*_OF_POSITIVES, np.log1p, np.exp, np.cbrt, np.arcsinh, np.negative, np.add, np.subtract, np.multiply)


@dataclass(frozen=True, eq=False)
class Intervals(NDArrayOperatorsMixin):
    """Each value lies above `low` and at or below `high`.

    Equal ends are an exact value, an infinite end is open, and NaN at either end is a missing value. Logarithms,
    roots and changes of units apply to both ends.
    """

    low: Floats
    high: Floats
    index: Any = None  # the rows' labels, if they have any
    name: str | None = None
    entry: Floats | None = None  # each row was seen only because its value lies above this

    def __len__(self) -> int:
        return len(self.low)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Intervals:
        monotone = ufunc in _MONOTONE or (ufunc is np.divide and inputs[0] is self)
        if not monotone or method != "__call__" or options or sum(isinstance(x, Intervals) for x in inputs) > 1:
            raise ShapedensError(
                f"Censored values and brackets take only logarithms, roots and changes of units; got {ufunc.__name__}."
            )
        floor = 0.0 if ufunc in _OF_POSITIVES else -1.0 if ufunc is np.log1p else -np.inf
        ends = np.where(self.low == -np.inf, floor, self.low), self.high
        with np.errstate(divide="ignore"):
            low, high = (ufunc(*(end if x is self else np.asarray(x) for x in inputs)) for end in ends)
        if self.entry is None:
            return Intervals(np.minimum(low, high), np.maximum(low, high), self.index)
        with np.errstate(divide="ignore"):
            entry = ufunc(*(self.entry if x is self else np.asarray(x) for x in inputs))
        if (entry > low).any():
            raise ShapedensError("Times with delayed entry cannot be reversed.")
        return Intervals(low, high, self.index, entry=entry)


def as_intervals(column: Any, what: str) -> Intervals | None:
    """The column as intervals, if it holds any `pandas.Interval`; numbers among them are exact."""
    if isinstance(column, Intervals):
        return column
    if getattr(getattr(column, "dtype", None), "kind", "O") != "O" or not hasattr(column, "__len__"):
        return None
    if getattr(column, "ndim", 1) != 1 or not _holds_intervals(column):
        return None
    import pandas as pd

    series = pd.Series(column)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = pd.Series(series.cat.categories.array.take(series.cat.codes, allow_fill=True))
    if isinstance(series.dtype, pd.IntervalDtype):
        ends = [series.array.left, series.array.right]
    else:
        ends = [[getattr(cell, side, cell) for cell in series] for side in ("left", "right")]
    return Intervals(as_numbers(ends[0], what), as_numbers(ends[1], what), index_of(column))


def _holds_intervals(column: Any) -> bool:
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "name", "") == "interval":
        return True
    return any(kind.__name__ == "Interval" for kind in set(map(type, getattr(dtype, "categories", column))))


def Surv(time: ArrayLike, time2: ArrayLike | None = None, event: Any = None, type: str = "right") -> Intervals:
    """Censored values or brackets, written as in R's `survival`. Pass the result as data, or use it in a formula.

    Parameters
    ----------
    time : array_like
        The values, the low ends for `type="interval2"`, or the entries in `Surv(entry, exit, event)`.
    time2 : array_like, optional
        The high ends for `type="interval2"`, or the exits. A row with delayed entry was seen only because its value
        lies above its entry, as a loss does above a deductible. In `Surv(time, event)` it is the event.
    event : array_like, optional
        Whether each value was observed rather than censored: 1/0, 2/1 or True/False. Left out, every value was.
    type : {"right", "left", "interval2"}
        A censored value lies above `time` ("right") or at or below it ("left"). With "interval2", a missing or
        infinite end is open, and equal ends are exact.

    Returns
    -------
    Intervals
        The `low` and `high` end of each row.

    Examples
    --------
    >>> sd.Surv([5, 8, 12], [1, 0, 1]).high
    array([ 5., inf, 12.])
    >>> sd.Surv([None, 10, 20], [10, 20, None], type="interval2").low
    array([-inf,  10.,  20.])
    """
    if isinstance(event, str):  # as in Surv(value, detected, "left")
        event, type = None, event
    kind = match_name("Surv: type", type, ("right", "left", "interval2", "counting"))
    if time2 is not None and event is not None:
        return _with_entry(time, Surv(time2, event), kind)
    if kind == "counting":
        raise ShapedensError("Surv(entry, exit, event, type='counting') needs all three columns.")
    event = time2 if event is None else event
    times, index = as_numbers(time, "Surv: time"), index_of(time)
    if event is None and kind == "interval2":
        raise ShapedensError("Surv(low, high, type='interval2') needs the high ends.")
    second = np.ones(times.shape) if event is None else as_numbers(event, "Surv: event", booleans=kind != "interval2")
    _check_paired(event, second, times, index)
    name = getattr(time, "name", None)
    if kind == "interval2":
        low, high = np.where(np.isnan(times), -np.inf, times), np.where(np.isnan(second), np.inf, second)
        return Intervals(low, high, index, name)
    coded = second - (np.any(second == 2) and not np.any(second == 0))
    rule = "Surv: event must be 0/1, 1/2 or True/False (for brackets, give type='interval2')"
    refuse_rows((coded != 0) & (coded != 1) & ~np.isnan(coded), index, rule, second)
    times = np.where(np.isnan(coded), np.nan, times)
    if kind == "right":
        return Intervals(times, np.where(coded == 0, np.inf, times), index, name)
    return Intervals(np.where(coded == 0, -np.inf, times), times, index, name)


def _with_entry(column: ArrayLike, exits: Intervals, kind: str) -> Intervals:
    if kind not in ("right", "counting"):
        raise ShapedensError(f"Surv(entry, exit, event) takes right censoring only; got type={kind!r}.")
    entry = as_numbers(column, "Surv: entry")
    _check_paired(column, entry, exits.low, exits.index)
    refuse_rows(entry > exits.low, exits.index, "Surv: an exit must not come before its entry", entry, exits.low)
    low, high = (np.where(np.isnan(entry), np.nan, end) for end in (exits.low, exits.high))
    return Intervals(low, high, exits.index, exits.name, entry)


def _check_paired(column: Any, numbers: Floats, others: Floats, index: Any) -> None:
    if others.ndim != 1 or numbers.shape != others.shape:
        raise ShapedensError(f"Surv takes columns of one length; got shapes {others.shape} and {numbers.shape}.")
    if index is not None and index_of(column) is not None and not index.equals(index_of(column)):
        raise ShapedensError("Surv got Series whose indexes differ. To pair them by position, pass .to_numpy().")


def stand_ins(low: Floats, high: Floats) -> Floats:
    """A number for each interval: its middle, or its limit if it is open. NaN if it is missing or says nothing."""
    with np.errstate(invalid="ignore"):
        low, high = np.where(low == -np.inf, high, low), np.where(high == np.inf, low, high)
        return low / 2 + high / 2


def refuse_rows(wrong: Mask, index: Any, rule: str, *columns: Floats) -> None:
    """Raise if any row is `wrong`, naming the first by its label or else its position, with what it holds."""
    if wrong.any():
        first, others = int(wrong.argmax()), int(wrong.sum()) - 1
        place = "line" if getattr(index, "name", None) == "Line" else "row"
        raise ShapedensError(
            f"{rule}; got {' and '.join(f'{column[first]:.12g}' for column in columns)} in {place} "
            f"{first if index is None else index[first]}{f' (and {others:,} more like it)' if others else ''}."
        )
