"""Delimited text. pandas parses it, but cannot say which lines are blank or ragged, so that is found out first.

A block of lines is `regular` if each has the table's number of fields. That shows in its `outline`, which is what
is left of it without the cells' contents. Only from the first block that is not are lines split one by one.
"""

import csv
import io
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import chardet
import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.cells import as_number
from shapedens.data.layout import LOOK_AHEAD, Layout, Row
from shapedens.data.rows import MAX_ROWS

_BLOCK = 2**15
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_DETECTION: dict[str, Any] = {"include_encodings": _ENCODINGS, "max_bytes": sys.maxsize}
_LITERALLY = {"skip_blank_lines": False, "keep_default_na": False, "compression": None}
_REMARK = re.compile(r"```|#\s|#$|sep=.?$")


class Misquoted(ShapedensError):
    """The text cannot be split in this style of quoting."""


class Delimited:
    def __init__(self, stream: IO[bytes], encoding: str | None, sep: str | None, decimal: str | None) -> None:
        self.n_lines = 0
        while block := stream.read(_BLOCK):
            self.n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if self.n_lines > MAX_ROWS + LOOK_AHEAD:
                raise ShapedensError(f"a file may have at most {MAX_ROWS:,} lines. Save a subsample.")
        stream.seek(0)
        self.path = stream.name if isinstance(stream, io.BufferedReader) else None
        encoding = encoding or chardet.detect(stream.read(), **_DETECTION)["encoding"]
        self.text = io.TextIOWrapper(stream, encoding)
        if not encoding or "\0" in (start := "".join(islice(self._lines(), LOOK_AHEAD))):
            raise ShapedensError("it is not text. Give it its format's suffix, such as .xlsx, or give --encoding.")
        self.sep = sep or _separator([line.strip(" ") for line in start.split("\n") if line.strip()], decimal)
        self.padded = f"{self.sep} " in start or "\n " in start
        # A quotation mark within a cell is doubled, or escaped as by R, or just a character between tabs.
        self.style: dict[str, Any] = {}
        self.other_styles: list[Any] = [{"escapechar": "\\"}, *[{"quoting": csv.QUOTE_NONE}] * (self.sep == "\t")]

    def _lines(self) -> Iterator[str]:
        self.text.seek(0)
        return chain([self.text.readline().removeprefix("\ufeff")], iter(self.text.readline, ""))

    def _block(self) -> str:
        return self.text.read(_BLOCK) + self.text.readline()

    def rows(self, header: int | None = None, lines: Iterable[str] | None = None, first: int = 1) -> Iterator[Row]:
        """Every record, from the line numbered `first`. One that is blank or a remark has no cells."""
        lines, line = self._lines() if lines is None else lines, first
        spaced = (text.strip().expandtabs(1) + "\n" if self.sep == " " else text.lstrip(" ") for text in lines)
        reader = csv.reader(spaced, delimiter=self.sep, skipinitialspace=True, strict=True, **self.style)
        try:
            for fields in reader:
                cells = tuple(map(str.strip, fields))
                # In a file of one column, "" is how a missing value is told from a blank line.
                remark = line != header and not any(cells[1:]) and _REMARK.match("".join(cells))
                yield line, cells if (any(cells) and not remark) or fields == [""] else ()
                line = first + reader.line_num
        except csv.Error as error:
            raise Misquoted(f"a quotation mark on or after line {line} is out of place ({error}).") from None

    def _regular_lines(self, block: bytes, width: int, whole: bool) -> int:
        """The number of lines if the block is regular, and otherwise 0."""
        sep, codes = self.sep.encode(), np.frombuffer(b"\n" + block, np.uint8)
        ends = codes == ord("\n")
        count, marked = int(np.count_nonzero(ends)) - 1, any(mark in block for mark in b'"#`')
        if (ends[:-width] & ends[width:]).any() or (sep == b" " and re.search(rb"\s\s", block)):  # a blank line
            return 0
        if whole and not marked:  # asked for `whole` lines, pandas finds a long one that makes up for a short one
            return count * (int(np.count_nonzero(codes == sep[0])) == count * (width - 1))
        outline = block.translate(None, bytes(range(256)).translate(None, sep + b'\n"#`'))
        unquoted = re.sub(rb'"[^"\n]*"', b"", outline.replace(b'""', b"")) if marked else outline
        return count * (unquoted == (sep * (width - 1) + b"\n") * count)

    def _survey(self, layout: Layout, whole: bool) -> tuple[range, dict[int, int], list[int]]:
        """The regular lines, the number of fields on each later line of data, and the records to skip."""
        first, width = layout.first_line, layout.width
        skipped = list(range(sum(line < first for line, _ in islice(self.rows(), first))))
        block = "".join(islice(self._lines(), first - 1, first)) + self._block()
        while len(following := self._block()) >= _BLOCK:
            if not (count := self._regular_lines(block.encode(), width, whole and first > layout.first_line)):
                break
            first, block = first + count, following
        regular, tail, later = range(layout.first_line, first), deque[Row](maxlen=LOOK_AHEAD), {}
        rest = self.rows(None, chain(io.StringIO(block + following), self.text), first)
        for record, (line, cells) in enumerate(rest, len(skipped) + len(regular)):
            if cells and (not _REMARK.match(cells[0]) or any(map(as_number, cells))):
                tail.append((line, cells))
                later[line] = record, len(cells), any(cells[width:])
            else:
                skipped.append(record)
        skipped += [later.pop(line)[0] for line, _ in layout.footer(list(tail))]
        for line, (_, size, overflows) in later.items():
            if overflows or (size < width and self.sep == " "):  # spaces hide which cell is blank
                raise ShapedensError(
                    f"line {line} has {size} fields, where {width} {'was' if width == 1 else 'were'} expected. "
                    f"Write NA in a blank cell, put quotes around a value with {self.sep!r}, or give --sep or --header."
                )
        return regular, {line: size for line, (_, size, _) in later.items()}, skipped

    def read(self, layout: Layout, wanted: list[int], **options: Any) -> pd.DataFrame:
        """The body, indexed by line. `options` are those of `pandas.read_csv`."""
        whole = len(wanted) == layout.width
        regular, sizes, skipped = self._survey(layout, whole)
        if short := [line for line, size in sizes.items() if size < len(layout.names)]:
            layout.notes.append(f"Short lines ({len(short):,}, from line {short[0]}) were filled with missing values.")
        lengths = {layout.width, *sizes.values()}
        self.text.seek(0)
        threaded = self.path and self.text.encoding in ("ascii", "utf-8") and self.text.newlines in ("\n", "\r\n")
        frame = pd.read_csv(
            self.path if threaded else self.text,  # pandas can share a plain file out among threads
            **options | self.style | _LITERALLY,
            sep=r"\s+" if self.sep == " " else self.sep,
            skipinitialspace=self.padded,  # which slows pandas by a third
            names=range(max(lengths)),
            usecols=wanted if len(lengths) == 1 and not whole else None,
            skiprows=len(skipped) if skipped == list(range(len(skipped))) else skipped,
        )
        span = range(layout.first_line, max(sizes, default=regular.stop - 1) + 1)
        if len(frame) != len(regular) + len(sizes):
            raise ShapedensError("its quotation marks leave the number of rows in doubt. Save it again as CSV.")
        return frame.set_axis(pd.Index(span if len(span) == len(frame) else [*regular, *sizes], name="Line"))


