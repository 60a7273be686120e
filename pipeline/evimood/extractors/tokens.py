"""A text's sentences as mBERT's tokens, and whether mBERT can read them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from tokenizers import Tokenizer

from evimood.errors import DamagedInputError
from evimood.extractors.requests import Line, Request
from evimood.extractors.sentences import split_sentences
from evimood.runtime.weights import MBERT
from evimood.runtime.worker import Context

_MOST_TOKENS = 510  # and the two that mark the ends
_NOTED_UNKNOWN_SHARE, _MOST_UNKNOWN_SHARE = 0.1, 0.5

Piece = tuple[float | None, list[int]]  # when it starts, and its tokens


@dataclass(frozen=True)
class Tokenised:
    pieces: list[Piece]
    warning: str | None


def tokenise(lines: tuple[Line, ...], weights: Path) -> Tokenised:
    """A sentence too long for mBERT is split evenly, never cut off. Raises DamagedInputError."""
    tokenizer = load_tokenizer(weights / MBERT.folder)
    (opening, closing), unknown_id = tokenizer.encode("").ids, tokenizer.token_to_id("[UNK]")
    pieces, read, unread = [], list[str](), list[str]()
    for time, line in lines:
        for sentence in split_sentences(line):
            encoding = tokenizer.encode(sentence, add_special_tokens=False)
            ids = encoding.ids
            for part in np.array_split(ids, -(-len(ids) // _MOST_TOKENS)) if ids else ():
                pieces.append((time, [opening, *part.tolist(), closing]))
            for token, (start, end) in zip(ids, encoding.offsets, strict=True):
                (unread if token == unknown_id else read).append(sentence[start:end])
    return Tokenised(pieces, _warning("".join(read), "".join(unread)))


def is_affected(context: Context, requests: list[Request]) -> bool:
    """Revision 0 ended sentences at abbreviations, and embedded text that mBERT cannot read."""
    tokenised = tokenise(requests[0].input.lines, context.weights)
    stored = pq.read_table(requests[0].entry, columns=["tokens"], use_threads=False)["tokens"]
    return bool(tokenised.warning) or stored.to_pylist() != [len(t) for _, t in tokenised.pieces]


def _warning(read: str, unread: str) -> str | None:
    """By letters, since one unknown token can stand for a whole phrase, and emoji are no words."""
    known, unknown = (sum(map(str.isalpha, text)) for text in (read, unread))
    share = unknown / (known + unknown) if known + unknown else float(len(unread) > len(read))
    cause = f"mBERT has no token for {share:.0%} of the text"
    if share > _MOST_UNKNOWN_SHARE:
        raise DamagedInputError(
            f"{cause}, so its embeddings would say nothing. Check the text's encoding and script, "
            "or leave text out of `kinds`"
        )
    return cause if share > _NOTED_UNKNOWN_SHARE else None


@cache
def load_tokenizer(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / "tokenizer.json"))
