"""The last section: the method in words, its sources, and all that is needed to repeat the analysis."""

import platform
import tomllib
from collections.abc import Iterator
from importlib.metadata import version

import shapedens
from shapedens.base.resources import data_folder
from shapedens.estimation.call import as_code
from shapedens.report.analysis import Analysis
from shapedens.report.blocks import Block, Items, Text
from shapedens.report.labels import shape_of

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "statsmodels", "matplotlib")


def method(analysis: Analysis) -> Iterator[Block]:
    texts = tomllib.loads((data_folder("report_templates") / "methods.toml").read_text(encoding="utf-8"))
    first, wanted = analysis.fits[0], set(analysis.sections)
    bandwidth, one_column = first.estimate.bandwidth, not first.facts.is_joint
    family = next(entry for entry in texts["family"] if first.estimate.estimator.method in entry["methods"])
    estimation = [family["text"], family["methods"][first.estimate.estimator.method]]
    if bandwidth is not None:
        estimation.append(texts["bandwidth"].get(bandwidth.rule or "given", texts["bandwidth"]["other"]))
    applies = {
        "log": first.estimate._working is not None,
        "band": one_column and bool(wanted & {"findings", "estimate"}),
        "test": one_column and bool(wanted & {"findings", "unimodality"}),
        "holm": one_column and bool(wanted & {"findings", "unimodality"}) and len(analysis.fits) > 1,
    }
    inference = [texts["topic"][topic] for topic, used in applies.items() if used]
    paragraphs = [
        " ".join(sentences).format(shape=shape_of(first), rule=bandwidth and bandwidth.rule)
        for sentences in (estimation, inference)
        if sentences
    ]
    yield from map(Text, paragraphs)

    yield Text("To reproduce", "subheading")
    yield Text(analysis.result.call.legend, "lead-in")
    yield Text(analysis.result.call.text(), "code")
    options = f"The report's resampling used the seed {analysis.seed} and the level {as_code(analysis.level)}. "
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    yield Text(
        f"{options}Software: shapedens {shapedens.__version__}, Python {platform.python_version()}, {libraries}."
    )

    cited = sorted(source for citation, source in texts["references"].items() if citation in " ".join(paragraphs))
    yield Text("References", "subheading")
    yield Items(cited, "references")
