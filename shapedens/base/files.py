"""Writing a file so that what was there is replaced only by a complete new one."""

import os
import secrets
import shutil
from pathlib import Path

from shapedens.base.errors import ShapedensError

FilePath = str | os.PathLike[str]


def writable(path: FilePath, what: str, suffixes: tuple[str, ...]) -> Path:
    """Refuse at once what could only fail after the work is done. The suffix guards against writing over data."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in suffixes:
        choices = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise ShapedensError(f"{what}'s path must end in {choices}; got {str(path)!r}.")
    destination = Path(path).expanduser()
    if not destination.parent.is_dir():
        raise ShapedensError(f"Cannot write {str(path)!r}: there is no folder {str(destination.parent)!r}.")
    if destination.is_dir():
        raise ShapedensError(f"Cannot write {str(path)!r}: it is a folder.")
    if not os.access(destination if destination.exists() else destination.parent, os.W_OK):
        raise ShapedensError(f"Cannot write {str(path)!r}: it is read-only.")
    return destination


def replace_file(destination: Path, content: bytes) -> None:
    target = destination.resolve()
    draft = target.with_name(f".shapedens-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise ShapedensError(f"Cannot write {str(destination)!r}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
