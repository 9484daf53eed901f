import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = sorted((ROOT / "vignettes").glob("[!_]*.py"))

NUMBER = re.compile(r"[-−]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?")


def words_and_numbers(text):
    numbers = [float(number.replace(",", "").replace("−", "-")) for number in NUMBER.findall(text)]
    return re.sub("-{3,}", "-", NUMBER.sub("#", text)).split(), numbers


def without_results(text):
    """The prose and the code, without the tables and the printed output."""
    return re.sub(r"(?ms)^```text.*?^```$|^\|[^\n]*$", "", text)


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
    ours, theirs = fresh.read_text(encoding="utf-8").replace(" --quick", "", 1), published.read_text(encoding="utf-8")
    unreduced, _, reduced = ours.partition(sys.modules["_page"].REDUCED)
    (words, numbers), (their_words, their_numbers) = words_and_numbers(unreduced), words_and_numbers(theirs)
    advice = f"run: python vignettes/{script.name}"
    assert words == their_words[: len(words)], advice
    assert numbers == pytest.approx(their_numbers[: len(numbers)], rel=0.01, abs=1e-6), advice
    prose = [words_and_numbers(without_results(text))[0] for text in (unreduced + reduced, theirs)]
    assert prose[0] == prose[1], advice
    for page in (fresh, published):
        assert all((page.parent / name).stat().st_size > 0 for name in figures_of(page))
