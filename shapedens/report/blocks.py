"""What a section is made of. Templates tell blocks apart by `kind`, and escape all their text."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from shapedens.report.rendering import Drawing, render
from shapedens.report.tables import Finding, TextTable

_MOST_ROWS_KEPT_WHOLE = 10
_LINE, _WIDEST_LABEL, _PADDING = 84, 20, 2  # characters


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
    missing_characters: set[str]  # those that no font could draw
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
    def widths(self) -> list[float]:
        """Each column's share of the page. Room to spare goes first to labels that would wrap."""
        needs = _needs(self.table)
        longest = max((len(row[0]) for row in self.table.rows), default=0) + _PADDING
        needs[0] = max(needs[0], min(longest, _LINE - sum(needs[1:])))
        return [need / sum(needs) for need in needs] if self.table.header else [0.34, 0.66]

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
    def missing_characters(self) -> set[str]:
        return {each for block in self.blocks if block.kind == "figure" for each in block.missing_characters}

    @property
    def introduces_table(self) -> bool:
        """Whether it opens with a paragraph that belongs on one page with the table after it."""
        return [block.kind for block in self.blocks[:2]] == ["paragraph", "table"]


def notes(sentences: Iterable[str]) -> Blocks:
    return (Text(sentence, "note") for sentence in sentences)


def _needs(table: TextTable) -> list[int]:
    """The characters that each column needs. Labels and headings may wrap, and figures do not."""
    header = table.header or [""] * len(table.rows[0])
    words = [min(max(map(len, heading.split()), default=0), _WIDEST_LABEL) for heading in header]
    cells = [max((len(row[j]) for row in table.rows), default=0) for j in range(len(header))]
    cells[0] = min(cells[0], _WIDEST_LABEL)
    return [max(pair) + _PADDING for pair in zip(words, cells, strict=True)]


def _narrowed(table: TextTable) -> Iterator[TextTable]:
    """The table in as few even pieces as fit across the page, each with the first column."""
    first, *needs = _needs(table)
    for count in range(1, len(needs) + 1):
        pieces = np.array_split(np.arange(len(needs)), count)
        if all(first + sum(needs[j] for j in piece) <= _LINE for piece in pieces):
            break
    for piece in pieces:
        header, *rows = (line and [line[0], *(line[j + 1] for j in piece)] for line in (table.header, *table.rows))
        yield TextTable("The same, continued" if piece[0] else table.caption, header, cast(Any, rows))


def numbered(blocks: Iterable[Block], counts: Counter[str], image_format: str) -> Iterator[Any]:
    """Draw the figures, and number them and the tables."""
    for block in blocks:
        if isinstance(block, Figure):
            counts["figure"] += 1
            image, missing = render(block.draw, block.height, image_format)
            yield NumberedFigure(image, block.caption, counts["figure"], missing)
        elif isinstance(block, TextTable):
            for part in _narrowed(block):
                counts["table"] += 1
                yield NumberedTable(part, counts["table"])
        else:
            yield block
