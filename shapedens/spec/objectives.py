"""How far sharpened data y are from the data x: the objectives of Wolters (2009), section 2.2.

Each can be called on two vectors, as `objective(y, x, bandwidth)`.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, finite_number, finite_vector, look_up, positive_number
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.quadrature import gauss_legendre
from shapedens.spec.losses import ARCTAN, POWER, Loss
from shapedens.spec.matching import rematch

Terms: TypeAlias = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Objective(ABC):
    @property
    def name(self) -> str:
        return type(self).__name__

    def __call__(self, y: ArrayLike, x: ArrayLike, bandwidth: float = 1.0, weights: ArrayLike | None = None) -> float:
        moved, data = finite_vector("y", y), finite_vector("x", x)
        shares = None if weights is None else finite_vector("weights", weights, len(data))
        if len(moved) != len(data):
            raise ShapedensError(f"y and x must have the same length; got {len(moved)} and {len(data)}.")
        if shares is not None:
            if shares.min() <= 0:
                raise ShapedensError(f"weights must be positive; got {shares.min():g}.")
            shares = shares / shares.mean()
        bandwidth = positive_number("bandwidth", bandwidth)
        return self.measure(moved, KernelDensity(moved, bandwidth, shares), KernelDensity(data, bandwidth, shares))

    @abstractmethod
    def measure(self, y: Floats, density: KernelDensity, kde: KernelDensity) -> float:
        """The value for points y that give `density`, where `kde` holds the data and their weights."""


@dataclass(frozen=True)
class Pointwise(Objective):
    """Σ wᵢ ρ(yᵢ − xᵢ). A sorted form first matches y to x in order, among points of equal weight."""

    def measure(self, y: Floats, density: KernelDensity, kde: KernelDensity) -> float:
        x, weights = kde.centers, kde.weights
        costs = self.cost(np.abs((rematch(y, x, weights) if self.sorted else y) - x), kde.bandwidth)
        return float(costs.sum() if weights is None else costs @ weights)

    if TYPE_CHECKING:

        @property
        def sorted(self) -> bool: ...

    @abstractmethod
    def cost(self, distance: Floats, bandwidth: float) -> Floats: ...

    @abstractmethod
    def losses(self, bandwidth: float) -> tuple[Loss, ...]:
        """Smooth stand-ins for ρ, to be minimised in turn."""


@dataclass(frozen=True)
class L(Pointwise):
    """Σ |yᵢ − xᵢ|^alpha, in the data's units.

    Parameters
    ----------
    alpha
        The power, from 1 to 2.
    sorted
        Whether y is first matched to x in order.

    Examples
    --------
    >>> sd.L(2)([0, 1], [0, 4])
    9.0
    """

    alpha: float
    sorted: bool = False

    def __post_init__(self) -> None:
        if not 1 <= finite_number("L: alpha", self.alpha) <= 2:
            raise ShapedensError(f"L: alpha must be from 1 to 2; got {self.alpha!r}.")

    @property
    def name(self) -> str:
        return f"L{self.alpha:g}" + "s" * self.sorted

    def cost(self, distance: Floats, bandwidth: float) -> Floats:
        return distance**self.alpha

    def losses(self, bandwidth: float) -> tuple[Loss, ...]:
        widths = (1.0,) if self.alpha == 2 else (0.1, 1e-3) if self.alpha > 1.25 else (0.1, 5e-3, 1e-4)
        return tuple(Loss(POWER, float(self.alpha), width) for width in widths)


@dataclass(frozen=True)
class _Scaled(Pointwise):
    """Distance is measured in units of `scale`, by default the bandwidth."""

    scale: float | None = None
    sorted: bool = False

    def __post_init__(self) -> None:
        if self.scale is not None:
            positive_number(f"{type(self).__name__}: scale", self.scale)

    @property
    def name(self) -> str:
        name = type(self).__name__ + "s" * self.sorted
        return name if self.scale is None else f"{name} (scale {self.scale:g})"

    def _widths(self, bandwidth: float) -> list[float]:
        """A corner much sharper than the bandwidth is approached in stages."""
        width = (self.scale or bandwidth) / bandwidth
        return [stage for stage in (0.1, 5e-3) if stage > 3 * width] + [max(width, 1e-5)]


@dataclass(frozen=True)
class RC(_Scaled):
    """Rounded corners: Σ √(1 + dᵢ²) − 1, where dᵢ is the distance moved.

    Parameters
    ----------
    scale
        The unit of distance. By default the bandwidth, so that a fit does not depend on the data's units.
    sorted
        Whether y is first matched to x in order.

    Examples
    --------
    >>> sd.RC()([0, 1], [0, 4], bandwidth=4)
    0.25
    """

    def cost(self, distance: Floats, bandwidth: float) -> Floats:
        d = distance / (self.scale or bandwidth)
        return d * d / (np.sqrt(1 + d * d) + 1)

    def losses(self, bandwidth: float) -> tuple[Loss, ...]:
        return tuple(Loss(POWER, 1.0, width) for width in self._widths(bandwidth))


@dataclass(frozen=True)
class Tan(_Scaled):
    """Hall and Kang's Σ ∫ arctan t dt, from 0 to the distance moved.

    Parameters
    ----------
    scale
        The unit of distance. By default the bandwidth, so that a fit does not depend on the data's units.
    sorted
        Whether y is first matched to x in order.

    Examples
    --------
    >>> round(sd.Tan()([0, 1], [0, 2]), 3)
    0.439
    """

    def cost(self, distance: Floats, bandwidth: float) -> Floats:
        d = distance / (self.scale or bandwidth)
        return d * np.arctan(d) - np.log1p(d * d) / 2

    def losses(self, bandwidth: float) -> tuple[Loss, ...]:
        return tuple(Loss(ARCTAN, 1.0, width) for width in self._widths(bandwidth))


@dataclass(frozen=True)
class OfDensities(Objective):
    """∫ ψ(f, f₀), where f is the sharpened KDE and f₀ the ordinary one."""

    node_spacing = 0.5  # in bandwidths: the solver's quadrature
    # Stages by which a corner of ψ is approached, relative to the largest |f − f₀|.
    smoothings: ClassVar[tuple[float, ...]] = (0.0,)

    @abstractmethod
    def derivatives(self, log_f: Floats, log_f0: Floats, n: float, smoothing: float) -> Terms:
        """ψ, f ψ′ and a positive stand-in for f² ψ″, for densities per bandwidth.

        They are scaled so that moving one of the n points by a bandwidth costs about 1.
        """


def _joint_knots(density: KernelDensity, kde: KernelDensity) -> Floats:
    return np.union1d(density.knots, kde.knots)


@dataclass(frozen=True)
class ISE(OfDensities):
    """Integrated squared error: ∫ (f − f₀)², where f is the sharpened KDE and f₀ the ordinary one.

    Examples
    --------
    >>> round(sd.ISE()([0], [1], bandwidth=1), 3)
    0.125
    """

    def measure(self, y: Floats, density: KernelDensity, kde: KernelDensity) -> float:
        nodes, weights = gauss_legendre(_joint_knots(density, kde))
        return float(weights @ (density.pdf(nodes) - kde.pdf(nodes)) ** 2)

    def derivatives(self, log_f: Floats, log_f0: Floats, n: float, smoothing: float) -> Terms:
        f, f0 = n * np.exp(log_f), n * np.exp(log_f0)
        return 2 * (f - f0) ** 2, 4 * f * (f - f0), 4 * f * f


@dataclass(frozen=True)
class KL(OfDensities):
    """Kullback–Leibler divergence: ∫ f log(f / f₀), where f is the sharpened KDE and f₀ the ordinary one.

    Examples
    --------
    >>> round(sd.KL()([0], [1], bandwidth=1), 3)
    0.5
    """

    def measure(self, y: Floats, density: KernelDensity, kde: KernelDensity) -> float:
        nodes, weights = gauss_legendre(density.knots, 12)  # log f₀ has sharp corners in gaps of the data
        log_f = density.logpdf(nodes)
        return float(weights @ (np.exp(log_f) * (log_f - kde.logpdf(nodes))))

    def derivatives(self, log_f: Floats, log_f0: Floats, n: float, smoothing: float) -> Terms:
        f = n * np.exp(log_f)
        return f * (log_f - log_f0 - 1), f * (log_f - log_f0), f  # ∫ f is constant, so −f costs nothing


@dataclass(frozen=True)
class TV(OfDensities):
    """Total variation: ½ ∫ |f − f₀|, where f is the sharpened KDE and f₀ the ordinary one.

    Examples
    --------
    >>> round(sd.TV()([0], [1], bandwidth=1), 3)
    0.383
    """

    node_spacing = 1 / 3
    smoothings = (0.1, 0.01)

    def measure(self, y: Floats, density: KernelDensity, kde: KernelDensity) -> float:
        """The curves are cut where they cross, and each piece is a difference of cdfs."""
        grid = np.sort(gauss_legendre(_joint_knots(density, kde))[0])
        excess = density.pdf(grid) - kde.pdf(grid)
        before = np.flatnonzero((excess[:-1] > 0) != (excess[1:] > 0))
        low, high, at_low, at_high = grid[before], grid[before + 1], excess[before], excess[before + 1]
        guess = low + (high - low) * at_low / (at_low - at_high)
        crossings = (guess - (density.pdf(guess) - kde.pdf(guess)) * (high - low) / (at_high - at_low)).clip(low, high)
        gaps = density.cdf(crossings) - kde.cdf(crossings)
        return float(np.abs(np.diff(gaps, prepend=0, append=0)).sum() / 2)

    def derivatives(self, log_f: Floats, log_f0: Floats, n: float, smoothing: float) -> Terms:
        f, f0 = n * np.exp(log_f), n * np.exp(log_f0)
        rounded = np.hypot(f - f0, smoothing)
        return rounded, f * (f - f0) / rounded, f * f / rounded


@dataclass(frozen=True)
class LIK(OfDensities):
    """Minus the log-likelihood of the data under the sharpened KDE: −Σ wᵢ log f(xᵢ).

    Examples
    --------
    >>> round(sd.LIK()([0], [1], bandwidth=1), 3)
    1.419
    """

    node_spacing = 0.0  # the data, not a grid, are its quadrature nodes

    def measure(self, y: Floats, density: KernelDensity, kde: KernelDensity) -> float:
        return -float(np.average(density.logpdf(kde.centers), weights=kde.weights)) * len(kde.centers)

    def derivatives(self, log_f: Floats, log_f0: Floats, n: float, smoothing: float) -> Terms:
        # At d bandwidths from every kernel, log f is a parabola and f² ψ″ overstates its curvature d² times.
        far = np.maximum(-log_f - math.log(n), 0)
        return -log_f, np.full(len(log_f), -1.0), 1 / (1 + far * far)


@dataclass(frozen=True)
class Custom(Objective):
    """A user's `function(y, x)`, in the data's units."""

    function: Callable[[Floats, Floats], float]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "custom")

    def measure(self, y: Floats, density: KernelDensity, kde: KernelDensity) -> float:
        return self.of_rows(y, kde.centers)

    def of_rows(self, y: Floats, x: Floats) -> float:
        value = self.function(y.copy(), x.copy())
        return math.inf if value == math.inf else finite_number(f"The value of objective {self.name}", value)


ObjectiveLike: TypeAlias = str | Objective | Callable[[Floats, Floats], float]

OBJECTIVES: dict[str, Objective] = {
    "RC": RC(),
    "L1": L(1),
    "L2": L(2),
    "tan": Tan(),
    "RCs": RC(sorted=True),
    "L1s": L(1, sorted=True),
    "L2s": L(2, sorted=True),
    "tans": Tan(sorted=True),
    "ISE": ISE(),
    "KL": KL(),
    "TV": TV(),
    "LIK": LIK(),
}


def as_objective(wanted: ObjectiveLike) -> Objective:
    if isinstance(wanted, Objective):
        return wanted
    if callable(wanted) and not isinstance(wanted, type):
        return Custom(wanted)
    return look_up("objective", wanted, OBJECTIVES)
