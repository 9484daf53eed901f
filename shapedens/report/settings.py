"""What the user asked of a summary or report."""

from dataclasses import dataclass
from typing import Any

from shapedens.report import SEED


@dataclass(frozen=True)
class Settings:
    xlabel: str | None = None
    level: float = 0.95
    seed: int = SEED
    n_jobs: int | None = None
    sections: tuple[str, ...] = ()  # those asked for by name; none stands for all that apply
    in_report: bool = False  # a summary resamples less

    @property
    def resampling(self) -> dict[str, Any]:
        return {"rng": self.seed, "n_jobs": self.n_jobs}
