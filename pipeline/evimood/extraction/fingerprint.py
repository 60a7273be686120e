"""Everything that decides a corpus's published features."""

from dataclasses import asdict

from evimood.corpora.manifest import Corpus
from evimood.corpora.reading import require_readable
from evimood.errors import EvimoodError
from evimood.extractors.registry import Registry
from evimood.extractors.specs import ExtractorSpec
from evimood.runtime.digests import digest
from evimood.runtime.layout import Study


def corpus_fingerprint(study: Study, corpus: Corpus) -> dict[str, str]:
    """A digest of each part, under a name that can tell a user what changed.

    Stops at anything that would stop extraction. It imports no plugin, and nothing slow.
    """
    require_transcribable(study, corpus)
    settings, contents = corpus.settings, require_readable(corpus, study.store.digest_memo)
    extractors = _extractors(Registry(study), corpus)
    parts = {
        "settings": [settings.model_dump(), corpus.scale and asdict(corpus.scale)],
        "manifest": [corpus.notes, [repr(recording) for recording in corpus.recordings]],
        "files": {str(path): str(content) for path, content in contents.items()},
        # A plugin's code counts even where its recipe leaves it out, so that a fix is tried.
        "recipes": [[e.recipe.model_dump(), e.code_digest] for e in extractors],
    }
    return {name: digest(part) for name, part in parts.items()}


def require_transcribable(study: Study, corpus: Corpus) -> None:
    try:
        if corpus.settings.transcribe:
            Registry(study).transcriber(corpus.settings.language)
    except EvimoodError as error:
        raise EvimoodError(f"Cannot transcribe corpora.{corpus.name}. {error}") from None


def _extractors(registry: Registry, corpus: Corpus) -> list[ExtractorSpec]:
    extractors = [registry.extractor(kind, source) for kind, source in corpus.inputs.items()]
    if corpus.is_transcribed:
        extractors.append(registry.transcriber(corpus.settings.language))
    if corpus.settings.diarize:
        extractors.append(registry.diarizer(is_sample=False))
    return extractors
