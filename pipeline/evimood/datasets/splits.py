"""Splits by subject. Arguments have an entry for each visit."""

from collections.abc import Iterable

import numpy as np


def held_out_split(splits: Iterable[object]) -> str | None:
    """Of a corpus's own splits, the one to test on. None if they give no train and test sides."""
    names = set(splits) & {"train", "dev", "test"}
    return None if len(names) < 2 else "test" if "test" in names else "dev"


def subject_folds(subjects: np.ndarray, outcomes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each visit's fold. Subjects are dealt out in order of outcome, so the folds are alike."""
    _, positions = np.unique(subjects, return_inverse=True)
    means = np.bincount(positions, outcomes) / np.bincount(positions)
    generator = np.random.default_rng(seed)
    order = np.lexsort((generator.random(len(means)), means))
    rounds = [generator.permutation(folds) for _ in range(0, len(order), folds)]
    fold_of_subject = np.empty(len(means), int)
    fold_of_subject[order] = np.concatenate(rounds)[: len(order)]
    return fold_of_subject[positions]


def subject_holdout(
    subjects: np.ndarray, labels: np.ndarray, share: float, seed: int
) -> np.ndarray:
    """Whether each visit is held out. That share of each class's subjects is."""
    _, positions = np.unique(subjects, return_inverse=True)
    # People whose label changes between visits are a class of their own.
    classes = np.sign(np.bincount(positions, labels == 1)) - np.sign(
        np.bincount(positions, labels == 0)
    )
    generator = np.random.default_rng(seed)
    is_held_out = np.zeros(len(classes), bool)
    for label in np.unique(classes):
        members = generator.permutation(np.flatnonzero(classes == label))
        count = min(max(1, round(share * len(members))), len(members) - 1)
        is_held_out[members[:count]] = True
    return is_held_out[positions]
