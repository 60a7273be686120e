"""Transcripts and speaker turns in each format, as one list of turns.

Errors give line numbers and never quote the text, which is confidential.
"""

import html
import json
import re
from collections.abc import Callable, Collection

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.tables import Row, is_missing, parse_id, plain_digits, read_table
from evimood.media.turns import CLOCK, LABEL, Turn, turns_of_lines, with_labels_as_speakers

_TEXT = ("text", "value", "transcript", "utterance", "content")
_START = ("start", "start_time", "begin", "onset")
_END = ("end", "end_time", "stop_time", "stop", "offset")
_SPEAKER = ("speaker", "speaker_id", "speaker_name", "role")
_CUE_TIMES = re.compile(rf"\s*({CLOCK})\s*-->\s*({CLOCK})")
_VOICE_TAG = re.compile(r"<v(?:\.[^ >]*)?\s+([^>]+)>")
_LABELLED_LINE = re.compile(rf"\n(?={LABEL.pattern})")  # a second speaker within one cue


def read_turns(source: Source, known_speakers: Collection[str] | None = ()) -> list[Turn]:
    """The turns in the order of the file.

    A leading `Name:` is read as a speaker if the file uses such labels throughout, or if it is
    one of `known_speakers`. With None, no text is read as a label.
    """
    with source.blamed():
        if source.suffix not in _READERS:
            raise DamagedInputError(
                f"'{source.suffix}' is not a transcript format. Save it as {', '.join(_READERS)}"
            )
        turns = _READERS[source.suffix](source)
    return turns if known_speakers is None else with_labels_as_speakers(turns, known_speakers)


def _lines(source: Source) -> list[str]:
    return re.split(r"\r*\n|\r", source.read_text(limits.TRANSCRIPT_BYTES).rstrip("\x1a"))


def _read_plain(source: Source) -> list[Turn]:
    return turns_of_lines("\n".join(_lines(source)))


def _read_cues(source: Source) -> list[Turn]:
    """SRT and WebVTT."""
    lines = _lines(source)
    starts = [number for number, line in enumerate(lines) if "-->" in line]
    if not starts and not lines[0].startswith("WEBVTT"):
        raise DamagedInputError("it has no line of times with '-->'. Export it again")
    turns = []
    for number, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        times = _CUE_TIMES.match(lines[number])
        if times is None:
            raise DamagedInputError(f"line {number + 1} is not 'hh:mm:ss.mmm --> ...'. Mend it")
        start, end = map(_seconds, times.groups())
        body = _cue_body(lines[number + 1 : following], is_last=following == len(lines))
        untagged, *tagged = _VOICE_TAG.split(body)
        plain = [(None, part) for part in _LABELLED_LINE.split(untagged)[::2]]
        for speaker, text in [*plain, *zip(tagged[::2], tagged[1::2], strict=True)]:
            if words := _without_markup(text):
                turns.append(Turn(words, start, end, speaker and html.unescape(speaker).strip()))
    return turns


def _cue_body(lines: list[str], is_last: bool) -> str:
    blocks = re.split(r"\n\s*\n", "\n".join(lines).strip("\n").rstrip())
    if len(blocks) == 1 and not is_last:  # only the next cue's number may follow directly
        return re.sub(r"(^|\n)\s*\d+$", "", blocks[0])
    return blocks[0]


def _without_markup(text: str) -> str:
    return " ".join(html.unescape(re.sub(r"</?[a-z\d][^>]*>|\{\\[^}]*\}", "", text)).split())


def _read_whisper(source: Source) -> list[Turn]:
    try:
        document = json.loads(source.read_text(limits.TRANSCRIPT_BYTES))
        return [_whisper_turn(segment) for segment in _whisper_segments(document)]
    except json.JSONDecodeError as error:
        raise DamagedInputError(f"line {error.lineno} is not JSON. Export it again") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise DamagedInputError(
            "it is not Whisper's JSON. It needs 'segments', each with 'start', 'end' and 'text'"
        ) from None


def _whisper_segments(document: dict | list) -> list[dict]:
    if isinstance(document, list):
        return document
    if "chunks" in document:  # transformers
        return [
            {"text": chunk["text"], "start": chunk["timestamp"][0], "end": chunk["timestamp"][1]}
            for chunk in document["chunks"]
        ]
    if "transcription" in document:  # whisper.cpp
        return [
            {
                "text": s["text"],
                "start": s["offsets"]["from"] / 1e3,
                "end": s["offsets"]["to"] / 1e3,
            }
            for s in document["transcription"]
        ]
    return document["segments"] if "segments" in document else [{"text": document["text"]}]


