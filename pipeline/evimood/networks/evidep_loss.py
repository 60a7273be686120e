"""EviDep's training objective: equations 11-13 and 24-27. Absent modalities take no part."""

from itertools import combinations

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, mse_loss

from evimood.networks.evidep import Output, branch_mask
from evimood.networks.nig import evidential_loss
from evimood.settings.severity import LossSettings

_MOMENTS = 5


def central_moment_discrepancy(first: Tensor, second: Tensor) -> Tensor:
    """Between two samples of shape (rows, width)."""

    def moments(sample: Tensor) -> Tensor:
        mean = sample.mean(dim=0)
        powers = [((sample - mean) ** order).mean(dim=0) for order in range(2, _MOMENTS + 1)]
        return torch.stack([mean, *powers])

    # Unlike a square root, this norm has a finite gradient at zero.
    return torch.linalg.vector_norm(moments(first) - moments(second), dim=1).sum()


def alignment_loss(output: Output) -> Tensor:
    """Equation 11, averaged over the pairs of modalities, each on the rows that have both."""
    discrepancies = [
        central_moment_discrepancy(output.shared[both, first], output.shared[both, second])
        for first, second in combinations(range(output.present.shape[1]), 2)
        if (both := output.present[:, first] & output.present[:, second]).any()
    ]
    return torch.stack(discrepancies).mean() if discrepancies else output.shared.new_zeros(())


def orthogonality_loss(output: Output) -> Tensor:
    """Equations 12 and 25: within each modality, and between each pair of private parts."""
    present, private = output.present, output.private
    within = cosine_similarity(output.shared, private, dim=2) ** 2 * present
    between = cosine_similarity(private[:, :, None], private[:, None], dim=3) ** 2
    pairs = (between * (present[:, :, None] & present[:, None])).triu(diagonal=1)
    return (within.sum(dim=1) + pairs.sum(dim=(1, 2))).mean()


def reconstruction_loss(output: Output) -> Tensor:
    """Equation 13."""
    return ((output.pooled - output.rebuilt).abs().sum(dim=2) * output.present).sum(dim=1).mean()


def total_loss(output: Output, target: Tensor, curriculum: float, weights: LossSettings) -> Tensor:
    """Equation 27. `curriculum` runs from 0, squared error, to 1, the evidential loss."""
    structural = (  # equation 24
        weights.orthogonality * orthogonality_loss(output)
        + weights.alignment * alignment_loss(output)
        + weights.reconstruction * reconstruction_loss(output)
    )
    fused = evidential_loss(output.fused, target, weights.evidence_penalty)
    branches = evidential_loss(output.branches, target[:, None], weights.evidence_penalty)
    auxiliary = (branches * branch_mask(output.present)).sum(dim=1)
    evidential = (fused + weights.auxiliary * auxiliary).mean()  # equation 26
    guide = mse_loss(output.fused.delta, target)
    return structural + (1 - curriculum) * guide + curriculum * evidential
