"""Some domains, divided by one seed into training and held-out subjects; and tuning on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import expit

from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.methods import Method
from evimood.evaluation.sequential.passages import Passage
from evimood.evaluation.sequential.samples import Layout, Sample
from evimood.evaluation.splits import subject_holdout
from evimood.runtime.store import Store
from evimood.statistics.metrics import balanced_accuracy

_VALIDATION_SHARE = 0.25


@dataclass(frozen=True)
class Round:
    domains: tuple[Domain, ...]
    seed: int
    store: Store

    @cached_property
    def held_out(self) -> list[np.ndarray]:
        return [domain.is_held_out(self.seed) for domain in self.domains]

    @cached_property
    def layout(self) -> Layout:
        trained_on = (
            {kind: rows[~held] for kind, rows in domain.matrices.items()}
            for domain, held in zip(self.domains, self.held_out, strict=True)
        )
        return reduce(Layout.extended, trained_on, Layout({}))

    @cached_property
    def samples(self) -> list[Sample]:
        return [domain.sample(self.layout) for domain in self.domains]

    @cached_property
    def train(self) -> list[Sample]:
        return [sample[~held] for sample, held in zip(self.samples, self.held_out, strict=True)]

    def passage(
        self,
        method: Method,
        asked: Sequence[Sample] = (),
        endings: list[Sample] | None = None,
        is_audited: bool = False,
    ) -> Passage:
        """By default every visit of these domains is asked about, so that an audit can compare."""
        asked = list(asked or self.samples)
        blocks = self.layout.blocks
        return Passage(
            self.store, method, blocks, self.seed, self.train, asked, endings, is_audited
        )

    def trials(self, method: Method) -> list[Passage]:
        """Each learns from part of the training subjects, and is asked about the rest of them."""
        if len(method.trials) < 2:
            return []
        blocks = self.layout.blocks
        return [
            Passage(self.store, own, blocks, self.seed, *self._for_tuning) for own in method.trials
        ]

    def tuned(self, method: Method) -> Method:
        """The trial with the best final mean balanced accuracy, once the trials have run."""

        def merit(passage: Passage) -> float:
            answers = zip(passage.asked, passage.answers("log_odds"), strict=True)
            return sum(balanced_accuracy(own.labels, expit(odds[-1])) for own, odds in answers)

        trials = self.trials(method)
        return max(trials, key=merit).method if trials else method

    @cached_property
    def _for_tuning(self) -> tuple[list[Sample], list[Sample]]:
        fitted, validation = [], []
        for own in self.train:
            held = subject_holdout(own.subjects, own.labels, _VALIDATION_SHARE, self.seed)
            held &= len(set(own.labels[~held])) == 2
            fitted.append(own[~held])
            validation.append(own[held] if held.any() else own)
        return fitted, validation
