"""Everything that the `sequential` section asks for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from evimood.evaluation.jobs import Job
from evimood.evaluation.sequential.audit import Cohorts
from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.methods import ADAPTATION, Method, compared
from evimood.evaluation.sequential.protocol import Order
from evimood.evaluation.sequential.summary import summarise_order
from evimood.evaluation.sequential.unseen import Unseen
from evimood.evaluation.visits import NotRunError
from evimood.extraction.published import Features
from evimood.runtime.store import Store
from evimood.settings.sequential import SequentialSettings

_ON_PAIRS = ("evimood", "udil-dd", "dil-mdd", "fine-tune", *ADAPTATION)


class SequentialPlan:
    """Run its `phases` in order, then read the `orders` and `analyses`."""

    def __init__(
        self, features: Callable[[str], Features], settings: SequentialSettings, store: Store
    ) -> None:
        domain = cache(lambda name: Domain(features(name), settings))
        methods = compared(settings)
        self.orders: dict[str, Order] = {}
        self.not_run: dict[str, str] = {}
        firsts: dict[frozenset[str], Order] = {}  # of each set of domains
        for name, names in settings.orders.items():
            with self._unless_too_small(name):
                first = firsts.get(frozenset(names))
                self.orders[name] = Order(list(map(domain, names)), methods, store, first, True)
                firsts.setdefault(frozenset(names), self.orders[name])

        self.pairs: list[Order] = []
        for pair in settings.pairs:
            with self._unless_too_small(" to ".join(pair)):
                on_pairs = [Method(name, settings) for name in _ON_PAIRS]
                self.pairs.append(Order(list(map(domain, pair)), on_pairs, store))

        self.unseen = [
            Unseen(Order([d for d in own.domains if d is not left], methods, store, own), left)
            for own in firsts.values()
            for left in own.domains
            if settings.leave_one_out and len(own.domains) > 1
        ]
        for name, names in settings.unseen.items():
            with self._unless_too_small(f"{name}, unseen"):
                self.unseen.append(
                    Unseen(Order(list(map(domain, names)), methods, store), domain(name))
                )
        self.cohorts = [
            Cohorts(own, settings.cohorts) for own in firsts.values() if settings.cohorts
        ]

    def phases(self) -> Iterator[tuple[str, list[Job]]]:
        tuned = [*self.orders.values(), *self.pairs, *(own.learned for own in self.unseen)]
        yield "Tuning", [trial.job for order in tuned for trial in order.trials]
        parts: list[Any] = [*self.orders.values(), *self.pairs, *self.unseen, *self.cohorts]
        yield "Learning domains", [passage.job for part in parts for passage in part.passages]

    def analyses(self) -> dict[str, Any]:
        return {
            "not_run": self.not_run,
            "pairs": [summarise_order(own) for own in self.pairs],
            "unseen": [own.summary() for own in self.unseen],
            "cohorts": [
                {"domains": own.order.names, "rows": own.summary()} for own in self.cohorts
            ],
        }

    @contextmanager
    def _unless_too_small(self, name: str) -> Iterator[None]:
        try:
            yield
        except NotRunError as error:
            self.not_run[name] = str(error)
