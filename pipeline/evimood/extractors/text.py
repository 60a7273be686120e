"""mBERT embeddings of sentences.

Sentences are packed end to end, so no work goes into padding and none depends on its batch.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import transformers
from tokenizers import Tokenizer
from torch.nn.functional import scaled_dot_product_attention

from evimood.extractors.entries import embedding_type, timed_schema, writing
from evimood.extractors.requests import Request
from evimood.extractors.sentences import split_sentences
from evimood.runtime.devices import torch_device
from evimood.runtime.weights import MBERT
from evimood.runtime.worker import Context

_SCHEMA = timed_schema(sentence=pa.int32(), tokens=pa.int32(), embedding=embedding_type(768))
_WORDS = pa.field("token_ids", pa.list_(pa.int32()))
_MOST_TOKENS = 510  # and the two that mark the ends
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384, "mps": 4096}

Piece = tuple[float | None, list[int]]


def extract(context: Context, requests: Sequence[Request]) -> None:
    device = torch_device(context.device, context.threads)
    tokenizer, model = load_mbert(context.weights / MBERT.folder, device)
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


def _pieces(request: Request, tokenizer: Tokenizer) -> Iterator[Piece]:
    """Each sentence's tokens. One too long for mBERT is split evenly, never cut off."""
    opening, closing = tokenizer.encode("").ids
    for time, line in request.input.lines:
        for sentence in split_sentences(line):
            ids = tokenizer.encode(sentence, add_special_tokens=False).ids
            for part in np.array_split(ids, -(-len(ids) // _MOST_TOKENS)) if ids else ():
                yield time, [opening, *part.tolist(), closing]


def _embed(
    sentences: list[list[int]], model: Any, device: torch.device, context: Context
) -> Iterator[np.ndarray]:
    batch: list[list[int]] = []
    tokens = 0
    for done, sentence in enumerate(sentences, 1):
        batch.append(sentence)
        tokens += len(sentence)
        if tokens >= _BATCH_TOKENS[device.type] or done == len(sentences):
            yield from _mean_states(batch, model, device)
            context.report(done / len(sentences))
            batch, tokens = [], 0


def packed_inputs(sentences: Sequence[Sequence[int]], device: torch.device) -> dict[str, Any]:
    lengths = [len(sentence) for sentence in sentences]
    ids = torch.tensor([[token for sentence in sentences for token in sentence]], device=device)
    positions = torch.cat([torch.arange(length) for length in lengths]).to(device)
    return {
        "input_ids": ids,
        "token_type_ids": torch.zeros_like(ids),
        "position_ids": positions[None],
        "lengths": lengths,
    }


@torch.inference_mode()
def _mean_states(batch: list[list[int]], model: Any, device: torch.device) -> np.ndarray:
    inputs = packed_inputs(batch, device)
    states = model(**inputs).last_hidden_state[0].split(inputs["lengths"])
    return torch.stack([own.mean(dim=0) for own in states]).cpu().numpy()


def _attend_within_sentences(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    lengths: list[int],
    **_: Any,
) -> tuple[torch.Tensor, None]:
    parts = zip(*(tensor.split(lengths, dim=2) for tensor in (query, key, value)), strict=True)
    attended = torch.cat([scaled_dot_product_attention(*part) for part in parts], dim=2)
    return attended.transpose(1, 2), None


@cache
def load_mbert(folder: Path, device: torch.device) -> tuple[Tokenizer, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    transformers.AttentionInterface.register("packed", _attend_within_sentences)
    model = transformers.BertModel.from_pretrained(
        folder, add_pooling_layer=False, attn_implementation="packed", local_files_only=True
    )
    return Tokenizer.from_file(str(folder / "tokenizer.json")), model.to(device).eval()
