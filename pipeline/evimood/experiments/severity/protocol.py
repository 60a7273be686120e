"""The severity experiment on one corpus: who is held out, what is fitted, what is predicted."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from evimood.experiments.eligibility import held_out_split, too_few_scores
from evimood.experiments.severity.cohort import build_cohort
from evimood.experiments.severity.estimates import (
    Estimates,
    averaged_over_segments,
    blend,
    ensemble,
)
from evimood.experiments.severity.fits import Fit, FitPlanner, Tuning
from evimood.experiments.severity.model import SeverityModel
from evimood.experiments.severity.ridge import fit_ridge
from evimood.experiments.splits import subject_folds
from evimood.experiments.visits import NotRunError, members, usable_visits
from evimood.extractors.appearance.choosing import Backbone
from evimood.extractors.datasets import Features
from evimood.runtime.store import Store
from evimood.settings.severity import SeveritySettings
from evimood.statistics.intervals import conformal_radius


@dataclass(frozen=True)
class Round:
    """One division into training and held-out visits. Nothing is fitted on the held-out ones."""

    seed: int
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    inner_folds: np.ndarray  # for each training visit
    fits: list[Fit]  # for each inner fold


class SeverityExperiment:
    """Make it, run its `fits`, then ask for its `results`."""

    def __init__(
        self,
        features: Features,
        settings: SeveritySettings,
        store: Store,
        scratch: Path,
        backbone: Backbone | None = None,
    ) -> None:
        """With a `backbone`, each network fine-tunes it. Run the `tunings` before the fits."""
        self.features, self.settings = features, settings
        kinds = [kind for kind in features.kinds if kind in settings.modalities]
        self.visits, self.left_out = usable_visits(features, "score", kinds)
        self.held_out = held_out_split(self.visits.split)
        obstacle = too_few_scores(members(self.visits, "score"), settings)
        if obstacle or features.scale is None:
            raise NotRunError(f"after extraction, {features.name} {obstacle}")
        self.scale = features.scale
        self._subjects = self.visits.subject.to_numpy(str)
        self.cohort, self._summaries = build_cohort(
            features,
            self.visits,
            kinds,
            settings.segments.steps_per_second,
            scratch / features.name,
        )
        self._planner = FitPlanner(store, self.cohort, settings, backbone)
        divisions = [(seed, *own) for seed in settings.seeds for own in self._divisions()]
        if not self.held_out:  # the saved model, which comes first, learns from everyone
            divisions.insert(0, (settings.seeds[0], 0, 0, np.zeros(len(self.visits), bool)))
        self._rounds = [self._round(*own, is_saved=n == 0) for n, own in enumerate(divisions)]

    @property
    def tunings(self) -> list[Tuning]:
        return [fit.tuning for fit in self.fits if fit.tuning]

    @property
    def fits(self) -> list[Fit]:
        return [fit for own in self._rounds for fit in own.fits]

    def results(self) -> tuple[pd.DataFrame, SeverityModel]:
        """The held-out predictions of every method, and the model to save."""
        tables, model = self._finish(self._rounds[0])
        tables += [table for own in self._rounds[1:] for table in self._finish(own)[0]]
        return pd.concat(filter(len, tables), ignore_index=True), model

    def _divisions(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """The repeat, the fold, and which visits are held out."""
        if self.held_out:
            yield 0, 0, (self.visits.split == self.held_out).to_numpy(bool)
            return
        for repeat in range(self.settings.repeats):
            folds = subject_folds(self._subjects, self.cohort.scores, self.settings.folds, repeat)
            yield from ((repeat, fold, folds == fold) for fold in range(self.settings.folds))

    def _round(
        self, seed: int, repeat: int, fold: int, is_held_out: np.ndarray, is_saved: bool
    ) -> Round:
        train, test = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        count = self.settings.inner_folds
        inner = subject_folds(self._subjects[train], self.cohort.scores[train], count, seed)
        fits = [
            self._planner.fit(
                (train[inner != n], train[inner == n], test), seed * count + n, is_saved
            )
            for n in range(count)
        ]
        return Round(seed, repeat, fold, train, test, inner, fits)

    def _finish(self, own: Round) -> tuple[list[pd.DataFrame], SeverityModel]:
        coverage, scores = self.settings.coverage, self.cohort.scores[own.train]

        def radius(out_of_fold: np.ndarray | float) -> float:
            errors = np.clip(out_of_fold, self.scale.low, self.scale.high) - scores
            return conformal_radius(errors, self._subjects[own.train], coverage)

        networks, on_test, networks_out_of_fold = [], [], np.empty(len(scores))
        for number, fit in enumerate(own.fits):
            networks.append(
                load_file(fit.entry) | (fit.tuning.read("encoder.") if fit.tuning else {})
            )
            validation, test = np.split(networks[-1].pop("evidence"), [len(fit.validation)])
            estimates = averaged_over_segments(validation, coverage).estimate
            networks_out_of_fold[own.inner_folds == number] = estimates
            on_test.append(averaged_over_segments(test, coverage))

        training_rows = {kind: rows[own.train] for kind, rows in self._summaries.items()}
        ridge, ridge_out_of_fold = fit_ridge(training_rows, scores, own.inner_folds)
        linear = ridge.predict(np.hstack([rows[own.test] for rows in self._summaries.values()]))
        median = float(np.median(scores))
        blended_radius = radius(blend(networks_out_of_fold, ridge_out_of_fold))
        methods = {
            "evimood": ensemble(on_test, linear, blended_radius),
            "evidep": on_test[0],
            "ridge": Estimates(linear, radius(ridge_out_of_fold)),
            "median": Estimates(np.full(len(own.test), median), radius(median)),
        }
        tables = [self._table(method, own, estimates) for method, estimates in methods.items()]
        return tables, SeverityModel(self._about(own), networks, ridge, blended_radius)

    def _table(self, method: str, own: Round, estimates: Estimates) -> pd.DataFrame:
        visits = self.visits.iloc[own.test]
        where = {"method": method, "seed": own.seed, "repeat": own.repeat, "fold": own.fold}
        who = {name: visits[name].to_numpy() for name in ("subject", "visit", "score")}
        return pd.DataFrame({**where, **who, **estimates.columns(self.scale)})

    def _about(self, own: Round) -> dict[str, object]:
        return {
            "method": "evimood",
            "corpus": self.features.name,
            "synthetic": bool(self.features.manifest.synthetic.any()),
            "training_subjects": len(set(self._subjects[own.train])),
            "scale": asdict(self.scale),
            "settings": self.settings.model_dump(exclude={"corpora"}),
            "recipes": {kind: self.features.recipe(kind) for kind in self.cohort.widths},
            "summary_widths": {kind: rows.shape[1] for kind, rows in self._summaries.items()},
        }
