"""One row of numbers for each visit and modality, for models that take no sequence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evimood.datasets.timelines import Timeline
from evimood.statistics.moments import known_moments


@dataclass(frozen=True)
class Summary:
    """Of one visit, by each kind that it has."""

    values: Mapping[str, np.ndarray]
    step_counts: Mapping[str, int]


def summarise(timeline: Timeline) -> Summary:
    """The mean of an embedding, over answers for text. Of a descriptor, also its deviation."""
    values = {}
    for kind, stream in timeline.streams.items():
        mean, sd = known_moments(stream.by_answer().values)
        values[kind] = mean if stream.is_embedding else np.concatenate([mean, sd])
    return Summary(values, {kind: len(stream.steps) for kind, stream in timeline.streams.items()})


def summary_names(inputs: Sequence[str], is_embedding: bool) -> list[str]:
    """For each of the values that `summarise` gives a kind with these inputs."""
    statistics = ("mean",) if is_embedding else ("mean", "sd")
    return [f"{name}.{statistic}" for statistic in statistics for name in inputs]


def summary_matrices(
    summaries: Sequence[Summary], widths: Mapping[str, int]
) -> dict[str, np.ndarray]:
    """A row for each visit, which is NaN where the visit lacks the modality."""
    matrices = {kind: np.full((len(summaries), width), np.nan) for kind, width in widths.items()}
    for row, summary in enumerate(summaries):
        for kind in matrices.keys() & summary.values.keys():
            matrices[kind][row] = summary.values[kind]
    return matrices
