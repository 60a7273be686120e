"""What the engine knows of an extractor. It is data, so planning imports no plugin."""

from copy import copy
from dataclasses import dataclass
from typing import Protocol, Self

from pydantic import BaseModel, PositiveFloat, PositiveInt

from evimood.extractors.base import Extractor, InputType
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.modality import Modality
from evimood.extractors.recipes import Recipe, SpeechDetection, Tracking
from evimood.runtime.weights import FACE_MODELS, Weights
from evimood.runtime.worker import Context
from evimood.settings.features import FeatureSettings


class Traits(BaseModel, frozen=True, from_attributes=True):
    """An extractor's attributes of the same names."""

    input: InputType
    version: int
    tracks_code: bool
    modality: Modality | None
    methods: str
    cost: PositiveFloat
    gibibytes: PositiveFloat
    uses_gpu: bool
    libraries: tuple[str, ...]
    weights: tuple[Weights, ...]
    longest_stretch_seconds: PositiveFloat
    frames_per_second: PositiveFloat
    pixels: PositiveInt


class PluginCode(Protocol):
    """Where a plugin comes from."""

    @property
    def title(self) -> str: ...

    @property
    def code_digest(self) -> str: ...

    def instance(self) -> Extractor: ...


@dataclass(frozen=True)
class ExtractorSpec:
    recipe: Recipe
    traits: Traits
    source: BuiltIn | PluginCode
    # How the engine finds the participant's speech and face.
    speech: SpeechDetection
    tracking: Tracking

    @classmethod
    def of(cls, extractor: BuiltIn, features: FeatureSettings) -> Self:
        traits = Traits.model_validate(extractor)
        speech, tracking = SpeechDetection.of(features), Tracking.of(features)
        return cls(extractor.recipe, traits, extractor, speech, tracking)

    @property
    def name(self) -> str:
        return self.recipe.extractor

    @property
    def input(self) -> InputType:
        return self.traits.input

    @property
    def is_plugin(self) -> bool:
        return not isinstance(self.source, BuiltIn)

    @property
    def title(self) -> str:
        """How a message names it."""
        return f"Evimood's {self.name}" if isinstance(self.source, BuiltIn) else self.source.title

    @property
    def task(self) -> str | None:
        return self.source.task if isinstance(self.source, BuiltIn) else None

    @property
    def revision(self) -> int:
        return self.source.revision if isinstance(self.source, BuiltIn) else 0

    @property
    def code_digest(self) -> str | None:
        return None if isinstance(self.source, BuiltIn) else self.source.code_digest

    @property
    def gibibytes(self) -> float:
        """A built-in extractor may judge it from its weights, so ask once they are fetched."""
        return (self.source if isinstance(self.source, BuiltIn) else self.traits).gibibytes

    @property
    def weights(self) -> list[Weights]:
        return [*[FACE_MODELS] * (self.input == "face"), *self.traits.weights]

    def load(self, context: Context) -> Extractor:
        """In a worker."""
        source = self.source
        extractor = copy(source) if isinstance(source, BuiltIn) else source.instance()
        extractor.context = context
        return extractor
