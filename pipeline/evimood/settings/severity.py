"""The `severity` section: EviDep and the protocol around it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from evimood.settings.base import (
    KINDS,
    Count,
    Distinct,
    Kinds,
    Name,
    Positive,
    ProperShare,
    Section,
    Seeds,
    Share,
    Weight,
)


class SegmentSettings(Section):
    steps_per_second: Positive = Field(default=5, le=100)
    seconds: Positive = 12.8
    train: Count | Literal["random"] = "random"
    test: Count = 10

    @property
    def steps(self) -> int:
        return max(1, round(self.seconds * self.steps_per_second))


class NetworkSettings(Section):
    width: Count = 64
    layers: Count = 1
    heads: Count = 4
    wavelet_levels: Count = Field(default=3, le=8)
    dropout: Share = Field(default=0.1, lt=1)
    embedding_components: Count = 128

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(
                f"width {self.width} cannot be shared among {self.heads} heads. "
                "Make width a multiple of heads."
            )
        return self


class LossSettings(Section):
    alignment: Weight = 1.0
    reconstruction: Weight = 0.001
    orthogonality: Weight = 0.05
    auxiliary: Weight = 0.2
    evidence_penalty: Weight = 0.0001


class TrainingSettings(Section):
    updates: Count = 200
    batch_size: Count = 16
    learning_rate: Positive = 0.001
    burn_in: Share = 0.2
    oversampling: Share = 0.5
    loss: LossSettings = LossSettings()


class FineTuningSettings(Section):
    enabled: bool = False
    updates: Count = 500
    batch_size: Count = Field(default=64, gt=1)
    learning_rate: Positive = 0.0001
    oversampling: Share = 0.5


class SeveritySettings(Section):
    corpora: Distinct[Name] = ()
    modalities: Kinds = KINDS
    seeds: Seeds = (0,)
    folds: Count = Field(default=5, gt=1)
    repeats: Count = 1
    inner_folds: Count = Field(default=4, gt=1)
    coverage: ProperShare = 0.9
    segments: SegmentSettings = SegmentSettings()
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    fine_tuning: FineTuningSettings = FineTuningSettings()
