"""The rows of a regression: a predictor and a response."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.data.checks import MAX_MAGNITUDE
from shapedens.data.columns import as_numbers, listed
from shapedens.data.intervals import as_intervals
from shapedens.data.rows import Rows, gather, named_columns
from shapedens.data.sample import Sample


class PairedRows(Rows):
    """What kind of response they have is decided for the whole column, so that its groups agree."""

    @cached_property
    def is_share(self) -> bool:
        """Whether the response is 0 or 1, or lies between them and has weights."""
        y = self.every.values[:, 1]
        return not ((y < 0) | (y > 1)).any() and (self.every.weights is not None or not (y % 1 > 0).any())

    @cached_property
    def _is_binomial(self) -> bool:
        """A share of whole trials gives whole successes, as nearly as two decimals allow."""
        y, weights = self.every.values[:, 1], self.every.weights
        if weights is None or not self.is_share or not (y % 1 > 0).any():
            return self.is_share
        return not ((weights % 1 > 0) | (np.abs(y * weights - np.rint(y * weights)) > 0.00501 * weights)).any()

    def trials(self, sample: Sample) -> Floats | None:
        """For each row of one of its samples, if the response is binomial. Other weights count by Kish's size."""
        if not self._is_binomial:
            return None
        weights, used = self.every.weights, sample.rows.positions
        if weights is None:
            return np.ones(len(sample))
        weights = weights if used is None else weights[used]
        return weights / weights.sum() * sample.design.size if (weights % 1).any() else weights

    def checked(self, sample: Sample) -> Sample:
        """Unlike a joint density, a curve may be level or straight."""
        if abs(sample.rows.values).max(initial=0) > MAX_MAGNITUDE:
            raise ShapedensError(
                f"Columns {listed(sample.names)} must lie within ±{MAX_MAGNITUDE:g}. Change their units."
            )
        return sample


def gather_pairs(data: Any, columns: list[tuple[str, Any]], **given: Any) -> PairedRows:
    """`columns` are the predictor and then the response, which may be True or False."""
    for name, column in columns:
        if as_intervals(column, f"Column {name!r}") is not None:
            raise ShapedensError(f"A regression takes exact values; column {name!r} is censored or in brackets.")
    predictor, (name, response) = columns
    numbers = as_numbers(response, f"Column {name!r}", booleans=True)
    return PairedRows(gather(data, [predictor, (name, numbers)], **given).every)


def gather_responses(data: Any, columns: list[tuple[str, Any]], **given: Any) -> Rows:
    """The response, which may be censored, with the predictor as a column beside it."""
    (name, predictor), response = columns
    if as_intervals(predictor, f"Column {name!r}") is not None:
        raise ShapedensError(f"The predictor must be exact; column {name!r} is censored or in brackets.")
    places = gather(data, [(name, predictor)], discrete=False).every.values
    rows = gather(data, [response], discrete=False, **given)
    if len(places) != len(rows) or np.nanmax(np.abs(places), initial=0) > MAX_MAGNITUDE:
        raise ShapedensError(f"Column {name!r} must have {len(rows):,} values, within ±{MAX_MAGNITUDE:g}.")
    return replace(rows, every=replace(rows.every, predictor=places))


def two_columns(data: Any, **given: Any) -> list[tuple[str, Any]]:
    columns = named_columns(data, given.values())
    if len(columns) != 2:
        raise ShapedensError(
            "A regression needs a formula such as formula='y ~ x', unless the data are just x and y; got the columns "
            f"{listed(name for name, _ in columns)}."
        )
    return columns
