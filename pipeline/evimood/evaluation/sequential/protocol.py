"""The sequential experiments: learn each domain in turn, and after each test on all of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from evimood.estimators.sequential.inputs import is_too_small
from evimood.estimators.sequential.methods import Method
from evimood.estimators.sequential.model import SequentialDescription, SequentialModel
from evimood.evaluation.eligibility import NotRunError
from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.rounds import Round
from evimood.evaluation.sequential.runs import SequentialRun
from evimood.extractors.recipes import Recipe, require_same_recipes
from evimood.runtime.store import Store
from evimood.settings.sequential import SequentialSettings

SAVED_AS = {"evimood": "model", "udil-dd": "udil-dd"}  # the folder of each method's model
_COLUMNS = ["method", "seed", "stage", "domain", "subject", "visit", "label"]


class Order:
    """Run its `tuning_runs`, then its `runs`, then ask for `predictions` and `model`."""

    def __init__(
        self,
        domains: Sequence[Domain],
        methods: Sequence[Method],
        settings: SequentialSettings,
        store: Store,
        tuned_on: Order | None = None,
        variants: Callable[[Method], list[Method]] | None = None,
    ) -> None:
        """Orders of the same domains share the tuning of the first, which is `tuned_on`.

        `variants` gives the further methods to run, from UDIL-DD as it was tuned.
        """
        if not domains:
            raise NotRunError("the order lists no corpus")
        self.domains, self.methods, self.settings = domains, methods, settings
        self.recipes: dict[str, Recipe] = {}
        for domain in domains:
            require_same_recipes(self.recipes, domain.dataset.recipes)
            self.recipes |= domain.dataset.recipes
        self.rounds = [Round(domains, seed, store, settings.trials) for seed in settings.seeds]
        self._tuned_on, self._variants = tuned_on, variants

    @property
    def names(self) -> list[str]:
        return [domain.name for domain in self.domains]

    @property
    def tuning_runs(self) -> list[SequentialRun]:
        if self._tuned_on:
            return []
        return [
            run for r in self.rounds for method in self.methods for run in r.tuning_runs(method)
        ]

    @cached_property
    def tuned(self) -> list[dict[str, Method]]:
        """For each seed."""
        if self._tuned_on:
            return self._tuned_on.tuned
        return [{method.name: r.tuned(method) for method in self.methods} for r in self.rounds]

    @cached_property
    def by_method(self) -> dict[str, list[SequentialRun]]:
        """For each seed. The training visits are asked about too, so that an audit can compare."""
        runs = defaultdict(list)
        for round_, tuned in zip(self.rounds, self.tuned, strict=True):
            variants = self._variants(tuned["udil-dd"]) if self._variants else []
            for method in *tuned.values(), *variants:
                runs[method.name].append(
                    round_.run(
                        method,
                        round_.train,
                        round_.datasets,
                        is_audited=not method.is_variant,
                        is_saved=method.name in SAVED_AS,
                    )
                )
        return dict(runs)

    @property
    def runs(self) -> list[SequentialRun]:
        return [run for by_seed in self.by_method.values() for run in by_seed]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        tables: list[pd.DataFrame] = []
        for method, by_seed in self.by_method.items():
            for round_, run in zip(self.rounds, by_seed, strict=True):
                probabilities = [expit(odds.astype(float)) for odds in run.outputs("log_odds")]
                tables += self._tables(method, round_, probabilities, run.outputs("uncertainty"))
        for round_ in self.rounds:
            shares = np.array([[domain.labels.mean()] for domain in round_.train])
            probabilities = [shares * np.ones(len(domain)) for domain in round_.datasets]
            unknown = [np.nan * probability for probability in probabilities]
            tables += self._tables("majority", round_, probabilities, unknown)
        return pd.concat(tables, ignore_index=True)[[*_COLUMNS, "probability", "uncertainty"]]

    def model(self, method: str) -> SequentialModel:
        """The first seed's, after the last domain."""
        first, run = self.rounds[0], self.by_method[method][0]
        just_learned = [
            expit(log_odds[n, first.held_out[n]].astype(float))
            for n, log_odds in enumerate(run.outputs("log_odds"))
        ]
        transcriptions = (domain.features.transcript_recipe for domain in self.domains)
        description = SequentialDescription.model_validate(
            {
                "method": method,
                "domains": [
                    self.domains[n].as_learned(train, first.test[n], just_learned[n])
                    for n, train in enumerate(first.train)
                    if method != "evimood" or not is_too_small(train, self.settings.protection)
                ],
                "settings": self.settings,
                "trial": run.method.trial,
                "seed": first.seed,
                "layout": list(first.layout.units),
                "recipes": self.recipes,
                "transcription": next(filter(None, transcriptions), None),
                "diarized": any(domain.features.is_diarized for domain in self.domains),
            }
        )
        return SequentialModel(description, first.layout, run.job.read("learner"))

    def _tables(
        self,
        method: str,
        round_: Round,
        probabilities: list[np.ndarray],
        uncertainties: list[np.ndarray],
    ) -> Iterator[pd.DataFrame]:
        stages = len(self.domains)
        for domain, is_held, probability, uncertainty in zip(
            self.domains, round_.held_out, probabilities, uncertainties, strict=True
        ):
            visits = domain.visits.table[is_held]
            yield pd.DataFrame(
                {
                    **{"method": method, "seed": round_.seed, "domain": domain.name},
                    "stage": np.repeat(np.arange(1, stages + 1), len(visits)),
                    **{name: np.tile(visits[name], stages) for name in ("subject", "visit")},
                    "label": np.tile(visits.label.to_numpy(int), stages),
                    "probability": probability[:, is_held].ravel(),
                    "uncertainty": uncertainty[:, is_held].ravel().astype(float),
                }
            )
