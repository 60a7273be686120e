"""The `sequential` section: UDIL-DD and the protocol around it."""

from typing import Literal

from pydantic import Field

from evimood.settings.base import (
    Count,
    Distinct,
    Name,
    Number,
    Positive,
    ProperShare,
    Section,
    Seeds,
    Weight,
)


class ClassifierSettings(Section):
    width: Count = 128
    epochs: Count = 30
    batch_size: Count = 64
    learning_rate: Positive = 0.001
    annealing_epochs: Count = 10


class AlignmentSettings(Section):
    weight: Weight = 0.4
    divergence: Literal["jensen-shannon", "symmetric-kl"] = "jensen-shannon"
    negative_sensitivity: Number = 0.0
    positive_sensitivity: Number = 0.0
    certain_share: Positive = Field(default=0.8, le=1)


class SequentialSettings(Section):
    orders: dict[Name, Distinct[Name]] = {}
    seeds: Seeds = (0,)
    test_share: ProperShare = 0.3
    shrinkage: Positive = 3.0
    classifier: ClassifierSettings = ClassifierSettings()
    alignment: AlignmentSettings = AlignmentSettings()
