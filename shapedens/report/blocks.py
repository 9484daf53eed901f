"""What a section is made of. Templates tell blocks apart by `kind`, and escape all their text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from shapedens.report.tables import Finding, Table


@dataclass(frozen=True)
class Text:
    text: str
    kind: str = "paragraph"  # or "note", "lead-in", "code" or "subheading"


@dataclass(frozen=True)
class Items:
    items: Sequence[Finding] | Sequence[str]
    kind: str  # "findings" or "references"


@dataclass(frozen=True)
class Figure:
    uri: str
    caption: str
    number: int = 0
    kind: ClassVar[str] = "figure"


@dataclass(frozen=True)
class NumberedTable:
    table: Table
    number: int
    continued: bool
    kind: ClassVar[str] = "table"


Block = Text | Items | Figure | Table


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    blocks: Sequence[Any]

    @property
    def opening(self) -> int:
        """How many blocks stay on the heading's page: the first, and a table that it introduces."""
        return 2 if [block.kind for block in self.blocks[:2]] == ["paragraph", "table"] else 1


def numbered(blocks: Iterable[Block], counts: Counter[str]) -> Iterator[Any]:
    """Number figures and tables. A long table goes on in parts, each with its caption and header."""
    for block in blocks:
        if isinstance(block, Figure):
            counts["figure"] += 1
            yield replace(block, number=counts["figure"])
        elif isinstance(block, Table):
            counts["table"] += 1
            for position, part in enumerate(block.parts()):
                yield NumberedTable(part, counts["table"], position > 0)
        else:
            yield block
