"""The sequential methods by name, and the settings that tuning tries for each."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from evimood.evaluation.sequential.discriminant import Discriminant
from evimood.evaluation.sequential.samples import Sample
from evimood.evaluation.sequential.sites import Sites
from evimood.runtime.worker import Context
from evimood.settings.ablations import UDIL_ABLATIONS
from evimood.settings.base import changed
from evimood.settings.sequential import SequentialSettings

ALWAYS = ("evimood", "udil-dd", "fine-tune", "pooled")
ADAPTATION = ("mme", "dann", "daln")
NEEDS_OLD_DATA = ("pooled", "replay", *ADAPTATION)
TOP_LAYERS = "udil-dd/mbert"
UNPROTECTED = "evimood/unprotected"
_SUMMED_SHRINKAGE = 30.0


class Learner(Protocol):
    def learned(self, sample: Sample) -> Self:
        """After one more domain. It does not change this learner."""

    def predict(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds of label 1 if both labels were equally common, and an uncertainty."""

    def exposure(self, sample: Sample, before: Self | None) -> tuple[np.ndarray, np.ndarray]:
        """What its holder can compute: log-odds, and a leverage score that is high for members.

        With the learner from the stage `before`, they are of the last domain's part alone.
        """


@dataclass(frozen=True)
class Method:
    name: str
    settings: SequentialSettings
    trial: int = 0

    @property
    def base(self) -> str:
        return self.name.partition("/")[0]

    @property
    def trials(self) -> list["Method"]:
        """`evimood` spends the same number of trials within each site, as a hand-over must."""
        count = 0 if self.base == "evimood" else self.settings.trials
        return [replace(self, trial=trial) for trial in range(count)]

    @property
    def pace(self) -> float:
        """Multiplies the learning rate, or the shrinkage of `summed`: from 1 down to a 30th."""
        return 30 ** -_radical_inverse(self.trial, 2)

    @property
    def strength(self) -> float:
        """Multiplies the method's own term against forgetting: from a fifth to 5, and first 1."""
        if self.name.startswith("udil-dd/weight="):
            return 1.0
        return 25 ** ((_radical_inverse(self.trial, 3) + 0.5) % 1 - 0.5)

    @property
    def identity(self) -> list[Any]:
        """All that its results depend on. Two names for the same settings share their fits."""
        used = {"evimood": {"protection", "trials"}, "summed": set()}.get(self.base, {"classifier"})
        used |= {"alignment"} if self.base in {"udil-dd", "dil-mdd"} else set()
        used |= {"top_layers"} if self.name == TOP_LAYERS else set()
        name = self.name if self.base == "evimood" else self.base
        return [name, self.settings.model_dump(include=used), self.pace, self.strength]

    def start(self, blocks: list[slice], seed: int, context: Context | None = None) -> Any:
        """A learner that has seen nothing."""
        settings = self.settings
        if self.base == "evimood":
            protection = None if self.name == UNPROTECTED else settings.protection
            return Sites(blocks, protection, settings.trials)
        if self.base == "summed":
            return Discriminant(_SUMMED_SHRINKAGE * self.pace)
        from evimood.evaluation.sequential.training import NetworkLearner  # loads torch

        return NetworkLearner.untrained(self, blocks, seed, context)


def compared(settings: SequentialSettings) -> list[Method]:
    chosen = [UNPROTECTED if name == "unprotected" else name for name in settings.comparisons]
    return [Method(name, settings) for name in (*ALWAYS, *chosen)]


def ablations(udil: Method) -> list[Method]:
    """From UDIL-DD as it was tuned."""
    settings = udil.settings
    found = [
        replace(udil, name=f"udil-dd/{name}", settings=changed(settings, changes))
        for group in settings.ablations
        for name, changes in UDIL_ABLATIONS[group].items()
    ]
    return found + [replace(udil, name=TOP_LAYERS)] * bool(settings.top_layers)


def _radical_inverse(number: int, base: int) -> float:
    """Halton's sequence, which covers the range evenly however many trials there are."""
    return number and (number % base + _radical_inverse(number // base, base)) / base
