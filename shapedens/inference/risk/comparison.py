"""A comparison of risks, as a table and as a picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.display import new_axes
from shapedens.base.errors import ShapedensError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

RAW_FREQUENCIES = "raw frequencies"  # which stand for the ordinary KDE where the variable is discrete


@dataclass(frozen=True, eq=False)
class Risk:
    """One estimator's mean integrated squared error, which is `squared_bias` + `variance`."""

    bandwidth: float | None
    mise: float
    se: float
    squared_bias: float
    variance: float
    ise: float | None  # on the data themselves, if the truth is known
    mse: Floats  # at the comparison's places `x`


@dataclass(frozen=True, eq=False, repr=False)
class MiseComparison:
    """The estimate's risk beside that of kernel estimates with no constraint, as `Fit.compare_mise` returns it.

    Attributes
    ----------
    constrained, unsharpened, best_kde : float
        The mean integrated squared error (MISE) of the estimate, of `fit.unsharpened`, and of the best ordinary KDE.
    ratio, ratio_se : float
        `constrained / unsharpened`, and its standard error over the paired samples.
    risks : dict
        The details for "constrained", "unsharpened" and "best KDE".
    best_rule : str
        The bandwidth rule that gave the ordinary KDE its least MISE. For a discrete fit it is "raw frequencies".
    cv_difference, cv_se : float or None
        The cross-validated risk, constrained minus unsharpened, and its standard error. None given a truth.
    assumes_constraint : bool
        The samples were drawn from the fit.
    x : ndarray
        The places at which errors were measured.
    n_sim, failures : int
        The number of simulated samples, and of those whose fit failed.
    notes : tuple of str
        Remarks in words.

    Examples
    --------
    >>> fit = sd.fit_shape_constrained(sd.datasets.distribution("t3").rvs(50, rng=0), bandwidth=0.3)
    >>> fit.compare_mise("t3", n_sim=20, rng=0).ratio < 1
    True
    """

    risks: dict[str, Risk]
    ratio_se: float
    best_rule: str
    cv_difference: float | None
    cv_se: float | None
    assumes_constraint: bool
    x: Floats
    n_sim: int
    failures: int
    notes: tuple[str, ...]

    @property
    def constrained(self) -> float:
        return self.risks["constrained"].mise

    @property
    def unsharpened(self) -> float:
        return self.risks["unsharpened"].mise

    @property
    def best_kde(self) -> float:
        return self.risks["best KDE"].mise

    @property
    def ratio(self) -> float:
        """Below 1 where the constraint helps."""
        return self.constrained / self.unsharpened

    def __repr__(self) -> str:
        failed = f", of which {self.failures:,} failed" if self.failures else ""
        lines = [
            f"MISE over {self.n_sim:,} simulated samples{failed}",
            self.to_frame().to_string(float_format="{:.4g}".format, na_rep="", index_names=False),
            f"What the shape did, constrained / unsharpened: {self.ratio:.3f} (standard error {self.ratio_se:.3f}).",
            f"What the kernels did, unsharpened / best KDE: {self.unsharpened / self.best_kde:.3f}. "
            f"The KDE's best rule is {self.best_rule}.",
        ]
        if self.best_rule == RAW_FREQUENCIES:
            lines[2:] = [f"Constrained / raw frequencies (the last row): {self.constrained / self.best_kde:.3f}."]
        if self.cv_difference is not None:
            lines.append(
                f"Cross-validated risk, constrained − unsharpened: {self.cv_difference:.3g} "
                f"(standard error {self.cv_se:.2g})."
            )
        return "\n".join((*lines, *self.notes))

    def to_frame(self) -> pd.DataFrame:
        """A row for each estimator.

        Returns
        -------
        pandas.DataFrame
            `bandwidth`, `mise`, `se`, `squared_bias`, `variance`, and `ise` on the data if the truth is known.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip")["inches"])
        >>> list(fit.compare_mise(n_sim=5, rng=0).to_frame().index)
        ['constrained', 'unsharpened', 'best KDE']
        """
        import pandas as pd

        names = ["bandwidth", "mise", "se", "squared_bias", "variance"] + ["ise"] * (not self.assumes_constraint)
        rows = [[getattr(risk, name) for name in names] for risk in self.risks.values()]
        return pd.DataFrame(rows, pd.Index(list(self.risks), name="estimator"), names, dtype=float)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the mean squared errors by position; in two dimensions, their difference.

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
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip")["inches"])
        >>> fit.compare_mise(n_sim=5, rng=0).plot().get_ylabel()
        'Mean squared error'
        """
        if self.x.ndim > 1 and self.x.shape[1] > 2:
            raise ShapedensError(f"plot needs a density of one or two columns; this one has {self.x.shape[1]}.")
        ax = ax or new_axes()
        (self._draw_curves if self.x.ndim == 1 else self._draw_map)(ax)
        return ax

    def _draw_curves(self, ax: Axes) -> None:
        styles = {
            "constrained": ("Constrained", "C0", "-"),
            "unsharpened": ("No shape imposed", "0.3", "--"),
            "best KDE": (f"Ordinary KDE by its best rule ({self.best_rule})", "C1", ":"),
        }
        if self.best_rule == RAW_FREQUENCIES:
            styles["best KDE"] = ("Raw frequencies", "C1", ":")
        largest = np.max([risk.mse for risk in self.risks.values()], axis=0)
        first, last = np.flatnonzero(largest >= 2e-3 * np.quantile(largest, 0.95))[[0, -1]]
        shown = slice(first, last + 1)
        for name, (label, color, line) in styles.items():
            ax.plot(self.x[shown], self.risks[name].mse[shown], line, color=color, label=label)
        ax.set_ylabel("Mean squared error")
        ax.set_ylim(0, 1.1 * min(largest.max(), 3 * np.quantile(largest, 0.95)))  # clips a spike at an end
        ax.legend(frameon=False)

    def _draw_map(self, ax: Axes) -> None:
        from matplotlib.ticker import MaxNLocator

        excess = self.risks["constrained"].mse - self.risks["unsharpened"].mse
        reach = np.abs(excess).max()
        levels = MaxNLocator(12, symmetric=True).tick_values(-reach, reach)
        filled = ax.tricontourf(self.x[:, 0], self.x[:, 1], excess, levels=levels, cmap="RdBu_r")
        visible = self.x[np.abs(excess) >= reach / 100]  # heavy tails put most nodes far from any error
        ax.set(xlim=(visible[:, 0].min(), visible[:, 0].max()), ylim=(visible[:, 1].min(), visible[:, 1].max()))
        ax.figure.colorbar(filled, ax=ax, label="Mean squared error, constrained − KDE")
