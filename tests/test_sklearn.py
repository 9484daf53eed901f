"""The estimator in scikit-learn's own machinery."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import shapedens as sd
from shapedens.sklearn import ShapeConstrainedDensity

FAITHFUL = sd.datasets.load("faithful")


def test_it_gives_the_functions_fit():
    x, weights = FAITHFUL[["eruptions"]], np.arange(1, 273)
    model = clone(ShapeConstrainedDensity(sd.Modes(2), transform="log")).fit(x, sample_weight=weights)
    plain = sd.fit_shape_constrained(x, sd.Modes(2), transform="log", weights=weights)
    np.testing.assert_allclose(model.score_samples(x), plain.logpdf(x["eruptions"]))
    assert model.score(x) == pytest.approx(plain.logpdf(x["eruptions"]).sum())
    np.testing.assert_allclose(model.sample(4, random_state=0), plain.rvs((4, 1), rng=0))


def test_a_search_over_a_pipeline_finds_two_peaks():
    pipeline = make_pipeline(MaxAbsScaler(), ShapeConstrainedDensity())
    grid = {
        "shapeconstraineddensity__constraint": ["unimodal", "bimodal"],
        "shapeconstraineddensity__transform": [None, "log"],
    }
    search = GridSearchCV(pipeline, grid, error_score="raise").fit(FAITHFUL[["eruptions"]])
    assert search.best_params_["shapeconstraineddensity__constraint"] == "bimodal"


def test_two_columns_and_misuse():
    with pytest.raises(NotFittedError):
        ShapeConstrainedDensity().sample()
    model = ShapeConstrainedDensity().fit(FAITHFUL.to_numpy())
    assert model.sample(3).shape == (3, 2)
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.score_samples([[1.0]])
