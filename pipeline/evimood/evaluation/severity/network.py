"""One EviDep network with the scaling that was fitted beside it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch

from evimood.evaluation.severity.readings import SegmentOutputs
from evimood.evaluation.severity.segments import Segment, collate, even_positions
from evimood.evaluation.summaries import inverse_deviation, known_moments
from evimood.evaluation.timelines import EMBEDDINGS, Timeline
from evimood.networks.evidep import EviDep
from evimood.settings.base import KINDS, Kind
from evimood.settings.severity import SeveritySettings

_STEPS_FITTED_ON = 8192
_FURTHEST_DEVIATIONS = 6
_STEPS_PER_BATCH = 4096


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


@dataclass(frozen=True)
class _ScaledOnDemand:
    values: np.ndarray
    scaler: Scaler

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.scaler(self.values[rows])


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
        self.on_progress: Callable[[], None] = lambda: None
        self.usual_scale = np.ones(1)  # of its Student-t, among the validation visits
        self.widths = {kind: scaler.width for kind, scaler in scalers.items()}
        self.module = EviDep({str(k): w for k, w in self.widths.items()}, settings.network).to(
            device
        )

    def standardised(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.score_moments[0]) / self.score_moments[1]

    def scaled(self, timeline: Timeline, lazily: bool = False) -> Timeline:
        def scale(kind: Kind, values: np.ndarray) -> Any:
            scaler = self.scalers[kind]
            return _ScaledOnDemand(values, scaler) if lazily else scaler(values)

        streams = {
            kind: replace(stream, values=scale(kind, stream.values))
            for kind, stream in timeline.streams.items()
            if kind in self.scalers
        }
        return Timeline(timeline.length, streams)

    def readings(self, scaled: Iterable[Timeline]) -> dict[str, np.ndarray]:
        found = self.outputs(scaled).readings(self.settings.network.output, *self.score_moments)
        if "shares" in found:
            found["doubt"] = found["scale"] / self.usual_scale
            shares = np.zeros((len(found["scale"]), 1 + len(KINDS)))
            shares[:, [0, *(1 + KINDS.index(kind) for kind in self.widths)]] = found["shares"]
            found["shares"] = shares
        return found

    @torch.inference_mode()
    def outputs(self, scaled: Iterable[Timeline]) -> SegmentOutputs:
        """Visits are taken as they are needed, so they need not all fit in memory."""
        self.module.eval()
        steps, counts = self.settings.segments.steps, []

        def each_segment() -> Iterator[Segment]:
            for timeline in scaled:
                positions = even_positions(timeline, steps, self.settings.segments.test)
                counts.append(len(positions))
                yield from ((timeline, position) for position in positions)

        parts, segments = [], each_segment()
        while chunk := list(islice(segments, max(1, _STEPS_PER_BATCH // steps))):
            output = self.module(collate(chunk, self.widths, steps, self.device))
            parts.append((output.fused, output.branches, output.voting))
            self.on_progress()
        fused, branches, voting = (
            torch.cat(own).cpu().numpy().astype(float) for own in zip(*parts, strict=True)
        )
        starts = np.cumsum([0, *counts])[:-1]
        return SegmentOutputs(fused, branches, voting, starts)

    def tensors(self) -> dict[str, np.ndarray]:
        weights = {f"weights.{k}": v.cpu().numpy() for k, v in self.module.state_dict().items()}
        scalers = {
            f"scalers.{kind}.{name}": array
            for kind, scaler in self.scalers.items()
            for name, array in vars(scaler).items()
        }
        return {
            **weights,
            **scalers,
            "score_moments": self.score_moments,
            "usual_scale": self.usual_scale,
        }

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
        network.usual_scale = tensors["usual_scale"]
        names = network.module.state_dict()
        network.module.load_state_dict({n: torch.tensor(tensors[f"weights.{n}"]) for n in names})
        return network
