"""One severity experiment's results, and the sentences that sum them up."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from evimood.evaluation.severity.results import HeldOutResults, MethodResults, SeverityResults
from evimood.reporting.wording import counted, listed, percent, verdict, with_ci
from evimood.settings.scales import Scale
from evimood.settings.severity import BASELINES

FEWEST_FOR_INTERVAL = 5  # subjects; resampling fewer gives a falsely narrow one
_FEWEST_FOR_VERDICT = 20  # with fewer it is shown, but covers clearly under 95%
_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class HeldOutReport:
    """What a study's page and the page of `evimood evaluate` have in common."""

    name: str
    results: HeldOutResults
    predictions: pd.DataFrame

    @property
    def scale(self) -> Scale:
        return self.results.scale

    @property
    def sample_size(self) -> str:
        visits = counted(self.results.tested_visits, "held-out visit")
        return f"n\u00a0=\u00a0{visits} of {counted(self.results.tested_subjects, 'subject')}."

    @property
    def metric(self) -> str:
        """The main one."""
        return "brier" if self.scale.is_diagnosis else "mae"

    @property
    def metric_title(self) -> str:
        return "Brier score" if self.scale.is_diagnosis else "MAE"

    @property
    def digits(self) -> int:
        return 3 if self.scale.is_diagnosis else 2

    @property
    def user_methods(self) -> list[str]:
        return []

    @property
    def models(self) -> list[str]:
        """The main methods that learn from the features."""
        return ["evimood", "evidep", *self.user_methods, "ridge"]

    @property
    def main_methods(self) -> list[str]:
        return list(self.methods([*self.models, *BASELINES]))

    def methods(self, names: Iterable[str]) -> dict[str, MethodResults]:
        """Those of them that were run."""
        return {name: self.results.methods[name] for name in names if name in self.results.methods}

    def published(self, table: str) -> dict[str, list[float]]:
        """The paper's figures, by method, where the protocol was the paper's."""
        return {}

    @property
    def finding(self) -> str:
        ours, level = self.results.methods["evimood"], self.results.nominal_coverage
        if self.scale.is_diagnosis:
            opening = (
                f"the AUROC for the diagnosis is {with_ci(ours.auroc)}, and the Brier score "
                f"{ours.figure('brier').value:.3f}"
            )
        else:
            opening = (
                f"the estimate is off by {ours.mae.value:.2f} points of {self.scale.title} on "
                "average"
            )
        baselines = {
            "median": "guessing the " + ("prevalence" if self.scale.is_diagnosis else "median"),
            "local-median": "this corpus's own median",
            "ridge": "ridge regression",
            "gender": "gender alone",
        }
        coverage = ours.figure("coverage")
        held = "**fell short**" if coverage.high < level else "**show no clear shortfall**"
        return (
            f"On {counted(self.results.tested_subjects, 'held-out subject')}, {opening}. "
            f"The model {self._comparisons(ours, baselines)}. Its {percent(level)} intervals "
            f"{held}: they held {percent(coverage.value)} of the outcomes (95% CI "
            f"{percent(coverage.low)} to {percent(coverage.high)})."
        )

    @property
    def user_findings(self) -> list[str]:
        references = {"median": "the median", "ridge": "ridge regression", "evimood": "evimood"}
        return [
            f"Your method **{name}** gives the {self.metric_title} "
            f"{with_ci(method.figure(self.metric), self.digits)}. It "
            f"{self._comparisons(method, references)}."
            for name, method in self.methods(self.user_methods).items()
        ]

    @property
    def concerns(self) -> list[str]:
        results, concerns = self.results, []
        gain = results.methods["evimood"].gain("median", self.metric)
        if gain is None or gain.low <= 0:
            concerns.append("There is no clear evidence that the model has learned anything.")
        if results.tested_subjects < _FEWEST_FOR_VERDICT:
            concerns.append(
                f"With under {_FEWEST_FOR_VERDICT} held-out subjects the 95% intervals are too "
                "narrow, so do not rely on any comparison."
            )
        if results.calibration_subjects < results.subjects_needed:
            concerns.append(
                f"A {percent(results.nominal_coverage)} interval needs {results.subjects_needed} "
                f"training subjects and there are {results.calibration_subjects}, so it is the "
                "whole scale."
            )
        groups = [g for g in results.subgroups["evimood"] if g.subjects >= FEWEST_FOR_INTERVAL]
        if short := [g.group for g in groups if g.coverage.high < results.nominal_coverage]:
            concerns.append(f"Intervals hold too few outcomes in these subgroups: {listed(short)}.")
        return concerns

    def _comparisons(self, method: MethodResults, titles: dict[str, str]) -> str:
        return ". It ".join(
            f"**{verdict(gain)} {title}**, with a gain of {with_ci(gain, self.digits)}"
            for reference, title in titles.items()
            if (gain := method.gain(reference, self.metric))
        )


@dataclass(frozen=True)
class SeverityReport(HeldOutReport):
    """Of a study's experiment."""

    results: SeverityResults

    @property
    def user_methods(self) -> list[str]:
        return list(self.results.settings.methods)

    def published(self, table: str) -> dict[str, list[float]]:
        is_comparable = self.results.settings.preset == "paper" and len(self.results.corpora) == 1
        return _PUBLISHED[table].get(self.results.format, {}) if is_comparable else {}

    @property
    def protocol(self) -> str:
        settings, corpora = self.results.settings, self.results.corpora
        if len(corpora) > 1:
            return f"trained on all of {corpora[0]} and tested on all of {corpora[1]}"
        if self.results.held_out_split:
            return f"tested on the corpus's own {self.results.held_out_split} split"
        repeats = f", repeated {settings.repeats} times" * (settings.repeats > 1)
        return f"tested by {settings.folds}-fold cross-validation by subject{repeats}"

    @property
    def concerns(self) -> list[str]:
        leak = "The official split puts some people on both sides, so the figures are optimistic."
        return super().concerns + [leak] * self.results.shares_people
