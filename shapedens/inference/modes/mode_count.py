"""How many modes the data show: the least k for which the test of k modes against more does not reject."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shapedens.base.arrays import Seed
from shapedens.base.errors import as_generator, look_up, whole_number
from shapedens.data.rows import as_sample
from shapedens.inference.levels import checked_level
from shapedens.inference.modes.knots import Knots
from shapedens.inference.modes.mode_tests import Resampling, excess_mass_test
from shapedens.inference.modes.null_density import sharpened_null
from shapedens.inference.modes.scale_space import ScaleSpace
from shapedens.inference.modes.unimodality import DEFAULT_RESAMPLES, as_histogram, testable, what_is_tested
from shapedens.inference.replicate import resample_count
from shapedens.spec.constraints.kernel import MAX_MODES

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_ENOUGH = 50  # resamples as extreme as the data, after which a p-value is known to a seventh of itself
_PLOTS = {"sizer": ScaleSpace.draw_sizer, "tree": ScaleSpace.draw_tree}


@dataclass(frozen=True, eq=False, repr=False)
class ModeCount:
    """The result of `count_modes`.

    Attributes
    ----------
    modes : int
        The least number of modes that is not rejected; `max_modes` + 1 if all are. There may be more, too slight
        for the data to show.
    statistics, pvalues : tuple of float
        The excess mass and its p-value, for 1, 2, ... modes against more.
    level : float
        A number of modes is rejected if its p-value is at most 1 − `level`.
    nobs : int
        The number of observations.
    notes : tuple of str
        What was assumed of the data, such as that their ties are rounding.
    """

    statistics: tuple[float, ...]
    pvalues: tuple[float, ...]
    level: float
    nobs: int
    notes: tuple[str, ...]
    _scale_space: ScaleSpace

    @property
    def modes(self) -> int:
        kept = (k for k, pvalue in enumerate(self.pvalues, 1) if pvalue > round(1 - self.level, 12))
        return next(kept, len(self.pvalues) + 1)

    def __repr__(self) -> str:
        if self.modes > len(self.pvalues):
            verdict = f"The data show more modes than max_modes = {len(self.pvalues)}"
        elif self.modes > 1:
            verdict = f"The data show {self.modes} modes, and no further one"
        else:
            verdict = "The data do not show a second mode"
        rows = zip(self.statistics, self.pvalues, strict=True)
        lines = [
            f"Excess mass tests of k modes against more (n = {self.nobs:,})",
            " k  statistic  pvalue",
            *(f"{k:2}  {statistic:9.4f}  {pvalue:6.3g}" for k, (statistic, pvalue) in enumerate(rows, 1)),
            f"{verdict}, at the {100 * (1 - self.level):g}% level.",
        ]
        return "\n".join((*lines, *self.notes))

    def to_frame(self) -> pd.DataFrame:
        """The tests as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each number of modes: `k`, `statistic` and `pvalue`.

        Examples
        --------
        >>> sd.count_modes(sd.datasets.load("faithful")["waiting"], max_modes=2, rng=0).to_frame().shape
        (2, 3)
        """
        import pandas as pd

        return pd.DataFrame(
            {"k": range(1, len(self.pvalues) + 1), "statistic": self.statistics, "pvalue": self.pvalues}
        )

    def plot(self, ax: Axes | None = None, *, kind: str = "sizer") -> Axes:
        """Show the modes of the kernel estimate at every bandwidth.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        kind : {"sizer", "tree"}
            SiZer colours the places where the estimate surely rises or falls. The tree follows each mode as the
            bandwidth shrinks.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> count = sd.count_modes(sd.datasets.load("faithful")["waiting"], max_modes=2, rng=0)
        >>> count.plot(kind="tree").get_ylabel()
        'Bandwidth'
        """
        draw = look_up("kind", kind, _PLOTS)
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        draw(self._scale_space, ax)
        return ax


def count_modes(
    data: Any,
    *,
    level: float = 0.95,
    max_modes: int = 8,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    atoms: Any = None,
    discrete: bool | None = None,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> ModeCount:
    """Find how many modes the data show, by testing each number against more.

    Each test compares the excess mass with that of samples from the estimate sharpened to so many modes.

    Parameters
    ----------
    data : array_like
        One column of at least 4 values or intervals. Missing values are left out.
    level : float
        The probability of finding no more modes than there are.
    max_modes : int
        The largest number to test, up to 20.
    weights : array_like, optional
        Sampling weights.
    counts : array_like, optional
        How often each row occurred.
    cluster, strata : array_like, optional
        How the rows were sampled, as for `fit_shape_constrained`.
    atoms : list of float, optional
        The values that are point masses, which are left out. By default they are found; `[]` allows none.
    discrete : bool, optional
        Whether the variable is a whole number. By default counts and rating scales are.
    n_boot : int, optional
        The most resamples for each test; 999 by default. A test stops sooner if its p-value is plainly large.
    rng : int or numpy.random.Generator, optional
        A seed, which repeats the result.
    n_jobs : int, optional
        The number of processes, as in joblib. It does not change the result.

    Returns
    -------
    ModeCount
        With `modes`, `to_frame()` and `plot()`.

    Examples
    --------
    >>> sd.count_modes(sd.datasets.load("faithful")["waiting"], rng=0).modes
    2
    """
    level = checked_level(level)
    max_modes = whole_number("max_modes", max_modes, 1, MAX_MODES)
    fewest = max(round(1 / (1 - level)) - 1, 1)  # with fewer, no p-value could reject
    n_boot = resample_count("n_boot", n_boot, max(DEFAULT_RESAMPLES, 10 * fewest), fewest)
    plan = Resampling(n_boot, as_generator(rng), n_jobs, _ENOUGH)
    columns = {"weights": weights, "counts": counts, "cluster": cluster, "strata": strata}
    sample = as_sample(data, atoms=atoms, discrete=discrete, **columns)
    sample = testable("count_modes", sample.without_round_off())
    knots = Knots.of(spread := as_histogram(sample))
    tests = [
        excess_mass_test(knots, k, sharpened_null(spread, knots.thinned, k), plan) for k in range(1, max_modes + 1)
    ]
    statistics, pvalues = tuple(statistic for statistic, _ in tests), tuple(found.pvalue for _, found in tests)
    return ModeCount(statistics, pvalues, level, *what_is_tested(sample), ScaleSpace(knots, sample.name, level))
