import os
import time
import tracemalloc
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

import shapedens as sd
from shapedens.inference.replicate import MAX_REPLICATES, replicate


def make_task(seconds):
    def task(index, rng):  # local, so that workers need not import this module
        time.sleep(seconds)
        if index % 10 == 7:
            raise ArithmeticError(f"unlucky {index}")
        return index, rng.random(), os.getpid()

    return task


def run(seconds=0.0, **options):
    with pytest.warns(sd.ShapedensWarning, match="6 of 60 replicates failed.*unlucky 7"):
        return replicate(make_task(seconds), 60, **{"rng": 5} | options)


def numbers(draws):
    return [result[:2] for result in draws.results]


def test_other_processes_give_the_same_numbers_and_failures():
    serial, shared = run(), run(0.008, n_jobs=2)
    assert numbers(shared) == numbers(serial)
    assert shared.failures == serial.failures
    assert list(shared.failures) == [7, 17, 27, 37, 47, 57]
    assert {result[2] for result in shared.results} - {os.getpid()}


def test_short_work_stays_in_this_process(monkeypatch):
    ticks = iter(np.arange(0, 1, 1e-4))
    monkeypatch.setattr("shapedens.inference.replicate.time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    assert {result[2] for result in run(n_jobs=2).results} == {os.getpid()}


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_joblibs_other_backends_give_the_same_numbers(backend):
    with joblib.parallel_config(backend=backend):
        assert numbers(run(n_jobs=2)) == numbers(run())


def test_a_dask_cluster_does_the_work_and_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None) as client,
        joblib.parallel_config(backend="dask"),
    ):
        shared = run(n_jobs=-1)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert numbers(shared) == numbers(run())
    assert sum(executed.values()) > 0


def test_streams_differ_between_replicates_and_seeds():
    first, second = numbers(run()), numbers(run(rng=6))
    assert len({draw for _, draw in first + second}) == 2 * 54


def test_it_is_an_error_when_every_replicate_fails():
    with pytest.raises(sd.ShapedensError, match=r"3 of 3 replicates failed.*ZeroDivisionError"):
        replicate(lambda index, rng: 1 / 0, 3)


def test_ctrl_c_is_not_counted_as_a_failure():
    started = []

    def task(index, rng):
        started.append(index)
        if index == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        replicate(task, 1000)
    assert started == [0, 1, 2, 3, 4]


def test_only_digests_are_kept():
    tracemalloc.start()
    draws = replicate(lambda index, rng: np.full(100_000, index), 300, digest=np.mean)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert draws.results == list(range(300))
    assert peak < 300 * 800_000 / 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": MAX_REPLICATES + 1}, "from 1 to 1,000,000"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"n_jobs": 1.5}, "n_jobs"),
        ({"rng": "seed"}, "rng must be"),
        ({"rng": -1}, "rng must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sd.ShapedensError, match=message):
        replicate(make_task(0), **{"count": 3} | options)
