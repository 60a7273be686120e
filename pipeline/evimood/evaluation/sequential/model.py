"""A sequential model as it is saved, opened, applied and handed on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from evimood.errors import EvimoodError
from evimood.evaluation.model_files import Tensors, read_model, write_model
from evimood.evaluation.overlap import overlaps
from evimood.evaluation.sequential.domains import Domain, Summaries
from evimood.evaluation.sequential.methods import Method
from evimood.evaluation.sequential.passages import SAVED
from evimood.evaluation.sequential.samples import Layout
from evimood.extraction.published import Features
from evimood.extractors.recipes import Recipe, require_same_recipes
from evimood.settings.base import Kind
from evimood.settings.sequential import SequentialSettings

_SETTINGS = {"modalities", "test_share", "trials", "protection", "classifier", "alignment"}


@dataclass(frozen=True)
class SequentialModel:
    method: Method
    seed: int
    layout: Layout
    tensors: Tensors
    domains: list[dict[str, Any]]
    recipes: dict[Kind, Recipe]
    transcription: Recipe | None

    @property
    def about(self) -> dict[str, Any]:
        return {
            "method": self.method.name,
            "domains": self.domains,
            "settings": self.method.settings.model_dump(include=_SETTINGS),
            "trial": self.method.trial,
            "seed": self.seed,
            "layout": list(self.layout.units),
            "recipes": self.recipes,
            "transcription": self.transcription,
        }

    def save(self, folder: Path) -> None:
        parts: dict[str, Any] = {"units": self.layout.units, "learner": self.tensors}
        write_model(folder, "sequential", self.about, parts)

    @classmethod
    def open(cls, folder: Path) -> "SequentialModel":
        about, parts = read_model(folder, "sequential")
        if about["method"] not in SAVED:
            raise EvimoodError(f"{folder} names a method that Evimood never saves. Copy it again.")
        settings = SequentialSettings.model_validate(about["settings"])
        return cls(
            Method(about["method"], settings, about["trial"]),
            about["seed"],
            Layout({kind: parts["units"][kind] for kind in about["layout"]}),
            parts["learner"],
            about["domains"],
            about["recipes"],
            about["transcription"],
        )

    @cached_property
    def learner(self) -> Any:
        return self.method.start(self.layout.blocks, self.seed).restored(self.tensors)

    def predict(self, features: Features, visits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The probability and the uncertainty of each visit, which lists its recordings."""
        kinds = require_same_recipes(self.recipes, features.recipes)
        sample = Summaries(features, visits, kinds).sample(self.layout)
        log_odds, uncertainty = self.learner.predict(sample)
        return expit(log_odds.astype(float)), uncertainty.astype(float)

    def learned_as(self, features: Features) -> str | None:
        """The name under which it has learned this corpus, if it has."""
        recordings = features.manifest.recording
        known = (d["name"] for d in self.domains if overlaps(d["sketch"], features, recordings))
        return next(known, None)

    def continued(self, domain: Domain) -> "SequentialModel":
        """After the training subjects of one more domain, chosen as a study would choose them."""
        features, protection = domain.features, self.method.settings.protection
        offered = {kind: features.recipes[kind] for kind in domain.matrices}
        require_same_recipes(self.recipes, offered)
        if name := self.learned_as(features):
            raise EvimoodError(
                f"The model has already learned {domain.name}, as '{name}'. Learning it twice "
                "would count its people twice. Choose another corpus."
            )
        held = domain.is_held_out(self.seed)
        layout = self.layout.extended({kind: rows[~held] for kind, rows in domain.matrices.items()})
        sample = domain.sample(layout)[~held]
        if self.method.name == "evimood" and sample.is_too_small_for(protection):
            raise EvimoodError(
                f"{domain.name} has {sample.fewest_in_a_class} training subjects with one of the "
                f"labels, and their privacy needs {protection.least_per_class}. Add subjects."
            )
        return replace(
            self,
            layout=layout,
            tensors=replace(self, layout=layout).learner.learned(sample).tensors(),
            domains=[*self.domains, domain.record(sample)],
            recipes=self.recipes | offered,
            transcription=self.transcription or features.transcript_recipe,
        )
