"""Type names used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
# A float for a scalar argument and an array for an array, as in scipy.stats.
ScalarOrArray: TypeAlias = Any
Range = tuple[float, float]
ANYWHERE: Range = (-np.inf, np.inf)
