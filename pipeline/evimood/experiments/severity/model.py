"""The trained `evimood` severity model, as it is saved and opened."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evimood.experiments.model_files import Tensors, read_model, write_model
from evimood.experiments.severity.estimates import averaged_over_segments, ensemble
from evimood.experiments.severity.ridge import Ridge, summarise
from evimood.experiments.severity.timelines import Timeline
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

    def predict(self, timelines: Sequence[Timeline]) -> dict[str, np.ndarray | float]:
        """The columns of predictions.parquet, from `estimate` on."""
        import torch

        from evimood.experiments.severity.network import Network

        settings = SeveritySettings.model_validate(self.about["settings"])
        members = []
        for tensors in self.networks:
            network = Network.from_tensors(tensors, settings, torch.device("cpu"))
            evidence = network.evidence([network.scaled(timeline) for timeline in timelines])
            members.append(averaged_over_segments(evidence, settings.coverage))
        widths = self.about["summary_widths"].items()
        rows = [
            np.concatenate([summary.get(kind, np.full(width, np.nan)) for kind, width in widths])
            for summary in map(summarise, timelines)
        ]
        estimates = ensemble(members, self.ridge.predict(np.array(rows)), self.radius)
        return estimates.columns(Scale(**self.about["scale"]))
