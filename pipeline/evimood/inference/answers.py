"""What a model says of some visits whose features exist."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError

from evimood.errors import EvimoodError
from evimood.evaluation.model_files import describe_model
from evimood.evaluation.sequential.model import SequentialModel
from evimood.evaluation.severity.ensemble import Inputs
from evimood.evaluation.severity.model import SeverityModel
from evimood.evaluation.severity.readings import Readings
from evimood.extraction.published import Features
from evimood.extractors.recipes import require_same_recipes
from evimood.inference.declining import too_far, too_little

# For `evimood`, a squared distance of 2.5 times the usual one. UDIL-DD's uncertainty has no scale.
_MOST_UNCERTAINTY = 2.5 / 3.5


def open_model(folder: str | Path) -> SeverityModel | SequentialModel:
    path = Path(folder)
    is_severity = describe_model(path).get("task") == "severity"
    try:
        return SeverityModel.open(path) if is_severity else SequentialModel.open(path)
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise EvimoodError(f"{path} has been changed ({error!r}). Copy the model again.") from None


@dataclass(frozen=True)
class SeverityAnswers:
    declined: list[str | None]  # for each visit; the rest is for those with no reason
    networks: list[Readings]
    inputs: Inputs | None

    @classmethod
    def of(
        cls, model: SeverityModel, features: Features, visits: pd.DataFrame
    ) -> "SeverityAnswers":
        require_same_recipes(model.about["recipes"], features.recipes)
        declined = too_little(features, visits, model.kinds, model.about["short_amounts"])
        tried = np.flatnonzero(pd.isna(declined))
        if not len(tried):
            return cls(declined, [], None)
        chosen = visits.iloc[tried]
        networks, inputs = model.read(features, chosen.recordings, chosen.gender)
        is_far: dict[str, Any] = {
            kind: model.ensemble.familiarity[kind].is_far(rows)
            for kind, rows in inputs.summaries.items()
        }
        for number, position in enumerate(tried):
            declined[position] = too_far(is_far, number)
        kept = np.flatnonzero([not declined[position] for position in tried])
        return cls(declined, subset(networks, kept), inputs[kept] if len(kept) else None)


def subset(networks: list[Readings], visits: np.ndarray) -> list[Readings]:
    return [{name: values[visits] for name, values in own.items()} for own in networks]


def sequential_answers(
    model: SequentialModel, features: Features, visits: pd.DataFrame
) -> pd.DataFrame:
    """`declined`, `probability` and `uncertainty` for each visit."""
    require_same_recipes(model.recipes, features.recipes)
    declined = too_little(features, visits, list(model.layout.units), {})
    found = pd.DataFrame(
        {"declined": declined, "probability": np.nan, "uncertainty": np.nan}, visits.index
    )
    found["declined"] = found.declined.astype(object)
    if (tried := found.declined.isna()).any():
        found.loc[tried, ["probability", "uncertainty"]] = np.column_stack(
            model.predict(features, visits[tried])
        )
    if model.method.name == "evimood":
        is_far = found.uncertainty > _MOST_UNCERTAINTY
        found.loc[is_far, ["declined", "probability"]] = (
            "the input is far from every domain learned",
            np.nan,
        )
    return found
