"""One EviDep network with the scaling that was fitted beside it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from evimood.experiments.severity.ridge import inverse_deviation, known_moments
from evimood.experiments.severity.segments import collate, even_positions
from evimood.experiments.severity.timelines import EMBEDDINGS, Timeline
from evimood.networks.evidep import EviDep
from evimood.settings.base import KINDS, Kind
from evimood.settings.severity import SeveritySettings

_STEPS_FITTED_ON = 8192
_FURTHEST_DEVIATIONS = 6
_SEGMENTS_PER_BATCH = 64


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
        return np.clip(centred * self.factor, -_FURTHEST_DEVIATIONS, _FURTHEST_DEVIATIONS)


def fit_scalers(timelines: Iterable[Timeline], visits: int, components: int) -> dict[Kind, Scaler]:
    """From evenly spaced steps of each training visit, so that a long one counts no more."""
    each = -(-_STEPS_FITTED_ON // visits)
    samples: dict[Kind, list[np.ndarray]] = {kind: [] for kind in KINDS}
    for timeline in timelines:
        for kind, stream in timeline.streams.items():
            samples[kind].append(stream.values[:: -(-len(stream.values) // each)].copy())
    return {
        kind: _fit_scaler(np.concatenate(own), components if kind in EMBEDDINGS else None)
        for kind, own in samples.items()
        if own
    }


def _fit_scaler(sample: np.ndarray, components: int | None) -> Scaler:
    centre, deviation = known_moments(sample)
    if components is None:
        factor = inverse_deviation(deviation)
    else:
        centred = torch.from_numpy((sample - centre).astype(np.float32))
        _, singular, axes = torch.svd_lowrank(centred, q=min(components, *sample.shape))
        overall = np.sqrt(singular.square().mean().item() / len(sample))
        factor = axes.numpy() * inverse_deviation(overall)
    return Scaler(centre.astype(np.float32), np.ascontiguousarray(factor, np.float32))


class Network:
    def __init__(
        self,
        scalers: Mapping[Kind, Scaler],
        score_moments: np.ndarray,
        settings: SeveritySettings,
        device: torch.device,
    ) -> None:
        self.scalers, self.score_moments = scalers, score_moments
        self.settings, self.device = settings, device
        self.widths = {kind: scaler.width for kind, scaler in scalers.items()}
        self.module = EviDep({str(k): w for k, w in self.widths.items()}, settings.network).to(
            device
        )

    def scaled(self, timeline: Timeline) -> Timeline:
        streams = {
            kind: replace(stream, values=self.scalers[kind](stream.values))
            for kind, stream in timeline.streams.items()
            if kind in self.scalers
        }
        return Timeline(timeline.length, streams)

    @torch.inference_mode()
    def evidence(self, scaled: Sequence[Timeline]) -> np.ndarray:
        """(visits, test segments, 4): delta, gamma, alpha and beta in the units of the score.

        A visit with fewer segments has NaN in the rest.
        """
        self.module.eval()
        steps, count = self.settings.segments.steps, self.settings.segments.test
        positions = [even_positions(timeline, steps, count) for timeline in scaled]
        segments = [
            (t, position) for t, own in zip(scaled, positions, strict=True) for position in own
        ]
        outputs = []
        for start in range(0, len(segments), _SEGMENTS_PER_BATCH):
            chunk = segments[start : start + _SEGMENTS_PER_BATCH]
            fused = self.module(collate(chunk, self.widths, steps, self.device)).fused
            outputs.append(torch.stack(fused, dim=1).cpu().numpy())
        evidence = np.full((len(scaled), count, 4), np.nan)
        is_used = np.arange(count) < np.array([len(own) for own in positions])[:, None]
        evidence[is_used] = np.concatenate(outputs)
        mean, deviation = self.score_moments
        return evidence * [deviation, 1, 1, deviation**2] + [mean, 0, 0, 0]

    def tensors(self) -> dict[str, np.ndarray]:
        weights = {f"weights.{k}": v.cpu().numpy() for k, v in self.module.state_dict().items()}
        scalers = {
            f"scalers.{kind}.{name}": array
            for kind, scaler in self.scalers.items()
            for name, array in vars(scaler).items()
        }
        return {**weights, **scalers, "score_moments": self.score_moments}

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, np.ndarray], settings: SeveritySettings, device: torch.device
    ) -> "Network":
        scalers = {
            kind: Scaler(tensors[f"scalers.{kind}.centre"], tensors[f"scalers.{kind}.factor"])
            for kind in KINDS
            if f"scalers.{kind}.centre" in tensors
        }
        network = cls(scalers, tensors["score_moments"], settings, device)
        names = network.module.state_dict()
        network.module.load_state_dict({n: torch.tensor(tensors[f"weights.{n}"]) for n in names})
        return network
