"""A sequential model as it is saved, opened and handed on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from evimood.datasets.overlap import Sketch, overlaps
from evimood.estimators.model_files import Tensors, read_model, write_model
from evimood.estimators.records import Record, with_keys
from evimood.estimators.sequential.inputs import Layout
from evimood.estimators.sequential.methods import built_in_methods
from evimood.estimators.signal import SignalTest
from evimood.extraction.published import Features
from evimood.extractors.recipes import Recipe
from evimood.settings.scales import Scale
from evimood.settings.sequential import SequentialSettings

if TYPE_CHECKING:
    from evimood.estimators.sequential.base import SequentialClassifier


class DomainDescription(Record):
    name: str
    synthetic: bool
    label: str  # what label 1 means
    scale: Scale | None
    modalities: list[str]
    training_subjects: int


class LearnedDomain(DomainDescription):
    sketch: Sketch
    signal: SignalTest | None = None  # just after it was learned; release 0.1.0 made no test


class SequentialDescription(Record):
    """Its model.json."""

    method: Literal["evimood", "udil-dd"]
    domains: list[LearnedDomain]
    settings: Annotated[
        SequentialSettings,
        with_keys("modalities", "test_share", "trials", "protection", "classifier", "alignment"),
    ]
    trial: int
    seed: int
    layout: list[str]  # the kinds, in the order of their columns
    recipes: dict[str, Recipe]
    transcription: Recipe | None
    diarized: bool = False


@dataclass(frozen=True)
class SequentialModel:
    description: SequentialDescription
    layout: Layout
    tensors: Tensors

    def save(self, folder: Path) -> None:
        parts = {"units": self.layout.units, "learner": self.tensors}
        write_model(folder, "sequential", self.description, parts)

    @classmethod
    def open(cls, folder: Path) -> SequentialModel:
        _, description, parts = read_model(folder, "sequential", SequentialDescription)
        layout = Layout({kind: parts["units"][kind] for kind in description.layout})
        return cls(description, layout, parts["learner"])

    def classifier(self) -> SequentialClassifier:
        """A fitted one, which can go on learning without changing this model."""
        description = self.description
        method = built_in_methods(description.settings)[description.method]
        classifier = (
            replace(method, trial=description.trial).build(description.seed).start(self.layout)
        )
        # A site that was too small to protect is not listed, and left the classifier as it was.
        classifier.n_domains_ = max(1, len(description.domains))
        classifier.recipes_ = dict(description.recipes)
        classifier.restore(self.tensors)
        return classifier

    def learned_as(self, features: Features) -> str | None:
        """The name under which it has learned this corpus, if it has."""
        recordings, domains = features.manifest.recording, self.description.domains
        return next((d.name for d in domains if overlaps(d.sketch, features, recordings)), None)
