"""Density estimation under shape constraints."""

import importlib
from typing import TYPE_CHECKING, Any

from shapedens.constraints.kernel import Bell, Bounded, Modes, MonotoneTails, Symmetric, Unimodal
from shapedens.constraints.likelihood import Decreasing, Increasing, Lipschitz, LogConcave, Smooth
from shapedens.errors import ShapedensError, ShapedensWarning
from shapedens.fitting import fit_shape_constrained
from shapedens.objectives import ISE, KL, LIK, RC, TV, L, Tan

if TYPE_CHECKING:
    from shapedens import datasets
    from shapedens.bandwidth import select_bandwidth
    from shapedens.inference.unimodality import critical_bandwidth, unimodality_test
    from shapedens.input.files import read_table
    from shapedens.results.fit import Fit
    from shapedens.results.grouped import GroupedFit
    from shapedens.sharpening.improve import improve
    from shapedens.simulation import simulate

__version__ = "0.1.0"

__all__ = [
    "ISE", "KL", "LIK", "RC", "TV", "Bell", "Bounded", "Decreasing", "Fit", "GroupedFit", "Increasing", "L",
    "Lipschitz", "LogConcave", "Modes", "MonotoneTails", "ShapedensError", "ShapedensWarning", "Smooth",
    "Symmetric", "Tan", "Unimodal", "critical_bandwidth", "datasets", "fit_shape_constrained", "improve",
    "read_table", "select_bandwidth", "simulate", "unimodality_test",
]  # fmt: skip

# Imported on first use, which keeps `import shapedens` quick.
_HOMES = {
    "Fit": "results.fit",
    "GroupedFit": "results.grouped",
    "critical_bandwidth": "inference.unimodality",
    "improve": "sharpening.improve",
    "read_table": "input.files",
    "select_bandwidth": "bandwidth",
    "simulate": "simulation",
    "unimodality_test": "inference.unimodality",
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return importlib.import_module("shapedens.datasets")
    if name in _HOMES:
        return getattr(importlib.import_module(f"shapedens.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'shapedens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
