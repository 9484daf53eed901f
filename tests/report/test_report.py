import builtins
import html
import json
import os
import re
import shutil
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor

import docx
import matplotlib
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import shapedens as sd
from shapedens.base.resources import data_folder
from shapedens.estimation.methods import METHODS
from shapedens.report import SECTIONS, writing

NAMES = ["<b>a & b</b>", "$x_1$", "50%", "_id", "Größe"]
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def rivers():
    return sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"])


@pytest.fixture(scope="module")
def small():
    return sd.fit_shape_constrained([1, 2, 4, 7, 8, 9, 15])


@pytest.fixture(scope="module")
def groups():
    frame = pd.DataFrame({"y": np.random.default_rng(0).normal(size=60), "g": np.repeat(NAMES, 12)})
    return sd.fit_shape_constrained(frame, formula="y ~ g")


@pytest.fixture
def pdf(tmp_path):
    try:
        return writing.check_destination(tmp_path / "report.pdf")
    except sd.ShapedensError:
        pytest.skip("needs Pango")


def words(path):
    page = re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", path.read_text(encoding="utf-8"))
    return " ".join(html.unescape(page).split())


def test_the_first_page_answers_in_plain_words_and_the_rest_has_the_numbers_of_the_fit(rivers, pdf):
    pages = PdfReader(
        rivers.report(pdf, title="Rivers", author="Hydrology", intro="Our question.", quantiles=0.9)
    ).pages
    texts = [re.sub(r"(?<=\d),(?=\d)", "", " ".join(page.extract_text().split())) for page in pages]
    answer, details = " ".join(texts).split("Technical details")
    interval = rivers.conf_int(quantile=0.9, rng=0).iloc[0]
    expected = {
        r"peaks at ([\d.]*\d)": rivers.mode,
        r"90% quantile ([\d.]+)": rivers.ppf(0.9),
        r"90% quantile [\d.]+ (\S+) to": interval["lower"],
        r"90% quantile [\d.]+ \S+ to (\S+) 1054": interval["upper"],
        r"Mean (\S+) .* 591 ": rivers.mean(),
        r"Peak \S+ (\S+) to": rivers.mode_interval(rng=0)[0],
        r"\(p = ([\d.]+) in a test of one peak": rivers.unimodality_test(rng=0).pvalue,
    }
    for pattern, value in expected.items():
        assert float(re.search(pattern, texts[0])[1]) == pytest.approx(value, rel=2e-3), pattern
    assert not re.search(r"sd\.|sharpen|KDE|MISE|greedy|andwidth|unimodal", answer)
    assert float(re.search(r"Bandwidth ([\d.]+)", details)[1]) == pytest.approx(rivers.bandwidth, rel=1e-3)
    assert all(f"Page {j + 1} of {len(pages)}" in page for j, page in enumerate(texts))
    assert re.findall(r"Figure (\d)\.", answer + details)[:3] == list("123")
    assert not any(page.images for page in pages)  # every figure is drawn with vectors
    assert all(part in answer for part in ("Hydrology", "Our question."))
    assert all(part in details for part in ("seed 0", f"shapedens {sd.__version__}"))
    assert pdf.stat().st_size < 1e6


def test_word_holds_what_the_html_holds_and_users_text_stays_text(groups, tmp_path):
    intro = "<w:p>{{ 7 * 7 }} & **bold**\x00\non one line\n\nThe second paragraph."
    options = {"title": "<T>" * 100, "intro": intro, "sections": ["findings", "estimate", "data"]}
    document = docx.Document(groups.report(tmp_path / "a.docx", **options))
    page = words(groups.report(tmp_path / "a.html", **options))
    paragraphs = [paragraph.text for paragraph in document.paragraphs]
    assert paragraphs[2:4] == ["<w:p>{{ 7 * 7 }} & **bold**\\x00 on one line", "The second paragraph."]
    rows = [" ".join(cell.text for cell in row.cells) for table in document.tables for row in table.rows]
    assert [text for text in paragraphs + rows if " ".join(text.split()) not in page] == []
    assert [cell.text for cell in document.tables[0].columns[0].cells] == ["g", *sorted(NAMES)]
    assert (len(document.inline_shapes), document.core_properties.author) == (1, "")
    with pytest.raises(sd.ShapedensError, match="template is for HTML and PDF"):
        groups.report(tmp_path / "a.docx", template=tmp_path / "a.html")


def test_no_gain_is_claimed_where_the_data_contradict_the_shape(tmp_path, monkeypatch):
    fit = sd.fit_shape_constrained(sd.datasets.load("faithful")["eruptions"])
    monkeypatch.setattr("shapedens.report.density.compare_mise", lambda *_, **__: fit.compare_mise(n_sim=3, rng=0))
    text = words(fit.report(tmp_path / "a.html", sections=["findings", "mise", "method"]))
    assert "shows a loss from imposing the shape" in text
    assert text.index("allows 2 peaks") < text.index("Technical details") < text.index('constraint="bimodal"')


