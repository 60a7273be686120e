"""Extracting whole corpora: transcripts first where they are wanted, then every kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evimood.corpora.manifest import Corpus
from evimood.corpora.speech import Speech
from evimood.errors import raise_problems
from evimood.extraction.caveats import with_caveats, with_warning
from evimood.extraction.planning import Plan
from evimood.extraction.published import first_fingerprints, write_features
from evimood.extraction.running import Planned, Result, Results, fulfil, tally
from evimood.extractors.entries import Outcome, stored_outcome
from evimood.extractors.recipes import Recipe, chosen_models, feature_recipes, transcript_recipe
from evimood.extractors.requests import Request, Requester
from evimood.runtime.digests import content_digests
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.settings.base import KINDS, Kind, known_kinds

_NOT_YET = Outcome("absent", "not extracted yet")


@dataclass(frozen=True)
class Extracted:
    corpus: Corpus
    results: dict[tuple[str, Kind], Result]
    transcripts: dict[str, Result]
    speech: dict[str, Speech]  # by recording

    def write(self, folder: Path, replacing: Path | None = None) -> None:
        earlier = first_fingerprints(replacing) if replacing else {}
        write_features(self.corpus, self.results, self.transcripts, self.speech, folder, earlier)

    def without_words(self) -> "Extracted":
        """With no transcript, text or speaker's name."""
        recordings = [replace(own, text=own.text and "-") for own in self.corpus.recordings]
        return Extracted(replace(self.corpus, recordings=recordings), self.results, {}, {})


@dataclass(frozen=True)
class Extraction:
    study: Study  # for its store, its weights and its runtime
    recipes: dict[str, Recipe]  # by extractor
    models: Mapping[str, Path]
    transcript_recipe: Callable[[Corpus], Recipe]
    before_work: Callable[[list[Path]], None] = lambda entries: None

    @classmethod
    def of(cls, study: Study, before_work: Callable[[list[Path]], None]) -> "Extraction":
        """With the study's own settings. `before_work` hears of the entries about to be used."""
        return cls(
            study,
            feature_recipes(study),
            chosen_models(study),
            lambda corpus: transcript_recipe(study, corpus.settings.language),
            before_work,
        )

    def run(self, corpora: Sequence[Corpus], kinds: str | Sequence[str] = ()) -> list[Extracted]:
        """By default every kind. Of the others, what the store already has is included."""
        kinds = known_kinds(kinds or KINDS)
        paths = [path for corpus in corpora for path in corpus.paths]
        digests = content_digests(paths, self.study.store.digest_memo)
        plans = [Plan(own, Requester(self.study.store, digests, self.models)) for own in corpora]
        self.before_work([entry for plan in plans for entry in plan.speech_entries])
        transcripts = [self._transcribe(plan, "text" in kinds) for plan in plans]
        planned = [
            {
                key: _if_wanted(item, key[1] in kinds)
                for key, item in plan.features(self.recipes, made).items()
            }
            for plan, made in zip(plans, transcripts, strict=True)
        ]
        fulfilled = self._fulfil("Extracting", [item for own in planned for item in own.values()])
        return [
            _extracted(plan, {key: fulfilled[item] for key, item in items.items()}, made)
            for plan, items, made in zip(plans, planned, transcripts, strict=True)
        ]

    def _transcribe(self, plan: Plan, is_wanted: bool) -> dict[str, Result]:
        if not plan.corpus.settings.transcribe:
            return {}
        title, recipe = f"Transcribing {plan.corpus.name}", self.transcript_recipe(plan.corpus)
        planned = {
            name: _if_wanted(item, is_wanted) for name, item in plan.transcripts(recipe).items()
        }
        fulfilled = self._fulfil(title, list(planned.values()))
        results = {name: fulfilled[item] for name, item in planned.items() if item is not _NOT_YET}
        if results:
            say(f"{title}: {tally(results.values()).replace('extracted', 'transcribed')}")
        return results

    def _fulfil(self, title: str, planned: list[Planned]) -> Results:
        self.before_work([item.entry for item in planned if isinstance(item, Request)])
        return fulfil(title, planned, self.study.params.runtime, self.study.weights)


def require_some_success(extracted: Sequence[Extracted]) -> None:
    outcomes = [(key, r.outcome) for own in extracted for key, r in own.results.items()]
    if not any(outcome.status == "ok" for _, outcome in outcomes):
        failed = {key[0]: outcome.reason for key, outcome in outcomes if outcome.status == "failed"}
        raise_problems(
            "No recording gave any features", [f"{name}: {why}." for name, why in failed.items()]
        )


def _extracted(
    plan: Plan, results: dict[tuple[str, Kind], Result], transcripts: dict[str, Result]
) -> Extracted:
    for recording in plan.corpus.recordings:
        name = recording.recording
        by_kind = {kind: results[name, kind] for kind in plan.corpus.kinds}
        if name in transcripts and transcripts[name].outcome.status == "ok":
            by_kind["text"] = with_warning(by_kind["text"], transcripts[name].outcome.reason)
        noted = with_caveats(by_kind, recording, plan.speech[name])
        results |= {(name, kind): result for kind, result in noted.items()}
    return Extracted(plan.corpus, results, transcripts, plan.speech)


def _if_wanted(item: Planned, is_wanted: bool) -> Planned:
    is_work = isinstance(item, Request) and not is_wanted and not stored_outcome(item)
    return _NOT_YET if is_work else item
