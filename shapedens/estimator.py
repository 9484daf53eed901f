"""An estimator is a checked recipe that can be fitted to any sample; an estimate is one such fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from shapedens.arrays import Floats, Mask, Seed
from shapedens.bandwidth import Bandwidth, as_rule, choose_bandwidth
from shapedens.constraints import ConstraintLike, as_constraint
from shapedens.constraints.base import Constraint
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.transformed import Exponentiated
from shapedens.errors import ShapedensError, match_name, positive_number
from shapedens.methods import METHODS, methods_for
from shapedens.objectives import Objective, ObjectiveLike, as_objective
from shapedens.solution import Solution


@dataclass(frozen=True, eq=False)
class Estimator:
    constraint: Constraint
    method: str
    objective: Objective | None = None
    bandwidth: float | str | None = None  # None for the default rule, or where there is no kernel
    adjust: float = 1.0
    transform: str | None = None

    @property
    def uses_kernel(self) -> bool:
        return "bandwidth" in METHODS[self.method].options

    def fit(
        self, values: Floats, weights: Floats | None = None, *, movable: Mask | None = None, rng: Seed = None
    ) -> "Estimate":
        """Fit finite `values`, of shape (n,) or (n, d), with positive `weights` of mean 1."""
        if movable is not None:
            _require_option(self.method, "movable")
        if values.ndim > 1 and (self.transform or not METHODS[self.method].multivariate):
            culprit = "transform='log'" if self.transform else f"method {self.method!r}"
            raise ShapedensError(
                f"{culprit} takes one column; got {values.shape[1]}. Pick one, or fit a joint density with "
                "constraint='lipschitz' and no transform."
            )
        if self.transform:
            return self._fit_logs(values, weights, movable, rng)
        if not self.uses_kernel:
            return Estimate(self, values, weights, self._solve(values, weights))

        def fit_at(part: Floats, part_weights: Floats | None, bandwidth: float) -> Univariate:
            return cast(Univariate, self._solve(part, part_weights, bandwidth=bandwidth, rng=0).density)

        bandwidth = choose_bandwidth(values, weights, self.bandwidth, self.adjust, self.constraint, fit_at)
        solution = self._solve(values, weights, bandwidth=bandwidth.value, movable=movable, rng=rng)
        return Estimate(self, values, weights, solution, bandwidth)

    def _solve(self, values: Floats, weights: Floats | None, **given: object) -> Solution:
        method = METHODS[self.method]
        given["objective"] = self.objective
        return method.solve(values, weights, self.constraint, **{name: given.get(name) for name in method.options})

    def _fit_logs(self, values: Floats, weights: Floats | None, movable: Mask | None, rng: Seed) -> "Estimate":
        if values.min() <= 0:
            raise ShapedensError(
                f"transform='log' needs positive values; got {np.sum(values <= 0)} at or below 0, "
                f"the lowest being {values.min():g}."
            )
        logs = np.log(values)
        of_logs = replace(self, transform=None).fit(logs, weights, movable=movable, rng=rng)
        moved = of_logs.solution.sharpened
        solution = replace(
            of_logs.solution,
            density=Exponentiated(cast(Univariate, of_logs.density)),
            sharpened=None if moved is None else np.where(moved == logs, values, np.exp(moved)),
        )
        return Estimate(self, values, weights, solution, of_logs.bandwidth, of_logs)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Everything is in the data's units except the bandwidth and constraint, which belong to `working`."""

    estimator: Estimator
    values: Floats
    weights: Floats | None
    solution: Solution
    bandwidth: Bandwidth | None = None
    of_logs: "Estimate | None" = None

    @property
    def density(self) -> Density:
        return self.solution.density

    @property
    def working(self) -> "Estimate":
        """The estimate on the scale where the shape is imposed."""
        return self.of_logs or self

    @property
    def tuned(self) -> Estimator:
        """The estimator with its smoothing fixed as chosen here, for refitting to resamples."""
        if self.bandwidth is None:
            return replace(self.estimator, constraint=self.solution.constraint)
        return replace(self.estimator, bandwidth=self.bandwidth.value, adjust=1.0)

    @cached_property
    def unsharpened(self) -> Density:
        """The ordinary KDE to compare with. A kernel estimator's is reflected at the same bounds."""
        if self.of_logs is not None:
            return Exponentiated(cast(Univariate, self.of_logs.unsharpened))
        if self.values.ndim > 1:
            from shapedens.densities.multivariate_kernel import MultivariateKernelDensity

            return MultivariateKernelDensity(self.values, self.weights)
        if self.bandwidth is None:
            return KernelDensity(self.values, choose_bandwidth(self.values, self.weights, "SJ").value, self.weights)
        return KernelDensity(self.values, self.bandwidth.value, self.weights, self.estimator.constraint.bounds)


def make_estimator(
    constraint: ConstraintLike = "unimodal",
    method: str | None = None,
    objective: ObjectiveLike | None = None,
    *,
    bandwidth: float | str | None = None,
    adjust: float = 1.0,
    transform: str | None = None,
) -> Estimator:
    """Check the user's choices against the table of methods, and fill in the defaults."""
    shape = as_constraint(constraint)
    supported = methods_for(shape)
    name = supported[0] if method is None else match_name("method", method, METHODS)
    if name not in supported:
        raise ShapedensError(
            f"method {name!r} does not support {shape!r}. Its methods are {', '.join(map(repr, supported))}."
        )
    adjust = positive_number("adjust", adjust)
    if objective is not None:
        _require_option(name, "objective")
    if bandwidth is not None or adjust != 1:
        _require_option(name, "bandwidth", "bandwidth" if bandwidth is not None else "adjust")
    return Estimator(
        shape,
        name,
        as_objective("RC" if objective is None else objective) if "objective" in METHODS[name].options else None,
        None if bandwidth is None else as_rule(bandwidth),
        adjust,
        None if transform is None else match_name("transform", transform, ["log"]),
    )


def _require_option(method: str, option: str, argument: str | None = None) -> None:
    if option not in METHODS[method].options:
        takers = ", ".join(repr(name) for name, entry in METHODS.items() if option in entry.options)
        raise ShapedensError(f"{argument or option} does not apply to method {method!r}. It applies to {takers}.")
