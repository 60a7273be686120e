"""Splitting text into sentences, in any script."""

import re
import unicodedata

# What word processors put in place of typed marks. mBERT's vocabulary has none of them.
_TYPED = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "…": "..."})
_CLOSERS = r"""["'»)\]」』）]*"""
# A full stop ends a sentence only before a space, so that 3.5 and example.org stay whole.
_SENTENCE = re.compile(
    rf"\S.*?(?:[.!?]{_CLOSERS}(?=\s)|[。！？؟।॥۔][。！？؟।॥۔!?]*{_CLOSERS}|$)", re.MULTILINE
)
# A title never ends a sentence. Other abbreviations do, unless a small letter or a number follows.
_TITLE = re.compile(r"\b(?:Dr|Dra|Mr|Mrs|Ms|Mx|Prof|Sr|Sra|Srta|Mme|Mlle|vs|e\.g|i\.e|z\. ?B)\.$")
_ABBREVIATION = re.compile(r"\b(?:(?:[^\W\d]\.)+[^\W\d]|etc|approx|ca|bzw|usw|mg|min|hrs?)\.$")


def split_sentences(text: str) -> list[str]:
    """No character is lost: marks that stand alone join a neighbouring sentence."""
    lines = "\n".join(unicodedata.normalize("NFC", text).translate(_TYPED).splitlines())
    sentences: list[list[str]] = []
    has_words, end = False, 0
    for match in _SENTENCE.finditer(lines):
        piece = " ".join(match[0].split())
        is_same_line = "\n" not in lines[end : match.start()]
        if sentences and (
            not (has_words and _has_words(piece))
            or (is_same_line and _runs_on(sentences[-1][-1], piece))
        ):
            sentences[-1].append(piece)
        else:
            sentences.append([piece])
        has_words, end = has_words or _has_words(piece), match.end()
    return [" ".join(pieces) for pieces in sentences]


def _runs_on(before: str, after: str) -> bool:
    ending = before[-20:]
    is_continued = after[0].islower() or after[0].isdecimal()
    return bool(_TITLE.search(ending) or (is_continued and _ABBREVIATION.search(ending)))


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)
