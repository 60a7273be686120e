"""A study's severity experiment: its visits, its rounds, and the model that it saves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from evimood.datasets.overlap import sketch
from evimood.datasets.splits import held_out_split
from evimood.datasets.tables import recordings_of
from evimood.datasets.visits import VisitDataset, usable_visits
from evimood.estimators.severity.model import (
    CURRENT_MEASURES,
    Population,
    SeverityDescription,
    SeverityModel,
)
from evimood.evaluation.abstention import short_amounts
from evimood.evaluation.eligibility import NotRunError, outcomes_of, too_few_scores
from evimood.evaluation.jobs import Job
from evimood.evaluation.severity.analyses import training_curve, under_missing_input
from evimood.evaluation.severity.held_out import HeldOut
from evimood.evaluation.severity.missing_input import MISSING_RATES
from evimood.evaluation.severity.results import SeverityResults, SiteResults
from evimood.evaluation.severity.rounds import Round
from evimood.evaluation.severity.sites import site_results, site_splits
from evimood.evaluation.severity.splits import Split, subject_splits
from evimood.evaluation.severity.summary import summarise_held_out
from evimood.evaluation.user_methods import UserMethod
from evimood.extraction.published import Features
from evimood.extractors.appearance.choosing import Backbone
from evimood.extractors.recipes import require_same_recipes
from evimood.runtime.store import Store
from evimood.settings.presets import for_corpus
from evimood.settings.scales import LABEL_SCALE
from evimood.settings.severity import SeveritySettings
from evimood.statistics.calibration import detection_threshold

_MAIN_METHODS_ONLY = {"ablations": (), "sweeps": (), "interval_methods": (), "missing_rates": False}


class SeverityExperiment:
    """Make it, run its `phases` in order, then ask for `held_out`, `results` and `model`."""

    def __init__(
        self,
        corpora: Sequence[Features],
        settings: SeveritySettings,
        store: Store,
        scratch: Path,
        backbone: Backbone | None = None,
        methods: Mapping[str, UserMethod] | None = None,
    ) -> None:
        """Of two corpora, all the first is trained on and all the second tested on."""
        self.corpora = corpora
        self.settings = for_corpus(settings, corpora[0].about.format, corpora[0].kinds)
        usable = self._usable_visits()
        self.left_out = usable[-1][1]
        self._require_enough([visits for visits, _ in usable])
        self.visits = [visits.cached(scratch / str(n)) for n, (visits, _) in enumerate(usable)]
        first = self.visits[0]
        self.held_out_split = "test" if len(corpora) > 1 else held_out_split(first.table.split)
        if backbone and not any(s.crops for t in first.timelines() for s in t.streams.values()):
            backbone = None
        self.rounds = [
            Round(split, self.settings, store, methods or {}, backbone, is_saved=n == 0)
            for n, split in enumerate(self._splits())
        ]
        plain = self.settings.model_copy(update=_MAIN_METHODS_ONLY)
        is_by_site = self.settings.leave_site_out and len(corpora) == 1
        self._site_rounds = {
            site: Round(split, plain, store, methods or {}, backbone, is_saved=False)
            for site, split in (site_splits(first, plain) if is_by_site else ())
        }

    @property
    def phases(self) -> dict[str, list[Job]]:
        rounds = [*self.rounds, *self._site_rounds.values()]
        fits = [fit for round_ in rounds for fit in round_.network_fits]
        return {
            # First, so that a mistake in one shows before the networks have taken their time.
            "Fitting your methods": [job for r in rounds for job in r.user_jobs.values()],
            "Fine-tuning ResNet-50": [fit.encoder.job for fit in fits if fit.encoder],
            "Training EviDep": [fit.job for fit in fits],
            "Removing input": [job for r in self.rounds for job in r.missing_input_jobs],
        }

    @cached_property
    def held_out(self) -> HeldOut:
        held_out = self._nothing_held_out()
        for round_ in self._tested_rounds:
            held_out.add(round_.split, *round_.forecasts())
        return held_out

    def with_input_removed(self, rate: float) -> HeldOut:
        held_out = self._nothing_held_out()
        for round_ in self._tested_rounds:
            held_out.add(round_.split, round_.forecasts_with_input_removed(rate))
        return held_out

    @property
    def model(self) -> SeverityModel:
        saved, features = self.rounds[0], self.corpora[0]
        train, widths = saved.split.train, saved.ensemble.summary_widths
        population = Population.of(train)
        description = SeverityDescription(
            method="evimood",
            trained_on=population,
            calibrated_on=population,
            threshold=self._threshold,
            settings=saved.members[0].estimator.settings,
            recipes={kind: features.recipes[kind] for kind in widths},
            transcription=features.transcript_recipe,
            diarized=features.is_diarized,
            summary_widths=widths,
            short_amounts=short_amounts(train),
            training_sketch=sketch(features, recordings_of(train.table)),
            corpus_sketch=sketch(features, features.manifest.recording),
            scale=train.scale,
            label_means=features.label_meaning,
            signal=self.results.signal,
            untrained_networks=saved.untrained_networks,
            measures=CURRENT_MEASURES if saved.ensemble.baselines.lasso else None,
        )
        return SeverityModel(description, [fit.tensors for fit in saved.members], saved.ensemble)

    @cached_property
    def results(self) -> SeverityResults:
        settings, first, last = self.settings, self.corpora[0], self.corpora[-1]
        ensembles = [round_.ensemble for round_ in self.rounds]
        once = [
            r
            for r in self._tested_rounds
            if (r.split.seed, r.split.repeat) == (settings.seeds[0], 0)
        ]
        held_out = summarise_held_out(
            self.held_out,
            self.corpora,
            min(ensemble.calibration.subjects for ensemble in ensembles),
            [reason for round_ in once for reason in round_.declined],
            [round_.screening for round_ in once],
            list(once[0].user_jobs),
        )
        weights = [dict(zip(e.member_names, e.stacking.weights, strict=True)) for e in ensembles]
        return SeverityResults(
            **dict(held_out),
            format=last.about.format,
            shares_people=first is last and first.about.shares_people_across_splits,
            modalities=list(ensembles[0].summary_widths),
            fine_tuned=self.rounds[0].members[0].encoder is not None,
            held_out_split=self.held_out_split,
            settings=settings,
            subjects=sum(len(set(visits.groups)) for visits in self.visits),
            left_out=self.left_out,
            blend=pd.DataFrame(weights).fillna(0).mean().to_dict(),
            networks=sum(len(round_.members) for round_ in self.rounds),
            untrained_networks=sum(round_.untrained_networks for round_ in self.rounds),
            curves=[training_curve(fit.job.read("history")) for fit in self.rounds[0].members],
            missing_rates=[
                under_missing_input(rate, self.with_input_removed(rate).by_method)
                for rate in (MISSING_RATES if settings.missing_rates else ())
            ],
            site_count=first.manifest.site.nunique()
            if first is last and "site" in first.manifest
            else 0,
            sites=self._site_results(),
        )

    def _site_results(self) -> list[SiteResults]:
        if not self._site_rounds:
            return []
        held_out = self._nothing_held_out()
        for round_ in self._site_rounds.values():
            held_out.add(round_.split, *round_.forecasts())
        sites = {round_.split.fold: site for site, round_ in self._site_rounds.items()}
        return site_results(held_out, sites)

    def _usable_visits(self) -> list[tuple[VisitDataset, dict[str, int]]]:
        first, last = self.corpora[0], self.corpora[-1]
        wanted = {kind: first.recipes[kind] for kind in self.settings.chosen_kinds(first.kinds)}
        kinds, rate = (
            require_same_recipes(wanted, last.recipes),
            self.settings.segments.steps_per_second,
        )
        sides = [
            VisitDataset.from_features(c).with_kinds(kinds).at_rate(rate) for c in self.corpora
        ]
        # A transfer is judged by the cut-off of the corpus that it is tested on.
        scale = LABEL_SCALE if any(side.scale.is_label for side in sides) else sides[-1].scale
        return [usable_visits(replace(side, scale=scale)) for side in sides]

    def _require_enough(self, sides: list[VisitDataset]) -> None:
        if len(sides) == 1:
            visits = outcomes_of(sides[0])
        else:
            visits = [*outcomes_of(sides[0], "train"), *outcomes_of(sides[1], "test")]
        obstacle = too_few_scores(visits, self.settings)
        if obstacle or not all(map(len, sides)):
            name = self.corpora[-1].name
            raise NotRunError(f"after extraction, {name} {obstacle or 'has no visit to test'}")

    def _splits(self) -> list[Split]:
        """The saved model's comes first."""
        first, seeds = self.visits[0], self.settings.seeds
        if len(self.visits) > 1:
            train = replace(first, table=first.table.assign(split="train"))
            return [Split(seed, 0, 0, train, self.visits[1]) for seed in seeds]
        splits = list(subject_splits(first, self.settings))
        # Where cross-validation tests the method, the saved model learns from everyone.
        return splits if self.held_out_split else [Split(seeds[0], 0, 0, first, first[:0]), *splits]

    @property
    def _tested_rounds(self) -> list[Round]:
        return [round_ for round_ in self.rounds if len(round_.split.test)]

    @property
    def _threshold(self) -> float | None:
        train = self.rounds[0].split.train
        return detection_threshold(train.scale, train.y)

    def _nothing_held_out(self) -> HeldOut:
        scale, level = self.visits[-1].scale, self.settings.coverage
        return HeldOut(scale, level, self._threshold, is_cross_validated=not self.held_out_split)
