"""A visit's features as EviDep sees them: each modality pooled onto one clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evimood.extraction.published import Features
from evimood.extractors.entries import embedding_matrix
from evimood.extractors.face.columns import DESCRIPTORS
from evimood.settings.base import Kind

EMBEDDINGS = ("appearance", "text")
_PITCH = "F0semitoneFrom27.5Hz_sma3nz"
_NOT_VOICE_INPUTS = ("recording", "time", "F2bandwidth_sma3nz", "F3bandwidth_sma3nz")
# openSMILE fills these with 0 or -201 in frames that have no pitch.
_NEED_PITCH = ("F0", "jitter", "shimmer", "HNR")


@dataclass(frozen=True)
class Stream:
    values: np.ndarray  # (steps, inputs); NaN where a value is missing
    steps: np.ndarray  # where each row lies on the clock, rising


@dataclass(frozen=True)
class Timeline:
    """Text has no common clock with the rest, and often no times: its steps are sentences."""

    length: int
    streams: dict[Kind, Stream]
    crops: Sequence[bytes] = ()  # a face image for each step of `appearance`, if they were kept

    def with_appearance(self, embeddings: np.ndarray) -> "Timeline":
        """With a fine-tuned encoder's embeddings of the crops in place of the extracted ones."""
        if "appearance" not in self.streams:
            return self
        tuned = Stream(embeddings, self.streams["appearance"].steps)
        return Timeline(self.length, self.streams | {"appearance": tuned})


def visit_timeline(
    features: Features, recordings: list[str], kinds: Sequence[Kind], steps_per_second: float
) -> Timeline:
    tables = [
        {kind: rows for kind in kinds if (rows := features.rows(kind, recording))}
        for recording in recordings
    ]
    return timeline(tables, steps_per_second)


def timeline(recordings: Sequence[Mapping[Kind, pa.Table]], steps_per_second: float) -> Timeline:
    """The recordings of a visit, end to end. Time in which nothing was measured is cut out."""
    parts: dict[Kind, list[Stream]] = {}
    crops: list[bytes] = []
    length = sentences = 0
    for tables in recordings:
        timed = {
            k: _pooled(k, table, steps_per_second) for k, table in tables.items() if k != "text"
        }
        clock = np.unique([step for stream in timed.values() for step in stream.steps])
        for kind, stream in timed.items():
            placed = Stream(stream.values, length + np.searchsorted(clock, stream.steps))
            parts.setdefault(kind, []).append(placed)
        length += len(clock)
        if (looks := tables.get("appearance")) and "crop" in looks.column_names:
            _, firsts = _steps(looks["time"].to_numpy(), steps_per_second)
            crops += looks["crop"].take(firsts).to_pylist()
        if "text" in tables:
            values = embedding_matrix(tables["text"])
            parts.setdefault("text", []).append(Stream(values, sentences + np.arange(len(values))))
            sentences += len(values)
    streams = {
        kind: Stream(
            np.concatenate([s.values for s in own]), np.concatenate([s.steps for s in own])
        )
        for kind, own in parts.items()
    }
    return Timeline(length, {kind: own for kind, own in streams.items() if len(own.steps)}, crops)


def _steps(time: np.ndarray, steps_per_second: float) -> tuple[np.ndarray, np.ndarray]:
    """The steps that have rows, and the first row of each."""
    return np.unique(np.floor((time + 0.002) * steps_per_second), return_index=True)


def _pooled(kind: Kind, table: pa.Table, steps_per_second: float) -> Stream:
    """The mean of what was measured in each step."""
    time = table["time"].to_numpy()
    values = _inputs(kind, table, time)
    is_measured = ~np.isnan(values).all(axis=1)
    time, values = time[is_measured], values[is_measured]
    steps, starts = _steps(time, steps_per_second)
    if not len(steps):
        return Stream(values, steps)
    is_known = ~np.isnan(values)
    counts = np.add.reduceat(is_known, starts, dtype=np.float32)
    sums = np.add.reduceat(np.where(is_known, values, 0), starts)
    return Stream(sums / np.where(counts > 0, counts, np.nan), steps)


def _inputs(kind: Kind, table: pa.Table, time: np.ndarray) -> np.ndarray:
    if kind in EMBEDDINGS:
        return embedding_matrix(table)
    if kind == "face":
        return np.column_stack([table[name].to_numpy() for name in DESCRIPTORS])
    names = [name for name in table.column_names if name not in _NOT_VOICE_INPUTS]
    # The time index is relative, since a recording's length can give its label away.
    index = (time - time[0]) / max(time[-1] - time[0], 1e-9)
    values = np.column_stack(
        [*(table[name].to_numpy() for name in names), index.astype(np.float32)]
    )
    needing_pitch = [i for i, name in enumerate(names) if any(p in name for p in _NEED_PITCH)]
    values[np.ix_(table[_PITCH].to_numpy() == 0, needing_pitch)] = np.nan
    return values
