"""Splitting rows into the cells of one or more factors."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shapedens.base.arrays import Ints
from shapedens.base.errors import ShapedensError

MAX_GROUPS = 20_000


@dataclass(frozen=True, eq=False)
class Cells:
    names: tuple[str, ...]
    rows: dict[Hashable, Ints]  # in the factors' order; a key is a scalar for one factor, a tuple for several
    n_unassigned: int  # rows where a factor is missing
    unused: list[tuple[str, Any]]  # a factor's name, and a category of it that has no rows


def split_rows(factors: list[tuple[str, pd.Series]], n_rows: int) -> Cells:
    for name, column in factors:
        if len(column) != n_rows:
            raise ShapedensError(f"Column {name!r} must have {n_rows:,} rows like the rest; got {len(column):,}.")
    coded = [_levels(name, column) for name, column in factors]
    codes = np.array([codes for codes, _ in coded])
    assigned = np.flatnonzero((codes >= 0).all(axis=0))
    order = assigned[np.lexsort(codes[::-1, assigned])]
    starts = np.flatnonzero(np.diff(codes[:, order], prepend=-1).any(axis=0))
    if len(starts) > MAX_GROUPS:
        raise ShapedensError(f"A formula may make at most {MAX_GROUPS:,} groups; got {len(starts):,}.")
    rows: dict[Hashable, Ints] = {}
    for start, members in zip(starts, np.split(order, starts[1:]), strict=False):
        key = tuple(levels[code[order[start]]] for code, levels in coded)
        rows[key if len(key) > 1 else key[0]] = members
    unused = [
        (name, levels[position])
        for (name, _), (code, levels) in zip(factors, coded, strict=True)
        for position in np.setdiff1d(np.arange(len(levels)), code)
    ]
    return Cells(tuple(name for name, _ in factors), rows, n_rows - len(assigned), unused)


def _levels(name: str, column: pd.Series) -> tuple[Ints, list[Any]]:
    """A code for each row, −1 where it is missing, and the level that each code stands for."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        factor = pd.Categorical(column)
    except TypeError as error:
        raise ShapedensError(f"Column {name!r} cannot define groups: {error}.") from None
    levels = [level if declared else _as_written(level) for level in factor.categories.tolist()]
    fractions = [level for level in levels if isinstance(level, float) and not level.is_integer()]
    if fractions and not declared:
        raise ShapedensError(
            f"Column {name!r} defines groups, but holds numbers that are not whole, such as "
            f"{fractions[0]:g}. Cut it into ranges with pd.qcut({_term(name)}, 4), or write C({_term(name)}) "
            "for a group per value. For a curve of the response against it, use fit_shape_regression."
        )
    if not fractions:  # a missing value turns a column of integers into floats
        levels = [int(level) if isinstance(level, float) and abs(level) < 2**53 else level for level in levels]
    return factor.codes.astype(np.int64), levels


def _as_written(level: Any) -> Any:
    """A file's column of 1, 2 and >2 is read as intervals. As groups, they get those names back."""
    if not isinstance(level, pd.Interval) or level.closed != "both" or 0 < level.length < np.inf:
        return level
    return f"<{level.right:g}" if level.left == -np.inf else f"{'>' if level.length else ''}{level.left:g}"


def _term(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() or name.endswith(")") else f'Q("{name}")'
