"""The smoother of two columns, and the shapes and options that go with it.

As on the line, rows are pooled so that the solver's work does not grow with n. The chart is cut into square cells.
The rows of a cell share one kernel, at their mean, and move together.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.errors import ShapedensError
from shapedens.data.columns import listed
from shapedens.data.sample import Sample
from shapedens.densities.joint.bivariate import BivariateKernelDensity, Chart
from shapedens.densities.joint.surface import LEAST_SHARE
from shapedens.densities.joint_cells import joint_moments
from shapedens.densities.scales import IDENTITY
from shapedens.estimation.methods import METHODS, Method, methods_for
from shapedens.estimation.smoothing import ADAPTIVE, Smoother
from shapedens.solvers.likelihood.orientation import orientation, require_distinct
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import KernelConstraint, Modes, Unconstrained, Unimodal
from shapedens.spec.objectives import RC, Objective
from shapedens.tuning.bivariate import CORE, choose_smoothing, cross_scaled
from shapedens.tuning.joint_moments import with_moments

_SHAPES = (Unimodal(), Modes(1), Unconstrained())
_CELL = 0.7  # bandwidths; takes at most 4% off a kernel's variance, which the centres are spread to make up
_LEAST_ADJUST, _MOST_ADJUST = 0.1, 10
_MOST_KERNELS = 30_000  # the work grows as the square of their number


def method_in_plane(
    sample: Sample, shape: Constraint, method: str, objective: Objective | None, bandwidth: float | str | None
) -> str:
    """The method for two columns. What a joint kernel estimate cannot do is refused."""
    [own] = (name for name, entry in METHODS.items() if entry.in_plane)
    got = f"got {listed(sample.names) if len(sample.names) > 1 else sample.dim}"
    pick = f"Pick one, as in formula={sample.names[0]!r}"
    if sample.dim > 2:
        most = "one or two columns" if shape in _SHAPES else "one column"
        raise ShapedensError(
            f"A density that is {shape.description} takes {most}; {got}. {pick}, or use constraint='lipschitz', "
            "which takes three or more."
        )
    if shape not in _SHAPES:
        raise ShapedensError(
            f"A density that is {shape.description} takes one column; {got}. {pick}, or fit a joint density with "
            "constraint='unimodal', 'none' or 'lipschitz'."
        )
    refusals = {
        f"method {method!r}": (method not in (own, methods_for(shape)[0]), f"they are sharpened by {own!r}"),
        f"objective {objective and objective.name!r}": (objective != RC(), "their objective is 'RC'"),
        f"bandwidth={bandwidth!r}": (bandwidth is not None, "their kernels are adaptive, and adjust scales the width"),
        "movable": (sample.rows.movable is not None, "any of their points may move"),
    }
    for option, (is_given, instead) in refusals.items():
        if is_given:
            raise ShapedensError(f"{option} takes one column; {got}. Leave it out for two columns: {instead}.")
    return own


@dataclass(frozen=True, eq=False)
class BivariateSmoother(Smoother):
    """`value` is the kernel's standard deviation where the data's is 1, and `chart` is in units of it."""

    chart: Chart
    median: Floats
    blur: float  # the factor, 1 or more, by which `adjust` widens the kernels once they are placed
    spread: float  # the standard deviation of the centres

    @classmethod
    def choose(cls, sample: Sample, adjust: float) -> "BivariateSmoother":
        if not _LEAST_ADJUST <= adjust <= _MOST_ADJUST:
            raise ShapedensError(
                f"adjust must be from {_LEAST_ADJUST} to {_MOST_ADJUST} for two columns; got {adjust:g}."
            )
        require_distinct(sample.points.tally.points)
        chart, width, undone = choose_smoothing(sample, orientation(cross_scaled(sample), sample.points.tally.masses))
        return cls(
            value=adjust * width,
            rule=ADAPTIVE,
            notes=(),
            scale=IDENTITY,
            chart=chart.in_units_of(adjust * width),
            median=np.array([margin.rows.quantile(0.5) for margin in sample.margins]),
            blur=max(adjust, 1),
            spread=math.sqrt(1 - undone * (min(adjust, 1) * width) ** 2) / (adjust * width),
        )

    @property
    def for_resamples(self) -> None:
        return None

    @property
    def at_median(self) -> Floats:
        return self.width_at(self.median[None])[0]

    def width_at(self, t: Floats) -> Floats:
        """The kernel's standard deviation along each column."""
        spreads = [scale.spread for scale in self.chart.scales]
        return np.hypot(*self.chart.axes.T) * spreads * np.cosh(self.chart.on_scales(t))

    def distances(self, before: Floats, after: Floats) -> Floats:
        return np.hypot(*(self.chart.forward(after) - self.chart.forward(before)).T)

    def _kernels(self, sample: Sample) -> tuple[BivariateKernelDensity, Ints]:
        """The pooled kernels, placed so as to keep the sample's moments, and the kernel of each ordered row."""
        t, weights = self.chart.forward(sample.points.ordered), sample.points.ordered_weights
        cells = np.rint(t / (_CELL / self.blur))
        cells -= cells.min(axis=0)
        kernel = np.unique(cells[:, 0] * (cells[:, 1].max() + 1) + cells[:, 1], return_inverse=True)[1]
        masses = np.bincount(kernel, weights)
        if len(masses) > _MOST_KERNELS:
            raise ShapedensError(
                f"At this width the estimate needs {len(masses):,} kernels, and the limit is {_MOST_KERNELS:,}. "
                "Raise adjust."
            )
        means = np.column_stack([np.bincount(kernel, weights * column) / masses for column in t.T])
        shares = np.maximum(masses / masses.sum(), LEAST_SHARE)
        radii, edge = np.hypot(*means.T), CORE / self.value
        lost = np.average(np.sum((t - means[kernel]) ** 2, axis=1), weights=weights) / 2  # the variance within cells
        pooled_spread = math.sqrt(self.value**-2 - lost)
        # A point beyond the core is drawn in no further than the core's edge is.
        pulls = (1 - self.spread / pooled_spread) * edge / np.maximum(radii, edge)
        drawn_in = BivariateKernelDensity(self.chart, means * (1 - pulls)[:, None], shares).widened(1 / self.blur)
        own = joint_moments(sample.points.ordered, weights / weights.sum())
        excess = self.value * math.hypot(1 / self.blur, self.spread)  # 1 if all the kernels' variance is taken out
        return with_moments(drawn_in, own._replace(sd=excess * own.sd)).widened(self.blur), kernel

    def density(self, sample: Sample) -> BivariateKernelDensity:
        return self._kernels(sample)[0]

    def fit(self, sample: Sample, shape: KernelConstraint, method: Method) -> Solution:
        home, kernel = self._kernels(sample)
        unmoved = Solution(home, shape, True, 0.0, sample.rows.values.copy, details={"Kernels": len(home.shares)})
        if shape.max_modes is None or home.peaks.single:
            return unmoved
        found, rows = method.solve_in_plane(home), sample.rows.values.copy()
        shifts = np.empty_like(rows)
        shifts[sample.points.order] = found.shifts[kernel]
        moved = shifts.any(axis=1)
        rows[moved] = self.chart.inverse(self.chart.forward(rows[moved]) + shifts[moved])
        cost = found.cost * sample.nobs
        return replace(
            unmoved, density=found.density, converged=found.converged, objective_value=cost, moved_rows=rows.copy
        )
