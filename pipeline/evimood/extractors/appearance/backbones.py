"""Running a backbone: a ResNet-50 in torch, or any ONNX model."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import resnet50

from evimood.errors import EvimoodError
from evimood.extractors.appearance.choosing import BackboneRecipe

RESNET_WIDTH = 2048
Embed = Callable[[np.ndarray], np.ndarray]  # from RGB crops (n, pixels, pixels, 3) to (n, width)


def standardised(crops: np.ndarray, recipe: BackboneRecipe, device: torch.device) -> torch.Tensor:
    """(n, 3, pixels, pixels), laid out channels-last."""
    pixels = torch.from_numpy(crops).to(device).float()
    pixels = pixels.flip(3) if recipe.channels == "bgr" else pixels
    mean, deviation = pixels.new_tensor(recipe.mean), pixels.new_tensor(recipe.deviation)
    return ((pixels - mean) / deviation).permute(0, 3, 1, 2)


def empty_resnet(architecture: str) -> nn.Module:
    """With no weights yet, and no classifier."""
    with torch.device("meta"):
        network = resnet50()
    network.fc = nn.Identity()
    if architecture == "caffe":  # the original layout, which VGGFace2's models keep
        network.maxpool = nn.MaxPool2d(3, 2, ceil_mode=True)
        for layer in (network.layer2, network.layer3, network.layer4):
            layer[0].conv1.stride, layer[0].conv2.stride = (2, 2), (1, 1)
    return network


def load_resnet(path: Path, architecture: str) -> nn.Module:
    network = empty_resnet(architecture)
    try:
        stored = {_torchvision_name(name): value for name, value in load_file(path).items()}
        weights = {
            name: torch.tensor(0) if name.endswith("num_batches_tracked") else stored[name].float()
            for name in network.state_dict()
        }
        if any(name.startswith("layer") and name not in weights for name in stored):
            raise KeyError("it has more layers")
        network.load_state_dict(weights, assign=True)
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise EvimoodError(
            f"{path} does not hold a ResNet-50's weights ({str(error)[:80]}). "
            "Export any other network to ONNX."
        ) from None
    return network


def load_embedder(
    path: Path, recipe: BackboneRecipe, side: int, device: torch.device, threads: int
) -> Embed:
    """For crops of `side` pixels."""
    if recipe.architecture == "onnx":
        return _onnx_embedder(path, recipe, side, threads)
    network = load_resnet(path, recipe.architecture).eval()
    _fold_batch_norms(network)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def embed(crops: np.ndarray) -> np.ndarray:
        return network(standardised(crops, recipe, device)).cpu().numpy()

    return embed


def _torchvision_name(name: str) -> str:
    """transformers names the same tensors otherwise."""
    name = re.sub(r"^(module|model|resnet|backbone)\.", "", name)
    name = name.replace("embedder.embedder.", "layer.0.")
    name = re.sub(r"encoder\.stages\.(\d)\.layers", lambda m: f"layer{int(m[1]) + 1}", name)
    name = re.sub(r"layer\.(\d)\.convolution", lambda m: f"conv{int(m[1]) + 1}", name)
    name = re.sub(r"layer\.(\d)\.normalization", lambda m: f"bn{int(m[1]) + 1}", name)
    name = name.replace("shortcut.convolution", "downsample.0")
    return name.replace("shortcut.normalization", "downsample.1")


def _fold_batch_norms(network: nn.Module) -> None:
    for module in list(network.modules()):
        for (name, first), (next_name, second) in pairwise(list(module.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                setattr(module, name, fuse_conv_bn_eval(first, second))
                setattr(module, next_name, nn.Identity())


def _onnx_embedder(path: Path, recipe: BackboneRecipe, side: int, threads: int) -> Embed:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    local = ("CUDAExecutionProvider", "CPUExecutionProvider")
    providers = [name for name in local if name in onnxruntime.get_available_providers()]

    def embed(crops: np.ndarray) -> np.ndarray:
        pixels = standardised(crops, recipe, torch.device("cpu"))
        pixels = pixels.permute(0, 2, 3, 1) if entry.shape[-1] == 3 else pixels
        batches = pixels.contiguous().split(1 if entry.shape[0] == 1 else len(crops))
        outputs = [session.run(None, {entry.name: batch.numpy()})[0] for batch in batches]
        return np.concatenate(outputs).reshape(len(crops), -1).astype(np.float32)

    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers)
        entry = session.get_inputs()[0]
        embed(np.zeros((2, side, side, 3), np.uint8))
    except Exception as error:  # ONNX Runtime's errors share no other base
        cause = " ".join(str(error).split())
        raise EvimoodError(
            f"{path} cannot embed crops of {side} pixels: {cause}\n"
            "Set features.appearance.pixels to its input size, or export it again as one file."
        ) from None
    return embed
