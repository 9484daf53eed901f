import numpy as np
import pandas as pd
import polars as pl
import pytest

from shapedens import ShapedensError, fit_shape_constrained
from shapedens.data.formula.groups import split_rows
from shapedens.data.formula.sides import evaluate_formula, evaluate_regression

Y = np.array([1.0, 2, 4, 8])
FRAME = pd.DataFrame(
    {
        **dict.fromkeys(("y", "Sepal.Length", "my col", "yield", "x.1", "log", "a ~ b", "Größe"), Y),
        "x": [0.5, 1.5, 2.5, 3.5],
        "g": ["b", "a", "b", "a"],
        "C": pd.array([2, 2, None, 1], dtype="Int64"),
        "when": pd.to_datetime(["2020-01-05", "2020-02-01", "2020-01-09", "2020-02-02"]),
    },
    index=[7, 7, 3, 1],
)


def groups_of(formula, data=FRAME, scope=None):
    found = split_rows(evaluate_formula(formula, data, scope).factors, 4)
    return [(key, rows.tolist()) for key, rows in found.rows.items()]


@pytest.mark.parametrize(
    ("formula", "name", "values"),
    [
        *[(formula, "y", Y) for formula in ("y", "~ y", "y ~ 1", " Y~1 ", "y ~ 0")],
        *[(f"{name} ~ 1", name, Y) for name in ("Sepal.Length", "yield", "x.1", "log", "Größe")],
        *[(formula, "my col", Y) for formula in ('Q("my col")', "`my col` ~ 1", "my col")],
        ("Q('a ~ b') ~ 1", "a ~ b", Y),
        ("np.log(y) ~ 1", "np.log(y)", np.log(Y)),
        ("log(log)", "log(log)", np.log(Y)),
        ("sqrt(Sepal.Length + 1)", "sqrt(Sepal.Length + 1)", np.sqrt(Y + 1)),
        ("y - x ~ 1", "y - x", [0.5, 0.5, 1.5, 4.5]),
        ("y + 1 ~ 1", "y + 1", Y + 1),
        ("y^2", "y ** 2", Y**2),
        ("I(y + x)", "y + x", [1.5, 3.5, 6.5, 11.5]),
        ("round(y / 3, 1)", "round(y / 3, 1)", [0.3, 0.7, 1.3, 2.7]),
        ("log2(C)", "log2(C)", [1, 1, np.nan, 0]),
    ],
)
def test_responses(formula, name, values):
    variables = evaluate_formula(formula, FRAME, None)
    [(label, column)] = variables.responses
    assert (label, variables.factors) == (name, [])
    np.testing.assert_allclose(column, values)


def test_a_sum_of_columns_is_a_joint_response():
    assert [name for name, _ in evaluate_formula("x + log(y) ~ 1", FRAME, None).responses] == ["x", "log(y)"]


@pytest.mark.parametrize("formula", ["y ~ g", "~ y | g", "y | g", "y ~ 1 | g", "y ~ C(g)", "y ~ g - 1"])
def test_one_factor_has_sorted_scalar_keys(formula):
    assert groups_of(formula) == [("a", [1, 3]), ("b", [0, 2])]


@pytest.mark.parametrize("formula", ["y ~ g + C", "y ~ g:C", "y ~ g * C", "~ y | g + C", "y ~ g + C(C)"])
def test_several_factors_have_a_group_each_and_missing_ones_none(formula):
    assert groups_of(formula) == [(("a", 1), [3]), (("a", 2), [1]), (("b", 2), [0])]


def test_categories_keep_their_order_and_unused_ones_are_listed():
    order = ["z", "b", "a"]
    for data in (
        FRAME.assign(g=pd.Categorical(FRAME["g"], order)),
        pl.DataFrame({"y": Y, "g": pl.Series(list("baba"), dtype=pl.Enum(order))}),
    ):
        found = split_rows(evaluate_formula("y ~ g", data, None).factors, 4)
        assert (list(found.rows), found.unused) == (["b", "a"], [("g", "z")])


def test_whole_floats_give_integer_keys():
    assert [type(key) for key, _ in groups_of("y ~ g", {"y": Y, "g": [1.0, np.nan, 2.0, 1.0]})] == [int, int]


