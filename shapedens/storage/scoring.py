"""Scoring the rows of a new table, each under its own group's record."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shapedens.base.arrays import Ints
from shapedens.base.display import group_label
from shapedens.base.errors import ShapedensError
from shapedens.data.columns import collected, column_keys, find_key, heading, listed, matching_keys
from shapedens.data.formula.groups import split_rows
from shapedens.data.formula.sides import Variables, evaluate_formula, evaluate_regression
from shapedens.data.rows import named_columns
from shapedens.storage.records import Columns, Kept, Record

_STAND_IN = re.compile(r"x\d*")  # the name of a column that had none


def score(kept: Kept, table: Any) -> pd.DataFrame:
    """Under the table's index. A row that is missing, or whose group has no record, is NaN."""
    table, first = collected(table), kept.records[0]
    if kept.formula is None:
        variables = Variables(_columns(table, first.names), [])
    else:
        evaluate = evaluate_regression if first.has_predictor else evaluate_formula
        variables = evaluate(kept.formula, table, None, bool(kept.factors), kept.learnt)
    rows = first.rows_of(table, variables.responses)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        names = first.scores(replace(rows, **rows.columns(np.arange(0))))
        scores = {name: np.full(len(rows), np.nan) for name in names}
        for record, members in _groups(kept, variables, len(rows)):
            for name, column in record.scores(replace(rows, **rows.columns(members))).items():
                scores[name][members] = column
    return pd.DataFrame(scores, index=rows.labels())


def _columns(table: Any, names: tuple[str, ...]) -> Columns:
    """By name. Order decides only if the result or the table has no names."""
    keys = column_keys(table)
    if keys is not None and (all(matching_keys(n, keys) for n in names) or not all(map(_STAND_IN.fullmatch, names))):
        headed = {heading(key, table): key for key in keys}
        return [(name, table[headed[name] if name in headed else find_key(name, keys)]) for name in names]
    if len(columns := named_columns(table, ())) != len(names):
        raise ShapedensError(
            f"The result is of columns that had no names. Call the new ones {listed(names)}, or give just those; "
            f"got {listed(name for name, _ in columns)}."
        )
    return columns


def _groups(kept: Kept, variables: Variables, count: int) -> Iterator[tuple[Record, Ints]]:
    """Groups are matched as they are written, since a file does not say that its 5 was once text."""
    if not kept.factors:
        yield kept.records[0], np.arange(count)
        return
    by_key = dict(zip(kept.keys, kept.records, strict=True))
    by_label = {group_label(key): record for key, record in by_key.items()}
    for key, members in split_rows(variables.factors, count).rows.items():
        if record := by_key.get(key) or by_label.get(group_label(key)):
            yield record, members
