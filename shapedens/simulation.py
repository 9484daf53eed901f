"""Simulation studies: densities × sample sizes × estimators, to a tidy table."""

from __future__ import annotations

import inspect
import math
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError, ShapedensWarning, match_name, whole_number
from shapedens.data.rows import MAX_ROWS
from shapedens.datasets import distribution
from shapedens.densities.base import Density
from shapedens.estimation.estimator import make_estimator
from shapedens.fitting import fit_shape_constrained
from shapedens.inference.replicate import MAX_REPLICATES, replicate
from shapedens.inference.risk.ise import as_density, integrated_squared_error
from shapedens.results.fit import Fit

MAX_REDRAWS = 10_000
_RECIPE = tuple(inspect.signature(make_estimator).parameters)
_KEYWORDS = (*_RECIPE, "weights", "movable", "rng", "unsharpened")


class _Score(NamedTuple):
    bandwidth: float = math.nan
    objective_value: float = math.nan
    ise: float = math.nan
    converged: bool = False
    seconds: float = math.nan
    error: str | None = None


@dataclass(frozen=True)
class _Study:
    cells: list[tuple[Any, Density, int]]  # a label, its density and a sample size
    estimators: dict[Any, dict[str, Any]]
    keep: Callable[[Floats], Any] | None

    def draw(self, cell: int, rng: np.random.Generator) -> Floats:
        label, truth, n = self.cells[cell]
        for _ in range(MAX_REDRAWS):
            sample = truth.rvs(n, rng=rng)
            if self.keep is None or self.keep(sample.copy()):
                return sample
        raise ShapedensError(f"keep refused {MAX_REDRAWS:,} samples in a row from {label!r} at n = {n:,}.")

    def __call__(self, index: int, rng: np.random.Generator) -> list[tuple[Any, ...]]:
        """The rows of one sample. Cells take turns, so a larger n_sim only adds rows."""
        number, cell = divmod(index, len(self.cells))
        label, truth, n = self.cells[cell]
        sample, seed = self.draw(cell, rng), int(rng.integers(2**63))
        return [
            (cell, label, n, number, name, *_score(sample, truth, {"rng": seed} | keywords))
            for name, keywords in self.estimators.items()
        ]


def _score(sample: Floats, truth: Density, keywords: dict[str, Any]) -> _Score:
    unsharpened = keywords.pop("unsharpened", False)
    started = time.perf_counter()
    try:
        fit = cast(Fit, fit_shape_constrained(sample, **keywords))
    except Exception as error:  # one estimator's failure must not cost the others this sample
        return _Score(error=f"{type(error).__name__}: {error}")
    seconds = time.perf_counter() - started
    own_width = fit.estimate.bandwidth.value if fit.estimate.bandwidth else None
    if unsharpened:
        kde = fit.unsharpened
        width = own_width or getattr(kde, "bandwidth", math.nan)
        return _Score(width, ise=integrated_squared_error(kde, truth), converged=True)
    width, distance = (math.nan if value is None else value for value in (own_width, fit.objective_value))
    return _Score(width, distance, integrated_squared_error(fit, truth), fit.converged, seconds)


