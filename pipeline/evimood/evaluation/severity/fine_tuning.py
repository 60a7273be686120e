"""The paper's visual encoder: ResNet-50 trained on visit scores, with a 128-d embedding.

Each EviDep network has its own, trained on the same subjects. One shared across the inner folds
would have seen the scores that choose checkpoints and set the interval. Runs in a worker.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from evimood.errors import EvimoodError
from evimood.evaluation.severity.fits import Tuning
from evimood.evaluation.severity.segments import sampling_chances
from evimood.extractors.appearance.backbones import (
    RESNET_WIDTH,
    empty_resnet,
    load_resnet,
    standardised,
)
from evimood.runtime.devices import torch_device
from evimood.runtime.store import storing
from evimood.runtime.worker import Context

EMBEDDING_WIDTH = 128
_CROPS_PER_VISIT = 256
_BATCH_CROPS = {"cpu": 16, "cuda": 512, "mps": 64}


class Encoder(nn.Module):
    def __init__(self, resnet: nn.Module, recipe: dict[str, Any]) -> None:
        super().__init__()
        self.recipe = recipe
        self.embed = nn.Sequential(resnet, nn.Linear(RESNET_WIDTH, EMBEDDING_WIDTH))
        self.regress = nn.Sequential(nn.GELU(), nn.Linear(EMBEDDING_WIDTH, 1))

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray], recipe: dict[str, Any]) -> "Encoder":
        encoder = cls(empty_resnet(recipe["architecture"]), recipe)
        weights = {name: torch.tensor(tensors[f"encoder.{name}"]) for name in encoder.state_dict()}
        encoder.load_state_dict(weights, assign=True)
        return encoder

    def pixels(self, crops: Sequence[bytes]) -> torch.Tensor:
        decoded = [cv2.imdecode(np.frombuffer(c, np.uint8), cv2.IMREAD_COLOR_RGB) for c in crops]
        return standardised(np.array(decoded), self.recipe, next(self.parameters()).device)

    @torch.inference_mode()
    def embeddings(self, crops: Sequence[bytes]) -> np.ndarray:
        self.eval()
        size = _BATCH_CROPS[next(self.parameters()).device.type]
        batches = (self.pixels(crops[start : start + size]) for start in range(0, len(crops), size))
        empty = np.zeros((0, EMBEDDING_WIDTH), np.float32)
        return np.concatenate([empty, *(self.embed(batch).cpu().numpy() for batch in batches)])


def tune(context: Context, tuning: Tuning) -> None:
    device = torch_device(context.device, threads=1)
    torch.manual_seed(tuning.seed)
    recipe = tuning.backbone.recipe
    encoder = Encoder(load_resnet(tuning.backbone.path, recipe["architecture"]), recipe)
    encoder.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    _optimise(encoder, tuning, device, context)
    tensors = {}
    for done, visit in enumerate(tuning.embedded):
        cohort = tuning.cohort
        tensors[f"{cohort.digests[visit]}/rows"] = encoder.embeddings(cohort.crops(visit))
        context.report(0.5 + done / len(tuning.embedded) / 2)
    for name, value in encoder.state_dict().items() if tuning.keeps_weights else ():
        tensors[f"weights/encoder.{name}"] = value.cpu().contiguous().numpy()
    with storing(tuning.entry) as draft:
        save_file(tensors, draft)


def _optimise(encoder: Encoder, tuning: Tuning, device: torch.device, context: Context) -> None:
    """Every crop carries its visit's score, and every visit counts the same however long."""
    settings, generator = tuning.settings, np.random.default_rng(tuning.seed)
    crops = {
        visit: own[:: -(-len(own) // _CROPS_PER_VISIT)]
        for visit in tuning.train
        if (own := tuning.cohort.crops(visit))
    }
    if not crops:
        return
    visits, scores = list(crops.values()), tuning.cohort.scores[list(crops)]
    targets = torch.tensor((scores - scores.mean()) / (scores.std() or 1), dtype=torch.float32)
    chances = sampling_chances(scores, settings.oversampling)
    optimiser = torch.optim.Adam(encoder.parameters(), settings.learning_rate, fused=True)
    is_fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    encoder.train()
    for update in range(settings.updates):
        drawn = generator.choice(len(visits), settings.batch_size, p=chances)
        pixels = encoder.pixels([visits[n][generator.integers(len(visits[n]))] for n in drawn])
        pixels[::2] = pixels[::2].flip(3)  # a mirrored face has the same score
        with torch.autocast(device.type, torch.bfloat16, enabled=is_fast):
            estimates = encoder.regress(encoder.embed(pixels))[:, 0]
        loss = nn.functional.mse_loss(estimates.float(), targets[drawn].to(device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        context.report(update / settings.updates / 2)
    if not loss.isfinite():
        raise EvimoodError(
            "The encoder's loss stopped being a number. Lower severity.fine_tuning.learning_rate."
        )
