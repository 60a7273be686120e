"""When a model gives no answer, and why."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from evimood.evaluation.visits import amounts
from evimood.extraction.published import Features
from evimood.reporting.wording import listed
from evimood.settings.base import Kind

_LEAST = {"voice": 1.5, "face": 1.5, "appearance": 1.5, "text": 1}  # seconds, or sentences
_SHARE_OF_SHORT = 0.25  # of what the training corpus's short visits had
_WHAT = {"voice": "speech", "face": "face", "appearance": "face", "text": "text"}


def too_little(
    features: Features, visits: pd.DataFrame, kinds: list[Kind], short: Mapping[str, float]
) -> list[str | None]:
    """For each visit. A kind that was never given is not too little: the others stand in."""
    found = amounts(features, visits).reindex(columns=kinds)
    quality = features.quality
    failures = (
        quality[quality.status == "failed"].groupby(["recording", "kind"]).reason.first().to_dict()
    )
    reasons: list[str | None] = []
    for recordings, (_, own) in zip(visits.recordings, found.iterrows(), strict=True):
        lacks = {}
        for kind, amount in own.dropna().items():
            least = max(_LEAST[kind], _SHARE_OF_SHORT * short.get(kind, 0))
            unit = "sentences" if kind == "text" else "s"
            damage = next((failures[r, kind] for r in recordings if (r, kind) in failures), None)
            if amount < least:
                lacks[_WHAT[kind]] = damage or (
                    f"too little {_WHAT[kind]} ({amount:.2g} {unit} found, {least:.2g} needed)"
                )
        nothing = f"the model reads {listed(kinds)}, and the input gives none of that"
        reasons.append(
            nothing if own.isna().all() else "; ".join(dict.fromkeys(lacks.values())) or None
        )
    return reasons


def too_far(is_far: Mapping[str, np.ndarray], position: int) -> str | None:
    kinds = [kind for kind, own in is_far.items() if own[position]]
    return (
        f"the input is far from the training data in its {listed(kinds)} features"
        if kinds
        else None
    )
