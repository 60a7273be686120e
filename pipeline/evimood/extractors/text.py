"""mBERT embeddings of sentences."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import torch

from evimood.extractors.entries import embedding_type, remembering_damage, timed_schema, writing
from evimood.extractors.mbert import WIDTH, Mbert, load_mbert
from evimood.extractors.requests import Request
from evimood.extractors.tokens import tokenise
from evimood.runtime.devices import torch_device
from evimood.runtime.weights import MBERT
from evimood.runtime.worker import Context

_SCHEMA = timed_schema(sentence=pa.int32(), tokens=pa.int32(), embedding=embedding_type(WIDTH))
_WORDS = pa.field("token_ids", pa.list_(pa.int32()))
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384, "mps": 4096}


def extract(context: Context, requests: Sequence[Request]) -> None:
    readable = []
    for request in requests:
        with remembering_damage(request):
            readable.append((request, tokenise(request.input.lines, context.weights)))
    model, device = _model(context, requests[0].recipe["precision"])
    sentences = [ids for _, tokenised in readable for _, ids in tokenised.pieces]
    embeddings = _embed(sentences, model, device, context)
    for request, tokenised in readable:
        pieces = tokenised.pieces
        schema = _SCHEMA.append(_WORDS) if request.recipe.get("keep_tokens") else _SCHEMA
        with writing(request, schema) as writer:
            if pieces:
                writer.add(
                    {
                        "time": [time for time, _ in pieces],
                        "sentence": range(len(pieces)),
                        "tokens": [len(ids) for _, ids in pieces],
                        "token_ids": [ids for _, ids in pieces],
                        "embedding": np.stack(list(islice(embeddings, len(pieces)))),
                    }
                )
            writer.finish(None if pieces else "no words of the participant", tokenised.warning)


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
    return torch.stack([own.mean(dim=0) for own in states]).cpu().numpy()
