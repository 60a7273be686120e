"""The `extract` stage: fills the store, then publishes features/<corpus>/."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from evimood.corpora.manifest import Corpus
from evimood.corpora.reading import read_corpora
from evimood.extraction.engine import Extracted, Extraction, require_some_success
from evimood.extraction.running import tally
from evimood.runtime.debugging import DEBUG_VARIABLE
from evimood.runtime.digests import digest
from evimood.runtime.edited_turns import keep_edited_turns
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.runtime.usage import key_of, record_use, using
from evimood.stages.inputs import extraction_step
from evimood.stages.reconciling import remove_departed_corpora
from evimood.stages.steps import Step, due_steps, receipt_of

_MOST_FAILURES_SHOWN = 10


def run(study: Study, names: Sequence[str] = ()) -> list[Extracted]:
    """Of the corpora named, or else of those that are out of date."""
    keep_edited_turns(study)
    corpora = read_corpora(study, names)
    steps = [extraction_step(study, corpus) for corpus in corpora.values()]
    extracted = [_extract(step, corpora[step.part]) for step in due_steps(steps)]
    require_features(study, extracted)
    return extracted


def extract_corpus(study: Study, name: str, kinds: str | Sequence[str] = ()) -> Extracted:
    """By default every kind. Failed recordings are left for the caller to judge."""
    keep_edited_turns(study)
    corpus = read_corpora(study, [name])[name]
    return _extract(extraction_step(study, corpus), corpus, kinds)


def require_features(study: Study, extracted: Sequence[Extracted]) -> None:
    """Stops if these all failed, unless another corpus has features or may yet give some."""

    def is_promising(name: str) -> bool:
        receipt = receipt_of(study, "extract", name)
        corpus_folder = PurePosixPath("features", name)
        return not receipt or any(PurePosixPath(f).parent != corpus_folder for f in receipt.files)

    others = study.params.corpora.keys() - {result.corpus.name for result in extracted}
    if not any(map(is_promising, others)):
        require_some_success(extracted)


def _extract(step: Step, corpus: Corpus, kinds: str | Sequence[str] = ()) -> Extracted:
    study, keys = step.study, {digest(str(path)) for path in corpus.paths}  # in the digest memo
    step.announce()

    def record(entries: list[Path]) -> None:
        keys.update(map(key_of, entries))
        record_use(study, step.name, keys, is_whole=False)

    with using(study.store):
        (extracted,) = Extraction.of(study, record).run([corpus], kinds)
        record_use(study, step.name, keys, is_whole=not kinds)
        keep_edited_turns(study)  # they may have been edited during the run
        with step.publishing(unfinished=_why_unfinished(extracted, kinds)) as draft:
            extracted.write(draft / corpus.name, replacing=study.features / corpus.name)
    remove_departed_corpora(study)
    _show_failures(extracted)
    print(f"{corpus.name}: {tally(extracted.results.values())}")
    return extracted


def _why_unfinished(extracted: Extracted, kinds: str | Sequence[str]) -> str | None:
    if any(result.is_transient for result in extracted.results.values()):
        return "some recordings failed for a reason that may have passed"
    if extracted.is_unchecked:
        return "the voices were not checked"
    return "only some kinds were extracted" if kinds else None


def _show_failures(extracted: Extracted) -> None:
    corpus, results = extracted.corpus.name, extracted.results
    failed = [(key, r.outcome.reason) for key, r in results.items() if r.outcome.status == "failed"]
    for (recording, kind), reason in failed[:_MOST_FAILURES_SHOWN]:
        say(f"Failed ({corpus}, {recording}, {kind}): {reason}.")
    if len(failed) > _MOST_FAILURES_SHOWN:
        say(f"All {len(failed)} failures are in features/{corpus}/quality.parquet.")
    if any(DEBUG_VARIABLE in str(reason) for _, reason in failed):
        say(f"To see the traceback, run `{DEBUG_VARIABLE}=1 evimood stage extract {corpus}`.")
