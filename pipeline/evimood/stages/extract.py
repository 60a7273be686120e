"""The `extract` stage: fills the store, then publishes features/<corpus>/."""

from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from evimood.corpora.reading import read_corpora, require_readable
from evimood.extraction.engine import Extracted, Extraction, require_some_success
from evimood.extraction.running import tally
from evimood.runtime.digests import digest
from evimood.runtime.files import write_text
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing, written_in
from evimood.runtime.progress import say
from evimood.runtime.usage import key_of, record_use, using

_MOST_FAILURES_SHOWN = 10


def run(
    study: Study, names: Sequence[str] = (), kinds: str | Sequence[str] = ()
) -> list[Extracted]:
    """Of all corpora, or of those named."""
    extracted = extract_corpora(study, names, kinds)
    require_some_success(extracted)
    return extracted


def extract_corpora(
    study: Study, names: Sequence[str], kinds: str | Sequence[str]
) -> list[Extracted]:
    corpora = list(read_corpora(study, names).values())
    for corpus in corpora:
        require_readable(corpus, study.store.digest_memo)
    keys = {digest(str(path)) for corpus in corpora for path in corpus.paths}  # in the digest memo

    def record(entries: list[Path]) -> None:
        keys.update(map(key_of, entries))
        record_use(study, "extract", keys, is_whole=False)

    extraction = Extraction.of(study, record)
    with using(study.store):
        extracted = extraction.run(corpora, kinds)
        _publish(study, extracted)
        record_use(study, "extract", keys, is_whole=not names and not kinds)
    results = [result for own in extracted for result in own.results.values()]
    if any(result.is_transient for result in results):
        write_text(study.retry_token, uuid4().hex)
    print(tally(results))
    return extracted


def _publish(study: Study, extracted: list[Extracted]) -> None:
    removed = written_in(study, study.features) - study.params.corpora.keys()
    names = [own.corpus.name for own in extracted]
    with publishing(study, study.features, [*names, *removed]) as draft:
        for own in extracted:
            own.write(draft / own.corpus.name, replacing=study.features / own.corpus.name)
            _show_failures(own)


def _show_failures(extracted: Extracted) -> None:
    corpus, results = extracted.corpus.name, extracted.results
    failed = [(key, r.outcome.reason) for key, r in results.items() if r.outcome.status == "failed"]
    for (recording, kind), reason in failed[:_MOST_FAILURES_SHOWN]:
        say(f"Failed ({corpus}, {recording}, {kind}): {reason}.")
    if len(failed) > _MOST_FAILURES_SHOWN:
        say(f"All {len(failed)} failures are in features/{corpus}/quality.parquet.")