def _separator(lines: list[str], decimal: str | None) -> str:
    """The first character that splits most of the later lines. A comma may mark decimals, and so comes late."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0])):
        return declared[1]
    bare = re.sub(r'"[^"]*"(?=[,;\t| \n]|$)', "_", "\n".join(lines)).split("\n")
    later = [line for line in bare[(len(bare) - 1) // 2 :] if not _REMARK.match(line)]
    found = next((sep for sep in ";\t|, " if 2 * sum(sep in line for line in later) > len(later)), None)
    first = next((i for i, line in enumerate(lines) if as_number(line)), len(lines))
    heading, values = bare[max(first - 1, 0) : first], [line for line in lines[first:] if as_number(line)]
    commas = [line for line in values if "," in line]
    if 2 * len(values) <= len(later) or len(commas) < sum("," in line for line in bare[first:] if line[:1].isdigit()):
        return found or ","
    # Most lines read as one number, though a comma or a space in them may part two.
    if not commas:
        return " " if all(" " in line for line in heading + values) else ";"
    if decimal == "," or (heading and "," not in heading[0]):
        return ";"
    like_decimals = len(commas) < len(values) or any(re.search(r",0\d|^-0,", line) for line in commas)
    if decimal is None and (not heading or ", " in heading[0] or like_decimals):
        raise ShapedensError(
            f"{commas[0]!r} may be one number with a decimal comma, or two columns. "
            "Give --decimal ',' for the first, or --sep ',' for the second."
        )
    return ","
