"""The `shapedens` command: a thin layer over `read_table`, `fit_shape_constrained` and a fit's `report`."""

import argparse
import ast
import dataclasses
import io
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import shapedens
from shapedens.base.errors import ShapedensError, ShapedensWarning, look_up
from shapedens.base.files import replace_file, writable
from shapedens.data.columns import UnknownColumn, find_key, folded, listed
from shapedens.data.companions import COMPANIONS
from shapedens.estimation.call import Call, as_code
from shapedens.estimation.methods import METHODS
from shapedens.fitting import fit_formula
from shapedens.report import SECTIONS, SEED
from shapedens.spec.constraints import CONSTRAINTS
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.curve_shape import NAMES
from shapedens.spec.objectives import Objective

if TYPE_CHECKING:
    from shapedens.io.table import FileContents

_COMMANDS = {"fit_shape_constrained": "fit", "fit_shape_regression": "regress", "fit_shape_centiles": "centiles"}
_READING = ("sep", "decimal", "header", "na", "encoding", "sheet")
_FITTING = ("formula", "constraint", "method", "objective", "atoms", "discrete", "transform", "bandwidth", "adjust")
_REPORTING = ("title", "author", "xlabel", "intro", "sections", "template", "level")
_FIGURES = ("quantiles", "exceedance", "shortfall", "restricted_mean", "gini")


@dataclasses.dataclass(eq=False, slots=True)
class CommandCall(Call):
    """A call that prints as the command line that makes it."""

    source: Sequence[str] = ()
    legend: ClassVar[str] = "In a terminal, in the folder of the file:"

    def text(self, **changes: Any) -> str:
        words = ["shapedens", _COMMANDS[self.function], *self.source]
        for name, value in self.given(**changes).items():
            code = value if isinstance(value, str) else as_code(value, prefix="").strip('"')
            words += ["--seed" if name == "rng" else f"--{name}", code]
        return shlex.join(words)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"shapedens: error: {message} (see {self.prog} --help)\n")


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"must be True or False; got {text!r}")
    return text.lower() == "true"


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers such as 0.5,0.99; got {text!r}") from None


def _values(text: str) -> list[float]:
    try:
        return [float(word) for word in text.strip("[]").replace(",", " ").split() if word.lower() != "none"]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be numbers such as 0,100, or none; got {text!r}") from None


