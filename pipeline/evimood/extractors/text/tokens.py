"""A text's sentences as an encoder's tokens, and whether the encoder can read them."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import transformers

from evimood.extractors import reasons
from evimood.extractors.base import Words
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.encoders.loading import AS_DATA, opening
from evimood.extractors.sentences import split_sentences
from evimood.extractors.text.declared import Declared
from evimood.extractors.text.network import LENGTH_STEP

_NOTED_UNKNOWN_SHARE, _MOST_UNKNOWN_SHARE = 0.1, 0.5
_USUAL_LIMIT, _NO_LIMIT = 512, 10**6


class Piece(NamedTuple):
    """A sentence, or part of a long one."""

    turn: int
    time: float | None
    ids: list[int]


@dataclass(frozen=True)
class Tokenised:
    pieces: list[Piece]
    warning: str | None = None
    damage: str | None = None  # why there are no pieces, if the encoder cannot read the text


class Tokeniser:
    def __init__(self, folder: EncoderFolder) -> None:
        declared = Declared.of(folder)
        with opening(folder):
            self._tokenizer = tokenizer = _open_tokenizer(folder)
            plain = self._ids("a")
            marked = tokenizer("a")["input_ids"]
            start = marked.index(plain[0])
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise folder.unusable("it has no tokenizer. Save one in it with save_pretrained")
        self._opening = [*marked[:start], *self._ids(declared.prompt.rstrip())]
        self._closing = marked[start + len(plain) :]
        limit = declared.most_tokens or _limit(folder, tokenizer.model_max_length)
        self._room = max(1, limit - len(self._opening) - len(self._closing))
        self._is_lower_cased = declared.is_lower_cased

    def __call__(self, words: Words) -> Tokenised:
        """A sentence too long for the encoder is split evenly, never cut off."""
        pieces, read, unread = [], list[str](), list[str]()
        turns = enumerate(words)
        for turn, time, sentence in ((n, t, s) for n, (t, x) in turns for s in split_sentences(x)):
            ids, parts = self._split(sentence.lower() if self._is_lower_cased else sentence)
            for part in np.array_split(ids, -(-len(ids) // self._room)) if ids else ():
                pieces.append(Piece(turn, time, [*self._opening, *part.tolist(), *self._closing]))
            unknown_id = self._tokenizer.unk_token_id
            for token, letters in zip(ids, parts, strict=True):
                (unread if token == unknown_id else read).append(letters)
        share = _unknown_share("".join(read), "".join(unread))
        cause = reasons.UNKNOWN_TOKENS(encoder="the text encoder", share=share)
        if share > _MOST_UNKNOWN_SHARE:
            remedy = reasons.UNKNOWN_TOKENS.remedy
            return Tokenised([], damage=f"{cause}, so its embeddings would say nothing. {remedy}")
        return Tokenised(pieces, cause if share > _NOTED_UNKNOWN_SHARE else None)

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False)["input_ids"]

    def _split(self, sentence: str) -> tuple[list[int], list[str]]:
        """Its tokens, and the text of each. A tokenizer in pure Python gives no offsets."""
        if not self._tokenizer.is_fast:
            return (ids := self._ids(sentence)), self._tokenizer.convert_ids_to_tokens(ids)
        encoding = self._tokenizer(sentence, add_special_tokens=False).encodings[0]
        return encoding.ids, [sentence[start:end] for start, end in encoding.offsets]


load_tokeniser = cache(Tokeniser)


def _open_tokenizer(folder: EncoderFolder) -> Any:
    """With no tokenizer_config.json, a model's class would guess, and BERT's would lower-case."""
    whole = folder.config("tokenizer.json", {}) if _lacks_options(folder) else {}
    if not whole:
        return transformers.AutoTokenizer.from_pretrained(folder.path, **AS_DATA)
    model = whole["model"]
    unknown = model["vocab"][model["unk_id"]][0] if model.get("unk_id") else model.get("unk_token")
    file = str(folder.path / "tokenizer.json")
    return transformers.PreTrainedTokenizerFast(tokenizer_file=file, unk_token=unknown)


def _lacks_options(folder: EncoderFolder) -> bool:
    return not (folder.path / "tokenizer_config.json").is_file()


def _limit(folder: EncoderFolder, stated: int) -> int:
    config = folder.config()
    positions = config.get("max_position_embeddings") or config.get("n_positions") or -1
    # This leaves room for padding, and for RoBERTa, whose 514 positions hold 512 tokens.
    usable = positions // LENGTH_STEP * LENGTH_STEP
    return min((n for n in (stated, usable) if 0 < n < _NO_LIMIT), default=_USUAL_LIMIT)


def _unknown_share(read: str, unread: str) -> float:
    """By letters, since one unknown token can stand for a whole phrase, and emoji are no words."""
    known, unknown = (sum(map(str.isalpha, text)) for text in (read, unread))
    return unknown / (known + unknown) if known + unknown else float(len(unread) > len(read))
