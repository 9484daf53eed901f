"""What a section is made of. Templates tell blocks apart by `kind`, and escape all their text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from shapedens.report.drawing import Drawing, as_uri
from shapedens.report.tables import Finding, Table


@dataclass(frozen=True)
class Text:
    text: str
    kind: str = "paragraph"  # or "note", "failure", "lead-in", "code" or "subheading"


@dataclass(frozen=True)
class Items:
    items: Sequence[Finding] | Sequence[str]
    kind: str  # "findings" or "references"


@dataclass(frozen=True)
class Figure:
    draw: Drawing
    caption: str
    height: float = 3.0  # inches


@dataclass(frozen=True)
class NumberedFigure:
    uri: str
    caption: str
    number: int
    kind: ClassVar[str] = "figure"


@dataclass(frozen=True)
class NumberedTable:
    table: Table
    number: int
    continued: bool
    kind: ClassVar[str] = "table"


Blocks = Iterator[Text | Items | Figure | Table]


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    blocks: Sequence[Any]

    @property
    def opening(self) -> int:
        """How many blocks stay on the heading's page: the first, and a table that it introduces."""
        return 2 if [block.kind for block in self.blocks[:2]] == ["paragraph", "table"] else 1


def notes(sentences: Iterable[str]) -> Blocks:
    return (Text(sentence, "note") for sentence in sentences)


def numbered(blocks: Iterable[Text | Items | Figure | Table], counts: Counter[str]) -> Iterator[Any]:
    """Draw and number the figures. A long table goes on in parts, each with its caption, number and header."""
    for block in blocks:
        if isinstance(block, Figure):
            counts["figure"] += 1
            yield NumberedFigure(as_uri(block.draw, block.height), block.caption, counts["figure"])
        elif isinstance(block, Table):
            counts["table"] += 1
            for position, part in enumerate(block.parts()):
                yield NumberedTable(part, counts["table"], position > 0)
        else:
            yield block