def test_names_reach_the_pdf_as_typed(groups, pdf):
    groups.report(pdf, title='<i>"T"</i>', sections=["data"])
    text = PdfReader(pdf).pages[0].extract_text()
    assert all(name in text for name in [*NAMES, '<i>"T"</i>'])


def test_a_long_table_repeats_its_header_and_fills_its_pages(pdf):
    frame = pd.DataFrame({"y": 1 + np.arange(600.0) % 7, "g": np.repeat([f"g{j:03}" for j in range(120)], 5)})
    sd.fit_shape_constrained(frame, "decreasing", formula="y ~ g").report(pdf, sections="data")
    texts = [page.extract_text() for page in PdfReader(pdf).pages]
    assert all(0 <= text.find("Minimum") < re.search(r"g\d{3}", text).start() for text in texts)
    assert min(len(re.findall(r"g\d{3}", text)) for text in texts[:-1]) > 35


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_the_html_opens_in_a_browser_with_its_figures_and_asks_for_nothing_else(groups, tmp_path):
    quick = [name for name in SECTIONS if name != "mise"]
    page = groups.report(
        tmp_path / "report.html", title="<script>document.title='x'</script>", xlabel="$a$", sections=quick
    )
    assert not re.search(r"""(src|href)=["'](?!data:)|url\(|@import""", page.read_text(encoding="utf-8"))
    (tmp_path / "probe.html").write_text(
        """<iframe src="report.html" width="900" onload="const page = this.contentDocument;
        document.body.textContent = JSON.stringify({
          title: page.querySelector('h1').innerText, scripts: page.scripts.length,
          images: [...page.images].map(image => image.naturalWidth),
          labels: [...page.querySelectorAll('#data tbody th')].map(cell => cell.innerText),
          sections: [...page.querySelectorAll('section')].map(section => section.id),
          overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
          requests: this.contentWindow.performance.getEntriesByType('resource').length})"></iframe>"""
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = [
        BROWSER,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "probe.html").as_uri(),
    ]
    dom = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert [width > 0 for width in seen.pop("images")] == [True] * 4
    assert seen == {
        "title": "<script>document.title='x'</script>",
        "labels": sorted(NAMES),
        "sections": quick,
        **dict.fromkeys(("scripts", "overflow", "requests"), 0),
    }


def test_every_method_is_described():
    texts = tomllib.loads((data_folder("report_templates") / "methods.toml").read_text(encoding="utf-8"))
    assert {name for family in texts["family"] for name in family["methods"]} == set(METHODS)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"formula": "wind", "method": "reweight"}, "It changes their weights"),
        (
            {"formula": "wind", "constraint": "log-concave"},
            "does not apply. The method 'active-set' moves no",
        ),
        ({"formula": "wind + temp", "constraint": sd.Lipschitz(0.01)}, "It is for another kind of result"),
    ],
)
def test_other_estimators_have_reports_that_say_what_does_not_apply(options, said, tmp_path):
    fit = sd.fit_shape_constrained(sd.datasets.load("airquality").head(40), **options)
    assert said in words(fit.report(tmp_path / "a.html", sections=set(SECTIONS) - {"mise"}))


