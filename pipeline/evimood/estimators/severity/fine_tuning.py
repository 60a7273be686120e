"""The paper's visual encoder: ResNet-50 trained on visit scores, with a 128-d embedding."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import nn

from evimood.datasets.timelines import Timeline
from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.model_files import Tensors
from evimood.estimators.monitoring import current_monitor
from evimood.estimators.severity.segments import sampling_probabilities
from evimood.extractors.appearance.backbones import (
    RESNET_WIDTH,
    empty_resnet,
    load_resnet,
    standardised,
)
from evimood.extractors.appearance.choosing import Backbone, BackboneRecipe
from evimood.extractors.appearance.extractor import Appearance
from evimood.extractors.recipes import Recipe
from evimood.settings.severity import FineTuningSettings

EMBEDDING_WIDTH = 128
_CROPS_PER_VISIT = 256
_BATCH_CROPS = {"cpu": 16, "cuda": 512, "mps": 64}


class Encoder(nn.Module):
    def __init__(self, resnet: nn.Module, recipe: BackboneRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.embed = nn.Sequential(resnet, nn.Linear(RESNET_WIDTH, EMBEDDING_WIDTH))
        self.regress = nn.Sequential(nn.GELU(), nn.Linear(EMBEDDING_WIDTH, 1))

    @classmethod
    def from_tensors(cls, tensors: Tensors, recipes: Mapping[str, Recipe]) -> Encoder:
        recipe = BackboneRecipe.within(recipes[Appearance.name])
        encoder = cls(empty_resnet(recipe.architecture), recipe)
        weights = {name: torch.tensor(tensors[f"encoder.{name}"]) for name in encoder.state_dict()}
        encoder.load_state_dict(weights, assign=True)
        return encoder

    def tensors(self) -> Tensors:
        weights = self.state_dict().items()
        return {f"encoder.{name}": value.cpu().contiguous().numpy() for name, value in weights}

    def encode(self, timeline: Timeline) -> Timeline:
        """With its embeddings of the face crops in place of the extracted ones."""
        return timeline.with_values(self.embeddings(timeline))

    @torch.inference_mode()
    def embeddings(self, timeline: Timeline) -> Tensors:
        """By each kind that has crops."""
        self.eval()
        size = _BATCH_CROPS[next(self.parameters()).device.type]
        return {
            kind: np.concatenate(
                [
                    self.embed(self.pixels(stream.crops[start : start + size])).cpu().numpy()
                    for start in range(0, len(stream.crops), size)
                ]
            )
            for kind, stream in timeline.streams.items()
            if stream.crops
        }

    def pixels(self, crops: Sequence[bytes]) -> torch.Tensor:
        decoded = [cv2.imdecode(np.frombuffer(c, np.uint8), cv2.IMREAD_COLOR_RGB) for c in crops]
        return standardised(np.array(decoded), self.recipe, next(self.parameters()).device)


def fit_encoder(
    train: VisitDataset,
    backbone: Backbone,
    settings: FineTuningSettings,
    seed: int,
    device: torch.device,
) -> Encoder:
    """Every crop carries its visit's score, and every visit counts the same however long."""
    encoder = Encoder(load_resnet(backbone.path, backbone.recipe.architecture), backbone.recipe)
    encoder.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    crops = {
        visit: stream.crops[:: -(-len(stream.crops) // _CROPS_PER_VISIT)]
        for visit, timeline in enumerate(train.timelines())
        for stream in timeline.streams.values()
        if stream.crops
    }
    if crops:
        _optimise(encoder, list(crops.values()), train.y[list(crops)], settings, seed)
    return encoder


def _optimise(
    encoder: Encoder,
    visits: list[Sequence[bytes]],
    scores: np.ndarray,
    settings: FineTuningSettings,
    seed: int,
) -> None:
    generator, device = np.random.default_rng(seed), next(encoder.parameters()).device
    targets = torch.tensor((scores - scores.mean()) / (scores.std() or 1), dtype=torch.float32)
    probabilities = sampling_probabilities(scores, settings.oversampling)
    optimiser = torch.optim.Adam(encoder.parameters(), settings.learning_rate, fused=True)
    is_fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    encoder.train()
    for update in range(settings.updates):
        drawn = generator.choice(len(visits), settings.batch_size, p=probabilities)
        pixels = encoder.pixels([visits[n][generator.integers(len(visits[n]))] for n in drawn])
        pixels[::2] = pixels[::2].flip(3)  # a mirrored face has the same score
        with torch.autocast(device.type, torch.bfloat16, enabled=is_fast):
            estimates = encoder.regress(encoder.embed(pixels))[:, 0]
        loss = nn.functional.mse_loss(estimates.float(), targets[drawn].to(device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        current_monitor().report(update / settings.updates / 2)  # embedding takes as long
    if not loss.isfinite():
        raise EvimoodError(
            "The encoder's loss stopped being a number. Lower severity.fine_tuning.learning_rate."
        )
