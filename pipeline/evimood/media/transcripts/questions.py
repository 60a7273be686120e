"""Telling an interview from a post or a monologue, where no label names a speaker."""

import re
from collections.abc import Callable
from itertools import pairwise

_QUESTION = re.compile(r"[?？؟]\W{0,3}$|[吗呢]$")
_SECOND_PERSON = re.compile(r"\b(?:you|your|tell me|describe)\b|[你您]", re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？؟])")
# A post may ask its readers things, but it does not go on to answer for them again and again.
_LONGEST_PROMPT = 100  # characters
_FEWEST_EXCHANGES, _LINES_AN_EXCHANGE, _SENTENCES_AN_EXCHANGE = 2, 8, 3


def is_prompt(words: str) -> bool:
    is_short = len(words) <= _LONGEST_PROMPT
    return bool(_QUESTION.search(words.strip()) or (is_short and _SECOND_PERSON.search(words)))


def reads_as_interview(lines: list[str]) -> bool:
    if sum(line.startswith(">>") or line.endswith("[SPEAKER_TURN]") for line in lines) > 1:
        return True  # captions and whisper.cpp mark a change of speaker so
    if _has_exchanges(lines, _is_question, _LINES_AN_EXCHANGE):
        return True
    sentences = [part for line in lines for part in _SENTENCE_BREAK.split(line) if part]
    return _has_exchanges(sentences, _asks_someone, _SENTENCES_AN_EXCHANGE)


def _has_exchanges(parts: list[str], is_asking: Callable[[str], bool], longest: int) -> bool:
    answered = sum(
        is_asking(first) and not _is_question(second) and not _SECOND_PERSON.search(second)
        for first, second in pairwise(parts)
    )
    return answered >= max(_FEWEST_EXCHANGES, len(parts) / longest)


def _is_question(words: str) -> bool:
    return bool(_QUESTION.search(words))


def _asks_someone(words: str) -> bool:
    is_short = len(words) <= _LONGEST_PROMPT
    return is_short and _is_question(words) and bool(_SECOND_PERSON.search(words))
