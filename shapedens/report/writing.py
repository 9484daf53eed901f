"""From a presenter to a file. The whole report is made in memory, and only then replaces what was there."""

import contextlib
import datetime
import io
import numbers
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, ShapedensWarning, as_generator, finite_vector, match_name
from shapedens.base.files import FilePath, replace_file, writable
from shapedens.base.progress import progress_bar
from shapedens.base.resources import data_folder
from shapedens.base.version import VERSION
from shapedens.inference.levels import checked_level
from shapedens.inference.replicate import check_jobs
from shapedens.report import SECTIONS, SEED, TECHNICAL_SECTIONS
from shapedens.report.blocks import Section, Text, numbered
from shapedens.report.fonts import fonts_for, warn_of_missing
from shapedens.report.presenter import NotApplicable, Presenter
from shapedens.report.rendering import alone
from shapedens.report.settings import Settings
from shapedens.report.tables import plain

_SUFFIXES = (".pdf", ".docx", ".htm", ".html")
_MOST_ASKED = 30  # figures of one kind
NO_PANGO = (
    "A PDF needs the Pango library, which could not be loaded. Install it with "
    "`sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` (Debian, Ubuntu), "
    "`sudo dnf install pango` (Fedora), `brew install pango` (macOS) or `conda install -c conda-forge pango` "
    "(any system, Windows too). A report whose name ends in .docx or .html needs nothing more."
)


def write_report(
    presenter: Presenter, destination: Path, template: FilePath | None, intro: str | None, **given: object
) -> None:
    """`given` are variables for the template. Those that are None take their defaults."""
    suffix, today = destination.suffix.lower(), datetime.date.today()
    if suffix == ".docx" and template is not None:
        raise ShapedensError("A template is for HTML and PDF. Restyle a Word report through its styles, in Word.")
    if not isinstance(intro, str | None):
        raise ShapedensError(f"intro must be text, with a blank line between paragraphs; got {type(intro).__name__}.")
    layout = _template(template)
    variables = {
        "title": presenter.title,
        "subtitle": presenter.subtitle,
        "author": None,
        "date": f"{today.day} {today:%B %Y}",
        "intro": [" ".join(lines.split()) for lines in re.split(r"\n\s*\n", intro or "") if lines.strip()],
        "sections": _build(presenter, "png" if suffix == ".docx" else "svg"),
        "seed": presenter.settings.seed,
        "version": VERSION,
    } | {name: value for name, value in given.items() if value is not None}
    sections = cast(list[Section], variables["sections"])
    missing = set[str]().union(*(section.missing_characters for section in sections))
    if suffix == ".docx":
        from shapedens.report.word import as_docx

        content = as_docx(variables)
    else:
        with _template_errors():
            page = layout.render(variables)
        content = _to_pdf(page) if suffix == ".pdf" else page.encode("utf-8", "replace")
        missing |= fonts_for(page)[1] if suffix == ".pdf" else set()  # other files use their reader's fonts
    warn_of_missing(missing)
    replace_file(destination, content)


def check_destination(path: FilePath) -> Path:
    """Refuse at once what could only fail after the work is done."""
    destination = writable(path, "A report", _SUFFIXES)
    if destination.suffix.lower() == ".pdf":
        _weasyprint()
    return destination


def checked_settings(
    xlabel: str | None,
    sections: Sequence[str] | None,
    level: float,
    rng: Seed,
    n_jobs: int | None,
    **figures: Any,
) -> Settings:
    check_jobs(n_jobs)
    generator = as_generator(rng)
    # A number that can be printed, and passed back to get the same report.
    seed = SEED if rng is None else int(rng if isinstance(rng, numbers.Integral) else generator.integers(2**32))
    level = checked_level(level)
    return Settings(xlabel, level, seed, n_jobs, _checked_sections(sections), _checked_figures(**figures), True)


def _checked_sections(sections: Sequence[str] | None) -> tuple[str, ...]:
    if sections is None:
        return ()
    names = list(sections) if isinstance(sections, Iterable) and not isinstance(sections, str) else [sections]
    if not names:
        raise ShapedensError(f"sections must name at least one of {', '.join(SECTIONS)}; got none.")
    return tuple(dict.fromkeys(match_name("sections", name, ("answers", *SECTIONS)) for name in names))


def _checked_figures(
    quantiles: ArrayLike | None, gini: bool, **others: ArrayLike | None
) -> tuple[tuple[str, float], ...]:
    asked = []
    for name, given in {"quantiles": quantiles, **others}.items():
        places = np.unique(finite_vector(name, np.atleast_1d(given))).tolist() if given is not None else []
        are_levels = name in ("quantiles", "shortfall")
        if len(places) > _MOST_ASKED or (are_levels and not all(0 < place < 1 for place in places)):
            raise ShapedensError(
                f"{name} must be up to {_MOST_ASKED} "
                f"{'probabilities between 0 and 1, such as 0.99' if are_levels else 'values'}; "
                f"got {len(places):,}, from {places[0]:g} to {places[-1]:g}."
            )
        asked += [(name.removesuffix("s"), place) for place in places]
    if not isinstance(gini, bool | np.bool_):
        raise ShapedensError(f"gini must be True or False; got {gini!r}.")
    return (*asked, *[("gini", 0.0)] * bool(gini))


def _build(presenter: Presenter, image_format: str) -> list[Section]:
    """A section that does not apply is left out, unless it was asked for by name. One that fails says so."""
    built: list[Section] = []
    counts, settings = Counter[str](), presenter.settings
    with progress_bar(len(settings.wanted_sections), "Report") as bar:
        for name in settings.wanted_sections:
            heading, builder = presenter.contents.get(name, (name.capitalize(), None))
            try:
                if builder is None:
                    raise NotApplicable("It is for another kind of result.")
                blocks = list(builder())
            except NotApplicable as reason:
                blocks = [Text(f"This section does not apply. {reason}", "note")] if name in settings.sections else []
            except ShapedensError as error:
                warnings.warn(f"The report's section {name!r} failed. {error}", ShapedensWarning, stacklevel=4)
                blocks = [Text(f"This section could not be made. {error}", "failure")]
            if blocks:
                is_turn = (
                    built and name in TECHNICAL_SECTIONS and {s.name for s in built}.isdisjoint(TECHNICAL_SECTIONS)
                )
                part = "Technical details" if is_turn else ""
                built.append(Section(name, heading, list(numbered(blocks, counts, image_format)), part))
            bar.update(1)
    return built


@contextlib.contextmanager
def _template_errors() -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        raise ShapedensError(f"The template has an error on line {error.lineno}: {error.message}.") from None
    except Exception as error:  # a template can call anything
        raise ShapedensError(f"The template failed: {type(error).__name__}: {str(error).rstrip('.')}.") from error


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
        with alone(), contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            import weasyprint  # prints a banner if Pango is missing
    except OSError as error:
        raise ShapedensError(NO_PANGO) from error
    return weasyprint


def _to_pdf(page: str) -> bytes:
    weasyprint = _weasyprint()
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})  # no local files, and no network
    with alone():  # Pango's fonts are shared too
        return weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf(pdf_tags=True)
