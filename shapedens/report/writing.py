"""From a fit to a file. The whole report is made in memory, and only then replaces what was there."""

import contextlib
import datetime
import io
import numbers
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2

import shapedens
from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, as_generator, match_name
from shapedens.base.progress import progress_bar
from shapedens.base.resources import data_folder
from shapedens.inference.bands import checked_level
from shapedens.inference.replicate import check_jobs
from shapedens.report import SECTIONS, group_sections, sections
from shapedens.report.analysis import Analysis
from shapedens.report.blocks import Block, Section, Text, numbered
from shapedens.report.labels import shape_of
from shapedens.report.method import method
from shapedens.report.summary import title_of
from shapedens.report.tables import plain
from shapedens.results.fit import SEED, Fit
from shapedens.results.grouped import GroupedFit, fits_of

Builder = Callable[[Analysis], Iterator[Block]]
FilePath = str | os.PathLike[str]

# A section's heading, its builder for one fit, and its builder for groups.
_BUILDERS: dict[str, tuple[str, Builder, Builder]] = {
    "findings": ("Findings", sections.findings, sections.findings),
    "data": ("The data", sections.data, group_sections.data),
    "estimate": ("The estimate", sections.estimate, group_sections.estimate),
    "sharpening": ("What sharpening moved", sections.sharpening, group_sections.sharpening),
    "unimodality": ("Unimodality", sections.unimodality, group_sections.unimodality),
    "mise": ("Accuracy against the ordinary KDE", sections.mise, group_sections.mise),
    "qq": ("Agreement with the data", sections.qq, group_sections.qq),
    "method": ("Method", method, method),
}
NO_PANGO = (
    "A PDF needs the Pango library, which could not be loaded. Install it with "
    "`sudo apt install libpango-1.0-0 libpangoft2-1.0-0` (Debian, Ubuntu), `sudo dnf install pango` "
    "(Fedora), `brew install pango` (macOS) or `conda install -c conda-forge pango` (any system, Windows "
    "too). A report whose name ends in .html needs nothing more."
)


def write_report(
    result: Fit | GroupedFit,
    path: FilePath,
    title: str | None,
    author: str | None,
    xlabel: str | None,
    wanted: Sequence[str] | None,
    template: FilePath | None,
    level: float,
    rng: Seed,
    n_jobs: int | None,
) -> Path:
    destination, layout = check_destination(path), _template(template)
    level = checked_level(level)
    check_jobs(n_jobs)
    first = fits_of(result)[0]
    name = first.sample.name if xlabel is None else str(xlabel)
    analysis = Analysis(result, name, level, _seed(rng), n_jobs, _chosen(wanted))
    today = datetime.date.today()
    with _template_errors():
        page = layout.render(
            title=title_of(result, name) if title is None else title,
            subtitle=f"An estimate constrained to be {shape_of(first)}, from {result.nobs:,} observations",
            author=author,
            date=f"{today.day} {today:%B %Y}",
            sections=_build(analysis),
            fit=result,
            seed=analysis.seed,
            version=shapedens.__version__,
        )
    _replace_file(
        destination,
        _to_pdf(page) if destination.suffix.lower() == ".pdf" else page.encode("utf-8", "replace"),
    )
    return destination


def check_destination(path: FilePath) -> Path:
    """Refuse at once what could only fail after the work is done."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".pdf", ".html", ".htm"):
        raise ShapedensError(f"A report's path must end in .pdf or .html; got {str(path)!r}.")
    destination = Path(path).expanduser()
    if not destination.parent.is_dir():
        raise ShapedensError(f"Cannot write {str(path)!r}: there is no folder {str(destination.parent)!r}.")
    if destination.is_dir():
        raise ShapedensError(f"Cannot write {str(path)!r}: it is a folder.")
    if not os.access(destination if destination.exists() else destination.parent, os.W_OK):
        raise ShapedensError(f"Cannot write {str(path)!r}: it is read-only.")
    if destination.suffix.lower() == ".pdf":
        _weasyprint()
    return destination


def _seed(rng: Seed) -> int:
    """A number that can be printed, and passed back to get the same report."""
    if rng is None:
        return SEED
    generator = as_generator(rng)
    return int(rng) if isinstance(rng, numbers.Integral) else int(generator.integers(2**32))


def _chosen(wanted: Sequence[str] | None) -> tuple[str, ...]:
    if wanted is None:
        return SECTIONS
    names = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    if not names:
        raise ShapedensError(f"sections must name at least one of {', '.join(SECTIONS)}; got none.")
    return tuple(dict.fromkeys(match_name("sections", name, SECTIONS) for name in names))


def _build(analysis: Analysis) -> list[Section]:
    built, counts = [], Counter[str]()
    with progress_bar(len(analysis.sections), "Report") as bar:
        for name in analysis.sections:
            heading, for_one, for_groups = _BUILDERS[name]
            try:
                blocks = list((for_groups if isinstance(analysis.result, GroupedFit) else for_one)(analysis))
            except ShapedensError as reason:
                blocks = [Text(f"This section does not apply. {reason}", "note")]
            built.append(Section(name, heading, list(numbered(blocks, counts))))
            bar.update(1)
    return built


@contextlib.contextmanager
def _template_errors() -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        raise ShapedensError(f"The template has an error on line {error.lineno}: {error.message}.") from None
    except jinja2.TemplateError as error:
        raise ShapedensError(f"The template failed: {type(error).__name__}: {error}.") from None


def _template(path: FilePath | None) -> jinja2.Template:
    """Ours come first, so that a user's template can extend report.html whatever its own name."""
    own = [] if path is None else [Path(path).expanduser().parent]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([data_folder("report_templates"), *own]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = lambda text: plain(str(text))
    if path is None:
        return environment.get_template("report.html")
    try:
        source = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise ShapedensError(f"template must be the path of a UTF-8 file; got {str(path)!r:.100} ({error}).") from None
    with _template_errors():
        return environment.from_string(source)


def _weasyprint() -> Any:
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):  # its banner
            import weasyprint
    except OSError as error:
        raise ShapedensError(NO_PANGO) from error
    return weasyprint


def _to_pdf(page: str) -> bytes:
    weasyprint = _weasyprint()
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})  # no local files, and no network
    return weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf(pdf_tags=True)


def _replace_file(destination: Path, content: bytes) -> None:
    target = destination.resolve()
    draft = target.with_name(f".shapedens-{secrets.token_hex(6)}.tmp")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(content)
        draft.replace(target)
    except OSError as error:
        raise ShapedensError(f"Cannot write {str(destination)!r}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
