"""The one place that says how loops are compiled. With NUMBA_DISABLE_JIT=1 they run as plain Python."""

import functools
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from shapedens.base.progress import say_once

F = TypeVar("F", bound=Callable[..., Any])

# Copies of a function can round differently, and which copy a call reaches depends on what was loaded first.
# So callees are inlined, which gives every process the same numbers.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "nogil": True, "forceinline": True}
# These two are not in numba's manual, so they are left out on a later version than was tried. They only save time.
_IS_TRIED = numba.version_info.short <= (0, 68)
_OPTIONS |= {"no_cfunc_wrapper": True} if _IS_TRIED else {}
_UNCOUNTED = {"_nrt": False} if _IS_TRIED else {}


@functools.cache
def _read(module: str) -> tuple[bytes, tuple[str, ...]]:
    """A digest of a module of the package, and the modules of the package that it imports at the top."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    return hashlib.sha256(source).digest(), tuple(re.findall(r"\nfrom (shapedens\S*) import", source.decode()))


def _reachable_source(module: str) -> str:
    """A digest of all the source that the compiled code of a module could call, or take a constant from."""
    found = [module]
    for name in found:
        found += [imported for imported in _read(name)[1] if imported not in found]
    return hashlib.sha256(b"".join(_read(name)[0] for name in found)).hexdigest()[:12]


def compiled(function: F) -> F:
    """Compile on first use, and keep the result on disk where some folder can be written."""
    # numba checks only the function's own file for changes, but it names the cache's files after the function.
    function.__qualname__ += f"_{_reachable_source(function.__module__)}"
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable folder
        return cast(F, numba.njit(**_OPTIONS)(function))


def inner(function: F) -> F:
    """Compiled as a part of any compiled function that calls it, and plain Python when Python does."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def lean(function: F) -> F:
    """Like `inner`, for a function that makes no arrays and so need not count references."""
    return cast(F, register_jitable(**_OPTIONS, **_UNCOUNTED)(function))


class _SayWhyItWaits(event.Listener):
    def on_start(self, happening: event.Event) -> None:
        if str(happening.data["dispatcher"].py_func.__module__).startswith("shapedens."):
            say_once("compiling for this machine. That takes some seconds, and is done once.")

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _SayWhyItWaits())

# An integer literal would get its own compiled copy of each function that it is passed to; plain(0) does not.
plain: Callable[[int], int] = cast(Any, np.int64)


@register_jitable(**_OPTIONS | {"fastmath": {"reassoc", "contract", "nsz"}})
def accumulate(total: float, term: float) -> float:
    """total + term, in a sum whose order does not matter. That lets its loop vectorise."""
    return total + term


def batches(count: int, work_each: int) -> Iterator[slice]:
    """Slices of so many items that each keep a compiled call under a second, so that Ctrl-C is heard."""
    size = 1 + 100_000_000 // work_each
    return (slice(start, start + size) for start in range(0, max(count, 1), size))


def record_type(fields: list[tuple[Any, ...]]) -> np.dtype[Any]:
    """A structured type whose fields are attributes in plain Python too."""
    return np.dtype((np.record, fields))