def test_a_section_that_fails_says_so_and_one_that_does_not_apply_is_left_out(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise sd.ShapedensError("Every simulated fit failed.")

    monkeypatch.setattr("shapedens.report.density.compare_mise", fail)
    with pytest.warns(sd.ShapedensWarning, match="'mise' failed"):
        text = words(sd.fit_shape_constrained([1, 2, 4, 7, 8, 9, 15], "log-concave").report(tmp_path / "a.html"))
    assert "could not be made. Every simulated fit failed." in text
    assert "does not apply" not in text


def test_reports_from_three_threads_are_as_if_alone_and_change_no_settings(small, tmp_path):
    def write(name):
        return small.report(tmp_path / f"{name}.html", sections=["qq", "sharpening"]).read_bytes()

    alone = write("alone")
    with matplotlib.rc_context({"font.size": 20}), ThreadPoolExecutor(3) as pool:
        before = matplotlib.rcParams.copy()
        assert list(pool.map(write, "abc")) == [alone] * 3
        assert matplotlib.rcParams.copy() == before  # comparing the original would make it choose a backend


def test_the_size_does_not_grow_with_the_sample(tmp_path):
    def size(count):
        fit = sd.fit_shape_constrained(np.random.default_rng(0).exponential(size=count), "decreasing")
        return fit.report(tmp_path / "a.html", sections=["estimate", "qq"]).stat().st_size

    assert size(50_000) < 1.3 * size(1000)


def test_the_printed_seed_repeats_the_report(small, tmp_path):
    first = small.report(tmp_path / "a.html", sections=["findings", "method"], rng=np.random.default_rng(5))
    seed = int(re.search(r"seed (\d+)", words(first))[1])
    assert words(small.report(tmp_path / "b.html", sections=["findings", "method"], rng=seed)) == words(first)


def test_a_template_extends_ours_even_under_the_same_name(small, tmp_path):
    template = tmp_path / "report.html"
    template.write_text('{% extends "report.html" %}{% block footer %}n is {{ fit.nobs }}{% endblock %}')
    text = words(small.report(tmp_path / "a.html", sections="DATA", template=template))
    assert "1 The data All 7 rows" in text
    assert text.endswith("n is 7")


def test_a_pdf_embeds_no_local_file(small, pdf, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    link = f'<link rel="attachment" href="{(tmp_path / "private.txt").as_uri()}">'
    (tmp_path / "mine.html").write_text(f"<html><head>{link}</head><body>Hello</body></html>")
    assert not PdfReader(small.report(pdf, sections="data", template=tmp_path / "mine.html")).attachments


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sections": ["estimat"]}, "Did you mean 'estimate'"),
        ({"level": 95}, "level"),
        ({"quantiles": [50, 99]}, "probabilities between 0 and 1"),
        ({"intro": 3}, "intro must be text"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"rng": "seed"}, "rng"),
        ({"template": "absent.html"}, "template"),
        ({"template": "broken.html", "sections": "data"}, "'nothing' is undefined"),
        ({"template": "raises.html", "sections": "data"}, "template failed: ZeroDivisionError"),
    ],
)
def test_a_failed_report_leaves_the_old_file(small, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.html").write_text("{{ nothing }}")
    (tmp_path / "raises.html").write_text("{{ 1 / (fit.nobs - 7) }}")
    (tmp_path / "old.html").write_text("old")
    with pytest.raises(sd.ShapedensError, match=message):
        small.report("old.html", **options)
    assert (tmp_path / "old.html").read_text() == "old"
    assert sorted(os.listdir()) == ["broken.html", "old.html", "raises.html"]


def test_a_full_disk_leaves_the_old_file(small, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "old.html").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(sd.ShapedensError, match="No space left"):
        small.report(tmp_path / "old.html", sections="data")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"), [("a.odt", r"\.pdf, \.docx, \.htm or \.html"), ("absent/a.html", "no folder")]
)
def test_a_bad_path_is_refused(small, name, message, tmp_path):
    with pytest.raises(sd.ShapedensError, match=message):
        small.report(tmp_path / name)


def test_without_pango_html_works_and_pdf_says_what_to_install(small, tmp_path, monkeypatch, capsys):
    def without_pango(name, *arguments, real=builtins.__import__, **options):
        if name == "weasyprint":
            print("a banner")
            raise OSError("cannot load library 'libpango-1.0-0'")
        return real(name, *arguments, **options)

    monkeypatch.setattr(builtins, "__import__", without_pango)
    with pytest.raises(sd.ShapedensError, match=r"apt install libpango.*brew install pango"):
        small.report(tmp_path / "a.pdf")
    assert small.report(tmp_path / "a.html", sections="data").exists()
    assert capsys.readouterr().out == ""


def test_a_pdf_is_laid_out_once_however_empty_its_last_page(small, pdf, monkeypatch):
    from weasyprint import HTML

    layouts, render = [], HTML.render

    def counted(*arguments, **options):
        layouts.append(render(*arguments, **options))
        return layouts[-1]

    monkeypatch.setattr(HTML, "render", counted)
    pages = PdfReader(small.report(pdf, sections=["data"], intro="A line of text.\n\n" * 36)).pages
    assert len(pages[-1].extract_text()) < len(pages[0].extract_text()) / 2
    assert len(layouts) == 1


def test_an_analysis_that_fails_in_one_group_leaves_the_others_in_their_rows(tmp_path, monkeypatch):
    from shapedens.report.column.analysis import figures_of

    def fail_first(fit, **options):
        if fit.sample.points.ordered[0] < 50:
            raise sd.ShapedensError("No interval here.")
        return figures_of(fit, **options)

    monkeypatch.setattr("shapedens.report.column.analysis.figures_of", fail_first)
    values = np.random.default_rng(0).normal(size=80) + np.repeat([0, 100], 40)
    fits = sd.fit_shape_constrained({"y": values, "g": np.repeat(["a", "b"], 40)}, formula="y ~ g")
    text = words(fits.report(tmp_path / "a.html", sections="estimate"))
    assert "The intervals could not be made where g is a. No interval here." in text
    assert re.search(r"a 40 \S+ [^(]", text)
    interval = fits["b"].conf_int(quantile=0.5, rng=0).iloc[0]
    ends = list(map(float, re.search(r"b 40 \S+ \((\S+) to (\S+)\)", text).groups()))
    assert ends == pytest.approx([interval["lower"], interval["upper"]], abs=0.01)


def test_a_test_of_a_curve_that_fails_gives_no_p_value(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise sd.ShapedensError("Every resample failed.")

    monkeypatch.setattr("shapedens.report.curve.shape_test", fail)
    curve = sd.fit_shape_regression(sd.datasets.load("engel"), formula="foodexp ~ income")
    text = words(curve.report(tmp_path / "a.html", sections=["findings", "fit"]))
    assert "The test could not be made. Every resample failed." in text
    assert not re.search("do not contradict|p, test of the shape", text)
