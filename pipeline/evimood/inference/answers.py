"""What a model says of some visits whose features exist."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from scipy.special import expit

from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.model_files import read_header
from evimood.estimators.sequential.model import SequentialModel
from evimood.estimators.severity.ensemble import EnsembleInputs
from evimood.estimators.severity.model import SeverityModel
from evimood.evaluation.abstention import too_far, too_little
from evimood.extractors.recipes import require_same_recipes

# For `evimood`, a squared distance of 2.5 times the usual one. UDIL-DD's uncertainty has no scale.
_MOST_UNCERTAINTY = 2.5 / 3.5


def open_model(folder: str | Path) -> SeverityModel | SequentialModel:
    path = Path(folder)
    is_severity = read_header(path).task == "severity"
    try:
        return SeverityModel.open(path) if is_severity else SequentialModel.open(path)
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise EvimoodError(f"{path} has been changed ({error!r}). Copy the model again.") from None


@dataclass(frozen=True)
class SeverityAnswers:
    declined: list[str | None]  # for each visit
    inputs: EnsembleInputs | None  # of those with no reason

    @classmethod
    def of(
        cls, model: SeverityModel, visits: VisitDataset, with_contributions: bool = False
    ) -> SeverityAnswers:
        require_same_recipes(model.description.recipes, visits.features.recipes)
        declined = too_little(visits, model.kinds, model.description.short_amounts)
        tried = np.flatnonzero(pd.isna(declined))
        if not len(tried):
            return cls(declined, None)
        inputs = model.inputs(visits[tried], with_contributions)
        for position, reason in zip(tried, too_far(inputs.screening), strict=True):
            declined[position] = reason
        kept = np.flatnonzero([not declined[position] for position in tried])
        return cls(declined, inputs[kept] if len(kept) else None)


def sequential_answers(model: SequentialModel, visits: VisitDataset) -> pd.DataFrame:
    """`declined`, `probability` and `uncertainty` for each visit."""
    kinds = require_same_recipes(model.description.recipes, visits.features.recipes)
    declined = pd.Series(too_little(visits, model.description.layout, {}), dtype=object)
    answers = pd.DataFrame({"declined": declined, "probability": np.nan, "uncertainty": np.nan})
    if (is_tried := declined.isna().to_numpy()).any():
        outputs = model.classifier().outputs(visits.with_kinds(kinds)[is_tried])
        answers.loc[is_tried, "probability"] = expit(outputs.log_odds.astype(float))
        answers.loc[is_tried, "uncertainty"] = outputs.uncertainty.astype(float)
    if model.description.method == "evimood":
        is_far = answers.uncertainty > _MOST_UNCERTAINTY
        answers.loc[is_far, "declined"] = "the input is far from every domain learned"
        answers.loc[is_far, "probability"] = np.nan
    return answers
