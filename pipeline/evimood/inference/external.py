"""A saved model's held-out results on a corpus that it did not learn from."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evimood.errors import EvimoodError
from evimood.evaluation.eligibility import held_out_split
from evimood.evaluation.overlap import is_sketch_of, overlaps, sketch
from evimood.evaluation.sequential.model import SequentialModel
from evimood.evaluation.sequential.summary import classification_draws
from evimood.evaluation.severity.held_out import HeldOut, details
from evimood.evaluation.severity.model import SeverityModel
from evimood.evaluation.severity.readings import own_forecast
from evimood.evaluation.severity.scored import population
from evimood.evaluation.severity.summary import summarise_held_out
from evimood.evaluation.splits import subject_folds
from evimood.evaluation.visits import all_visits, recordings_of
from evimood.extraction.published import Features
from evimood.inference.answers import SeverityAnswers, sequential_answers, subset
from evimood.statistics.bootstrap import with_intervals
from evimood.statistics.calibration import Calibration
from evimood.statistics.intervals import subjects_needed

_FOLDS = 10


class SeverityTest:
    def __init__(self, model: SeverityModel, features: Features) -> None:
        self.model, self.features, self.scale = model, features, model.ensemble.scale
        outcome = "label" if self.scale.is_diagnosis else "score"
        visits = _with_outcome(features, outcome)
        if outcome == "score" and features.scale and features.scale.title != self.scale.title:
            raise EvimoodError(
                f"The model estimates {self.scale.title}, but {features.name} is scored in "
                f"{features.scale.title}. Choose a corpus with the same scale."
            )
        self.offered = self._unseen(visits.assign(score=visits[outcome].astype(float)))
        self.answers = SeverityAnswers.of(model, features, self.offered)
        self.declined = _reasons(self.answers.declined, features)
        self.visits = self.offered[pd.isna(self.answers.declined)].assign(seed=0, repeat=0, fold=0)
        assert self.answers.inputs is not None
        self._inputs = self.answers.inputs
        self._scores, self._subjects = (
            self.visits.score.to_numpy(),
            self.visits.subject.to_numpy(str),
        )

    @cached_property
    def held_out(self) -> HeldOut:
        networks = self.answers.networks
        forecasts = self.model.ensemble.forecasts(networks, self._inputs)
        forecasts["evidep"] = own_forecast(networks[0])
        # The received median is a weak rival at a new site, so the model also meets the site's own.
        # Leaving each subject out would push a median away from them, and flatter the model.
        middle = np.mean if self.scale.is_diagnosis else np.median
        local = np.full(len(self._scores), middle(self._scores))
        calibration = Calibration.of(local, self._scores, self._subjects, self.scale)
        forecasts["local-median"] = calibration.forecast(local, self.scale)
        found = HeldOut(self.scale, self.model.settings.coverage, self.model.about["threshold"])
        found.add(self.visits, forecasts, details(networks, networks[0]))
        return found

    def summary(self) -> dict[str, Any]:
        return summarise_held_out(self.held_out) | {
            "corpora": [self.features.name],
            "calibration_subjects": self.model.ensemble.calibrations["evimood"].subjects,
            "offered_visits": len(self.offered),
            "declined": self.declined,
        }

    def recalibrated(self) -> tuple[SeverityModel, dict[str, float]]:
        """The new model, and its intervals' coverage and width by cross-validation."""
        model, level, networks = self.model, self.model.settings.coverage, self.answers.networks
        if (count := len(set(self._subjects))) < subjects_needed(level):
            raise EvimoodError(
                f"Recalibrating a {level:.0%} interval needs {subjects_needed(level)} subjects, "
                f"and the model answered for {count} of {self.features.name}. Add subjects."
            )

        def on(visits: np.ndarray) -> Any:
            known = subset(networks, visits), self._inputs[visits]
            return model.ensemble.recalibrated(*known, self._scores[visits], self._subjects[visits])

        folds = subject_folds(self._subjects, self._scores, _FOLDS, 0)
        low, high = np.empty((2, len(folds)))
        for held in (folds == fold for fold in np.unique(folds)):
            forecast = on(~held).forecasts(subset(networks, held), self._inputs[held])["evimood"]
            low[held], high[held] = forecast.interval(self.scale, level)
        about = model.about | {
            "calibrated_on": population(self.features, self.visits),
            "calibration_sketch": sketch(self.features, recordings_of(self.offered)),
        }
        coverage = float(((low <= self._scores) & (self._scores <= high)).mean())
        figures = {"coverage": coverage, "width": float((high - low).mean())}
        return replace(model, about=about, ensemble=on(folds >= 0)), figures

    def _unseen(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Of the model's own corpus, only the held-out split can test it."""
        about, features = self.model.about, self.features
        known = (about["training_sketch"], about["corpus_sketch"])
        if any(
            overlaps(own, features, r)
            for own in known
            for r in (features.manifest.recording, recordings_of(visits))
        ):
            is_held_out = visits.split == held_out_split(visits.split)
            rest = recordings_of(visits[~is_held_out])
            if not is_held_out.any() or not is_sketch_of(about["training_sketch"], features, rest):
                raise EvimoodError(
                    f"The model was trained on subjects of {features.name}, so that cannot test "
                    "it. Choose another corpus, or read its study's report."
                )
            visits = visits[is_held_out].reset_index(drop=True)
        if overlaps(about.get("calibration_sketch", {}), features, recordings_of(visits)):
            raise EvimoodError(
                f"The model's intervals were calibrated on {features.name}, so that cannot test "
                "them. Evaluate the model from before the recalibration."
            )
        return visits


def sequential_test(
    model: SequentialModel, features: Features
) -> tuple[dict[str, Any], pd.DataFrame]:
    visits = _with_outcome(features, "label")
    if name := model.learned_as(features):
        raise EvimoodError(
            f"The model has learned {features.name}, as '{name}', so that cannot test it. "
            "Choose another corpus, or read its study's report."
        )
    rows = visits.join(sequential_answers(model, features, visits)).astype({"label": int})
    declined, answered = _reasons(rows.declined, features), rows[rows.declined.isna()]

    def figures(own: pd.DataFrame) -> dict[str, Any]:
        return {"visits": len(own), **with_intervals(classification_draws(own))}

    genders = {f"{gender} subjects": figures(own) for gender, own in answered.groupby("gender")}
    chance = figures(answered.assign(probability=0.5, uncertainty=np.nan))
    groups = {"everyone": figures(answered), **genders, "everyone, by chance": chance}
    summary = {"offered_visits": len(visits), "declined": declined, "groups": groups}
    return summary, rows[["subject", "visit", "label", "probability", "uncertainty", "declined"]]


def _with_outcome(features: Features, outcome: str) -> pd.DataFrame:
    visits = all_visits(features).dropna(subset=outcome).reset_index(drop=True)
    if not len(visits):
        raise EvimoodError(
            f"{features.name} has no {outcome}s to test on. Use `evimood predict` for it."
        )
    return visits


def _reasons(declined: Iterable[Any], features: Features) -> dict[str, int]:
    reasons = list(declined)
    counts = Counter(
        re.sub(r" \([^)]* needed\)", "", own) for own in reasons if isinstance(own, str)
    )
    if counts.total() == len(reasons):
        raise EvimoodError(
            f"The model declined all {len(reasons)} visits of {features.name}, most often because "
            f"{counts.most_common(1)[0][0]}. It does not suit this corpus."
        )
    return dict(counts.most_common())
