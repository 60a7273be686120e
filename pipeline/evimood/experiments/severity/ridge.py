"""The linear baseline: ridge regression on a summary of each modality."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evimood.experiments.severity.timelines import EMBEDDINGS, Timeline
from evimood.settings.base import Kind

_PENALTIES = np.logspace(-2, 3, 16)


def summarise(timeline: Timeline) -> dict[Kind, np.ndarray]:
    """The mean of an embedding; the mean and deviation of each descriptor."""
    summary = {}
    for kind, stream in timeline.streams.items():
        mean, deviation = known_moments(stream.values)
        summary[kind] = mean if kind in EMBEDDINGS else np.concatenate([mean, deviation])
    return summary


def summary_matrix(summaries: Sequence[Mapping[Kind, np.ndarray]], kind: Kind) -> np.ndarray:
    """A row for each visit, NaN where it lacks the modality."""
    missing = np.full_like(next(own[kind] for own in summaries if kind in own), np.nan)
    return np.stack([own.get(kind, missing) for own in summaries])


def known_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each column's known values; NaN where it has none."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    divisor = np.where(counts > 0, counts, np.nan)
    mean = np.nansum(values, axis=0, dtype=np.float64) / divisor
    return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / divisor)


def inverse_deviation(deviation: np.ndarray) -> np.ndarray:
    """0 for a column that never varied in training, so that it has no say."""
    return 1 / np.where(deviation > 1e-6, deviation, np.inf)


@dataclass(frozen=True)
class Ridge:
    centre: np.ndarray
    weights: np.ndarray  # a column for each penalty, until one is chosen
    intercept: float

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """A missing value counts as the training mean."""
        return np.nan_to_num(rows - self.centre) @ self.weights + self.intercept


def fit_ridge(
    summaries: Mapping[Kind, np.ndarray], scores: np.ndarray, folds: np.ndarray
) -> tuple[Ridge, np.ndarray]:
    """The model, and each visit's out-of-fold estimate. The folds choose the penalty."""
    rows = np.hstack(list(summaries.values()))
    # Each modality weighs the same, however many columns it has.
    balance = np.concatenate([np.full(m.shape[1], m.shape[1] ** -0.5) for m in summaries.values()])
    out_of_fold = np.empty((len(scores), len(_PENALTIES)))
    for fold in np.unique(folds):
        held = folds == fold
        out_of_fold[held] = _path(rows[~held], scores[~held], balance).predict(rows[held])
    best = ((out_of_fold - scores[:, None]) ** 2).mean(axis=0).argmin()
    path = _path(rows, scores, balance)
    return Ridge(path.centre, path.weights[:, best].copy(), path.intercept), out_of_fold[:, best]


def _path(rows: np.ndarray, scores: np.ndarray, balance: np.ndarray) -> Ridge:
    """Every penalty's solution, from one decomposition."""
    centre, deviation = known_moments(rows)
    scale = balance * inverse_deviation(deviation)
    left, singular, right = np.linalg.svd(np.nan_to_num(rows - centre) * scale, full_matrices=False)
    shrunk = singular[:, None] / (singular[:, None] ** 2 + _PENALTIES)
    weights = right.T @ (shrunk * (left.T @ (scores - scores.mean()))[:, None])
    return Ridge(centre, weights * scale[:, None], float(scores.mean()))
