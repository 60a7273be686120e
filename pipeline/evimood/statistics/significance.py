"""Permutation tests on subjects, and the verdicts that a family of them allows."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np

ALPHA = 0.05
FEWEST_FOR_VERDICT = 20  # subjects; with fewer, the 95% intervals are clearly too narrow
PERMUTATIONS = 9999
_NUMBERS_AT_ONCE = 2_000_000

Verdict = Literal["better", "worse", "unclear", "too few"]


def signal_p_values(
    scores: np.ndarray, estimates: np.ndarray, is_cross_validated: bool = False
) -> np.ndarray:
    """How often shuffled scores would follow each column of `estimates` this closely, by rank.

    A row is a subject. In cross-validation each of two subjects helps to estimate the other, so
    their chance likeness counts twice: the statistic has twice the variance that shuffling shows.
    """
    ranks, columns = _centred_ranks(scores), np.apply_along_axis(_centred_ranks, 0, estimates)
    observed = ranks @ columns / (np.sqrt(2) if is_cross_validated else 1)
    generator = np.random.default_rng(0)
    shuffles = (
        generator.permuted(np.tile(ranks, (size, 1)), axis=1) for size in _batches(len(ranks))
    )
    return _share_as_large(observed, (shuffled @ columns for shuffled in shuffles))


def sign_flip_p_values(gains: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """How often each column's total would be this large if each subject's gain could be a loss."""
    people, positions = np.unique(subjects, return_inverse=True)
    totals = np.zeros((len(people), gains.shape[1]))
    np.add.at(totals, positions, gains)
    generator = np.random.default_rng(0)
    flips = (
        generator.integers(2, size=(n, len(people)), dtype=bool) for n in _batches(len(people))
    )
    return _share_as_large(totals.sum(axis=0), ((2.0 * signs - 1) @ totals for signs in flips))


def paired_p_values(gains: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Two-sided, for each column of `gains`, which has a row for each visit."""
    towards_observed = gains * np.where(gains.sum(axis=0) < 0, -1, 1)
    return np.minimum(2 * sign_flip_p_values(towards_observed, subjects), 1)


def holm[Key](p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Corrected so that the chance of any false finding in the family stays at the level."""
    corrected, largest = {}, 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[key] = largest = max(largest, min(1.0, (len(p_values) - rank) * p_values[key]))
    return {key: corrected[key] for key in p_values}


def verdict_of(gain: float, corrected_p: float, subjects: int, has_signal: bool) -> Verdict:
    """A method whose answers do not follow the outcome can only be ahead by luck."""
    if subjects < FEWEST_FOR_VERDICT:
        return "too few"
    if corrected_p > ALPHA:
        return "unclear"
    return "worse" if gain < 0 else "better" if has_signal else "unclear"


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Values that differ only by rounding are tied."""
    _, positions, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2 - len(values) / 2)[positions]


def _batches(subjects: int) -> Iterator[int]:
    at_once = max(1, _NUMBERS_AT_ONCE // subjects)
    return (min(at_once, PERMUTATIONS - start) for start in range(0, PERMUTATIONS, at_once))


def _share_as_large(observed: np.ndarray, permuted: Iterator[np.ndarray]) -> np.ndarray:
    as_large = np.sum([(batch >= observed - 1e-9).sum(axis=0) for batch in permuted], axis=0)
    return (1 + as_large) / (1 + PERMUTATIONS)
