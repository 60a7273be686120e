"""Normal-Inverse-Gamma evidence: its head, fusion and loss. EviDep's equations 14-23."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

_EPSILON = 1e-6


class Evidence(NamedTuple):
    """Equation 14. The four tensors have one shape."""

    delta: Tensor  # the estimate
    gamma: Tensor  # virtual observations of the mean
    alpha: Tensor  # shape of the variance's distribution
    beta: Tensor  # its scale


class EvidenceHead(nn.Module):
    """Equations 16 and 17."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, 4)
        # Untrained, a head predicts roughly the variance of a standardised score.
        nn.init.normal_(self.project.weight, std=0.01)
        self.project.bias = nn.Parameter(torch.tensor([0.0, 0.5, 0.5, 1.0]))

    def forward(self, features: Tensor) -> Tensor:
        """The parts of an `Evidence`, along the last axis."""
        raw = self.project(features)
        floors = raw.new_tensor([0, 1, 0]) + _EPSILON
        return torch.cat([raw[..., :1], softplus(raw[..., 1:]) + floors], dim=-1)


def fuse(branches: Evidence, present: Tensor) -> Evidence:
    """Equations 18-20, from (batch, branches) to (batch,). An absent branch adds nothing.

    All branches are fused at once, because this weighting is not associative.
    """
    gamma, alpha, beta = (value * present for value in branches[1:])
    strength = gamma + 2 * alpha
    delta = (strength * branches.delta).sum(dim=1) / strength.sum(dim=1)
    conflict = gamma * (branches.delta - delta[:, None]) ** 2
    return Evidence(
        delta,
        gamma.sum(dim=1),
        alpha.sum(dim=1) + (present.sum(dim=1) - 1) / 2,
        (beta + conflict / 2).sum(dim=1),
    )


def negative_log_likelihood(evidence: Evidence, target: Tensor) -> Tensor:
    """Equation 21."""
    delta, gamma, alpha, beta = evidence
    omega = 2 * beta * (1 + gamma)
    return (
        0.5 * torch.log(math.pi / gamma)
        - alpha * torch.log(omega)
        + (alpha + 0.5) * torch.log(gamma * (target - delta) ** 2 + omega)
        + torch.lgamma(alpha)
        - torch.lgamma(alpha + 0.5)
    )


def evidential_loss(evidence: Evidence, target: Tensor, penalty_weight: float) -> Tensor:
    """Equations 22 and 23."""
    penalty = (target - evidence.delta).abs() * (2 * evidence.gamma + evidence.alpha)
    return negative_log_likelihood(evidence, target) + penalty_weight * penalty
