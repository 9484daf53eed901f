"""A joint density that knows its columns' names, and so can take a table with them in any order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats, ScalarOrArray
from shapedens.base.errors import ShapedensError
from shapedens.densities.base import Density
from shapedens.densities.joint_cells import JointCells


def labelled(density: Density, names: tuple[str, ...]) -> Density:
    return Labelled(density, names) if len(names) > 1 else density


def by_name(places: Any, names: tuple[str, ...]) -> Any:
    """A table's columns, or a row's entries, in the order of `names`.

    Order decides only where no label is among the names, as when the fit or the places came from an array.
    """
    labels = places.columns if hasattr(places, "columns") else places.keys() if hasattr(places, "keys") else ()
    found = {str(label): label for label in labels}
    missing = [name for name in names if name not in found]
    if len(missing) == len(names):
        return places
    if missing:
        raise ShapedensError(f"The places need a column {missing[0]!r}; got {', '.join(map(repr, found))}.")
    return np.stack([np.asarray(places[found[name]]) for name in names], axis=-1)


class Labelled(Density):
    def __init__(self, unlabelled: Density, names: tuple[str, ...]) -> None:
        self.unlabelled, self.names, self.dim = unlabelled, names, unlabelled.dim

    @property
    def modes(self) -> Floats:
        return self.unlabelled.modes

    def cells(self, size: int = 2**16) -> JointCells:
        return self.unlabelled.cells(size)

    def _pdf(self, t: Floats) -> Floats:
        return self.unlabelled.pdf(t)

    def _logpdf(self, t: Floats) -> Floats:
        return self.unlabelled.logpdf(t)

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return self.unlabelled.rvs(count, rng)

    def _evaluate(self, function: Callable[[Floats], Floats], t: Any, at_low: float, at_high: float) -> ScalarOrArray:
        return super()._evaluate(function, by_name(t, self.names), at_low, at_high)
