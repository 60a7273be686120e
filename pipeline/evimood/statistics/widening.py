"""How errors grow with the estimate: scores vary little among the well and much among the ill."""

import numpy as np

from evimood.statistics.model_selection import averaged_candidate

# Of the log of the error's size, for each standard deviation of the scores.
_SLOPES = np.linspace(0, 1.5, 31)
NO_WIDENING = np.zeros(4)


def fit_widening(
    estimates: np.ndarray, errors: np.ndarray, score_sd: float, subjects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What `widening_at` needs, and each visit's factor as the other subjects would have it."""
    centre, (low, high) = estimates.mean(), np.quantile(estimates, [0.02, 0.98])
    offsets, slopes = estimates.clip(low, high) - centre, _SLOPES / (score_sd or 1)
    losses = np.abs(errors)[:, None] / np.exp(np.outer(offsets - offsets.mean(), slopes))
    slope, by_others = averaged_candidate(slopes, losses, subjects)
    return np.array([slope, centre, low, high]), np.exp(by_others * offsets)


def widening_at(estimates: np.ndarray, widening: np.ndarray) -> np.ndarray:
    """It stays level beyond the estimates that it was fitted to."""
    slope, centre, low, high = widening
    return np.exp(slope * (estimates.clip(low, high) - centre))
