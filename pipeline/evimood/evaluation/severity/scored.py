"""A corpus's visits with what a severity model should say of them: a score, or else a diagnosis."""

from dataclasses import dataclass

import pandas as pd

from evimood.evaluation.visits import usable_visits
from evimood.extraction.published import Features
from evimood.settings.base import Kind
from evimood.settings.scales import DIAGNOSIS, Scale


@dataclass(frozen=True)
class Scored:
    features: Features
    scale: Scale
    visits: pd.DataFrame
    left_out: dict[str, int]

    @classmethod
    def of(cls, features: Features, kinds: list[Kind], as_diagnosis: bool = False) -> "Scored":
        has_scores = not as_diagnosis and features.manifest.score.notna().any()
        scale, outcome = (features.scale, "score") if has_scores else (DIAGNOSIS, "label")
        assert scale is not None
        visits, left_out = usable_visits(features, outcome, kinds)
        return cls(features, scale, visits.assign(score=visits[outcome].astype(float)), left_out)


def detection_threshold(scale: Scale, scores: pd.Series) -> float | None:
    """For a continuous forecast: a whole score of at least 10 is anything over 9.5."""
    if scale.cutoff is None:
        return None
    return scale.cutoff - 0.5 if (scores % 1 == 0).all() and scale.cutoff % 1 == 0 else scale.cutoff


def population(features: Features, visits: pd.DataFrame) -> dict[str, object]:
    """Who a model learned from, or was calibrated on, in totals."""
    people = visits.drop_duplicates("subject")
    return {
        "corpus": features.name,
        "synthetic": bool(features.manifest.synthetic.any()),
        "subjects": len(people),
        "visits": len(visits),
        "genders": people.gender.value_counts().to_dict(),
        "mean_age": None if people.age.isna().all() else round(people.age.mean(), 1),
        "mean_score": round(visits.score.mean(), 2),
    }
