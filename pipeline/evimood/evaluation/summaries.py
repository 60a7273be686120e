"""One row of numbers for each visit and modality, for the linear models."""

from collections.abc import Mapping, Sequence

import numpy as np

from evimood.evaluation.timelines import EMBEDDINGS, Timeline
from evimood.settings.base import Kind

Summary = Mapping[Kind, np.ndarray]


def summarise(timeline: Timeline) -> dict[Kind, np.ndarray]:
    """The mean of an embedding; the mean and deviation of each descriptor."""
    summary = {}
    for kind, stream in timeline.streams.items():
        mean, deviation = known_moments(stream.values)
        summary[kind] = mean if kind in EMBEDDINGS else np.concatenate([mean, deviation])
    return summary


def summary_widths(summaries: Sequence[Summary]) -> dict[Kind, int]:
    return {kind: len(row) for own in summaries for kind, row in own.items()}


def summary_matrices(
    summaries: Sequence[Summary], widths: Mapping[Kind, int]
) -> dict[Kind, np.ndarray]:
    """A row for each visit, NaN where it lacks the modality."""
    missing = {kind: np.full(width, np.nan) for kind, width in widths.items()}
    return {kind: np.stack([own.get(kind, missing[kind]) for own in summaries]) for kind in widths}


def is_present(rows: np.ndarray) -> np.ndarray:
    return ~np.isnan(rows).all(axis=1)


def known_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each column's known values; NaN where it has none."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    divisor = np.where(counts > 0, counts, np.nan)
    mean = np.nansum(values, axis=0, dtype=np.float64) / divisor
    return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / divisor)


def inverse_deviation(deviation: np.ndarray) -> np.ndarray:
    """0 for a column that never varied in training, so that it has no say."""
    return 1 / np.where(deviation > 1e-6, deviation, np.inf)
