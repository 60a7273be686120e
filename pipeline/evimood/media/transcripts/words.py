"""Joining single timed words into turns."""

import re
from collections.abc import Iterable

from evimood.media.turns import UNSPACED, Turn

_MAX_PAUSE_SECONDS = 1.0
_NEEDLESS_SPACE = re.compile(rf" (?=[,.!?，。！？])|(?<=[{UNSPACED}，。！？]) (?=[{UNSPACED}])")


def turns_of_words(words: Iterable[Turn]) -> list[Turn]:
    """A turn ends where the speaker changes or pauses."""
    runs: list[list[Turn]] = []
    for word in words:
        last = runs[-1][-1] if runs else None
        pause = word.span[0] - last.span[1] if last and last.span and word.span else 0
        if last and last.speaker == word.speaker and pause <= _MAX_PAUSE_SECONDS:
            runs[-1].append(word)
        else:
            runs.append([word])
    return list(map(_joined, runs))


def _joined(words: list[Turn]) -> Turn:
    text = _NEEDLESS_SPACE.sub("", " ".join(word.text for word in words))
    spans = [word.span for word in words if word.span]
    start, end = (spans[0][0], spans[-1][1]) if spans else (None, None)
    return Turn(text, start, end, words[0].speaker)
