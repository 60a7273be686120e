"""One network's passage through an order of domains, and its place in the store."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from evimood.experiments.sequential.domains import Sample
from evimood.runtime.digests import code_digest, digest
from evimood.runtime.pool import Task
from evimood.runtime.store import Store
from evimood.settings.sequential import SequentialSettings

NetworkMethod = Literal["udil-dd", "fine-tune", "pooled"]

_CODE = (
    "networks/dirichlet.py",
    "networks/alignment.py",
    "experiments/sequential/training.py",
    "experiments/sequential/domains.py",
)


@dataclass(frozen=True)
class Fit:
    method: NetworkMethod
    train: list[Sample]  # for each stage
    test: np.ndarray  # the held-out embeddings of all domains, without their labels
    settings: SequentialSettings
    seed: int
    entry: Path

    @property
    def task(self) -> Task:
        rows = np.array([len(sample.labels) for sample in self.train])
        cost = float((rows.cumsum() if self.method == "pooled" else rows).sum())
        return Task("evimood.experiments.sequential.training:train", (self,), cost)


def plan_fit(
    store: Store,
    method: NetworkMethod,
    train: list[Sample],
    test: list[Sample],
    settings: SequentialSettings,
    seed: int,
) -> Fit:
    sections = {"classifier", "alignment"} if method == "udil-dd" else {"classifier"}
    data = [[sample.digest for sample in part] for part in (train, test)]
    key = digest([method, data, settings.model_dump(include=sections), seed, code_digest(*_CODE)])
    embeddings = np.concatenate([sample.embeddings for sample in test])
    return Fit(method, train, embeddings, settings, seed, store.entry("udil", key, ".safetensors"))
