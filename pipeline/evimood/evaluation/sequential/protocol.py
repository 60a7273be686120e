"""The sequential experiments: learn each domain in turn, and after each test on all of them."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.methods import Method, ablations
from evimood.evaluation.sequential.model import SequentialModel
from evimood.evaluation.sequential.passages import Passage
from evimood.evaluation.sequential.rounds import Round
from evimood.evaluation.visits import NotRunError
from evimood.extractors.recipes import require_same_recipes
from evimood.runtime.store import Store

_COLUMNS = ["method", "seed", "stage", "domain", "subject", "visit", "label"]


class Order:
    """Run its `trials`, then its `passages`, then ask for `predictions` and `model`."""

    def __init__(
        self,
        domains: Sequence[Domain],
        methods: list[Method],
        store: Store,
        tuned_on: "Order | None" = None,
        with_ablations: bool = False,
    ) -> None:
        """Orders of the same domains share the tuning of the first, which is `tuned_on`."""
        if not domains:
            raise NotRunError("the order lists no corpus")
        self.domains, self.methods, self.settings = tuple(domains), methods, methods[0].settings
        self.recipes: dict = {}
        for domain in domains:
            own = {kind: domain.features.recipes[kind] for kind in domain.matrices}
            require_same_recipes(self.recipes, own)
            self.recipes |= own
        self.rounds = [Round(self.domains, seed, store) for seed in self.settings.seeds]
        for own_round in self.rounds:
            _ = own_round.held_out  # stops now if a split lacks a label
        self._tuned_on, self._with_ablations = tuned_on, with_ablations

    @property
    def names(self) -> list[str]:
        return [domain.name for domain in self.domains]

    @property
    def trials(self) -> list[Passage]:
        if self._tuned_on:
            return []
        return [trial for own in self.rounds for m in self.methods for trial in own.trials(m)]

    @cached_property
    def tuned(self) -> list[dict[str, Method]]:
        """For each seed."""
        if self._tuned_on:
            return self._tuned_on.tuned
        return [{method.name: own.tuned(method) for method in self.methods} for own in self.rounds]

    @cached_property
    def by_method(self) -> dict[str, list[Passage]]:
        """For each seed."""
        found: dict[str, list[Passage]] = {}
        for own, tuned in zip(self.rounds, self.tuned, strict=True):
            variants = ablations(tuned["udil-dd"]) if self._with_ablations else []
            for method in *tuned.values(), *variants:
                passage = own.passage(method, is_audited=method.name in tuned)
                found.setdefault(method.name, []).append(passage)
        return found

    @property
    def passages(self) -> list[Passage]:
        return [passage for own in self.by_method.values() for passage in own]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        tables: list[pd.DataFrame] = []
        for method, passages in self.by_method.items():
            for own, passage in zip(self.rounds, passages, strict=True):
                chances = [expit(odds.astype(float)) for odds in passage.answers("log_odds")]
                tables += self._tables(method, own, chances, passage.answers("uncertainty"))
        for own in self.rounds:
            shares = np.array([[sample.labels.mean()] for sample in own.train])
            chances = [shares * np.ones(len(sample)) for sample in own.samples]
            tables += self._tables("majority", own, chances, [np.nan * c for c in chances])
        return pd.concat(tables, ignore_index=True)[[*_COLUMNS, "probability", "uncertainty"]]

    def model(self, method: str) -> SequentialModel:
        """The first seed's, after the last domain."""
        first, passage = self.rounds[0], self.by_method[method][0]
        records = [
            domain.record(sample)
            for domain, sample in zip(self.domains, first.train, strict=True)
            if method != "evimood" or not sample.is_too_small_for(self.settings.protection)
        ]
        made = (domain.features.transcript_recipe for domain in self.domains)
        return SequentialModel(
            passage.method,
            first.seed,
            first.layout,
            passage.learner_tensors,
            records,
            self.recipes,
            next(filter(None, made), None),
        )

    def _tables(
        self, method: str, own: Round, chances: list[np.ndarray], doubts: list[np.ndarray]
    ) -> Iterator[pd.DataFrame]:
        stages = len(self.domains)
        for domain, held, chance, doubt in zip(
            self.domains, own.held_out, chances, doubts, strict=True
        ):
            visits = domain.visits[held]
            yield pd.DataFrame(
                {
                    **{"method": method, "seed": own.seed, "domain": domain.name},
                    "stage": np.repeat(np.arange(1, stages + 1), len(visits)),
                    **{name: np.tile(visits[name], stages) for name in ("subject", "visit")},
                    "label": np.tile(visits.label.to_numpy(int), stages),
                    "probability": chance[:, held].ravel(),
                    "uncertainty": doubt[:, held].ravel().astype(float),
                }
            )
