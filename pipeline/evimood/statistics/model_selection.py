"""Choosing among candidates by their out-of-fold losses, which have the shape (rows, candidates).

A setting chosen on some subjects looks better on them than it is, so their errors would give too
narrow an interval. Beside the choice to use, each function therefore gives every row the choice
that the other subjects would have made.
"""

import numpy as np
from scipy.special import softmax

from evimood.statistics.intervals import subject_weights


def best_candidate(losses: np.ndarray, subjects: np.ndarray) -> tuple[int, np.ndarray]:
    total, others = _totals(losses, subjects)
    return int(total.argmin()), others.argmin(axis=1)


def averaged_candidate(
    candidates: np.ndarray, losses: np.ndarray, subjects: np.ndarray, power: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the candidates, weighted by likelihood: a few subjects move it only a little.

    The losses are absolute errors to the `power` 1 (a Laplace likelihood) or 2 (a Gaussian one).
    """
    count = len(np.unique(subjects))

    def average(totals: np.ndarray, people: int) -> np.ndarray:
        return softmax(-people / power * np.log(np.maximum(totals, 1e-12)), axis=-1) @ candidates

    total, others = _totals(losses, subjects)
    return average(total, count), average(others, count - 1)


def _totals(losses: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over all subjects, and for each row over all subjects but its own. Each counts once."""
    people, positions = np.unique(subjects, return_inverse=True)
    by_person = np.zeros((len(people), losses.shape[1]))
    np.add.at(by_person, positions, losses * subject_weights(subjects)[:, None])
    total = by_person.sum(axis=0)
    return total, (total - by_person)[positions]
