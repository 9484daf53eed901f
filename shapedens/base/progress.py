"""The one progress bar."""

import sys
from typing import Any

DELAY_SECONDS = 2.0


def progress_bar(total: int, label: str) -> Any:
    """A tqdm bar on stderr that appears only on long work, and only in a terminal or a notebook."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(total=total, desc=label, delay=DELAY_SECONDS, leave=False, disable=not watched)
