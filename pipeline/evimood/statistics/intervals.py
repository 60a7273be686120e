"""Prediction intervals."""

import math

import numpy as np
from scipy.special import stdtrit


def evidential_uncertainty(
    gamma: np.ndarray, alpha: np.ndarray, beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """EviDep's equation 15: the aleatoric and the epistemic variance."""
    aleatoric = beta / (alpha - 1)
    return aleatoric, aleatoric / gamma


def student_radius(
    gamma: np.ndarray, alpha: np.ndarray, beta: np.ndarray, coverage: float
) -> np.ndarray:
    """Half the width of the central interval of the NIG's predictive Student-t."""
    return stdtrit(2 * alpha, (1 + coverage) / 2) * np.sqrt(beta * (1 + gamma) / (alpha * gamma))


def conformal_radius(errors: np.ndarray, subjects: np.ndarray, coverage: float) -> float:
    """The split-conformal quantile of absolute errors. Infinite if there are too few subjects.

    Visits of one person are not independent, so each subject counts once, by their worst visit.
    """
    _, positions = np.unique(subjects, return_inverse=True)
    worst = np.zeros(positions.max() + 1)
    np.maximum.at(worst, positions, np.abs(errors))
    rank = math.ceil((len(worst) + 1) * coverage - 1e-9)
    return float(np.sort(worst)[rank - 1]) if rank <= len(worst) else math.inf
