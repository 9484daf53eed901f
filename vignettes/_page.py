"""The page that a vignette writes: Markdown with small figures beside it."""

import argparse
import ast
import contextlib
import inspect
import io
import re
import textwrap
from pathlib import Path

import matplotlib
import pandas as pd
from PIL import Image

matplotlib.use("Agg")

import matplotlib.pyplot as plt

PAGES = Path(__file__).resolve().parents[1] / "docs" / "vignettes"
REDUCED = "<!-- From here on, the simulations are small. -->"


class Page:
    """Collects text, code, tables and figures in order. `write()` saves them under the script's name."""

    def __init__(self, script, title):
        parser = argparse.ArgumentParser(description=f"Write the page: {title}")
        parser.add_argument("--quick", action="store_true", help="run the simulations at a small size")
        parser.add_argument("--output", type=Path, default=PAGES, help="the folder to write to")
        options = parser.parse_args()
        self.quick, self.folder, self._script = options.quick, options.output, Path(script)
        self.folder.mkdir(parents=True, exist_ok=True)
        command = f"python vignettes/{self._script.name}" + " --quick" * self.quick
        self._blocks = [f"# {title}", f"This page is written by `{command}`."]
        self._figures = 0

    def size(self, full, quick):
        """The size of a simulation on the published page, or in a quick run."""
        if self.quick and REDUCED not in self._blocks:
            self._blocks.append(REDUCED)
        return quick if self.quick else full

    def heading(self, words, level=2):
        self._blocks.append(f"{'#' * level} {words}")

    def text(self, markdown):
        self._blocks.append(inspect.cleandoc(markdown))

    def output(self, printed):
        self._blocks.append(f"```text\n{str(printed).rstrip()}\n```")

    @contextlib.contextmanager
    def shown(self):
        """Run the body of the `with` statement, and show its source and whatever it prints."""
        line = inspect.currentframe().f_back.f_back.f_lineno
        source = self._script.read_text(encoding="utf-8")
        block = next(n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.With) and n.lineno == line)
        body = textwrap.dedent("\n".join(source.splitlines()[line : block.end_lineno]))
        self._blocks.append(f"```python\n{body}\n```")
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            yield
        if printed.getvalue():
            self.output(printed.getvalue())

    def table(self, frame, caption=None, digits=3):
        """A named index becomes the first columns. Floats keep `digits` significant digits."""
        if any(frame.index.names):
            frame = frame.reset_index()
        rules = ["--:" if pd.api.types.is_numeric_dtype(kind) else ":--" for kind in frame.dtypes]
        rows = [frame.columns, rules, *frame.itertuples(index=False)]
        if caption:
            self.text(caption)
        self._blocks.append("\n".join(f"| {' | '.join(_cell(v, digits) for v in row)} |" for row in rows))

    def figure(self, drawn, caption):
        """Save a figure, or the figure of some axes, and close it."""
        figure = drawn.figure
        self._figures += 1
        name = f"{self._script.stem}-{self._figures}.png"
        pixels = io.BytesIO()
        figure.savefig(pixels, format="png", **{"dpi": 30} if self.quick else {"dpi": 100, "bbox_inches": "tight"})
        plt.close(figure)
        # A palette makes the file a third of the size.
        picture = Image.open(pixels).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
        picture.save(self.folder / name, optimize=True)
        self._blocks += [f"![Figure: {_first_sentence(caption)}]({name})", inspect.cleandoc(caption)]

    def write(self):
        path = self.folder / f"{self._script.stem}.md"
        path.write_text("\n\n".join(self._blocks) + "\n", encoding="utf-8")
        print(f"Wrote {path}")


def _cell(value, digits):
    if isinstance(value, float):
        if pd.isna(value):
            return "–"
        return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:#.{digits}g}".rstrip(".")
    return str(value).replace("|", r"\|")


def _first_sentence(caption):
    plain = " ".join(re.sub(r"^\s*\*\*.*?\*\*|[][*`]", "", caption).split())
    return plain.split(". ")[0].rstrip(".")