def test_fractions_on_the_right_suggest_terms_that_work():
    with pytest.raises(ShapedensError, match=r"0\.5.* pd\.qcut\(x, 4\).* C\(x\)"):
        groups_of("y ~ x")
    assert len(groups_of("y ~ pd.qcut(x, 4)")) == len(groups_of("y ~ C(x)")) == 4
    assert groups_of("y ~ x > 2") == [(False, [0, 1]), (True, [2, 3])]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Sepal.Lenght ~ g", "no column 'Sepal.Lenght'. Did you mean 'Sepal.Length'"),
        ("z ~ g", "no column 'z'"),
        ("y ~ C | g", "more than two sides"),
        ("y ~ (C | C)", "take conditions"),
        ("y ~", "empty"),
        ("y ~ .", "name the groups"),
        ("log(y", "cannot be read"),
        ("y ~ g +", "cannot be read"),
        *((f"y ~ {groups}", r"arithmetic among the groups goes in I\(") for groups in ("C / 2", "g - C", "C^2")),
        ("lgo(y)", "'lgo', which is not defined"),
        ("log(y - 2)", "undefined in 1 row and infinite in 1"),
        ("log(y, x)", "takes 1 argument"),
        ("g * 2", "'g' must hold numbers"),
        ("y ~ cut(y, 3, retbins=True)", "one value for each row"),
        ("3", "one value for each row"),
        (None, "must be text"),
    ],
)
def test_bad_formulas_name_the_cause(formula, message):
    with pytest.raises(ShapedensError, match=message):
        evaluate_formula(formula, FRAME, {"z": Y})


@pytest.mark.parametrize(
    ("groups", "true_rows"),
    [
        ("y - x > 1", [2, 3]),
        ("y + x > 3", [1, 2, 3]),
        ("x - 3 > -1", [2, 3]),
        ("-x < -3", [3]),
        ("(y > 1) & (x < 3)", [1, 2]),
        ("y > 1 & x < 3", [1, 2]),
        ("(y < 2 | x > 3)", [0, 3]),
        ("!y > 2 & g != 'a'", [0]),
    ],
)
def test_a_condition_is_one_factor_as_in_r(groups, true_rows):
    assert dict(groups_of(f"y ~ {groups}"))[True] == true_rows


def test_a_condition_in_brackets_joins_other_factors():
    assert [key for key, _ in groups_of("y ~ g + (x - 3 > -1)")] == [
        ("a", False),
        ("a", True),
        ("b", False),
        ("b", True),
    ]


@pytest.mark.parametrize("convert", [lambda t: t, lambda t: t.dt.date, lambda t: t.dt.tz_localize("UTC")])
def test_dates_can_be_subtracted(convert):
    data = {"start": convert(FRAME["when"]), "end": convert(FRAME["when"] + pd.to_timedelta([3, 1, None, 40], "D"))}
    for formula in ("(end - start).dt.days", "(end - start) / pd.Timedelta(days=1)"):
        np.testing.assert_array_equal(evaluate_formula(formula, data, {}).responses[0][1], [3, 1, np.nan, 40])


@pytest.mark.parametrize("name", ["वज़न", "น้ำหนัก", "Gro\u0308ße"])
def test_a_name_may_have_combining_marks(name):
    [(label, column)] = evaluate_formula(f"log2({name}) ~ 1", {name: Y}, None).responses
    assert (label, column.tolist()) == (f"log2({name})", [0, 1, 2, 3])


def test_a_lazy_frame_gives_the_eager_ones_fit():
    eager = pl.DataFrame({"y": np.random.default_rng(0).normal(size=30)})
    fits = [fit_shape_constrained(eager), *(fit_shape_constrained(eager.lazy(), formula=f) for f in ("y", None))]
    assert len({float(fit.pdf(0.0)) for fit in fits}) == 1


TIMES = pd.DataFrame(
    {"t": Y, "died": [1, 0, 1, 0], "status": [2, 1, 2, 1], "flag": ["TRUE", "FALSE"] * 2, "to": [2, 2, None, 9]},
    index=list("pqrs"),
)
TIMES["level"] = pd.arrays.IntervalArray.from_arrays([-np.inf, 2, 4, 8], [1, 2, np.inf, 8], closed="both")


@pytest.mark.parametrize(
    ("formula", "name", "low", "high"),
    [
        *[
            (f"Surv(t, {event}) ~ 1", "t", Y, [1, np.inf, 4, np.inf])
            for event in (
                "died",
                "status",
                "status == 2",
                "flag",
                "event=died",
                "flag == TRUE",
                "!(flag != True)",
                "!(died < 1)",
            )
        ],
        ("Surv(t, died, type='left')", "t", [1, -np.inf, 4, -np.inf], Y),
        ('Surv(t, to, type="interval2")', "t to to", Y, [2, 2, np.inf, 9]),
        ("Surv(t / 2, died)", "t / 2", Y / 2, [0.5, np.inf, 2, np.inf]),
        ("log2(Surv(t, died, type='left'))", "log2(t)", [0, -np.inf, 2, -np.inf], [0, 1, 2, 3]),
        ("log2(level)", "log2(level)", [-np.inf, 1, 2, 3], [0, 1, np.inf, 3]),
        ("-2 * level", "-2 * level", [-2, -4, -np.inf, -16], [np.inf, -4, -8, -16]),
    ],
)
def test_censored_responses(formula, name, low, high):
    [(label, column)] = evaluate_formula(formula, TIMES, None).responses
    assert label == name
    np.testing.assert_array_equal([column.low, column.high], [low, high])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Surv(t, to)", "event must be .* row s"),
        ("log(Surv(t - 3, died))", "undefined in 2 rows"),
        ("sin(level)", "only logarithms"),
        ("t ~ Surv(t, died)", "on the left"),
        ("Surv(t, died, type='mstate')", "type must be one of"),
    ],
)
def test_bad_censored_responses_name_the_cause(formula, message):
    with pytest.raises(ShapedensError, match=message):
        evaluate_formula(formula, TIMES, None)


