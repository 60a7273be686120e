"""Everything that decides a corpus's published features."""

from dataclasses import asdict

from evimood.corpora.manifest import Corpus
from evimood.corpora.reading import require_readable
from evimood.errors import EvimoodError
from evimood.extractors.recipes import feature_recipes, transcript_recipe
from evimood.runtime.digests import digest
from evimood.runtime.layout import Study


def corpus_fingerprint(study: Study, corpus: Corpus) -> dict[str, str]:
    """A digest of each part, under a name that can tell a user what changed.

    Stops at anything that would stop extraction. It imports nothing slow.
    """
    require_transcribable(study, corpus)
    settings, contents = corpus.settings, require_readable(corpus, study.store.digest_memo)
    parts = {
        "settings": [settings.model_dump(), corpus.scale and asdict(corpus.scale)],
        "manifest": [corpus.notes, [repr(recording) for recording in corpus.recordings]],
        "files": {str(path): str(content) for path, content in contents.items()},
        "recipes": [
            feature_recipes(study),
            settings.transcribe and transcript_recipe(study, settings.language),
        ],
    }
    return {name: digest(part) for name, part in parts.items()}


def require_transcribable(study: Study, corpus: Corpus) -> None:
    try:
        if corpus.settings.transcribe:
            transcript_recipe(study, corpus.settings.language)
    except EvimoodError as error:
        raise EvimoodError(f"Cannot transcribe corpora.{corpus.name}. {error}") from None
