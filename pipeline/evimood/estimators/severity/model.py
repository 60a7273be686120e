"""The trained `evimood` severity model, as it is saved, opened and applied."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import numpy as np

from evimood.datasets.overlap import Sketch
from evimood.datasets.timelines import Timeline
from evimood.datasets.visits import VisitDataset
from evimood.estimators.model_files import Tensors, read_model, write_model
from evimood.estimators.records import Record, with_keys
from evimood.estimators.severity.baselines import Baselines, LinearInputs
from evimood.estimators.severity.ensemble import Ensemble
from evimood.estimators.severity.out_of_distribution import OutOfDistributionDetector
from evimood.estimators.severity.outputs import NetworkOutputs
from evimood.estimators.severity.ridge import Ridge
from evimood.extractors.recipes import Recipe, require_same_recipes
from evimood.settings.scales import Scale
from evimood.settings.severity import SeveritySettings
from evimood.statistics.calibration import Calibration
from evimood.statistics.stacking import StackingWeights

_VISITS_AT_ONCE = 8
_VERSION_1_KINDS = ("voice", "face", "appearance", "text")  # it stored `few_steps` by position

Part = TypeVar("Part")


class Population(Record):
    """Who a model learned from, or was calibrated on, in totals."""

    corpus: str
    synthetic: bool
    subjects: int
    visits: int
    genders: dict[str, int]
    mean_age: float | None
    mean_score: float

    @classmethod
    def of(cls, visits: VisitDataset) -> "Population":
        people = visits.table.drop_duplicates("subject")
        return cls(
            corpus=visits.corpus,
            synthetic=bool(visits.features.manifest.synthetic.any()),
            subjects=len(people),
            visits=len(visits),
            genders=people.gender.value_counts().to_dict(),
            mean_age=None if people.age.isna().all() else round(people.age.mean(), 1),
            mean_score=round(visits.y.mean(), 2),
        )


class SeverityDescription(Record):
    """Its model.json."""

    method: Literal["evimood"]
    trained_on: Population
    calibrated_on: Population
    threshold: float | None  # that an estimate must pass for the score to reach the cut-off
    settings: Annotated[
        SeveritySettings, with_keys("coverage", "inner_folds", "segments", "network", "training")
    ]
    recipes: dict[str, Recipe]
    transcription: Recipe | None
    summary_widths: dict[str, int]  # by kind, in the order that the networks take them
    short_amounts: dict[str, float]  # by kind, the input that the shortest training visits had
    training_sketch: Sketch
    corpus_sketch: Sketch
    calibration_sketch: Sketch = {}
    scale: Scale


@dataclass(frozen=True)
class SeverityModel:
    description: SeverityDescription
    networks: list[Tensors]
    ensemble: Ensemble

    @property
    def kinds(self) -> list[str]:
        return list(self.description.summary_widths)

    def save(self, folder: Path) -> None:
        ensemble = self.ensemble
        parts = {f"network:{number}": tensors for number, tensors in enumerate(self.networks)}
        parts["constants"] = {"typical": ensemble.baselines.typical}
        parts["few_steps"] = {kind: np.array(few) for kind, few in ensemble.few_steps.items()}
        parts["blend"] = vars(ensemble.stacking)
        for group, members in (
            ("ridge", {"all": ensemble.baselines.ridge, **ensemble.ridges}),
            ("calibration", ensemble.calibrations),
            ("familiarity", ensemble.detectors),
        ):
            parts |= {f"{group}:{name}": vars(member) for name, member in members.items()}
        write_model(folder, "severity", self.description, parts)

    @classmethod
    def open(cls, folder: Path) -> "SeverityModel":
        header, description, parts = read_model(folder, "severity", SeverityDescription)
        if header.format_version == 1:
            by_position = parts["constants"]["few_steps"]
            parts["few_steps"] = dict(zip(_VERSION_1_KINDS, by_position, strict=True))

        def group(prefix: str, build: Callable[..., Part]) -> dict[str, Part]:
            names = (name for name in parts if name.startswith(f"{prefix}:"))
            return {name.partition(":")[2]: build(**parts[name]) for name in names}

        ridges = group("ridge", Ridge)
        ensemble = Ensemble(
            description.scale,
            Baselines(ridges.pop("all"), parts["constants"]["typical"]),
            ridges,
            StackingWeights(**parts["blend"]),
            group("calibration", Calibration),
            group("familiarity", OutOfDistributionDetector),
            {kind: float(parts["few_steps"][kind]) for kind in description.summary_widths},
        )
        return cls(description, list(group("network", dict).values()), ensemble)

    def outputs(self, visits: VisitDataset) -> tuple[list[NetworkOutputs], LinearInputs]:
        """What `Ensemble.forecasts` needs."""
        import torch  # slow to load, and saving a model does not need it

        from evimood.estimators.severity.network import Network

        settings, cpu = self.description.settings, torch.device("cpu")
        kinds = require_same_recipes(self.description.recipes, visits.features.recipes)
        visits = visits.with_kinds(kinds).at_rate(settings.segments.steps_per_second)
        networks = [Network.from_tensors(t, self.kinds, settings, cpu) for t in self.networks]
        encoders = [self._encoder(tensors) for tensors in self.networks]
        chunks: list[list[Tensors]] = [[] for _ in networks]
        for start in range(0, len(visits), _VISITS_AT_ONCE):
            timelines = list(visits[start : start + _VISITS_AT_ONCE].timelines())
            for network, encode, outputs in zip(networks, encoders, chunks, strict=True):
                outputs.append(network.outputs(map(encode, timelines)))
        joined: list[NetworkOutputs] = [
            {name: np.concatenate([chunk[name] for chunk in outputs]) for name in outputs[0]}
            for outputs in chunks
        ]
        return joined, LinearInputs.of(visits, self.description.summary_widths)

    def _encoder(self, tensors: Tensors) -> Callable[[Timeline], Timeline]:
        if not any(name.startswith("encoder.") for name in tensors):
            return lambda timeline: timeline
        from evimood.estimators.severity.fine_tuning import Encoder

        return Encoder.from_tensors(tensors, self.description.recipes).encode
