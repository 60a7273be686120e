"""Times as transcripts write them."""

import re
from dataclasses import replace
from statistics import median

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.tables import is_missing, plain_digits
from evimood.media.turns import Turn, spans_of

CLOCK = r"(?:\d{1,4}:){1,2}\d{1,2}(?:[.,]\d{1,9})?"
# As it stands beside a speaker's name: 0:12, [00:00:12], (10:15 AM), #00:00:12-3#, or a range.
STAMP = rf"[\[(#]?{CLOCK}(?: ?(?:-->|[-–]) ?{CLOCK})?(?: ?[AP]M)?(?:-\d#|[\])#])?"
_MAX_WORD_SECONDS, _MAX_MEDIAN_TURN_SECONDS = 30, 300


def seconds(time: str) -> float | None:
    """None for a blank. Raises ValueError."""
    if is_missing(time):
        return None
    parts = plain_digits(time).split(":")
    total = sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))
    if len(parts) > 3 or not abs(total) < 1e9:
        raise ValueError("not a time")
    return total


def is_time(cell: str) -> bool:
    return bool(re.fullmatch(rf"{CLOCK}|\d{{1,8}}(?:[.,]\d+)?", cell))


def in_seconds(turns: list[Turn]) -> list[Turn]:
    """Several tools count whole milliseconds without saying so. The speech rate shows it."""
    spans = spans_of(turns)
    if not spans or any(time % 1 for span in spans for time in span):
        return turns
    word_durations = [
        (t.span[1] - t.span[0]) / t.word_count for t in turns if t.span and t.word_count
    ]
    if word_durations:
        return from_milliseconds(turns) if median(word_durations) >= _MAX_WORD_SECONDS else turns
    if max(end for _, end in spans) > limits.RECORDING_SECONDS:
        return from_milliseconds(turns)
    if len(spans) > 1 and median(end - start for start, end in spans) > _MAX_MEDIAN_TURN_SECONDS:
        raise DamagedInputError(
            "its times could be seconds or milliseconds. Write them as hh:mm:ss, or name the "
            "columns start_ms and end_ms"
        )
    return turns


def from_milliseconds(turns: list[Turn]) -> list[Turn]:
    return [
        replace(turn, start=turn.start and turn.start / 1e3, end=turn.end and turn.end / 1e3)
        for turn in turns
    ]
