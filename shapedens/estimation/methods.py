"""The one table of methods: which constraints and options each takes, and where its solver is."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.constraints.likelihood import Decreasing, Increasing, Lipschitz, LogConcave, Smooth


@dataclass(frozen=True)
class Method:
    """A solver is called as `solve(points, constraint, **options)`."""

    solver: str  # imported on first use, which keeps `import shapedens` quick
    constraints: tuple[type[Constraint], ...]
    options: tuple[str, ...] = ()
    multivariate: bool = False
    in_plane: str | None = None  # the solver for the kernels of two columns
    on_masses: str = "sharpen"  # the solver for adaptive kernels
    needs_derivatives: bool = False  # of its objective
    gives_weights: bool = False  # to the rows
    effort: float = 1  # what a fit costs, in default fits
    stepped: bool = False  # its curve has steps, and a bootstrap from them is inconsistent

    @cached_property
    def solve(self) -> Callable[..., Solution]:
        return pkgutil.resolve_name(f"shapedens.solvers.{self.solver}")

    @cached_property
    def solve_in_plane(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(f"shapedens.solvers.{self.in_plane}")

    @cached_property
    def shape_masses(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(f"shapedens.solvers.masses.methods:{self.on_masses}")


WHITTAKER = "whittaker"  # stands in for the default method on a discrete variable
_KERNEL = (KernelConstraint,)
_SHARPENING = ("bandwidth", "objective", "movable")

# The first method that takes a constraint is its default.
METHODS = {
    "greedy+sqp": Method("sharpening.methods:greedy_then_sqp", _KERNEL, _SHARPENING, needs_derivatives=True),
    "greedy": Method("sharpening.methods:greedy", _KERNEL, _SHARPENING),
    "greedy-bisection": Method("sharpening.methods:greedy_bisection", _KERNEL, _SHARPENING),
    "sqp": Method(
        "sharpening.methods:sqp", _KERNEL, _SHARPENING, in_plane="sharpening.bivariate:sharpen", needs_derivatives=True
    ),
    "population": Method(
        "sharpening.population:population", _KERNEL, (*_SHARPENING, "rng"), on_masses="population", effort=100
    ),
    "reweight": Method(
        "reweighting.methods:reweight", _KERNEL, ("bandwidth",), on_masses="reweight", gives_weights=True, effort=3
    ),
    "adjusted": Method("reweighting.methods:adjusted", _KERNEL, ("bandwidth",), on_masses="reweight"),
    "plmle": Method("likelihood.lipschitz:plmle", (Lipschitz,), ("folds",), multivariate=True),
    "cones": Method("likelihood.lipschitz:cones", (Lipschitz,), ("folds",), multivariate=True),
    "grenander": Method("likelihood.grenander:grenander", (Decreasing, Increasing), stepped=True),
    "active-set": Method("likelihood.log_concave:log_concave", (LogConcave,)),
    "penalised": Method("likelihood.penalised:penalised", (Smooth,), ("folds",)),
    WHITTAKER: Method("whole_numbers:whittaker", ()),
}


def methods_for(constraint: Constraint) -> list[str]:
    return list(_methods_for(type(constraint)))


@cache
def _methods_for(kind: type) -> tuple[str, ...]:
    return tuple(name for name, method in METHODS.items() if issubclass(kind, method.constraints))