def test_python_callers_may_use_their_functions_and_methods():
    [(_, column)] = evaluate_formula("double(np.fabs(y))", FRAME, {"double": lambda v: 2 * v}).responses
    assert column.tolist() == [2, 4, 8, 16]
    assert groups_of("y ~ when.dt.month", scope={}) == [(1, [0, 2]), (2, [1, 3])]
    assert groups_of("y ~ g.str.upper()", scope={}) == [("A", [1, 3]), ("B", [0, 2])]


@pytest.mark.parametrize(
    "term",
    [
        "open('{path}', 'w')",
        "y.to_csv('{path}')",
        "np.savetxt('{path}', y)",
        "pd.read_csv('{path}')",
        "__import__('pathlib').Path('{path}').touch()",
        "Q(open('{path}', 'w'))",
        "log(y).__class__",
        "[y for y in y]",
        "(lambda: y)()",
        "y[0]",
        "f'{{y}}'",
        "9**9**9**9",
        "'a' * 10**12",
        "[1] * 10**12",
        "cut(y, 10000000000)",
    ],
)
def test_an_untrusted_formula_does_nothing_but_mathematics(term, tmp_path):
    path = tmp_path / "made"
    for formula in (term, f"y ~ I({term})"):
        with pytest.raises(ShapedensError):
            evaluate_formula(formula.format(path=path.as_posix()), FRAME, None)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dead", [[True, False, None, True], ["TRUE", "false", None, "True"]])
@pytest.mark.parametrize("condition", ["dead == TRUE", "dead != FALSE", "dead == True & y > 0", "dead & y > 0"])
def test_true_and_false_are_written_as_in_r(dead, condition):
    assert groups_of(f"y ~ {condition}", {"y": Y, "dead": dead}) == [(False, [1]), (True, [0, 3])]


@pytest.mark.parametrize("condition", ["dead == 1", "dead == 'TRUE'", "dead > 0"])
def test_a_boolean_equals_its_number_and_its_spelling(condition):
    data = {"y": Y, "dead": pd.array([True, False, None, True])}
    assert groups_of(f"y ~ {condition}", data) == [(False, [1]), (True, [0, 3])]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        *(
            (condition, "'status' must hold numbers.* 'unk'")
            for condition in ("status == 1", "0 != status", "status < y")
        ),
        ("status == TRUE", "'status' must hold numbers"),
        ("y == 'a'", "Text cannot be compared with numbers; got y and 'a'"),
        ("y != '1'", "Text cannot be compared"),
    ],
)
def test_text_is_not_compared_with_numbers(condition, message):
    with pytest.raises(ShapedensError, match=message):
        groups_of(f"y ~ {condition}", {"y": Y, "status": ["1", "0", "unk", "1"]})


def test_single_precision_is_compared_as_it_was_entered():
    assert dict(groups_of("y ~ dose <= 0.1", {"y": Y, "dose": np.float32([0.1, 0.2, 0.05, 1])}))[True] == [0, 2]


@pytest.mark.parametrize(
    ("right", "values"),
    [*((right, FRAME["x"]) for right in ("x", "1 + x", "x + 1", "1 + x | g")), ("I(1 + x)", FRAME["x"] + 1)],
)
def test_an_intercept_does_not_shift_the_predictor(right, values):
    assert evaluate_regression(f"y ~ {right}", FRAME, None).responses[0][1].tolist() == values.tolist()


@pytest.mark.parametrize("right", ["x * C", "x:C", "x + C", "x - 1", "0 + x", "x / 10", "x^2", "-x", "1 + x * C", "1"])
def test_arithmetic_on_a_predictor_needs_i(right):
    with pytest.raises(ShapedensError, match=r"one predictor.* I\("):
        evaluate_regression(f"y ~ {right}", FRAME, None)
