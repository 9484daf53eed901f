"""One term of a formula, such as `log(y + 1)`, worked out over the columns of a table.

Terms are interpreted, never passed to `eval`. A bare name is always a column, so a variable of the caller's
cannot stand in for one that is missing. With no `scope`, as from the command, a term can do nothing but name
columns, do arithmetic and call FUNCTIONS. With one, it may also call methods and the functions found there.
"""

import ast
import inspect
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial, reduce
from operator import and_, eq, ge, gt, le, lt, ne, or_
from typing import Any

import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError, ShapedensWarning, suggest
from shapedens.data.columns import TRUTHS, as_numbers, index_of, label_codes
from shapedens.data.intervals import Intervals, Surv, as_intervals

MAX_BINS = 1000
COLUMN = "ǂ"  # a letter that formulas do not use. Followed by a position, it names a column


def _as_factor(values: Any, levels: list[Any] | None = None) -> pd.Series:
    factor = pd.Series(values).astype("category")
    return factor if levels is None else factor.cat.set_categories(levels)


def _standardised(ddof: int | None, learnt: list[float], values: pd.Series) -> pd.Series:
    """With no `ddof`, only centred."""
    mean, deviation = learnt[:] = learnt or [values.mean(), 1.0 if ddof is None else values.std(ddof=ddof)]
    return (values - mean) / deviation


def _cut(cutter: Callable[..., Any], learnt: list[float], values: pd.Series, *arguments: Any, **options: Any) -> Any:
    if any(isinstance(count, int | float) and count > MAX_BINS for count in (*arguments, *options.values())):
        raise ValueError(f"a column can be cut into at most {MAX_BINS:,} parts")
    learnt[:] = learnt or cutter(values, *arguments, **options | {"retbins": True})[1].tolist()
    given = inspect.signature(cutter).bind(values, *arguments, **options).arguments | {"bins": learnt}
    if given.pop("q", None) is not None:  # the first of qcut's parts holds its lower end
        given["include_lowest"] = True
    return pd.cut(**given)


# These take constants from the whole column, and keep them in their first argument for any new rows.
_LEARNING: dict[str, Callable[..., Any]] = {
    "center": partial(_standardised, None),
    "scale": partial(_standardised, 1),
    "standardize": partial(_standardised, 0),
    "cut": partial(_cut, pd.cut),
    "qcut": partial(_cut, pd.qcut),
}
Learnt = tuple[tuple[float, ...], ...]  # by each such call in a formula, in the order that they are made
_ANGULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "cbrt", "square")},
    **{name: getattr(np, name) for name in ("power", "abs", "sign", "floor", "ceil", "round", "minimum", "maximum")},
    **{prefix + name: getattr(np, prefix + name) for name in _ANGULAR for prefix in ("", "a", "arc")},
    "logit": lambda p: np.log(p / (1 - p)),
    **_LEARNING,
}
FUNCTIONS = _OF_NUMBERS | {"I": lambda x: x, "C": _as_factor, "factor": _as_factor, "Surv": Surv}
_MODULES = {"np": np, "numpy": np, "pd": pd, "pandas": pd}

_ARITHMETIC: dict[type, Any] = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
_ARITHMETIC |= {ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.Pow: np.float_power}
_COMPARISONS: dict[type, Any] = {ast.Eq: eq, ast.NotEq: ne, ast.Lt: lt, ast.LtE: le, ast.Gt: gt, ast.GtE: ge}


