"""Splitting text into sentences, in any script."""

import re
import unicodedata

# What word processors put in place of typed marks. mBERT's vocabulary has none of them.
_TYPED = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "…": "..."})
_CLOSERS = r"""["'»)\]」』）]*"""
# A full stop ends a sentence only before a space, so that 3.5 and example.org stay whole.
_SENTENCE = re.compile(
    rf"\S.*?(?:[.!?]+{_CLOSERS}(?=\s)|[。！？؟।॥۔][。！？؟।॥۔!?]*{_CLOSERS}|$)", re.MULTILINE
)


def split_sentences(text: str) -> list[str]:
    """No character is lost: marks that stand alone join a neighbouring sentence."""
    lines = "\n".join(unicodedata.normalize("NFC", text).translate(_TYPED).splitlines())
    sentences: list[str] = []
    for match in _SENTENCE.finditer(lines):
        piece = " ".join(match[0].split())
        if sentences and not (_has_words(piece) and _has_words(sentences[-1])):
            sentences[-1] += f" {piece}"
        else:
            sentences.append(piece)
    return sentences


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)
