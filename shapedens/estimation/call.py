"""How a fit was asked for, kept so that it can be printed later, as it was or with changes."""

import dataclasses
import json
import math
import numbers
from typing import Any, ClassVar

from shapedens.estimation.estimator import Estimator, make_estimator
from shapedens.spec.constraints import CONSTRAINTS
from shapedens.spec.constraints.kernel import Combined

_ESTIMATOR_ARGUMENTS = ("constraint", "method", "objective", "bandwidth", "adjust", "transform")


@dataclasses.dataclass(frozen=True)
class Variable:
    """Stands for an argument, such as an array, that cannot be written out."""

    name: str


def as_written(**columns: Any) -> dict[str, Any]:
    """Arguments that each name a column or hold one, as a call can print them."""
    return {
        name: given if given is None or isinstance(given, str) else Variable(name) for name, given in columns.items()
    }


@dataclasses.dataclass(eq=False, slots=True)
class Call:
    """The keyword arguments of a function that fits, and the key of the group if this is one."""

    arguments: dict[str, Any]
    group: Any = None
    function: str = "fit_shape_constrained"
    learnt: tuple[tuple[float, ...], ...] = ()  # the constants that its formula took from the data
    legend: ClassVar[str] = "In Python, after import shapedens as sd, and with the input as data:"

    def given(self, **changes: Any) -> dict[str, Any]:
        """The arguments that are not left at their defaults, after `changes`."""
        merged = self.arguments | changes
        return {name: value for name, value in merged.items() if value is not None and (name, value) != ("adjust", 1)}

    def estimator(self, **changes: Any) -> Estimator:
        given = self.given(**changes)
        return make_estimator(**{name: given[name] for name in _ESTIMATOR_ARGUMENTS if name in given})

    def text(self, **changes: Any) -> str:
        """Python that makes the fit, given `import shapedens as sd` and the data."""
        given = [f"{name}={as_code(value)}" for name, value in self.given(**changes).items()]
        chosen = "" if self.group is None else f"[{as_code(self.group)}]"
        return f"sd.{self.function}({', '.join(['data', *given])}){chosen}"


def as_code(value: Any, prefix: str = "sd.") -> str:
    """The shortest Python for an argument, with the package's classes after `prefix`."""
    if isinstance(value, Variable):
        return value.name
    if isinstance(value, Combined):
        value = list(value.members)
    if isinstance(value, list | tuple):
        members = ", ".join(as_code(member, prefix) for member in value)
        return f"({members})" if isinstance(value, tuple) and len(value) > 1 else f"[{members}]"
    if dataclasses.is_dataclass(value):
        for name, constraint in CONSTRAINTS.items():
            if constraint == value:
                return as_code(name)
        options = [(field, getattr(value, field.name)) for field in dataclasses.fields(value) if field.init]
        given = [f"{field.name}={as_code(option)}" for field, option in options if option != field.default]
        return f"{prefix}{type(value).__name__}({', '.join(given)})"
    if isinstance(value, str):
        return repr(str(value)) if '"' in value else json.dumps(value, ensure_ascii=False)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        if math.isinf(value):
            return f'float("{value}")'
        return repr(int(value) if isinstance(value, numbers.Integral) else float(value)).removesuffix(".0")
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return f"pd.{value!r}" if type(value).__module__.startswith("pandas") else repr(value)
