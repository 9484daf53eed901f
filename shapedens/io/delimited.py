"""Delimited text. pandas reads a *regular* body, whose rows all have the table's width; the csv module any other."""

import csv
import io
import re
import warnings
from contextlib import suppress
from itertools import accumulate, filterfalse, islice
from typing import IO, Any

import chardet
import numpy as np
import pandas as pd

from shapedens.base.errors import ShapedensError
from shapedens.data.rows import MAX_ROWS
from shapedens.io.cells import MISSING, certain_marks, is_number, is_word, padded_code
from shapedens.io.layout import LOOK_AHEAD, Layout, Row

_BLOCK = 2**18
_CODECS: dict[str, Any] = {"include_encodings": ("utf-8", "utf-8-sig", "utf-16", "cp1252"), "compat_names": False}
_ACCENT = r"[^\0-\x7f\xa0€£¥§©®°-³µ·º¼-¾×«»–—‘’“”„…‰†•]"  # any character but ASCII and the common signs
_LONE_ACCENT = rf"(?<![A-Za-z'])(?<![A-Za-z][ß-ÿ])(?!à ){_ACCENT}(?![A-Za-z])"
# A quotation mark within a cell is doubled, or escaped as by R, or just a character between tabs.
_QUOTINGS: list[dict[str, Any]] = [{}, {"escapechar": "\\"}, {"quoting": csv.QUOTE_NONE}]


