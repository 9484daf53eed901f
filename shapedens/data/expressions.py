"""One term of a formula, such as `log(y + 1)`, worked out over the columns of a table.

Terms are interpreted, never passed to `eval`. A bare name is always a column, so a variable of the caller's
cannot stand in for one that is missing. With no `scope`, as from the command, a term can do nothing but name
columns, do arithmetic and call FUNCTIONS. With one, it may also call methods and the functions found there.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError, suggest
from shapedens.data.columns import as_numbers, find_key

MAX_BINS = 1000


def _as_factor(values: Any, levels: list[Any] | None = None) -> pd.Series:
    factor = pd.Series(values).astype("category")
    return factor if levels is None else factor.cat.set_categories(levels)


def _binned(cutter: Callable[..., Any]) -> Callable[..., Any]:
    def cut(values: pd.Series, *arguments: Any, **options: Any) -> Any:
        for count in (*arguments, *options.values()):
            if isinstance(count, int | float) and count > MAX_BINS:
                raise ValueError(f"a column can be cut into at most {MAX_BINS:,} parts")
        return cutter(values, *arguments, **options)

    return cut


_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in (
            *(
                "log",
                "log2",
                "log10",
                "log1p",
                "exp",
                "expm1",
                "sqrt",
                "cbrt",
                "square",
                "power",
                "abs",
                "sign",
            ),
            *("sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"),
            *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
            *("floor", "ceil", "round", "minimum", "maximum"),
        )
    },
    "logit": lambda p: np.log(p / (1 - p)),
    "center": lambda x: x - x.mean(),
    "scale": lambda x: (x - x.mean()) / x.std(),
    "standardize": lambda x: (x - x.mean()) / x.std(ddof=0),
    "cut": _binned(pd.cut),
    "qcut": _binned(pd.qcut),
}
FUNCTIONS = _OF_NUMBERS | {"I": lambda x: x, "C": _as_factor, "factor": _as_factor}
_MODULES = {"np": np, "numpy": np, "pd": pd, "pandas": pd}

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_LOGIC: dict[type, Callable[..., Any]] = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_}


def quoted_name(node: ast.AST) -> str | None:
    """The name in `Q("name")`."""
    match node:
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
            return name
    return None


class Terms:
    """Evaluates and labels the terms of one formula. Every column comes back as a Series indexed from 0."""

    def __init__(self, data: Any, keys: list[Any], scope: Mapping[str, Any] | None) -> None:
        self.data, self.keys, self.scope = data, keys, scope

    def label(self, node: ast.expr) -> str:
        """The term as a heading: columns as the data spell them, and no outer `I()` or `C()`."""
        match node:
            case ast.Call(ast.Name("I" | "C" | "factor"), [inner, *_]):
                return self.label(inner)
        keys = self.keys

        class Unquote(ast.NodeTransformer):
            def visit_Call(self, call: ast.Call) -> ast.AST:
                name = quoted_name(call)
                return self.generic_visit(call) if name is None else ast.Name(str(find_key(name, keys)))

        return ast.unparse(Unquote().visit(ast.parse(ast.unparse(node), mode="eval")))

    def column(self, node: ast.expr) -> pd.Series:
        try:
            with np.errstate(all="ignore"):
                value = self._value(node)
        except ShapedensError:
            raise
        except (TypeError, ValueError, AttributeError, ArithmeticError, LookupError) as error:
            raise ShapedensError(f"The term {self.label(node)} cannot be worked out: {error}.") from error
        if np.ndim(value) != 1 or isinstance(value, list):
            raise ShapedensError(f"The term {self.label(node)} must give one value for each row of the data.")
        return _as_series(value)

    def _value(self, node: ast.expr) -> Any:
        if (name := quoted_name(node)) is not None:
            return _as_series(self.data[find_key(name, self.keys)])
        match node:
            case ast.Name(name):
                return _as_series(self.data[find_key(name, self.keys)])
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._numbers(operand))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                operands = [x + np.float64(0) for x in map(self._numbers, (left, right))]  # no huge integers
                return self._defined(node, _ARITHMETIC[type(op)](*operands), operands)
            case ast.BinOp(left, op, right) if type(op) in _LOGIC:
                return _LOGIC[type(op)](self._condition(left), self._condition(right))
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                first, second = self._value(left), self._value(right)
                result = pd.Series(_COMPARISONS[type(op)](first, second), dtype="boolean")
                return result.mask(np.broadcast_to(pd.isna(first) | pd.isna(second), len(result)))
            case ast.Call():
                return self._call(node)
            case ast.Attribute(owner, attribute) if self.scope is not None:
                return getattr(self._value(owner), attribute)
        raise self._refusal(node)

    def _numbers(self, node: ast.expr) -> Any:
        value = self._value(node)
        if isinstance(value, int | float):
            return value
        if isinstance(value, list):
            raise TypeError("arithmetic takes columns and numbers, not lists")
        numbers = as_numbers(value, f"Column {self.label(node)!r}", booleans=np.ndim(value) == 0)
        return pd.Series(numbers) if numbers.ndim else float(numbers)

    def _condition(self, node: ast.expr) -> pd.Series:
        value = self._value(node)
        if not pd.api.types.is_bool_dtype(value):
            raise ShapedensError(
                f"Inside brackets, & and | join conditions, and {self.label(node)} is not one. "
                "For groups, write 'y ~ g + h'."
            )
        return value

    def _call(self, node: ast.Call) -> Any:
        name = _function_name(node.func)
        function = FUNCTIONS[name] if name in FUNCTIONS else self._callers_function(node.func)
        arguments = [self._argument(item, name in _OF_NUMBERS) for item in node.args]
        if isinstance(function, np.ufunc) and (node.keywords or len(arguments) != function.nin):
            raise TypeError(f"{name} takes {function.nin} argument{'s' * (function.nin > 1)}")
        result = function(*arguments, **{str(option.arg): self._value(option.value) for option in node.keywords})
        return self._defined(node, result, arguments) if isinstance(function, np.ufunc) or name == "logit" else result

    def _argument(self, node: ast.expr, numeric: bool) -> Any:
        return self._numbers(node) if numeric and not isinstance(node, ast.List) else self._value(node)

    def _callers_function(self, node: ast.expr) -> Any:
        if self.scope is None:
            raise self._refusal(node)
        match node:
            case ast.Name(name) if name in self.scope or name in _MODULES:
                return self.scope.get(name, _MODULES.get(name))
            case ast.Name(name):
                raise ShapedensError(f"The formula calls {name!r}, which is not defined.{suggest(name, FUNCTIONS)}")
            case ast.Attribute(ast.Name() | ast.Attribute() as owner, attribute) if _starts_with_name(owner):
                return getattr(self._callers_function(owner), attribute)
        return self._value(node)

    def _defined(self, node: ast.expr, result: Any, operands: list[Any]) -> Any:
        """Refuse a NaN made from numbers, which would otherwise be dropped as if it were missing."""
        undefined = np.isnan(np.asarray(result, dtype=np.float64))
        for operand in operands:
            undefined = undefined & ~np.asarray(pd.isna(operand))
        if count := int(np.sum(undefined)):
            infinite = int(np.isinf(np.asarray(result, dtype=np.float64)).sum())
            raise ShapedensError(
                f"The term {self.label(node)} is undefined in {count:,} row{'s' * (count > 1)}"
                f"{f' and infinite in {infinite:,}' if infinite else ''}. Remove such rows, or mark them as "
                "missing."
            )
        return result

    def _refusal(self, node: ast.expr) -> ShapedensError:
        text = self.label(node)
        return ShapedensError(
            f"A formula can name columns, do arithmetic and call listed functions; got {text!r}."
            f"{suggest(text, FUNCTIONS)} The functions are {', '.join(sorted(FUNCTIONS, key=str.casefold))}."
        )


def _as_series(column: Any) -> pd.Series:
    if isinstance(column, pd.Series):
        return column.reset_index(drop=True)
    if isinstance(column, np.ma.MaskedArray):
        return pd.Series(column)
    if hasattr(getattr(column, "dtype", None), "categories") and not isinstance(column, pd.Categorical):
        levels = getattr(column.dtype.categories, "to_list", None)  # a polars Enum declares an order
        if levels is not None:
            return pd.Series(pd.Categorical(column.to_list(), levels()))
    return pd.Series(column if isinstance(column, list | tuple | pd.Categorical) else np.asarray(column))


def _function_name(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(module), name) if module in _MODULES:
            return name
    return None


def _starts_with_name(node: ast.expr) -> bool:
    return _starts_with_name(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)
