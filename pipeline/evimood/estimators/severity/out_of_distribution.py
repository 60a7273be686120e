"""How far a visit lies from the training data, modality by modality."""

from dataclasses import dataclass

import numpy as np

from evimood.statistics.moments import inverse_sd, is_present, known_moments

_LARGEST_Z_SCORE = 6  # so that one odd column cannot decide
_MARGIN = 1.2


@dataclass(frozen=True)
class OutOfDistributionDetector:
    centre: np.ndarray
    factor: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, folds: np.ndarray) -> "OutOfDistributionDetector":
        """The limit is a little past nearly all training visits, each measured out of fold."""
        rows, folds = rows[is_present(rows)], folds[is_present(rows)]
        distances = [
            cls._unlimited(rows[folds != fold]).distance(rows[folds == fold])
            for fold in np.unique(folds)
            if np.count_nonzero(folds != fold) > 1
        ]
        limit = _MARGIN * np.quantile(np.concatenate(distances), 0.99) if distances else np.inf
        whole = cls._unlimited(rows)
        return cls(whole.centre, whole.factor, np.asarray(limit))

    @classmethod
    def _unlimited(cls, rows: np.ndarray) -> "OutOfDistributionDetector":
        centre, sd = known_moments(rows)
        return cls(centre, inverse_sd(sd), np.asarray(np.inf))

    def distance(self, rows: np.ndarray) -> np.ndarray:
        """The root mean square of the summary's standard scores; 0 where it is missing."""
        scores = np.minimum(np.abs(rows - self.centre) * self.factor, _LARGEST_Z_SCORE)
        counts = np.count_nonzero(~np.isnan(scores) & (self.factor > 0), axis=1)
        return np.sqrt(np.nansum(scores**2, axis=1) / np.maximum(counts, 1))

    def is_far(self, rows: np.ndarray) -> np.ndarray:
        return self.distance(rows) > self.limit
