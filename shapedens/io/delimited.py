"""Delimited text. pandas parses it, but cannot say which lines are blank or ragged, so that is found out first.

A block of lines is `regular` if each has the table's number of fields. Only from the first block that is not
are lines split one by one.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, filterfalse, islice, takewhile
from typing import IO, Any

import chardet
import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.rows import MAX_ROWS
from shapedens.io.cells import is_number, is_word, tidied
from shapedens.io.layout import LOOK_AHEAD, Layout, Row
from shapedens.io.table import Table

_BLOCK, _FOOTER_LINES = 2**18, 20
_CODECS: dict[str, Any] = {"include_encodings": ("utf-8", "utf-8-sig", "utf-16", "cp1252"), "compat_names": False}
_LITERALLY = {"skip_blank_lines": False, "keep_default_na": False, "compression": None}
# A quotation mark within a cell is doubled, or escaped as by R, or just a character between tabs.
_QUOTINGS: list[dict[str, Any]] = [{}, {"escapechar": "\\"}, {"quoting": csv.QUOTE_NONE}]
_NOT_TEXT = "it is not text, or has NUL bytes. Give it a suffix such as .xlsx, or --encoding."
_REMARK = re.compile(r"```|#(?!\d)|sep=.?$")
_QUOTED = re.compile(r'"[^"]*"(?=[,;\t| \n]|$)')
_FEED, _RETURN, _SPACE, _QUOTE, _ZERO = b'\n\r "0'


def read_text(stream: IO[bytes], convert: Callable[[Any], Table], encoding: Any, sep: Any, decimal: Any) -> Table:
    """Hand `convert` the stream as `Delimited` text, in the first style of quoting that can split it."""
    line, lone_returns = _survey(stream)
    if not (codec := encoding or chardet.detect(line, **_CODECS)["encoding"]):
        raise ShapedensError(_NOT_TEXT)
    if lone_returns or codec not in ("utf-8", "utf-8-sig"):
        stream = io.BytesIO(_decoded(stream, codec).replace("\r\n", "\n").replace("\r", "\n").encode())
    guessed = codec == "cp1252" and not encoding
    notes = [f"It was read as cp1252. If {line.decode(codec)!r:.60} is garbled, give --encoding."] if guessed else []
    limit, errors = csv.field_size_limit(2**31 - 1), []
    try:
        if "\0" in (start := "".join(islice(_lines(stream), LOOK_AHEAD))):
            raise ShapedensError(_NOT_TEXT)
        sep = sep or _separator([line.strip(" \r") for line in start.split("\n") if line.strip()], decimal)
        for quoting in _QUOTINGS if sep == "\t" else _QUOTINGS[:2]:
            try:
                return convert(Delimited(stream, sep, quoting, f"{sep} " in start or "\n " in start, notes))
            except csv.Error as error:
                errors.append(error)
        raise errors[0]
    except UnicodeDecodeError:
        _decoded(stream, "utf-8")  # which names the line
        raise
    finally:
        csv.field_size_limit(limit)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Whole lines, with a line feed before the first and after the last."""
    while block := stream.read(_BLOCK):
        rest = stream.readline()
        yield b"".join([b"\n", block, rest, b"" if (rest or block).endswith(b"\n") else b"\n"])


def _survey(stream: IO[bytes]) -> tuple[bytes, bool]:
    """The first line that is not ASCII, and whether any line ends in a lone carriage return. Lines are counted too."""
    n_lines, line, lone_returns = 0, b"", False
    for block in _blocks(stream):
        codes = np.frombuffer(block, np.uint8)
        n_lines += int(np.count_nonzero(ends := codes == _FEED)) - 1
        lone_returns |= _RETURN in block and bool(((codes[:-1] == _RETURN) & ~ends[1:]).any())
        if n_lines > MAX_ROWS + LOOK_AHEAD:
            raise ShapedensError(f"a file may have at most {MAX_ROWS:,} lines. Save a subsample.")
        if not (line or block.isascii()):
            line = next(filterfalse(bytes.isascii, block.splitlines()))
    return line, lone_returns


def _decoded(stream: IO[bytes], codec: str) -> str:
    stream.seek(0)
    try:
        return stream.read().decode(codec)
    except UnicodeDecodeError as error:
        line, byte = 1 + error.object.count(b"\n", 0, error.start), error.object[error.start]
        raise ShapedensError(f"line {line} has the byte {byte:#x}, which is not {codec} (see --encoding).") from None


