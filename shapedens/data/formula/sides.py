"""Formulas: `response ~ groups`, as R and lattice write them.

Python's parser reads each side. Every column is first replaced by its position, so that `Sepal.Length` and `yield` are
names like any other. R's `&`, `|` and `!` are spelt `and`, `or` and `not`, which gives them R's precedence.
patsy does not fit: it reads the response `y - 1` as `y`, splits `a - b > 0` in two, and evaluates any code.
"""

import ast
import keyword
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import column_keys, find_key, heading, matching_keys
from shapedens.data.formula.expressions import COLUMN, Learnt, Terms
from shapedens.data.intervals import Intervals

MAX_LENGTH = 2000
_TEXT = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """
_TOKEN = re.compile(
    rf"""(?<!\.)Q\(\s*(?P<quoted>{_TEXT})\s*\) | `(?P<ticked>[^`]+)` | {_TEXT} | (?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?
      | (?P<name>(?<![.\w])[^\W\d](?:[\w.]|[^\s\x00-\x7f])*)(?P<called>(?=\s*(?:\(|=(?!=))))? | != | && | \s+ | .""",
    re.VERBOSE | re.DOTALL,
)  # a name runs on through anything outside ASCII, since \w leaves out combining marks
_Sides = tuple[list[ast.expr], list[ast.expr]]  # the columns to fit, and the factors
_OPERATORS = {"^": "**", ":": "@", "&": " and ", "&&": " and ", "|": " or ", "!": " not "}
_CONSTANTS = {"TRUE": "True", "FALSE": "False", "np.pi": str(np.pi), "np.e": str(np.e), "np.inf": "1e999"}


class Variables(NamedTuple):
    responses: list[tuple[str, pd.Series | Intervals]]  # each with its heading
    factors: list[tuple[str, pd.Series]]
    learnt: Learnt = ()  # with which new rows get the terms that these got


def evaluate_formula(
    formula: object, data: Any, scope: Mapping[str, Any] | None, groups: bool = True, learnt: Learnt = ()
) -> Variables:
    """`scope` holds the caller's functions, or is None for a formula that is not trusted. `groups` may be ignored."""
    return _evaluate(partial(_density_terms, groups=groups), formula, data, scope, learnt)


def evaluate_regression(
    formula: object, data: Any, scope: Mapping[str, Any] | None, groups: bool = True, learnt: Learnt = ()
) -> Variables:
    """The `responses` of "y ~ x | g" are x and then y."""
    return _evaluate(partial(_regression_terms, groups=groups), formula, data, scope, learnt)


def _evaluate(
    read: Callable[[str, list[Any]], _Sides], formula: object, data: Any, scope: Any, learnt: Learnt
) -> Variables:
    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= MAX_LENGTH:
        raise ShapedensError(
            f"formula must be text of up to {MAX_LENGTH:,} characters, such as 'y ~ g'; got {formula!r:.80}."
        )
    if hasattr(data, "iloc") and data.ndim == 1 and data.name is not None:
        data = data.to_frame()
    if (keys := column_keys(data)) is None:
        raise ShapedensError(f"A formula needs named columns, such as a DataFrame's; got {type(data).__name__}.")
    try:
        terms = Terms(data, keys, scope, learnt)
        responses, factors = ([(terms.label(n), terms.column(n)) for n in side] for side in read(formula, keys))
        if any(isinstance(column, Intervals) for _, column in factors):
            raise SyntaxError("censored values belong on the left of ~")
    except (SyntaxError, RecursionError) as error:
        raise ShapedensError(
            f"The formula {formula!r} cannot be read: {getattr(error, 'msg', 'it is nested too deeply')}. "
            "It should look like 'y', 'log(y) ~ g' or 'Q(\"my col\") ~ g + h'."
        ) from None
    responses = responses if responses[1:] else [(heading(responses[0][0], data), responses[0][1])]
    return Variables(responses, factors, tuple(map(tuple, terms.learnt)))


def _split(formula: str, keys: list[Any], stops: str) -> tuple[list[str], str]:
    """The parts of a formula as Python, up to any of the marks in `stops` that ends one, and the marks between them."""
    parts, marks, depth = [""], "", 0
    for token in _TOKEN.finditer(formula):
        text = token[0]
        depth += (text in "([{") - (text in ")]}")
        if text in stops and depth == 0 and parts[-1].strip():
            break
        if text in "~|" and depth == 0:
            parts, marks = [*parts, ""], marks + text
        elif text == "#":
            raise SyntaxError("# is not an operator")
        elif token["ticked"] or token["quoted"]:
            parts[-1] += _column(token["ticked"] or ast.literal_eval(token["quoted"]), keys)
        elif token["name"]:
            parts[-1] += _name(text, token["called"] is not None, keys)
        else:
            parts[-1] += " " if text.isspace() else _OPERATORS.get(text, text)
    return [part.strip() for part in parts], marks


def _column(name: str, keys: list[Any]) -> str:
    return f" {COLUMN}{keys.index(find_key(name, keys))} "


def _name(name: str, called: bool, keys: list[Any]) -> str:
    """A name as Python. It is a column unless it is called, and so may the start of one like `date.dt.month` be."""
    if not called and name not in ("True", "False", "None") and matching_keys(name, keys):
        return _column(name, keys)
    pieces = name.split(".")
    for count in range(len(pieces) - 1, 0, -1):
        start = ".".join(pieces[:count])
        if start not in ("np", "pd") and matching_keys(start, keys) and hasattr(pd.Series, pieces[count]):
            return ".".join([_column(start, keys), *pieces[count:]])
    return name if called or keyword.iskeyword(name) else _CONSTANTS.get(name) or _column(name, keys)


def _regression_terms(formula: str, keys: list[Any], groups: bool) -> _Sides:
    parts, marks = _split(formula, keys, "" if groups else "|")
    terms = _operands(_parse(parts[1]), ast.Add) if marks in ("~", "~|") and all(parts) and COLUMN in parts[1] else []
    predictors = [term for term in terms if ast.unparse(term) != "1"]
    if len(predictors) != 1 or isinstance(predictors[0], ast.BinOp | ast.UnaryOp):
        raise ShapedensError(
            f"A regression takes one predictor, as in 'y ~ x' or, with groups, 'y ~ x | g'; got {formula!r}. "
            "Arithmetic on the predictor goes in I(), as in 'y ~ I(x / 10)'."
        )
    return [*predictors, _parse(parts[0])], _factors("".join(parts[2:]))


def _density_terms(formula: str, keys: list[Any], groups: bool) -> _Sides:
    is_a_name, stops = matching_keys(formula, keys), "" if groups else "~|"
    parts, marks = ([_column(formula, keys)], "") if is_a_name else _split(formula, keys, stops)
    if marks.startswith("~") and not parts[0]:  # lattice's "~ y | g"
        parts, marks = parts[1:], marks[1:]
    if marks == "~|" and parts[1] == "1":
        parts, marks = [parts[0], parts[2]], "|"
    if len(marks) > 1:
        advice = "for several factors write 'y ~ g + h', and for a curve of y against x use fit_shape_regression"
        raise SyntaxError(f"it has more than two sides; {advice}")
    if not all(parts):
        raise SyntaxError("one side is empty")
    return _summands(_parse(parts[0])), _factors("".join(parts[1:]))


def _parse(code: str) -> ast.expr:
    return ast.parse(code.strip(), mode="eval").body


def _operands(node: ast.expr, joints: Any) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, joints):
        return _operands(node.left, joints) + _operands(node.right, joints)
    return [node]


def _summands(node: ast.expr) -> list[ast.expr]:
    """The columns of a joint density. Adding a number, as in `y + 1`, is arithmetic."""
    match node:
        case ast.BinOp(left, ast.Add(), right) if COLUMN in ast.unparse(left) and COLUMN in ast.unparse(right):
            return _summands(left) + _summands(right)
    return [node]


def _factors(groups: str) -> list[ast.expr]:
    """Each factor on the right, once. However they are joined, every combination of their levels gets a fit."""
    if groups == ".":
        raise SyntaxError("name the groups in place of the dot")
    match _parse(groups or "1"):
        case ast.BinOp(tree, ast.Sub(), ast.Constant(1)) | tree:  # there is no intercept to remove
            terms = {ast.unparse(term): term for term in _operands(tree, ast.Add | ast.Mult | ast.Div | ast.MatMult)}
    factors = [term for code, term in terms.items() if code not in ("0", "1", "-1")]
    if any(isinstance(f, ast.Constant) or isinstance(getattr(f, "op", None), ast.Sub | ast.Pow) for f in factors):
        raise SyntaxError("arithmetic among the groups goes in I()")
    return factors
