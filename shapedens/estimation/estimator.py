"""An estimator is a checked recipe that can be fitted to any sample; an estimate is one such fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, look_up, match_name, positive_number
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import IDENTITY, TRANSFORMS, Scale
from shapedens.densities.transformed import in_data_units
from shapedens.estimation.methods import METHODS, methods_for
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints import ConstraintLike, as_constraint
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.objectives import Objective, ObjectiveLike, as_objective
from shapedens.tuning.rules import Bandwidth, as_rule, choose_bandwidth


@dataclass(frozen=True, eq=False)
class Estimator:
    constraint: Constraint
    method: str
    objective: Objective | None = None
    bandwidth: float | str | None = None  # None for the default rule, or where there is no kernel
    adjust: float = 1.0
    scale: Scale = IDENTITY  # on which the shape is imposed

    @property
    def uses_kernel(self) -> bool:
        return "bandwidth" in METHODS[self.method].options

    def fit(self, sample: Sample, rng: Seed = None) -> "Estimate":
        if sample.movable is not None:
            _require_option(self.method, "movable")
        if sample.dim > 1 and (self.scale != IDENTITY or not METHODS[self.method].multivariate):
            culprit = f"transform={self.scale.name!r}" if self.scale != IDENTITY else f"method {self.method!r}"
            raise ShapedensError(
                f"{culprit} takes one column; got {sample.dim}. Pick one, or fit a joint density with "
                "constraint='lipschitz' and no transform."
            )
        if self.scale != IDENTITY:
            return self._fit_on_scale(sample, rng)
        if not self.uses_kernel:
            return Estimate(self, sample, self._solve(sample))
        bandwidth = self.choose_bandwidth(sample)
        return Estimate(self, sample, self._solve(sample, bandwidth=bandwidth.value, rng=rng), bandwidth)

    def choose_bandwidth(self, sample: Sample) -> Bandwidth:
        def fit_at(part: Sample, bandwidth: float) -> Univariate:
            return cast(Univariate, self._solve(part, bandwidth=bandwidth, rng=0).density)

        return choose_bandwidth(sample, self.bandwidth, self.adjust, self.constraint, fit_at)

    def _solve(self, sample: Sample, **given: object) -> Solution:
        method = METHODS[self.method]
        given["objective"] = self.objective
        options = {name: given.get(name) for name in method.options if name != "movable"}  # the sample has the mask
        return method.solve(sample, self.constraint, **options)

    def _fit_on_scale(self, sample: Sample, rng: Seed) -> "Estimate":
        scaled = sample.with_values(self.scale.checked(sample.values))
        working = replace(self, scale=IDENTITY).fit(scaled, rng)
        moved = working.solution.sharpened
        if moved is not None:
            moved = np.where(moved == scaled.values, sample.values, self.scale.inverse(moved))
        solution = replace(working.solution, density=in_data_units(working.density, self.scale), sharpened=moved)
        return Estimate(self, sample, solution, working.bandwidth, working)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Everything is in the data's units except the bandwidth and constraint, which belong to `working`."""

    estimator: Estimator
    sample: Sample
    solution: Solution
    bandwidth: Bandwidth | None = None
    _working: "Estimate | None" = None

    @property
    def density(self) -> Density:
        return self.solution.density

    @property
    def scale(self) -> Scale:
        """The scale on which the shape is imposed."""
        return self.estimator.scale

    @property
    def working(self) -> "Estimate":
        """The estimate on that scale."""
        return self._working or self

    @property
    def tuned(self) -> Estimator:
        """The estimator with its smoothing fixed as chosen here, for refitting to resamples."""
        if self.bandwidth is None:
            return replace(self.estimator, constraint=self.solution.constraint)
        return replace(self.estimator, bandwidth=self.bandwidth.value, adjust=1.0)

    @cached_property
    def unsharpened(self) -> Density:
        """The ordinary KDE to compare with. A kernel estimator's is reflected at the same bounds."""
        values, weights = self.sample.values, self.sample.weights
        if self._working is not None:
            return in_data_units(self._working.unsharpened, self.scale)
        if self.sample.dim > 1:
            from shapedens.densities.multivariate_kernel import MultivariateKernelDensity

            return MultivariateKernelDensity(values, weights)
        if self.bandwidth is None:
            return KernelDensity(values, choose_bandwidth(self.sample, "SJ").value, weights)
        return KernelDensity(values, self.bandwidth.value, weights, self.estimator.constraint.bounds)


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
        IDENTITY if transform is None else look_up("transform", transform, TRANSFORMS),
    )


def _require_option(method: str, option: str, argument: str | None = None) -> None:
    if option not in METHODS[method].options:
        takers = ", ".join(repr(name) for name, entry in METHODS.items() if option in entry.options)
        raise ShapedensError(f"{argument or option} does not apply to method {method!r}. It applies to {takers}.")
