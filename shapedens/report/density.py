"""What the presenters of all densities share: the account of the fit, its accuracy and its method."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from shapedens.estimation.estimator import Estimate
from shapedens.estimation.likelihood import log_likelihood
from shapedens.estimation.smoothing import ADAPTIVE
from shapedens.inference.risk.comparison import RAW_FREQUENCIES, MiseComparison
from shapedens.inference.risk.mise import compare_mise
from shapedens.report.attempts import Attempts
from shapedens.report.blocks import Blocks, Text, notes
from shapedens.report.presenter import Contents, NotApplicable, Presenter, method_texts
from shapedens.report.tables import Finding, TextTable
from shapedens.report.wording import counted, number
from shapedens.spec.constraints import CONSTRAINTS

_GROUP_SIMULATIONS = 300  # shared among the groups
_BUDGET = 200_000  # observations fitted in those simulations
_FEWEST_SIMULATIONS = 3  # for one sample that is larger than the budget
_ORIGINS = {None: "given", "adaptive": "adaptive; at the median"}
_GROUP_HEADINGS = ("n", "Mode", "Median", "Mean", "SD", "Bandwidth", "Kappa", "Moved")


def fit_numbers(estimate: Estimate) -> dict[str, Any]:
    """The figures of a fit that do not depend on its kind. Those that do not apply are None."""
    sample, solution = estimate.sample, estimate.solution
    return {
        "nobs": sample.nobs,
        "dropped": sample.rows.origin.n_missing + sample.rows.origin.n_weightless,
        "bandwidth": estimate.bandwidth and estimate.bandwidth.value,
        "kappa": getattr(solution.constraint, "kappa", None),
        "objective_value": solution.objective_value,
    }


class DensityPresenter(Presenter[Estimate]):
    @abstractmethod
    def own_numbers(self, position: int) -> dict[str, Any]:
        """Where one fit lies, as columns of `GroupedFit.to_frame`."""

    @abstractmethod
    def own_record(self, position: int) -> dict[str, str]:
        """The same, as entries in the table of groups. "Mode" is among them."""

    @abstractmethod
    def own_findings(self) -> Iterator[Finding]: ...

    def topics(self) -> list[str]:
        """The keys in methods.toml of the inference that the report holds."""
        return []

    @property
    def imposes_shape(self) -> bool:
        return self.fits[0].estimator.constraint != CONSTRAINTS["none"]

    @property
    def is_discrete(self) -> bool:
        return self.fits[0].sample.recording.is_discrete

    @property
    def baseline(self) -> str:
        """What `Estimate.ordinary` is called, within a sentence."""
        return RAW_FREQUENCIES if self.is_discrete else "ordinary KDE"

    def is_contradicted(self) -> bool:
        """Whether the data contradict the constraint."""
        return False

    @property
    def shape(self) -> str:
        return self.fits[0].scale.qualify(self.fits[0].estimator.constraint.description)

    @property
    def contents(self) -> Contents:
        return {
            **super().contents,
            "fit": ("The fit", self.fit_section),
            "mise": ("Accuracy", self.mise_section),
        }

    def fit_section(self) -> Blocks:
        yield from self.fit_tables()
        yield from notes(self.solver_notes())

    def numbers(self) -> Iterator[dict[str, Any]]:
        """A row of numbers for each fit."""
        for j, fit in enumerate(self.fits):
            row = fit_numbers(fit) | self.own_numbers(j)
            row |= {"loglik": log_likelihood(fit.density, fit.sample), "converged": bool(fit.solution.converged)}
            yield {name: value for name, value in row.items() if value is not None}

    @cached_property
    def records(self) -> list[dict[str, str]]:
        """For each fit, all that a table of groups may show."""
        sizes = {"Bandwidth": "bandwidth", "Kappa": "kappa", "Objective": "objective_value"}
        return [
            {"n": f"{row['nobs']:,}", "Converged": "yes" if self.fits[j].solution.converged else "no"}
            | {heading: number(row[name], 3) for heading, name in sizes.items() if row[name] is not None}
            | self.own_record(j)
            for j, row in enumerate(map(fit_numbers, self.fits))
        ]

    def method_record(self) -> dict[str, str]:
        estimator = self.fits[0].estimator
        if not self.imposes_shape:
            return {}
        return {"Method": estimator.method} | ({"Objective": estimator.objective.name} if estimator.objective else {})

    def solution_record(self) -> dict[str, str]:
        """How a single fit came out."""
        [fit], record = self.fits, {}
        if fit.bandwidth is not None:
            origin = _ORIGINS.get(fit.bandwidth.rule, f"rule: {fit.bandwidth.rule}")
            origin += f", times {fit.estimator.adjust:g}" * (fit.estimator.adjust != 1)
            record[fit.scale.qualify("Bandwidth")] = f"{number(fit.bandwidth.value)} ({origin})"
        if fit.solution.objective_value is not None:
            record["Objective value"] = number(fit.solution.objective_value)
        record["Converged"] = self.records[0]["Converged"]
        for label, value in fit.solution.details.items():
            record[label] = number(value) if isinstance(value, float) else str(value)
        own, kde = (number(log_likelihood(curve, fit.sample), 6) for curve in (fit.density, fit.ordinary))
        return record | {"Log-likelihood": f"{own} ({self.baseline}: {kde})", "Mode": self.records[0]["Mode"]}

    def fit_tables(self) -> Sequence[TextTable]:
        shared = self.overview() | self.method_record()
        if self.subject.factors:
            groups = self.subject.table("The groups", self.records, _GROUP_HEADINGS)
            return TextTable("The fits", None, [*shared.items()]), groups
        return [TextTable("The fit", None, [*(shared | self.solution_record()).items()])]

    def summary_notes(self) -> Sequence[str]:
        return self.solver_notes()

    def solver_notes(self) -> list[str]:
        """What the bandwidth rule and the solver have to say."""
        return self.subject.merged(
            (*(fit.bandwidth.notes if fit.bandwidth else ()), *fit.solution.notes) for fit in self.fits
        )

    def findings(self) -> Iterator[Finding]:
        yield from self.own_findings()
        if unfinished := [j for j, fit in enumerate(self.fits) if not fit.solution.converged]:
            yield Finding(
                f"The solver stopped before it converged{self.subject.where(unfinished)}. The estimate is the best "
                f"one found: it is {self.shape}, but a closer fit may exist.",
                caution=True,
            )

    def method_paragraphs(self) -> Sequence[str]:
        texts, method, bandwidth = method_texts(), self.fits[0].estimator.method, self.fits[0].bandwidth
        family = next(entry for entry in texts["family"] if method in entry["methods"])
        estimation = [family["text"], family["methods"][method]]
        if not self.imposes_shape and bandwidth is not None:
            estimation = [texts["no-shape"]]
        elif bandwidth is not None and bandwidth.rule == ADAPTIVE:
            estimation = [family["adaptive"]]
        if bandwidth is not None:
            estimation.append(texts["bandwidth"].get(bandwidth.rule or "given", texts["bandwidth"]["other"]))
        topics = filter(None, [self.fits[0].scale.name, *self.topics()])
        paragraphs = filter(None, [" ".join(estimation), " ".join(texts["topic"][topic] for topic in topics)])
        return [text.format(shape=self.shape, rule=bandwidth and bandwidth.rule) for text in paragraphs]

    @cached_property
    def risks(self) -> Attempts[MiseComparison]:
        n_sim, shown = None, self.subject.shown
        if self.subject.several:
            affordable = _BUDGET // sum(fit.sample.nobs for fit in shown.values())
            n_sim = max(min(_GROUP_SIMULATIONS // len(shown) + 5, affordable, 200), 6)
        elif self.subject.nobs > _BUDGET:
            n_sim = _FEWEST_SIMULATIONS
        return Attempts("MISE", lambda fit: compare_mise(fit, n_sim=n_sim, **self.settings.resampling), shown)

    def mise_section(self) -> Blocks:
        if all(fit.sample.continuous is None for fit in self.fits):
            raise NotApplicable("Point masses have no density.")
        if not (risks := list(self.risks.values())):
            raise self.risks.errors[0]
        yield Text(
            "The mean integrated squared error (MISE) is the squared distance between an estimate and the true "
            f"{'probabilities' if self.is_discrete else 'density'}, averaged over samples; lower is better. "
            f"{self._verdict_on_accuracy(risks)}"
        )
        [(page, which)] = self.subject.pages()
        records = [_risk_record(self.risks[j]) if j in self.risks else {} for j in page]
        yield self.subject.table(
            f"MISE over {risks[0].n_sim:,} samples drawn from the estimate{which}. The ratio and the "
            "difference set the estimate against no shape imposed, with standard errors in brackets",
            records,
        )
        yield from self.failures("comparison", self.risks)

    def _verdict_on_accuracy(self, risks: Sequence[MiseComparison]) -> str:
        """Simulations from the estimate assume its shape. No gain is claimed from them where the data disagree."""
        losses = sum((risk.cv_difference or 0) > 2 * (risk.cv_se or np.inf) for risk in risks)
        if losses or self.is_contradicted():
            evidence = "The data contradict the shape"
            if losses:
                evidence = "Cross-validation on the data shows a loss from imposing the shape"
                evidence += f" in {counted(losses, 'group')} of {len(risks)}" * self.subject.several
            return f"{evidence}. The simulated figures below assume that shape, so they are no evidence of a gain."
        if self.is_discrete:
            ratio = np.exp(np.mean([np.log(risk.constrained / risk.best_kde) for risk in risks]))
            return (
                f"In simulations from the estimate{', on average over the groups' * self.subject.several}, it has "
                f"{ratio:.2f} times the MISE of the raw frequencies. Such simulations favour the estimate."
            )
        ratios = np.array([(risk.unsharpened / risk.best_kde, risk.ratio) for risk in risks])
        kernels, shape = np.exp(np.log(ratios).mean(axis=0))
        effect = "hardly changes that" if f"{shape:.2f}" == "1.00" else f"multiplies that by {shape:.2f}"
        effect = f", and imposing the shape {effect}" * self.imposes_shape
        return (
            f"In simulations from the estimate{', on average over the groups' * self.subject.several}, the smoother "
            f"with no shape imposed has {kernels:.2f} times the MISE of the best ordinary KDE{effect}. "
            "Such simulations favour the estimate that they are drawn from."
        )


def _risk_record(risk: MiseComparison) -> dict[str, str]:
    record = {
        "Raw frequencies" if risk.best_rule == RAW_FREQUENCIES else "Best ordinary KDE": number(risk.best_kde, 3),
        "No shape imposed": number(risk.unsharpened, 3),
        "Estimate": number(risk.constrained, 3),
        "Ratio": f"{risk.ratio:.3f} ({risk.ratio_se:.3f})",
    }
    if risk.best_rule == RAW_FREQUENCIES and risk.unsharpened == risk.best_kde:
        del record["No shape imposed"]
    if risk.cv_difference is not None:
        difference = f"{number(risk.cv_difference, 2)} ({number(risk.cv_se or 0, 2)})"
        record["Cross-validated difference"] = difference if risk.cv_difference else "0"
    return record
