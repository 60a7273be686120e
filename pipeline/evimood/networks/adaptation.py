"""The terms of the domain-adaptation methods DANN, MME and DALN."""

import torch
from torch import Tensor


def reversed_gradient(values: Tensor, strength: float) -> Tensor:
    """The same values, whose gradient is multiplied by minus the strength."""
    return (1 + strength) * values.detach() - strength * values


def entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.log()).sum(dim=1)


def nuclear_discrepancy(source: Tensor, target: Tensor) -> Tensor:
    """Between two matrices of class probabilities, cut to the same number of rows."""
    rows = min(len(source), len(target))
    if not rows:
        return source.new_zeros(())
    first, second = (torch.linalg.matrix_norm(matrix[:rows], "nuc") for matrix in (source, target))
    return (first - second) / rows