def _lines(stream: IO[bytes]) -> Iterator[str]:
    stream.seek(0)
    return chain([stream.readline().decode().removeprefix("\ufeff")], map(bytes.decode, stream))


@dataclass
class Delimited:
    stream: IO[bytes]
    sep: str
    quoting: dict[str, Any]
    padded: bool
    notes: list[str]
    remarks: dict[int, list[str]] = field(default_factory=dict)  # the cells of each comment, by its line
    tidy: bool = True  # while no cell can need to be `tidied`

    def rows(self, first: int = 1) -> Iterator[Row]:
        """Every record, from the stream's place if that is past line 1. One that is blank or a remark has no cells."""
        lines, line = _lines(self.stream) if first == 1 else map(bytes.decode, self.stream), first
        spaced = (text.strip().expandtabs(1) + "\n" if self.sep == " " else text.lstrip(" ") for text in lines)
        reader = csv.reader(spaced, delimiter=self.sep, skipinitialspace=True, strict=True, **self.quoting)
        try:
            for cells in reader:
                if cells and _REMARK.match(cells[0]) and self._is_remark(cells):
                    self.remarks[line], cells = [" ".join(cells)] if self.sep == " " else cells, []
                # In a file of one column, "" is how a missing value is told from a blank line.
                yield line, cells if any(map(str.strip, cells)) or cells == [""] else ()
                line = first + reader.line_num
        except csv.Error as error:
            raise csv.Error(f"a quotation mark on or after line {line} is out of place ({error}).") from None

    def _is_remark(self, cells: list[str]) -> bool:
        """A cell such as #N/A or #red may open a row of data."""
        if self.sep == " ":
            return cells[0] == "#" or all(map(is_word, cells))
        if re.match(r"#\S", cells[0]):
            return len(cells) == 1 and is_word(cells[0])
        return not any(map(is_number, cells) if cells[0].startswith("# ") else cells[1:])

    def has_spare_zeros(self, mark: str) -> bool:
        """Whether the first 100,000 lines have a cell such as 01 or 1.10, whose spelling could matter."""
        self.stream.seek(n_lines := 0)
        for block in _blocks(self.stream):
            codes = np.frombuffer(block, np.uint8)
            zeros, edges = codes == _ZERO, (codes <= _QUOTE) | (codes == ord(self.sep))
            leading = edges[:-2] & zeros[1:-1] & (codes[2:] - _ZERO < 10)
            if leading.any() or ((codes[:-3] == ord(mark)) & zeros[2:-1] & edges[3:]).any():
                return True
            if (n_lines := n_lines + int(np.count_nonzero(codes == _FEED))) > 100_000:
                break
        return False

    def _skip_regular(self, layout: Layout) -> int:
        """Move past the body's regular blocks, short of any footer, and give the line that is reached."""
        self.stream.seek(0)
        line, unbroken = layout.first_line, layout.rows[-1][0] < layout.first_line + len(layout.rows)
        offset, latest = sum(map(len, islice(self.stream, line - 1))), [b"", b""]
        for block in _blocks(self.stream) if unbroken and self.sep.isascii() else ():
            if not (count := self._regular_lines(block, layout.width)):
                break
            line, offset, latest = line + count, offset + len(block) - 1, [latest[1], block]
        tail = (latest[0][:-1] + latest[1]).rsplit(b"\n", _FOOTER_LINES)[1:-1]
        self.stream.seek(offset - sum(map(len, tail)) - len(tail))
        return line - len(tail)

    def _regular_lines(self, block: bytes, width: int) -> int:
        """The number of lines if the block is regular. Otherwise 0."""
        codes, blank = np.frombuffer(block, np.uint8), width + (b"\r" in block)
        ends, separators = codes == _FEED, codes == ord(self.sep)
        remark = any(mark in block and b"\n" + mark in block for mark in (b"#", b"`"))
        if remark or (ends[:-blank] & ends[blank:]).any() or (self.sep == " " and re.search(rb"\s | \s", block)):
            return 0
        latin = codes.max() < 0xCC and b"\xc2" not in block  # so no combining accent, and no space but ASCII's
        self.tidy &= latin and (self.sep == "\t" or b"\t" not in block)
        if self.tidy and b" " in block:
            spaces, edges = codes == _SPACE, separators | (codes <= _QUOTE)
            self.tidy = not (spaces[1:] & edges[:-1] | spaces[:-1] & edges[1:]).any()
        count = int(np.count_nonzero(ends)) - 1
        if _QUOTE in block and np.count_nonzero(quotes := codes == _QUOTE) % 2:
            return 0
        if _QUOTE in block and np.count_nonzero(separators) != count * (width - 1):
            runs = np.diff(np.flatnonzero(quotes), prepend=0, append=len(codes))
            separators &= np.repeat(np.arange(len(runs)) % 2 == 0, runs)  # those outside quotes
        if width == 1:
            return 0 if separators.any() else count
        counts = np.add.reduceat(separators.view(np.uint8), np.flatnonzero(ends)[:-1], dtype=np.uint8)
        return count if (counts == (width - 1) % 256).all() else 0  # sums of bytes wrap round, but are far quicker

    def read(self, layout: Layout, wanted: list[int], **options: Any) -> pd.DataFrame:
        """The body, indexed by line. `options` are those of `pandas.read_csv`, which counts records, not lines."""
        first, width = layout.first_line, layout.width
        above = [len(cells) for _, cells in takewhile(lambda row: row[0] < first, self.rows())]
        end = self._skip_regular(layout)
        records = dict(enumerate(self.rows(end), len(above) + end - first))
        later = layout.without_footer([row for row in records.values() if row[1]])
        lines, sizes = dict(later), {width, *(len(cells) for _, cells in later)}
        skipped = [*range(len(above)), *(record for record, (line, _) in records.items() if line not in lines)]
        for line, cells in later:
            self.tidy &= cells == [*map(tidied, cells)]
            if any(cells[width:]) or (len(cells) < width and self.sep == " "):  # spaces hide which cell is blank
                raise ShapedensError(
                    f"line {line} has {len(cells)} fields, where {width} {'was' if width == 1 else 'were'} expected. "
                    f"Write NA in a blank cell, put quotes around a value with {self.sep!r}, or give --sep or --header."
                )
        if short := [line for line, cells in later if len(cells) < len(layout.names)]:
            layout.notes.append(f"Short lines ({len(short):,}, from line {short[0]}) were filled with missing values.")
        only_header = skipped == [0] and above == [width] and len(sizes) == 1  # skiprows would double pandas' time
        self.stream.seek(0)
        frame = pd.read_csv(
            self.stream.name if isinstance(self.stream, io.BufferedReader) else self.stream,  # a path gets threads
            **options | self.quoting | _LITERALLY | ({"header": 0} if only_header else {"skiprows": skipped or None}),
            sep=r"\s+" if self.sep == " " else self.sep,
            skipinitialspace=self.padded,  # which slows pandas by a third
            names=range(max(sizes)),
            usecols=wanted if len(sizes) == 1 and len(wanted) < width else None,
        )
        if len(frame) != end - first + len(later):
            raise ShapedensError("its quotation marks leave the number of rows in doubt. Save it again as CSV.")
        span = range(first, max(lines, default=end - 1) + 1)
        frame.index = pd.Index(span if len(span) == len(frame) else [*range(first, end), *lines], name="Line")
        return frame if frame.shape[1] == len(wanted) else frame[wanted]