def simulate(
    distributions: Any,
    sizes: int | Iterable[int],
    estimators: Mapping[Any, Mapping[str, Any]],
    *,
    n_sim: int = 200,
    keep: Callable[[Floats], Any] | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Fit every estimator to the same samples, and score each fit against the truth.

    Parameters
    ----------
    distributions
        Names for `datasets.distribution`, objects with `pdf` and `rvs` such as frozen scipy distributions,
        or a mapping from labels to either.
    sizes
        The sample sizes.
    estimators
        A mapping from a label to keywords of `fit_shape_constrained`. One more keyword,
        `unsharpened=True`, scores that fit's ordinary KDE instead.
    n_sim
        The number of samples for each distribution and size.
    keep
        A sample is drawn again until `keep(sample)` is true.
    rng, n_jobs
        A seed, and joblib's number of workers. The numbers depend on the first alone. To use a Dask
        cluster, call this inside `joblib.parallel_config(backend="dask")`.

    Returns
    -------
    DataFrame
        A row for each fit: `distribution`, `n`, `replicate`, `estimator`, `bandwidth`, `objective_value`,
        `ise`, `converged` and `seconds`. A fit that raises keeps its row, without numbers, and is named in a
        warning. A process's first fit also spends its `seconds` on loading compiled code.

    Examples
    --------
    >>> study = sd.simulate("t3", [20, 40], {"unimodal": {}, "kde": {"unsharpened": True}}, n_sim=2, rng=0)
    >>> study.groupby(["n", "estimator"])["ise"].mean().shape
    (4,)
    """
    truths = _labelled_densities(distributions)
    sizes = [whole_number("Each of sizes", n, 2, MAX_ROWS) for n in _one_or_several("sizes", sizes)]
    if len(set(sizes)) < len(sizes):
        raise ShapedensError(f"sizes must differ; got {sizes}.")
    if keep is not None and not callable(keep):
        raise ShapedensError(f"keep must be a function of a sample, or None; got {keep!r}.")
    cells = [(label, truth, n) for label, truth in truths.items() for n in sizes]
    study = _Study(cells, _checked_estimators(estimators), keep)
    n_sim = whole_number("n_sim", n_sim, 1, MAX_REPLICATES // len(cells))
    if keep is not None:
        for cell in range(len(cells)):  # a `keep` that nothing passes is refused before the long work
            study.draw(cell, np.random.default_rng(0))

    samples = replicate(study, n_sim * len(cells), rng=rng, n_jobs=n_jobs, label="Simulating").results
    columns = ["cell", "distribution", "n", "replicate", "estimator", *_Score._fields]
    table = pd.DataFrame([row for rows in samples for row in rows], columns=columns)
    _report_failures(table)
    return table.sort_values("cell", kind="stable", ignore_index=True).drop(columns=["cell", "error"])


def _one_or_several(argument: str, given: Any) -> list[Any]:
    items = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if not items:
        raise ShapedensError(f"{argument} must not be empty; got {given!r}.")
    return items


def _labelled_densities(distributions: Any) -> dict[Any, Density]:
    items = _one_or_several("distributions", distributions)
    if not isinstance(distributions, Mapping):
        labels = [_label(item) for item in items]
        if len(set(labels)) < len(labels):
            raise ShapedensError(
                f"distributions must have different names; got {labels}. Pass a mapping from labels to them."
            )
        distributions = dict(zip(labels, items, strict=True))
    return {
        label: distribution(item) if isinstance(item, str) else as_density(item, "Each of distributions")
        for label, item in distributions.items()
    }


def _label(item: Any) -> str:
    if isinstance(item, str):
        return item
    if hasattr(item, "dist"):  # frozen in scipy.stats
        options = [*map(str, item.args), *(f"{name}={value}" for name, value in item.kwds.items())]
        return f"{item.dist.name}({', '.join(options)})"
    return getattr(item, "name", type(item).__name__)


def _checked_estimators(estimators: Any) -> dict[Any, dict[str, Any]]:
    if not isinstance(estimators, Mapping) or not estimators:
        raise ShapedensError(
            "estimators must map labels to keywords of fit_shape_constrained, as in "
            f"{{'greedy': {{'method': 'greedy'}}}}; got {estimators!r}."
        )
    checked = {}
    for label, given in estimators.items():
        if not isinstance(given, Mapping):
            raise ShapedensError(f"estimators[{label!r}] must be a mapping of keywords; got {given!r}.")
        try:
            keywords = {match_name("A keyword", name, _KEYWORDS): value for name, value in given.items()}
            make_estimator(**{name: keywords[name] for name in _RECIPE if name in keywords})
        except ShapedensError as error:
            raise ShapedensError(f"In estimators[{label!r}]: {error}") from None
        checked[label] = keywords
    return checked


def _report_failures(table: pd.DataFrame) -> None:
    for label, errors in table.groupby("estimator", sort=False)["error"]:
        if failed := errors.count():
            report = (
                f"Estimator {label!r} failed on {failed:,} of {len(errors):,} samples. "
                f"The first: {errors.dropna().iloc[0]}"
            )
            if table["error"].notna().all():
                raise ShapedensError(report)
            warnings.warn(report, ShapedensWarning, stacklevel=3)
