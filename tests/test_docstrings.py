"""Every public function and method is documented, and every example in a docstring runs."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import shapedens as sd

MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(sd.__path__, "shapedens.")
    if module.name != "shapedens.__main__"
]
CLASSES = {
    name: value
    for module in MODULES
    for name, value in vars(module).items()
    if inspect.isclass(value) and value.__module__ == module.__name__
}
EXAMPLES = [test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples]
MANUAL = "".join(page.read_text(encoding="utf-8") for page in (Path(__file__).parents[1] / "docs").glob("*.md"))


def public_functions():
    """What is exported, and the methods that the manual names, of the classes exported or returned by these."""
    found = [getattr(module, name) for module in (sd, sd.datasets) for name in module.__all__]
    for item in found:
        reached = []
        if inspect.isclass(item):
            methods = inspect.getmembers(item, inspect.isfunction)
            reached = [method for name, method in methods if re.search(rf"[`.]{name}\(", MANUAL) and name[0] != "_"]
        elif inspect.isfunction(item):
            returned = re.findall(r"\w+", str(item.__annotations__.get("return")))
            reached = [CLASSES[name] for name in returned if name in CLASSES]
        found += [new for new in dict.fromkeys(reached) if new not in found]
    return [item for item in found if inspect.isfunction(item) and item.__module__.startswith("shapedens")]


@pytest.mark.parametrize("function", public_functions(), ids=lambda function: function.__qualname__)
def test_a_public_function_has_parameters_returns_and_examples(function):
    text = inspect.getdoc(function) or ""
    sections = dict(re.findall(r"^(\w+)\n-{3,}\n(.*?)(?=^\w[\w ]*\n-{3,}$|\Z)", text, re.MULTILINE | re.DOTALL))
    headings = " ".join(re.findall(r"^\S[^:\n]*", sections.get("Parameters", ""), re.MULTILINE))
    parameters = set(inspect.signature(function).parameters) - {"self"}
    assert parameters - set(re.findall(r"\w+", headings)) == set(), "These are not under Parameters."
    assert "Returns" in sections
    assert ">>>" in sections.get("Examples", "")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_prints_what_it_shows(example, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    example.globs = {"sd": sd, "np": np}
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    plt.close("all")
    assert not outcome.failed
