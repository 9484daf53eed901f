import re
from pathlib import Path

import pytest

import shapedens as sd
from shapedens.estimation.methods import METHODS, methods_for
from shapedens.spec.constraints import as_constraint

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, scope = page.read_text(encoding="utf-8"), {}
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"
    for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        try:
            exec(block, scope)
        except sd.ShapedensError as error:
            if "Pango" not in str(error):
                raise


def test_the_table_of_supported_pairs_is_the_codes():
    table = text_of("choosing.md").split("## Supported pairs")[1].split("\n## ")[0]
    seen = set()
    for constraints, methods in re.findall(r"^\| (`.+?) \| (.+?) \|$", table, re.MULTILINE):
        for constraint in re.findall(r"`(.+?)`", constraints):
            listed = re.findall(r'`"(.+?)"`', methods)
            assert listed == methods_for(as_constraint(eval(constraint, vars(sd))))
            seen.update(listed)
    assert seen == {name for name, method in METHODS.items() if method.constraints}


def test_the_reference_names_everything_public():
    reference = text_of("reference.md")
    members = [name for name in vars(sd.Fit) if not name.startswith("_")]
    assert [name for name in sd.__all__ + members if not re.search(rf"`[^`]*\b{name}\b", reference)] == []
