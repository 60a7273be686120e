"""What a branch of EviDep outputs: the paper's evidence, or one of its rivals' simpler outputs.

Every head gives a vector whose first value is the estimate.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from evimood.networks.nig import Evidence, EvidenceHead, evidential_loss
from evimood.statistics.intervals import QUANTILE_LEVELS


class GaussianHead(nn.Linear):
    """A mean and a deviation."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 2)
        _start_at(self, torch.tensor([0, 0.5]))

    def forward(self, features: Tensor) -> Tensor:
        mean, deviation = super().forward(features).unbind(dim=-1)
        return torch.stack([mean, softplus(deviation) + 1e-3], dim=-1)


class QuantileHead(nn.Linear):
    """The median, then the quantile at each of QUANTILE_LEVELS."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, len(QUANTILE_LEVELS))
        _start_at(self, torch.special.ndtri(torch.tensor(QUANTILE_LEVELS)).float())

    def forward(self, features: Tensor) -> Tensor:
        quantiles = super().forward(features).sort(dim=-1).values
        return torch.cat([quantiles[..., len(QUANTILE_LEVELS) // 2, None], quantiles], dim=-1)


def _point_head(inputs: int) -> nn.Module:
    return _start_at(nn.Linear(inputs, 1), torch.zeros(1))


def _start_at(layer: nn.Linear, bias: Tensor) -> nn.Linear:
    """Untrained, every head describes a standardised score, as the evidential one does."""
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(bias)
    return layer


HEADS: dict[str, Callable[[int], nn.Module]] = {
    "evidential": EvidenceHead,
    "gaussian": GaussianHead,
    "quantiles": QuantileHead,
    "point": _point_head,
}


def head_loss(family: str, values: Tensor, target: Tensor, evidence_penalty: float = 0) -> Tensor:
    """For each vector of values."""
    if family == "evidential":
        return evidential_loss(Evidence(*values.unbind(dim=-1)), target, evidence_penalty)
    if family == "quantiles":
        above, levels = target[..., None] - values[..., 1:], values.new_tensor(QUANTILE_LEVELS)
        return 2 * torch.maximum(levels * above, (levels - 1) * above).mean(dim=-1)
    squared = (target - values[..., 0]) ** 2
    return (
        squared if family == "point" else values[..., 1].log() + squared / values[..., 1] ** 2 / 2
    )