class Terms:
    """Evaluates and labels the terms of one formula. Every column comes back as a Series indexed from 0."""

    def __init__(self, data: Any, keys: list[Any], scope: Mapping[str, Any] | None, learnt: Learnt) -> None:
        self.data, self.keys, self.scope = data, keys, scope
        self._given, self.learnt = iter(learnt), list[list[float]]()

    def label(self, node: ast.expr) -> str:
        """The term as a heading: columns as the data spell them, no outer `I()` or `C()`, and no events."""
        match node:
            case ast.Call(ast.Name("I" | "C" | "factor"), [inner, *_]):
                return self.label(inner)
            case ast.Name(name) if name.startswith(COLUMN):
                return str(self.keys[int(name.removeprefix(COLUMN))])
        text = ast.unparse(node)
        for call in ast.walk(node):
            if isinstance(call, ast.Call) and (code := ast.unparse(call)).startswith("Surv("):
                given = dict(zip(("time", "time2", "event"), call.args, strict=False))
                given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
                has_entry = "time2" in given and not isinstance(given.get("event", ast.Constant("")), ast.Constant)
                names = ("time", "time2") if "interval2" in code.casefold() else ("time2" if has_entry else "time",)
                ends = [given[name] for name in names if name in given]
                text = text.replace(code, " to ".join(map(ast.unparse, ends)) or code)
        return re.sub(rf"{COLUMN}(\d+)", lambda match: str(self.keys[int(match[1])]), text)

    def column(self, node: ast.expr) -> pd.Series | Intervals:
        try:
            with np.errstate(all="ignore"):
                value = self._value(node)
        except ShapedensError:
            raise
        except (TypeError, ValueError, AttributeError, ArithmeticError, LookupError) as error:
            raise ShapedensError(f"The term {self.label(node)} cannot be worked out: {error}.") from error
        if not isinstance(value, Intervals) and (isinstance(value, list | tuple) or np.ndim(value) != 1):
            raise ShapedensError(f"The term {self.label(node)} must give one value for each row of the data.")
        return value if isinstance(value, Intervals) else _as_series(value)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name.startswith(COLUMN):
                return _as_series(self.data[self.keys[int(name.removeprefix(COLUMN))]])
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return -self._numbers(operand) if isinstance(sign, ast.USub) else self._numbers(operand)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                operands = [self._numbers(side, times=True) for side in (left, right)]
                return self._defined(node, _ARITHMETIC[type(op)](*operands), operands)
            case ast.BoolOp(op, conditions):
                return reduce(and_ if isinstance(op, ast.And) else or_, map(self._condition, conditions))
            case ast.UnaryOp(ast.Not(), condition):
                return ~self._condition(condition)
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                first, second = self._comparable(left, right)
                result = pd.Series(_COMPARISONS[type(op)](first, second), dtype="boolean")
                return result.mask(np.broadcast_to(pd.isna(first) | pd.isna(second), len(result)))
            case ast.Call():
                return self._call(node)
            case ast.Attribute(owner, attribute) if self.scope is not None:
                return getattr(self._value(owner), attribute)
        raise self._refusal(node)

    def _numbers(self, node: ast.expr, times: bool = False) -> Any:
        """An operand as floats. With `times` it may hold dates or durations, as in `(end - start).dt.days`."""
        value, what = self._value(node), f"Column {self.label(node)!r}"
        if times and _kind(value).startswith(("date", "timedelta")):
            return pd.to_datetime(value) if isinstance(value, pd.Series) and "date" in _kind(value) else value
        if isinstance(value, int | float):
            return np.float64(value) if times else value  # 9**9**9 must overflow, not run for ever
        if isinstance(value, list):
            raise TypeError("arithmetic takes columns and numbers, not lists")
        if (intervals := as_intervals(value, what)) is not None:
            return intervals
        numbers = as_numbers(value, what, booleans=np.ndim(value) == 0)
        return pd.Series(numbers) if numbers.ndim else float(numbers)

    def _comparable(self, *nodes: ast.expr) -> list[Any]:
        """Two sides of one kind. Text never equals a number, so to compare them would be a silent mistake."""
        values = [self._value(node) for node in nodes]
        values = [*map(_as_truths, values)] if "boolean" in map(_kind, values) else values
        numeric = [_kind(value) in ("boolean", "integer", "floating") for value in values]
        if not (any(numeric) or all(map(label_codes, values))):
            return values
        if any(isinstance(value, str) for value in values):
            raise ShapedensError(f"Text cannot be compared with numbers; got {' and '.join(map(self.label, nodes))}.")
        return [
            value if is_numeric else pd.Series(as_numbers(value, f"Column {self.label(node)!r}", booleans=True))
            for node, value, is_numeric in zip(nodes, values, numeric, strict=True)
        ]

    def _condition(self, node: ast.expr) -> pd.Series:
        if not pd.api.types.is_bool_dtype(value := _as_truths(self._value(node))):
            advice = "For groups, write 'y ~ g + h'."
            raise ShapedensError(f"&, | and ! take conditions, and {self.label(node)} is not one. {advice}")
        return value

    def _call(self, node: ast.Call) -> Any:
        name = re.sub(rf"^({'|'.join(_MODULES)})\.", "", ast.unparse(node.func))
        function = FUNCTIONS[name] if name in FUNCTIONS else self._callers_function(node.func)
        if name in _LEARNING:
            self.learnt.append(list(next(self._given, ())))
            function = partial(function, self.learnt[-1])
        value = self._as_recorded if function is Surv else self._value
        numeric = name in _OF_NUMBERS
        arguments = [self._numbers(a) if numeric and not isinstance(a, ast.List) else value(a) for a in node.args]
        if isinstance(function, np.ufunc) and (node.keywords or len(arguments) != function.nin):
            raise TypeError(f"{name} takes {function.nin} argument{'s' * (function.nin > 1)}")
        result = function(*arguments, **{str(option.arg): value(option.value) for option in node.keywords})
        return self._defined(node, result, arguments) if isinstance(function, np.ufunc) or name == "logit" else result

    def _as_recorded(self, node: ast.expr) -> Any:
        """An argument of Surv with the data's row labels, for its errors."""
        if not isinstance(value := self._value(node), pd.Series):
            return value
        labels = {code: label for label, code in (label_codes(value) or {}).items()}
        if labels.keys() == {1, 2}:  # surveys often code yes as 1 and no as 2
            message = f"Surv takes {labels[2]!r}, coded 2, as the event. For the other, write {value.name} == 1."
            warnings.warn(message, ShapedensWarning, stacklevel=2)
        return _as_truths(value if index_of(self.data) is None else value.set_axis(self.data.index))

    def _callers_function(self, node: ast.expr) -> Any:
        if self.scope is None:
            raise self._refusal(node)
        match node:
            case ast.Name(name) if name in self.scope or name in _MODULES:
                return self.scope.get(name, _MODULES.get(name))
            case ast.Name(name):
                raise ShapedensError(f"The formula calls {name!r}, which is not defined.{suggest(name, FUNCTIONS)}")
            case ast.Attribute(owner, attribute) if not re.search(rf"\(|{COLUMN}", ast.unparse(owner)):  # in a module
                return getattr(self._callers_function(owner), attribute)
        return self._value(node)

    def _defined(self, node: ast.expr, result: Any, operands: list[Any]) -> Any:
        """Refuse a NaN made from numbers, which would otherwise be dropped as if it were missing."""
        ends, *given = (np.maximum(x.low, x.high) if isinstance(x, Intervals) else x for x in (result, *operands))
        if count := int(np.sum(reduce(and_, map(pd.notna, given), pd.isna(ends)))):
            infinite = int(np.isinf(np.asarray(ends, dtype=np.float64)).sum())
            rows = f"{count:,} row{'s' * (count > 1)}" + f" and infinite in {infinite:,}" * (infinite > 0)
            advice = "Remove such rows, or mark them as missing."
            raise ShapedensError(f"The term {self.label(node)} is undefined in {rows}. {advice}")
        return result

    def _refusal(self, node: ast.expr) -> ShapedensError:
        text = self.label(node)
        return ShapedensError(
            f"A formula can name columns, do arithmetic and call listed functions; got {text!r}."
            f"{suggest(text, FUNCTIONS)} The functions are {', '.join(sorted(FUNCTIONS, key=str.casefold))}."
        )


def _as_series(column: Any) -> pd.Series:
    if isinstance(column, pd.Series):
        is_numbered = isinstance(index := column.index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
        return column if is_numbered else column.reset_index(drop=True)
    if isinstance(column, pd.Index | pd.Categorical | np.ma.MaskedArray | list | tuple):
        return pd.Series(column)
    if hasattr(getattr(getattr(column, "dtype", None), "categories", None), "to_list"):  # a polars Enum has an order
        return pd.Series(pd.Categorical(column.to_list(), column.dtype.categories.to_list()))
    return pd.Series(np.asarray(column))


def _kind(value: Any) -> str:
    return pd.api.types.infer_dtype(value if isinstance(value, pd.Series) else [value])


def _as_truths(value: Any) -> Any:
    """Text that spells nothing but TRUE and FALSE as booleans. Anything else is left as it is."""
    if isinstance(value, str):
        return TRUTHS.get(value.casefold(), value)
    if isinstance(value, pd.Series) and value.dtype.kind == "O":
        truths = value.astype(str).str.lower().map(TRUTHS)
        return truths.astype("boolean") if truths.count() == value.count() else value
    return value
