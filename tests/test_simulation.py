import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from shapedens import datasets
from shapedens.base.errors import ShapedensError, ShapedensWarning
from shapedens.fitting import fit_shape_constrained
from shapedens.inference import replicate
from shapedens.simulation import simulate
from shapedens.spec.constraints.kernel import Bounded
from shapedens.spec.objectives import L

ESTIMATORS = {"greedy": {"method": "greedy", "bandwidth": 0.4}, "default": {}}


def study(**options):
    options = {"n_sim": 3, "rng": 1} | options
    return simulate(["t3", "mixture"], [15, 30], ESTIMATORS, **options).drop(columns="seconds")


def test_the_table_has_a_row_for_each_fit_in_the_order_given():
    table = simulate(["t3", "mixture"], [30, 15], ESTIMATORS, n_sim=2, rng=1)
    keys = ["distribution", "n", "replicate", "estimator"]
    assert list(table) == [*keys, "bandwidth", "objective_value", "ise", "converged", "seconds"]
    expected = pd.MultiIndex.from_product([["t3", "mixture"], [30, 15], [0, 1], ESTIMATORS])
    assert table.set_index(keys).index.equals(expected)
    assert table["converged"].dtype == bool
    assert table["ise"].gt(0).all()


def test_every_estimator_is_scored_on_the_sample_that_keep_accepted():
    seen = []

    def keep(sample):
        seen.append(sample)
        return sample.max() > 4

    kde = {"bandwidth": 0.4, "unsharpened": True}
    table = simulate("t3", 20, ESTIMATORS | {"kde": kde}, n_sim=1, keep=keep, rng=1).set_index("estimator")
    sample, t = seen[-1], np.linspace(-60, 60, 24_001)
    assert sample.max() > 4
    curves = {"kde": stats.norm.pdf(t[:, None], sample, 0.4).mean(axis=1)}
    for label, keywords in ESTIMATORS.items():
        fit = fit_shape_constrained(sample, **keywords)
        assert table.loc[label, "bandwidth"] == fit.bandwidth
        assert table.loc[label, "objective_value"] == fit.objective_value
        curves[label] = fit.pdf(t)
    for label, curve in curves.items():
        expected = integrate.simpson((curve - stats.t.pdf(t, 3)) ** 2, x=t)
        assert table.loc[label, "ise"] == pytest.approx(expected, rel=1e-6)


def test_the_papers_mise_on_its_mixture_is_reproduced():
    sharpened = {"objective": L(1.375), "bandwidth": 0.6}
    kde = {"method": "greedy", "bandwidth": 0.6, "unsharpened": True}
    runs = simulate("mixture", 25, {"sharpened": sharpened, "kde": kde}, n_sim=500, rng=2009)
    errors = runs.pivot(index="replicate", columns="estimator", values="ise")
    assert errors["sharpened"].mean() == pytest.approx(0.0155, abs=2.5 * errors["sharpened"].sem())
    assert errors["sharpened"].mean() < 0.93 * errors["kde"].mean()


def test_the_numbers_depend_on_the_seed_and_not_on_the_workers(monkeypatch):
    monkeypatch.setattr(replicate, "_TRIAL_SECONDS", 0)  # so that even this little work is sent out
    monkeypatch.setattr(replicate, "_SHORT_SECONDS", 0)
    pd.testing.assert_frame_equal(study(n_jobs=2), study(n_jobs=1), check_exact=True)
    assert not study(rng=2).equals(study())


def test_more_replicates_only_add_rows():
    pd.testing.assert_frame_equal(study(n_sim=5).query("replicate < 3").reset_index(drop=True), study())


def test_a_dask_cluster_does_the_work_and_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **loopback) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        table = study(keep=lambda sample: sample.min() < -1)
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(done.values()) > 0
    pd.testing.assert_frame_equal(table, study(keep=lambda sample: sample.min() < -1), check_exact=True)


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ([stats.gamma(2, scale=3), datasets.distribution("t3")], ["gamma(2, scale=3)", "t3"]),
        ({"heavy": "t3", "light": stats.norm()}, ["heavy", "light"]),
    ],
)
def test_distributions_are_labelled(given, labels):
    assert simulate(given, 20, {"default": {}}, n_sim=1, rng=1)["distribution"].tolist() == labels


def test_a_failed_fit_keeps_its_row_and_is_named():
    estimators = {"logs": {"transform": "log"}, "default": {}}
    with pytest.warns(ShapedensWarning, match="'logs' failed on 2 of 4 samples.*positive values"):
        table = simulate(["normal", "lognormal"], 30, estimators, n_sim=2, rng=1)
    failed = (table["distribution"] == "normal") & (table["estimator"] == "logs")
    assert table["ise"].isna().equals(failed)
    assert table["converged"].equals(~failed)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"distributions": "t4"}, "Did you mean|must be one of"),
        ({"distributions": []}, "must not be empty"),
        ({"distributions": ["t3", "t3"]}, "different names"),
        ({"distributions": [3]}, "pdf"),
        ({"sizes": [1]}, "sizes"),
        ({"sizes": [20, 20]}, "must differ"),
        ({"estimators": ["greedy"]}, "must map labels"),
        ({"estimators": {"method": "greedy"}}, "mapping of keywords"),
        ({"estimators": {"a": {"metod": "greedy"}}}, r"estimators\['a'\].*Did you mean 'method'"),
        ({"estimators": {"a": {"method": "gredy"}}}, "Did you mean 'greedy'"),
        ({"estimators": {"a": {"constraint": Bounded(lower=50)}}}, "failed on 2 of 2"),
        ({"n_sim": 10**7}, "n_sim"),
        ({"keep": True}, "keep must be a function"),
        ({"keep": lambda sample: False}, "keep refused"),
    ],
)
def test_bad_input_is_named(changes, words):
    arguments = {"distributions": "normal", "sizes": 20, "estimators": {"a": {}}, "n_sim": 2}
    with pytest.raises(ShapedensError, match=words):
        simulate(**arguments | changes)
