"""The visits that an experiment can use."""

from collections.abc import Sequence

import pandas as pd

from evimood.evaluation.eligibility import Member
from evimood.extraction.published import Features

_NO_TRACK = ("no sound track", "no video track")


class NotRunError(Exception):
    """Too little is left of a corpus after extraction. The report gives the reason."""


def all_visits(features: Features, by_recording: bool = False) -> pd.DataFrame:
    """Subject, visit, score, label, split, gender, age, and a list of recordings.

    With `by_recording`, each recording stands as a visit.
    """
    manifest = features.manifest
    columns = {name: (name, "first") for name in ("score", "label", "split", "gender", "age")}
    return (
        manifest.assign(visit=manifest.recording if by_recording else manifest.visit)
        .groupby(["subject", "visit"], sort=False)
        .agg(**columns, recordings=("recording", list))
        .reset_index()
    )


def usable_visits(
    features: Features, outcome: str, kinds: Sequence[str], by_recording: bool = False
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The visits with this outcome and some feature; and counts of those left out."""
    quality, visits = features.quality, all_visits(features, by_recording)
    extracted = set(quality.recording[(quality.status == "ok") & quality.kind.isin(kinds)])
    has_features = ~visits.recordings.map(extracted.isdisjoint).astype(bool)
    has_outcome = visits[outcome].notna()
    left_out = {
        f"no {outcome}": int((~has_outcome).sum()),
        "no usable features": int((has_outcome & ~has_features).sum()),
    }
    kept = visits[has_outcome & has_features]
    return kept.reset_index(drop=True), {why: count for why, count in left_out.items() if count}


def members(visits: pd.DataFrame, outcome: str) -> list[Member]:
    return list(map(Member, visits.subject, visits[outcome], visits.split))


def recordings_of(visits: pd.DataFrame) -> list[str]:
    return [recording for own in visits.recordings for recording in own]


def amounts(features: Features, visits: pd.DataFrame) -> pd.DataFrame:
    """For each visit and kind: the seconds kept, or for text the sentences.

    NaN where the visit has no input of that kind, as a video with no sound track has no voice.
    """
    quality = features.quality
    is_given = quality.status.isin(["ok", "empty", "failed"]) & ~quality.reason.isin(_NO_TRACK)
    given = quality[is_given].assign(
        amount=quality.seconds_kept.mask(quality.kind == "text", quality.rows)
    )
    owners = visits.recordings.explode().rename("recording").rename_axis("position").reset_index()
    found = owners.merge(given).groupby(["position", "kind"]).amount.sum().unstack()
    return found.reindex(visits.index)
