"""mBERT on sentences packed end to end, so no work goes into padding and none depends on its batch.

Importing transformers' BertModel takes as long as embedding 2,500 tokens, in every worker. So the
weights are applied directly, and the tests hold the result to transformers' own.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

WIDTH = 768
_LAYERS, _HEADS, _EPSILON = 12, 12, 1e-12


class _Part(nn.Module):
    """The stored tensors under one prefix."""

    def __init__(self, stored: dict[str, Tensor], prefix: str) -> None:
        super().__init__()
        for name in (name for name in stored if name.startswith(prefix)):
            key = name.removeprefix(prefix).replace(".", "_")
            self.register_parameter(key, nn.Parameter(stored[name], requires_grad=False))

    def dense(self, name: str, states: Tensor) -> Tensor:
        return linear(states, getattr(self, f"{name}_weight"), getattr(self, f"{name}_bias"))

    def normalised(self, name: str, states: Tensor) -> Tensor:
        scale, shift = (getattr(self, f"{name}LayerNorm_{part}") for part in ("gamma", "beta"))
        return layer_norm(states, (WIDTH,), scale, shift, _EPSILON)


class _Embeddings(_Part):
    def forward(self, sentences: Sequence[Sequence[int]]) -> Tensor:
        words, positions, types = (
            getattr(self, f"{name}_embeddings_weight")
            for name in ("word", "position", "token_type")
        )
        ids = [token for sentence in sentences for token in sentence]
        places = [place for sentence in sentences for place in range(len(sentence))]
        return self.normalised("", words[ids] + types[0] + positions[places])


class _Layer(_Part):
    def forward(self, states: Tensor, lengths: list[int]) -> Tensor:
        """A token attends within its own sentence. `states` is (tokens, width)."""
        projected = (
            self.dense(f"attention_self_{own}", states) for own in ("query", "key", "value")
        )
        by_head = (own.view(1, len(states), _HEADS, -1).transpose(1, 2) for own in projected)
        sentences = zip(*(own.split(lengths, dim=2) for own in by_head), strict=True)
        attended = torch.cat([scaled_dot_product_attention(*own) for own in sentences], dim=2)
        merged = self.dense("attention_output_dense", attended[0].transpose(0, 1).flatten(1))
        states = self.normalised("attention_output_", states + merged)
        hidden = gelu(self.dense("intermediate_dense", states))
        return self.normalised("output_", states + self.dense("output_dense", hidden))


class Mbert(nn.Module):
    def __init__(self, stored: dict[str, Tensor]) -> None:
        super().__init__()
        self.embeddings = _Embeddings(stored, "bert.embeddings.")
        self.layers = nn.ModuleList(
            _Layer(stored, f"bert.encoder.layer.{n}.") for n in range(_LAYERS)
        )

    def forward(self, sentences: Sequence[Sequence[int]], layers_left_out: int = 0) -> Tensor:
        """Each token's state, from token ids."""
        states, lengths = self.embeddings(sentences), list(map(len, sentences))
        for layer in self.layers[: _LAYERS - layers_left_out]:
            states = layer(states, lengths)
        return states


@cache
def load_mbert(folder: Path, device: torch.device) -> Mbert:
    return Mbert(load_file(folder / "model.safetensors")).to(device)
