"""A text encoder's top layers as the trainable front of UDIL-DD's classifier."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from evimood.estimators.monitoring import current_monitor
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.encoders.loading import layers_of
from evimood.extractors.text.extractor import Text
from evimood.extractors.text.network import SentenceEncoder, Sentences, batches, load_encoder

# Batches of a visit's sentences, each with what the last frozen layer made of it.
Frozen = list[tuple[Sentences, Any]]


class TopLayers(nn.Module):
    """Its own copies of those layers, which it lends to the one encoder that a process holds."""

    def __init__(self, folder: Path, count: int, device: torch.device) -> None:
        super().__init__()
        self._source = EncoderFolder(Text.key(), folder), count, device
        self.layers = deepcopy(_encoder(*self._source)[1][-count:]).requires_grad_().eval()

    def train(self, mode: bool = True) -> Self:
        """It has no dropout, so that it starts from the stored features."""
        return super().train(False)

    def inputs(self, tokens_by_visit: np.ndarray) -> np.ndarray:
        frozen_by_visit = np.empty(len(tokens_by_visit), object)
        for position, sentences in enumerate(tokens_by_visit):
            frozen_by_visit[position] = _frozen(*self._source, tuple(map(tuple, sentences)))
            current_monitor().report()
        return frozen_by_visit

    def forward(self, visits: np.ndarray | Frozen) -> Tensor:
        rows = map(self._row, [visits] if isinstance(visits, list) else visits)
        return nn.functional.normalize(torch.stack(list(rows)), dim=1)

    def _row(self, visit: Frozen) -> Tensor:
        """The sum of its sentences' embeddings, each weighted by its length."""
        (encoder, stack), (_, count, device) = _encoder(*self._source), self._source
        parts = []
        for batch, stored in visit:
            below = tree_map_only(Tensor, lambda tensor: tensor.to(device), stored)
            skipping = [lambda *_, below=below, **__: below] * (len(stack) - count)
            with _running(stack, [*skipping, *(layer.forward for layer in self.layers)]):
                embeddings = encoder(batch)
            parts.append(embeddings.new_tensor(list(map(len, batch))) @ embeddings)
        return torch.stack(parts).sum(dim=0)


@cache
def _encoder(
    folder: EncoderFolder, count: int, device: torch.device
) -> tuple[SentenceEncoder, nn.ModuleList]:
    encoder = load_encoder(folder, device)
    stack = layers_of(encoder.transformer)
    if stack is None or len(stack) < count:
        raise folder.unusable(f"it has no {count} layers to train. Lower sequential.top_layers")
    return encoder, stack


@cache
def _frozen(folder: EncoderFolder, count: int, device: torch.device, visit: Sentences) -> Frozen:
    encoder, stack = _encoder(folder, count, device)
    in_batches = [[visit[n] for n in positions] for positions in batches(visit, device)]
    if count == len(stack):
        return [(batch, None) for batch in in_batches]
    outputs = []
    with stack[-count - 1].register_forward_hook(lambda _, __, output: outputs.append(output)):
        for batch in in_batches:
            encoder(batch)
    return list(zip(in_batches, tree_map_only(Tensor, Tensor.cpu, outputs), strict=True))


@contextmanager
def _running(stack: nn.ModuleList, functions: Iterable[Callable[..., Any]]) -> Iterator[None]:
    """In place of its layers. The model still prepares their masks and positions in its own way."""
    for layer, function in zip(stack, functions, strict=True):
        layer.forward = function
    try:
        yield
    finally:
        for layer in stack:
            del layer.forward
