"""Splits by subject. Arguments have an entry for each visit."""

import numpy as np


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
    for own in np.unique(classes):
        people = generator.permutation(np.flatnonzero(classes == own))
        count = min(max(1, round(share * len(people))), len(people) - 1)
        is_held_out[people[:count]] = True
    return is_held_out[positions]
