"""UDIL-DD's evidential classifier and its loss, equations 1-9. Class 1 is depressed."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

CLASSES = 2
_COSINE_TEMPERATURE = 0.05


class Classifier(nn.Module):
    """The encoder stays frozen, so a trainable layer gives the features that MMD aligns.

    The family is `evidential`, or for a baseline `softmax` or `cosine`. Those two give
    probabilities where the first gives the Dirichlet's parameters.
    """

    def __init__(self, inputs: int, width: int, family: str = "evidential") -> None:
        super().__init__()
        self.family = family
        self.front: nn.Module = nn.Identity()
        self.features = nn.Sequential(nn.Linear(inputs, width), nn.GELU())
        self.evidence = nn.Linear(width, CLASSES, bias=family != "cosine")

    def forward(self, inputs: Any) -> tuple[Tensor, Tensor]:
        """The features, and the Dirichlet parameters of equation 4."""
        features = self.features(self._rescaled(inputs))
        return features, self.alpha(features)

    @property
    def first_weights(self) -> Tensor:
        return self.get_parameter("features.0.weight")

    def alpha(self, features: Tensor) -> Tensor:
        if self.family == "evidential":
            return softplus(self.evidence(features)) + 1
        if self.family == "cosine":
            features = normalize(features, dim=1) / _COSINE_TEMPERATURE
        return self.evidence(features).softmax(dim=1) + 1e-7

    def loss(self, alpha: Tensor, labels: Tensor, annealing: float) -> Tensor:
        if self.family == "evidential":
            return dirichlet_loss(alpha, labels, annealing)
        return -alpha.gather(1, labels[:, None])[:, 0].log()

    def uncertainty(self, alpha: Tensor) -> Tensor:
        return uncertainty(alpha) if self.family == "evidential" else 2 * alpha.min(dim=1).values

    def reset_parameters(self) -> None:
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()

    def fisher_information(self, inputs: Tensor, labels: Tensor) -> list[Tensor]:
        """For each parameter, the mean squared gradient of a row's log-likelihood."""
        rows = self._rescaled(inputs)
        hidden = self.features[0](rows)
        features = self.features[1](hidden)
        logits = self.evidence(features)
        log_likelihood = probabilities(softplus(logits) + 1).gather(1, labels[:, None]).log().sum()
        gradients = torch.autograd.grad(log_likelihood, [hidden, logits])
        diagonal = []
        for gradient, layer_input in zip(gradients, (rows, features.detach()), strict=True):
            diagonal += [
                gradient.square().T @ layer_input.square() / len(rows),
                gradient.square().mean(dim=0),
            ]
        return diagonal

    def _rescaled(self, inputs: Any) -> Tensor:
        """Rows have a norm near 1, and the layer expects each input to have a variance near 1."""
        rows = self.front(inputs)
        return rows * math.sqrt(rows.shape[1])


def probabilities(alpha: Tensor) -> Tensor:
    """Equation 5."""
    return alpha / alpha.sum(dim=1, keepdim=True)


def uncertainty(alpha: Tensor) -> Tensor:
    """Equation 6."""
    return CLASSES / alpha.sum(dim=1)


def dirichlet_loss(alpha: Tensor, labels: Tensor, annealing: float) -> Tensor:
    """Equations 7-9, for each row. `annealing` runs from 0 to 1."""
    target, non_target = alpha.gather(1, torch.stack([labels, 1 - labels], dim=1)).unbind(dim=1)
    cross_entropy = torch.digamma(target + non_target) - torch.digamma(target)
    # With two classes, the divergence of Dir(1, non_target) from the uniform has this closed form.
    return cross_entropy + annealing * (non_target.log() + 1 / non_target - 1)
