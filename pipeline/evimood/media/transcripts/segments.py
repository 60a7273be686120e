"""The JSON of speech recognisers: a list of timed segments or words, under any name."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.transcripts.labels import Known, with_speakers
from evimood.media.transcripts.names import stated_speaker
from evimood.media.transcripts.times import from_milliseconds, in_seconds, seconds
from evimood.media.transcripts.words import turns_of_words
from evimood.media.turns import Turn, spans_of

Record = dict[str, Any]

_TEXT = ("text", "transcript", "punctuated_word", "word")
_SPEAKER = ("speaker", "speaker_id", "speaker_label", "speaker_name")
_SPEAKER_MARK = re.compile(r'(?<!\\)"speaker\w*"\s*:(?!\s*(?:null|false|\[\s*\]))')


def read_segments(source: Source, known: Known) -> list[Turn]:
    content = replace(source, encoding="utf-8").read_text(limits.TRANSCRIPT_BYTES)
    try:
        turns = _turns(json.loads(content))
    except json.JSONDecodeError as error:
        raise DamagedInputError(f"line {error.lineno} is not JSON. Export it again") from None
    except LookupError, TypeError, ValueError, AttributeError, RecursionError:
        raise DamagedInputError(
            "it is not a speech recogniser's JSON. It needs a list of segments, each with "
            "'start', 'end' and 'text'"
        ) from None
    if known is not None and not any(t.speaker for t in turns) and _SPEAKER_MARK.search(content):
        raise DamagedInputError(
            "it marks speakers, but not as a 'speaker' of each segment or word. Export it as "
            "SRT or VTT with the speakers' names"
        )
    return with_speakers(turns, known)


def _turns(document: Any) -> list[Turn]:
    lists = list(_record_lists(document, "segments"))
    if not lists:
        is_silent = document == [] or document.get("segments") == []
        return [] if is_silent else [_turn({"text": document["text"]})]
    name, records = max(lists, key=lambda entry: (_has_speakers(entry[1]), "word" not in entry[0]))
    is_whisper_cpp = "offsets" in records[0]
    to_seconds = from_milliseconds if is_whisper_cpp else in_seconds
    if "word" in name:
        return turns_of_words(to_seconds(_words(records)))
    return to_seconds([turn for record in records for turn in _segment(record)])


def _record_lists(value: Any, name: str) -> Iterator[tuple[str, list[Record]]]:
    """Each list of things that have text, with its key."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _record_lists(inner, key)
    elif isinstance(value, list) and any(map(_has_text, value)):
        yield name, value
    elif isinstance(value, list):
        for inner in value:
            yield from _record_lists(inner, name)


def _has_text(item: object) -> bool:
    return isinstance(item, dict) and isinstance(_first(item, _TEXT), str)


def _has_speakers(records: list[Record]) -> bool:
    everything = (item for record in records for item in (record, *_inner_words(record)))
    return any(_first(item, _SPEAKER) is not None for item in everything)


def _inner_words(segment: Record) -> list[Record]:
    return [word for word in segment.get("words") or () if isinstance(word, dict)]


def _segment(record: Record) -> list[Turn]:
    """A segment is labelled with whoever talks most in it, so its words' labels are preferred."""
    whole, words = _turn(record), _words(_inner_words(record))
    speakers = {word.speaker for word in words} - {None}
    if len(speakers) > 1 or (speakers and any(word.span and not word.speaker for word in words)):
        return turns_of_words(words)
    return [replace(whole, speaker=speakers.pop()) if speakers else whole]


def _words(records: list[Record]) -> list[Turn]:
    """WhisperX leaves numerals without a time or speaker, so they take their neighbours'."""
    spoken = (_turn(record) for record in records if record.get("type") != "audio_event")
    runs = [list(run) for _, run in groupby((w for w in spoken if w.text), lambda w: w.speaker)]
    for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
        if before[0].speaker == after[0].speaker and not (run[0].speaker or spans_of(run)):
            run[:] = [replace(word, speaker=after[0].speaker) for word in run]
    return [word for run in runs for word in run]


def _turn(record: Record) -> Turn:
    if "offsets" in record:
        times = record["offsets"]["from"], record["offsets"]["to"]
    elif isinstance(record.get("timestamp"), list):
        times = record["timestamp"][0], record["timestamp"][1]
    else:
        times = _first(record, ("start", "start_time")), _first(record, ("end", "end_time"))
    start, end = (seconds(str(time)) for time in times)
    text, speaker = (_encodable(_first(record, keys)) for keys in (_TEXT, _SPEAKER))
    return Turn(text.strip(), start, end, stated_speaker(speaker))


def _first(record: Record, keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _encodable(value: object) -> str:
    """JSON can hold half of an emoji, which no other format can."""
    return "" if value is None else str(value).encode(errors="ignore").decode()
