"""Telling a person that long work is under way. Scripts and logs are left in peace."""

import functools
import sys
from typing import Any

DELAY_SECONDS = 2.0


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@functools.cache
def say_once(message: str) -> None:
    if _is_watched():
        print(f"shapedens: {message}", file=sys.stderr, flush=True)


def progress_bar(total: int, label: str) -> Any:
    """A tqdm bar on stderr that appears only on long work, and only in a terminal or a notebook."""
    from tqdm import tqdm

    return tqdm(total=total, desc=label, delay=DELAY_SECONDS, leave=False, disable=not _is_watched())
