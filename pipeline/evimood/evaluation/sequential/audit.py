"""How well a model's holder can tell its training subjects from others of the same corpus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.special import expit

from evimood.datasets.domains import DomainDataset
from evimood.estimators.sequential.inputs import is_too_small
from evimood.evaluation.sequential.protocol import Order
from evimood.evaluation.sequential.results import Cohort, CohortResults, Membership
from evimood.evaluation.sequential.runs import SequentialRun
from evimood.statistics.membership import Group, membership_metrics
from evimood.statistics.metrics import balanced_accuracy

_DRAWS = 2  # of a cohort, for each size, domain and seed


@dataclass(frozen=True)
class _Test:
    output: str  # of a run
    is_loss: bool  # whether the attacker scores the true label, and not label 1
    is_step: bool  # whether it is on the difference between two successive models

    def groups(
        self, scores: np.ndarray, domain: DomainDataset, is_member: np.ndarray
    ) -> Iterator[Group]:
        """Each label by itself, since the attacker is taken to know it; each subject's mean."""
        for label in () if np.isnan(scores).any() else (0, 1):
            rows = domain.labels == label
            signed = scores[rows] * (2 * label - 1 if self.is_loss else 1)
            _, first, people = np.unique(
                domain.subjects[rows], return_index=True, return_inverse=True
            )
            yield np.bincount(people, signed) / np.bincount(people), is_member[rows][first]


_TESTS = {
    "loss": _Test("log_odds", is_loss=True, is_step=False),
    "leverage": _Test("leverage", is_loss=False, is_step=False),
    "step_loss": _Test("step_log_odds", is_loss=True, is_step=True),
    "step_leverage": _Test("step_leverage", is_loss=False, is_step=True),
}


def audit_order(order: Order) -> dict[str, Membership]:
    """The final model on every domain; each difference on the domain that made it."""
    audits = {}
    for method in order.tuned[0]:
        groups: dict[str, list[Group]] = defaultdict(list)
        for round_, run in zip(order.rounds, order.by_method[method], strict=True):
            for name, test in _TESTS.items():
                for stage, outputs in enumerate(run.outputs(test.output)):
                    scores = outputs[stage if test.is_step else -1]
                    groups[name] += test.groups(
                        scores, round_.datasets[stage], ~round_.held_out[stage]
                    )
        audits[method] = _membership(groups)
    return audits


@dataclass(frozen=True)
class _CohortRun:
    run: SequentialRun  # with an ending for each cohort
    cohorts: list[tuple[int, np.ndarray]]  # the size of each, and which visits are in it
    is_held_out: np.ndarray


class Cohorts:
    """Small cohorts, drawn from each domain in turn and learned after all the others."""

    def __init__(self, order: Order, sizes: Sequence[int]) -> None:
        self.order, self.sizes = order, sizes

    @property
    def runs(self) -> list[SequentialRun]:
        return [planned.run for planned in self._planned]

    def results(self) -> CohortResults:
        groups: dict[tuple[str, int], dict[str, list[Group]]] = defaultdict(
            lambda: defaultdict(list)
        )
        accuracies = defaultdict(list)
        for planned in self._planned:
            run, domain, is_held = planned.run, planned.run.asked[0], planned.is_held_out
            outputs = {test.output: run.outputs(test.output)[0] for test in _TESTS.values()}
            for ending, (size, is_member) in enumerate(planned.cohorts):
                key, probabilities = (run.method.name, size), expit(outputs["log_odds"][ending])
                accuracies[key].append(
                    balanced_accuracy(domain.labels[is_held], probabilities[is_held])
                )
                for name, test in _TESTS.items():
                    groups[key][name] += test.groups(
                        outputs[test.output][ending], domain, is_member
                    )
        rows = [
            Cohort(
                method=method,
                size=size,
                balanced_accuracy=float(np.mean(accuracies[method, size])),
                **dict(_membership(by_test)),
            )
            for (method, size), by_test in groups.items()
        ]
        return CohortResults(domains=self.order.names, rows=rows)

    @cached_property
    def _planned(self) -> list[_CohortRun]:
        planned = []
        for round_, tuned in zip(self.order.rounds, self.order.tuned, strict=True):
            for position, domain in enumerate(round_.datasets):
                is_held = round_.held_out[position]
                cohorts = list(self._draws(domain, ~is_held, round_.seed))
                others = [train for n, train in enumerate(round_.train) if n != position]
                endings = [domain[is_member] for _, is_member in cohorts]
                for method in tuned.values() if cohorts else ():
                    run = round_.run(method, others, [domain], endings, is_audited=True)
                    planned.append(_CohortRun(run, cohorts, is_held))
        return planned

    def _draws(
        self, domain: DomainDataset, allowed: np.ndarray, seed: int
    ) -> Iterator[tuple[int, np.ndarray]]:
        """A cohort with too few in a class would be refused, so it is drawn again."""
        people, generator = np.unique(domain.subjects[allowed]), np.random.default_rng(seed)
        protection = self.order.settings.protection
        for size in (size for size in self.sizes if size <= len(people)):
            tries = (
                np.isin(domain.subjects, generator.choice(people, size, False)) for _ in range(100)
            )
            usable = (cohort for cohort in tries if not is_too_small(domain[cohort], protection))
            yield from ((size, is_member) for is_member in islice(usable, _DRAWS))


def _membership(groups: Mapping[str, list[Group]]) -> Membership:
    return Membership.model_validate({name: membership_metrics(groups[name]) for name in _TESTS})
