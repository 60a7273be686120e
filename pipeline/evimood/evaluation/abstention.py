"""When a model gives no answer, and why."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from evimood.datasets.tables import input_amounts
from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.out_of_distribution import Screening

_SHORT_VISITS = 0.05
_SHARE_OF_SHORT = 0.25  # of what the training corpus's short visits had


def short_amounts(train: VisitDataset) -> dict[str, float]:
    """By kind, the input that the shortest training visits had."""
    amounts = input_amounts(train.features, train.table)
    return amounts[amounts < math.inf].quantile(_SHORT_VISITS).dropna().to_dict()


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
        nothing = f"the model reads {', '.join(kinds)}, and the input gives none of that"
        reasons.append(
            nothing if by_kind.isna().all() else "; ".join(dict.fromkeys(lacks.values())) or None
        )
    return reasons


def too_far(screening: Screening) -> list[str | None]:
    """For each visit. One that has a modality near the training data is estimated from that."""
    return [
        f"the input is far from the training data in its {' and '.join(kinds)} features"
        if has_nothing_near
        and (kinds := [k for k, is_far in screening.is_far.items() if is_far[n]])
        else None
        for n, has_nothing_near in enumerate(screening.has_nothing_near)
    ]


def by_reason(declined: Iterable[object]) -> dict[str, int]:
    """How many visits were declined for each reason, whatever their amounts."""
    reasons = (re.sub(r" \([^)]* needed\)", "", why) for why in declined if isinstance(why, str))
    return dict(Counter(reasons).most_common())
