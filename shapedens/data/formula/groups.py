"""Splitting rows into groups, by the levels of one or more factors."""

from collections.abc import Hashable
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shapedens.base.arrays import Ints
from shapedens.base.errors import AGAINST_A_MEASUREMENT, ShapedensError

MAX_GROUPS = 20_000


class Grouping(NamedTuple):
    names: tuple[str, ...]
    rows: dict[Hashable, Ints]  # in the factors' order; a key is a scalar for one factor, a tuple for several
    n_unassigned: int  # rows where a factor is missing
    unused: list[tuple[str, Any]]  # a factor's name, and a category of it that has no rows


def split_rows(factors: list[tuple[str, pd.Series]], n_rows: int) -> Grouping:
    names, codes, levels = zip(*((name, *_levels(name, column, n_rows)) for name, column in factors), strict=True)
    members = pd.Series(codes[0]).groupby([pd.arrays.IntegerArray(code, code < 0) for code in codes])
    if members.ngroups > MAX_GROUPS:
        raise ShapedensError(
            f"A formula may make at most {MAX_GROUPS:,} groups; got {members.ngroups:,}. {AGAINST_A_MEASUREMENT}"
        )
    keyed = ((tuple(map(getitem, levels, np.atleast_1d(code))), rows) for code, rows in sorted(members.indices.items()))
    rows: Any = {key if len(key) > 1 else key[0]: positions for key, positions in keyed}
    absent = (np.setdiff1d(np.arange(len(own)), code) for own, code in zip(levels, codes, strict=True))
    unused = [(name, own[k]) for name, own, places in zip(names, levels, absent, strict=True) for k in places]
    return Grouping(names, rows, n_rows - sum(map(len, rows.values())), unused)


def _levels(name: str, column: pd.Series, n_rows: int) -> tuple[Ints, list[Any]]:
    """A code for each row, −1 where it is missing, and the level that each code stands for."""
    if len(column) != n_rows:
        raise ShapedensError(f"Column {name!r} must have {n_rows:,} rows like the rest; got {len(column):,}.")
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        factor = pd.Categorical(column)
    except TypeError as error:
        raise ShapedensError(f"Column {name!r} cannot define groups: {error}.") from None
    levels = [level if declared else _as_written(level) for level in factor.categories.tolist()]
    fractions = [level for level in levels if isinstance(level, float) and not level.is_integer()]
    if fractions and not declared:
        term = name if name.replace(".", "_").isidentifier() or name.endswith(")") else f'Q("{name}")'
        raise ShapedensError(
            f"Column {name!r} defines groups, but holds numbers that are not whole, such as "
            f"{fractions[0]:g}. Cut it into ranges with pd.qcut({term}, 4), or write C({term}) "
            f"for a group per value. {AGAINST_A_MEASUREMENT}"
        )
    if not fractions:  # a missing value turns a column of integers into floats
        levels = [int(level) if isinstance(level, float) and abs(level) < 2**53 else level for level in levels]
    return factor.codes.astype(np.int64), levels


def _as_written(level: Any) -> Any:
    """A file's column of 1, 2 and >2 is read as intervals. As groups, they get those names back."""
    if not isinstance(level, pd.Interval) or level.closed != "both" or 0 < level.length < np.inf:
        return level
    return f"<{level.right:g}" if level.left == -np.inf else f"{'>' if level.length else ''}{level.left:g}"
