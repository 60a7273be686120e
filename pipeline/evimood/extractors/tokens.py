"""A text's sentences as mBERT's tokens, and whether mBERT can read them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from tokenizers import Tokenizer

from evimood.extractors import reasons
from evimood.extractors.base import Words
from evimood.extractors.requests import Request
from evimood.runtime.weights import MBERT

_MOST_TOKENS = 510  # and the two that mark the ends
_NOTED_UNKNOWN_SHARE, _MOST_UNKNOWN_SHARE = 0.1, 0.5

Piece = tuple[float | None, list[int]]  # when it starts, and its tokens


@dataclass(frozen=True)
class Tokenised:
    pieces: list[Piece]
    warning: str | None = None
    damage: str | None = None  # why there are no pieces, if mBERT cannot read the text


def tokenise(words: Words, weights: Path) -> Tokenised:
    """A sentence too long for mBERT is split evenly, never cut off."""
    tokenizer = load_tokenizer(weights / MBERT.folder)
    (opening, closing), unknown_id = tokenizer.encode("").ids, tokenizer.token_to_id("[UNK]")
    pieces, read, unread = [], list[str](), list[str]()
    for time, sentence in words.sentences:
        encoding = tokenizer.encode(sentence, add_special_tokens=False)
        ids = encoding.ids
        for part in np.array_split(ids, -(-len(ids) // _MOST_TOKENS)) if ids else ():
            pieces.append((time, [opening, *part.tolist(), closing]))
        for token, (start, end) in zip(ids, encoding.offsets, strict=True):
            (unread if token == unknown_id else read).append(sentence[start:end])
    share = _unknown_share("".join(read), "".join(unread))
    cause = reasons.UNKNOWN_TOKENS(share=share)
    if share > _MOST_UNKNOWN_SHARE:
        remedy = reasons.UNKNOWN_TOKENS.remedy
        return Tokenised([], damage=f"{cause}, so its embeddings would say nothing. {remedy}")
    return Tokenised(pieces, cause if share > _NOTED_UNKNOWN_SHARE else None)


def is_affected(request: Request, weights: Path) -> bool:
    """Revision 0 ended sentences at abbreviations, and embedded text that mBERT cannot read."""
    text = tokenise(Words(request.input.lines), weights)
    stored = pq.read_table(request.entry, columns=["tokens"], use_threads=False)["tokens"]
    is_split_alike = stored.to_pylist() == [len(ids) for _, ids in text.pieces]
    return bool(text.warning or text.damage) or not is_split_alike


def _unknown_share(read: str, unread: str) -> float:
    """By letters, since one unknown token can stand for a whole phrase, and emoji are no words."""
    known, unknown = (sum(map(str.isalpha, text)) for text in (read, unread))
    return unknown / (known + unknown) if known + unknown else float(len(unread) > len(read))


@cache
def load_tokenizer(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / "tokenizer.json"))
