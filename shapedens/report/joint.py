"""The presenter of a density of several columns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from shapedens.base.errors import ShapedensError, match_name
from shapedens.report.blocks import Blocks, Figure, Text
from shapedens.report.density import DensityPresenter
from shapedens.report.drawing import facet_figure, legend_above, panels
from shapedens.report.presenter import Contents
from shapedens.report.settings import PlotOptions
from shapedens.report.tables import Finding
from shapedens.report.wording import Ruler, counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class JointPresenter(DensityPresenter):
    @property
    def title(self) -> str:
        return self.subject.titled(f"Joint density of {self.name}")

    @property
    def contents(self) -> Contents:
        return {**super().contents, "estimate": ("The estimate", self._estimate_section)}

    def own_numbers(self, position: int) -> dict[str, Any]:
        return {f"mode_{j + 1}": place for j, place in enumerate(self.fits[position].density.mode)}

    def own_cells(self, position: int) -> dict[str, str]:
        fit = self.fits[position]
        places = zip(fit.sample.values.std(axis=0), fit.density.mode, strict=True)
        return {"Mode": f"({', '.join(Ruler(spread, place)(place) for spread, place in places)})"}

    def own_findings(self) -> Iterator[Finding]:
        place = f"is highest at {self.cells[0]['Mode']}"
        if self.subject.several:
            place = f"was estimated in {counted(len(self.fits), 'group')} by {self.subject.by}"
        yield Finding(
            f"The joint density of {self.name}, from {self.subject.nobs:,} observations, {place}. It is "
            f"{self.shape}, and zero outside the smallest convex region that holds the data."
        )

    def plot(self, ax: Axes | None, options: PlotOptions) -> Any:
        from shapedens.report.plot_joint import plot_joint

        options.allow("a joint density")
        if self.fits[0].sample.dim > 2:
            raise ShapedensError(f"A density of {self.fits[0].sample.dim} columns cannot be drawn; the limit is 2.")
        if not self.subject.factors:
            return plot_joint(self.fits[0], options.kind or "contour", ax)
        match_name("kind", options.kind or "facet", ["facet"])
        return self._draw_panels(range(len(self.fits)), *facet_figure(len(self.fits), ax))

    def _draw_panels(self, page: range, figure: Any, columns: int) -> Any:
        from shapedens.report.plot_joint import plot_joint

        axes = panels(figure, self.subject.by, [self.subject.labels[j] for j in page], columns)
        for ax, j in zip(axes, page, strict=True):
            plot_joint(self.fits[j], "contour", ax)
        if axes[0].get_legend() is None:
            legend_above(figure, axes[0])
        return axes

    def _estimate_section(self) -> Blocks:
        if self.fits[0].sample.dim > 2:
            yield Text("A density of more than two columns cannot be drawn.", "note")
        else:
            for page, which in self.subject.pages(6):
                yield Figure(
                    partial(self._draw_panels, page, columns=min(len(page), 2)),
                    f"Contours of the estimated density of {self.name}{which}.",
                    0.55 + 2.4 * math.ceil(len(page) / 2) if len(page) > 1 else 4.0,
                )
