"""The sentences of the methods text that say how the features were made."""

from collections.abc import Sequence

from evimood.extraction.published import Features
from evimood.extractors.registry import built_in_classes, built_in_of
from evimood.extractors.speakers.extractors import Diarizer
from evimood.reporting.speakers import selection_sentences

# Square brackets mark a key of Evimood's bibliography, which has no entry for a plugin's source.
_ROUND_BRACKETS = str.maketrans("[]", "()")


def feature_sentences(features: Sequence[Features]) -> list[str]:
    sentences = list(selection_sentences(features))
    sentences += [Diarizer.methods for corpus in features if corpus.is_diarized]
    for corpus in features:
        if transcriber := corpus.transcript_recipe and built_in_of(corpus.transcript_recipe):
            sentences.append(transcriber.methods)
    for corpus in features:
        for kind, recipe in corpus.recipes.items():
            sentence, is_built_in = corpus.methods(kind), recipe.extractor in built_in_classes()
            sentences.append(sentence if is_built_in else sentence.translate(_ROUND_BRACKETS))
    return list(dict.fromkeys(sentences))
