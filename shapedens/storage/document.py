"""A result as a JSON document, and back. A checksum tells a damaged file from a sound one."""

import hashlib
import json
import math
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from shapedens.base.errors import ShapedensError, ShapedensWarning
from shapedens.base.files import FilePath, replace_file, writable
from shapedens.base.version import VERSION
from shapedens.densities.kernel import KernelDensity
from shapedens.spec.constraints.likelihood import Lipschitz
from shapedens.storage.parts import PARTS
from shapedens.storage.records import Kept

FORMAT, FORMAT_VERSION = "shapedens", 1


def check_destination(path: FilePath) -> Path:
    return writable(path, "A saved result", (".json",))


def write(kept: Kept, path: FilePath) -> Path:
    destination, result = check_destination(path), _encoded(kept)
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": VERSION, "sha256": _checksum(result)}
    replace_file(destination, _text(header | {"result": result}) + b"\n")
    if isinstance(getattr(kept.records[0], "constraint", None), Lipschitz):
        message = f"A Lipschitz estimate has a corner at each row, so {destination.name!r} shows where the rows are."
        warnings.warn(message, ShapedensWarning, stacklevel=3)
    return destination


def read(path: FilePath) -> Kept:
    try:
        return _checked(json.loads(Path(path).expanduser().read_bytes()))
    except OSError as error:
        cause = str(error.strerror)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        cause = f"it is cut short, or is not the JSON that save writes ({error})"
    except ShapedensError as error:
        cause = str(error).rstrip(".")
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it is damaged ({error})"
    raise ShapedensError(f"Cannot load {str(path)!r}: {cause}.")


def _checked(document: Any) -> Kept:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ShapedensError("it is not a result that shapedens saved")
    if document["version"] > FORMAT_VERSION:
        raise ShapedensError(
            f"it has version {document['version']} of the format, from a later release. "
            f"shapedens {VERSION} reads up to version {FORMAT_VERSION}, so upgrade it"
        )
    if document["sha256"] != _checksum(document["result"]):
        raise ShapedensError("it is damaged or was edited, since its checksum does not match its contents")
    kept = _field("result", "result", document["result"], {})
    if len(kept.keys) != len(kept.records) or len({type(record) for record in kept.records}) != 1:
        raise ValueError("it needs one record of one kind for each group")
    return kept


def _text(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def _checksum(result: Any) -> str:
    """Of the content, whatever its layout and the order of its keys."""
    return hashlib.sha256(json.dumps(result, sort_keys=True).encode()).hexdigest()


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if type(value) in (tuple, list):
        return list(map(_encoded, value))
    value = value.on_lattice() if isinstance(value, KernelDensity) else value  # its own centres are the rows
    name = _name_of(type(value))  # type: ignore[arg-type]
    part = PARTS[name]
    fields = part.take(value) if part.take else [getattr(value, field) for field in part.fields]
    return {"part": name} | dict(zip(part.fields, map(_encoded, fields), strict=True))


@cache
def _name_of(kind: type) -> str:
    for name, part in PARTS.items():
        if part.home.endswith(f":{kind.__name__}") and part.kind is kind:
            return name
    raise ShapedensError(f"A value of type {kind.__name__} cannot be saved. If it names a group, make it text.")


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    part, sizes = PARTS[value["part"]], dict[str, int]()
    fields = [_field(name, wanted, value[name], sizes) for name, wanted in part.fields.items()]
    return part.build(part.kind, *fields) if part.build else part.kind(*fields)


def _field(name: str, wanted: Any, value: Any, sizes: dict[str, int]) -> Any:
    """Compiled loops trust the lengths of their arrays, so those of one part must agree."""
    if not isinstance(wanted, list):
        if not isinstance(found := _decoded(value), PARTS[wanted].kind if isinstance(wanted, str) else wanted):
            raise ValueError(f"{name} is of the wrong kind")
        return found
    array = np.array(value, dtype=np.float64)
    for size, length in zip(wanted, array.shape, strict=True):
        letter, _, more = str(size).partition("+")
        base = length - int(more or 0)
        if base != (size if isinstance(size, int) else sizes.setdefault(letter, base)):
            raise ValueError(f"{name} has the wrong length")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array
