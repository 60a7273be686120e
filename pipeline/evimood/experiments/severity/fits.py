"""The training runs of a severity experiment, and their places in the store."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open

from evimood.experiments.severity.cohort import Cohort
from evimood.experiments.severity.timelines import Timeline
from evimood.extractors.appearance.choosing import Backbone
from evimood.runtime.digests import code_digest, digest
from evimood.runtime.pool import Task
from evimood.runtime.store import Store
from evimood.settings.severity import FineTuningSettings, SeveritySettings

_CODE = (
    *(f"networks/{name}.py" for name in ("encoder", "wavelets", "nig", "evidep", "evidep_loss")),
    *(f"experiments/severity/{name}.py" for name in ("training", "network", "segments", "ridge")),
)
_TUNING_CODE = (
    "experiments/severity/fine_tuning.py",
    "experiments/severity/segments.py",
    "extractors/appearance/backbones.py",
)

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]  # the visits to train, validate and test on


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
    def task(self) -> Task:
        function, cost = "evimood.experiments.severity.fine_tuning:tune", len(self.embedded)
        return Task(function, (self,), cost, True, 2.5 + self.settings.batch_size / 32)

    def read(self, prefix: str) -> dict[str, np.ndarray]:
        with safe_open(self.entry, "numpy") as file:
            return {
                name: file.get_tensor(name)
                for name in file.offset_keys()
                if name.startswith(prefix)
            }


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
    def task(self) -> Task:
        cost = self.settings.training.updates * len(self.cohort.widths)
        return Task("evimood.experiments.severity.training:train", (self,), cost, uses_torch=True)

    def timeline(self, visit: int) -> Timeline:
        own = self.cohort.timeline(visit)
        if self.tuning is None:
            return own
        (embeddings,) = self.tuning.read(self.cohort.digests[visit]).values()
        return own.with_appearance(embeddings)


@dataclass(frozen=True)
class FitPlanner:
    store: Store
    cohort: Cohort
    settings: SeveritySettings
    backbone: Backbone | None  # to fine-tune

    def fit(self, parts: Parts, seed: int, is_saved: bool) -> Fit:
        data = [[self.cohort.digests[visit] for visit in part] for part in parts]
        tuning = self._tuning(parts, digest(data), seed, is_saved)
        used = self.settings.model_dump(include={"segments", "network", "training"})
        key = digest([data, used, seed, tuning and tuning.entry.stem, code_digest(*_CODE)])
        entry = self.store.entry("evidep", key, ".safetensors")
        return Fit(self.cohort, *parts, self.settings, seed, tuning, entry)

    def _tuning(self, parts: Parts, data: str, seed: int, is_saved: bool) -> Tuning | None:
        if self.backbone is None or "appearance" not in self.cohort.widths:
            return None
        settings = self.settings.fine_tuning
        used = [self.backbone.recipe, settings.model_dump(), code_digest(*_TUNING_CODE)]
        entry = self.store.entry("encoders", digest([data, used, seed, is_saved]), ".safetensors")
        everyone = np.concatenate(parts)
        return Tuning(
            self.cohort, self.backbone, parts[0], everyone, settings, seed, is_saved, entry
        )
