"""What a learner sees of a domain: one row of numbers and one label for each visit."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evimood.evaluation.summaries import is_present, known_moments
from evimood.evaluation.timelines import EMBEDDINGS
from evimood.settings.base import Kind
from evimood.settings.sequential import ProtectionSettings


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray  # NaN where a visit lacks a modality
    labels: np.ndarray
    subjects: np.ndarray
    contents: np.ndarray  # a digest of each visit's recordings
    tokens: np.ndarray  # each visit's sentences as token ids, if the features keep them

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, visits: np.ndarray) -> "Sample":
        return Sample(*(getattr(self, name)[visits] for name in self.__dataclass_fields__))

    @classmethod
    def joined(cls, samples: Sequence["Sample"]) -> "Sample":
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(own, name) for own in samples]) for name in names))

    @cached_property
    def digest(self) -> str:
        people = np.unique(self.subjects, return_inverse=True)[1]
        running = hashlib.sha256("".join(self.contents).encode())
        for array in self.rows, self.labels, people:
            running.update(array.tobytes())
        return running.hexdigest()

    @property
    def fewest_in_a_class(self) -> int:
        return min(len(set(self.subjects[self.labels == label])) for label in (0, 1))

    def is_too_small_for(self, protection: ProtectionSettings) -> bool:
        return self.fewest_in_a_class < protection.least_per_class


@dataclass(frozen=True)
class Layout:
    """How the modalities' summaries become one row, in which each has a length near 1.

    An embedding is scaled by its own length. Descriptors need units, which the first domain that
    has them sets. These are rounded coarsely, so that they say next to nothing of any one person.
    """

    units: dict[Kind, np.ndarray]  # a row of centres and a row of deviations

    def extended(self, summaries: Mapping[Kind, np.ndarray]) -> "Layout":
        new = {
            kind: _coarse_units(rows) if kind not in EMBEDDINGS else np.zeros((2, rows.shape[1]))
            for kind, rows in summaries.items()
            if kind not in self.units and is_present(rows).any()
        }
        return Layout(self.units | new)

    @property
    def blocks(self) -> list[slice]:
        ends = np.cumsum([units.shape[1] for units in self.units.values()]).tolist()
        return list(map(slice, [0, *ends], ends))

    def rows(self, summaries: Mapping[Kind, np.ndarray], visits: int) -> np.ndarray:
        parts = []
        for kind, (centre, deviation) in self.units.items():
            rows = summaries.get(kind, np.full((visits, len(centre)), np.nan))
            if kind in EMBEDDINGS:
                parts.append(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12))
            else:
                parts.append(np.clip((rows - centre) / deviation, -6, 6) / np.sqrt(4 * len(centre)))
        return np.hstack(parts).astype(np.float32)


def _coarse_units(rows: np.ndarray) -> np.ndarray:
    centre, deviation = known_moments(rows)
    deviation = 2 ** np.round(np.log2(np.where(deviation > 1e-6, deviation, 1)))
    return np.stack([np.round(np.nan_to_num(centre) / deviation / 2) * deviation * 2, deviation])
