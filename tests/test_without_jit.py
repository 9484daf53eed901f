"""With numba's compiler switched off, the same loops run as plain Python and give the same numbers."""

import json
import os
import subprocess
import sys

import pytest

PROGRAM = """
import json
import numpy as np
import shapedens as sd

rng = np.random.default_rng(0)
clusters = np.r_[rng.normal(size=40), rng.normal(5, 1, 30)]
fits = [
    sd.fit_shape_constrained(clusters),
    sd.fit_shape_constrained(clusters, "bell"),
    sd.fit_shape_constrained(rng.exponential(5, 100).round(), discrete=False),
    sd.fit_shape_constrained(rng.poisson(3, 100)),
    sd.fit_shape_constrained(clusters[::6], bandwidth=0.7),
]
print(json.dumps([[fit.mode, fit.objective_value or 0, *fit.pdf([0.5, 3, 6]), *fit.ppf([0.1, 0.9])] for fit in fits]))
"""


def numbers(disabled):
    environment = os.environ | {"NUMBA_DISABLE_JIT": disabled}
    return json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment))


def test_small_fits_give_the_compiled_numbers():
    for plain, compiled in zip(numbers("1"), numbers("0"), strict=True):
        assert plain == pytest.approx(compiled, rel=1e-6)
