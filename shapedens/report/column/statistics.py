"""The figures that a report can give with intervals, and what each is called."""

from typing import NamedTuple

from shapedens.report.wording import as_recorded, in_full

_NAMES = {"mean": "Mean", "sd": "Standard deviation", "gini": "Gini index"}


class Statistic(NamedTuple):
    name: str  # as in `conf_int`
    at: float = 0.0

    @property
    def label(self) -> str:
        match self.name:
            case "quantile":
                return "Median" if self.at == 0.5 else f"{in_full(self.at)} quantile"
            case "exceedance":
                return f"Share above {as_recorded(self.at)}"
            case "shortfall":
                return f"Mean of the top {in_full(1 - self.at)}"
            case "restricted_mean":
                return f"Mean restricted to {as_recorded(self.at)}"
        return _NAMES[self.name]

    @property
    def words(self) -> str:
        """The label, within a sentence."""
        return self.label if self.name == "gini" else self.label.lower()

    @property
    def unit_of_difference(self) -> str:
        return " percentage points" * (self.name == "exceedance")

    @property
    def needs_tails(self) -> bool:
        """Whether it depends on where the values that censoring hides lie."""
        return self.name in (*_NAMES, "shortfall")


MEDIAN, MEAN, SD = Statistic("quantile", 0.5), Statistic("mean"), Statistic("sd")
