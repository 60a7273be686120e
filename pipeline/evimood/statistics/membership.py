"""How well a score tells a model's training subjects from other people."""

from collections.abc import Sequence

import numpy as np

from evimood.statistics.metrics import auroc

FALSE_POSITIVE_RATE = 0.01

Group = tuple[np.ndarray, np.ndarray]  # of comparable people: scores, and who was trained on


def membership_metrics(groups: Sequence[Group]) -> dict[str, float] | None:
    """The AUROC within groups, and the true-positive rate at 1% false positives across them."""
    usable = [(scores, is_member) for scores, is_member in groups if 0 < is_member.mean() < 1]
    if not usable:
        return None
    standard = np.concatenate(
        [(scores - scores.mean()) / (scores.std() or 1) for scores, _ in usable]
    )
    is_member = np.concatenate([members for _, members in usable])
    threshold = np.quantile(standard[~is_member], 1 - FALSE_POSITIVE_RATE)
    areas = [auroc(members, scores) for scores, members in usable]
    return {
        "auroc": float(np.average(areas, weights=[members.sum() for _, members in usable])),
        "true_positive_rate": float((standard[is_member] > threshold).mean()),
    }
