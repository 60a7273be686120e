"""A saved model's held-out results on a corpus that it did not learn from."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from evimood.datasets.overlap import is_sketch_of, overlaps, sketch
from evimood.datasets.splits import held_out_split, subject_folds
from evimood.datasets.tables import recordings_of
from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.severity.ensemble import Ensemble
from evimood.estimators.severity.model import Population, SeverityModel
from evimood.estimators.severity.outputs import network_forecast
from evimood.evaluation.abstention import by_reason
from evimood.evaluation.severity.held_out import HeldOut, density_parameters
from evimood.evaluation.severity.results import ExternalResults, Recalibration
from evimood.evaluation.severity.splits import Split
from evimood.evaluation.severity.summary import summarise_held_out
from evimood.extraction.published import Features
from evimood.inference.answers import SeverityAnswers
from evimood.settings.scales import Scale
from evimood.statistics.intervals import subjects_needed

_FOLDS = 10


class SeverityTest:
    def __init__(self, model: SeverityModel, features: Features) -> None:
        self.model, self.features, self.scale = model, features, model.ensemble.scale
        labelled = with_outcome(features, self.scale)
        if not self.scale.is_label and features.scale and features.scale.title != self.scale.title:
            raise EvimoodError(
                f"The model estimates {self.scale.title}, but {features.name} is scored in "
                f"{features.scale.title}. Choose a corpus with the same scale."
            )
        self.offered = self._unseen(labelled)
        answers = SeverityAnswers.of(model, self.offered)
        self._declined = answers.declined
        require_some_answer(answers.declined, features)
        self.visits = self.offered[pd.isna(answers.declined)]
        assert answers.inputs is not None
        self._inputs = answers.inputs

    @cached_property
    def held_out(self) -> HeldOut:
        description, ensemble, inputs = self.model.description, self.model.ensemble, self._inputs
        forecasts = {
            "evimood": ensemble.forecast(inputs),
            "evidep": network_forecast(inputs.networks[0]),
            **ensemble.baselines.forecasts(inputs.linear, self.scale),
        }
        level, threshold = description.settings.coverage, description.threshold
        held_out = HeldOut(self.scale, level, threshold, is_cross_validated=False)
        split = Split(0, 0, 0, self.visits[:0], self.visits)
        held_out.add(split, forecasts, density_parameters(inputs.networks[0]))
        return held_out

    @cached_property
    def results(self) -> ExternalResults:
        subjects, screening = self.model.ensemble.calibration.subjects, self._inputs.screening
        held_out = summarise_held_out(
            self.held_out, [self.features], subjects, self._declined, [screening]
        )
        return ExternalResults(**dict(held_out), offered_visits=len(self.offered))

    def recalibrated(self) -> tuple[SeverityModel, Recalibration]:
        model, visits = self.model, self.visits
        level = model.description.settings.coverage
        if (count := len(set(visits.groups))) < subjects_needed(level):
            raise EvimoodError(
                f"Recalibrating a {level:.0%} interval needs {subjects_needed(level)} subjects, "
                f"and the model answered for {count} of {self.features.name}. Add subjects."
            )

        def calibrated_on(chosen: np.ndarray) -> Ensemble:
            return model.ensemble.recalibrated(self._inputs[chosen], visits[chosen])

        folds = subject_folds(visits.groups, visits.y, _FOLDS, 0)
        low, high = np.empty((2, len(folds)))
        for is_held in (folds == fold for fold in np.unique(folds)):
            forecast = calibrated_on(~is_held).forecast(self._inputs[is_held])
            low[is_held], high[is_held] = forecast.interval(self.scale, level)
        changes = {
            "calibrated_on": Population.of(visits),
            "signal": self.results.signal,
            "calibration_sketch": sketch(self.features, recordings_of(self.offered.table)),
        }
        description = model.description.model_copy(update=changes)
        coverage = ((low <= visits.y) & (visits.y <= high)).mean()
        return (
            replace(model, description=description, ensemble=calibrated_on(folds >= 0)),
            Recalibration(coverage=coverage, width=(high - low).mean()),
        )

    def _unseen(self, visits: VisitDataset) -> VisitDataset:
        """Of the model's training corpus, only the held-out split can test it."""
        description, features, table = self.model.description, self.features, visits.table
        if any(
            overlaps(known, features, recordings)
            for known in (description.training_sketch, description.corpus_sketch)
            for recordings in (features.manifest.recording, recordings_of(table))
        ):
            is_held_out = table.split == held_out_split(table.split)
            rest = recordings_of(table[~is_held_out])
            if not is_held_out.any() or not is_sketch_of(
                description.training_sketch, features, rest
            ):
                raise EvimoodError(
                    f"The model was trained on subjects of {features.name}, so that cannot test "
                    "it. Choose another corpus, or read its study's report."
                )
            visits = visits[is_held_out]
        if overlaps(description.calibration_sketch, features, recordings_of(visits.table)):
            raise EvimoodError(
                f"The model's intervals were calibrated on {features.name}, so that cannot test "
                "them. Evaluate the model from before the recalibration."
            )
        return visits


def with_outcome(features: Features, scale: Scale) -> VisitDataset:
    visits = replace(VisitDataset.from_features(features), scale=scale).labelled()
    if not len(visits):
        raise EvimoodError(
            f"{features.name} has no {visits.outcome}s to test on. Use `evimood predict` for it."
        )
    return visits


def require_some_answer(declined: Collection[object], features: Features) -> None:
    counts = by_reason(declined)
    if sum(counts.values()) == len(declined):
        raise EvimoodError(
            f"The model declined all {len(declined)} visits of {features.name}, most often because "
            f"{next(iter(counts))}. It does not suit this corpus."
        )
