"""The `extract` stage: fills the store, then publishes features/<corpus>/."""

import shutil
from collections.abc import Mapping
from uuid import uuid4

from evimood.corpora.reading import read_corpora
from evimood.extractors.datasets import publish
from evimood.extractors.planning import Plan
from evimood.extractors.recipes import chosen_models, feature_recipes, transcript_recipe
from evimood.extractors.requests import Requester
from evimood.extractors.running import Result, fulfil, tally
from evimood.runtime.digests import content_digests
from evimood.runtime.files import write_text
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.settings.base import Kind

_MOST_FAILURES_SHOWN = 10


def run(study: Study) -> None:
    corpora = read_corpora(study)
    paths = [path for corpus in corpora.values() for path in corpus.paths]
    digests = content_digests(paths, study.store.digest_memo)
    requester = Requester(study.store, digests, chosen_models(study))
    plans = {name: Plan(corpus, requester) for name, corpus in corpora.items()}
    recipes = feature_recipes(study)
    transcribed = {name: _transcribe(study, plan) for name, plan in plans.items()}
    planned = {name: plan.features(recipes, transcribed[name]) for name, plan in plans.items()}
    everything = [item for own in planned.values() for item in own.values()]
    fulfilled = fulfil("Extracting", everything, study.params.runtime, study.weights)

    study.features.mkdir(exist_ok=True)
    for name, own in planned.items():
        results = {key: fulfilled[item] for key, item in own.items()}
        publish(corpora[name], results, transcribed[name], study.features / name)
        _show_failures(name, results)
    for manifest in study.features.glob("*/manifest.parquet"):
        if manifest.parent.name not in corpora:
            shutil.rmtree(manifest.parent)
    all_results = [fulfilled[item] for item in everything]
    if any(result.may_pass for result in all_results):
        write_text(study.retry_token, uuid4().hex)
    print(tally(all_results))


def _transcribe(study: Study, plan: Plan) -> dict[str, Result]:
    settings = plan.corpus.settings
    if not settings.transcribe:
        return {}
    planned = plan.transcripts(transcript_recipe(study, settings.language))
    title, runtime = f"Transcribing {plan.corpus.name}", study.params.runtime
    fulfilled = fulfil(title, planned.values(), runtime, study.weights)
    results = {recording: fulfilled[item] for recording, item in planned.items()}
    say(f"{title}: {tally(results.values()).replace('extracted', 'transcribed')}")
    return results


def _show_failures(corpus: str, results: Mapping[tuple[str, Kind], Result]) -> None:
    failed = [(key, r.outcome.reason) for key, r in results.items() if r.outcome.status == "failed"]
    for (recording, kind), reason in failed[:_MOST_FAILURES_SHOWN]:
        say(f"Failed ({corpus}, {recording}, {kind}): {reason}.")
    if len(failed) > _MOST_FAILURES_SHOWN:
        say(f"All {len(failed)} failures are in features/{corpus}/quality.parquet.")
