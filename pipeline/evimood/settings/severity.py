"""The `severity` section: EviDep and the protocol around it."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evimood.settings.ablations import EVIDEP_ABLATIONS, EVIDEP_SWEEPS, INTERVAL_METHODS
from evimood.settings.base import (
    Count,
    Distinct,
    Kinds,
    Name,
    Positive,
    Preset,
    ProperShare,
    Section,
    Seeds,
    Share,
    Weight,
    Whole,
    switches,
)
from evimood.settings.methods import MethodSettings, not_named

LENGTH, LOGISTIC = "baseline/length", "baseline/logistic"
COVARIATES, LASSO = "baseline/covariates", "lasso/measures"
BASELINES = ("ridge", "median", "local-median", "gender", COVARIATES, LENGTH, LOGISTIC, LASSO)
BUILT_IN_METHODS = ("evimood", "evidep", *BASELINES, *INTERVAL_METHODS)


class SegmentSettings(Section):
    steps_per_second: Positive = Field(default=5, le=100)
    seconds: Positive = 12.8
    train: Count | Literal["random"] = "random"
    test: Count = 10
    text: Literal["sentences", "answers"] = "sentences"

    @property
    def steps(self) -> int:
        return max(1, round(self.seconds * self.steps_per_second))


class NetworkSettings(Section):
    width: Count = 64
    layers: Whole = 1
    heads: Count = 4
    wavelet_levels: Whole = Field(default=3, le=8)
    dropout: Share = Field(default=0.1, lt=1)
    embedding_components: Count = 128
    experts: Literal["mixed", "cnn", "transformer", "reversed", "one"] = "mixed"
    gate: bool = True
    branches: Literal["all", "shared", "private", "single", "entangled"] = "all"
    fusion: Literal["evidence", "mean"] = "evidence"
    output: Literal["evidential", "gaussian", "quantiles", "point"] = "evidential"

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
    epochs: Count | None = None
    batch_size: Count = 16
    learning_rate: Positive = 0.001
    burn_in: Share = 0.2
    oversampling: Share = 0.5
    checkpoint: Literal["likelihood", "error"] = "likelihood"
    loss: LossSettings = LossSettings()


class FineTuningSettings(Section):
    enabled: bool = False
    updates: Count = 500
    batch_size: Count = Field(default=64, gt=1)
    learning_rate: Positive = 0.0001
    oversampling: Share = 0.5


class Transfer(Section):
    train: Name
    test: Name


class SeveritySettings(Section):
    preset: Preset = "default"
    corpora: Distinct[Name] = ()
    transfers: dict[Name, Transfer] = {}
    modalities: Kinds | Literal["all"] = "all"
    methods: Annotated[dict[Name, MethodSettings], not_named(BUILT_IN_METHODS)] = {}
    seeds: Seeds = (0,)
    folds: Count = Field(default=5, gt=1)
    repeats: Count = 1
    inner_folds: Count = Field(default=4, gt=1)
    coverage: ProperShare = 0.9
    ablations: Annotated[tuple[str, ...], switches(EVIDEP_ABLATIONS)] = ()
    sweeps: Annotated[tuple[str, ...], switches(EVIDEP_SWEEPS)] = ()
    interval_methods: Annotated[tuple[str, ...], switches(INTERVAL_METHODS)] = ()
    missing_rates: bool = False
    leave_site_out: bool = False
    segments: SegmentSettings = SegmentSettings()
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    fine_tuning: FineTuningSettings = FineTuningSettings()

    def chosen_kinds(self, kinds: Iterable[str]) -> list[str]:
        return [kind for kind in kinds if self.modalities == "all" or kind in self.modalities]

    def updates_for(self, training_visits: int) -> int:
        training, segments = self.training, self.segments.train
        if training.epochs is None:
            return training.updates
        an_epoch = training_visits * (1 if segments == "random" else segments)
        return training.epochs * -(-an_epoch // training.batch_size)

    @property
    def studies(self) -> dict[str, tuple[str, ...]]:
        """The corpora of each experiment, by its folder under models/severity."""
        transfers = {name: (pair.train, pair.test) for name, pair in self.transfers.items()}
        return {**{name: (name,) for name in self.corpora}, **transfers}
