"""The one door for data: whatever users pass becomes a Sample that every estimator can rely on."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Ints, Range
from shapedens.base.errors import ShapedensError
from shapedens.data.censoring.entry import connected, entry_weights
from shapedens.data.checks import check_overlap, check_spread, column_title, in_range, varies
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
from shapedens.data.companions import COMPANIONS
from shapedens.data.intervals import Intervals, as_intervals, refuse_rows, stand_ins
from shapedens.data.observations import UNNAMED, Observations, Origin
from shapedens.data.recording.recording import Recording
from shapedens.data.recording.whole_numbers import are_counts
from shapedens.data.sample import Sample
from shapedens.data.sampling.clusters import Units

MAX_ROWS = 10_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Every row of the input as numbers, with its weight as given, before any is dropped or assigned to a group."""

    every: Observations
    atoms: tuple[float, ...] | None = None
    discrete: bool = False  # decided for the whole column, so that its groups agree

    def __len__(self) -> int:
        return len(self.every)

    def sample(self, chosen: Ints | None = None) -> Sample:
        return self.checked(self.unchecked(chosen))

    def unchecked(self, chosen: Ints | None = None) -> Sample:
        """The usable ones among the `chosen` rows, or among all, however few they are."""
        every = self.every if chosen is None else replace(self.every, **self.every.columns(chosen))
        missing = np.isnan(every.values.reshape(len(every), len(every.names)).T, order="C").any(axis=0)
        missing |= False if every.unit is None else every.unit < 0
        missing |= False if every.predictor is None else np.isnan(every.predictor)
        weightless = np.zeros(len(every), dtype=bool)
        for column in (every.weights, every.counts):
            if column is not None:
                missing |= np.isnan(column)
                weightless |= column == 0
        weightless &= ~missing
        used = ~(missing | weightless)
        if every.entry is not None:
            used &= every.entry < every.values
            used[used] = connected(every.entry[used], every.values[used])
        rows = every if used.all() else replace(every, **every.columns(used))
        counts = np.ones(len(every)) if every.counts is None else np.nan_to_num(every.counts, nan=1)
        origin = every.origin._replace(
            n_missing=int(counts[missing].sum()),
            n_weightless=int(counts[weightless].sum()),
            n_unlinked=int(counts[~(used | missing | weightless)].sum()),
            has_whole_weights=rows.counts is None and rows.weights is not None and not (rows.weights % 1).any(),
        )
        rows, limits = _with_limits(_with_masses(replace(rows, origin=origin)))
        return Sample(Recording(rows.tidied(), self.atoms, limits, self.discrete))

    def checked(self, sample: Sample) -> Sample:
        if not sample.rows.is_exact:
            check_overlap(sample)
        check_spread(sample)
        return sample


def _with_masses(rows: Observations) -> Observations:
    """With the weight of each row as a whole, in place of that of one of its observations."""
    masses = None
    for column in (rows.weights, rows.counts):
        if column is not None:
            masses = column / column.max(initial=0) * (1.0 if masses is None else masses)
    if rows.entry is None or not len(rows):
        return replace(rows, weights=masses)
    masses = np.ones(len(rows)) if masses is None else masses
    factors = entry_weights(rows.entry, rows.values, masses)
    return replace(rows, weights=masses * factors, entry_weights=factors)


def _with_limits(rows: Observations) -> tuple[Observations, Range]:
    """What may be censored is a time or an amount. If no end is negative, neither is what lies below a limit."""
    if rows.low is None or rows.high is None or not len(rows):
        return rows, ANYWHERE
    lower = -np.inf if rows.entry is None else float(rows.entry.min())
    if np.where(np.isinf(rows.low), rows.high > 0, rows.low >= 0).all():
        lower = max(lower, 0.0)
        if (rows.high == 0).any():  # nor is it 0, where zeros are recorded as such
            rows = replace(rows, low=rows.low.clip(0))
    return rows, (lower, np.inf)


def as_sample(data: Any, **given: Any) -> Sample:
    """Check an array, Series or frame, and drop the rows that are missing or have no weight. See `gather`."""
    if all(value is None for value in given.values()):
        if type(data) is np.ndarray and data.dtype == np.float64 and data.ndim == 1 and 1 < len(data) <= MAX_ROWS:
            # A short cut for clean arrays, which come in loops. A NaN is both extremes, and fails.
            low, high = data.item(data.argmin()), data.item(data.argmax())
            if varies(low, high) and in_range(low, high):
                return Sample(Recording(Observations(data.copy()), given_discrete=None))
        if isinstance(data, Sample):
            return data
    data = collected(data)
    return gather(data, named_columns(data, [given.get(name) for name in COMPANIONS]), **given).sample()


def gather(data: Any, columns: list[tuple[str, Any]], atoms: Any = None, discrete: Any = None, **given: Any) -> Rows:
    """Convert the named response `columns` of `data`, and line the `COMPANIONS` that are given up with them."""
    index = data.index if isinstance(data, Intervals) else index_of(data)
    ends = [as_intervals(column, column_title(name)) for name, column in columns]
    if len(columns) > 1 and ((atoms is not None and as_atoms(atoms)) or any(end is not None for end in ends)):
        raise ShapedensError(
            f"Atoms, censored values and brackets take one column; got {listed(n for n, _ in columns)}."
        )
    numbers = [
        as_numbers(column, column_title(name)) if end is None else _stand_ins(end, name, index)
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
    weights, cluster, strata, units = read.get("weights"), read.pop("cluster", None), read.pop("strata", None), None
    if cluster or strata:
        units, read["unit"] = Units.of(cluster, strata, read.get("counts"))
    if ends[0] is not None:
        read |= {"low": ends[0].low, "high": ends[0].high, "entry": ends[0].entry}
    for (name, _), column in zip(columns, numbers, strict=True):
        infinite = int(np.sum(np.isinf(column if weights is None else column[weights > 0])))
        if infinite:
            raise ShapedensError(
                f"{column_title(name)} must be finite; got {infinite:,} infinite value{'s' * (infinite > 1)}. "
                "Remove such rows, or mark them as missing."
            )
    every = Observations(
        numbers[0] if len(numbers) == 1 else np.column_stack(numbers),
        **read,
        names=tuple(name for name, _ in columns),
        origin=Origin(None if index is None else index.copy(deep=True), units, ends[0] is not None),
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


def _stand_ins(intervals: Intervals, name: str, index: Any) -> Floats:
    low, high = intervals.low, intervals.high
    refuse_rows(low > high, index, f"{column_title(name)} must have each low end at or below its high end", low, high)
    return stand_ins(low, high)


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


def _is_discrete(rows: Observations, given: Any) -> bool:
    if given is not None and not isinstance(given, bool | np.bool_):
        raise ShapedensError(f"discrete must be True, False or None; got {given!r}.")
    is_plain = rows.values.ndim == 1 and not np.less(*rows.ends).any()
    if given is None:
        return is_plain and rows.low is None and are_counts(rows.values, rows.counts)
    if given and not is_plain:
        raise ShapedensError("discrete=True takes one column of exact values, with no censoring or brackets.")
    if given:
        rule = f"With discrete=True, {rows.names[0]!r} must hold whole numbers"
        refuse_rows(rows.values > np.floor(rows.values), rows.origin.index, rule, rows.values)
    return bool(given)
