"""A corpus in a sequential experiment: its usable visits, its split, and what its labels mean."""

import numpy as np

from evimood.datasets.domains import DomainDataset
from evimood.datasets.overlap import sketch
from evimood.datasets.splits import held_out_split, subject_holdout
from evimood.datasets.visits import VisitDataset, usable_visits
from evimood.estimators.sequential.model import DomainDescription, LearnedDomain
from evimood.estimators.signal import SignalTest
from evimood.evaluation.eligibility import NotRunError, outcomes_of, too_few_labels
from evimood.evaluation.sequential.results import UNDEFINED_LABEL
from evimood.extraction.published import Features
from evimood.settings.sequential import SequentialSettings


class Domain:
    def __init__(self, features: Features, settings: SequentialSettings) -> None:
        self.features, self.name, self._test_share = features, features.name, settings.test_share
        everyone = VisitDataset.from_features(features, self.name in settings.by_recording)
        kinds = [kind for kind in features.kinds if kind in settings.modalities]
        self.visits, self.left_out = usable_visits(everyone.with_kinds(kinds).as_label())
        if obstacle := too_few_labels(outcomes_of(self.visits)):
            raise NotRunError(f"after extraction, {self.name} {obstacle}")
        self.held_out_split = held_out_split(self.visits.table.split)
        self.dataset = DomainDataset.of(self.visits)

    def is_held_out(self, seed: int) -> np.ndarray:
        """By the corpus's own split, if it has one."""
        if self.held_out_split:
            return (self.visits.table.split == self.held_out_split).to_numpy(bool)
        labels = self.dataset.labels
        chosen = subject_holdout(self.dataset.subjects, labels, self._test_share, seed)
        if any(len(set(labels[side])) < 2 for side in (chosen, ~chosen)):
            raise NotRunError(f"{self.name} has too few subjects to hold out some of each label")
        return chosen

    def description(self, train: DomainDataset) -> DomainDescription:
        return DomainDescription(
            name=self.name,
            synthetic=bool(self.features.manifest.synthetic.any()),
            label=self.features.label_meaning or UNDEFINED_LABEL,
            scale=self.features.scale,
            modalities=list(self.dataset.summaries),
            training_subjects=len(set(train.subjects)),
        )

    def as_learned(
        self, train: DomainDataset, test: DomainDataset, probabilities: np.ndarray
    ) -> LearnedDomain:
        """`probabilities` are for `test`, from the model that has just learned `train`."""
        signal = SignalTest.of(test.subjects, test.labels, probabilities)
        """What a model says of it."""
        known_by = sketch(self.features, self.features.manifest.recording)
        return LearnedDomain(**dict(self.description(train)), sketch=known_by, signal=signal)
