"""`appearance`: an embedding of the participant's aligned face."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from evimood.extractors.appearance.choosing import BackboneRecipe, choose_backbone
from evimood.extractors.base import Modality, Weights
from evimood.extractors.built_in import BuiltIn, ParamChanges
from evimood.extractors.recipes import Tracking, needed_weights
from evimood.runtime.layout import Study

if TYPE_CHECKING:
    from evimood.extractors.requests import Request
    from evimood.extractors.visual import FrameObserver

_CROP_KEYS = {"frames_per_second", "pixels", "keep_crops"}


class Appearance(BuiltIn):
    class Settings(BuiltIn.Settings, BackboneRecipe):
        frames_per_second: float
        pixels: int
        keep_crops: bool
        tracking: Tracking

    settings: Settings
    name, version, revision = "appearance", 1, 1
    input = "face"
    modality = Modality("face", is_embedding=True)
    cost, uses_gpu = 0.19, True
    libraries = ("av", "ai-edge-litert", "opencv-python-headless", "torch", "torchvision")

    @classmethod
    def from_study(cls, study: Study) -> Self:
        features, backbone = study.params.features, choose_backbone(study)
        settings = cls.Settings(
            **features.appearance.model_dump(include=_CROP_KEYS),
            **backbone.recipe.model_dump(),
            tracking=Tracking.of(features),
        )
        return cls(settings, backbone.path)

    def as_params(self) -> ParamChanges:
        keys = _CROP_KEYS | {"channels", "mean", "deviation"}
        keys |= {"architecture"} if self.settings.architecture != "onnx" else set()
        values = self.settings.model_dump(mode="json", include=keys)
        changes = {f"features.appearance.{key}": value for key, value in values.items()}
        return self.settings.tracking.as_params() | changes

    @property
    def methods(self) -> str:
        settings = self.settings
        network = "an ONNX model" if settings.architecture == "onnx" else "ResNet-50 [he2016]"
        return (
            f"Aligned {settings.pixels} px face crops were embedded at "
            f"{settings.frames_per_second:g} frames a second by {network} "
            f"({settings.weights.title})."
        )

    @property
    def weights(self) -> list[Weights]:
        return needed_weights(self.settings)

    def observer(self) -> FrameObserver:
        # This loads torch, which `face` alone does not need.
        from evimood.extractors.appearance.embedding import AppearanceObserver

        assert self.model_path is not None
        return AppearanceObserver(self.settings, self.model_path, self.context)

    def is_affected(self, requests: Sequence[Request]) -> bool:
        from evimood.extractors.face.examining import is_affected

        return is_affected(self.context, requests)
