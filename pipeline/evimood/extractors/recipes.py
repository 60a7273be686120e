"""Recipes: everything, apart from the input, that decides a feature's values.

Features with equal recipes can be mixed. A recipe's JSON is part of every store key, so a new
field must be left out while it has its default.
"""

from collections.abc import Mapping
from typing import Protocol, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from evimood.errors import EvimoodError
from evimood.runtime import weights
from evimood.settings.features import FaceSettings, FeatureSettings, VoiceSettings


class Recipe(BaseModel):
    """As features and models store it. The other fields are those of its extractor's settings."""

    model_config = ConfigDict(frozen=True, extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    extractor: str
    version: int
    precision: str = "fp32"


class WeightsIdentity(BaseModel, frozen=True):
    origin: str | None = Field(default=None, exclude_if=lambda origin: origin is None)
    revision: str | None = Field(default=None, exclude_if=lambda revision: revision is None)
    sha256: str

    @classmethod
    def of(cls, pinned: weights.Weights) -> Self:
        return cls(**pinned.identity)

    @property
    def title(self) -> str:
        """For the methods text."""
        if self.revision:
            return f"{self.origin}, revision {self.revision[:7]}"
        return self.origin or "weights of the authors' choice"

    @property
    def hub_name(self) -> str | None:
        """As params.yaml would name it. None for a folder."""
        return self.origin and "@".join(filter(None, [self.origin, self.revision]))


class SpeechDetection(VoiceSettings):
    """How the engine finds the stretches of the input `audio`."""

    sha256: str

    @classmethod
    def of(cls, features: FeatureSettings) -> Self:
        return cls(**features.voice.model_dump(), sha256=weights.SILERO_SHA256)

    def as_params(self) -> dict[str, JsonValue]:
        return {"features.voice": self.model_dump(exclude={"sha256"})}


class Tracking(FaceSettings):
    """How the engine finds the frames of the input `face`."""

    weights: WeightsIdentity

    @classmethod
    def of(cls, features: FeatureSettings) -> Self:
        return cls(**features.face.model_dump(), weights=WeightsIdentity.of(weights.FACE_MODELS))

    def as_params(self) -> dict[str, JsonValue]:
        # The settings refuse a rate of crops above this one, even where no crops are wanted.
        keys = "features.face.frames_per_second", "features.appearance.frames_per_second"
        return dict.fromkeys(keys, self.frames_per_second)


class _HasWeights(Protocol):
    @property
    def weights(self) -> WeightsIdentity: ...


def needed_weights(settings: _HasWeights) -> list[weights.Weights]:
    """The pinned weights that they name. Those that a user chose are not among them."""
    identity = settings.weights.model_dump()
    return [pinned for pinned in weights.PINNED.values() if pinned.identity == identity]


def require_same_recipes(
    trained_on: Mapping[str, Recipe], offered: Mapping[str, Recipe]
) -> list[str]:
    """The kinds that both have. Features of two recipes can share names and differ in meaning."""
    shared_kinds = [kind for kind in offered if kind in trained_on]
    for kind in shared_kinds:
        _require_same_recipe(kind, trained_on[kind], offered[kind])
    return shared_kinds


def differing_fields(first: Recipe, second: Recipe) -> list[str]:
    ours, theirs = first.model_dump(), second.model_dump()
    for fields in ours, theirs:  # a copy of the same files will do, wherever it came from
        if isinstance(identity := fields.get("weights"), dict):
            fields["weights"] = identity.get("sha256")
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]


def _require_same_recipe(kind: str, trained_on: Recipe, offered: Recipe) -> None:
    if trained_on.extractor != offered.extractor:
        raise EvimoodError(
            f"The model was trained on {kind} columns from the extractor `{trained_on.extractor}`, "
            f"but these are from `{offered.extractor}`. Give it the same sort of file, or train on "
            "this sort."
        )
    if differing := differing_fields(trained_on, offered):
        raise EvimoodError(
            f"The model's {kind} features differ from these in {', '.join(differing)}. "
            "Extract them with the recipe in its model.json."
        )
