"""The visits that an experiment can use."""

from collections.abc import Sequence

import pandas as pd

from evimood.experiments.eligibility import Member
from evimood.extractors.datasets import Features


class NotRunError(Exception):
    """Too little is left of a corpus after extraction. The report gives the reason."""


def usable_visits(
    features: Features, outcome: str, kinds: Sequence[str], by_recording: bool = False
) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each visit with this outcome and some feature; and counts of those left out.

    The columns are subject, visit, split, gender, age, the outcome, and a list of recordings.
    With `by_recording`, each recording stands as a visit.
    """
    quality, manifest = features.quality, features.manifest
    extracted = quality.recording[(quality.status == "ok") & quality.kind.isin(kinds)]
    visits = (
        manifest.assign(
            has_features=manifest.recording.isin(extracted),
            visit=manifest.recording if by_recording else manifest.visit,
        )
        .groupby(["subject", "visit"], sort=False)
        .agg(
            **{name: (name, "first") for name in (outcome, "split", "gender", "age")},
            recordings=("recording", list),
            has_features=("has_features", "any"),
        )
        .reset_index()
    )
    has_outcome = visits[outcome].notna()
    left_out = {
        f"no {outcome}": int((~has_outcome).sum()),
        "no usable features": int((has_outcome & ~visits.has_features).sum()),
    }
    kept = visits[has_outcome & visits.has_features].drop(columns="has_features")
    return kept.reset_index(drop=True), {why: count for why, count in left_out.items() if count}


def members(visits: pd.DataFrame, outcome: str) -> list[Member]:
    return list(map(Member, visits.subject, visits[outcome], visits.split))


def recordings_of(visits: pd.DataFrame) -> list[str]:
    return [recording for own in visits.recordings for recording in own]
