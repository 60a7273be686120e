"""mBERT embeddings of sentences."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from tokenizers import Tokenizer

from evimood.extractors.entries import embedding_type, timed_schema, writing
from evimood.extractors.mbert import WIDTH, Mbert, load_mbert
from evimood.extractors.requests import Request
from evimood.extractors.sentences import split_sentences
from evimood.runtime.devices import torch_device
from evimood.runtime.weights import MBERT
from evimood.runtime.worker import Context

_SCHEMA = timed_schema(sentence=pa.int32(), tokens=pa.int32(), embedding=embedding_type(WIDTH))
_WORDS = pa.field("token_ids", pa.list_(pa.int32()))
_MOST_TOKENS = 510  # and the two that mark the ends
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384, "mps": 4096}

Piece = tuple[float | None, list[int]]


def extract(context: Context, requests: Sequence[Request]) -> None:
    tokenizer = load_tokenizer(context.weights / MBERT.folder)
    model, device = _model(context, requests[0].recipe["precision"])
    pieces = [list(_pieces(request, tokenizer)) for request in requests]
    embeddings = _embed([ids for own in pieces for _, ids in own], model, device, context)
    for request, own in zip(requests, pieces, strict=True):
        schema = _SCHEMA.append(_WORDS) if request.recipe.get("keep_tokens") else _SCHEMA
        with writing(request, schema) as writer:
            if own:
                writer.add(
                    {
                        "time": [time for time, _ in own],
                        "sentence": range(len(own)),
                        "tokens": [len(ids) for _, ids in own],
                        "token_ids": [ids for _, ids in own],
                        "embedding": np.stack(list(islice(embeddings, len(own)))),
                    }
                )
            writer.finish(None if own else "no words of the participant")


def _model(context: Context, precision: str) -> tuple[Mbert, torch.device]:
    folder = context.weights / MBERT.folder
    if precision == "fp32":
        device = torch_device(context.device, context.threads)
        return load_mbert(folder, device), device
    from evimood.extractors.int8 import load_int8_mbert  # loads ONNX Runtime

    device = torch_device("cpu", context.threads)
    return load_int8_mbert(folder, context.threads), device


def _pieces(request: Request, tokenizer: Tokenizer) -> Iterator[Piece]:
    """Each sentence's tokens. One too long for mBERT is split evenly, never cut off."""
    opening, closing = tokenizer.encode("").ids
    for time, line in request.input.lines:
        for sentence in split_sentences(line):
            ids = tokenizer.encode(sentence, add_special_tokens=False).ids
            for part in np.array_split(ids, -(-len(ids) // _MOST_TOKENS)) if ids else ():
                yield time, [opening, *part.tolist(), closing]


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
    return torch.stack([own.mean(dim=0) for own in states]).cpu().numpy()


@cache
def load_tokenizer(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / "tokenizer.json"))
