"""The sequential experiment on one order: learn each domain in turn, and test on all of them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from evimood.experiments.model_files import write_model
from evimood.experiments.sequential.discriminant import Discriminant
from evimood.experiments.sequential.domains import Domain, Sample
from evimood.experiments.sequential.fits import Fit, NetworkMethod, plan_fit
from evimood.runtime.store import Store
from evimood.settings.sequential import SequentialSettings


@dataclass(frozen=True)
class Round:
    seed: int
    train: list[Sample]
    tested: pd.DataFrame  # domain, subject, visit and label of each held-out visit
    fits: dict[str, Fit]


class SequentialExperiment:
    """Make it, run its `fits`, then ask for its `predictions`."""

    def __init__(self, domains: list[Domain], settings: SequentialSettings, store: Store) -> None:
        self.domains, self.settings = domains, settings
        self._rounds = [self._round(seed, store) for seed in settings.seeds]

    @property
    def fits(self) -> list[Fit]:
        return [fit for own in self._rounds for fit in own.fits.values()]

    def predictions(self) -> pd.DataFrame:
        tables = []
        for own in self._rounds:
            for method, stages in self._methods(own):
                for stage, (probability, uncertainty) in enumerate(stages, 1):
                    where = {"method": method, "seed": own.seed, "stage": stage}
                    found = {"probability": probability, "uncertainty": uncertainty}
                    tables.append(pd.DataFrame({**where, **own.tested, **found}))
        numbers = dict.fromkeys(("probability", "uncertainty"), float)
        return pd.concat([table.astype(numbers) for table in tables], ignore_index=True)

    def save_model(self, folder: Path) -> None:
        """The first seed's, after the last domain."""
        first = self._rounds[0]
        *_, discriminant = accumulate(map(Discriminant.of, first.train))
        network = load_file(first.fits["udil-dd"].entry)
        del network["predictions"]
        learned = [
            {
                "name": domain.name,
                "synthetic": bool(domain.features.manifest.synthetic.any()),
                "scale": domain.features.scale and asdict(domain.features.scale),
                "training_visits": len(sample.labels),
            }
            for domain, sample in zip(self.domains, first.train, strict=True)
        ]
        about = {
            "method": "evimood",
            "domains": learned,
            "settings": self.settings.model_dump(exclude={"orders"}),
            "recipes": {"text": self.domains[0].features.recipe("text")},
        }
        sums = {name: np.asarray(value) for name, value in vars(discriminant).items()}
        write_model(folder, "sequential", about, {"evimood": sums, "udil-dd": network})

    def _round(self, seed: int, store: Store) -> Round:
        train, test, tested = [], [], []
        for domain in self.domains:
            is_held_out = domain.is_held_out(self.settings.test_share, seed)
            train.append(domain.sample[~is_held_out])
            test.append(domain.sample[is_held_out])
            visits = domain.visits[is_held_out].assign(domain=domain.name, label=test[-1].labels)
            tested.append(visits[["domain", "subject", "visit", "label"]])
        fits = {
            method: plan_fit(store, method, train, test, self.settings, seed)
            for method in get_args(NetworkMethod)
        }
        return Round(seed, train, pd.concat(tested, ignore_index=True), fits)

    def _methods(self, own: Round) -> Iterator[tuple[str, list]]:
        """For each method, the probabilities and uncertainties after each stage."""
        test = own.fits["udil-dd"].test
        sums = accumulate(map(Discriminant.of, own.train))
        yield "evimood", [stage.predict(test, self.settings.shrinkage) for stage in sums]
        for method, fit in own.fits.items():
            yield method, list(load_file(fit.entry)["predictions"])
        yield "majority", [(sample.labels.mean(), np.nan) for sample in own.train]
