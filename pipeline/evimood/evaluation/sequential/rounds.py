"""Some domains, divided by one seed into training and held-out subjects; and tuning on them."""

from collections.abc import Sequence
from functools import cached_property, reduce

from scipy.special import expit

from evimood.datasets.domains import DomainDataset
from evimood.datasets.splits import subject_holdout
from evimood.estimators.sequential.inputs import Layout
from evimood.estimators.sequential.methods import Method
from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.runs import SequentialRun
from evimood.runtime.store import Store
from evimood.statistics.metrics import balanced_accuracy

_VALIDATION_SHARE = 0.25


class Round:
    def __init__(self, domains: Sequence[Domain], seed: int, store: Store, trials: int) -> None:
        self.seed, self._store, self._trials = seed, store, trials
        self.datasets = [domain.dataset for domain in domains]
        self.held_out = [domain.is_held_out(seed) for domain in domains]
        sides = list(zip(self.datasets, self.held_out, strict=True))
        self.train = [dataset[~is_held] for dataset, is_held in sides]
        self.test = [dataset[is_held] for dataset, is_held in sides]
        self.layout = reduce(Layout.extended, self.train, Layout({}))
        self._tuning_runs: dict[str, list[SequentialRun]] = {}

    def run(
        self,
        method: Method,
        stages: Sequence[DomainDataset],
        asked: Sequence[DomainDataset],
        endings: Sequence[DomainDataset] = (),
        is_audited: bool = False,
        is_saved: bool = False,
    ) -> SequentialRun:
        return SequentialRun(
            self._store,
            method,
            self.layout,
            self.seed,
            stages,
            asked,
            endings,
            is_audited,
            is_saved,
        )

    def tuning_runs(self, method: Method) -> list[SequentialRun]:
        """Each learns from part of the training subjects, and is asked about the rest of them."""
        if method.name not in self._tuning_runs:
            trials = method.trials(self._trials) if self._trials > 1 else []
            self._tuning_runs[method.name] = [self.run(t, *self._tuning_sides) for t in trials]
        return self._tuning_runs[method.name]

    def tuned(self, method: Method) -> Method:
        """The trial with the best final mean balanced accuracy, once the trials have run."""

        def accuracy(run: SequentialRun) -> float:
            answers = zip(run.asked, run.outputs("log_odds"), strict=True)
            return sum(
                balanced_accuracy(domain.labels, expit(odds[-1])) for domain, odds in answers
            )

        runs = self.tuning_runs(method)
        return max(runs, key=accuracy).method if runs else method

    @cached_property
    def _tuning_sides(self) -> tuple[list[DomainDataset], list[DomainDataset]]:
        fitted, validation = [], []
        for domain in self.train:
            is_held = subject_holdout(domain.subjects, domain.labels, _VALIDATION_SHARE, self.seed)
            is_held &= len(set(domain.labels[~is_held])) == 2
            fitted.append(domain[~is_held])
            validation.append(domain[is_held] if is_held.any() else domain)
        return fitted, validation
