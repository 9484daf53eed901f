"""What a section is made of. Templates tell blocks apart by `kind`, and escape all their text."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from shapedens.report.drawing import Drawing, render
from shapedens.report.tables import Finding, TextTable

_MOST_ROWS_KEPT_WHOLE = 10
_WIDEST_LABEL = 20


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
    image: bytes  # SVG, or PNG for Word
    caption: str
    number: int
    kind: ClassVar[str] = "figure"

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.image).decode()


@dataclass(frozen=True)
class NumberedTable:
    table: TextTable
    number: int
    kind: ClassVar[str] = "table"

    @property
    def label_width(self) -> int:
        """The characters that the first column should hold without wrapping."""
        return min(max((len(row[0]) for row in self.table.rows), default=0), _WIDEST_LABEL)

    @property
    def is_long(self) -> bool:
        """Whether it may run over a page's end, with its header repeated."""
        return len(self.table.rows) > _MOST_ROWS_KEPT_WHOLE


Block = Text | Items | Figure | TextTable
Blocks = Iterator[Block]


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    blocks: Sequence[Any]
    part: str = ""  # the heading of a part of the report that starts here

    @property
    def introduces_table(self) -> bool:
        """Whether it opens with a paragraph that belongs on one page with the table after it."""
        return [block.kind for block in self.blocks[:2]] == ["paragraph", "table"]


def notes(sentences: Iterable[str]) -> Blocks:
    return (Text(sentence, "note") for sentence in sentences)


def numbered(blocks: Iterable[Block], counts: Counter[str], image_format: str) -> Iterator[Any]:
    """Draw the figures, and number them and the tables."""
    for block in blocks:
        if isinstance(block, Figure):
            counts["figure"] += 1
            yield NumberedFigure(render(block.draw, block.height, image_format), block.caption, counts["figure"])
        elif isinstance(block, TextTable):
            counts["table"] += 1
            yield NumberedTable(block, counts["table"])
        else:
            yield block
