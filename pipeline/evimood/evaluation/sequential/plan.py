"""Everything that the `sequential` section asks for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial

from evimood.estimators.sequential.methods import ALWAYS, ON_PAIRS, built_in_methods, udil_variants
from evimood.evaluation.eligibility import NotRunError
from evimood.evaluation.jobs import Job
from evimood.evaluation.sequential.audit import Cohorts
from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.protocol import Order
from evimood.evaluation.sequential.results import Analyses
from evimood.evaluation.sequential.runs import AdaptedMethod
from evimood.evaluation.sequential.summary import summarise_order
from evimood.evaluation.sequential.unseen import Unseen
from evimood.evaluation.user_methods import UserMethod
from evimood.extraction.published import Features
from evimood.runtime.store import Store
from evimood.runtime.weights import MBERT
from evimood.settings.sequential import SequentialSettings


class SequentialPlan:
    """Run its `phases` in order, then read the `orders` and `analyses`."""

    def __init__(
        self,
        features: Callable[[str], Features],
        settings: SequentialSettings,
        store: Store,
        user_methods: Mapping[str, UserMethod] | None = None,
        text_encoder: str = MBERT.folder,
    ) -> None:
        """`text_encoder` is a folder, by itself or within that of the weights."""
        variants = partial(udil_variants, settings=settings, encoder=text_encoder)
        domain = cache(lambda name: Domain(features(name), settings))
        built_in = built_in_methods(settings)
        users = [AdaptedMethod.of(name, method) for name, method in (user_methods or {}).items()]
        compared = (*ALWAYS, *settings.comparisons)

        def order(
            corpora: Sequence[str],
            methods: Sequence[str] = compared,
            tuned_on: Order | None = None,
            with_ablations: bool = False,
        ) -> Order:
            chosen = [*map(built_in.__getitem__, methods), *users]
            domains = list(map(domain, corpora))
            return Order(
                domains, chosen, settings, store, tuned_on, variants if with_ablations else None
            )

        self.orders: dict[str, Order] = {}
        self.not_run: dict[str, str] = {}
        firsts: dict[frozenset[str], Order] = {}  # of each set of domains
        for name, corpora in settings.orders.items():
            with self._unless_too_small(name):
                self.orders[name] = order(
                    corpora, tuned_on=firsts.get(frozenset(corpora)), with_ablations=True
                )
                firsts.setdefault(frozenset(corpora), self.orders[name])

        self.pairs: list[Order] = []
        for pair in settings.pairs:
            with self._unless_too_small(" to ".join(pair)):
                self.pairs.append(order(pair, ON_PAIRS))

        self.unseen = [
            Unseen(order([name for name in first.names if name != left.name], tuned_on=first), left)
            for first in firsts.values()
            for left in first.domains
            if settings.leave_one_out and len(first.domains) > 1
        ]
        for name, corpora in settings.unseen.items():
            with self._unless_too_small(f"{name}, unseen"):
                self.unseen.append(Unseen(order(corpora), domain(name)))
        self.cohorts = [
            Cohorts(first, settings.cohorts) for first in firsts.values() if settings.cohorts
        ]

    def phases(self) -> Iterator[tuple[str, list[Job]]]:
        orders = [*self.orders.values(), *self.pairs]
        tuned = [*orders, *(unseen.learned for unseen in self.unseen)]
        yield "Tuning", [run.job for order in tuned for run in order.tuning_runs]
        parts: list[Order | Unseen | Cohorts] = [*orders, *self.unseen, *self.cohorts]
        yield "Learning domains", [run.job for part in parts for run in part.runs]

    def analyses(self) -> Analyses:
        return Analyses(
            not_run=self.not_run,
            pairs=list(map(summarise_order, self.pairs)),
            unseen=[unseen.results() for unseen in self.unseen],
            cohorts=[cohorts.results() for cohorts in self.cohorts],
        )

    @contextmanager
    def _unless_too_small(self, name: str) -> Iterator[None]:
        try:
            yield
        except NotRunError as error:
            self.not_run[name] = str(error)
