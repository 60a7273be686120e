"""When a model gives no answer, and why."""

from collections.abc import Mapping, Sequence

import numpy as np

from evimood.datasets.tables import input_amounts
from evimood.datasets.visits import VisitDataset
from evimood.reporting.wording import listed

_SHARE_OF_SHORT = 0.25  # of what the training corpus's short visits had


def too_little(
    visits: VisitDataset, kinds: Sequence[str], short: Mapping[str, float]
) -> list[str | None]:
    """For each visit. A kind that was never given is not too little: the others stand in."""
    features = visits.features
    amounts = input_amounts(features, visits.table).reindex(columns=kinds)
    failed = features.quality[features.quality.status == "failed"]
    failures = failed.groupby(["recording", "kind"]).reason.first().to_dict()
    reasons: list[str | None] = []
    for recordings, (_, by_kind) in zip(visits.table.recordings, amounts.iterrows(), strict=True):
        lacks = {}
        for kind, amount in by_kind.dropna().items():
            modality = features.modality(kind)
            least = max(modality.least_amount, _SHARE_OF_SHORT * short.get(kind, 0))
            damage = next((failures[r, kind] for r in recordings if (r, kind) in failures), None)
            if amount < least:
                lacks[modality.noun] = damage or (
                    f"too little {modality.noun} ({amount:.2g} {modality.unit} found, "
                    f"{least:.2g} needed)"
                )
        nothing = f"the model reads {listed(kinds)}, and the input gives none of that"
        reasons.append(
            nothing if by_kind.isna().all() else "; ".join(dict.fromkeys(lacks.values())) or None
        )
    return reasons


def too_far(is_far: Mapping[str, np.ndarray], position: int) -> str | None:
    kinds = [kind for kind, by_visit in is_far.items() if by_visit[position]]
    return (
        f"the input is far from the training data in its {listed(kinds)} features"
        if kinds
        else None
    )
