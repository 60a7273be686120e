"""Correcting a transcript: a corpus's known faults, and a speech recogniser's repetition loops."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from evimood.media.spans import Span, total_seconds
from evimood.media.turns import Turn, spans_of

_MIN_REPEATS, _MIN_LOOPED_WORDS = 4, 12  # so that yeah, yeah, yeah, yeah is not a loop
_MIN_LOOP_CHARACTERS, _MAX_PHRASE_CHARACTERS = 60, 150


@dataclass(frozen=True)
class Corrections:
    """What a corpus's errata do to a recording."""

    shift_seconds: float = 0.0  # added to the transcript's times
    skipped: tuple[Span, ...] = ()  # on the recording's clock
    strip: str | None = None  # a pattern removed from each turn
    drop: str | None = None  # a pattern that removes a whole turn
    sparse_seconds: float | None = None  # turns this long, at under a word a second, are removed

    def applied(self, turns: list[Turn]) -> list[Turn]:
        return [self._corrected(turn) for turn in turns if not self._removes(turn)]

    def _removes(self, turn: Turn) -> bool:
        seconds = total_seconds(spans_of([turn]))
        is_sparse = self.sparse_seconds and self.sparse_seconds <= seconds > len(turn.text.split())
        return bool(is_sparse or (self.drop and re.search(self.drop, turn.text)))

    def _corrected(self, turn: Turn) -> Turn:
        text = " ".join(re.sub(self.strip, " ", turn.text).split()) if self.strip else turn.text
        start, end = (None if t is None else t + self.shift_seconds for t in (turn.start, turn.end))
        return replace(turn, text=text, start=start, end=end)


def without_loops(turns: list[Turn]) -> tuple[list[Turn], int]:
    """Blanks a line's repeats, and counts them. Their times stay, since the sound is real."""
    corrected, repeats = [], 0
    for _, group in groupby(turns, lambda turn: (turn.speaker, turn.text)):
        first, *rest = group
        count = 1 + len(rest)
        if count >= _MIN_REPEATS and count * first.word_count >= _MIN_LOOPED_WORDS:
            rest, repeats = [replace(turn, text="") for turn in rest], repeats + len(rest)
        corrected += [first, *rest]
    return corrected, repeats


def ends_in_loop(text: str) -> bool:
    """A recogniser that starts to repeat a phrase goes on until it is cut off."""
    body = text[:-2]  # the last word may be cut, or have its own punctuation
    if len(body) < _MIN_LOOP_CHARACTERS or body.count(body[-4:]) < _MIN_REPEATS:
        return False
    for period in range(1, min(_MAX_PHRASE_CHARACTERS, len(body) // _MIN_REPEATS) + 1):
        ending = body[-max(_MIN_LOOP_CHARACTERS, _MIN_REPEATS * period) :]
        if ending[period:] == ending[:-period]:
            return True
    return False
