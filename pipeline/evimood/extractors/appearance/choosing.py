"""From `features.appearance.model` to a file of weights and the preprocessing that it expects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from evimood.errors import EvimoodError
from evimood.extractors.recipes import Recipe, WeightsIdentity
from evimood.runtime.digests import content_digests
from evimood.runtime.files import is_file, read_json
from evimood.runtime.layout import Study
from evimood.runtime.weights import RESNET, fetch_unpinned

_KEY = "features.appearance"
# timm hosts torchvision's weights as safetensors, which cannot run code.
_TORCHVISION = {
    "torchvision/IMAGENET1K_V1": "timm/resnet50.tv_in1k",
    "torchvision/IMAGENET1K_V2": "timm/resnet50.tv2_in1k",
}
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Moments = tuple[Sequence[float], Sequence[float]]  # each channel's mean and standard deviation


class BackboneRecipe(BaseModel):
    """The network, and how it wants its pixels."""

    model_config = ConfigDict(frozen=True)

    weights: WeightsIdentity
    architecture: Literal["torchvision", "caffe", "onnx"]
    channels: Literal["rgb", "bgr"]
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @classmethod
    def within(cls, appearance: Recipe) -> BackboneRecipe:
        return cls.model_validate(appearance.model_dump())


@dataclass(frozen=True)
class Backbone:
    path: Path
    recipe: BackboneRecipe


def choose_backbone(study: Study) -> Backbone:
    settings = study.params.features.appearance
    name = _TORCHVISION.get(settings.model, settings.model)
    if name == RESNET.origin:
        path = study.weights / RESNET.folder / "model.safetensors"
        identity = WeightsIdentity.of(RESNET)
        moments: Moments = _IMAGENET
    else:
        path, moments = _located(name, study)
        content = content_digests([path], study.store.digest_memo)[path]
        if isinstance(content, OSError):
            raise EvimoodError(f"{_KEY}.model: cannot read {path}. Put the weights there.")
        identity = WeightsIdentity(sha256=content)
    model_mean, model_deviation = (
        [round(255 * value, 3) for value in moment] for moment in moments
    )
    mean, deviation = settings.mean or model_mean, settings.deviation or model_deviation
    if not (mean and deviation):
        raise EvimoodError(
            f"{_KEY}: {path.name} does not say how to scale pixels. Set mean and deviation, on the "
            "scale 0 to 255. ArcFace models take [127.5, 127.5, 127.5] for both."
        )
    recipe = BackboneRecipe(
        weights=identity,
        architecture="onnx" if path.suffix == ".onnx" else settings.architecture,
        channels=settings.channels,
        mean=tuple(mean),
        deviation=tuple(deviation),
    )
    return Backbone(path, recipe)


def _located(name: str, study: Study) -> tuple[Path, Moments]:
    """The weights, and the mean and deviation that come with them, if any do."""
    local = study.resolve(name)
    if local.suffix in {".onnx", ".safetensors"}:
        return local, ((), ())
    if is_file(local) or not (local.is_dir() or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)):
        raise EvimoodError(
            f"{_KEY}.model: '{name}' is not a .safetensors or .onnx file, a model's folder, or a "
            "Hugging Face repository. Convert a .pth or .pkl file first: opening one can run code."
        )

    def file(wanted: str) -> Path:
        return local / wanted if local.is_dir() else fetch_unpinned(name, wanted, study.weights)

    config = read_json(file("config.json"))
    if config.get("architecture") == "resnet50":
        moments = config["pretrained_cfg"]["mean"], config["pretrained_cfg"]["std"]
    elif config.get("model_type") == "resnet" and not config.get("downsample_in_bottleneck"):
        processor = read_json(file("preprocessor_config.json"))
        moments = processor["image_mean"], processor["image_std"]
    else:
        raise EvimoodError(f"{_KEY}.model: '{name}' is not a plain ResNet-50. Export it to ONNX.")
    return file("model.safetensors"), moments
