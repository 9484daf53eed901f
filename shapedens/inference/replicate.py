"""The one resampling loop, for bands, tests, MISE and simulations.

Replicate i draws from a stream that depends only on the seed and on i, and results arrive in order. So the
numbers do not depend on how the work is shared out, and that can be decided by the clock.
"""

import numbers
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, ShapedensWarning, as_generator, whole_number
from shapedens.base.progress import progress_bar

MAX_REPLICATES = 1_000_000
MAX_RESAMPLES = 100_000
MAX_JOBS = 1024
_TRIAL_SECONDS = 0.01  # spent in this process, to learn what a replicate costs
_SHORT_SECONDS = 0.25  # less work than this is done before other processes could take it

Task: TypeAlias = Callable[[int, np.random.Generator], Any]


@dataclass(frozen=True)
class Replicates:
    results: list[Any]  # of the replicates that succeeded, in order
    failures: dict[int, str]  # the error of each one that did not, by its index


@dataclass(frozen=True)
class _Failure:
    message: str


def resample_count(argument: str, given: object, default: int, fewest: int) -> int:
    return default if given is None else whole_number(argument, given, fewest, MAX_RESAMPLES)


def replicate(
    task: Task,
    count: int,
    *,
    rng: Seed = None,
    n_jobs: int | None = None,
    label: str = "Resampling",
    digest: Callable[[Any], Any] | None = None,
) -> Replicates:
    """Call `task(index, generator)` for each index below `count`.

    `n_jobs` is as in joblib: None is one process unless `joblib.parallel_config` says otherwise, and -1 is
    every core. `digest` is applied to each result as it arrives, here and in order, and only what it returns
    is kept. A replicate that raises is counted and named in a warning; if all do, that is an error.
    """
    count = whole_number("The number of replicates", count, 1, MAX_REPLICATES)
    check_jobs(n_jobs)
    run = partial(_run, task, int(as_generator(rng).integers(2**63)))
    results: list[Any] = []
    failures: dict[int, str] = {}
    with progress_bar(count, label) as bar, closing(_outcomes(run, count, n_jobs)) as outcomes:
        for index, outcome in enumerate(outcomes):
            if isinstance(outcome, _Failure):
                failures[index] = outcome.message
            else:
                results.append(outcome if digest is None else digest(outcome))
            bar.update()
    if failures:
        report = f"{label}: {len(failures):,} of {count:,} replicates failed"
        first = next(iter(failures.values()))
        if not results:
            raise ShapedensError(f"{report}. The first: {first}")
        warnings.warn(f"{report} and were left out. The first: {first}", ShapedensWarning, stacklevel=3)
    return Replicates(results, failures)


def draw_in_batches(
    draw: Callable[[int, np.random.Generator], Any], count: int, batch: int, rng: Seed, n_jobs: int | None, label: str
) -> Any:
    """A row for each of `count` resamples, from calls of `draw(size, generator)` that are each one replicate."""

    def task(index: int, generator: np.random.Generator) -> Any:
        return draw(min(batch, count - index * batch), generator)

    return np.concatenate(replicate(task, -(-count // batch), rng=rng, n_jobs=n_jobs, label=label).results)


def check_jobs(n_jobs: object) -> None:
    whole = isinstance(n_jobs, numbers.Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and not (whole and 0 < abs(n_jobs) <= MAX_JOBS):  # type: ignore[arg-type]
        raise ShapedensError(
            f"n_jobs must be None, a number of processes from 1 to {MAX_JOBS}, or -1 for every core; got {n_jobs!r}."
        )


def _run(task: Task, entropy: int, index: int) -> Any:
    try:
        return task(index, np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(index,))))
    except Exception as error:
        return _Failure(f"{type(error).__name__}: {error}")


def _outcomes(run: Callable[[int], Any], count: int, n_jobs: int | None) -> Generator[Any, None, None]:
    """Outcomes in order: from this process, until what is left proves long enough to hand to joblib."""
    import joblib
    from joblib.parallel import LokyBackend, get_active_backend

    backend, alone = get_active_backend()[0], joblib.effective_n_jobs(n_jobs) == 1
    yield run(0)  # not timed: it compiles and fills caches, which the workers then find ready
    started = time.perf_counter()
    for index in range(1, count):
        spent = time.perf_counter() - started
        long = index > 1 and spent > _TRIAL_SECONDS and spent / (index - 1) * (count - index) > _SHORT_SECONDS
        if not alone and (long or not isinstance(backend, LokyBackend)):  # a backend that the user set up is used
            # The multiprocessing backend can neither pickle a closure nor return results as they come.
            job = joblib.delayed(joblib.wrap_non_picklable_objects(run, keep_wrapper=False))
            parallel = joblib.Parallel(n_jobs, return_as="generator" if backend.supports_return_generator else "list")
            yield from parallel(map(job, range(index, count)))
            return
        yield run(index)
