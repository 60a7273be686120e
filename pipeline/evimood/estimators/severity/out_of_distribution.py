"""How far a visit lies from the training data, modality by modality."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from evimood.datasets.timelines import Timeline
from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.inputs import LinearInputs
from evimood.statistics.moments import inverse_sd, is_present, known_moments

_LARGEST_Z_SCORE = 6  # so that one odd column cannot decide
_MARGIN = 1.2


@dataclass(frozen=True)
class OutOfDistributionDetector:
    centre: np.ndarray
    factor: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, folds: np.ndarray) -> OutOfDistributionDetector:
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
    def _unlimited(cls, rows: np.ndarray) -> OutOfDistributionDetector:
        centre, sd = known_moments(rows)
        return cls(centre, inverse_sd(sd), np.asarray(np.inf))

    def distance(self, rows: np.ndarray) -> np.ndarray:
        """The root mean square of the summary's standard scores; 0 where it is missing."""
        scores = np.minimum(np.abs(rows - self.centre) * self.factor, _LARGEST_Z_SCORE)
        counts = np.count_nonzero(~np.isnan(scores) & (self.factor > 0), axis=1)
        return np.sqrt(np.nansum(scores**2, axis=1) / np.maximum(counts, 1))

    def is_far(self, rows: np.ndarray) -> np.ndarray:
        return self.distance(rows) > self.limit


def fit_detectors(inputs: LinearInputs, folds: np.ndarray) -> dict[str, OutOfDistributionDetector]:
    return {k: OutOfDistributionDetector.fit(rows, folds) for k, rows in inputs.summaries.items()}


@dataclass(frozen=True)
class Screening:
    """Which modalities of some visits are far from the training data."""

    is_far: dict[str, np.ndarray]  # by kind
    has_nothing_near: np.ndarray

    @classmethod
    def of(
        cls, detectors: Mapping[str, OutOfDistributionDetector], inputs: LinearInputs
    ) -> Screening:
        is_far = {kind: detectors[kind].is_far(rows) for kind, rows in inputs.summaries.items()}
        is_near = [is_present(rows) & ~is_far[kind] for kind, rows in inputs.summaries.items()]
        return cls(is_far, ~np.any(is_near, axis=0))

    @property
    def dropped(self) -> dict[str, np.ndarray]:
        """By kind, the visits that are estimated without it. A visit never loses all it has."""
        return {kind: is_far & ~self.has_nothing_near for kind, is_far in self.is_far.items()}

    @property
    def has_dropped(self) -> np.ndarray:
        return np.any(list(self.dropped.values()), axis=0)

    @classmethod
    def of_nothing(cls, inputs: LinearInputs) -> Screening:
        """It keeps everything."""
        none = np.zeros(len(inputs), bool)
        return cls(dict.fromkeys(inputs.summaries, none), none)

    def __getitem__(self, visits: np.ndarray) -> Screening:
        is_far = {kind: by_visit[visits] for kind, by_visit in self.is_far.items()}
        return Screening(is_far, self.has_nothing_near[visits])

    def applied_to(self, visits: VisitDataset) -> VisitDataset:
        return visits.transformed(partial(_without, self.dropped))


def _without(dropped: Mapping[str, np.ndarray], visit: int, timeline: Timeline) -> Timeline:
    return timeline.with_kinds([kind for kind in dropped if not dropped[kind][visit]])
