"""EviDep's training objective: equations 11-13 and 24-27. Absent modalities take no part."""

from itertools import accumulate, combinations, islice

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, mse_loss

from evimood.networks.evidep import Output
from evimood.networks.heads import head_loss
from evimood.settings.severity import LossSettings

_MOMENTS = 5


def central_moment_discrepancy(first: Tensor, second: Tensor) -> Tensor:
    """Between two samples of shape (rows, ..., width); the middle axes are kept."""
    samples = torch.stack([first, second], dim=1)
    mean = samples.mean(dim=0)
    powers = accumulate([samples - mean] * _MOMENTS, torch.mul)
    moments = torch.stack([mean, *(power.mean(dim=0) for power in islice(powers, 1, None))])
    # Unlike a square root, this norm has a finite gradient at zero.
    return torch.linalg.vector_norm(moments[:, 0] - moments[:, 1], dim=-1).sum(dim=0)


def alignment_loss(output: Output) -> Tensor:
    """Equation 11, averaged over the pairs of modalities, each on the rows that have both."""
    shared, pairs = output.shared, list(combinations(range(output.present.shape[1]), 2))
    if pairs and output.present.all():  # the usual case, done at once
        return central_moment_discrepancy(
            *(shared[:, side] for side in zip(*pairs, strict=True))
        ).mean()
    discrepancies = [
        central_moment_discrepancy(shared[both, first], shared[both, second])
        for first, second in pairs
        if (both := output.present[:, first] & output.present[:, second]).any()
    ]
    return torch.stack(discrepancies).mean() if discrepancies else shared.new_zeros(())


def orthogonality_loss(output: Output) -> Tensor:
    """Equations 12 and 25: within each modality, and between each pair of private parts."""
    present, private = output.present, output.private
    within = cosine_similarity(output.shared, private, dim=2) ** 2 * present
    between = cosine_similarity(private[:, :, None], private[:, None], dim=3) ** 2
    pairs = (between * (present[:, :, None] & present[:, None])).triu(diagonal=1)
    return (within.sum(dim=1) + pairs.sum(dim=(1, 2))).mean()


def reconstruction_loss(output: Output) -> Tensor:
    """Equation 13."""
    errors = (output.pooled - output.reconstructed).abs().sum(dim=2)
    return (errors * output.present).sum(dim=1).mean()


def total_loss(output: Output, target: Tensor, curriculum: float, weights: LossSettings) -> Tensor:
    """Equation 27. `curriculum` runs from 0, squared error, to 1, the evidential loss."""
    structural = (  # equation 24
        weights.orthogonality * orthogonality_loss(output)
        + weights.alignment * alignment_loss(output)
        + weights.reconstruction * reconstruction_loss(output)
    )
    heads = torch.cat([output.fused[:, None], output.branches], dim=1)
    losses = head_loss(output.family, heads, target[:, None], weights.evidence_penalty)
    auxiliary = (losses[:, 1:] * output.voting).sum(dim=1)
    evidential = (losses[:, 0] + weights.auxiliary * auxiliary).mean()  # equation 26
    squared_error = mse_loss(output.fused[:, 0], target)
    return structural + (1 - curriculum) * squared_error + curriculum * evidential
