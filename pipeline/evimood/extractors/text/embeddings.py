"""The rows of `text`. Import this in workers only: it loads torch."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from numpy.typing import ArrayLike

from evimood.errors import DamagedInputError
from evimood.extractors.base import Rows, Words
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.text.network import SentenceEncoder, Sentences, batches, load_encoder
from evimood.extractors.text.tokens import Tokenised, load_tokeniser
from evimood.runtime.devices import torch_device
from evimood.runtime.worker import Context


def embed_texts(
    batch: Sequence[Words], folder: EncoderFolder, encoder: SentenceEncoder, context: Context
) -> Iterator[Rows]:
    """Sentences of different texts share the encoder's batches."""
    texts = list(map(load_tokeniser(folder), batch))
    sentences = [piece.ids for text in texts for piece in text.pieces]
    embeddings = iter(embed(sentences, encoder, context))
    for words, text in zip(batch, texts, strict=True):
        if text.warning:
            words.warn(text.warning)
        yield _rows(text, list(islice(embeddings, len(text.pieces))))


@torch.inference_mode()
def embed(sentences: Sentences, encoder: SentenceEncoder, context: Context) -> list[np.ndarray]:
    distinct = list(dict.fromkeys(map(tuple, sentences)))  # people often give one short answer
    embeddings: dict[tuple[int, ...], np.ndarray] = {}
    for positions in batches(distinct, encoder.transformer.device):
        batch = [distinct[position] for position in positions]
        embeddings |= zip(batch, encoder(batch).cpu().numpy(), strict=True)
        context.report(len(embeddings) / len(distinct))
    return [embeddings[tuple(sentence)] for sentence in sentences]


def _rows(text: Tokenised, embeddings: list[np.ndarray]) -> Iterator[dict[str, ArrayLike]]:
    if text.damage:
        raise DamagedInputError(text.damage)
    if pieces := text.pieces:
        yield {
            "time": np.array([piece.time for piece in pieces], float),
            "sentence": range(len(pieces)),
            "turn": [piece.turn for piece in pieces],
            "tokens": [len(piece.ids) for piece in pieces],
            "token_ids": [piece.ids for piece in pieces],
            "embedding": np.stack(embeddings),
        }


def encoder_at(
    precision: str, folder: EncoderFolder, is_mbert: bool, context: Context
) -> SentenceEncoder:
    if precision == "fp32":
        return load_encoder(folder, torch_device(context.device, context.threads))
    from evimood.extractors.text.int8 import load_int8_encoder  # loads ONNX Runtime

    torch_device("cpu", context.threads)
    return load_int8_encoder(folder, is_mbert, context.threads)
