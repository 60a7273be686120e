"""One training run of EviDep, and its place in the store."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evimood.experiments.severity.cohort import Cohort
from evimood.runtime.digests import code_digest, digest
from evimood.runtime.pool import Task
from evimood.runtime.store import Store
from evimood.settings.severity import SeveritySettings

_CODE = (
    *(f"networks/{name}.py" for name in ("encoder", "wavelets", "nig", "evidep", "evidep_loss")),
    *(f"experiments/severity/{name}.py" for name in ("training", "network", "segments", "ridge")),
)


@dataclass(frozen=True)
class Fit:
    cohort: Cohort
    train: np.ndarray
    validation: np.ndarray  # chooses the checkpoint
    test: np.ndarray  # only predicted
    settings: SeveritySettings
    seed: int
    entry: Path

    @property
    def task(self) -> Task:
        cost = self.settings.training.updates * len(self.cohort.widths)
        return Task("evimood.experiments.severity.training:train", (self,), cost, uses_torch=True)


def plan_fit(
    store: Store,
    cohort: Cohort,
    parts: tuple[np.ndarray, np.ndarray, np.ndarray],
    settings: SeveritySettings,
    seed: int,
) -> Fit:
    """`parts` are the visits to train on, to validate on and to test on."""
    data = [[cohort.digests[visit] for visit in part] for part in parts]
    used = settings.model_dump(include={"segments", "network", "training"})
    key = digest([data, used, seed, code_digest(*_CODE)])
    return Fit(cohort, *parts, settings, seed, store.entry("evidep", key, ".safetensors"))
