"""What a classifier sees of a domain: one row of numbers and one label for each visit."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from evimood.datasets.domains import DomainDataset, fewest_in_a_class
from evimood.settings.sequential import ProtectionSettings
from evimood.statistics.moments import is_present, known_moments


@dataclass(frozen=True)
class LabelledRows:
    rows: np.ndarray  # NaN where a visit lacks a modality
    labels: np.ndarray
    subjects: np.ndarray
    contents: np.ndarray  # these two as in DomainDataset
    tokens: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, visits: np.ndarray) -> LabelledRows:
        return LabelledRows(*(getattr(self, field.name)[visits] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[LabelledRows]) -> LabelledRows:
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )


@dataclass(frozen=True)
class Layout:
    """How the modalities' summaries become one row, in which each has a norm near 1.

    An embedding is divided by its norm. Descriptors are standardised, by the first domain that has
    them. Those moments are rounded coarsely, so that they say next to nothing of any one person.
    """

    units: dict[str, np.ndarray]  # a row of means and one of standard deviations; 0 if an embedding

    def extended(self, domain: DomainDataset) -> Layout:
        new = {
            kind: np.zeros((2, rows.shape[1])) if kind in domain.embeddings else _coarse_units(rows)
            for kind, rows in domain.summaries.items()
            if kind not in self.units and is_present(rows).any()
        }
        return Layout(self.units | new)

    @property
    def blocks(self) -> list[slice]:
        """Each modality's columns."""
        ends = np.cumsum([units.shape[1] for units in self.units.values()]).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    @property
    def width(self) -> int:
        return sum(units.shape[1] for units in self.units.values())

    def apply(self, domain: DomainDataset) -> LabelledRows:
        parts = []
        for kind, (centre, sd) in self.units.items():
            rows = domain.summaries.get(kind, np.full((len(domain), len(centre)), np.nan))
            if sd.any():
                parts.append(np.clip((rows - centre) / sd, -6, 6) / np.sqrt(4 * len(centre)))
            else:
                parts.append(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12))
        rows = np.hstack(parts).astype(np.float32)
        return LabelledRows(rows, domain.labels, domain.subjects, domain.contents, domain.tokens)


def is_too_small(domain: DomainDataset | LabelledRows, protection: ProtectionSettings) -> bool:
    """Whether one of its classes has too few subjects for noise to hide each of them."""
    return fewest_in_a_class(domain.subjects, domain.labels) < protection.least_per_class


def _coarse_units(rows: np.ndarray) -> np.ndarray:
    centre, sd = known_moments(rows)
    sd = 2 ** np.round(np.log2(np.where(sd > 1e-6, sd, 1)))
    return np.stack([np.round(np.nan_to_num(centre) / sd / 2) * sd * 2, sd])
