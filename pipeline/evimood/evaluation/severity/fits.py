"""The training runs of a severity experiment, and their places in the store."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evimood.evaluation.jobs import Job, task_code
from evimood.evaluation.model_files import Tensors, read_part
from evimood.evaluation.severity.cohort import Cohort
from evimood.evaluation.timelines import Timeline
from evimood.extractors.appearance.choosing import Backbone
from evimood.runtime.digests import digest
from evimood.runtime.store import Store
from evimood.runtime.worker import Task
from evimood.settings.severity import FineTuningSettings, SeveritySettings

MISSING_RATES = tuple(tenths / 10 for tenths in range(10))
_TRAIN = "evimood.evaluation.severity.training:train"
_TUNE = "evimood.evaluation.severity.fine_tuning:tune"
_THIN = "evimood.evaluation.severity.thinning:read_thinned"

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]  # the visits to train, validate and test on


def steps_left(steps: np.ndarray | int, rate: float) -> np.ndarray:
    """At a missing rate. A modality that is there keeps at least one."""
    return np.maximum(np.round(steps * (1 - rate)), np.sign(steps)).astype(int)


@dataclass(frozen=True)
class Tuning:
    """Fine-tuning the appearance backbone for one fit."""

    cohort: Cohort
    backbone: Backbone
    train: np.ndarray
    embedded: np.ndarray
    settings: FineTuningSettings
    seed: int
    keeps_weights: bool  # 100 MB, so only for the model that is saved
    entry: Path

    @property
    def job(self) -> Job:
        memory = 2.5 + self.settings.batch_size / 32
        return Job(self.entry, Task(_TUNE, (self,), len(self.embedded), True, memory))


@dataclass(frozen=True)
class Fit:
    """Training one EviDep network."""

    cohort: Cohort
    train: np.ndarray
    validation: np.ndarray  # chooses the checkpoint
    test: np.ndarray  # only predicted
    settings: SeveritySettings
    seed: int
    tuning: Tuning | None
    entry: Path

    @property
    def updates(self) -> int:
        training, segments = self.settings.training, self.settings.segments.train
        if training.epochs is None:
            return training.updates
        an_epoch = len(self.train) * (1 if segments == "random" else segments)
        return training.epochs * -(-an_epoch // training.batch_size)

    @property
    def job(self) -> Job:
        cost = self.updates * len(self.cohort.widths) * self.settings.network.width
        return Job(self.entry, Task(_TRAIN, (self,), cost, uses_gpu=True))

    @property
    def thinning(self) -> Job:
        entry = self.entry.with_suffix(f".thinned-{task_code(_THIN)[:16]}.safetensors")
        return Job(entry, Task(_THIN, (self,), len(self.test), uses_gpu=True))

    @property
    def unfinished(self) -> Path:
        return self.entry.with_suffix(".unfinished")

    def read(self, part: str) -> Tensors:
        """`network`, `history`, or the readings of `validation` or `test`."""
        return read_part(self.entry, part)

    def timeline(self, visit: int) -> Timeline:
        own = self.cohort.timeline(visit)
        if self.tuning is None:
            return own
        return own.with_appearance(read_part(self.tuning.entry, self.cohort.digests[visit])["rows"])


@dataclass(frozen=True)
class FitPlanner:
    store: Store
    cohort: Cohort
    backbone: Backbone | None  # to fine-tune

    def fit(self, parts: Parts, settings: SeveritySettings, seed: int, is_saved: bool) -> Fit:
        visits = [[self.cohort.digests[visit] for visit in part] for part in parts]
        people = np.unique(self.cohort.people[parts[1]], return_inverse=True)[1].tolist()
        data = digest([visits, people, seed])
        tuning = self._tuning(parts, settings.fine_tuning, data, seed, is_saved)
        used = settings.model_dump(include={"segments", "network", "training"})
        key = digest([data, used, tuning and tuning.entry.stem, task_code(_TRAIN)])
        entry = self.store.entry("evidep", key, ".safetensors")
        return Fit(self.cohort, *parts, settings, seed, tuning, entry)

    def _tuning(
        self, parts: Parts, settings: FineTuningSettings, data: str, seed: int, is_saved: bool
    ) -> Tuning | None:
        if self.backbone is None or "appearance" not in self.cohort.widths:
            return None
        used = [self.backbone.recipe, settings.model_dump(), task_code(_TUNE)]
        entry = self.store.entry("encoders", digest([data, used, is_saved]), ".safetensors")
        everyone = np.concatenate(parts)
        return Tuning(
            self.cohort, self.backbone, parts[0], everyone, settings, seed, is_saved, entry
        )
