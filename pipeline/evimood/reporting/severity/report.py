"""One severity experiment's results, as its tables and figures need them."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from evimood.evaluation.severity.results import HeldOutResults, MethodResults, SeverityResults
from evimood.reporting.wording import BLEND, counted
from evimood.settings.scales import Scale

FEWEST_FOR_INTERVAL = 5  # subjects; resampling fewer gives a falsely narrow one
_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8"))


def shown(method: str) -> str:
    return BLEND if method == "evimood" else method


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
        return "brier" if self.scale.is_label else "mae"

    @property
    def metric_title(self) -> str:
        return "Brier score" if self.scale.is_label else "MAE"

    @property
    def digits(self) -> int:
        return 3 if self.scale.is_label else 2

    @property
    def user_methods(self) -> list[str]:
        return []

    @property
    def models(self) -> list[str]:
        """The main methods that learn from the features."""
        return ["evimood", "evidep", *self.user_methods, "ridge"]

    @property
    def baselines(self) -> list[str]:
        """Those that the default method was tested against, but for ridge."""
        gains = self.results.methods["evimood"].gain_over
        return [name for name in gains if gains[name].verdict and name not in self.models]

    @property
    def main_methods(self) -> list[str]:
        return [*self.models, *self.baselines]

    @property
    def has_gender(self) -> bool:
        return any(group.by == "gender" for group in self.results.subgroups["evimood"])

    @property
    def outcome(self) -> str:
        return "label" if self.scale.is_label else "score"

    def methods(self, names: Iterable[str]) -> dict[str, MethodResults]:
        """Those of them that were run."""
        return {name: self.results.methods[name] for name in names if name in self.results.methods}

    def published(self, table: str) -> dict[str, list[float]]:
        """The paper's figures, by method, where the protocol was the paper's."""
        return {}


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