def _separator(lines: list[str], decimal: str | None) -> str:
    """The first character that splits most of the typical lines. A comma may mark decimals, and so comes late."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0])):
        return declared[1]
    bare = _QUOTED.sub("_", "\n".join(lines)).split("\n")
    later = [line for line in bare[(len(bare) - 1) // 2 :: 1 + len(bare) // 100] if line[:1] != "#"]
    found = next((sep for sep in ";\t|, " if 2 * sum(sep in line for line in later) > len(later)), None)
    if 2 * sum(map(is_number, later)) <= len(later) or not any(mark in "".join(lines) for mark in ", "):
        return found or ","
    # Most lines read as one number, though a comma or a space in them may part two.
    first = next((i for i, line in enumerate(bare) if is_number(line)), 0)
    heading, values = bare[max(first - 1, 0) : first], list(filter(is_number, bare[first:]))
    commas = [line for line in values if "," in line]
    if len(commas) < sum("," in line for line in bare[first:] if line[:1].isdigit()):
        return found or ","
    if not commas:
        return " " if all(" " in line for line in heading + values) else ";"
    if decimal == "," or (heading and "," not in heading[0]):
        return ";"
    like_decimals = len(commas) < len(values) or re.search(r"(?m),0\d|^-0,", "\n".join(commas))
    if decimal is None and (not heading or ", " in heading[0] or like_decimals):
        raise ShapedensError(
            f"{commas[0]!r} may be one number with a decimal comma, or two columns. "
            "Give --decimal ',' for the first, or --sep ',' for the second."
        )
    return ","
