"""The density of adaptive kernels: a sum of kernels of one width on an asinh scale, in the data's units."""

from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import Asinh
from shapedens.densities.transformed import Transformed


class AdaptiveDensity(Transformed):
    """`bounds` are in the data's units. They are kept, since the way back from the scale would round them."""

    on_scale: KernelDensity
    scale: Asinh

    def __init__(self, on_scale: KernelDensity, scale: Asinh, bounds: tuple[float, float]) -> None:
        super().__init__(on_scale, scale)
        self.bounds = bounds

    def support(self) -> tuple[float, float]:
        given = self.scale.forward(np.array(self.bounds)) == self.on_scale.bounds  # symmetry can add a bound
        low, high = np.where(given, self.bounds, super().support()).tolist()
        return low, high

    def _in_data_units(self, z: Floats) -> Floats:
        (lower, upper), (low, high) = self.on_scale.bounds, self.support()
        return np.where(z <= lower, low, np.where(z >= upper, high, self.scale.inverse(z).clip(low, high)))

    @cached_property
    def modes(self) -> Floats:
        return self._in_data_units(self.on_scale.peaks(self.scale.warp))
