"""The rows of a regression: a predictor and a response."""

from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.data.checks import MAX_MAGNITUDE
from shapedens.data.columns import as_numbers, listed
from shapedens.data.intervals import as_intervals
from shapedens.data.rows import Rows, gather, named_columns
from shapedens.data.sample import Sample


class PairedRows(Rows):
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


def two_columns(data: Any, **given: Any) -> list[tuple[str, Any]]:
    columns = named_columns(data, given.values())
    if len(columns) != 2:
        raise ShapedensError(
            "A regression needs a formula such as formula='y ~ x', unless the data are just x and y; got the columns "
            f"{listed(name for name, _ in columns)}."
        )
    return columns
