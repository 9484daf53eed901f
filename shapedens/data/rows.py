"""The one door for data: whatever users pass becomes a Sample that every estimator can rely on."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Ints, Mask
from shapedens.base.errors import ShapedensError, TooLittleData
from shapedens.data.columns import (
    as_array,
    as_numbers,
    beside,
    collected,
    column_keys,
    find_key,
    heading,
    index_of,
    listed,
)
from shapedens.data.intervals import Intervals, as_intervals, refuse_rows, stand_ins
from shapedens.data.observations import UNNAMED, Observations, Origin
from shapedens.data.recording.recording import Recording
from shapedens.data.recording.whole_numbers import are_counts
from shapedens.data.sample import Sample

MAX_ROWS = 10_000_000
MAX_COUNT = 1e15  # sums stay exact
MAX_MAGNITUDE = 1e150  # squares stay finite
_ROUNDING = 4 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Rows:
    """Every row of the input as numbers, with its weight as given, before any is dropped or assigned to a group."""

    every: Observations
    atoms: tuple[float, ...] | None = None
    discrete: bool = False  # decided for the whole column, so that its groups agree

    def __len__(self) -> int:
        return len(self.every)

    def sample(self, chosen: Ints | None = None) -> Sample:
        """The usable ones among the `chosen` rows, or among all."""
        every = self.every
        chosen = np.arange(len(every)) if chosen is None else chosen
        missing = np.isnan(every.values[chosen].reshape(len(chosen), len(every.names)).min(axis=1))
        weightless = np.zeros(len(chosen), dtype=bool)
        factors = [column for column in (every.weights, every.counts) if column is not None]
        for column in factors:
            missing |= np.isnan(column[chosen])
            weightless |= column[chosen] == 0
        weightless &= ~missing
        used = chosen[~(missing | weightless)]
        counts = np.ones(len(chosen)) if every.counts is None else np.nan_to_num(every.counts[chosen], nan=1)
        is_whole = every.counts is None and every.weights is not None and not (every.weights[used] % 1).any()
        origin = Origin(every.origin.index, int(counts[missing].sum()), int(counts[weightless].sum()), is_whole)
        masses = math.prod(column[used] / column[used].max(initial=0) for column in factors) if factors else None
        positions = None if len(used) == len(every) else used
        columns: dict[str, Any] = every.columns(used) | {"weights": masses, "positions": positions}
        rows, limits = replace(every, **columns, origin=origin).tidied(), ANYWHERE
        if not rows.is_exact:
            low, high = rows.ends
            if np.where(np.isinf(low), high > 0, low >= 0).all():
                limits = 0.0, np.inf  # times and amounts: what lies below a limit is not negative either
                if (high == 0).any():  # nor is it 0, where zeros are recorded as such
                    rows = replace(rows, low=low.clip(0))
        sample = Sample(Recording(rows, self.atoms, limits, self.discrete))
        self.check(sample)
        return sample

    def check(self, sample: Sample) -> None:
        if not sample.rows.is_exact:
            _check_overlap(sample)
        _check_spread(sample)


def as_sample(data: Any, **given: Any) -> Sample:
    """Check an array, Series or frame, and drop the rows that are missing or have no weight. See `gather`."""
    if all(value is None for value in given.values()):
        if type(data) is np.ndarray and data.dtype == np.float64 and data.ndim == 1 and 1 < len(data) <= MAX_ROWS:
            # A short cut for clean arrays, which come in loops. A NaN is both extremes, and fails.
            low, high = data.item(data.argmin()), data.item(data.argmax())
            if _varies(low, high) and _in_range(low, high):
                return Sample(Recording(Observations(data.copy()), given_discrete=None))
        if isinstance(data, Sample):
            return data
    data = collected(data)
    return gather(data, named_columns(data, [given.get(name) for name in COMPANIONS]), **given).sample()


def gather(data: Any, columns: list[tuple[str, Any]], atoms: Any = None, discrete: Any = None, **given: Any) -> Rows:
    """Convert the named response `columns` of `data`, and line the `COMPANIONS` that are given up with them."""
    index = data.index if isinstance(data, Intervals) else index_of(data)
    ends = [as_intervals(column, _subject(name)) for name, column in columns]
    if len(columns) > 1 and ((atoms is not None and as_atoms(atoms)) or any(end is not None for end in ends)):
        raise ShapedensError(
            f"Atoms, censored values and brackets take one column; got {listed(n for n, _ in columns)}."
        )
    numbers = [
        as_numbers(column, _subject(name)) if end is None else _stand_ins(end, name, index)
        for (name, column), end in zip(columns, ends, strict=True)
    ]
    n_rows = len(numbers[0])
    if any(column.shape != (n_rows,) for column in numbers):
        raise ShapedensError(f"Columns must be of one length; got shapes {[c.shape for c in numbers]}.")
    if n_rows > MAX_ROWS:
        raise ShapedensError(f"The data may have at most {MAX_ROWS:,} rows; got {n_rows:,}. Fit a subsample.")
    read = {
        name: COMPANIONS[name](beside(data, given[name], name, n_rows), index)
        for name in given
        if given[name] is not None
    }
    weights = read.get("weights")
    for (name, _), column in zip(columns, numbers, strict=True):
        infinite = int(np.sum(np.isinf(column if weights is None else column[weights > 0])))
        if infinite:
            raise ShapedensError(
                f"{_subject(name)} must be finite; got {infinite:,} infinite value{'s' * (infinite > 1)}. "
                "Remove such rows, or mark them as missing."
            )
    every = Observations(
        numbers[0] if len(numbers) == 1 else np.column_stack(numbers),
        low=None if ends[0] is None else ends[0].low,
        high=None if ends[0] is None else ends[0].high,
        **read,
        names=tuple(name for name, _ in columns),
        origin=Origin(None if index is None else index.copy(deep=True)),
    )
    return Rows(every, None if atoms is None else _atoms(atoms, numbers[0]), _is_discrete(every, discrete))


def named_columns(data: Any, companions: Iterable[Any]) -> list[tuple[str, Any]]:
    """Every column of `data` with its name, but for those that `companions` name."""
    if isinstance(data, str | bytes | os.PathLike) or data is None:
        raise ShapedensError(
            f"data must be an array, a Series or a table; got {data!r}. "
            "Read a file with shapedens.read_table, and pass a formula as formula=."
        )
    if as_intervals(data, "data") is not None:
        return [(str(getattr(data, "name", None) or UNNAMED[0]), data)]
    keys = column_keys(data)
    if keys is not None:
        taken = [find_key(name, keys) for name in companions if isinstance(name, str)]
        columns = [(str(key), data[find_key(str(key), keys)]) for key in keys if key not in taken]
        if len(columns) == 1:
            columns = [(heading(columns[0][0], data), columns[0][1])]
    else:
        array = data if isinstance(data, np.ma.MaskedArray) else as_array(data, "data")
        if array.ndim > 2 or (array.ndim == 2 and array.shape[1] > max(len(array), 3)):
            raise ShapedensError(f"data must have shape (n,) or (n, d), a row for each point; got {array.shape}.")
        if array.ndim == 2 and array.shape[1] != 1:
            columns = [(f"x{j + 1}", column) for j, column in enumerate(array.T)]
        else:
            name = getattr(data, "name", None)
            keeps_types = array.ndim == 1 and hasattr(data, "__len__")
            columns = [(UNNAMED[0] if name in (None, "") else str(name), data if keeps_types else array.ravel())]
    if not columns:
        raise ShapedensError("The data have no columns, and so no values to fit.")
    return columns


def _subject(name: str) -> str:
    return f"Column {name!r}"


def _stand_ins(intervals: Intervals, name: str, index: Any) -> Floats:
    low, high = intervals.low, intervals.high
    refuse_rows(low > high, index, f"{_subject(name)} must have each low end at or below its high end", low, high)
    return stand_ins(low, high)


def _weights(column: Any, index: Any) -> Floats:
    weights = as_numbers(column, "weights", booleans=True).ravel()
    refuse_rows((weights < 0) | np.isinf(weights), index, "weights must be finite and not negative", weights)
    return weights


def _counts(column: Any, index: Any) -> Floats:
    counts = as_numbers(column, "counts", booleans=True).ravel()
    rule = f"counts must be whole numbers from 0 to {MAX_COUNT:g} (shares go in weights)"
    refuse_rows((counts < 0) | (counts > MAX_COUNT) | (counts > np.floor(counts)), index, rule, counts)
    return counts


def as_atoms(atoms: Any) -> list[float]:
    return as_numbers(sorted(atoms) if isinstance(atoms, set | frozenset) else atoms, "atoms").ravel().tolist()


def _atoms(atoms: Any, values: Floats) -> tuple[float, ...]:
    """The recorded value that each given atom means, which single precision may have changed a little."""
    found = []
    for place in as_atoms(atoms):
        nearest = values[np.nan_to_num(np.abs(values - place), nan=np.inf).argmin()] if len(values) else np.nan
        if not abs(nearest - place) <= 1e-7 * abs(place):
            raise ShapedensError(f"atoms must be values that occur in the data; got {place:.12g}, which does not.")
        found.append(float(nearest))
    return tuple(found)


def _check_overlap(sample: Sample) -> None:
    """Refuse intervals that all share a stretch, since the likeliest distribution is then anything within it."""
    low, high = sample.rows.ends
    if low.max() < high.min() or (low.max() == high.min() and (low == high)[low == low.max()].all()):
        labels = sample.rows.labels()
        kind = "right" if np.isinf(high).all() else "left" if np.isinf(low).all() else None
        cause = f"no event: every value is {kind}-censored" if kind else "nothing but intervals that all overlap"
        raise TooLittleData(
            f"{_subject(sample.name)} has {cause}, from row {labels[0]} to row {labels[-1]}. "
            "A density needs at least 2 values that are known to differ."
        )


def _mask(column: Any, index: Any) -> Mask:
    flags = as_numbers(column, "movable", booleans=True).ravel()
    wrong = flags[(flags != 0) & (flags != 1)]
    if len(wrong):
        raise ShapedensError(f"movable must be True or False for each row; got {wrong[0]:g}.")
    return flags == 1


# The columns of `Observations` that a user passes beside the data, and how each is read.
COMPANIONS: dict[str, Callable[[Any, Any], Any]] = {"weights": _weights, "counts": _counts, "movable": _mask}


def _is_discrete(rows: Observations, given: Any) -> bool:
    if given is not None and not isinstance(given, bool | np.bool_):
        raise ShapedensError(f"discrete must be True, False or None; got {given!r}.")
    is_plain = rows.values.ndim == 1 and not np.less(*rows.ends).any()
    if given is None:
        return is_plain and are_counts(rows.values, rows.counts)
    if given and not is_plain:
        raise ShapedensError("discrete=True takes one column of exact values, with no censoring or brackets.")
    if given:
        rule = f"With discrete=True, {rows.names[0]!r} must hold whole numbers"
        refuse_rows(rows.values % 1 > 0, rows.origin.index, rule, rows.values)
    return bool(given)


def _varies(low: float, high: float) -> bool:
    return high - low > _ROUNDING * max(-low, high)


def _in_range(low: float, high: float) -> bool:
    return max(-low, high) <= MAX_MAGNITUDE and high - low >= 1 / MAX_MAGNITUDE


def _rests_on_one_value(column: Floats, weights: Floats) -> bool:
    return bool(weights[column != column[weights.argmax()]].sum() < 1e-9 * len(weights))


def _check_spread(sample: Sample) -> None:
    values, weights = sample.rows.values, sample.rows.weights
    if len(values) < 2:
        losses = [(sample.rows.origin.n_missing, "missing"), (sample.rows.origin.n_weightless, "with weight 0")]
        dropped = " and ".join(f"{count:,} {why}" for count, why in losses if count)
        raise TooLittleData(
            "A density needs at least 2 distinct values; got "
            f"{'only one value' if len(values) else 'no values'} of "
            f"{listed(sample.names)}{f' after dropping {dropped}' if dropped else ''}."
        )
    for name, column in zip(sample.names, values.reshape(len(values), -1).T, strict=True):
        low, high = float(column.min()), float(column.max())
        if not sample.rows.is_exact:
            ends = np.concatenate(sample.rows.ends)
            low, high = float(ends[np.isfinite(ends)].min()), float(ends[np.isfinite(ends)].max())
            if not _varies(low, high):
                raise TooLittleData(
                    f"{_subject(name)} says only how many values lie on each side of {low:.12g}, and so nothing of "
                    "their spread. A density needs at least 2 distinct values or limits."
                )
        if not _varies(low, high):
            raise TooLittleData(
                f"{_subject(name)} is constant: all {sample.nobs:,} values are {low:.12g}. "
                "A density needs at least 2 distinct values."
            )
        if not _in_range(low, high):
            raise ShapedensError(
                f"{_subject(name)} must lie within ±{MAX_MAGNITUDE:g} and span at least "
                f"{1 / MAX_MAGNITUDE:g}; got {low:g} to {high:g}. Change its units."
            )
        if weights is not None and sample.rows.counts is None and _rests_on_one_value(column, weights):
            raise TooLittleData(
                f"weights put all but a billionth of their sum on one value of {name!r}. "
                "A density needs at least 2 distinct values."
            )
    if values.ndim > 1:
        _check_rank(values, sample.names)


def _check_rank(values: Floats, names: tuple[str, ...]) -> None:
    dim = values.shape[1]
    spread = np.ptp(values, axis=0)
    singular = np.linalg.svd((values - values.mean(axis=0)) / spread, compute_uv=False)
    noise = _ROUNDING * math.sqrt(len(values)) * np.max(np.abs(values).max(axis=0) / spread)
    if len(values) <= dim or singular[-1] <= max(1e-12 * singular[0], noise):
        distinct = len(np.unique(values, axis=0))
        cause = f"with only {distinct} distinct points" if distinct <= dim else "as one follows from the rest"
        raise TooLittleData(
            f"Columns {listed(names)} are collinear, {cause}. A density in {dim} dimensions needs at least "
            f"{dim + 1} distinct points that do not lie on one {'line' if dim == 2 else 'plane'}."
        )
