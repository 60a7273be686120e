"""The trained `evimood` severity model, as it is saved, opened and applied."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from evimood import measures
from evimood.datasets.overlap import Sketch
from evimood.datasets.timelines import Timeline
from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.model_files import Tensors, read_model, write_model
from evimood.estimators.records import Record, with_keys
from evimood.estimators.severity.baselines import Baselines
from evimood.estimators.severity.ensemble import Ensemble, EnsembleInputs
from evimood.estimators.severity.inputs import LinearInputs
from evimood.estimators.severity.lasso import INPUTS, Lasso
from evimood.estimators.severity.logistic import Logistic
from evimood.estimators.severity.out_of_distribution import OutOfDistributionDetector, Screening
from evimood.estimators.severity.outputs import joined
from evimood.estimators.severity.ridge import Linear
from evimood.estimators.signal import SignalTest
from evimood.extractors.recipes import Recipe, require_same_recipes
from evimood.settings.scales import LABEL_SCALE, Scale
from evimood.settings.severity import SeveritySettings
from evimood.statistics.calibration import Calibration
from evimood.statistics.stacking import StackingWeights
from evimood.statistics.widening import NO_WIDENING

_VISITS_AT_ONCE = 8
_VERSION_1_KINDS = ("voice", "face", "appearance", "text")  # it stored `few_steps` by position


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
    def of(cls, visits: VisitDataset) -> Population:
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


class MeasuresRead(Record):
    """The columns of the member `measures`."""

    version: int
    names: list[str]


CURRENT_MEASURES = MeasuresRead(version=measures.VERSION, names=INPUTS)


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
    # Version 1 has none of these.
    label_means: str | None = None
    signal: SignalTest | None = None
    diarized: bool = False
    untrained_networks: int | None = None  # whose best checkpoint was the one before any update
    measures: MeasuresRead | None = None


@dataclass(frozen=True)
class SeverityModel:
    description: SeverityDescription
    networks: list[Tensors]
    ensemble: Ensemble

    @property
    def kinds(self) -> list[str]:
        return list(self.description.summary_widths)

    def save(self, folder: Path) -> None:
        ensemble, baselines = self.ensemble, self.ensemble.baselines
        parts = {f"network:{number}": tensors for number, tensors in enumerate(self.networks)}
        parts["constants"] = {"typical": baselines.typical, "offset": np.array(ensemble.offset)}
        parts["few_steps"] = {kind: np.array(few) for kind, few in ensemble.few_steps.items()}
        parts["blend"] = vars(ensemble.stacking)
        for group, members in (
            ("ridge", {"all": baselines.ridge, **baselines.by_modality}),
            ("baseline", {"length": baselines.length, "logistic": baselines.logistic}),
            ("lasso", {"measures": baselines.lasso}),
            ("calibration", {"evimood": ensemble.calibration, **baselines.calibrations}),
            ("familiarity", ensemble.detectors),
        ):
            parts |= {f"{group}:{name}": vars(part) for name, part in members.items() if part}
        write_model(folder, "severity", self.description, parts)

    @classmethod
    def open(cls, folder: Path) -> SeverityModel:
        header, description, parts = read_model(folder, "severity", SeverityDescription)
        if header.format_version == 1:
            description, parts = _from_version_1(description, parts)

        if description.measures not in (None, CURRENT_MEASURES):
            raise EvimoodError(
                f"{folder} reads measures that this Evimood defines otherwise. Use the Evimood "
                "named in its model.json."
            )

        def group[Part](prefix: str, build: Callable[..., Part]) -> dict[str, Part]:
            names = (name for name in parts if name.startswith(f"{prefix}:"))
            return {name.partition(":")[2]: build(**parts[name]) for name in names}

        def optional[Part](name: str, build: Callable[..., Part]) -> Part | None:
            return build(**parts[name]) if name in parts else None

        ridges, calibrations = group("ridge", Linear), group("calibration", Calibration)
        ridge, calibration = ridges.pop("all"), calibrations.pop("evimood")
        baselines = Baselines(
            *(ridge, ridges, parts["constants"]["typical"]),
            optional("baseline:length", Linear),
            optional("baseline:logistic", Logistic),
            calibrations,
            optional("lasso:measures", Lasso),
        )
        ensemble = Ensemble(
            description.scale,
            baselines,
            StackingWeights(**parts["blend"]),
            calibration,
            group("familiarity", OutOfDistributionDetector),
            {kind: float(parts["few_steps"][kind]) for kind in description.summary_widths},
            float(parts["constants"].get("offset", 0)),
        )
        return cls(description, list(group("network", dict).values()), ensemble)

    def inputs(self, visits: VisitDataset, with_contributions: bool = False) -> EnsembleInputs:
        """Runs the networks."""
        import torch  # slow to load, and saving a model does not need it

        from evimood.estimators.severity.network import Network

        settings, cpu = self.description.settings, torch.device("cpu")
        kinds = require_same_recipes(self.description.recipes, visits.features.recipes)
        visits = visits.with_kinds(kinds).at_rate(settings.segments.steps_per_second)
        if settings.segments.text == "sentences":  # as in every model of version 1
            visits = visits.transformed(lambda _, timeline: timeline.without_answers())
        linear = LinearInputs.of(visits, self.description.summary_widths)
        screening = Screening.of(self.ensemble.detectors, linear)
        visits = screening.applied_to(visits)
        networks = [Network.from_tensors(t, self.kinds, settings, cpu) for t in self.networks]
        encoders = [self._encoder(tensors) for tensors in self.networks]
        chunks: list[list[Tensors]] = [[] for _ in networks]
        for start in range(0, len(visits), _VISITS_AT_ONCE):
            timelines = list(visits[start : start + _VISITS_AT_ONCE].timelines())
            for network, encode, outputs in zip(networks, encoders, chunks, strict=True):
                encoded = list(map(encode, timelines))
                outputs.append(network.outputs(encoded))
                if with_contributions:
                    outputs[-1] |= network.contributions(encoded, outputs[-1]["estimate"])
        return EnsembleInputs(list(map(joined, chunks)), linear, screening)

    def _encoder(self, tensors: Tensors) -> Callable[[Timeline], Timeline]:
        if not any(name.startswith("encoder.") for name in tensors):
            return lambda timeline: timeline
        from evimood.estimators.severity.fine_tuning import Encoder

        return Encoder.from_tensors(tensors, self.description.recipes).encode


def _from_version_1(
    description: SeverityDescription, parts: dict[str, Tensors]
) -> tuple[SeverityDescription, dict[str, Tensors]]:
    """Its intervals stay as they were. It stored no threshold for a call, so it gets the training
    prevalence, which is where an honest probability balances sensitivity and specificity.
    """
    scale = LABEL_SCALE if description.scale.title == "Diagnosis" else description.scale
    parts["few_steps"] = dict(zip(_VERSION_1_KINDS, parts["constants"]["few_steps"], strict=True))
    median, prevalence = parts["calibration:median"], np.nan
    if scale.is_label:
        prevalence = description.calibrated_on.mean_score
    elif description.threshold is not None:
        scores = parts["constants"]["typical"][-1] + median["errors"]
        prevalence = np.average(scores >= description.threshold, weights=median["weights"])
    added = {
        "widening": NO_WIDENING,
        "call_threshold": np.array(prevalence),
        "is_equal_tailed": np.array(False),
    }
    parts |= {name: parts[name] | added for name in parts if name.startswith("calibration:")}
    return description.model_copy(update={"scale": scale}), parts
