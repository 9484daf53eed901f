"""What a client sees on the page: nothing past the margin, a font for every letter, and a Word file of today."""

import datetime
import re

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pdfminer.high_level import extract_pages
from pdfminer.layout import LTChar

import shapedens as sd
from shapedens.report import SECTIONS, writing

MARGIN = 22 / 25.4 * 72  # points
QUICK = [name for name in SECTIONS if name not in ("mise", "sharpening")]


@pytest.fixture
def pdf(tmp_path):
    try:
        return writing.check_destination(tmp_path / "report.pdf")
    except sd.ShapedensError:
        pytest.skip("needs Pango")


@pytest.fixture
def overhangs(monkeypatch):
    """In inches, for each figure as it is saved. Their text is drawn as paths, which a PDF reader does not find."""
    found, save = [], Figure.savefig

    def measured(figure, *arguments, **options):
        save(figure, *arguments, **options)
        box = figure.get_tightbbox()
        found.append(max(-box.x0, -box.y0, box.x1 - figure.get_figwidth(), box.y1 - figure.get_figheight()))

    monkeypatch.setattr(Figure, "savefig", measured)
    return found


def letters(item):
    if isinstance(item, LTChar):
        yield item
    for child in item if hasattr(item, "__iter__") else ():
        yield from letters(child)


def long_name(rng):
    words = ("".join(rng.choice(list("WMaeilnrst"), rng.integers(2, 14))) for _ in range(rng.integers(4, 12)))
    return str(rng.choice([" ", "_", ""])).join(words)


def generated(seed):
    """A result with long names and values of some size from 1e-9 to 1e12, and what its report is asked for."""
    rng = np.random.default_rng(seed)
    unit, n = 10.0 ** (-9 + 3 * (seed * 3 % 8)), 150
    y, x, g = (f"{letter}{long_name(rng)}" for letter in "yxg")
    u, labels = rng.uniform(1, 9, n), [long_name(rng) for _ in range(rng.integers(2, 6))]
    values = unit * (rng.gamma(3, size=n) + u - rng.choice([0, 12, -1000]))
    table = pd.DataFrame({y: values, x: unit * u, g: np.resize(labels, n), "event": rng.random(n) < 0.8})
    asked = {"quantiles": [0.001, 0.1, 0.999], "exceedance": np.quantile(values, [0.3, 0.9]), "sections": QUICK}
    return [
        lambda: (sd.fit_shape_constrained(table, formula=f"`{y}` ~ `{g}`"), asked | {"shortfall": 0.5}),
        lambda: (sd.fit_shape_constrained(table, formula=f"`{y}`"), asked),
        lambda: (sd.fit_shape_constrained(table, formula=f"Surv(`{x}`, event) ~ `{g}`"), {"sections": "answers"}),
        lambda: (sd.fit_shape_regression(table, formula=f"`{y}` ~ `{x}` | `{g}`"), {}),
        lambda: (sd.fit_shape_centiles(table, formula=f"`{y}` ~ `{x}`"), {}),
        lambda: (sd.fit_shape_constrained(table, formula=f"`{y}` + `{x}`"), {"sections": "answers"}),
    ][seed % 6]()


@pytest.mark.parametrize("seed", range(8))
def test_no_text_passes_the_margin_and_no_number_is_broken(seed, pdf, overhangs):
    result, options = generated(seed)
    options["title"] = long_name(np.random.default_rng(seed))
    printed = ""
    for page in extract_pages(result.report(pdf, **options), laparams=None):
        drawn = list(letters(page))
        inked = [letter for letter in drawn if letter.get_text().strip()]
        assert min(letter.x0 for letter in inked) > MARGIN - 1
        assert max(letter.x1 for letter in inked) < page.width - MARGIN + 1
        assert 0 < min(letter.y0 for letter in inked) < max(letter.y1 for letter in inked) < page.height
        printed += "".join(letter.get_text() for letter in drawn)
    assert max(overhangs) < 0.02
    markup = result.report(pdf.with_suffix(".html"), **options).read_text(encoding="utf-8")
    figures = re.findall(r"\d[\d,.]*\d(?:e[-+]\d+)?", " ".join(re.findall(r"<td[^>]*>([^<]*)", markup)))
    assert len(figures) > 5
    assert [figure for figure in figures if figure not in printed] == []


@pytest.mark.parametrize("where", ["title", "xlabel"])
def test_a_letter_that_no_font_has_is_named_once(where, pdf, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: [])
    fit = sd.fit_shape_constrained([1.5, 2, 4, 7, 8, 9, 15])
    with pytest.warns(sd.ShapedensWarning, match="No installed font has the characters 川 河") as caught:
        fit.report(pdf, sections="answers", **{where: "河川"})
    assert len(caught) == 1


def test_a_figure_finds_a_font_that_matplotlib_was_not_told_to_use(monkeypatch):
    from matplotlib import font_manager

    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [font_manager.findfont("STIXGeneral")])
    ax = sd.fit_shape_constrained(pd.Series([1.5, 2, 4, 7, 8, 9, 15], name="ⓐ")).plot(Figure().subplots())
    assert ax.xaxis.label.get_fontfamily()[-1] == "STIXGeneral"


def test_a_word_file_is_dated_today_and_its_tables_follow_normal(tmp_path):
    fit = sd.fit_shape_constrained([1.5, 2, 4, 7, 8, 9, 15])
    document = docx.Document(fit.report(tmp_path / "a.docx", sections="data"))
    assert abs(datetime.datetime.now(datetime.UTC) - document.core_properties.created) < datetime.timedelta(hours=1)
    for style in {cell.paragraphs[0].style.name for cell in document.tables[0].rows[1].cells}:
        assert document.styles[style].base_style.name == "Normal"
        assert (document.styles[style].font.name, document.styles[style].font.size) == (None, None)
