"""Scaling each modality's steps for a network, as fitted on its training visits."""

from dataclasses import dataclass

import numpy as np
import torch

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.segments import as_steps
from evimood.settings.severity import SeveritySettings
from evimood.statistics.moments import inverse_sd, known_moments

_STEPS_FITTED_ON = 8192
_LARGEST_Z_SCORE = 6


@dataclass(frozen=True)
class Scaler:
    """Standardises descriptors, or projects embeddings onto their principal components."""

    centre: np.ndarray
    factor: np.ndarray  # a vector for descriptors, a matrix for embeddings

    @property
    def width(self) -> int:
        return self.factor.shape[-1]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        centred = np.nan_to_num(values - self.centre)  # a missing value is the training mean
        if self.factor.ndim == 2:
            return centred @ self.factor
        return np.clip(centred * self.factor, -_LARGEST_Z_SCORE, _LARGEST_Z_SCORE)


def fit_scalers(visits: VisitDataset, settings: SeveritySettings) -> dict[str, Scaler]:
    """From evenly spaced steps of each visit, so that a long one counts no more."""
    steps_each = -(-_STEPS_FITTED_ON // len(visits))
    samples: dict[str, list[np.ndarray]] = {kind: [] for kind in visits.kinds}
    is_embedding, components = {}, settings.network.embedding_components
    for timeline in visits.timelines():
        for kind, stream in as_steps(timeline, settings).streams.items():
            samples[kind].append(stream.values[:: -(-len(stream.values) // steps_each)].copy())
            is_embedding[kind] = stream.is_embedding
    return {
        kind: _fit_scaler(np.concatenate(parts), components if is_embedding[kind] else None)
        for kind, parts in samples.items()
        if parts
    }


def _fit_scaler(sample: np.ndarray, components: int | None) -> Scaler:
    centre, sd = known_moments(sample)
    if components is None:
        factor = inverse_sd(sd)
    else:
        centred = torch.from_numpy(np.nan_to_num(sample - centre).astype(np.float32))
        _, singular, axes = torch.svd_lowrank(centred, q=min(components, *sample.shape))
        overall_sd = np.sqrt(singular.square().mean().item() / len(sample))
        factor = axes.numpy() * inverse_sd(overall_sd)
    return Scaler(centre.astype(np.float32), np.ascontiguousarray(factor, np.float32))
