"""Cutting timelines into segments, and drawing the segments that training sees."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch

from evimood.datasets.timelines import Timeline
from evimood.settings.severity import SeveritySettings

_SEVERITY_BANDS = 4

Segment = tuple[Timeline, float]  # and how far through the visit it lies, from 0 to 1


def as_steps(timeline: Timeline, settings: SeveritySettings) -> Timeline:
    return timeline.by_answer() if settings.segments.text == "answers" else timeline


def even_positions(timeline: Timeline, steps: int, count: int) -> np.ndarray:
    """Equally spaced, without those that fall in a gap. A short visit needs only one."""
    longest = max((stream.steps[-1] + 1 for stream in timeline.streams.values()), default=0)
    if longest <= steps:
        return np.zeros(1)
    positions = np.linspace(0, 1, count) if count > 1 else np.array([0.5])

    def has_steps(position: float) -> bool:
        windows = (_window(timeline, kind, position, steps)[1] for kind in timeline.streams)
        return any(rows.stop > rows.start for rows in windows)

    return np.array(list(filter(has_steps, positions)) or [0.0])


def _window(timeline: Timeline, kind: str, position: float, steps: int) -> tuple[int, slice]:
    """The segment's first step, and its rows of the stream."""
    stream = timeline.streams[kind]
    length = timeline.length if stream.is_timed else stream.steps[-1] + 1
    start = round(position * max(0, length - steps))
    return start, slice(*stream.steps.searchsorted([start, start + steps]))


def collate(
    segments: Sequence[Segment], widths: Mapping[str, int], steps: int, device: torch.device
) -> dict[str, tuple[torch.Tensor, torch.Tensor]]:
    """Pads each modality to its longest segment."""
    batch = {}
    for kind, width in widths.items():
        values = np.zeros((len(segments), steps, width), np.float32)
        mask = np.zeros((len(segments), steps), bool)
        for row, (timeline, position) in enumerate(segments):
            if stream := timeline.streams.get(kind):
                start, inside = _window(timeline, kind, position, steps)
                places = stream.steps[inside] - start
                values[row, places], mask[row, places] = stream.values[inside], True
        used = np.flatnonzero(mask.any(axis=0)).max(initial=0) + 1
        batch[kind] = (
            torch.from_numpy(values[:, :used]).to(device),
            torch.from_numpy(mask[:, :used]).to(device),
        )
    return batch


def sampling_probabilities(scores: np.ndarray, oversampling: float) -> np.ndarray:
    """Visits in severe bands that are rarer than the commonest band are drawn more often.

    With `oversampling` 1 each such band is drawn as often as the commonest; with 0, no more.
    """
    edges = np.linspace(scores.min(), scores.max(), _SEVERITY_BANDS + 1)
    bands = np.digitize(scores, edges[1:-1])
    counts = np.bincount(bands)
    weights = np.where(bands > counts.argmax(), counts.max() / counts[bands], 1) ** oversampling
    return weights / weights.sum()


def training_draws(
    timelines: Sequence[Timeline], scores: np.ndarray, settings: SeveritySettings, seed: int
) -> Iterator[tuple[list[Segment], np.ndarray]]:
    """Each update's segments, and the visits that they come from."""
    generator = np.random.default_rng(seed)
    training, count = settings.training, settings.segments.train
    probabilities = sampling_probabilities(scores, training.oversampling)

    def position(timeline: Timeline) -> float:
        if count == "random":
            return generator.random()
        return generator.choice(even_positions(timeline, settings.segments.steps, count))

    while True:
        visits = generator.choice(len(timelines), training.batch_size, p=probabilities)
        yield [(timelines[visit], position(timelines[visit])) for visit in visits], visits
