"""The `sequential` section: UDIL-DD and the protocol around it."""

from typing import Annotated, Literal

from pydantic import Field

from evimood.settings.ablations import UDIL_ABLATIONS
from evimood.settings.base import (
    Count,
    Distinct,
    Kinds,
    Name,
    Number,
    Positive,
    Preset,
    ProperShare,
    Section,
    Seeds,
    Weight,
    Whole,
    switches,
)
from evimood.settings.methods import MethodSettings, not_named

COMPARISONS = ("summed", "unprotected", "dil-mdd", "replay", "generative-replay", "ewc", "lwf")
BUILT_IN_METHODS = (
    *("evimood", "udil-dd", "fine-tune", "pooled", "majority", "length", "mme", "dann", "daln"),
    *COMPARISONS,
)


class ClassifierSettings(Section):
    width: Count = 128
    epochs: Count = 20
    batch_size: Count = 64
    learning_rate: Positive = 0.001
    annealing_epochs: Count = 10


class AlignmentSettings(Section):
    weight: Weight = 0.4
    divergence: Literal["jensen-shannon", "symmetric-kl"] = "jensen-shannon"
    threshold: Literal["by-class", "global"] | Weight = "by-class"
    negative_sensitivity: Number = 0.0
    positive_sensitivity: Number = 0.0
    certain_share: Positive = Field(default=0.8, le=1)


class ProtectionSettings(Section):
    separation: Positive = 0.35
    least_per_class: Count = Field(default=5, gt=1)


class SequentialSettings(Section):
    preset: Preset = "default"
    orders: dict[Name, Distinct[Name]] = {}
    modalities: Kinds = ("text",)
    methods: Annotated[dict[Name, MethodSettings], not_named(BUILT_IN_METHODS)] = {}
    by_recording: Distinct[Name] = ()
    seeds: Seeds = (0,)
    test_share: ProperShare = 0.3
    trials: Count = Field(default=4, le=32)
    comparisons: Annotated[tuple[str, ...], switches(COMPARISONS)] = ()
    ablations: Annotated[tuple[str, ...], switches(UDIL_ABLATIONS)] = ()
    top_layers: Whole = 0
    pairs: tuple[Annotated[tuple[Name, ...], Field(min_length=2, max_length=2)], ...] = ()
    leave_one_out: bool = False
    unseen: dict[Name, Annotated[tuple[Name, ...], Field(min_length=1)]] = {}
    cohorts: Distinct[Annotated[Count, Field(gt=3)]] = ()
    protection: ProtectionSettings = ProtectionSettings()
    classifier: ClassifierSettings = ClassifierSettings()
    alignment: AlignmentSettings = AlignmentSettings()
