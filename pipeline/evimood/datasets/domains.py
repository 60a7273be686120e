"""`DomainDataset`: a corpus as sequential learning sees it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evimood.datasets.timelines import STEPS_PER_SECOND
from evimood.datasets.visits import VisitDataset
from evimood.extractors.recipes import Recipe
from evimood.runtime.digests import digest
from evimood.statistics.moments import is_present


@dataclass(frozen=True)
class DomainDataset:
    """A summary of each modality and a label for each visit, all in memory."""

    summaries: Mapping[str, np.ndarray]  # by kind; NaN where a visit lacks it
    embeddings: frozenset[str]  # the kinds that are
    recipes: Mapping[str, Recipe]
    labels: np.ndarray  # 0 where there is none
    subjects: np.ndarray
    contents: np.ndarray  # a digest of each visit's recordings
    lengths: np.ndarray  # of each visit's text, in tokens
    tokens: np.ndarray  # each visit's sentences as token ids, if the features keep them
    visits: VisitDataset | None = None  # for an estimator that reads more than summaries

    @classmethod
    def of(cls, visits: VisitDataset) -> DomainDataset:
        visits = visits.as_label().at_rate(STEPS_PER_SECOND)
        features, count = visits.features, len(visits)
        modalities = {kind: features.modalities[kind] for kind in visits.kinds}
        weighted = {k: m.weight_column for k, m in modalities.items() if m.weight_column}
        summaries = visits.with_kinds(list(modalities.keys() - weighted)).summary_matrices()
        lengths, tokens = np.zeros(count, int), np.empty(count, object)
        for kind, column in weighted.items():
            summaries[kind] = np.full((count, len(features.input_names(kind))), np.nan)
            for visit in range(count):
                if rows := visits.rows(visit, kind):
                    weights, values = rows[column].to_numpy(), features.model_input(kind, rows)
                    summaries[kind][visit] = np.average(values, axis=0, weights=weights)
                    lengths[visit] += weights.sum()
                    if "token_ids" in rows.column_names:
                        tokens[visit] = rows["token_ids"].to_pylist()
        kinds = [kind for kind in visits.kinds if is_present(summaries[kind]).any()]
        return cls(
            {kind: summaries[kind] for kind in kinds},
            frozenset(kind for kind in kinds if modalities[kind].is_embedding),
            {kind: features.recipes[kind] for kind in kinds},
            np.nan_to_num(visits.y).astype(np.int64),
            visits.groups,
            _contents(visits),
            lengths,
            tokens,
            visits,
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: np.ndarray) -> DomainDataset:
        columns = ("labels", "subjects", "contents", "lengths", "tokens")
        return replace(
            self,
            summaries={kind: rows[chosen] for kind, rows in self.summaries.items()},
            visits=None if self.visits is None else self.visits[chosen],
            **{name: getattr(self, name)[chosen] for name in columns},
        )

    def blinded(self) -> DomainDataset:
        visits = None if self.visits is None else self.visits.blinded()
        return replace(self, labels=np.zeros_like(self.labels), visits=visits)

    @cached_property
    def digest(self) -> str:
        """Of all but the ids."""
        subjects = np.unique(self.subjects, return_inverse=True)[1]
        running = hashlib.sha256("".join([*self.summaries, *self.contents]).encode())
        for array in *self.summaries.values(), self.labels, subjects:
            running.update(array.tobytes())
        return running.hexdigest()


def fewest_in_a_class(subjects: np.ndarray, labels: np.ndarray) -> int:
    return min(len(set(subjects[labels == label])) for label in (0, 1))


def _contents(visits: VisitDataset) -> np.ndarray:
    quality = visits.features.quality
    used = quality[quality.kind.isin(visits.kinds)].dropna(subset="fingerprint")
    by_recording = used.groupby("recording").fingerprint.sum().to_dict()
    return np.array(
        [digest(list(map(by_recording.get, names))) for names in visits.table.recordings]
    )
