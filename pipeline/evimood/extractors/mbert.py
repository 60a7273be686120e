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


class _Affine(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = (nn.Parameter(t, requires_grad=False) for t in (weight, bias))


class Dense(_Affine):
    def __init__(self, stored: dict[str, Tensor], name: str) -> None:
        super().__init__(stored[f"{name}.weight"], stored[f"{name}.bias"])

    def forward(self, states: Tensor) -> Tensor:
        return linear(states, self.weight, self.bias)


class _Norm(_Affine):
    def __init__(self, stored: dict[str, Tensor], name: str) -> None:
        super().__init__(stored[f"{name}.LayerNorm.gamma"], stored[f"{name}.LayerNorm.beta"])

    def forward(self, states: Tensor) -> Tensor:
        return layer_norm(states, (WIDTH,), self.weight, self.bias, _EPSILON)


class _Embeddings(nn.Module):
    def __init__(self, stored: dict[str, Tensor], name: str) -> None:
        super().__init__()
        self.words, self.positions, self.types = (
            nn.Buffer(stored[f"{name}.{table}_embeddings.weight"])
            for table in ("word", "position", "token_type")
        )
        self.norm = _Norm(stored, name)

    def forward(self, sentences: Sequence[Sequence[int]]) -> Tensor:
        ids = [token for sentence in sentences for token in sentence]
        places = [place for sentence in sentences for place in range(len(sentence))]
        return self.norm(self.words[ids] + self.types[0] + self.positions[places])


class _Layer(nn.Module):
    def __init__(self, stored: dict[str, Tensor], name: str) -> None:
        super().__init__()
        self.query, self.key, self.value = (
            Dense(stored, f"{name}.attention.self.{role}") for role in ("query", "key", "value")
        )
        self.merge = Dense(stored, f"{name}.attention.output.dense")
        self.attention_norm = _Norm(stored, f"{name}.attention.output")
        self.widen = Dense(stored, f"{name}.intermediate.dense")
        self.narrow = Dense(stored, f"{name}.output.dense")
        self.output_norm = _Norm(stored, f"{name}.output")

    def forward(self, states: Tensor, lengths: list[int]) -> Tensor:
        """A token attends within its own sentence. `states` is (tokens, width)."""
        projected = (project(states) for project in (self.query, self.key, self.value))
        by_head = (part.view(1, len(states), _HEADS, -1).transpose(1, 2) for part in projected)
        sentences = zip(*(part.split(lengths, dim=2) for part in by_head), strict=True)
        attended = torch.cat([scaled_dot_product_attention(*qkv) for qkv in sentences], dim=2)
        states = self.attention_norm(states + self.merge(attended[0].transpose(0, 1).flatten(1)))
        return self.output_norm(states + self.narrow(gelu(self.widen(states))))


class Mbert(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        stored = load_file(folder / "model.safetensors")
        self.embeddings = _Embeddings(stored, "bert.embeddings")
        self.layers = nn.ModuleList(
            _Layer(stored, f"bert.encoder.layer.{n}") for n in range(_LAYERS)
        )

    def forward(self, sentences: Sequence[Sequence[int]], layers_left_out: int = 0) -> Tensor:
        """Each token's state, from token ids."""
        states, lengths = self.embeddings(sentences), list(map(len, sentences))
        for layer in self.layers[: _LAYERS - layers_left_out]:
            states = layer(states, lengths)
        return states


@cache
def load_mbert(folder: Path, device: torch.device) -> Mbert:
    return Mbert(folder).to(device)
