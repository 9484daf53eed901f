"""Delimited text. pandas parses it, but cannot say which lines are blank or ragged, so that is found out first.

A block of lines is `regular` if each has the table's number of fields. That shows in its `outline`, which is what
is left of it without the cells' contents. Only from the first block that is not are lines split one by one.
"""

import csv
import io
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import chardet
import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.rows import MAX_ROWS
from shapedens.io.cells import as_number
from shapedens.io.layout import LOOK_AHEAD, Layout, Row
from shapedens.io.table import Table

_BLOCK = 2**17
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_DETECTION: dict[str, Any] = {"include_encodings": _ENCODINGS, "max_bytes": sys.maxsize}
_LITERALLY = {"skip_blank_lines": False, "keep_default_na": False, "compression": None}
# A quotation mark within a cell is doubled, or escaped as by R, or just a character between tabs.
_QUOTINGS: list[dict[str, Any]] = [{}, {"escapechar": "\\"}, {"quoting": csv.QUOTE_NONE}]
_MARKS = b'"#`'  # which may open a quoted cell or a remark
_REMARK = re.compile(r"```|#\s|#$|sep=.?$")


def read_text(stream: IO[bytes], convert: Callable[[Any], Table], encoding: Any, sep: Any, decimal: Any) -> Table:
    """Hand `convert` the stream as `Delimited` text, in the first style of quoting that can split it."""
    n_lines = 0
    while block := stream.read(_BLOCK):
        n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        if n_lines > MAX_ROWS + LOOK_AHEAD:
            raise ShapedensError(f"a file may have at most {MAX_ROWS:,} lines. Save a subsample.")
    stream.seek(0)
    encoding = encoding or chardet.detect(stream.read(), **_DETECTION)["encoding"]
    with io.TextIOWrapper(stream, encoding) as text:
        try:
            if not encoding or "\0" in (start := "".join(islice(_lines(text), LOOK_AHEAD))):
                raise ShapedensError("it is not text, or has NUL bytes. Give it a suffix such as .xlsx, or --encoding.")
            sep = sep or _separator([line.strip(" ") for line in start.split("\n") if line.strip()], decimal)
            padded, errors = f"{sep} " in start or "\n " in start, []
            for quoting in _QUOTINGS if sep == "\t" else _QUOTINGS[:2]:
                try:
                    return convert(Delimited(text, sep, quoting, padded, n_lines))
                except csv.Error as error:
                    errors.append(error)
            raise errors[0]
        except UnicodeDecodeError as error:
            place = stream.tell() - len(error.object) + error.start
            stream.seek(0)
            line, byte = 1 + stream.read(place).count(b"\n"), error.object[error.start]
            raise ShapedensError(f"line {line} has the byte {byte:#x}, unknown to its encoding.") from None


def _lines(text: IO[str]) -> Iterator[str]:
    text.seek(0)
    return chain([text.readline().removeprefix("\ufeff")], iter(text.readline, ""))


@dataclass
class Delimited:
    text: io.TextIOWrapper
    sep: str
    quoting: dict[str, Any]
    padded: bool
    n_lines: int

    def rows(self, header: int | None = None, lines: Iterable[str] | None = None, first: int = 1) -> Iterator[Row]:
        """Every record, from the line numbered `first`. One that is blank or a remark has no cells."""
        lines, line = lines or _lines(self.text), first
        spaced = (text.strip().expandtabs(1) + "\n" if self.sep == " " else text.lstrip(" ") for text in lines)
        reader = csv.reader(spaced, delimiter=self.sep, skipinitialspace=True, strict=True, **self.quoting)
        try:
            for fields in reader:
                cells = tuple(map(str.strip, fields))
                # In a file of one column, "" is how a missing value is told from a blank line.
                remark = line != header and not any(cells[1:]) and _REMARK.match("".join(cells))
                yield line, cells if (any(cells) and not remark) or fields == [""] else ()
                line = first + reader.line_num
        except csv.Error as error:
            raise csv.Error(f"a quotation mark on or after line {line} is out of place ({error}).") from None

    def _after_regular(self, first: int, width: int) -> tuple[int, Iterable[str]]:
        """The first line past the regular blocks, and the lines from there on, which include any footer."""
        rest = "".join(islice(_lines(self.text), first - 1, first))
        while more := self.text.read(_BLOCK) + self.text.readline():
            block, *last = (rest := rest + more).rsplit("\n", LOOK_AHEAD)
            if len(last) == LOOK_AHEAD:
                if not (count := _regular_lines(f"\n{block}\n".encode(), self.sep.encode(), width)):
                    break
                first, rest = first + count, "\n".join(last)
        return first, chain(io.StringIO(rest), self.text)

    def read(self, layout: Layout, wanted: list[int], **options: Any) -> pd.DataFrame:
        """The body, indexed by line. `options` are those of `pandas.read_csv`, which counts records, not lines."""
        first, width = layout.first_line, layout.width
        skipped = [record for record, (line, _) in enumerate(islice(self.rows(), first)) if line < first]
        end, lines = self._after_regular(first, width)
        tail, later = deque[Row](maxlen=LOOK_AHEAD), {}
        for record, (line, cells) in enumerate(self.rows(None, lines, end), len(skipped) + end - first):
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
        if short := [line for line, (_, size, _) in later.items() if size < len(layout.names)]:
            layout.notes.append(f"Short lines ({len(short):,}, from line {short[0]}) were filled with missing values.")
        sizes = {width, *(size for _, size, _ in later.values())}
        as_saved = self.text.encoding in ("ascii", "utf-8") and self.text.newlines in ("\n", "\r\n")
        threaded = as_saved and isinstance(self.text.buffer, io.BufferedReader) and end > first
        self.text.seek(0)
        frame = pd.read_csv(
            self.text.name if threaded else self.text,  # given a path, pandas shares the file out among threads
            **options | self.quoting | _LITERALLY,
            sep=r"\s+" if self.sep == " " else self.sep,
            skipinitialspace=self.padded,  # which slows pandas by a third
            names=range(max(sizes)),
            usecols=wanted if len(sizes) == 1 and len(wanted) < width else None,
            skiprows=len(skipped) if skipped == list(range(first - 1)) else skipped,
        )
        if len(frame) != end - first + len(later):
            raise ShapedensError("its quotation marks leave the number of rows in doubt. Save it again as CSV.")
        span = range(first, max(later, default=end - 1) + 1)
        return frame.set_axis(pd.Index(span if len(span) == len(frame) else [*range(first, end), *later], name="Line"))


def _regular_lines(block: bytes, sep: bytes, width: int) -> int:
    """The number of lines if the block, which starts and ends with a line feed, is regular. Otherwise 0."""
    ends = np.frombuffer(block, np.uint8) == ord("\n")
    if (ends[:-width] & ends[width:]).any() or (sep == b" " and re.search(rb"\s\s", block)):  # a blank line
        return 0
    count = int(np.count_nonzero(ends)) - 1
    if not any(mark in block for mark in sep + _MARKS):
        return count if width == 1 else 0
    outline = block.translate(None, bytes(range(256)).translate(None, sep + _MARKS + b"\n"))
    unquoted = re.sub(rb'"[^"\n]*"', b"", outline.replace(b'""', b"")) if b'"' in outline else outline
    return count if unquoted[1:] == (sep * (width - 1) + b"\n") * count else 0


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
