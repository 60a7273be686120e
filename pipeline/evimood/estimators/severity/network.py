"""One EviDep network with the scaling that was fitted beside it."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from itertools import batched, compress
from typing import Any

import numpy as np
import torch

from evimood.datasets.timelines import Timeline
from evimood.estimators.model_files import Tensors
from evimood.estimators.monitoring import current_monitor
from evimood.estimators.severity.outputs import CONTRIBUTION, SHARED, SegmentOutputs
from evimood.estimators.severity.scaling import Scaler
from evimood.estimators.severity.segments import Segment, as_steps, collate, even_positions
from evimood.networks.evidep import EviDep
from evimood.settings.severity import SeveritySettings

_STEPS_PER_BATCH = 4096


@dataclass(frozen=True)
class _ScaledOnDemand:
    values: np.ndarray
    scaler: Scaler

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.scaler(self.values[rows])


class Network:
    def __init__(
        self,
        scalers: Mapping[str, Scaler],
        score_moments: np.ndarray,
        settings: SeveritySettings,
        device: torch.device,
    ) -> None:
        self.scalers, self.score_moments = scalers, score_moments
        self.settings = settings
        self.usual_scale = np.ones(1)  # of its Student-t, among the validation visits
        self.widths = {kind: scaler.width for kind, scaler in scalers.items()}
        self.module = EviDep(self.widths, settings.network).to(device)

    def __getstate__(self) -> dict[str, object]:
        """A pickle must open on a machine with no GPU."""
        return vars(self) | {"module": deepcopy(self.module).cpu()}

    @property
    def device(self) -> torch.device:
        return next(self.module.parameters()).device

    def standardised(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.score_moments[0]) / self.score_moments[1]

    def scaled(self, timeline: Timeline, lazily: bool = False) -> Timeline:
        def scale(kind: str, values: np.ndarray) -> Any:
            scaler = self.scalers[kind]
            return _ScaledOnDemand(values, scaler) if lazily else scaler(values)

        streams = {
            kind: replace(stream, values=scale(kind, stream.values), crops=())
            for kind, stream in as_steps(timeline, self.settings).streams.items()
            if kind in self.scalers
        }
        return Timeline(timeline.length, streams)

    def contributions(self, timelines: Iterable[Timeline], estimates: np.ndarray) -> Tensors:
        """Each modality's part of the distance from the training mean to `estimates`.

        It is the mean of what the modality adds alone and what it adds last, which is its Shapley
        value where modalities interact in pairs. Any remainder is shared equally.
        """
        scaled, kinds = list(map(self.scaled, timelines)), frozenset(self.widths)
        total = estimates - self.score_moments[0]

        @cache
        def added_by(chosen: frozenset[str]) -> np.ndarray:
            reduced = [timeline.with_kinds(chosen) for timeline in scaled]
            counts = np.array([len(timeline.streams) for timeline in reduced])
            is_changed = (counts > 0) & (counts < [len(timeline.streams) for timeline in scaled])
            added = np.where(counts > 0, total, 0)
            if is_changed.any():
                outputs = self.visit_outputs(self.segment_outputs(compress(reduced, is_changed)))
                added[is_changed] = outputs["estimate"] - self.score_moments[0]
            return added

        parts = np.array(
            [added_by(frozenset([kind])) + total - added_by(kinds - {kind}) for kind in self.widths]
        )
        has_kind = np.array([[kind in t.streams for t in scaled] for kind in self.widths])
        parts = parts / 2 + has_kind * (total - parts.sum(axis=0) / 2) / has_kind.sum(axis=0).clip(
            1
        )
        return {CONTRIBUTION + kind: part for kind, part in zip(self.widths, parts, strict=True)}

    def outputs(self, timelines: Iterable[Timeline]) -> Tensors:
        outputs = self.visit_outputs(self.segment_outputs(map(self.scaled, timelines)))
        if "scale" in outputs:
            outputs["uncertainty"] = outputs["scale"] / self.usual_scale
        return outputs

    def visit_outputs(self, segments: SegmentOutputs) -> Tensors:
        outputs = segments.visit_outputs(self.settings.network.output, *self.score_moments)
        if "shares" in outputs:
            branches = zip([SHARED, *self.widths], outputs.pop("shares").T, strict=True)
            outputs |= {f"share:{branch}": share for branch, share in branches}
        return outputs

    @torch.inference_mode()
    def segment_outputs(self, scaled: Iterable[Timeline]) -> SegmentOutputs:
        """Visits are taken as they are needed, so they need not all fit in memory."""
        self.module.eval()
        steps, counts = self.settings.segments.steps, []

        def each_segment() -> Iterator[Segment]:
            for timeline in scaled:
                positions = even_positions(timeline, steps, self.settings.segments.test)
                counts.append(len(positions))
                yield from ((timeline, position) for position in positions)

        batches = []
        for chunk in batched(each_segment(), max(1, _STEPS_PER_BATCH // steps), strict=False):
            output = self.module(collate(chunk, self.widths, steps, self.device))
            batches.append((output.fused, output.branches, output.voting))
            current_monitor().report()
        fused, branches, voting = (
            torch.cat(parts).cpu().numpy().astype(float) for parts in zip(*batches, strict=True)
        )
        return SegmentOutputs(fused, branches, voting, starts=np.cumsum([0, *counts])[:-1])

    def tensors(self) -> Tensors:
        weights = {f"weights.{k}": v.cpu().numpy() for k, v in self.module.state_dict().items()}
        scalers = {
            f"scalers.{kind}.{name}": array
            for kind, scaler in self.scalers.items()
            for name, array in vars(scaler).items()
        }
        return (
            weights
            | scalers
            | {"score_moments": self.score_moments, "usual_scale": self.usual_scale}
        )

    @classmethod
    def from_tensors(
        cls,
        tensors: Tensors,
        kinds: Iterable[str],
        settings: SeveritySettings,
        device: torch.device,
    ) -> Network:
        """`kinds` are those of its training visits, in their order."""
        scalers = {
            kind: Scaler(tensors[f"scalers.{kind}.centre"], tensors[f"scalers.{kind}.factor"])
            for kind in kinds
            if f"scalers.{kind}.centre" in tensors
        }
        network = cls(scalers, tensors["score_moments"], settings, device)
        network.usual_scale = tensors["usual_scale"]
        names = network.module.state_dict()
        network.module.load_state_dict({n: torch.tensor(tensors[f"weights.{n}"]) for n in names})
        return network