def _parser() -> argparse.ArgumentParser:
    saved, reading, shared = (_Parser(add_help=False) for _ in range(3))
    saved.add_argument("saved", help="a result that --save or Python's save wrote")
    reading.add_argument("file", help="text, a spreadsheet, Parquet, Stata, SPSS or SAS; - for standard input")
    add = shared.add_argument_group("the fit").add_argument
    add("-f", "--formula", help="such as 'wind' or 'log(wind) ~ month'; not needed with one numeric column")
    add(
        "-c",
        "--constraint",
        action="append",
        help=f"{', '.join(CONSTRAINTS)}, or with options, as in 'Modes(3)' or 'Bounded(lower=0)'; "
        "repeat it to combine shapes (default: unimodal)",
    )
    add("--method", help=f"{', '.join(METHODS)} (default: the constraint's own)")
    add("--objective", help="the distance that sharpening minimises, such as RC, L1 or 'L(1.5)'")
    add("--bandwidth", type=_number_or_name, help="a number, or a rule such as SJ, nrd0 or cv")
    add("--adjust", type=float, default=1.0, help="a factor that multiplies the bandwidth")
    add("--transform", help="'log' imposes the shape on the logs, and answers in the data's units")
    add("--weights", metavar="COLUMN", help="sampling weights")
    add("--counts", metavar="COLUMN", help="how often each row occurred")
    add("--atoms", type=_values, metavar="VALUES", help="point masses, as in 0,100; or none (default: found)")
    add(
        "--discrete",
        type=_truth,
        metavar="True|False",
        help="whether it is a whole number (default: counts and scales)",
    )
    add("--movable", metavar="COLUMN", help="1 for each row that sharpening may move, 0 for the rest")
    add("--seed", type=int, help=f"for a random method, and for a report's resampling (default: {SEED})")
    add = reading.add_argument_group("the file", "Each is worked out from the file unless it is given.").add_argument
    add("--sep", help="the character between fields, or 'tab' or 'space'")
    add("--decimal", metavar="MARK", help="'.' or ','")
    add("--header", type=int, metavar="LINE", help="the line that names the columns, or 0 for none")
    add(
        "--na",
        action="append",
        metavar="TEXT",
        help="a text or number that marks a missing value, in place of NA, n/a and the like",
    )
    add("--encoding", help="such as cp1250; UTF-8 and UTF-16 need none")
    add("--sheet", help="the name of a spreadsheet's sheet")
    source = _Parser(add_help=False, parents=[reading])
    source.add_argument("--save", metavar="PATH", help="keep the result, without its rows, in a .json file")
    source.set_defaults(run=_fit)
    add = source.add_argument_group("the sampling design").add_argument
    add("--cluster", metavar="COLUMN", help="rows that share a value may depend on each other")
    add("--strata", metavar="COLUMN", help="the strata within which clusters or rows were drawn")

    parser = _Parser(prog="shapedens", description="Estimate a density, a curve or centiles under a shape constraint.")
    parser.add_argument("--version", action="version", version=f"shapedens {shapedens.__version__}")
    commands = parser.add_subparsers(required=True, metavar="{fit,report,regress,centiles,score}")
    fit = commands.add_parser("fit", parents=[source, shared], help="print the summary of a fit")
    report = commands.add_parser("report", parents=[source, shared], help="write a PDF, Word or HTML report")
    _add_report_options(report, required=True)
    fit.set_defaults(fit=_fit_density, output=None)
    report.set_defaults(fit=_fit_density)

    regress = commands.add_parser("regress", parents=[source], help="fit a curve, and print or write a report of it")
    add = regress.add_argument_group("the curve").add_argument
    add("-f", "--formula", required=True, help="such as 'response ~ dose' or 'response ~ log(dose) | drug'")
    shapes = f"{', '.join(NAMES)}, or 'Bounded(0, 100)'; repeat it to combine shapes (default: monotone)"
    add("-c", "--constraint", action="append", help=shapes)
    add("--weights", metavar="COLUMN", help="the trials behind a proportion, or precisions as in R's lm")
    regress.set_defaults(fit=_fit_curve)

    centiles = commands.add_parser("centiles", parents=[source], help="fit a centile chart, and print or report it")
    add = centiles.add_argument_group("the chart").add_argument
    add("-f", "--formula", required=True, help="such as 'height ~ age' or 'height ~ age | sex'")
    add("-c", "--constraint", default="unimodal", help="the density's shape at each place: unimodal (default) or none")
    add("--trend", action="append", help="the median's shape, as for regress (default: none)")
    add("--weights", metavar="COLUMN", help="sampling weights")
    centiles.set_defaults(fit=_fit_chart)

    score = commands.add_parser("score", parents=[saved, reading], help="give new rows their centiles and log scores")
    score.add_argument("-o", "--output", metavar="PATH", help="a name that ends in .csv (default: standard output)")
    score.set_defaults(run=_score)

    for command in regress, centiles:
        command.add_argument("--smoothing", type=float, help="a factor on the penalty that is chosen from the data")
        command.add_argument("--seed", type=int, help=f"for a report's resampling (default: {SEED})")
        _add_report_options(command, required=False)
    for command in fit, regress, centiles:
        command.add_argument("--format", choices=["text", "html", "latex"], default="text", help="of the summary")
    for command in report, centiles:
        command.add_argument("--quantiles", type=_numbers, help="those that a report leads with, such as 0.5,0.99")
    add = report.add_argument_group("more figures to lead with").add_argument
    add("--exceedance", type=_numbers, metavar="VALUES", help="the share above each")
    add("--shortfall", type=_numbers, metavar="LEVELS", help="the mean above each of these quantiles, such as 0.99")
    add("--restricted-mean", type=_numbers, metavar="VALUES", help="the mean, with values capped at each")
    add("--gini", action="store_true", help="the Gini index")
    return parser


