"""Summaries as text, HTML and LaTeX. statsmodels lays out the last two, and we escape their text."""

import html
import math
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

WIDTH = 88
_LINES_PER_PAGE, _LABEL_WIDTH = 36, 22

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "[": "{[}",
        "]": "{]}",
        "−": "-",
        "∞": r"\ensuremath{\infty}",
        "κ": r"\ensuremath{\kappa}",
    }
)


def plain(text: str) -> str:
    """Text on one line, with control characters spelt out so that no terminal obeys them and XML can hold them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda match: repr(match[0])[1:-1], text)


def as_html(text: str) -> str:
    return html.escape(plain(text), quote=False)


def as_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", plain(text).translate(_LATEX))


@dataclass(frozen=True)
class Finding:
    """A conclusion in plain sentences. `call` is a better way to fit, which was run and found to help."""

    text: str
    caution: bool = False
    call: str | None = None


@dataclass(frozen=True)
class TextTable:
    """Cells of text. The first column labels the rows; without a header, the table is a list of facts."""

    caption: str
    header: Sequence[str] | None
    rows: Sequence[Sequence[str]]

    def parts(self) -> list["TextTable"]:
        """The table in pieces that each fit on a page, even if the first column's labels wrap."""
        pieces: list[list[Sequence[str]]] = [[]]
        room = _LINES_PER_PAGE
        for row in self.rows:
            lines = max(math.ceil(len(row[0]) / _LABEL_WIDTH), 1)
            if lines > room and pieces[-1]:
                pieces.append([])
                room = _LINES_PER_PAGE
            pieces[-1].append(row)
            room -= lines
        return [replace(self, rows=rows) for rows in pieces]

    def _grid(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [[escape(cell) for cell in row] for row in ([self.header] if self.header else []) + list(self.rows)]

    def _simple(self, escape: Callable[[str], str]) -> Any:
        from statsmodels.iolib.table import SimpleTable

        grid = self._grid(escape)
        return SimpleTable(grid[1:], grid[0]) if self.header else SimpleTable(grid)

    def as_text(self) -> str:
        """Padded here, since statsmodels would take an eighth of a long summary's time, and longer to import."""
        grid = self._grid(plain)
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        pads = [str.rjust if j and self.header else str.ljust for j in range(len(widths))]
        lines = ["  ".join(pads[j](cell, widths[j]) for j, cell in enumerate(row)) for row in grid]
        rule = "-" * len(lines[0])
        body = [lines[0], rule, *lines[1:]] if self.header else lines
        return "\n".join([plain(self.caption), rule, *(line.rstrip() for line in body), rule])

    def as_html(self) -> str:
        table = self._simple(as_html)
        table.title = as_html(self.caption)
        return table.as_html(colwidths=0)

    def as_latex(self) -> str:
        aligns = "l" + ("r" if self.header else "l") * (len(self.rows[0]) - 1)
        tabular = self._simple(as_latex).as_latex_tabular(
            center=False, colwidths=0, replacements={}, data_fmts=["{%s}"], data_aligns="c"
        )
        tabular = tabular.replace(f"{{{'c' * len(aligns)}}}", f"{{{aligns}}}", 1)
        size = r"\scriptsize" if len(aligns) > 7 else r"\small"
        caption = as_latex(self.caption) + r"\par\nopagebreak\smallskip"
        return "\n".join([r"\begin{center}" + size, caption, tabular, r"\end{center}"])


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints in a terminal and renders in a notebook."""

    title: str
    call: str
    tables: Sequence[TextTable]
    findings: Sequence[Finding]
    notes: Sequence[str]

    def as_text(self) -> str:
        """The summary as it prints.

        Returns
        -------
        str
            The whole summary, with names escaped.

        Examples
        --------
        >>> sd.fit_shape_constrained([1, 2, 4, 8]).summary().as_text()[:12]
        'Density of x'
        """

        def item(text: str, mark: str) -> str:
            return textwrap.fill(
                plain(text),
                WIDTH,
                initial_indent=mark,
                subsequent_indent="  ",
                break_on_hyphens=False,
                break_long_words=False,
            )

        title = plain(self.title)
        findings = [
            item(finding.text, "! " if finding.caution else "- ")
            + (f"\n    {plain(finding.call)}" if finding.call else "")
            for finding in self.findings
        ]
        parts = [
            f"{title}\n{'=' * min(len(title), WIDTH)}\nCall: {plain(self.call)}",
            *(table.as_text() for table in self.tables),
            "\n".join(["Findings", *findings]),
        ]
        if self.notes:
            parts.append("\n".join(["Notes", *(item(note, "- ") for note in self.notes)]))
        return "\n\n".join(parts)

    def as_html(self) -> str:
        """The summary as a fragment of HTML.

        Returns
        -------
        str
            The whole summary, with names escaped.

        Examples
        --------
        >>> sd.fit_shape_constrained([1, 2, 4, 8]).summary().as_html()[:4]
        '<div'
        """

        def item(finding: Finding) -> str:
            call = f"<br><code>{as_html(finding.call)}</code>" if finding.call else ""
            return f"<li>{as_html(finding.text)}{call}</li>"

        return "\n".join(
            [
                # These classes keep a notebook from typesetting a name such as $x_1$.
                '<div class="shapedens tex2jax_ignore mathjax_ignore">',
                f"<p><strong>{as_html(self.title)}</strong><br><code>{as_html(self.call)}</code></p>",
                *(table.as_html() for table in self.tables),
                f"<ul>{''.join(map(item, self.findings))}</ul>",
                *(f"<p><small>{as_html(note)}</small></p>" for note in self.notes),
                "</div>",
            ]
        )

    def as_latex(self) -> str:
        """The summary as a fragment of LaTeX, which needs the booktabs package.

        Returns
        -------
        str
            The whole summary, with names escaped.

        Examples
        --------
        >>> sd.fit_shape_constrained([1, 2, 4, 8]).summary().as_latex().count("begin{tabular}")
        2
        """

        def code(call: str) -> str:
            return f"\\begin{{flushleft}}\\small\\ttfamily {as_latex(call)}\\end{{flushleft}}"

        findings = [
            f"\\item {as_latex(finding.text)}{code(finding.call) if finding.call else ''}" for finding in self.findings
        ]
        return "\n\n".join(
            [
                f"\\noindent\\textbf{{{as_latex(self.title)}}}\n{code(self.call)}",
                *(part.as_latex() for table in self.tables for part in table.parts()),
                "\n".join(["\\begin{itemize}", *findings, "\\end{itemize}"]),
                *(f"\\noindent{{\\small {as_latex(note)}}}" for note in self.notes),
            ]
        )

    __str__ = __repr__ = as_text
    _repr_html_ = as_html
