"""The kernel estimate at every bandwidth at once, in two pictures.

*SiZer* (Chaudhuri and Marron 1999) marks where the estimate's slope is surely not zero. A rise and then a fall along
one row is a mode at that bandwidth. The *mode tree* (Minnotte and Scott 1993) follows every mode, sure or not, as the
bandwidth shrinks. Both work on the data in narrow bins, and so cost the same at any size.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shapedens.base.arrays import Floats, Ints
from shapedens.base.display import LITERAL
from shapedens.densities.kernel import KernelDensity
from shapedens.inference.modes.knots import Knots, levels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FALLING, UNSURE, RISING, SPARSE = range(4)
_LEGEND = {"Falling": "#d6604d", "No sure slope": "#e4dcef", "Rising": "#4393c3", "Too few data": "#a6a6a6"}
_PLACES, _BANDWIDTHS = 512, 61
_HIDDEN_TAIL = 0.005
_FEWEST_NEAR = 5  # observations under a kernel, for its slope to be about normal


@dataclass(frozen=True, eq=False)
class ScaleSpace:
    knots: Knots
    name: str
    level: float

    @cached_property
    def _edges(self) -> Floats:
        """Of the bins: the view, and as much again on each side for the widest kernels to reach."""
        low, high = np.interp([_HIDDEN_TAIL, 1 - _HIDDEN_TAIL], self.knots.levels, self.knots.places)
        low, high = low - (high - low) / 20, high + (high - low) / 20
        return np.linspace(2 * low - high, 2 * high - low, 3 * _PLACES + 1)

    def _binned(self, gaps: Floats) -> Floats:
        return np.diff(np.interp(self._edges, self.knots.places, levels_of(gaps))) * gaps.sum()

    @cached_property
    def _centers(self) -> Floats:
        return (self._edges[1:] + self._edges[:-1]) / 2

    @property
    def places(self) -> Floats:
        return self._centers[_PLACES:-_PLACES]

    @cached_property
    def bandwidths(self) -> Floats:
        """From a quarter of the view down to two bins."""
        return np.geomspace(_PLACES / 4, 2, _BANDWIDTHS) * (self._edges[1] - self._edges[0])

    def slopes(self) -> Ints:
        """FALLING, UNSURE, RISING or SPARSE, with a row for each bandwidth and a column for each place.

        The level holds along each row. By Rice's formula, the standardised slope leaves ±q somewhere on a length L
        with probability at most (1 + √1.5 L / πh) exp(−q² / 2).
        """
        bins, rows = self.knots.gaps.regrouped(self._binned), []
        for bandwidth in self.bandwidths / (self._edges[1] - self._edges[0]):
            u = np.arange(-_PLACES, _PLACES + 1) / bandwidth
            bell = np.exp(-(u**2) / 2)
            influences = sliding_window_view(np.pad(u * bell, _PLACES - 1), 3 * _PLACES)[::-1]
            slope = influences @ bins.masses / bins.masses.sum()
            variance = bins.variance(influences - slope[:, None])
            with np.errstate(invalid="ignore"):
                sparse = ~(bins.regrouped(partial(np.correlate, v=bell)).sizes > _FEWEST_NEAR)
            crossings = 1 + math.sqrt(1.5) * np.sum(~sparse) / (math.pi * bandwidth)
            sure = slope**2 > 2 * math.log(crossings / (1 - self.level)) * variance
            rows.append(np.select([sparse, ~sure, slope > 0], [SPARSE, UNSURE, RISING], FALLING))
        return np.array(rows)

    def modes(self) -> list[Floats]:
        """The estimate's modes that are in view, at each bandwidth."""
        masses = self._binned(self.knots.masses)
        every = (KernelDensity(self._centers, bandwidth, masses).modes for bandwidth in self.bandwidths)
        return [modes[(modes >= self.places[0]) & (modes <= self.places[-1])] for modes in every]

    def draw_sizer(self, ax: "Axes") -> None:
        from matplotlib.colors import ListedColormap
        from matplotlib.patches import Patch

        colors = ListedColormap(list(_LEGEND.values()))
        ax.pcolormesh(self.places, self.bandwidths, self.slopes(), cmap=colors, vmin=-0.5, vmax=3.5, rasterized=True)
        patches = [Patch(color=color, label=label) for label, color in _LEGEND.items()]
        ax.legend(
            handles=patches, ncols=4, frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize="small"
        )
        self._label(ax)

    def draw_tree(self, ax: "Axes") -> None:
        """A mode goes on as the nearest one of the next bandwidth. A new one is joined to the nearest old one."""
        from matplotlib.collections import LineCollection

        branches, splits = [], []
        for (wide, old), (narrow, new) in pairwise(zip(self.bandwidths, self.modes(), strict=True)):
            heirs = new[np.abs(new - old[:, None]).argmin(axis=1)]
            branches += [[(mode, wide), (heir, narrow)] for mode, heir in zip(old, heirs, strict=True)]
            splits += [
                [(heirs[np.abs(heirs - mode).argmin()], narrow), (mode, narrow)] for mode in set(new) - set(heirs)
            ]
        ax.add_collection(LineCollection(branches, color="C0", capstyle="round"))
        ax.add_collection(LineCollection(splits, color="0.5", linewidth=0.7, linestyle=":"))
        self._label(ax)

    def _label(self, ax: "Axes") -> None:
        from matplotlib.ticker import LogLocator, NullFormatter

        ax.set(xlim=self.places[[0, -1]], yscale="log", ylabel="Bandwidth")
        ax.set_xlabel(self.name, **LITERAL)
        ax.set_ylim(self.bandwidths[-1], self.bandwidths[0])
        ax.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
