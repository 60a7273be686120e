"""One severity experiment's stored results, and the sentences that sum them up."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evimood.reporting.wording import counted, listed, percent, verdict, with_ci
from evimood.settings.scales import Scale

MAIN_METHODS = ("evimood", "evidep", "ridge", "median", "local-median", "gender")
FEWEST_FOR_INTERVAL = 5  # subjects; resampling fewer gives a falsely narrow one
_FEWEST_FOR_VERDICT = 20  # with fewer it is shown, but covers clearly under 95%
_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class SeverityResults:
    name: str
    summary: dict[str, Any]
    predictions: pd.DataFrame

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    @property
    def scale(self) -> Scale:
        return Scale(**self["scale"])

    @property
    def n(self) -> str:
        visits = counted(self["tested_visits"], "held-out visit")
        return f"n\u00a0=\u00a0{visits} of {counted(self['tested_subjects'], 'subject')}."

    @property
    def error(self) -> tuple[str, str]:
        """The main measure's key and title."""
        return ("brier", "Brier score") if self.scale.is_diagnosis else ("mae", "MAE")

    def methods(self, names: Any = MAIN_METHODS) -> dict[str, Any]:
        return {name: self["methods"][name] for name in names if name in self["methods"]}

    def published(self, what: str) -> dict[str, list[Any]]:
        is_paper = self.summary.get("settings", {}).get("preset") == "paper"
        is_comparable = is_paper and len(self["corpora"]) == 1
        return _PUBLISHED[what].get(self["format"], {}) if is_comparable else {}

    @property
    def protocol(self) -> str:
        settings, corpora = self["settings"], self["corpora"]
        if len(corpora) > 1:
            return f"trained on all of {corpora[0]} and tested on all of {corpora[1]}"
        if self["held_out_split"]:
            return f"tested on the corpus's own {self['held_out_split']} split"
        repeats = f", repeated {settings['repeats']} times" * (settings["repeats"] > 1)
        return f"tested by {settings['folds']}-fold cross-validation by subject{repeats}"

    @property
    def finding(self) -> str:
        own, (error, _) = self["methods"]["evimood"], self.error
        digits = 3 if self.scale.is_diagnosis else 2
        if self.scale.is_diagnosis:
            opening = (
                f"the AUROC for the diagnosis is {with_ci(own['auroc'])}, and the Brier score "
                f"{own['brier'][0]:.3f}"
            )
        else:
            opening = (
                f"the estimate is off by {own['mae'][0]:.2f} points of {self.scale.title} on "
                "average"
            )
        rivals = {
            "median": "guessing the " + ("prevalence" if self.scale.is_diagnosis else "median"),
            "local-median": "this corpus's own median",
            "ridge": "ridge regression",
            "gender": "gender alone",
        }
        gains = {
            title: own["gain_over"][m][error]
            for m, title in rivals.items()
            if m in own["gain_over"]
        }
        clauses = [
            f"**{verdict(g)} {title}**, with a gain of {with_ci(g, digits)}"
            for title, g in gains.items()
        ]
        coverage, level = own["coverage"], self["nominal_coverage"]
        held = (
            "**fell short**: they" if coverage[2] < level else "**show no clear shortfall**: they"
        )
        return (
            f"On {counted(self['tested_subjects'], 'held-out subject')}, {opening}. "
            f"The model {'. It '.join(clauses)}. Its {percent(level)} intervals {held} held "
            f"{percent(coverage[0])} of the outcomes (95% CI {percent(coverage[1])} to "
            f"{percent(coverage[2])})."
        )

    @property
    def concerns(self) -> list[str]:
        own, found = self["methods"]["evimood"], []
        if own["gain_over"]["median"][self.error[0]][1] <= 0:
            found.append("There is no clear evidence that the model has learned anything.")
        if self["tested_subjects"] < _FEWEST_FOR_VERDICT:
            found.append(
                f"With under {_FEWEST_FOR_VERDICT} held-out subjects the 95% intervals are too "
                "narrow, so do not rely on any comparison."
            )
        if self.summary.get("shares_people"):
            found.append(
                "The official split puts some people on both sides, so the figures are optimistic."
            )
        if self["calibration_subjects"] < self["subjects_needed"]:
            found.append(
                f"A {percent(self['nominal_coverage'])} interval needs {self['subjects_needed']} "
                f"training subjects and there are {self['calibration_subjects']}, so it is the "
                "whole scale."
            )
        groups = [g for g in self["subgroups"]["evimood"] if g["subjects"] >= FEWEST_FOR_INTERVAL]
        if short := [g["group"] for g in groups if g["coverage"][2] < self["nominal_coverage"]]:
            found.append(f"Intervals hold too few outcomes in these subgroups: {listed(short)}.")
        return found
