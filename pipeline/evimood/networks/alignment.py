"""UDIL-DD's class-specific thresholds and data-free alignment, equations 10-17.

The formulas are reconstructed from the paper's prose; docs/sequential.md lists our choices.
"""

import torch
from torch import Tensor

from evimood.networks.dirichlet import probabilities, uncertainty
from evimood.settings.sequential import AlignmentSettings


def jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    """Equation 10, between the rows of two probability matrices, in nats."""
    middle = (first + second) / 2
    return (kullback_leibler(first, middle) + kullback_leibler(second, middle)) / 2


def symmetric_kl(first: Tensor, second: Tensor) -> Tensor:
    """The other reading of equation 10."""
    return (kullback_leibler(first, second) + kullback_leibler(second, first)) / 2


def partition(
    alpha: Tensor, previous_alpha: Tensor, labels: Tensor, settings: AlignmentSettings
) -> tuple[Tensor, Tensor]:
    """Equations 11-14: masks of the rows like the earlier domains, and of those unlike them.

    Each class's least certain rows are in neither set, and do not shape its threshold.
    """
    measure = jensen_shannon if settings.divergence == "jensen-shannon" else symmetric_kl
    divergence = measure(probabilities(alpha), probabilities(previous_alpha))
    uncertainties = uncertainty(alpha)
    similar, dissimilar = torch.zeros(2, len(labels), dtype=torch.bool, device=labels.device)
    sensitivities = (settings.negative_sensitivity, settings.positive_sensitivity)
    for label, sensitivity in enumerate(sensitivities):
        if not (in_class := labels == label).any():
            continue
        cutoff = uncertainties[in_class].quantile(settings.certain_share)
        certain = in_class & (uncertainties <= cutoff)
        std, mean = torch.std_mean(divergence[certain], correction=0)
        if settings.threshold == "global":  # the ablations: one adaptive threshold, or a fixed one
            threshold = divergence.mean().item()
        elif settings.threshold == "by-class":
            threshold = (mean + sensitivity * std).item()
        else:
            threshold = settings.threshold
        is_close = divergence <= threshold
        similar |= certain & is_close
        dissimilar |= certain & ~is_close
    return similar, dissimilar


def squared_mmd(first: Tensor, second: Tensor) -> Tensor:
    """Equations 15-17. The Gaussian kernel's bandwidth is the median distance between rows."""
    if not len(first) or not len(second):
        return first.new_zeros(())
    rows, split = torch.cat([first, second]), len(first)
    norms = (rows**2).sum(dim=1)
    squared_distances = (norms[:, None] + norms - 2 * rows @ rows.T).clamp(min=0)
    distinct_pairs = torch.ones_like(squared_distances, dtype=torch.bool).triu(diagonal=1)
    squared_bandwidth = squared_distances.detach()[distinct_pairs].median().clamp(min=1e-12)
    kernel = torch.exp(-squared_distances / (2 * squared_bandwidth))
    within = kernel[:split, :split].mean() + kernel[split:, split:].mean()
    return within - 2 * kernel[:split, split:].mean()


def kullback_leibler(first: Tensor, second: Tensor) -> Tensor:
    return (first * (first / second).log()).sum(dim=1)