def _whisper_turn(segment: dict) -> Turn:
    start, end = (_seconds(str(segment.get(key))) for key in ("start", "end"))
    speaker = segment.get("speaker")
    return Turn(segment["text"].strip(), start, end, None if speaker is None else str(speaker))


def _read_rows(source: Source) -> list[Turn]:
    table = read_table(
        source,
        lambda columns: len(columns & {*_TEXT, *_START, *_SPEAKER}) >= min(2, len(columns)) > 0,
        "text, and optionally start, end and speaker",
        most_bytes=limits.TRANSCRIPT_BYTES,
    )
    text, start, end, speaker = (
        next((name for name in names if table.has(name)), None)
        for names in (_TEXT, _START, _END, _SPEAKER)
    )
    others = set(table.columns) - {text, start, end, speaker, "", "confidence", "duration"}
    if text is None and (others or not (start and end and speaker)):
        raise DamagedInputError("it has no column named text. Rename the column of words")
    if others and not (speaker and start):
        _refuse_unread(others, speaker, start)
    unit = 1000 if _is_whisper_tsv(source, table.columns, table.rows) else 1
    grouping = _grouping_marks([row[name] for row in table.rows for name in (start, end) if name])
    return [
        Turn(
            row[text] if text else "",
            _time_in(row, start, unit, grouping),
            _time_in(row, end, unit, grouping),
            parse_id(row[speaker]) or None if speaker else None,
        )
        for row in table.rows
    ]


def _refuse_unread(others: set[str], speaker: str | None, start: str | None) -> None:
    """A column of speakers or times under another name must not be passed over."""
    for column in sorted(others):
        if speaker is None and re.search(r"speak|spk|talker|who|person", column):
            raise DamagedInputError(f"if column '{column}' gives the speaker, name it speaker")
        if start is None and re.search(r"start|begin", column):
            raise DamagedInputError(f"if column '{column}' gives seconds, name it start")


def _is_whisper_tsv(source: Source, columns: list[str], rows: list[Row]) -> bool:
    """Whisper's own TSV counts in milliseconds, without saying so."""
    if source.suffix != ".tsv" or columns != ["start", "end", "text"] or not rows:
        return False
    if not all(row["start"].isdecimal() and row["end"].isdecimal() for row in rows):
        return False
    return sum(int(row["end"]) - int(row["start"]) for row in rows) / len(rows) >= 300


def _grouping_marks(times: list[str]) -> str:
    """A pattern for the thousands separator. 1,212 is a thousand only beside the likes of 2.5."""
    decimal = {m[1] for time in times if (m := re.search(r"([.,])(\d{1,2}|\d{4,})$", time))}
    other = {".": ",", ",": "."}[decimal.pop()] if len(decimal) == 1 else ""
    return rf"(?<=\d)[\s{other}](?=\d{{3}}(?!\d))"


def _time_in(row: Row, column: str | None, unit: int, grouping: str) -> float | None:
    try:
        seconds = _seconds(re.sub(grouping, "", row[column])) if column else None
    except ValueError:
        raise DamagedInputError(
            f"row {row.number}: {column} is not a time. Give seconds, or hh:mm:ss.mmm"
        ) from None
    return None if seconds is None else seconds / unit


def _read_rttm(source: Source) -> list[Turn]:
    turns, recordings = [], set()
    for number, line in enumerate(_lines(source), 1):
        fields = line.split()
        if fields[:1] != ["SPEAKER"]:
            continue
        try:
            start, length = float(fields[3]), float(fields[4])
            turns.append(Turn("", start, start + length, fields[7]))
        except (IndexError, ValueError):
            raise DamagedInputError(f"line {number} is not an RTTM turn. Mend it") from None
        recordings.add(fields[1])
    if len(recordings) != 1:
        raise DamagedInputError(f"it has turns of {len(recordings)} recordings. Give it one")
    return turns


def _seconds(time: str) -> float | None:
    if is_missing(time):
        return None
    parts = plain_digits(time).split(":")
    seconds = sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))
    if len(parts) > 3 or not abs(seconds) < 1e9:
        raise ValueError("not a time")
    return seconds


_READERS: dict[str, Callable[[Source], list[Turn]]] = {
    ".txt": _read_plain,
    ".csv": _read_rows,
    ".tsv": _read_rows,
    ".srt": _read_cues,
    ".vtt": _read_cues,
    ".json": _read_whisper,
    ".rttm": _read_rttm,
}
TRANSCRIPT_SUFFIXES = tuple(_READERS)
