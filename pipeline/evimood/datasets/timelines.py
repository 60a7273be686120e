"""A visit's features as a sequence model sees them: each modality pooled onto one clock."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from evimood.extraction.published import Features

STEPS_PER_SECOND = 5.0


@dataclass(frozen=True)
class Stream:
    """One modality of a timeline."""

    values: np.ndarray  # (steps, inputs); NaN where a value is missing
    steps: np.ndarray  # where each row lies on the clock, rising
    is_embedding: bool = False
    is_timed: bool = True  # if not, it has a clock of its own, with a step for each row
    crops: Sequence[bytes] = ()  # a face image for each step, if they were kept
    answers: np.ndarray | None = None  # of text: the answer that each row belongs to, rising

    def by_answer(self) -> Stream:
        """With a step for each answer, so that a wordy one counts no more than a short one.

        One answer alone, such as a post, keeps a step for each sentence.
        """
        if self.answers is None or self.answers[0] == self.answers[-1]:
            return self
        answers, starts, counts = np.unique(self.answers, return_index=True, return_counts=True)
        means = np.add.reduceat(self.values, starts) / counts[:, None].astype(np.float32)
        return replace(self, values=means, steps=answers, answers=None)


@dataclass(frozen=True)
class Timeline:
    """The recordings of a visit, end to end. Time in which nothing was measured is cut out."""

    length: int  # of the clock that the timed streams share
    streams: Mapping[str, Stream]

    def with_values(self, values: Mapping[str, np.ndarray]) -> Timeline:
        """With other values at the same steps, for these kinds."""
        streams = {kind: replace(self.streams[kind], values=values[kind]) for kind in values}
        return Timeline(self.length, {**self.streams, **streams})

    def with_kinds(self, kinds: Collection[str]) -> Timeline:
        return Timeline(self.length, {k: s for k, s in self.streams.items() if k in kinds})

    def by_answer(self) -> Timeline:
        return Timeline(self.length, {k: s.by_answer() for k, s in self.streams.items()})

    def without_answers(self) -> Timeline:
        """So that each sentence counts alike."""
        return Timeline(self.length, {k: replace(s, answers=None) for k, s in self.streams.items()})

    def digest(self) -> str:
        running = hashlib.sha256(str(self.length).encode())
        for kind, stream in sorted(self.streams.items()):
            about = kind, stream.values.shape, stream.is_embedding, stream.is_timed
            for part in repr(about).encode(), stream.values.tobytes(), stream.steps.tobytes():
                running.update(part)
            running.update(b"".join(stream.crops))
            running.update(b"" if stream.answers is None else stream.answers.tobytes())
        return running.hexdigest()


def visit_timeline(
    features: Features, recordings: Sequence[str], kinds: Sequence[str], steps_per_second: float
) -> Timeline:
    return join_recordings(
        [
            {
                kind: _stream(features, kind, rows, steps_per_second)
                for kind in kinds
                if (rows := features.rows(kind, recording))
            }
            for recording in recordings
        ]
    )


def join_recordings(recordings: Sequence[Mapping[str, Stream]]) -> Timeline:
    parts: dict[str, list[Stream]] = {}
    length = 0
    for streams in recordings:
        timed = [stream.steps for stream in streams.values() if stream.is_timed]
        clock = np.unique(np.concatenate([np.zeros(0, int), *timed]))
        for kind, stream in streams.items():
            earlier = parts.setdefault(kind, [])
            if stream.is_timed:
                steps = length + np.searchsorted(clock, stream.steps)
            else:
                steps = sum(len(part.steps) for part in earlier) + stream.steps
            earlier.append(replace(stream, steps=steps))
        length += len(clock)
    joined = {kind: _concatenated(streams) for kind, streams in parts.items()}
    return Timeline(length, {kind: stream for kind, stream in joined.items() if len(stream.steps)})


def pooled(time: np.ndarray, values: np.ndarray, steps_per_second: float) -> Stream:
    """The mean of what was measured in each step."""
    is_measured = ~np.isnan(values).all(axis=1)
    time, values = time[is_measured], values[is_measured]
    steps, starts = _steps(time, steps_per_second)
    if not len(steps):
        return Stream(values, steps)
    is_known = ~np.isnan(values)
    counts = np.add.reduceat(is_known, starts, dtype=np.float32)
    sums = np.add.reduceat(np.where(is_known, values, 0), starts)
    return Stream(sums / np.where(counts > 0, counts, np.nan), steps)


def _stream(features: Features, kind: str, rows: pa.Table, steps_per_second: float) -> Stream:
    modality, values = features.modalities[kind], features.model_input(kind, rows)
    if not modality.is_timed:
        steps, answers = np.arange(len(values)), features.answers(kind, rows)
        return Stream(values, steps, modality.is_embedding, is_timed=False, answers=answers)
    time, crops = rows["time"].to_numpy(), []
    if "crop" in rows.column_names and pa.types.is_binary(rows["crop"].type):
        crops = rows["crop"].take(_steps(time, steps_per_second)[1]).to_pylist()
    stream = pooled(time, values, steps_per_second)
    return replace(stream, is_embedding=modality.is_embedding, crops=crops)


def _steps(time: np.ndarray, steps_per_second: float) -> tuple[np.ndarray, np.ndarray]:
    """The steps that have rows, and the first row of each."""
    # Containers round their timestamps, so a frame may be stamped just before its step starts.
    return np.unique(np.floor((time + 0.002) * steps_per_second).astype(int), return_index=True)


def _concatenated(streams: list[Stream]) -> Stream:
    answers: list[np.ndarray] = []
    for stream in streams:
        if stream.answers is not None:
            answers.append(stream.answers + (answers[-1][-1] + 1 if answers else 0))
    return replace(
        streams[0],
        answers=np.concatenate(answers) if answers else None,
        values=np.concatenate([stream.values for stream in streams]),
        steps=np.concatenate([stream.steps for stream in streams]),
        crops=[crop for stream in streams for crop in stream.crops],
    )
