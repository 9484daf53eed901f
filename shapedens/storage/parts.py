"""The parts of a saved result, which are the only things that a file can make.

This table is the format. Files of every released version must load, so a part's name and fields never change their
meaning. A class that changes keeps its part by `build` and `take`, or gets a new part and a new version.
"""

from __future__ import annotations

import datetime
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density, Univariate
from shapedens.densities.scales import Scale
from shapedens.densities.spline import SplineBasis
from shapedens.spec.constraints.base import Constraint


class Part(NamedTuple):
    """A field is a type, the name of a part, or an array's shape: a list such as ["n", 2] or ["n+2"]."""

    home: str  # of its class, which is imported only when a file needs it
    fields: dict[str, Any]
    build: Callable[..., Any] | None = None  # from the class and the fields; by default the class takes them in order
    take: Callable[[Any], tuple[Any, ...]] | None = None  # the fields; by default attributes of the same names

    @property
    def kind(self) -> Any:
        return pkgutil.resolve_name(self.home)


def _own(home: str, build: Any = None, take: Any = None, /, **fields: Any) -> Part:
    return Part(f"shapedens.{home}", fields, build, take)


def _mesh(kind: Any, vertices: Floats, simplices: Floats, margin: float) -> Any:
    from shapedens.densities.joint.mesh import hat_gradients

    corners = simplices.astype(np.int64).clip(0)
    return kind(vertices, corners, *hat_gradients(vertices, corners), margin)


def _cones(kind: Any, frame: Any, points: Floats, hull: Floats, radii: Floats, margin: Floats) -> Any:
    from shapedens.densities.joint.cone_cells import Apexes

    return kind(frame, apexes := Apexes(points, hull), apexes.cells(radii), margin)


def _timestamp(kind: Any, text: str, zone: str | None) -> Any:
    return kind(text).tz_convert(zone) if zone else kind(text)


_NUMBER, _OPTION = float | int, float | int | str | tuple | None
_RECORD = {"names": tuple, "nobs": int, "shape": str}

