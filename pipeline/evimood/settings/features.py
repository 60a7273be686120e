"""The `features` section. Each value is part of a recipe, so a change extracts again."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from evimood.settings.base import Count, ImportPath, Name, Positive, ProperShare, Section, Weight


class VoiceSettings(Section):
    speech_threshold: ProperShare = 0.5
    min_speech_seconds: Positive = Field(default=0.25, ge=0.15, le=10)
    min_silence_seconds: Weight = Field(default=0.1, le=10)


class FaceSettings(Section):
    frames_per_second: Positive = Field(default=15, le=120)


class AppearanceSettings(Section):
    frames_per_second: Positive = 5
    model: str = "timm/resnet50.a1_in1k"
    pixels: Count = Field(default=112, gt=31, le=512)
    architecture: Literal["torchvision", "caffe"] = "torchvision"
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: Annotated[tuple[Weight, ...], Field(min_length=3, max_length=3)] | None = None
    deviation: Annotated[tuple[Positive, ...], Field(min_length=3, max_length=3)] | None = None
    keep_crops: bool = False

    @model_validator(mode="after")
    def _on_the_scale_of_bytes(self) -> Self:
        if self.deviation and max(self.deviation) < 1:
            raise ValueError("mean and deviation are on the scale 0 to 255. Multiply them by 255.")
        return self


class SpeechSettings(Section):
    model: str | None = Field(default=None, min_length=1)
    layer: Count | Literal["middle", "last"] = "middle"


class TextSettings(Section):
    model: str = Field(default="google-bert/bert-base-multilingual-cased", min_length=1)
    precision: Literal["fp32", "mixed"] = "fp32"
    keep_tokens: bool = False


class TranscriptionSettings(Section):
    model: str = "whisper-small"


class PluginSettings(Section):
    extractor: ImportPath
    settings: dict[str, JsonValue] = {}


class FeatureSettings(Section):
    voice: VoiceSettings = VoiceSettings()
    speech: SpeechSettings = SpeechSettings()
    face: FaceSettings = FaceSettings()
    appearance: AppearanceSettings = AppearanceSettings()
    text: TextSettings = TextSettings()
    transcription: TranscriptionSettings = TranscriptionSettings()
    plugins: dict[Name, PluginSettings] = {}

    @model_validator(mode="after")
    def _crops_come_from_tracked_frames(self) -> Self:
        if self.appearance.frames_per_second > self.face.frames_per_second:
            raise ValueError(
                "appearance.frames_per_second is above face.frames_per_second, but crops come "
                "from tracked frames. Lower the first or raise the second."
            )
        return self
