"""A turn of speech."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evimood.media.spans import Span

# Scripts with no spaces between words, in which each character counts as one.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]|(?<!\S)[^\w\s]*[^\W{UNSPACED}]")


@dataclass(frozen=True)
class Turn:
    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None  # None if the file does not say

    @property
    def span(self) -> Span | None:
        return None if self.start is None or self.end is None else (self.start, self.end)

    @property
    def word_count(self) -> int:
        return len(_WORD.findall(self.text))


def spans_of(turns: Iterable[Turn]) -> list[Span]:
    return [turn.span for turn in turns if turn.span]
