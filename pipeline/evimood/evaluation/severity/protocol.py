"""The severity experiment: who is held out, what is fitted, what is predicted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from evimood.evaluation.eligibility import held_out_split, too_few_scores
from evimood.evaluation.jobs import Job
from evimood.evaluation.model_files import read_part
from evimood.evaluation.overlap import sketch
from evimood.evaluation.severity.cohort import build_cohort
from evimood.evaluation.severity.ensemble import Ensemble, Inputs, Outline, fit_ensemble, outline
from evimood.evaluation.severity.fits import Fit, FitPlanner, Parts, steps_left
from evimood.evaluation.severity.held_out import HeldOut, details
from evimood.evaluation.severity.model import SeverityModel
from evimood.evaluation.severity.readings import own_forecast
from evimood.evaluation.severity.rivals import variant_forecast
from evimood.evaluation.severity.scored import Scored, detection_threshold, population
from evimood.evaluation.severity.variants import DETERMINISTIC, variants
from evimood.evaluation.splits import subject_folds
from evimood.evaluation.summaries import (
    is_present,
    summary_widths,
)
from evimood.evaluation.timelines import Timeline, visit_timeline
from evimood.evaluation.visits import NotRunError, amounts, members, recordings_of
from evimood.extraction.published import Features
from evimood.extractors.appearance.choosing import Backbone
from evimood.extractors.recipes import require_same_recipes
from evimood.runtime.progress import progress_bar
from evimood.runtime.store import Store
from evimood.settings.base import KINDS, Kind
from evimood.settings.presets import for_corpus
from evimood.settings.severity import SeveritySettings
from evimood.statistics.calibration import Forecast


@dataclass(frozen=True)
class Round:
    """One division into training and held-out visits. Nothing is fitted on the held-out ones."""

    place: dict[str, int]  # seed, repeat and fold
    train: np.ndarray
    test: np.ndarray
    inner_folds: np.ndarray  # for each training visit
    members: list[Fit]  # for each inner fold
    variants: dict[str, Fit]  # by method, from `evidep` on


class SeverityExperiment:
    """Make it, run its `phases` in order, then ask for `held_out` and `model`."""

    def __init__(
        self,
        corpora: Sequence[Features],
        settings: SeveritySettings,
        store: Store,
        scratch: Path,
        backbone: Backbone | None = None,
    ) -> None:
        """Of two corpora, all the first is trained on and all the second tested on.

        With a `backbone`, each network fine-tunes it.
        """
        first, last = corpora[0], corpora[-1]
        self.settings = settings = for_corpus(settings, first.about["format"], first.kinds)
        wanted = {kind: first.recipes[kind] for kind in settings.chosen_kinds(first.kinds)}
        kinds = require_same_recipes(wanted, last.recipes)
        as_diagnosis = any(own.manifest.score.isna().all() for own in corpora)
        self.sources = [Scored.of(own, kinds, as_diagnosis) for own in corpora]
        self.scale = self.sources[-1].scale
        self.visits = self._gathered()
        self.held_out_split = held_out_split(self.visits.split)
        obstacle = too_few_scores(members(self.visits, "score"), settings)
        if obstacle or not len(self.sources[-1].visits):
            raise NotRunError(f"after extraction, {last.name} {obstacle or 'has no visit to test'}")
        self._subjects = self.visits.subject.to_numpy(str)
        outlines: list[Outline] = []
        timelines = self._timelines(kinds, outlines)
        self.cohort = build_cohort(timelines, self.visits.score.to_numpy(), self._subjects, scratch)
        widths = summary_widths([summary for summary, _ in outlines])
        in_order = {kind: widths[kind] for kind in KINDS if kind in widths}
        self._inputs = Inputs.from_visits(outlines, in_order, self.visits.gender)
        self._planner = FitPlanner(store, self.cohort, backbone)
        divisions = [(seed, *own) for seed in settings.seeds for own in self._divisions()]
        if not self.held_out_split:  # the saved model, which comes first, learns from everyone
            divisions.insert(0, (settings.seeds[0], 0, 0, np.zeros(len(self.visits), bool)))
        self.rounds = [self._round(*own, is_saved=n == 0) for n, own in enumerate(divisions)]

    @property
    def fits(self) -> list[Fit]:
        return [fit for own in self.rounds for fit in (*own.members, *own.variants.values())]

    @property
    def phases(self) -> dict[str, list[Job]]:
        thinned = [
            fit
            for own in self.rounds
            if self.settings.missing_rates and own.variants
            for fit in (*own.members, own.variants["evidep"], own.variants[DETERMINISTIC])
        ]
        return {
            "Fine-tuning ResNet-50": [fit.tuning.job for fit in self.fits if fit.tuning],
            "Training EviDep": [fit.job for fit in self.fits],
            "Removing input": [fit.thinning for fit in thinned],
        }

    @cached_property
    def ensembles(self) -> list[Ensemble]:
        """For each round."""
        return [self._ensemble(own) for own in self.rounds]

    @cached_property
    def held_out(self) -> HeldOut:
        found = self._empty_results()
        for own, ensemble in self._tested_rounds():
            networks = [fit.read("test") for fit in own.members]
            forecasts = ensemble.forecasts(networks, self._inputs_of(own, own.test))
            forecasts |= {m: self._variant(m, fit) for m, fit in own.variants.items()}
            extras = details(networks, own.variants["evidep"].read("test"))
            found.add(self.visits.iloc[own.test].assign(**own.place), forecasts, extras)
        return found

    def with_input_removed(self, rate: float) -> HeldOut:
        found = self._empty_results()
        for own, ensemble in self._tested_rounds():
            networks = [read_part(f.thinning.entry, f"readings-{rate}") for f in own.members]
            whole = self._inputs_of(own, own.test)
            thinned = read_part(own.members[0].thinning.entry, f"summaries-{rate}")
            summaries = {kind: thinned.get(kind, rows) for kind, rows in whole.summaries.items()}
            steps = steps_left(whole.steps, rate)
            forecasts = ensemble.forecasts(networks, Inputs(summaries, steps, whole.genders))
            for method in ("evidep", DETERMINISTIC):
                readings = read_part(own.variants[method].thinning.entry, f"readings-{rate}")
                forecasts[method] = own_forecast(readings)
            found.add(self.visits.iloc[own.test].assign(**own.place), forecasts, {})
        return found

    @property
    def model(self) -> SeverityModel:
        own, features = self.rounds[0], self.sources[0].features
        trained_on = self.visits.iloc[own.train]
        summaries = self._inputs_of(own, own.train).summaries
        about = {
            "method": "evimood",
            "trained_on": population(features, trained_on),
            "calibrated_on": population(features, trained_on),
            "threshold": self._empty_results().threshold,
            "settings": self.settings.model_dump(
                include={"coverage", "inner_folds", "segments", "network", "training"}
            ),
            "recipes": {kind: features.recipes[kind] for kind in summaries},
            "transcription": features.transcript_recipe,
            "summary_widths": {kind: rows.shape[1] for kind, rows in summaries.items()},
            "short_amounts": amounts(features, trained_on).quantile(0.05).dropna().to_dict(),
            "training_sketch": sketch(features, recordings_of(trained_on)),
            "corpus_sketch": sketch(features, features.manifest.recording),
        }
        networks = [
            fit.read("network") | (read_part(fit.tuning.entry, "weights") if fit.tuning else {})
            for fit in own.members
        ]
        return SeverityModel(about, networks, self.ensembles[0])

    def _gathered(self) -> pd.DataFrame:
        if len(self.sources) == 1:
            return self.sources[0].visits
        sides = zip(self.sources, ("train", "test"), strict=True)
        return pd.concat([own.visits.assign(split=side) for own, side in sides], ignore_index=True)

    def _timelines(self, kinds: list[Kind], outlines: list[Outline]) -> Iterator[Timeline]:
        rate = self.settings.segments.steps_per_second
        with progress_bar(f"Pooling {self.sources[-1].features.name}", len(self.visits)) as bar:
            for source in self.sources:
                for recordings in source.visits.recordings:
                    own = visit_timeline(source.features, recordings, kinds, rate)
                    outlines.append(outline(own))
                    yield own
                    bar.update()

    def _divisions(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """The repeat, the fold, and which visits are held out."""
        if self.held_out_split:
            yield 0, 0, (self.visits.split == self.held_out_split).to_numpy(bool)
            return
        for repeat in range(self.settings.repeats):
            folds = subject_folds(self._subjects, self.cohort.scores, self.settings.folds, repeat)
            yield from ((repeat, fold, folds == fold) for fold in range(self.settings.folds))

    def _round(
        self, seed: int, repeat: int, fold: int, is_held_out: np.ndarray, is_saved: bool
    ) -> Round:
        train, test = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        count, plan = self.settings.inner_folds, self._planner.fit
        inner = subject_folds(self._subjects[train], self.cohort.scores[train], count, seed)
        parts: list[Parts] = [(train[inner != n], train[inner == n], test) for n in range(count)]
        fits = [plan(own, self.settings, seed * count + n, is_saved) for n, own in enumerate(parts)]
        # Where a corpus has a development split as well, the paper's model validates on it.
        is_dev = (self.visits.split.iloc[train] == "dev").to_numpy(bool)
        single = (train[~is_dev], train[is_dev], test) if 0 < is_dev.mean() < 1 else parts[0]
        chosen = variants(self.settings) if len(test) else {}
        others = {m: plan(single, own, seed * count, is_saved) for m, own in chosen.items()}
        return Round(
            {"seed": seed, "repeat": repeat, "fold": fold}, train, test, inner, fits, others
        )

    def _tested_rounds(self) -> Iterator[tuple[Round, Ensemble]]:
        return (
            (own, e) for own, e in zip(self.rounds, self.ensembles, strict=True) if len(own.test)
        )

    def _empty_results(self) -> HeldOut:
        threshold = detection_threshold(self.scale, self.visits.score.iloc[self.rounds[0].train])
        return HeldOut(self.scale, self.settings.coverage, threshold)

    def _kinds(self, own: Round) -> list[Kind]:
        """Those that some training visit has."""
        return [
            k for k, rows in self._inputs.summaries.items() if is_present(rows[own.train]).any()
        ]

    def _inputs_of(self, own: Round, visits: np.ndarray) -> Inputs:
        chosen = self._inputs[visits]
        return replace(
            chosen, summaries={kind: chosen.summaries[kind] for kind in self._kinds(own)}
        )

    def _ensemble(self, own: Round) -> Ensemble:
        readings = [fit.read("validation") for fit in own.members]
        order = np.argsort(np.concatenate([fit.validation for fit in own.members]))
        out_of_fold = {
            name: np.concatenate([part[name] for part in readings])[order]
            for name in ("estimate", "doubt")
        }
        inputs, scores = self._inputs_of(own, own.train), self.cohort.scores[own.train]
        subjects = self._subjects[own.train]
        return fit_ensemble(out_of_fold, inputs, scores, subjects, own.inner_folds, self.scale)

    def _variant(self, method: str, fit: Fit) -> Forecast:
        known = self.cohort.scores[fit.validation], self._subjects[fit.validation]
        return variant_forecast(
            method, fit.read("test"), fit.read("validation"), *known, self.scale
        )
