"""How close estimates are to scores, and classes to labels."""

import numpy as np


def concordance(scores: np.ndarray, estimates: np.ndarray) -> float:
    """Lin's concordance correlation coefficient."""
    covariance = np.mean((scores - scores.mean()) * (estimates - estimates.mean()))
    spread = scores.var() + estimates.var() + (scores.mean() - estimates.mean()) ** 2
    return float(2 * covariance / spread) if spread else 1.0


def regression_metrics(
    scores: np.ndarray, estimates: np.ndarray, low: np.ndarray, high: np.ndarray
) -> dict[str, float]:
    return {
        "mae": float(np.abs(scores - estimates).mean()),
        "rmse": float(np.sqrt(((scores - estimates) ** 2).mean())),
        "ccc": concordance(scores, estimates),
        "coverage": float(((low <= scores) & (scores <= high)).mean()),
        "width": float((high - low).mean()),
    }


def balanced_accuracy(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean of sensitivity and specificity, calling a probability over 0.5 positive."""
    is_right = (probabilities > 0.5) == labels
    return float((is_right[labels == 0].mean() + is_right[labels == 1].mean()) / 2)


def forgetting(matrix: np.ndarray) -> float:
    """Each earlier domain's score just after it was learned, less its final score, averaged.

    `matrix[i, j]` is the score on domain j after stage i.
    """
    lost = (np.diag(matrix) - matrix[-1])[:-1]
    return float(lost.mean()) if len(lost) else 0.0
