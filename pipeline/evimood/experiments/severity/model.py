"""The trained `evimood` severity model, as it is saved and opened."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evimood.experiments.model_files import Tensors, read_model, write_model
from evimood.experiments.severity.cohort import visit_timeline
from evimood.experiments.severity.estimates import Estimates, averaged_over_segments, ensemble
from evimood.experiments.severity.ridge import Ridge, summarise
from evimood.experiments.severity.timelines import Timeline
from evimood.extractors.datasets import Features
from evimood.extractors.recipes import require_same_recipe
from evimood.settings.scales import Scale
from evimood.settings.severity import SeveritySettings


@dataclass(frozen=True)
class SeverityModel:
    about: dict[str, Any]  # scale, settings, recipes, summary widths and the training population
    networks: list[Tensors]
    ridge: Ridge
    radius: float  # of the interval; infinite if too few subjects calibrated it

    def save(self, folder: Path) -> None:
        parts = {f"network-{number}": own for number, own in enumerate(self.networks)}
        parts["ridge"] = {name: np.asarray(value) for name, value in vars(self.ridge).items()}
        radius = self.radius if math.isfinite(self.radius) else None
        write_model(folder, "severity", {**self.about, "interval_radius": radius}, parts)

    @classmethod
    def open(cls, folder: Path) -> "SeverityModel":
        about, parts = read_model(folder, "severity")
        linear, radius = parts.pop("ridge"), about["interval_radius"]
        ridge = Ridge(linear["centre"], linear["weights"], linear["intercept"].item())
        return cls(about, list(parts.values()), ridge, math.inf if radius is None else radius)

    def predict(
        self, features: Features, visits: Sequence[list[str]]
    ) -> dict[str, np.ndarray | float]:
        """The columns of predictions.parquet from `estimate` on. A visit lists its recordings."""
        kinds = [kind for kind in features.kinds if kind in self.about["recipes"]]
        for kind in kinds:
            require_same_recipe(kind, self.about["recipes"][kind], features.recipe(kind))
        settings = SeveritySettings.model_validate(self.about["settings"])
        rate = settings.segments.steps_per_second
        timelines = [visit_timeline(features, recordings, kinds, rate) for recordings in visits]
        members = [self._member(tensors, timelines, settings) for tensors in self.networks]
        widths = self.about["summary_widths"].items()
        rows = [
            np.concatenate([summary.get(kind, np.full(width, np.nan)) for kind, width in widths])
            for summary in map(summarise, timelines)
        ]
        estimates = ensemble(members, self.ridge.predict(np.array(rows)), self.radius)
        return estimates.columns(Scale(**self.about["scale"]))

    def _member(
        self, tensors: Tensors, timelines: list[Timeline], settings: SeveritySettings
    ) -> Estimates:
        import torch  # slow to load, and saving a model does not need it

        from evimood.experiments.severity.fine_tuning import Encoder
        from evimood.experiments.severity.network import Network

        if any(name.startswith("encoder.") for name in tensors):
            encoder = Encoder.from_tensors(tensors, self.about["recipes"]["appearance"])
            timelines = [own.with_appearance(encoder.embeddings(own.crops)) for own in timelines]
        network = Network.from_tensors(tensors, settings, torch.device("cpu"))
        evidence = network.evidence([network.scaled(timeline) for timeline in timelines])
        return averaged_over_segments(evidence, settings.coverage)
