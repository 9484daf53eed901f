"""The one place that says how loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# numba optimises a function again inside each caller, and which copy runs depends on what was loaded first.
# Free reordering of arithmetic would let the copies round differently, so only `accumulate` has it.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}


def compiled(function: F, **options: bool) -> F:
    """Compile on first use, and keep the result on disk where some folder can be written."""
    try:
        return cast(F, numba.njit(cache=True, **options, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable folder
        return cast(F, numba.njit(**options, **_OPTIONS)(function))


def compiled_lean(function: F) -> F:
    """Like `compiled`, for a function that makes no arrays and so need not count references."""
    return compiled(function, _nrt=False)


def inner(function: F) -> F:
    """Compile a function that only compiled code calls. Having no Python entry, it compiles faster."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def lean(function: F) -> F:
    """Like `inner`, for a function that makes no arrays and so need not count references."""
    return cast(F, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


def shared(function: F) -> F:
    """Like `lean` when compiled code calls it, and plain Python when Python does."""
    return cast(F, register_jitable(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


@intrinsic
def accumulate(context: Any, total: Any, term: Any) -> Any:
    """total + term, in a sum whose order does not matter. That lets its loop vectorise."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.fadd(*operands, flags=("reassoc", "contract", "nsz"))

    return numba.float64(numba.float64, numba.float64), emit
