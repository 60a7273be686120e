"""Whether methods' answers follow the labels: a test that shuffles subjects within each domain."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evimood.statistics.significance import PERMUTATIONS

_NUMBERS_AT_ONCE = 2_000_000


def signal_within_domains(
    visits: pd.DataFrame, answers: pd.DataFrame
) -> tuple[pd.Series, pd.DataFrame]:
    """The p-value of each method over all domains, and a table of them by domain and method.

    `visits` has `domain`, `seed`, `subject` and `label` for each held-out visit, and `answers` has
    the same rows with a column for each method.
    """
    generator = np.random.default_rng(0)
    statistics = {
        domain: _rank_statistics(rows, answers.loc[rows.index], generator)
        for domain, rows in visits.groupby("domain")
    }

    def p_values(values: np.ndarray) -> pd.Series:
        return pd.Series((values >= values[0] - 1e-9).mean(axis=0), answers.columns)

    by_domain = pd.DataFrame({domain: p_values(values) for domain, values in statistics.items()})
    return p_values(np.sum(list(statistics.values()), axis=0)), by_domain.T


def _rank_statistics(
    visits: pd.DataFrame, answers: pd.DataFrame, generator: np.random.Generator
) -> np.ndarray:
    """One domain's, of shape (1 + PERMUTATIONS, methods). The first row has the true labels."""
    # Each seed has its own model, so answers are ranked only against those of the same seed.
    by_seed = answers.groupby([visits.seed, visits.subject]).mean().round(9).groupby("seed")
    centred = by_seed.rank().div(by_seed.transform("count") + 1) - 0.5
    ranks = centred.groupby("subject").sum().to_numpy()
    labels = visits.groupby("subject").label.mean().to_numpy()
    observed = labels @ ranks
    if len(centred) < len(labels) * by_seed.ngroups:
        # The seeds hold out different subjects, so each of two can help to answer for the other.
        # Their chance likeness then counts twice, which at most doubles the variance.
        observed /= np.sqrt(2)
    return np.vstack([observed, *(batch @ ranks for batch in _shuffles(labels, generator))])


def _shuffles(labels: np.ndarray, generator: np.random.Generator) -> Iterator[np.ndarray]:
    at_once = max(1, _NUMBERS_AT_ONCE // len(labels))
    for start in range(0, PERMUTATIONS, at_once):
        copies = np.tile(labels, (min(at_once, PERMUTATIONS - start), 1))
        yield generator.permuted(copies, axis=1)
