"""A corpus as a domain: one text embedding and one label for each visit."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from evimood.experiments.eligibility import held_out_split, too_few_labels
from evimood.experiments.splits import subject_holdout
from evimood.experiments.visits import NotRunError, members, usable_visits
from evimood.extractors.datasets import Features
from evimood.extractors.entries import embedding_matrix


@dataclass(frozen=True)
class Sample:
    embeddings: np.ndarray
    labels: np.ndarray

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.embeddings.tobytes() + self.labels.tobytes()).hexdigest()

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return Sample(self.embeddings[rows], self.labels[rows])

    @property
    def class_weights(self) -> np.ndarray:
        """For each row, so that both classes weigh the same and the weights sum to 1."""
        return 1 / (2 * np.bincount(self.labels)[self.labels])


class Domain:
    def __init__(self, features: Features) -> None:
        self.name, self.features = features.name, features
        self.visits, self.left_out = usable_visits(features, "label", ["text"])
        if obstacle := too_few_labels(members(self.visits, "label")):
            raise NotRunError(f"after extraction, {self.name} {obstacle}")
        self.held_out = held_out_split(self.visits.split)
        embeddings = [self._embedding(recordings) for recordings in self.visits.recordings]
        self.sample = Sample(np.stack(embeddings), self.visits.label.to_numpy(np.int64))

    def is_held_out(self, share: float, seed: int) -> np.ndarray:
        """By the corpus's own split, if it has one."""
        if self.held_out:
            return (self.visits.split == self.held_out).to_numpy(bool)
        chosen = subject_holdout(self.visits.subject.to_numpy(str), self.sample.labels, share, seed)
        if any(len(set(self.sample.labels[side])) < 2 for side in (chosen, ~chosen)):
            raise NotRunError(f"{self.name} has too few subjects to hold out some of each label")
        return chosen

    def _embedding(self, recordings: list[str]) -> np.ndarray:
        """The mean over all the visit's tokens."""
        tables = (self.features.rows("text", recording) for recording in recordings)
        sentences = pa.concat_tables([table for table in tables if table])
        weights = sentences["tokens"].to_numpy()
        return np.average(embedding_matrix(sentences), axis=0, weights=weights).astype(np.float32)
