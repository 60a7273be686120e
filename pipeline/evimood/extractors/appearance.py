"""ResNet-50 embeddings of aligned face crops."""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import resnet50

from evimood.extractors.entries import FeatureWriter, embedding_type, timed_schema
from evimood.runtime.devices import torch_device
from evimood.runtime.pool import Context
from evimood.runtime.weights import RESNET

SCHEMA = timed_schema(embedding=embedding_type(2048))
_BATCH_CROPS = {"cpu": 16, "cuda": 256, "mps": 64}
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Embedder:
    """Takes crops one by one, and writes their embeddings a batch at a time."""

    def __init__(self, context: Context, writer: FeatureWriter) -> None:
        self._device = torch_device(context.device, context.threads)
        self._network = _load(context.weights / RESNET.folder, self._device)
        self._writer = writer
        self._times: list[float] = []
        self._crops: list[np.ndarray] = []

    def add(self, time: float, crop: np.ndarray) -> None:
        self._times.append(time)
        self._crops.append(crop)
        if len(self._crops) == _BATCH_CROPS[self._device.type]:
            self.flush()

    @torch.inference_mode()
    def flush(self) -> None:
        if not self._crops:
            return
        pixels = torch.from_numpy(np.stack(self._crops)).to(self._device) / 255
        standard = (pixels - pixels.new_tensor(_MEAN)) / pixels.new_tensor(_DEVIATION)
        embeddings = self._network(standard.permute(0, 3, 1, 2))  # already channels-last
        self._writer.add({"time": self._times, "embedding": embeddings.cpu().numpy()})
        self._times, self._crops = [], []


@cache
def _load(folder: Path, device: torch.device) -> torch.nn.Module:
    with torch.device("meta"):  # skips the random initialisation
        network = resnet50()
    network.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
    network.fc = torch.nn.Identity()
    _fold_batch_norms(network.eval())
    return network.to(device, memory_format=torch.channels_last)


def _fold_batch_norms(network: torch.nn.Module) -> None:
    for module in list(network.modules()):
        for (name, first), (next_name, second) in pairwise(list(module.named_children())):
            if isinstance(first, torch.nn.Conv2d) and isinstance(second, torch.nn.BatchNorm2d):
                setattr(module, name, fuse_conv_bn_eval(first, second))
                setattr(module, next_name, torch.nn.Identity())
