"""An estimator is a checked recipe that can be fitted to any sample; an estimate is one such fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Seed
from shapedens.base.errors import ShapedensError, look_up, match_name, positive_number
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import IDENTITY, TRANSFORMS, Scale
from shapedens.densities.transformed import in_data_units
from shapedens.densities.with_atoms import PointMasses, with_atoms
from shapedens.estimation.adaptation import fit_adaptive
from shapedens.estimation.methods import METHODS, methods_for
from shapedens.estimation.points import Points, beside_atoms, off_atoms, repeated_points, spread_points
from shapedens.estimation.smoothing import ADAPTIVE, FixedSmoother, Smoother
from shapedens.solvers.shapes.requirements import without_places
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints import ConstraintLike, as_constraint
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import Custom, Objective, ObjectiveLike, as_objective
from shapedens.tuning.rules import RULES, as_rule, choose_bandwidth

_STRAIGHT = 1e-4


@dataclass(frozen=True, eq=False)
class Estimator:
    constraint: Constraint
    method: str
    objective: Objective | None = None
    bandwidth: float | str | None = None  # None for adaptive kernels, or where there is no kernel
    adjust: float = 1.0
    scale: Scale = IDENTITY  # on which the shape is imposed
    bend: float = 1.0  # the share of its fitted curvature that the scale of adaptive kernels may have

    @property
    def uses_kernel(self) -> bool:
        return "bandwidth" in METHODS[self.method].options

    def fit(self, sample: Sample, rng: Seed = None) -> "Estimate":
        if sample.movable is not None:
            _require_option(self.method, "movable")
        if sample.dim > 1 and self.scale != IDENTITY:
            raise ShapedensError(
                f"transform={self.scale.name!r} takes one column; got {sample.dim}. Pick one, or transform each in "
                "the formula, as in 'log(x) + log(y) ~ 1'."
            )
        if sample.dim > 1 and not METHODS[self.method].multivariate:
            return self._fit_plane(sample)
        if not (sample.is_exact or self.uses_kernel):
            raise ShapedensError(
                f"method {self.method!r}, for a density that is {self.constraint.description}, does not take censored "
                "values or brackets. Every kernel constraint does, such as 'unimodal', 'bell' or 'none'."
            )
        if sample.at_atom is not None:
            return self._fit_beside_atoms(sample, rng)
        if self.scale != IDENTITY:
            return self._fit_on_scale(sample, rng)
        if (points := self.points_for(sample)) is None:
            return self._fit_exact(sample, rng)
        working = self._fit_exact(points.sample, rng)
        return Estimate(self, sample, points.for_rows(working.solution), working.bandwidth, working)

    def points_for(self, sample: Sample) -> Points | None:
        """The exact points to fit in place of the rows, if they need any."""
        if not sample.is_exact:
            return spread_points(sample, self.constraint.bounds)
        if self.uses_kernel and self.bandwidth is None:
            return None
        return None if sample.counts is None else repeated_points(sample)

    def _fit_plane(self, sample: Sample) -> "Estimate":
        from shapedens.estimation import bivariate

        bivariate.check_recipe(sample, self.constraint, self.method, self.objective, self.bandwidth)
        smoother = bivariate.BivariateSmoother.choose(sample, self.adjust)
        solution = smoother.fit(sample, cast(KernelConstraint, self.constraint))
        return Estimate(replace(self, method=bivariate.METHOD), sample, solution, smoother)

    def _fit_beside_atoms(self, sample: Sample, rng: Seed) -> "Estimate":
        if sample.continuous is None:
            return Estimate(self, sample, Solution(PointMasses(*sample.atoms), self.constraint, converged=True))
        rest = self.fit(off_atoms(sample, sample.continuous), rng)
        solution = beside_atoms(sample, rest.solution, with_atoms(rest.density, *sample.atoms))
        return Estimate(self, sample, solution, rest.bandwidth, rest)

    def _fit_exact(self, sample: Sample, rng: Seed) -> "Estimate":
        if not self.uses_kernel:
            return Estimate(self, sample, METHODS[self.method].solve(sample, self.constraint))
        shape = cast(KernelConstraint, self.constraint)
        if self.bandwidth is None:
            method = METHODS[self.method]
            return Estimate(
                self, sample, *fit_adaptive(sample, shape, method, self.objective, self.adjust, self.bend, rng)
            )
        smoother = self.fixed_smoother(sample)
        return Estimate(self, sample, self._solve(rng, sample, shape, smoother.value, self.objective), smoother)

    def fixed_smoother(self, sample: Sample) -> FixedSmoother:
        shape = without_places(cast(KernelConstraint, self.constraint))  # a part of the data may not reach them

        def fit_at(part: Sample, bandwidth: float) -> Univariate:
            return cast(Univariate, self._solve(0, part, shape, bandwidth, self.objective).density)

        chosen = choose_bandwidth(sample, self.bandwidth, self.adjust, self.constraint, fit_at)
        return FixedSmoother(chosen.value, chosen.rule, chosen.notes, self.constraint.bounds)

    def _solve(
        self, rng: Seed, sample: Sample, constraint: Constraint, bandwidth: float, objective: Objective | None
    ) -> Solution:
        method, given = METHODS[self.method], {"bandwidth": bandwidth, "objective": objective, "rng": rng}
        return method.solve(sample, constraint, **{name: given[name] for name in method.options if name in given})

    def _fit_on_scale(self, sample: Sample, rng: Seed) -> "Estimate":
        self.scale.checked(sample.ends[1])
        scaled = sample.mapped(self.scale.forward)
        try:
            # Kernels that widened in the tails of the logs would give the data an infinite mean, or a pole at 0.
            working = replace(self, scale=IDENTITY, bend=_STRAIGHT).fit(scaled, rng)
        except ShapedensError as error:
            raise type(error)(
                f"{error} With transform={self.scale.name!r}, a constraint's places and the bandwidth are on the "
                f"{self.scale.name} scale, and so are the figures in this message."
            ) from None
        solution = replace(working.solution, density=in_data_units(working.density, self.scale))
        if (moved := solution.sharpened) is not None:
            moved = np.where(moved == scaled.values, sample.values, self.scale.inverse(moved))
            solution = replace(solution, moved_rows=moved.copy)
        return Estimate(self, sample, solution, working.bandwidth, working)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Everything is in the data's units except the bandwidth and constraint, which belong to `working`."""

    estimator: Estimator
    sample: Sample
    solution: Solution
    bandwidth: Smoother | None = None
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
        """The estimate on that scale, of the exact points that stand for the rows which are not at atoms."""
        return self._working.working if self._working else self

    @property
    def tuned(self) -> Estimator:
        """The estimator for refitting to resamples. Adaptive kernels are chosen again; other smoothing is kept."""
        if self.bandwidth is None:
            return replace(self.estimator, constraint=self.solution.constraint)
        kept = self.bandwidth.for_resamples
        return self.estimator if kept is None else replace(self.estimator, bandwidth=kept, adjust=1.0)

    def bandwidth_at(self, t: Floats) -> Floats:
        """The width of a kernel at `t`, in the data's units."""
        if self.bandwidth is None:
            raise ShapedensError(
                f"bandwidth_at does not apply to method {self.estimator.method!r}, which has no kernel."
            )
        return self.bandwidth.width_at(self.scale.forward(t)) * np.exp(-self.scale.log_jacobian(t))

    @cached_property
    def unsharpened(self) -> Density:
        """The same kernels with no shape imposed. An estimator without kernels is set against the ordinary KDE."""
        if self.bandwidth is None:
            return self.ordinary
        return self.as_recorded(self.bandwidth.density(self.working.sample))

    @cached_property
    def ordinary(self) -> Density:
        """The KDE of one bandwidth: the fit's own if it has one, or else Sheather and Jones's or Scott's."""
        sample = self.working.sample
        if self.sample.continuous is None:
            return self.density
        if sample.dim > 1:
            from shapedens.densities.joint.multivariate_kernel import MultivariateKernelDensity

            return MultivariateKernelDensity(sample.values, sample.weights)
        kept = self.bandwidth and self.bandwidth.for_resamples
        bounds = self.estimator.constraint.bounds if self.bandwidth else ANYWHERE
        width = kept or choose_bandwidth(sample, "SJ").value
        return self.as_recorded(KernelDensity(sample.values, width, sample.weights, bounds))

    def as_recorded(self, curve: Density) -> Density:
        """A curve for the working sample, in the data's units and beside the atoms."""
        return with_atoms(in_data_units(curve, self.scale), *self.sample.atoms)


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
        if METHODS[name].needs_derivatives and isinstance(own := as_objective(objective), Custom):
            raise ShapedensError(
                f"The SQP needs derivatives, which the function {own.name} does not give. "
                "Use method='population' to minimise it."
            )
    if bandwidth is not None or adjust != 1:
        _require_option(name, "bandwidth", "bandwidth" if bandwidth is not None else "adjust")
    return Estimator(
        shape,
        name,
        as_objective("RC" if objective is None else objective) if "objective" in METHODS[name].options else None,
        None if bandwidth is None else _checked_bandwidth(bandwidth),
        adjust,
        IDENTITY if transform is None else look_up("transform", transform, TRANSFORMS),
    )


def _checked_bandwidth(bandwidth: float | str) -> float | str | None:
    if not isinstance(bandwidth, str):
        return as_rule(bandwidth)
    name = match_name("bandwidth", bandwidth, [ADAPTIVE, *RULES])
    return None if name == ADAPTIVE else name


def _require_option(method: str, option: str, argument: str | None = None) -> None:
    if option not in METHODS[method].options:
        takers = ", ".join(repr(name) for name, entry in METHODS.items() if option in entry.options)
        raise ShapedensError(f"{argument or option} does not apply to method {method!r}. It applies to {takers}.")
