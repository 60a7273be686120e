"""The temporal encoder of EviDep, equation 1.

Throughout, steps have shape (batch, time, width), and a mask (batch, time) is true where a
step exists. Every row of a mask has at least one such step.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


class TransformerLayer(nn.Module):
    """Has no dropout on the attention weights, which would keep torch off its fused kernel."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.queries_keys_values = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            nn.Dropout(dropout),
        )

    def forward(self, steps: Tensor, mask: Tensor) -> Tensor:
        parts = self.queries_keys_values(steps).unflatten(2, (3, self.heads, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        # The kernel is quicker without a mask.
        attention_mask = None if mask.all() else mask[:, None, None]
        attended = scaled_dot_product_attention(query, key, value, attention_mask)
        steps = steps + self.merge(attended.transpose(1, 2).flatten(2))
        return steps + self.feed_forward(steps)


class TemporalEncoder(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(TransformerLayer(width, heads, dropout) for _ in range(layers))

    def forward(self, steps: Tensor, mask: Tensor) -> Tensor:
        steps = self.embed(steps.masked_fill(~mask[..., None], 0))
        steps = steps + _sinusoids(steps.shape[1], steps.shape[2], steps.device)
        for layer in self.layers:
            steps = layer(steps, mask)
        return steps


def masked_mean(steps: Tensor, mask: Tensor) -> Tensor:
    return (steps * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


@lru_cache(maxsize=16)
@torch.inference_mode(False)
def _sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    channel = torch.arange(width, device=device)
    angle = torch.arange(length, device=device)[:, None] / 10_000 ** (channel // 2 * 2 / width)
    return torch.where(channel % 2 == 0, angle.sin(), angle.cos())
