"""A comparison of groups, as tables and as a picture."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Seed
from shapedens.base.display import LITERAL, group_label, new_axes
from shapedens.data.sample import Sample
from shapedens.estimation.estimator import Estimate
from shapedens.inference.intervals.table import asked_for, differences, figures_of, tabulated

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

DECILES = np.arange(1, 10) / 10
_MOST_DRAWN = 6


@dataclass(frozen=True, eq=False)
class Contrast:
    """One group against the reference. The arrays have an entry for each decile."""

    pvalue: float
    shift: Floats
    lower: Floats
    upper: Floats
    median_limits: tuple[float, float]
    prob_greater: float
    overlap: float


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison:
    """Whether groups differ and where, as `GroupedFit.compare` returns it.

    Attributes
    ----------
    pvalue : float
        Of the test that all groups have one distribution.
    reference : object
        The group that the others are set against.
    level : float
        Of the intervals and the band.
    shifts : pandas.DataFrame
        For each `group` and `quantile`, the `shift` from the reference. Its limits, `lower` and `upper`, hold at all
        nine deciles of a group together. An end that the data cannot give is infinite.
    notes : tuple of str
        Remarks in words.

    Examples
    --------
    >>> trial = sd.fit_shape_constrained(sd.datasets.load("airquality"), formula="temp ~ month")
    >>> trial.compare(rng=0).pvalue < 0.001
    True
    """

    pvalue: float
    reference: Hashable
    level: float
    contrasts: dict[Hashable, Contrast]
    name: str  # of what was measured
    notes: tuple[str, ...]
    groups: Mapping[Hashable, Estimate | Sample]

    def __repr__(self) -> str:
        lines = [
            f"Test that {self.name} has one distribution in the {len(self.contrasts) + 1:,} groups: "
            f"p = {max(self.pvalue, 1e-300):.2g}",
            f"Each group against {group_label(self.reference)}, with Holm's p-value for their being alike, and a "
            f"{100 * self.level:g}% interval for the shift of the median:",
            self.to_frame().to_string(index=False, float_format="{:.4g}".format, max_rows=60),
        ]
        return "\n".join((*lines, *self.notes))

    @property
    def shifts(self) -> pd.DataFrame:
        import pandas as pd

        rows = [
            (group, *figures)
            for group, contrast in self.contrasts.items()
            for figures in zip(DECILES, contrast.shift, contrast.lower, contrast.upper, strict=True)
        ]
        return pd.DataFrame(rows, columns=["group", "quantile", "shift", "lower", "upper"])

    def to_frame(self) -> pd.DataFrame:
        """A row for each group against the reference.

        Returns
        -------
        pandas.DataFrame
            `group`; `pvalue`, Holm-adjusted, for its having the reference's distribution; `median_shift` with its
            interval, `lower` and `upper`; `prob_greater`, the chance that one of its values exceeds one of the
            reference's; and `overlap`, the area under both densities.

        Examples
        --------
        >>> months = sd.fit_shape_constrained(sd.datasets.load("airquality"), formula="temp ~ month")
        >>> months.compare(rng=0).to_frame()["group"].tolist()
        [6, 7, 8, 9]
        """
        import pandas as pd

        rows = [
            (group, each.pvalue, each.shift[len(DECILES) // 2], *each.median_limits, each.prob_greater, each.overlap)
            for group, each in self.contrasts.items()
        ]
        names = ["group", "pvalue", "median_shift", "lower", "upper", "prob_greater", "overlap"]
        return pd.DataFrame(rows, columns=names)

    def conf_int(
        self,
        *,
        quantile: ArrayLike = (),
        exceedance: ArrayLike = (),
        shortfall: ArrayLike = (),
        restricted_mean: ArrayLike = (),
        gini: bool = False,
        level: float | None = None,
        rng: Seed = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """Confidence intervals for each group's difference from the reference, with no adjustment for their number.

        Parameters
        ----------
        quantile, exceedance, shortfall, restricted_mean, gini, level, rng, n_jobs
            As for a fit's `conf_int`. The level is by default the comparison's.

        Returns
        -------
        pandas.DataFrame
            `group`, and the columns of a fit's `conf_int`.

        Examples
        --------
        >>> sexes = sd.fit_shape_constrained(sd.datasets.load("lung"), formula="Surv(days, died) ~ sex")
        >>> table = sexes.compare(rng=0).conf_int(restricted_mean=365, rng=0)
        >>> bool((table["lower"] * table["upper"] > 0).all())
        True
        """
        import pandas as pd

        asked = asked_for(quantile, exceedance, shortfall, restricted_mean, gini)
        options = self.level if level is None else level, rng, n_jobs
        base = figures_of(self.groups[self.reference], *options)
        found = differences((figures_of(self.groups[group], *options) for group in self.contrasts), base, asked)
        table = tabulated(asked * len(self.contrasts), found)
        table.insert(0, "group", pd.Series([group for group in self.contrasts for _ in asked]))
        return table

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each group's shift at each decile, with its band. A dot is filled where the band leaves out 0.

        Of more than six groups, those six are drawn that differ most surely from the reference.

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
        >>> months = sd.fit_shape_constrained(sd.datasets.load("airquality"), formula="temp ~ month")
        >>> months.compare(rng=0).plot().get_ylabel()
        'Shift in temp from 5'
        """
        ax = ax or new_axes()
        surest = sorted(self.contrasts, key=lambda group: self.contrasts[group].pvalue)[:_MOST_DRAWN]
        drawn = {group: contrast for group, contrast in self.contrasts.items() if group in surest}
        figures = np.append([[each.lower, each.shift, each.upper] for each in drawn.values()], 0)
        low, high = figures[np.isfinite(figures)].min(), figures[np.isfinite(figures)].max()
        bottom, top = low - 0.08 * (high - low or 1), high + 0.08 * (high - low or 1)
        ax.axhline(0, color="0.4", lw=0.8)
        lines = []
        for rank, each in enumerate(drawn.values()):
            x = DECILES + min(0.015, 0.06 / len(drawn)) * (rank - (len(drawn) - 1) / 2)
            lines += ax.plot(x, each.shift, "o-", lw=1, ms=5, markerfacecolor="white")
            color, sure = lines[-1].get_color(), (each.lower > 0) | (each.upper < 0)
            ax.vlines(x, each.lower.clip(bottom), each.upper.clip(max=top), color=color, alpha=0.45, lw=2.5)
            ax.scatter(x[sure], each.shift[sure], s=25, color=color, zorder=3)
            for limits, end, arrow in ((each.lower, bottom, "v"), (each.upper, top, "^")):
                ax.plot(x[np.isinf(limits)], np.full(np.isinf(limits).sum(), end), arrow, color=color, ms=5)
        ax.set_xticks(DECILES, [f"{p:.0%}" for p in DECILES])
        ax.set_xlabel(f"Quantile\nBars: {100 * self.level:g}% simultaneous band. Filled: it leaves out 0.")
        ax.set_ylabel(f"Shift in {self.name} from {group_label(self.reference)}", **LITERAL)
        some = f"{len(drawn)} of {len(self.contrasts):,} groups" if len(drawn) < len(self.contrasts) else None
        legend = ax.legend(
            lines,
            map(group_label, drawn),
            title=some,
            frameon=False,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=3 if max(len(group_label(key)) for key in drawn) < 18 else 2,
        )
        for text in legend.get_texts():
            text.set(**LITERAL)
        return ax
