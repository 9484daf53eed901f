"""Formulas: `response ~ groups`, as R and lattice write them.

Every column's name is first wrapped in Q(), so that `Sepal.Length`, `yield` and a column called `C` are names
like any other. As in R, the response is arithmetic, except that `x + y` asks for a joint density; patsy would
read `y - 1` and `y ** 2` as `y`. The groups follow patsy's algebra of terms. R's `&`, `|` and `!` are spelt
`and`, `or` and `not` before parsing, which gives them R's precedence: `a - b > 0 & c < 1` is one factor.
"""

import ast
import keyword
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import patsy

from shapedens.base.errors import ShapedensError
from shapedens.data.columns import column_keys, find_key, heading, matching_keys
from shapedens.data.formula.expressions import Terms
from shapedens.data.intervals import Intervals

MAX_LENGTH = 2000
MAX_FACTORS = 8  # patsy expands a product of k factors into 2^k terms
_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | `(?P<ticked>[^`]+)`
      | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
      | (?P<name>(?<![.\w])[^\W\d](?:[\w.]|[^\s\x00-\x7f])*)(?P<use>(?=\s*(?:\(|=(?!=))))?
      | != | && | \s+ | .""",
    re.VERBOSE | re.DOTALL,
)  # a name runs on through anything outside ASCII, since \w leaves out combining marks
_Sides = tuple[list[ast.expr], list[ast.expr]]  # the columns to fit, and the factors
_PYTHON_SPELLING = {"^": "**", ":": "@", "&": " and ", "&&": " and ", "|": " or ", "!": " not "}
_TERM_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: ":", ast.Pow: "**"}


@dataclass(frozen=True, eq=False)
class Variables:
    """The columns that a formula describes, each with its heading."""

    responses: list[tuple[str, pd.Series | Intervals]]
    factors: list[tuple[str, pd.Series]]


def evaluate_formula(formula: object, data: Any, scope: Mapping[str, Any] | None) -> Variables:
    """`scope` holds the caller's functions. Pass None for a formula that is not trusted."""
    return _evaluate(_density_terms, formula, data, scope)


def evaluate_regression(formula: object, data: Any, scope: Mapping[str, Any] | None) -> Variables:
    """The `responses` of "y ~ x | g" are x and then y."""
    return _evaluate(_regression_terms, formula, data, scope)


def _evaluate(
    read: Callable[[str, list[Any]], _Sides], formula: object, data: Any, scope: Mapping[str, Any] | None
) -> Variables:
    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= MAX_LENGTH:
        raise ShapedensError(
            f"formula must be text of up to {MAX_LENGTH:,} characters, such as 'y ~ g'; got {formula!r:.80}."
        )
    if hasattr(data, "iloc") and data.ndim == 1 and data.name is not None:
        data = data.to_frame()
    keys = column_keys(data)
    if keys is None:
        raise ShapedensError(
            f"A formula needs data with named columns, such as a DataFrame; got {type(data).__name__}."
        )
    try:
        terms, sides = Terms(data, keys, scope), read(formula, keys)
        responses, factors = ([(terms.label(node), terms.column(node)) for node in side] for side in sides)
        if len(responses) == 1:
            responses = [(heading(responses[0][0], data), responses[0][1])]
        if any(isinstance(column, Intervals) for _, column in factors):
            raise SyntaxError("censored values belong on the left of ~")
        return Variables(responses, factors)
    except (SyntaxError, patsy.PatsyError, RecursionError) as error:
        cause = getattr(error, "msg", None) or getattr(error, "message", "it is nested too deeply")
        raise ShapedensError(
            f"The formula {formula!r} cannot be read: {cause}. It should look like 'y', 'log(y) ~ g' or "
            "'Q(\"my col\") ~ g + h'."
        ) from None


def _quote(name: str) -> str:
    return f"Q({name!r})"


def _split(formula: str, keys: list[Any]) -> tuple[list[str], str]:
    """The parts of a formula, with every column quoted, and the marks between them."""
    parts, marks, depth = [""], "", 0
    for token in _TOKEN.finditer(formula):
        text = token[0]
        depth += (text in "([{") - (text in ")]}")
        if text in "~|" and depth == 0:
            parts.append("")
            marks += text
        elif text == "#":
            raise SyntaxError("# is not an operator")
        elif token["ticked"]:
            parts[-1] += _quote(token["ticked"])
        elif token["name"]:
            parts[-1] += _quote_columns(text, token["use"] is not None, keys)
        else:
            parts[-1] += " " if text.isspace() else _PYTHON_SPELLING.get(text, text)
    return [part.strip() for part in parts], marks


def _regression_terms(formula: str, keys: list[Any]) -> _Sides:
    parts, marks = _split(formula, keys)
    has_predictor = marks in ("~", "~|") and all(parts) and "Q(" in parts[1]
    predictor = _without_intercept(_parse(parts[1])) if has_predictor else None
    if predictor is None or isinstance(predictor, ast.BinOp | ast.UnaryOp):
        raise ShapedensError(
            f"A regression takes one predictor, as in 'y ~ x' or, with groups, 'y ~ x | g'; got {formula!r}. "
            "Arithmetic on the predictor goes in I(), as in 'y ~ I(x / 10)'."
        )
    return [predictor, _parse(parts[0])], _factors("".join(parts[2:]))


def _without_intercept(node: ast.expr) -> ast.expr:
    match node:
        case ast.BinOp(ast.Constant(1), ast.Add(), term) | ast.BinOp(term, ast.Add(), ast.Constant(1)):
            return _without_intercept(term)
    return node


def _density_terms(formula: str, keys: list[Any]) -> _Sides:
    parts, marks = ([_quote(formula)], "") if matching_keys(formula, keys) else _split(formula, keys)
    if marks.startswith("~") and not parts[0]:  # lattice's "~ y | g"
        parts, marks = parts[1:], marks[1:]
    if marks == "~|" and parts[1] == "1":
        parts, marks = [parts[0], parts[2]], "|"
    if len(marks) > 1:
        raise SyntaxError(
            "it has more than two sides; for several factors write 'y ~ g + h' or '~ y | g + h', and for a curve of "
            "y against x use fit_shape_regression"
        )
    if not all(parts):
        raise SyntaxError("one side is empty")
    return _summands(_parse(parts[0])), _factors("".join(parts[1:]))


def _quote_columns(name: str, called: bool, keys: list[Any]) -> str:
    """Quote a name, or the start of a dotted one such as `date.dt.month`, where it stands for a column."""
    if not called and name not in ("True", "False", "None") and matching_keys(name, keys):
        return _quote(name)
    pieces = name.split(".")
    for count in range(len(pieces) - 1, 0, -1):
        start = ".".join(pieces[:count])
        if start not in ("np", "pd") and matching_keys(start, keys) and hasattr(pd.Series, pieces[count]):
            return ".".join([_quote(start), *pieces[count:]])
    if name in ("np.pi", "np.e", "np.inf"):
        return {"np.pi": "3.141592653589793", "np.e": "2.718281828459045", "np.inf": "1e999"}[name]
    if name in ("TRUE", "FALSE"):
        return name.title()
    if not called and not keyword.iskeyword(name):
        find_key(name, keys)  # raises, with the nearest name
    return name


def _parse(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def _summands(node: ast.expr) -> list[ast.expr]:
    """The columns of a joint density. Adding a number, as in `y + 1`, is arithmetic."""
    match node:
        case ast.BinOp(left, ast.Add(), right) if all(
            any(isinstance(part, ast.Name) and part.id == "Q" for part in ast.walk(side)) for side in (left, right)
        ):
            return _summands(left) + _summands(right)
    return [node]


def _factors(groups: str) -> list[ast.expr]:
    """Each factor on the right, once. However they are joined, every cell gets a fit."""
    if not groups:
        return []
    if groups == ".":
        raise SyntaxError("name the groups in place of the dot")
    if groups.count("Q(") > MAX_FACTORS:
        raise SyntaxError(f"the groups may name at most {MAX_FACTORS} columns")
    terms = patsy.ModelDesc.from_formula(f"~ {_term_algebra(_parse(groups))}").rhs_termlist
    return [_parse(code) for code in dict.fromkeys(factor.code for term in terms for factor in term.factors)]


def _term_algebra(node: ast.expr) -> str:
    """The groups as patsy should read them: with each factor in I(), so that it splits none at a minus sign."""
    match node:
        case ast.BinOp(left, op, right) if type(op) in _TERM_OPERATORS:
            return f"({_term_algebra(left)} {_TERM_OPERATORS[type(op)]} {_term_algebra(right)})"
        case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
            return ast.unparse(node)
    return f"I({ast.unparse(node)})"
