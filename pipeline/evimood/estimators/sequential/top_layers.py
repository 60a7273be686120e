"""mBERT's top layers as the trainable front of UDIL-DD's classifier."""

from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from evimood.estimators.monitoring import current_monitor
from evimood.estimators.sequential.inputs import LabelledRows
from evimood.extractors.mbert import load_mbert
from evimood.runtime.weights import MBERT


class TopLayers(nn.Module):
    def __init__(self, weights: Path, count: int, device: torch.device) -> None:
        super().__init__()
        self._source = weights / MBERT.folder, count, device
        self.layers = deepcopy(load_mbert(self._source[0], device).layers[-count:]).requires_grad_()

    def inputs(self, domain: LabelledRows) -> np.ndarray:
        """For each visit, its sentences' lengths and their states below the trained layers."""
        states_by_visit = np.empty(len(domain), object)
        for position, sentences in enumerate(domain.tokens):
            states_by_visit[position] = _frozen_states(*self._source, tuple(map(tuple, sentences)))
            current_monitor().report()
        return states_by_visit

    def forward(self, visits: np.ndarray | tuple) -> Tensor:
        rows = []
        for lengths, states in [visits] if isinstance(visits, tuple) else visits:
            states = states.to(self._source[2])
            for layer in self.layers:
                states = layer(states, lengths)
            rows.append(states.mean(dim=0))
        return nn.functional.normalize(torch.stack(rows), dim=1)


@cache
def _frozen_states(
    folder: Path, count: int, device: torch.device, sentences: tuple[tuple[int, ...], ...]
) -> tuple[list[int], Tensor]:
    return list(map(len, sentences)), load_mbert(folder, device)(sentences, count).cpu()
