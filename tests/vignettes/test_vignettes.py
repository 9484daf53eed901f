import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = sorted((ROOT / "vignettes").glob("[!_]*.py"))


def figures_of(page):
    return re.findall(r"^!\[.*\]\((.+)\)$", page.read_text(encoding="utf-8"), re.MULTILINE)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_vignette_runs_and_matches_its_published_page(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [script.name, "--quick", "--output", str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")

    fresh, published = (folder / f"{script.stem}.md" for folder in (tmp_path, ROOT / "docs" / "vignettes"))
    assert figures_of(fresh)
    assert figures_of(fresh) == figures_of(published), f"run: python vignettes/{script.name}"
    assert "--quick" not in published.read_text(encoding="utf-8")
    for page in (fresh, published):
        assert all((page.parent / name).stat().st_size > 0 for name in figures_of(page))
