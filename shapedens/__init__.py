"""Density estimation under shape constraints."""

import importlib
from typing import TYPE_CHECKING, Any

from shapedens.base.errors import ShapedensError, ShapedensWarning
from shapedens.base.version import VERSION
from shapedens.fitting import fit_shape_constrained, select_bandwidth
from shapedens.spec.constraints.kernel import Bell, Bounded, Modes, MonotoneTails, Symmetric, Unimodal
from shapedens.spec.constraints.likelihood import Decreasing, Increasing, Lipschitz, LogConcave, Smooth
from shapedens.spec.objectives import ISE, KL, LIK, RC, TV, L, Tan

if TYPE_CHECKING:
    from shapedens import datasets
    from shapedens.charting import fit_shape_centiles
    from shapedens.data.intervals import Surv
    from shapedens.inference.modes.mode_count import count_modes
    from shapedens.inference.modes.unimodality import critical_bandwidth, unimodality_test
    from shapedens.io.files import read_table
    from shapedens.regression import fit_shape_regression
    from shapedens.results.fit import Fit
    from shapedens.results.grouped import GroupedFit
    from shapedens.results.saved import load
    from shapedens.simulation import simulate
    from shapedens.solvers.sharpening.improve import improve

__version__ = VERSION

__all__ = [
    "ISE", "KL", "LIK", "RC", "TV", "Bell", "Bounded", "Decreasing", "Fit", "GroupedFit", "Increasing", "L",
    "Lipschitz", "LogConcave", "Modes", "MonotoneTails", "ShapedensError", "ShapedensWarning", "Smooth",
    "Surv", "Symmetric", "Tan", "Unimodal", "count_modes", "critical_bandwidth", "datasets", "fit_shape_centiles",
    "fit_shape_constrained", "fit_shape_regression", "improve", "load", "read_table", "select_bandwidth",
    "simulate", "unimodality_test",
]  # fmt: skip

# Imported on first use, which keeps `import shapedens` quick.
_HOMES = {
    "Fit": "results.fit",
    "GroupedFit": "results.grouped",
    "Surv": "data.intervals",
    "count_modes": "inference.modes.mode_count",
    "critical_bandwidth": "inference.modes.unimodality",
    "fit_shape_centiles": "charting",
    "fit_shape_regression": "regression",
    "improve": "solvers.sharpening.improve",
    "load": "results.saved",
    "read_table": "io.files",
    "simulate": "simulation",
    "unimodality_test": "inference.modes.unimodality",
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return importlib.import_module("shapedens.datasets")
    if name in _HOMES:
        return getattr(importlib.import_module(f"shapedens.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'shapedens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
