"""The coordinates in which solvers for one fixed bandwidth work."""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.densities.kernel import KernelDensity
from shapedens.solvers.shapes.requirements import WIDEST, Requirements
from shapedens.solvers.shapes.shape import MARGIN, Shape, SignChanges
from shapedens.spec.constraints.kernel import KernelConstraint


class StandardisedConstraint:
    """A constraint, applied to the KDE of some data.

    Solvers work in bandwidths from `origin`, in the direction that puts the longer tail on the right, so that a fit
    does not depend on the data's location, scale or orientation. A symmetric density is folded onto the half line.
    """

    def __init__(self, constraint: KernelConstraint, kde: KernelDensity, ascending: Floats) -> None:
        self.kde, self.bounds, lowest, highest = kde, kde.bounds, float(ascending[0]), float(ascending[-1])
        self.requirements = Requirements(constraint, (lowest, highest), kde.bandwidth, kde.ppf)
        self.symmetric = self.requirements.symmetric is not None
        count = len(ascending)
        self.origin = float(ascending[(count - 1) // 2] / 2 + ascending[count // 2] / 2)
        lean = (lowest - self.origin) + (highest - self.origin)
        if abs(lean) < 1e-6 * (highest - lowest):
            lean = float(np.average(kde.centers - self.origin, weights=kde.weights)) + 1e-6 * (highest - lowest)
        self.unit = kde.bandwidth if lean >= 0 else -kde.bandwidth
        if (highest - lowest) / kde.bandwidth > WIDEST or max(highest, -lowest) > 1e300:
            raise ShapedensError(
                f"The data may span at most 1e15 bandwidths; they run from {lowest:g} to {highest:g}, and the "
                f"bandwidth is {kde.bandwidth:g}."
            )
        if self.bounds[1] - self.bounds[0] < kde.bandwidth / 5:
            raise ShapedensError(
                f"The bandwidth may be at most 5 times the distance between the bounds; got {kde.bandwidth:g}."
            )
        # The margin by which signs must hold has to survive rounding to the data's units.
        self.margin = max(MARGIN, 16 * math.ulp(self.origin) / kde.bandwidth)

    def _in_data_units(self, place: float) -> float:
        """A place that is on a bound but for rounding gets the bound's exact value."""
        for bound in self.kde.bounds:
            if abs(place - bound) < 1e-9 * self.kde.bandwidth:
                return bound
        return float(min(max(place, self.bounds[0]), self.bounds[1]))

    def standardise(self, places: Floats) -> Floats:
        return (places - self.origin) / self.unit

    def restore(self, places: Floats) -> Floats:
        return self.origin + self.unit * places

    def fold_at(self, center: float) -> None:
        """Fix the centre of symmetry."""
        self.bounds, self.origin, self.unit = self.requirements.bounds_about(center), center, self.kde.bandwidth

    def shapes(self) -> list[Shape]:
        moved = [shape.moved(self.origin, self.unit) for shape in self.requirements.shapes(self.bounds, self.margin)]
        return [shape.folded() for shape in moved] if self.symmetric else moved

    def filled(self, density: KernelDensity, sign_changes: SignChanges) -> KernelConstraint:
        """The constraint with the options that the fit chose. The sign changes are the certified shape's."""

        def places(order: int, found: list[float]) -> list[float]:
            if self.symmetric:
                found = [t for t in found if t > 0]
                found = [-t for t in found[::-1]] + [0.0] * (order % 2) + found
            return sorted(self._in_data_units(self.origin + self.unit * t) for t in found)

        def modes() -> Floats:
            if self.requirements.constraint.max_modes == 1 and 1 in restored:
                return np.array(restored[1])
            return np.array([self._in_data_units(mode) for mode in density.modes])

        restored = {order: places(order, found) for order, found in sign_changes.items()}
        return self.requirements.filled(restored, modes, self._in_data_units(self.origin))
