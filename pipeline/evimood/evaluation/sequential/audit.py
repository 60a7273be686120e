"""How well a model's holder can tell its training subjects from others of the same corpus."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import expit

from evimood.evaluation.sequential.passages import Passage
from evimood.evaluation.sequential.protocol import Order
from evimood.evaluation.sequential.samples import Sample
from evimood.statistics.membership import Group, membership_metrics
from evimood.statistics.metrics import balanced_accuracy

# The model by itself, then the difference between it and the one before.
_TESTS = {
    "loss": "log_odds",
    "leverage": "leverage",
    "step_loss": "step_log_odds",
    "step_leverage": "step_leverage",
}
_DRAWS = 2  # of a cohort, for each size, domain and seed


def audit_order(order: Order) -> dict[str, dict[str, Any]]:
    """The final model on every domain; each difference on the domain that made it."""
    found = {}
    for method in order.tuned[0]:
        groups: dict[str, list[Group]] = defaultdict(list)
        for own, passage in zip(order.rounds, order.by_method[method], strict=True):
            for test, name in _TESTS.items():
                for stage, answers in enumerate(passage.answers(name)):
                    scores = answers[stage if test.startswith("step") else -1]
                    groups[test] += _groups(test, scores, own.samples[stage], ~own.held_out[stage])
        found[method] = {test: membership_metrics(own) for test, own in groups.items()}
    return found


class Cohorts:
    """Small cohorts, drawn from each domain in turn and learned after all the others."""

    def __init__(self, order: Order, sizes: Sequence[int]) -> None:
        self.order, self.sizes = order, sizes

    @cached_property
    def _plans(self) -> list[tuple[Passage, list[tuple[int, np.ndarray]], np.ndarray]]:
        plans = []
        for whole, tuned in zip(self.order.rounds, self.order.tuned, strict=True):
            for position, sample in enumerate(whole.samples):
                held = whole.held_out[position]
                drawn = list(self._draws(sample, ~held, whole.seed))
                stages = [own for n, own in enumerate(whole.train) if n != position]
                endings = [sample[members] for _, members in drawn]
                for method in tuned.values() if drawn else ():
                    blocks = whole.layout.blocks
                    passage = Passage(
                        whole.store, method, blocks, whole.seed, stages, [sample], endings, True
                    )
                    plans.append((passage, drawn, held))
        return plans

    @property
    def passages(self) -> list[Passage]:
        return [passage for passage, *_ in self._plans]

    def summary(self) -> list[dict[str, Any]]:
        groups: dict[tuple[str, int], dict[str, list]] = defaultdict(lambda: defaultdict(list))
        for passage, drawn, held in self._plans:
            sample = passage.asked[0]
            for test, name in _TESTS.items():
                for (size, members), scores in zip(drawn, passage.answers(name)[0], strict=True):
                    own = groups[passage.method.name, size]
                    own[test] += _groups(test, scores, sample, members)
                    if test == "loss":
                        own["accuracy"].append(
                            balanced_accuracy(sample.labels[held], expit(scores[held]))
                        )
        return [
            {
                "method": method,
                "size": size,
                "balanced_accuracy": float(np.mean(own.pop("accuracy"))),
            }
            | {test: membership_metrics(own[test]) for test in _TESTS}
            for (method, size), own in groups.items()
        ]

    def _draws(
        self, sample: Sample, allowed: np.ndarray, seed: int
    ) -> Iterator[tuple[int, np.ndarray]]:
        """A cohort with too few in a class would be refused, so it is drawn again."""
        people, generator = np.unique(sample.subjects[allowed]), np.random.default_rng(seed)
        protection = self.order.settings.protection
        for size in (size for size in self.sizes if size <= len(people)):
            tries = (
                np.isin(sample.subjects, generator.choice(people, size, False)) for _ in range(100)
            )
            fit = (own for own in tries if not sample[own].is_too_small_for(protection))
            yield from ((size, members) for members in islice(fit, _DRAWS))


def _groups(
    test: str, scores: np.ndarray, sample: Sample, is_member: np.ndarray
) -> Iterable[Group]:
    """Each label by itself, since the attacker is taken to know it; each subject's mean score."""
    for label in (0, 1):
        rows = sample.labels == label
        signed = scores[rows] * (2 * label - 1 if test.endswith("loss") else 1)
        _, first, people = np.unique(sample.subjects[rows], return_index=True, return_inverse=True)
        yield np.bincount(people, signed) / np.bincount(people), is_member[rows][first]
