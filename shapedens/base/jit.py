"""The one place that says how loops are compiled."""

import functools
import gc
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# numba optimises a function again inside each caller, and which copy runs depends on what was loaded first.
# Free reordering of arithmetic would let the copies round differently, so only `accumulate` has it.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}
_LEAN = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


@functools.cache
def _read(module: str) -> tuple[bytes, tuple[str, ...]]:
    """A digest of a module of the package, and the modules of the package that it imports at the top."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    return hashlib.sha256(source).digest(), tuple(re.findall(r"\nfrom (shapedens\S*) import", source.decode()))


def _reachable_source(module: str) -> bytes:
    """A digest of all the source that the compiled code of a module could call, or take a constant from."""
    found = [module]
    for name in found:
        found += [imported for imported in _read(name)[1] if imported not in found]
    return hashlib.sha256(b"".join(_read(name)[0] for name in found)).digest()


def compiled(function: F) -> F:
    """Compile on first use, and keep the result on disk where some folder can be written."""
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder
        return cast(F, numba.njit(**_OPTIONS)(function))
    # numba's own stamp covers the function's file alone, and would keep old callees alive after an upgrade.
    dispatcher._cache._cache_file._source_stamp = _reachable_source(function.__module__)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """Compile a function that only compiled code calls. Having no Python entry, it compiles faster."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def lean(function: F) -> F:
    """Like `inner`, for a function that makes no arrays and so need not count references."""
    return cast(F, numba.njit(**_LEAN)(function))


def inlined(function: F) -> F:
    """Make a function part of its compiled caller. Each level of calls would compile all beneath it again."""
    return cast(F, numba.njit(inline="always", **_LEAN)(function))


def shared(function: F) -> F:
    """Like `lean` when compiled code calls it, and plain Python when Python does."""
    return cast(F, register_jitable(**_LEAN)(function))


def dual(function: F) -> F:
    """Like `lean` when compiled code calls it, and like `compiled` when Python does."""
    entry = compiled(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return entry(*arguments)

    overload(call, jit_options=_LEAN, strict=False)(lambda *types: function)
    return cast(F, call)


class _PauseCollector(event.Listener):
    """Compiling makes millions of objects, and looking among them for garbage took a seventh of its time."""

    paused_for: object = None

    def on_start(self, happening: event.Event) -> None:
        dispatcher = happening.data["dispatcher"]
        if gc.isenabled() and str(dispatcher.py_func.__module__).startswith("shapedens."):
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, happening: event.Event) -> None:
        if happening.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _PauseCollector())


# An integer literal would get its own compiled copy of each function that it is passed to; plain(0) does not.
plain: Callable[[int], int] = cast(Any, np.int64)


@intrinsic
def accumulate(context: Any, total: Any, term: Any) -> Any:
    """total + term, in a sum whose order does not matter. That lets its loop vectorise."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.fadd(*operands, flags=("reassoc", "contract", "nsz"))

    return numba.float64(numba.float64, numba.float64), emit
