"""The workers' task, from a recording to its voices. It loads torch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from evimood.extractors import reasons
from evimood.extractors.entries import remembering_damage, writing
from evimood.extractors.requests import Request
from evimood.extractors.speakers.clustering import UNSURE, Grouping, Segments, groupings
from evimood.extractors.speakers.encoder import describe
from evimood.extractors.speakers.segmentation import activity_of
from evimood.extractors.speakers.voices import SCHEMA, Diarization, Voice, as_rows
from evimood.media.audio import Sound, open_sound
from evimood.media.spans import Coverage, Span, difference, intersection
from evimood.runtime.worker import Context

_EXCERPTS, _EXCERPT_SECONDS = 9, 10  # in a sample
_LONGEST_PAUSE_SECONDS = 0.5  # within a turn
# Where the segmentation model hardly ever hears a second speaker, there is seldom one.
_LEAST_DIALOGUE_SHARE, _MONOLOGUE_EVIDENCE = 0.05, 2.0


def diarize(context: Context, requests: list[Request]) -> None:
    (request,) = requests
    wanted, is_sample = request.input, request.extractor.recipe.model_dump()["is_sample"]
    with (
        remembering_damage(request),
        writing(request, SCHEMA) as writer,
        open_sound(wanted.sources[0], wanted.channel, wanted.track, wanted.spans) as sound,
    ):
        if sound is None:
            return writer.finish(reasons.NO_SOUND_TRACK())
        heard = _sample(sound, wanted.spans) if is_sample else sound
        writer.add_batch(as_rows(diarizations_of(heard, context, passes=1 if is_sample else 2)))
        writer.finish(None if writer.rows else reasons.NO_SPEECH(), seconds=sound.seconds)


def diarizations_of(sound: Sound | np.ndarray, context: Context, passes: int) -> list[Diarization]:
    activity = activity_of(sound, context, passes)
    if not (spans := activity.segments()):
        return []
    with threadpool_limits(1, "blas"):  # its small products are slower on several threads
        segments = Segments(np.array(spans), *describe(sound, spans, context))
        offered = groupings(segments, context.still_working)
    one, *others = (_diarization(grouping, segments, activity.spoken) for grouping in offered)
    doubt = _MONOLOGUE_EVIDENCE * (activity.dialogue_share < _LEAST_DIALOGUE_SHARE)
    return [one, *(replace(d, evidence=d.evidence - doubt) for d in others if len(d.voices) > 1)]


def _sample(sound: Sound, spans: Sequence[Span] | None) -> np.ndarray:
    """Excerpts from throughout the spans, so that a long recording costs no more than a short."""
    spans = intersection([(0, sound.seconds)], [(0, sound.seconds)] if spans is None else spans)
    excerpts = Coverage(spans).excerpts(_EXCERPTS, _EXCERPT_SECONDS)
    return np.concatenate([np.zeros(0, np.float32), *sound.blocks(excerpts)])


def _diarization(grouping: Grouping, segments: Segments, spoken: list[Span]) -> Diarization:
    """A voice's segments join into turns, across short pauses in which no one else is heard."""
    spans, numbers = segments.spans, grouping.voices
    heard = Coverage(spoken)
    joins = [
        same
        and after - before <= _LONGEST_PAUSE_SECONDS
        and not heard.seconds_within((before, after))
        for same, before, after in zip(
            np.diff(numbers) == 0, spans[:-1, 1], spans[1:, 0], strict=True
        )
    ]
    is_first, is_last = ~np.array([False, *joins], bool), ~np.array([*joins, False], bool)
    turns = np.c_[spans[is_first, 0], spans[is_last, 1]]
    voices = []
    for number in dict.fromkeys(numbers[numbers != UNSURE]):
        theirs = segments[numbers == number]
        voices.append(
            Voice.of(theirs.embeddings, theirs.seconds, turns[numbers[is_first] == number])
        )
    unclear = difference(spoken, map(tuple, turns[numbers[is_first] != UNSURE]))
    return Diarization(grouping.evidence, voices, np.array(unclear))
