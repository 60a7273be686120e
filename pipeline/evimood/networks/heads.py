"""What a branch of EviDep outputs: the paper's evidence, or a baseline's simpler output.

Every head gives a vector whose first value is the estimate.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from evimood.networks.nig import Evidence, EvidenceHead, evidential_loss
from evimood.statistics.intervals import QUANTILE_LEVELS


class GaussianHead(nn.Linear):
    """A mean and a standard deviation."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 2)
        _initialised(self, torch.tensor([0, 0.5]))

    def forward(self, features: Tensor) -> Tensor:
        mean, raw_std = super().forward(features).unbind(dim=-1)
        return torch.stack([mean, softplus(raw_std) + 1e-3], dim=-1)


class QuantileHead(nn.Linear):
    """The median, then the quantile at each of QUANTILE_LEVELS."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, len(QUANTILE_LEVELS))
        _initialised(self, torch.special.ndtri(torch.tensor(QUANTILE_LEVELS)).float())

    def forward(self, features: Tensor) -> Tensor:
        quantiles = super().forward(features).sort(dim=-1).values
        return torch.cat([quantiles[..., len(QUANTILE_LEVELS) // 2, None], quantiles], dim=-1)


def _point_head(inputs: int) -> nn.Module:
    return _initialised(nn.Linear(inputs, 1), torch.zeros(1))


def _initialised(layer: nn.Linear, bias: Tensor) -> nn.Linear:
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
    """The loss of each output vector, not reduced."""
    if family == "evidential":
        return evidential_loss(Evidence(*values.unbind(dim=-1)), target, evidence_penalty)
    if family == "quantiles":
        residual, levels = target[..., None] - values[..., 1:], values.new_tensor(QUANTILE_LEVELS)
        return 2 * torch.maximum(levels * residual, (levels - 1) * residual).mean(dim=-1)
    squared_error = (target - values[..., 0]) ** 2
    if family == "point":
        return squared_error
    std = values[..., 1]
    return std.log() + squared_error / std**2 / 2