def _add_report_options(command: argparse.ArgumentParser, required: bool) -> None:
    add = command.add_argument_group("the report").add_argument
    add("-o", "--output", required=required, metavar="PATH", help="a name that ends in .pdf, .docx or .html")
    add("--title")
    add("--author")
    add("--xlabel", help="what to call the variable, with its units")
    add("--intro", metavar="TEXT", help="your own text, to open the report; a blank line starts a paragraph")
    add(
        "--sections", type=lambda text: text.replace(",", " ").split(), help=f"answers, or any of {', '.join(SECTIONS)}"
    )
    add("--template", metavar="PATH", help="a Jinja template that extends report.html")
    add("--level", type=float, default=0.95, help="of bands and intervals (default: 0.95)")
    add("--jobs", type=int, help="processes for resampling")


def _object(argument: str, text: str, kind: type) -> Any:
    """A name, or a class of the package with literal options as in `Bounded(lower=0)`, or a list of them."""
    if "(" not in text and "[" not in text:
        return text
    classes = {name: cls for name, cls in vars(shapedens).items() if isinstance(cls, type) and issubclass(cls, kind)}

    def build(node: ast.expr) -> Any:
        match node:
            case ast.List(members):
                return [build(member) for member in members]
            case ast.Name(name):
                return name
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("sd"), name), positional, named):
                options = {str(option.arg): ast.literal_eval(option.value) for option in named}
                return look_up(argument, name, classes)(*map(ast.literal_eval, positional), **options)
        return ast.literal_eval(node)

    try:
        return build(ast.parse(text.strip(), mode="eval").body)
    except ShapedensError:
        raise
    except (SyntaxError, ValueError, TypeError) as error:
        cause = error if isinstance(error, TypeError) else "options must be plain numbers or words"
        raise ShapedensError(f"{argument} {text!r} cannot be read: {cause}.") from None


def _only_column(table: "FileContents", companions: list[str | None]) -> str:
    """The formula for a table with one numeric column, those that options name aside."""
    taken = [folded(name) for name in companions if name]
    numeric, every = ([name for name in names if folded(name) not in taken] for names in (table.numeric, table.frame))
    if len(numeric) > 1:
        raise ShapedensError(
            f"The file has {len(numeric)} numeric columns: {listed(numeric)}. "
            f"Choose with --formula {shlex.quote(numeric[0])}."
        )
    if not every:
        raise ShapedensError("The file has no column to fit, apart from those that options name.")
    return (numeric or every)[0]  # if it is not numeric, the fit says what it holds


@contextmanager
def _opened(options: argparse.Namespace, companions: list[str | None]) -> Iterator[tuple["FileContents", list[str]]]:
    """The file's table, and the words that name it in a command. What was assumed in reading it is told."""
    from shapedens.io.files import open_table

    reading = {name: getattr(options, name) for name in _READING if getattr(options, name) is not None}
    source = [Path(options.file).name]  # a report is sent to others, who need not see our folders
    for name, value in reading.items():
        source += [f"--{name}={item}" for item in (value if isinstance(value, list) else [value])]
    expected = [text for text in (options.formula, *companions) if text and options.formula]
    table = open_table(options.file, expected, **reading)
    if table.lines is not None:  # so that an error names the line
        table.frame.index = table.lines
        table.frame.index.name = "Line"
    try:
        try:
            yield table, source
        except UnknownColumn as error:
            find_key(error.name, table.names)  # raises, and offers the columns that were not read too
            raise
    except ShapedensError as error:
        raise ShapedensError(" ".join([str(error), *table.hints, *table.notes])) from None
    for note in table.notes:
        _tell("note", note)


