"""The linear baseline: ridge regression on a summary of each modality."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evimood.statistics.model_selection import best_candidate
from evimood.statistics.moments import inverse_sd, known_moments

_PENALTIES = np.logspace(-2, 3, 16)


@dataclass(frozen=True)
class Ridge:
    centre: np.ndarray
    weights: np.ndarray  # a column for each penalty, until one is chosen
    intercept: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """A missing value counts as the training mean."""
        return np.nan_to_num(rows - self.centre) @ self.weights + self.intercept


def fit_ridge(
    summaries: Mapping[str, np.ndarray],
    scores: np.ndarray,
    subjects: np.ndarray,
    folds: np.ndarray,
) -> tuple[Ridge, np.ndarray]:
    """The model, and each visit's out-of-fold estimate. The folds choose the penalty."""
    rows = np.hstack(list(summaries.values()))
    # Each modality weighs the same, however many columns it has.
    balance = np.concatenate([np.full(m.shape[1], m.shape[1] ** -0.5) for m in summaries.values()])
    out_of_fold = np.empty((len(scores), len(_PENALTIES)))
    for fold in np.unique(folds):
        held = folds == fold
        out_of_fold[held] = _path(rows[~held], scores[~held], balance).predict(rows[held])
    best, by_others = best_candidate((out_of_fold - scores[:, None]) ** 2, subjects)
    path = _path(rows, scores, balance)
    model = Ridge(path.centre, path.weights[:, best].copy(), path.intercept)
    return model, out_of_fold[np.arange(len(scores)), by_others]


def _path(rows: np.ndarray, scores: np.ndarray, balance: np.ndarray) -> Ridge:
    """Every penalty's solution, from one decomposition of the smaller Gram matrix."""
    centre, sd = known_moments(rows)
    scale = balance * inverse_sd(sd)
    inputs, targets = np.nan_to_num(rows - centre) * scale, scores - scores.mean()
    is_wide = len(inputs) < inputs.shape[1]
    values, vectors = np.linalg.eigh(inputs @ inputs.T if is_wide else inputs.T @ inputs)
    projected = vectors.T @ (targets if is_wide else inputs.T @ targets)
    solved = vectors @ (projected[:, None] / (values[:, None] + _PENALTIES))
    weights = inputs.T @ solved if is_wide else solved
    return Ridge(centre, weights * scale[:, None], np.asarray(scores.mean()))
