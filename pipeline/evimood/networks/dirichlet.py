"""UDIL-DD's evidential classifier and its loss, equations 1-9. Class 1 is depressed."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, one_hot, softplus

CLASSES = 2


class DirichletClassifier(nn.Module):
    """mBERT stays frozen, so a trainable layer gives the features that MMD aligns."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Linear(inputs, width), nn.GELU())
        self.evidence = nn.Linear(width, CLASSES)

    def forward(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and the Dirichlet parameters of equation 4."""
        # Each row is scaled alone: a fitted scaler would belong to one domain.
        features = self.features(layer_norm(embeddings, embeddings.shape[1:]))
        return features, softplus(self.evidence(features)) + 1


def probabilities(alpha: Tensor) -> Tensor:
    """Equation 5."""
    return alpha / alpha.sum(dim=1, keepdim=True)


def uncertainty(alpha: Tensor) -> Tensor:
    """Equation 6."""
    return CLASSES / alpha.sum(dim=1)


def dirichlet_loss(alpha: Tensor, labels: Tensor, annealing: float) -> Tensor:
    """Equations 7-9, for each row. `annealing` runs from 0 to 1."""
    truth = one_hot(labels, CLASSES)
    fit = torch.digamma(alpha.sum(dim=1)) - (truth * torch.digamma(alpha)).sum(dim=1)
    misleading = truth + (1 - truth) * alpha
    total = misleading.sum(dim=1)
    divergence_from_uniform = (
        torch.lgamma(total)
        - math.lgamma(CLASSES)
        - torch.lgamma(misleading).sum(dim=1)
        + ((misleading - 1) * (torch.digamma(misleading) - torch.digamma(total)[:, None])).sum(1)
    )
    return fit + annealing * divergence_from_uniform