def _fit_density(options: argparse.Namespace) -> Any:
    columns = {name: getattr(options, name) for name in COMPANIONS}
    arguments = {name: getattr(options, name) for name in _FITTING} | columns | {"rng": options.seed}
    shapes = [_object("constraint", text, Constraint) for text in options.constraint or ["unimodal"]]
    arguments["objective"] = options.objective and _object("objective", options.objective, Objective)
    arguments["constraint"] = Call(arguments).estimator(constraint=shapes).constraint
    companions = list(columns.values())
    with _opened(options, companions) as (table, source):
        if options.formula is None:
            arguments["formula"] = _only_column(table, companions)
        seed, call = SEED if options.seed is None else options.seed, CommandCall(arguments, source=source)
        return fit_formula(table.frame, call, columns, seed, None)


def _curve_shape(argument: str, texts: list[str]) -> Any:
    given = [_object(argument, text, Constraint) for text in texts]
    shapes = [shape for each in given for shape in (each if isinstance(each, list) else [each])]
    return shapes if len(shapes) > 1 else shapes[0]


def _fit_against(options: argparse.Namespace, fit: Callable[..., Any], function: str, **shapes: Any) -> Any:
    columns = {name: getattr(options, name) for name in ("weights", "cluster", "strata")}
    arguments = {"formula": options.formula, **shapes, **columns, "smoothing": options.smoothing}
    with _opened(options, list(columns.values())) as (table, source):
        return fit(table.frame, CommandCall(arguments, function=function, source=source), columns, None)


def _fit_curve(options: argparse.Namespace) -> Any:
    from shapedens.regression import regress

    shape = _curve_shape("constraint", options.constraint or ["monotone"])
    return _fit_against(options, regress, "fit_shape_regression", constraint=shape)


def _fit_chart(options: argparse.Namespace) -> Any:
    from shapedens.charting import chart

    trend = options.trend and _curve_shape("trend", options.trend)
    return _fit_against(options, chart, "fit_shape_centiles", constraint=options.constraint, trend=trend)


def _fit(options: argparse.Namespace) -> None:
    """Both destinations are checked before a long fit."""
    from shapedens.storage import document

    if options.save is not None:
        document.check_destination(options.save)
    if options.output is not None:
        from shapedens.report.writing import check_destination

        check_destination(options.output)
    result = options.fit(options)
    if options.save is not None:
        _tell("note", f"Saved {result.save(options.save)}")
    if options.output is None:
        print(getattr(result.summary(), f"as_{options.format}")(), flush=True)
        return
    choices = {name: value for name, value in vars(options).items() if name in (*_REPORTING, *_FIGURES)}
    seed = SEED if options.seed is None else options.seed
    print(f"Wrote {result.report(options.output, **choices, rng=seed, n_jobs=options.jobs)}")


def _score(options: argparse.Namespace) -> None:
    from shapedens.storage.document import read
    from shapedens.storage.scoring import score

    destination = None if options.output is None else writable(options.output, "A table of scores", (".csv",))
    if destination and destination.exists() and options.file != "-" and destination.samefile(options.file):
        raise ShapedensError(f"Cannot write {options.output!r}: it is the file that is being scored.")
    options.formula = (kept := read(options.saved)).formula
    with _opened(options, []) as (table, _):
        scores = score(kept, table.frame)
    if count := int(scores.isna().all(axis=1).sum()):
        why = "a value is missing, or the result has no such group or does not reach that far"
        _tell("note", f"{count:,} of the {len(scores):,} rows have no scores: {why}.")
    scores.index, label = (range(1, len(scores) + 1), "row") if table.lines is None else (table.lines, "line")
    text = scores.to_csv(index_label=label, lineterminator="\n")
    print(text, end="", flush=True) if destination is None else replace_file(destination, text.encode())


def _tell(kind: str, message: object) -> None:
    print(f"shapedens: {kind}: {' '.join(str(message).split())}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal cannot show
    options = _parser().parse_args(argv)
    with warnings.catch_warnings():
        warnings.simplefilter("default", ShapedensWarning)
        warnings.showwarning = lambda message, *_, **__: _tell("warning", message)
        try:
            options.run(options)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ShapedensError, OSError, MemoryError) as error:
            _tell("error", str(error) or "out of memory")
            return 1
        except KeyboardInterrupt:
            _tell("error", "interrupted")
            return 130
    return 0
