"""The rows of `text`. Import this in workers only: it loads torch."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import ArrayLike

from evimood.errors import DamagedInputError
from evimood.extractors.base import Rows, Words
from evimood.extractors.entries import embedding_type, timed_schema
from evimood.extractors.mbert import WIDTH, Mbert, load_mbert
from evimood.extractors.tokens import Tokenised, tokenise
from evimood.runtime.devices import torch_device
from evimood.runtime.weights import MBERT
from evimood.runtime.worker import Context

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384, "mps": 4096}


def schema(keeps_tokens: bool) -> pa.Schema:
    words = {"token_ids": pa.list_(pa.int32())} if keeps_tokens else {}
    return timed_schema(
        sentence=pa.int32(), tokens=pa.int32(), embedding=embedding_type(WIDTH), **words
    )


def embed_texts(batch: Sequence[Words], context: Context, precision: str) -> Iterator[Rows]:
    """Sentences of different texts share mBERT's batches."""
    texts = [tokenise(words, context.weights) for words in batch]
    model, device = _model(context, precision)
    sentences = [ids for text in texts for _, ids in text.pieces]
    embeddings = _embed(sentences, model, device, context)
    for words, text in zip(batch, texts, strict=True):
        if text.warning:
            words.warn(text.warning)
        yield _rows(text, list(islice(embeddings, len(text.pieces))))


def _rows(text: Tokenised, embeddings: list[np.ndarray]) -> Iterator[dict[str, ArrayLike]]:
    if text.damage:
        raise DamagedInputError(text.damage)
    if pieces := text.pieces:
        yield {
            "time": np.array([time for time, _ in pieces], float),
            "sentence": range(len(pieces)),
            "tokens": [len(ids) for _, ids in pieces],
            "token_ids": [ids for _, ids in pieces],
            "embedding": np.stack(embeddings),
        }


def _model(context: Context, precision: str) -> tuple[Mbert, torch.device]:
    folder = context.weights / MBERT.folder
    if precision == "fp32":
        device = torch_device(context.device, context.threads)
        return load_mbert(folder, device), device
    from evimood.extractors.int8 import load_int8_mbert  # loads ONNX Runtime

    device = torch_device("cpu", context.threads)
    return load_int8_mbert(folder, context.threads), device


def _embed(
    sentences: list[list[int]], model: Mbert, device: torch.device, context: Context
) -> Iterator[np.ndarray]:
    batch: list[list[int]] = []
    tokens = 0
    for done, sentence in enumerate(sentences, 1):
        batch.append(sentence)
        tokens += len(sentence)
        if tokens >= _BATCH_TOKENS[device.type] or done == len(sentences):
            yield from mean_states(batch, model)
            context.report(done / len(sentences))
            batch, tokens = [], 0


def mean_states(batch: list[list[int]], model: Mbert) -> np.ndarray:
    states = model(batch).split(list(map(len, batch)))
    return torch.stack([sentence.mean(dim=0) for sentence in states]).cpu().numpy()
