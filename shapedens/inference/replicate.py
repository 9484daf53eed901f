"""The one resampling loop, for bands, tests, MISE and simulations.

Replicate i draws from a stream that depends only on the seed and on i, and results arrive in order. So the
numbers do not depend on how the work is shared out, and that can be decided by the clock.
"""

import math
import numbers
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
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
_BATCH_SECONDS = 0.25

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
    entropy = int(as_generator(rng).integers(2**63))
    results: list[Any] = []
    failures: dict[int, str] = {}
    with progress_bar(count, label) as bar, closing(_batches(task, entropy, count, n_jobs)) as batches:
        for batch in batches:
            for outcome in batch:
                if isinstance(outcome, _Failure):
                    failures[len(results) + len(failures)] = outcome.message
                else:
                    results.append(outcome if digest is None else digest(outcome))
            bar.update(len(batch))
    if failures:
        report = f"{label}: {len(failures):,} of {count:,} replicates failed"
        first = next(iter(failures.values()))
        if not results:
            raise ShapedensError(f"{report}. The first: {first}")
        warnings.warn(f"{report} and were left out. The first: {first}", ShapedensWarning, stacklevel=3)
    return Replicates(results, failures)


def check_jobs(n_jobs: object) -> None:
    whole = isinstance(n_jobs, numbers.Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and not (whole and 0 < abs(n_jobs) <= MAX_JOBS):  # type: ignore[arg-type]
        raise ShapedensError(
            f"n_jobs must be None, a number of processes from 1 to {MAX_JOBS}, or -1 for every core; got {n_jobs!r}."
        )


def _run(task: Task, entropy: int, indices: range) -> list[Any]:
    outcomes = []
    for index in indices:
        generator = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(index,)))
        try:
            outcomes.append(task(index, generator))
        except Exception as error:
            outcomes.append(_Failure(f"{type(error).__name__}: {error}"))
    return outcomes


def _batches(task: Task, entropy: int, count: int, n_jobs: int | None) -> Generator[list[Any], None, None]:
    """Outcomes in order, a few at a time."""
    import joblib
    from joblib.parallel import LokyBackend, get_active_backend

    workers = joblib.effective_n_jobs(n_jobs)
    # The first replicate is not timed: it compiles and fills caches, which the workers then find ready.
    yield _run(task, entropy, range(1))
    done, started = 1, time.perf_counter()
    while done < count and (workers == 1 or done == 1 or time.perf_counter() - started < _TRIAL_SECONDS):
        yield _run(task, entropy, range(done, done + 1))
        done += 1
        if workers > 1 and not isinstance(get_active_backend()[0], LokyBackend):
            break  # a backend that the user set up gets the work, however short
    if done == count:
        return
    each = (time.perf_counter() - started) / (done - 1)
    if each * (count - done) < _SHORT_SECONDS and isinstance(get_active_backend()[0], LokyBackend):
        yield _run(task, entropy, range(done, count))
        return
    shares = _shares(range(done, count), workers, math.ceil(_BATCH_SECONDS / max(each, 1e-6)))
    with joblib.Parallel(n_jobs, return_as="generator", batch_size=1) as parallel:
        yield from parallel(joblib.delayed(_run)(task, entropy, share) for share in shares)


def _shares(indices: range, workers: int, largest: int) -> Generator[range, None, None]:
    """Batches that shrink toward the end, so that the workers finish together."""
    smallest = math.ceil(min(largest, len(indices) / workers) / 16)
    while indices:
        size = max(smallest, min(largest, len(indices) // (2 * workers)))
        yield indices[:size]
        indices = indices[size:]
