"""A confidence band, as a table and as a picture."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.base.display import new_axes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

CALIBRATED_TAIL = 0.01  # the mass on each side of the range where the level holds
CONTRADICTION_LEVEL = 0.95  # a narrower band than this is no evidence against the constraint
_MOST_WHISKERS = 50


def contradiction(shape: str) -> str:
    return (
        f"The data contradict the constraint: no curve that is {shape} fits inside the band. The band is for the "
        "density without that constraint, and the estimate may leave it."
    )


@dataclass(frozen=True, eq=False, repr=False)
class Band:
    """Limits for the true density, as `Fit.confidence_band` returns them.

    Attributes
    ----------
    x, estimate, lower, upper : ndarray
        The places, the fit's density there, and the limits.
    level : float
        The probability that the band holds the true density.
    kind : {"simultaneous", "pointwise"}
        Whether it does so everywhere at once, or at any one place.
    calibrated : tuple of float
        The range over which `level` holds.
    contradicted : bool
        No curve of the constraint's shape fits inside the band, so the estimate may leave it.
    tightened : bool
        The shape made the band narrower somewhere.
    n_boot, failures : int
        The number of resamples, and of those that failed.
    notes : tuple of str
        Remarks in words.
    discrete : bool
        The limits are for the probabilities of whole numbers. They are exact, and take no resamples.

    Examples
    --------
    >>> fit = sd.fit_shape_constrained(sd.datasets.load("faithful")["eruptions"])
    >>> fit.confidence_band(rng=0).contradicted
    True
    """

    x: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    level: float
    kind: str
    calibrated: tuple[float, float]
    contradicted: bool
    tightened: bool
    n_boot: int
    failures: int
    notes: tuple[str, ...]
    discrete: bool = field(default=False, kw_only=True)

    @property
    def label(self) -> str:
        return f"{100 * self.level:g}% {self.kind} band"

    def __repr__(self) -> str:
        start, stop = self.calibrated
        digits = 4 + max(0, int(np.log10(max(abs(start), abs(stop)) / (stop - start or 1) or 1)))
        failed = f", of which {self.failures:,} failed" if self.failures else ""
        target = "probabilities" if self.discrete else f"density, from {self.n_boot:,} resamples{failed}"
        headline = (
            f"{self.label} for the true {target}.\n"
            f"It is calibrated from {start:.{digits}g} to {stop:.{digits}g}, the central "
            f"{1 - 2 * CALIBRATED_TAIL:.0%} of the data as far as they were observed."
        )
        return "\n".join((headline, *self.notes))

    def to_frame(self) -> pd.DataFrame:
        """A row for each place: `x`, `estimate`, `lower` and `upper`.

        Returns
        -------
        pandas.DataFrame
            The band as a table.

        Examples
        --------
        >>> band = sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"]).confidence_band(rng=0)
        >>> list(band.to_frame())
        ['x', 'estimate', 'lower', 'upper']
        """
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in ("x", "estimate", "lower", "upper")})

    def _within(self, shown: Mask, stretch: Callable[[Floats], Floats | float], shift: float = 0.0) -> Band:
        """For drawing: at some of its places, with its heights stretched."""
        x = self.x[shown]
        return replace(self, x=x + shift, lower=self.lower[shown] * stretch(x), upper=self.upper[shown] * stretch(x))

    def shade(self, ax: Axes, color: Any = "C0") -> None:
        """Draw only the band, paler outside the range where it is calibrated. A few whole numbers get whiskers.

        Parameters
        ----------
        ax : matplotlib.axes.Axes
            Where to draw.
        color : color, optional
            Any colour that matplotlib knows.

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> band = sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"]).confidence_band(rng=0)
        >>> band.shade(Figure().subplots(), "grey")
        """
        if self.discrete and len(self.x) <= _MOST_WHISKERS:
            ax.vlines(self.x, self.lower, self.upper, color=color, linewidth=1, label=self.label, zorder=5)
            return
        order = np.argsort(self.x)
        x = np.union1d(self.x, np.clip(self.calibrated, self.x.min(), self.x.max()))
        lower, upper = (np.interp(x, self.x[order], limit[order]) for limit in (self.lower, self.upper))
        start, stop = self.calibrated
        parts = [
            ((x >= start) & (x <= stop), 0.3, self.label),
            (x <= start, 0.1, None),
            (x >= stop, 0.1, None),
        ]
        for part, alpha, label in parts:
            if part.sum() > 1 or label:
                ax.fill_between(x[part], lower[part], upper[part], color=color, alpha=alpha, lw=0, label=label)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the estimate in its band, or only the band on axes that already show the estimate.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default on a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> band = sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"]).confidence_band(rng=0)
        >>> band.plot().get_ylabel()
        'Density'
        """
        ax = ax or new_axes()
        order = np.argsort(self.x)
        drawn = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
        top = ax.get_ylim()[1] if ax.has_data() else 0
        draw = ax.bar if self.discrete else ax.plot
        curve = drawn.get("Estimate") or draw(self.x[order], self.estimate[order], color="C0", label="Estimate")[0]
        self.shade(ax, "black" if self.discrete else getattr(curve, "get_color", lambda: "C0")())
        ax.set_ylabel("Probability" if self.discrete else "Density")
        heights = np.r_[self.upper, self.estimate]
        ax.set_ylim(0, max(top, 1.15 * np.max(heights, where=np.isfinite(heights), initial=0)))
        ax.legend(frameon=False)
        if self.contradicted:
            ax.set_title("The data contradict the constraint", fontsize="medium")
        return ax
