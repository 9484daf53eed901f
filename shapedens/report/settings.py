"""What the user asked of a summary, a report or a plot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from shapedens.base.errors import ShapedensError
from shapedens.report import ANSWERS, SECTIONS, SEED

if TYPE_CHECKING:
    from shapedens.inference.bands.band import Band


@dataclass(frozen=True)
class Settings:
    xlabel: str | None = None
    level: float = 0.95
    seed: int = SEED
    n_jobs: int | None = None
    sections: tuple[str, ...] = ()  # those asked for by name; none stands for all that apply
    asked: tuple[tuple[str, float], ...] = ()  # figures to lead with, each a statistic of `conf_int` and its `at`
    in_report: bool = False  # a summary resamples less

    @property
    def wanted_sections(self) -> list[str]:
        names = (ANSWERS if name == "answers" else [name] for name in self.sections or SECTIONS)
        return list(dict.fromkeys(chain.from_iterable(names)))

    @property
    def quantiles(self) -> list[float]:
        return [at for name, at in self.asked if name == "quantile"]

    @property
    def resampling(self) -> dict[str, Any]:
        return {"rng": self.seed, "n_jobs": self.n_jobs}

    @property
    def at_level(self) -> dict[str, Any]:
        return {"level": self.level, **self.resampling}


@dataclass(frozen=True)
class PlotOptions:
    """The arguments of `plot`. None leaves a choice to the kind of plot."""

    kind: str | None = None
    band: Band | float | None = None  # a band, its level, or True for the usual level
    kde: bool | None = None
    histogram: bool | None = None
    rug: bool | None = None
    logx: bool | None = None
    line: Mapping[str, Any] = field(default_factory=dict)  # for matplotlib's `plot`

    def allow(self, plot: str, *allowed: str) -> None:
        """Refuse what is asked for beyond the `allowed` options, of which "line" stands for all of matplotlib's."""
        asked = [name for name in ("band", "kde", "histogram", "rug", "logx") if getattr(self, name)]
        for name in [*asked, *(() if "line" in allowed else self.line)]:
            if name not in allowed:
                raise ShapedensError(f"{name} does not apply to {plot}.")
