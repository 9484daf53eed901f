import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from shapedens import ShapedensError
from shapedens.data import rows as sample_module
from shapedens.data.rows import as_sample

VALUES = [1, 2, 4, 7, 8, 9, 15]


@pytest.mark.parametrize(
    "data",
    [
        VALUES,
        tuple(VALUES),
        iter(VALUES),
        [Decimal(value) for value in VALUES],
        np.array(VALUES, dtype=np.uint8),
        np.array(VALUES, dtype=np.float32),
        np.array(VALUES, dtype=">f8"),
        np.array(VALUES, dtype=object),
        np.array(VALUES)[:, None],
        np.repeat(np.array(VALUES, dtype=float), 2)[::2],
        np.array([(value,) for value in VALUES], dtype=[("y", "i4")]),
        pd.Series(VALUES, dtype="Int64"),
        pd.Series(VALUES, dtype="Float64"),
        pd.Index(VALUES),
        pd.DataFrame({"y": VALUES}),
        {"y": VALUES},
        pl.Series("y", VALUES),
        pl.DataFrame({"y": VALUES}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_container_gives_the_same_floats(data):
    values = as_sample(data).rows.values
    assert values.tolist() == VALUES
    assert values.dtype == np.float64
    assert values.flags.c_contiguous


@pytest.mark.parametrize(
    "data",
    [
        np.array([1, np.nan, 4]),
        [1, None, 4],
        [1, pd.NA, 4],
        pd.Series([1, None, 4], dtype="Int64"),
        pl.Series([1, None, 4]),
        np.ma.array([1, np.inf, 4], mask=[0, 1, 0]),
        np.ma.array([[1], [2], [4]], mask=[0, 1, 0]),
    ],
)
def test_missing_values_are_dropped_and_counted(data):
    sample = as_sample(data)
    assert (sample.rows.values.tolist(), sample.rows.origin.n_missing, list(sample.rows.labels())) == (
        [1, 4],
        1,
        [0, 2],
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([2.5] * 6, "constant: all 6 values are 2.5"),
        (np.full(7, 0.1), "constant: all 7 values are 0.1"),
        (np.array([0.3, 0.1 + 0.2]), "constant"),
        ([3], "only one value"),
        (3.0, "only one value"),
        ([], "no values"),
        ([None, np.nan], "no values of 'x' after dropping 2 missing"),
        (np.array([1, np.inf, -np.inf]), "'x' must be finite; got 2 infinite"),
        (np.array([0, 1e200]), "Change its units"),
        (pd.Series(["1", "tall"], name="h"), r"'h' must hold numbers; got text \(type .*'tall'"),
        ([1, 2, "x"], "got text .*'x'"),
        (pd.Series(pd.date_range("2020-03-01", periods=3), name="d"), "'d' .*dates .*datetime.*2020-03-01"),
        (pd.Series(pd.date_range("2020-03-01", periods=3, tz="UTC")), "dates .*2020-03-01"),
        (pd.Series(pd.to_timedelta([1, 2], unit="D")), "durations"),
        (pd.Series([True, False], name="b"), r"'b' .*booleans \(type bool\), such as 'True'"),
        (pd.Series([True, None, False], dtype="boolean"), "booleans"),
        (np.array([1j, 2]), "complex"),
        ([[1, 2], [3]], "rows of equal length"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.arange(20.0).reshape(2, 10), "a row for each point"),
        ([10**400, 1], "too large"),
        ("data.csv", "read_table"),
        (pd.DataFrame({"a": [1, 2, 4, 8], "b": [0.3, 0.6, 1.2, 2.4]}), "'a', 'b' are collinear"),
        (np.c_[1.7e9 + np.linspace(0, 1, 50), np.linspace(3, 7, 50)], "collinear"),
        (pd.DataFrame([[1, 2], [3, 5], [4, 4]], columns=["a", "a"]), "2 columns named 'a'"),
    ],
)
def test_bad_data_get_an_error_that_names_the_cause(data, message):
    with pytest.raises(ShapedensError, match=message):
        as_sample(data)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(sample_module, "MAX_ROWS", 5)
    with pytest.raises(ShapedensError, match="at most 5 rows; got 7"):
        as_sample(np.array(VALUES, dtype=float))


def test_rows_without_weight_are_dropped_and_equal_weights_vanish():
    sample = as_sample([0, 1, 9, np.inf], weights=[3, 3, 0, 0])
    assert (sample.rows.values.tolist(), sample.rows.weights, sample.rows.origin.n_weightless) == ([0, 1], None, 2)


@pytest.mark.parametrize("scale", [1e-300, 1, 5e307])
def test_weights_have_mean_one_in_any_units(scale):
    sample = as_sample([1, 2, 3, 4], weights=scale * np.array([1, 3, np.nan, 2]))
    assert sample.rows.weights == pytest.approx([0.5, 1.5, 1])
    assert (sample.rows.origin.n_missing, sample.design.size) == (1, pytest.approx(36 / 14))


def test_companions_are_matched_by_name_or_by_index():
    frame = pd.DataFrame({"y": [1, 2, 4], "w": [1, 2, 3], "m": [True, False, True]}, index=list("abc"))
    by_name = as_sample(frame, weights="w", movable="m")
    by_index = as_sample(frame["y"], weights=frame["w"][::-1], movable=frame["m"][::-1])
    for sample in (by_name, by_index):
        assert (sample.rows.weights.tolist(), sample.rows.movable.tolist()) == ([0.5, 1, 1.5], [True, False, True])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, -2, 1]}, "not negative; got -2 in row"),
        ({"weights": [1, np.inf, 1]}, "finite"),
        ({"weights": [1, 2]}, "each of the 3 rows"),
        ({"weights": [0, 0, 0]}, "3 with weight 0"),
        ({"weights": [1e300, 1, 1]}, "on one value"),
        ({"weights": "w"}, "not a table"),
        ({"weights": pd.Series([1, 2, 3])}, "index does not match"),
        ({"movable": [0, 1, 2]}, "True or False"),
    ],
)
def test_bad_companions_are_refused(options, message):
    with pytest.raises(ShapedensError, match=message):
        as_sample(pd.Series([1, 2, 4], index=[500, 501, 502]), **options)


def test_a_sample_shares_no_memory_with_its_input():
    values, weights = np.array([1.0, 2, 4]), np.array([0.5, 1, 1.5])
    for sample in (as_sample(values), as_sample(values, weights=weights), as_sample(pd.Series(values, copy=False))):
        assert not np.shares_memory(sample.rows.values, values)
        assert sample.rows.weights is None or not np.shares_memory(sample.rows.weights, weights)
        assert pickle.loads(pickle.dumps(sample)).rows.values.tolist() == [1, 2, 4]
