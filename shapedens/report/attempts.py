"""One analysis of several fits. Where it fails, the report goes on with the rest and says so."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from shapedens.base.errors import ShapedensError
from shapedens.base.progress import progress_bar

T = TypeVar("T")


class Attempts(dict[int, T]):
    """The result of `work` under each fit's position. A fit for which it failed is in `errors` instead."""

    def __init__(self, label: str, work: Callable[[Any], T], fits: Mapping[int, object]) -> None:
        self.errors: dict[int, ShapedensError] = {}
        with progress_bar(len(fits), label) as bar:
            for position, fit in fits.items():
                try:
                    self[position] = work(fit)
                except ShapedensError as error:
                    self.errors[position] = error
                bar.update(1)