class Delimited:
    def __init__(self, stream: IO[bytes], encoding: str | None, sep: str | None, decimal: str | None) -> None:
        feeds = (np.frombuffer(block, np.uint8) == ord("\n") for block in iter(lambda: stream.read(_BLOCK), b""))
        if any(n_lines > MAX_ROWS + LOOK_AHEAD for n_lines in accumulate(map(np.count_nonzero, feeds))):
            raise ShapedensError(f"a file may have at most {MAX_ROWS:,} lines. Save a subsample.")
        stream.seek(0)
        self.data, self.notes = _as_utf8(saved := stream.read(), encoding)
        self.path = stream.name if isinstance(stream, io.BufferedReader) and self.data is saved else None
        if "\0" in (start := b"".join(islice(io.BytesIO(self.data), LOOK_AHEAD)).decode("utf-8-sig")):
            raise ShapedensError("it is not text, or has NUL bytes. Give it a suffix such as .xlsx, or --encoding.")
        self.sep, self.skipped = sep or _separator(start, decimal), dict[int, list[str]]()  # comments and blank lines

    def _lines(self) -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", newline="")

    def rows(self, most: int | None = None) -> list[Row]:
        """In the first style of quoting that can split them."""
        for quoting in _QUOTINGS if self.sep == "\t" else _QUOTINGS[:2]:
            lines = (t.strip().expandtabs(1) + "\n" if self.sep == " " else t.lstrip(" ") for t in self._lines())
            reader = csv.reader(lines, delimiter=self.sep, skipinitialspace=True, strict=True, **quoting)
            limit, rows, line = csv.field_size_limit(2**31 - 1), list[Row](), 1
            try:
                while len(rows) != most and (cells := next(reader, None)) is not None:
                    if self._is_row(cells):
                        rows.append((line, cells))
                    else:
                        self.skipped[line] = [" ".join(cells)] if self.sep == " " else cells
                    line = reader.line_num + 1
                return rows
            except csv.Error as error:
                cause = f"a quotation mark on or after line {line} is out of place ({error})."
            finally:
                csv.field_size_limit(limit)
        raise ShapedensError(cause)

    def _is_row(self, cells: list[str]) -> bool:
        """Not a comment, though #N/A or #red may open a row, nor a blank line, though a lone "" is a missing value."""
        if not any(cells) or not cells[0].startswith(("#", "```", "sep=")) or cells[0][1:2].isdigit():
            return any(cells) or cells == [""]
        if self.sep == " " or cells[0].startswith("# "):
            return cells[0] != "#" and (not is_word(cells[0]) or any(map(is_number, cells)))
        return len(cells) > 1 or not is_word(cells[0]) if re.match(r"#\S", cells[0]) else any(cells[1:])

    def parse(self, layout: Layout, wanted: list[int], decimal: str | None, usual_na: bool, kept: Any = None) -> Any:
        """Of a body that is regular, or whose `kept` lines are: the columns, their lines, and if labels are tidy."""
        data, first, width, usual = self.data, layout.first_line, layout.width, layout.usual_mark
        if by_number := kept and [b"", *data.splitlines(keepends=True)]:
            data = b"".join(by_number[line] for line in (*range(first), *kept))
        mark = decimal or next(certain_marks(*layout.sample), "\a")  # with which 1.000 stays as it is spelt
        if mark == "\a" and usual.encode() in data:  # 1.459 is a decimal only if no column has 735 beside it
            marked = [{usual in cell for cell in cells if is_number(cell)} for cells in layout.first_columns()]
            mark = usual if {True} in marked and {True, False} not in marked else mark
        start = len("".join(islice(self._lines(), first - 1)).encode()) + 3 * data.startswith("\ufeff".encode())
        lines, found = self._scan(data, start, mark, width, first, whole := len(wanted) == width)
        tail = data[data.rfind(b"\n", 0, -12 * len(data) // (len(lines) + 1)) + 1 :][-99_999:].decode(errors="ignore")
        last: Any = [*enumerate(csv.reader(tail.rstrip().splitlines()[-12:], delimiter=self.sep))]
        has_others = max(self.skipped, default=0) > layout.header_line or layout.footer(last) < len(last)
        if len(lines) != len(kept) if kept else not len(lines) or has_others:
            return None
        spelt = {j: object for cells in layout.sample for j, c in enumerate(cells) if len(c) > 15 and c.isdigit()}
        for j, cells in enumerate(layout.first_columns()) if "01" in found or {"1.1", "1.10"} <= found else ():
            few = len(cells) <= min(LOOK_AHEAD // 2, 11 + len(lines) // 5) or padded_code(cells)
            spelt |= {j: object} if few and j in layout.numeric and ("01" in found or mark in "".join(cells)) else {}
        markers = [text for text in MISSING if not text or (usual_na and data.find(ord(text[0]), start) >= 0)]
        threaded = (long := len(data) > _BLOCK) and self.path and first == 2 and not kept  # threads need a path
        options = {"sep": self.sep, "decimal": mark, "skipinitialspace": "padded" in found, "low_memory": long}
        options |= {"na_values": markers, "keep_default_na": False, "dtype": spelt or None, "header": None}
        options |= {"usecols": None if whole else wanted} | ({"header": 0, "names": range(width)} if threaded else {})
        with suppress(pd.errors.ParserError), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(self.path if threaded else io.BytesIO(data[start:]), compression=None, **options)
            return frame.shape == (len(lines), len(wanted)) and (frame, kept or lines, not found & {"untidy", "spaced"})

    def _scan(self, data: bytes, start: int, mark: str, width: int, first: int, whole: bool) -> tuple[Any, set[str]]:
        """The line on which each row starts, or none if the body is not regular, and its kinds of cell."""
        sep, outline, found = self.sep, bytearray(), set[str]()  # an outline lacks cells' contents
        row, contents = f"{sep * (width - 1)}\n".encode(), bytes(range(256)).translate(None, f'"\n{sep}'.encode())
        while start < len(data):
            end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
            block, start = b"\n" + (data[start:end] if end < len(data) else data[start:].rstrip(b"\r\n") + b"\n"), end
            codes, blank, spaced = np.frombuffer(block, np.uint8), width + (b"\r" in block), b" " in block
            feeds, separators, quotes, zeros = (codes == ord(character) for character in f'\n{sep}"0')
            edges, n_lines = separators | quotes | (codes < ord(" ")), np.count_nonzero(feeds) - 1
            even = whole or not np.ptp(np.add.reduceat(separators.view("u1"), np.flatnonzero(feeds)[:-1], dtype="u1"))
            counted = even and np.count_nonzero(separators) == n_lines * (width - 1)  # read whole, a long row fails
            outline += row * n_lines if counted else block.translate(None, contents)[1:].replace(b'""', b"")
            masks = {
                "blank row": feeds[:-blank] & feeds[blank:],
                "comment": b"#" in block and bool(re.search(rb"\n#\s" if width > 1 else rb"\n#", block)),
                "stray quote": b'"' in block and quotes[1:-1] & ~(edges[:-2] | edges[2:]),
                "padded": spaced and edges[:-1] & (spaces := codes == ord(" "))[1:],
                "spaced": spaced and spaces[:-1] & edges[1:] | quotes[:-1] & spaces[1:],
                "untidy": any(byte in block for byte in b"\xa0\xcc\t" if byte != ord(sep)),  # U+00A0, a loose accent
                "01": edges[:-2] & zeros[1:-1] & (codes[2:] - ord("0") < 10),
                "1.1": (marks := codes == ord(mark))[:-2] & edges[2:],
                "1.10": marks[:-3] & zeros[2:-1] & edges[3:],
            }
            found.update(kind for kind, mask in masks.items() if mask is not False and np.count_nonzero(mask))
        starts: Any = range(first, first + len(outline) // width)
        if b'"' in outline:
            codes = np.frombuffer(outline, np.uint8)
            unquoted = ~(np.logical_xor.accumulate(codes == ord('"')) | (codes == ord('"')))
            starts = first + np.flatnonzero(np.append(True, unquoted[codes == ord("\n")])[:-1])
            found.update(["untidy"] if b"\r" in data and outline.count(b"\n") > len(starts) else [])  # within a cell
            outline = bytearray(codes[unquoted])
        irregular = found & {"blank row", "stray quote", "comment"} or (sep == " " and "padded" in found)
        return () if irregular or not sep.isascii() or outline != row * len(starts) else starts, found


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    if data.isascii() and not encoding:
        return data, []
    lines = [*islice(filterfalse(bytes.isascii, io.BytesIO(data)), LOOK_AHEAD)]
    try:
        text = data.decode(codec := encoding or chardet.detect(lines[0], **_CODECS)["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        line, byte = 1 + data.count(b"\n", 0, error.start), error.object[error.start]
        raise ShapedensError(f"line {line} has the byte {byte:#x}, which is not {codec} (see --encoding).") from None
    if encoding or codec != "cp1252":
        return data if codec.startswith("utf-8") else text.encode(), []
    # Other scripts decode as Windows-1252 too, but only in Western text does nearly every accent touch a plain letter.
    if 4 * len(re.findall(_LONE_ACCENT, sample := b"".join(lines).decode(codec))) > len(re.findall(_ACCENT, sample)):
        raise ShapedensError("it is neither UTF-8 nor clearly Western. Give --encoding, such as cp1252, cp1251 or gbk.")
    return text.encode(), [f"It was read as cp1252. If {sample.splitlines()[0]!r:.60} is garbled, give --encoding."]


def _separator(start: str, decimal: str | None) -> str:
    """The first character that splits most of the typical lines. A comma may mark decimals, and so comes late."""
    lines = re.sub(r'"[^"]*"(?![^,;|\s])', "_", start).rstrip().splitlines()
    later = [t for s in lines[(len(lines) - 1) // 2 :: len(lines) // 30 | 1] if (t := s.strip(" ")) and t[0] != "#"]
    found = next((sep for sep in ";\t|, " if sep in start and 2 * sum(sep in line for line in later) > len(later)), ",")
    if found not in ", " or not re.search("[, ]", start) or 2 * sum(map(is_number, later[:5])) <= len(later[:5]):
        return found
    # Most lines read as one number, though a comma or a space in them may part two.
    first = lines.index((values := [*islice(filter(is_number, lines), 20)])[0])
    heading, commas = [line for line in lines[:first] if line.strip()][-1:], [line for line in values if "," in line]
    if len(commas) < sum("," in line for line in lines[first:][: len(values)] if line[:1].isdigit()):
        return found
    if not commas or decimal == "," or (heading and "," not in heading[0]):
        return " " if not commas and all(" " in line for line in heading + values) else ";"
    like_decimals = len(commas) < len(values) or re.search(r"(?m)^(-?\d+(,0\d|\r?$)|-0,)", start)
    if decimal is None and (not heading or ", " in heading[0] or like_decimals):
        advice = "Give --decimal ',' for the first, or --sep ',' for the second."
        raise ShapedensError(f"{commas[0]!r} may be one number with a decimal comma, or two columns. {advice}")
    return ","
