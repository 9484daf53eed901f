"""An estimator is a checked recipe that can be fitted to any sample; an estimate is one such fit."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Seed
from shapedens.base.errors import ShapedensError, look_up, match_name, positive_number
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import IDENTITY, TRANSFORMS, Scale
from shapedens.densities.whole_numbers import WholeNumbers, frequencies
from shapedens.densities.with_atoms import PointMasses
from shapedens.estimation.adaptation import fit_adaptive
from shapedens.estimation.bulk_folds import bulk_folds
from shapedens.estimation.discrete import Summing, for_the_curve, limits_only_modes, possible_range
from shapedens.estimation.methods import METHODS, WHITTAKER, methods_for
from shapedens.estimation.smoothing import ADAPTIVE, FixedSmoother, Smoother
from shapedens.estimation.stages import BesideAtoms, Imputing, OnScale, Repeating, Stage
from shapedens.solvers.shapes.requirements import without_places
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints import ConstraintLike, as_constraint
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import Custom, Objective, ObjectiveLike, as_objective
from shapedens.tuning.rules import RULES, as_rule, choose_bandwidth


@dataclass(frozen=True, eq=False)
class Estimator:
    constraint: Constraint
    method: str
    objective: Objective | None = None
    bandwidth: float | str | None = None  # None for adaptive kernels, or where there is no kernel
    adjust: float = 1.0
    scale: Scale = IDENTITY  # on which the shape is imposed

    @property
    def uses_kernel(self) -> bool:
        return "bandwidth" in METHODS[self.method].options

    def fit(self, sample: Sample, rng: Seed = None) -> "Estimate":
        estimator = self._for(sample)
        if sample.continuous is None:
            return Estimate(self, sample, Solution(PointMasses(*sample.recording.atoms), self.constraint, True))
        if estimator.method == WHITTAKER:
            cells, limits = sample.continuous.rows.effective_cells, possible_range(sample, self.constraint.bounds)
            solution = METHODS[WHITTAKER].solve(cells, self.constraint, sample.recording.atoms, limits, self.adjust)
            return Estimate(estimator, sample, solution)
        of_curve = estimator._of_curve(sample)
        stages, points = estimator.stages(sample)
        try:
            solution, smoother = of_curve._smooth(points, rng)
        except ShapedensError as error:
            if not self.scale.name:
                raise
            raise type(error)(
                f"{error} With transform={self.scale.name!r}, a constraint's places and the bandwidth are on the "
                f"{self.scale.name} scale, and so are the figures in this message."
            ) from None
        if not stages:
            return Estimate(estimator, sample, solution, smoother)
        working = Estimate(replace(of_curve, scale=IDENTITY), points, solution, smoother)
        for stage in reversed(stages):
            solution = stage.back(solution)
        return Estimate(estimator, sample, solution, smoother, stages, working)

    def _for(self, sample: Sample) -> "Estimator":
        """The estimator that the table of methods has for such data, or an error that says why there is none."""
        if sample.rows.movable is not None:
            _require_option(self.method, "movable")
        if not (sample.rows.is_exact or self.uses_kernel):
            raise ShapedensError(
                f"method {self.method!r}, for a density that is {self.constraint.description}, does not take censored "
                "values or brackets. Every kernel constraint does, such as 'unimodal', 'bell' or 'none'."
            )
        if sample.dim > 1 and self.scale != IDENTITY:
            raise ShapedensError(
                f"transform={self.scale.name!r} takes one column; got {sample.dim}. Pick one, or transform each in "
                "the formula, as in 'log(x) + log(y) ~ 1'."
            )
        if sample.recording.is_discrete and sample.rows.movable is None and self._is_default_for_modes:
            return replace(self, method=WHITTAKER, objective=None)
        if sample.dim == 1 or METHODS[self.method].multivariate:
            return self
        from shapedens.estimation.bivariate import method_in_plane

        return replace(
            self, method=method_in_plane(sample, self.constraint, self.method, self.objective, self.bandwidth)
        )

    @property
    def _is_default_for_modes(self) -> bool:
        default = make_estimator(self.constraint)
        return limits_only_modes(self.constraint) and vars(self) == vars(default) | {"adjust": self.adjust}

    def _of_curve(self, sample: Sample) -> "Estimator":
        if not sample.recording.is_discrete:
            return self
        return replace(self, constraint=for_the_curve(self.constraint, sample, self.scale))

    def stages(self, sample: Sample) -> tuple[tuple[Stage, ...], Sample]:
        """The stages that the sample needs, and the exact points that they lead to."""
        stages: list[Stage] = []
        is_discrete, bounds = sample.recording.is_discrete, self._of_curve(sample).constraint.bounds

        def through(stage: Stage) -> Sample:
            stages.append(stage)
            return stage.forward

        if sample.recording.at_atom is not None:
            sample = through(BesideAtoms(sample))
        if is_discrete:
            sample = through(Summing(sample, self.constraint, self.bandwidth is None and sample.rows.movable is None))
        if self.scale != IDENTITY:
            sample = through(OnScale(sample, self.scale))
        if not sample.rows.is_exact:
            sample = through(Imputing(sample, bounds))
        elif sample.rows.counts is not None and not (self.uses_kernel and self.bandwidth is None):
            sample = through(Repeating(sample))
        return tuple(stages), sample

    def _smooth(self, sample: Sample, rng: Seed) -> tuple[Solution, Smoother | None]:
        method, shape = METHODS[self.method], cast(KernelConstraint, self.constraint)
        if not self.uses_kernel:
            return self._solve(rng, sample, self.constraint), None
        if sample.dim > 1:
            from shapedens.estimation.bivariate import BivariateSmoother

            joint = BivariateSmoother.choose(sample, self.adjust)
            return joint.fit(sample, shape, method), joint
        if self.bandwidth is None:
            return fit_adaptive(sample, shape, method, self.objective, self.adjust, self.scale.bend, rng)
        smoother = self.fixed_smoother(sample)
        return self._solve(rng, sample, shape, smoother.value), smoother

    def fixed_smoother(self, sample: Sample) -> FixedSmoother:
        shape = without_places(cast(KernelConstraint, self.constraint))  # a part of the data may not reach them

        def fit_at(part: Sample, bandwidth: float) -> Univariate:
            return cast(Univariate, self._solve(0, part, shape, bandwidth).density)

        chosen = choose_bandwidth(sample, self.bandwidth, self.adjust, self.constraint, fit_at)
        return FixedSmoother(chosen.value, chosen.rule, chosen.notes, self.constraint.bounds)

    def _solve(self, rng: Seed, sample: Sample, constraint: Constraint, bandwidth: float | None = None) -> Solution:
        method = METHODS[self.method]
        given = {"bandwidth": bandwidth, "objective": self.objective, "rng": rng, "folds": partial(bulk_folds, sample)}
        options = {name: given[name] for name in method.options if name in given}
        return method.solve(sample.points, constraint, **options)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Everything is in the data's units except the bandwidth and constraint, which belong to `working`."""

    estimator: Estimator
    sample: Sample
    solution: Solution
    bandwidth: Smoother | None = None
    stages: tuple[Stage, ...] = ()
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
        return self._working or self

    @property
    def tuned(self) -> Estimator:
        """The estimator for refitting to resamples. Adaptive kernels are chosen again; other smoothing is kept."""
        if self.estimator.method == WHITTAKER:
            return self.estimator
        if self.bandwidth is None:
            return replace(self.estimator, constraint=self.solution.constraint)
        kept = self.bandwidth.for_resamples
        return self.estimator if kept is None else replace(self.estimator, bandwidth=kept, adjust=1.0)

    def bandwidth_at(self, t: Floats) -> Floats:
        """The width of a kernel at `t`, in the data's units."""
        if self.bandwidth is None:
            hint = " For kernels, pass a bandwidth or discrete=False." * (self.estimator.method == WHITTAKER)
            raise ShapedensError(
                f"bandwidth_at does not apply to method {self.estimator.method!r}, which has no kernel.{hint}"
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
        """The KDE of one bandwidth: the fit's own if it has one, or else Sheather and Jones's or Scott's.

        For a discrete variable it is the raw frequencies.
        """
        sample = self.working.sample
        if self.sample.continuous is None:
            return self.density
        if self.sample.recording.is_discrete:
            values, _, totals = self.sample.continuous.rows.cells
            return WholeNumbers(frequencies(values, totals.masses), *self.sample.recording.atoms)
        if sample.dim > 1:
            from shapedens.densities.joint.multivariate_kernel import MultivariateKernelDensity

            return MultivariateKernelDensity(sample.rows.values, sample.rows.weights)
        kept = self.bandwidth and self.bandwidth.for_resamples
        bounds = self.estimator.constraint.bounds if self.bandwidth else ANYWHERE
        width = kept or choose_bandwidth(sample, "SJ").value
        return self.as_recorded(KernelDensity(sample.rows.values, width, sample.rows.weights, bounds))

    def as_recorded(self, curve: Density) -> Density:
        """A curve for the working sample, in the data's units and beside the atoms."""
        for stage in reversed(self.stages):
            curve = stage.curve_back(curve)
        return curve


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
    name = supported[0] if method is None else match_name("method", method, [n for n in METHODS if n != WHITTAKER])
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
