"""The trained `evimood` severity model, as it is saved, opened and applied."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evimood.evaluation.model_files import Tensors, read_model, write_model
from evimood.evaluation.severity.ensemble import Constants, Ensemble, Inputs, Outline, outline
from evimood.evaluation.severity.familiarity import Familiarity
from evimood.evaluation.severity.readings import Readings
from evimood.evaluation.severity.ridge import Ridge
from evimood.evaluation.timelines import visit_timeline
from evimood.extraction.published import Features
from evimood.extractors.recipes import require_same_recipes
from evimood.settings.base import Kind
from evimood.settings.scales import Scale
from evimood.settings.severity import SeveritySettings
from evimood.statistics.blending import Blend
from evimood.statistics.calibration import Calibration

_VISITS_AT_ONCE = 8


@dataclass(frozen=True)
class SeverityModel:
    about: dict[str, Any]  # settings, recipes, summary widths and populations
    networks: list[Tensors]
    ensemble: Ensemble

    @cached_property
    def settings(self) -> SeveritySettings:
        return SeveritySettings.model_validate(self.about["settings"])

    @property
    def kinds(self) -> list[Kind]:
        return list(self.about["summary_widths"])

    def save(self, folder: Path) -> None:
        own = self.ensemble
        groups: dict[str, dict] = {
            "ridge": own.ridges,
            "calibration": own.calibrations,
            "familiarity": own.familiarity,
        }
        parts = {f"network:{number}": tensors for number, tensors in enumerate(self.networks)}
        parts |= {"constants": vars(own.constants), "blend": vars(own.blend)}
        parts |= {f"{g}:{name}": vars(part) for g in groups for name, part in groups[g].items()}
        write_model(folder, "severity", {**self.about, "scale": asdict(own.scale)}, parts)

    @classmethod
    def open(cls, folder: Path) -> "SeverityModel":
        about, parts = read_model(folder, "severity")

        def group(prefix: str, kind: type) -> dict[str, Any]:
            named = (name for name in parts if name.startswith(f"{prefix}:"))
            return {name.partition(":")[2]: kind(**parts[name]) for name in named}

        ensemble = Ensemble(
            Scale(**about["scale"]),
            group("ridge", Ridge),
            Constants(**parts["constants"]),
            Blend(**parts["blend"]),
            group("calibration", Calibration),
            group("familiarity", Familiarity),
        )
        return cls(about, list(group("network", dict).values()), ensemble)

    def read(
        self, features: Features, visits: Iterable[list[str]], genders: Iterable[object]
    ) -> tuple[list[Readings], Inputs]:
        """What `Ensemble.forecasts` needs. A visit lists its recordings."""
        import torch  # slow to load, and saving a model does not need it

        from evimood.evaluation.severity.network import Network

        kinds = require_same_recipes(self.about["recipes"], features.recipes)
        networks = [
            Network.from_tensors(tensors, self.settings, torch.device("cpu"))
            for tensors in self.networks
        ]
        encoders = [self._encoder(tensors) for tensors in self.networks]
        rate, listed = self.settings.segments.steps_per_second, list(visits)
        rows: list[list[Readings]] = [[] for _ in networks]
        outlines: list[Outline] = []
        for start in range(0, len(listed), _VISITS_AT_ONCE):
            chunk = listed[start : start + _VISITS_AT_ONCE]
            timelines = [visit_timeline(features, recordings, kinds, rate) for recordings in chunk]
            outlines += map(outline, timelines)
            for network, encoder, found in zip(networks, encoders, rows, strict=True):
                seen = (
                    own.with_appearance(encoder.embeddings(own.crops)) if encoder else own
                    for own in timelines
                )
                found.append(network.readings(map(network.scaled, seen)))
        readings: list[Readings] = [
            {name: np.concatenate([row[name] for row in own]) for name in own[0]} for own in rows
        ]
        return readings, Inputs.from_visits(outlines, self.about["summary_widths"], genders)

    def _encoder(self, tensors: Tensors) -> Any:
        if not any(name.startswith("encoder.") for name in tensors):
            return None
        from evimood.evaluation.severity.fine_tuning import Encoder

        return Encoder.from_tensors(tensors, self.about["recipes"]["appearance"])
