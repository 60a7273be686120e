"""Telling an interview from a post or a monologue, where no label names a speaker."""

import re
from collections.abc import Callable
from itertools import pairwise

_QUESTION = re.compile(r"[?？؟]\W{0,3}$|[吗呢]$")
_SECOND_PERSON = re.compile(r"\b(?:you|your|tell me|describe)\b|[你您]", re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？؟])")
# A post may ask its readers things, but it does not go on to answer for them again and again.
_MAX_PROMPT_CHARACTERS = 100
_MIN_EXCHANGES, _MAX_LINES_PER_EXCHANGE, _MAX_SENTENCES_PER_EXCHANGE = 2, 8, 3


def is_prompt(words: str) -> bool:
    is_short = len(words) <= _MAX_PROMPT_CHARACTERS
    return bool(_QUESTION.search(words.strip()) or (is_short and _SECOND_PERSON.search(words)))


def reads_as_interview(lines: list[str]) -> bool:
    if sum(line.startswith(">>") or line.endswith("[SPEAKER_TURN]") for line in lines) > 1:
        return True  # captions and whisper.cpp mark a change of speaker this way
    if _has_exchanges(lines, _is_question, _MAX_LINES_PER_EXCHANGE):
        return True
    sentences = [part for line in lines for part in _SENTENCE_BREAK.split(line) if part]
    return _has_exchanges(sentences, _asks_someone, _MAX_SENTENCES_PER_EXCHANGE)


def _has_exchanges(parts: list[str], is_asking: Callable[[str], bool], max_parts: int) -> bool:
    answered = sum(
        is_asking(first) and not _is_question(second) and not _SECOND_PERSON.search(second)
        for first, second in pairwise(parts)
    )
    return answered >= max(_MIN_EXCHANGES, len(parts) / max_parts)


def _is_question(words: str) -> bool:
    return bool(_QUESTION.search(words))


def _asks_someone(words: str) -> bool:
    is_short = len(words) <= _MAX_PROMPT_CHARACTERS
    return is_short and _is_question(words) and bool(_SECOND_PERSON.search(words))
