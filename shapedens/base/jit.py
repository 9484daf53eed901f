"""The one place that says how loops are compiled."""

import copy
import functools
import gc
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, register_jitable

from shapedens.base.progress import say_once

F = TypeVar("F", bound=Callable[..., Any])

# numba optimises a function again inside each caller, and which copy runs depends on what was loaded first.
# Free reordering of arithmetic would let the copies round differently, so only `accumulate` has it.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}
_IDLE_PASSES = {"WithLifting", "InlineClosureLikes", "NopythonRewrites"}


class _LinkedOnly(JITCodeLibrary):
    """The code of a function that is only ever linked into its callers.

    numba would optimise it and turn it into machine code, with all that it calls, and again at each level above it.
    """

    codegen: Any = SimpleNamespace(set_env=lambda name, env: None)  # there is no machine code to give an environment

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _remembered(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """Type inference resolves every call and operator again, on each of its passes over a function."""
    known: dict[tuple[int, ...], Any] = {}

    def resolve_once(callee: Any, types: Any, named: Any) -> Any:
        if named:
            return resolve(callee, types, named)
        key = id(callee), *map(id, types)  # types are interned, but some cannot be hashed
        if key not in known:
            known[key] = resolve(callee, types, named), callee, types  # which keeps the ids in use
        return known[key][0]

    return resolve_once


class _Compiler(Compiler):
    """numba's, less work that our loops do not need: they have no closures, contexts or array expressions."""

    def __init__(self, typing_context: Any, *rest: Any) -> None:
        remembering = copy.copy(typing_context)
        remembering.resolve_function_type = _remembered(typing_context.resolve_function_type)
        super().__init__(remembering, *rest)

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


class _CalleeCompiler(_Compiler):
    def __init__(self, typing_context: Any, target_context: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing_context, target_context, _LinkedOnly(target_context.codegen(), "callee"), *rest)


_OPTIONS["pipeline_class"] = _Compiler
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _CalleeCompiler}
_LEAN = _INNER | {"_nrt": False}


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
    # The version is compared before the index is unpickled, which would fail on a type that has been renamed.
    dispatcher._cache._cache_file._version = numba.__version__, _reachable_source(function.__module__)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """Compile a function that only compiled code calls. Having no Python entry, it compiles faster."""
    return cast(F, numba.njit(**_INNER)(function))


def lean(function: F) -> F:
    """Like `inner`, for a function that makes no arrays and so need not count references."""
    return cast(F, numba.njit(**_LEAN)(function))


def shared(function: F) -> F:
    """Like `lean` when compiled code calls it, and plain Python when Python does."""
    return cast(F, register_jitable(**_LEAN)(function))


def dual(function: F) -> F:
    """Like `lean` when compiled code calls it, and like `compiled` when Python does."""
    entry = compiled(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return entry(*arguments)

    callee: Any = lean(function)
    vars(call).update(callee=callee, _numba_type_=callee._numba_type_)  # the type holds its function only weakly
    return cast(F, call)


class _WhileCompiling(event.Listener):
    """Says what the wait is for, and pauses the garbage collector, which took a seventh of the time."""

    paused_for: object = None

    def on_start(self, happening: event.Event) -> None:
        dispatcher = happening.data["dispatcher"]
        if not str(dispatcher.py_func.__module__).startswith("shapedens."):
            return
        say_once("compiling for this machine. That takes some seconds, and is done once.")
        if gc.isenabled():
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, happening: event.Event) -> None:
        if happening.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _WhileCompiling())


# An integer literal would get its own compiled copy of each function that it is passed to; plain(0) does not.
plain: Callable[[int], int] = cast(Any, np.int64)


@intrinsic
def accumulate(context: Any, total: Any, term: Any) -> Any:
    """total + term, in a sum whose order does not matter. That lets its loop vectorise."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.fadd(*operands, flags=("reassoc", "contract", "nsz"))

    return numba.float64(numba.float64, numba.float64), emit
