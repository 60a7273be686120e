"""Extracting whole corpora: transcripts first where they are wanted, then every kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evimood.corpora.manifest import Corpus
from evimood.extractors.datasets import publish
from evimood.extractors.entries import Outcome, stored_outcome
from evimood.extractors.planning import Plan
from evimood.extractors.recipes import Recipe
from evimood.extractors.requests import Request, Requester
from evimood.extractors.running import Planned, Result, Results, fulfil, tally
from evimood.runtime.digests import content_digests
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.settings.base import KINDS, Kind

_NOT_YET = Outcome("absent", "not extracted yet")


@dataclass(frozen=True)
class Extracted:
    corpus: Corpus
    results: dict[tuple[str, Kind], Result]
    transcripts: dict[str, Result]

    def publish(self, folder: Path) -> None:
        publish(self.corpus, self.results, self.transcripts, folder)


@dataclass(frozen=True)
class Extraction:
    study: Study  # for its store, its weights and its runtime
    recipes: dict[str, Recipe]  # by extractor
    models: Mapping[str, Path]
    transcript_recipe: Callable[[Corpus], Recipe]
    before_work: Callable[[list[Path]], None] = lambda entries: None

    def run(self, corpora: Sequence[Corpus], kinds: Sequence[Kind] = KINDS) -> list[Extracted]:
        """Of the other kinds, what the store already has is included."""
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
        results = [{key: fulfilled[item] for key, item in own.items()} for own in planned]
        return list(map(Extracted, corpora, results, transcripts))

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


def _if_wanted(item: Planned, is_wanted: bool) -> Planned:
    is_work = isinstance(item, Request) and not is_wanted and not stored_outcome(item)
    return _NOT_YET if is_work else item