PARTS = {
    "result": _own("storage.records:Kept", records=tuple, keys=tuple, factors=tuple, formula=str | None, learnt=tuple),
    "fit": _own(
        "storage.records:FitRecord", **_RECORD, density=Density, observed_range=tuple, discrete=bool,
        constraint=Constraint, bandwidth=_OPTION, objective_value=_NUMBER | None, loglik=_NUMBER, converged=bool,
    ),
    "curve": _own(
        "storage.records:CurveRecord", **_RECORD, curve="mean curve", smoothing=_NUMBER, edf=_NUMBER, converged=bool
    ),
    "chart": _own("storage.records:ChartRecord", **_RECORD, centiles="centiles"),
    # Densities of one column.
    "spline": _own(
        "densities.spline:SplineDensity",
        lambda kind, *fields: kind(SplineBasis(*fields[:-1]), fields[-1]),
        lambda f: (f.basis.origin, f.basis.unit, f.basis.knots, f.basis.tails, f.basis.bounds, f.masses),
        origin=_NUMBER, unit=_NUMBER, knots=["n"], tails=tuple, bounds=tuple, masses=["n+2"],
    ),
    "tail": _own("densities.spline:Tail", length=_NUMBER, room=_NUMBER),
    "kernels": _own(
        "densities.kernel:LatticeKernels", centers=["n"], bandwidth=_NUMBER, weights=["n"], bounds=tuple, modes=["k"],
    ),
    "polynomials": _own(
        "densities.piecewise:PiecewisePolynomial", None, lambda f: (f.edges, f.unscaled),
        edges=["n+1"], controls=["order", "n"],
    ),
    "steps": _own(
        "densities.piecewise:Staircase", None, lambda f: (f.edges, f.unscaled[0], f.side == "left"),
        edges=["n+1"], heights=["n"], decreasing=bool,
    ),
    "exponentials": _own(
        "densities.piecewise:PiecewiseExponential", None, lambda f: (f.edges, f.unscaled), edges=["n"], logs=["n"]
    ),
    "transformed": _own("densities.transformed:Transformed", on_scale=Univariate, scale=Scale),
    "log": _own("densities.scales:Log"),
    "asinh": _own("densities.scales:Asinh", center=_NUMBER, spread=_NUMBER, unit=_NUMBER),
    "atoms": _own("densities.with_atoms:PointMasses", places=["n"], masses=["n"]),
    "with atoms": _own(
        "densities.with_atoms:WithAtoms", None, lambda f: (f.continuous, *f.atoms),
        continuous=Univariate, places=["n"], masses=["n"],
    ),
    "whole numbers": _own("densities.whole_numbers:WholeNumbers", curve=Univariate, places=["n"], masses=["n"]),
    "above": _own("densities.whole_numbers:Above", whole=Univariate, limit=_NUMBER),
    # Joint densities.
    "plane kernels": _own(
        "densities.joint.bivariate:BivariateKernelDensity", chart="axes", centres=["n", 2], shares=["n"]
    ),
    "axes": _own("densities.joint.bivariate:Chart", scales=tuple, offset=[2], axes=[2, 2]),
    "simplices": _own(
        "densities.joint.triangulated:TriangulatedDensity", None, lambda f: (f.frame, f.mesh, f.unscaled),
        frame="frame", mesh="mesh", heights=["n"],
    ),
    "mesh": _own("densities.joint.mesh:Mesh", _mesh, vertices=["n", "d"], simplices=["k", "d+1"], margin=_NUMBER),
    "cones": _own(
        "densities.joint.cones:ConeDensity", _cones, lambda f: (f.frame, f.points, f.hull, f.arcs.radii, f.margin),
        frame="frame", points=["n", 2], hull=["k", 2], radii=["n"], margin=[2],
    ),
    "frame": _own("densities.joint.frame:Frame", centre=["d"], units=["d"]),
    # Curves and charts.
    "mean curve": _own(
        "densities.mean_curve:MeanCurve",
        range=tuple, knots=["n+4"], coefficients=["n"], origin=_NUMBER, unit=_NUMBER, bounds=tuple,
    ),
    "centiles": _own(
        "densities.centiles:Centiles",
        range=tuple, knots=["n+4"], coefficients=["n", 3], errors="exponentials", floor="end", cap="end",
        is_positive=bool,
    ),
    "end": _own("densities.centiles:End", atom=_NUMBER, limit=_NUMBER),
    # Constraints, which check their own options.
    "Unconstrained": _own("spec.constraints.kernel:Unconstrained"),
    "Unimodal": _own("spec.constraints.kernel:Unimodal", mode=_OPTION),
    "Modes": _own("spec.constraints.kernel:Modes", k=int, at=_OPTION),
    "Bell": _own("spec.constraints.kernel:Bell", strict=bool, inflections=_OPTION),
    "Symmetric": _own("spec.constraints.kernel:Symmetric", center=_OPTION),
    "MonotoneTails": _own("spec.constraints.kernel:MonotoneTails", left=_OPTION, right=_OPTION),
    "Bounded": _own("spec.constraints.kernel:Bounded", lower=_OPTION, upper=_OPTION),
    "Combined": _own("spec.constraints.kernel:Combined", members=tuple),
    "Lipschitz": _own("spec.constraints.likelihood:Lipschitz", kappa=_OPTION, norm=_OPTION, scale=_OPTION),
    "Decreasing": _own("spec.constraints.likelihood:Decreasing", lower=_OPTION),
    "Increasing": _own("spec.constraints.likelihood:Increasing", upper=_OPTION),
    "LogConcave": _own("spec.constraints.likelihood:LogConcave"),
    "Smooth": _own("spec.constraints.likelihood:Smooth", penalty=_OPTION),
    # What JSON lacks. All but the first are the keys of groups.
    "float": Part("builtins:float", {"text": str}, None, lambda value: (str(value),)),
    "interval": Part("pandas:Interval", {"left": object, "right": object, "closed": str}),
    "timestamp": Part(
        "pandas:Timestamp", {"text": str, "zone": str | None}, _timestamp,
        lambda t: (t.isoformat(), getattr(t.tz, "key", None)),
    ),
    "duration": Part("pandas:Timedelta", {"text": str}, None, lambda t: (t.isoformat(),)),
    "period": Part("pandas:Period", {"text": str, "freq": str}, None, lambda t: (str(t.start_time), t.freqstr)),
    "date": Part("datetime:date", {"year": int, "month": int, "day": int}),
    "time": Part("datetime:time", {"text": str}, lambda _, t: datetime.time.fromisoformat(t), lambda t: (str(t),)),
    "decimal": Part("decimal:Decimal", {"text": str}, None, lambda value: (str(value),)),
}  # fmt: skip
