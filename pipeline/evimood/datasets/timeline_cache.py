"""Timelines that are pooled once and laid on disk, for every worker to map into memory.

Only the steps that a batch needs are read, so a corpus may be larger than memory.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import overload

import numpy as np

from evimood.datasets.sources import TimelineSource
from evimood.datasets.summaries import Summary, summarise
from evimood.datasets.timelines import Stream, Timeline

_TYPES = {
    "values": "float32",
    "steps": "int64",
    "answers": "int64",
    "summary": "float64",
    "crops": "uint8",
    "crop-ends": "int64",
}


class CachedTimelines(TimelineSource):
    """A file for each kind and each of its arrays, which holds every visit's in turn."""

    def __init__(self, timelines: Iterable[Timeline], count: int, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder = folder
        self._empty_streams: dict[str, Stream] = {}
        self._lengths: list[int] = []
        self._digests: list[str] = []
        sizes: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(count + 1, int))
        for visit, timeline in enumerate(timelines):
            summary = summarise(timeline)
            for kind, stream in timeline.streams.items():
                no_values = np.zeros((0, stream.values.shape[1]))
                self._empty_streams[kind] = replace(
                    stream, values=no_values, steps=np.zeros(0), crops=(), answers=None
                )
                for name, array in _arrays(stream, summary.values[kind]).items():
                    sizes[kind, name][visit + 1] = array.size
                    with (folder / f"{kind}.{name}").open("ab") as file:
                        file.write(np.ascontiguousarray(array, _TYPES[name]).data)
            self._lengths.append(timeline.length)
            self._digests.append(timeline.digest())
        self._ends = {key: size.cumsum() for key, size in sizes.items()}

    def timeline(self, visit: int) -> Timeline:
        streams = {
            kind: replace(
                empty,
                values=self._read(kind, "values", visit).reshape(len(steps), -1),
                steps=steps,
                answers=answers if len(answers := self._read(kind, "answers", visit)) else None,
                crops=_Crops(
                    self._read(kind, "crops", visit), self._read(kind, "crop-ends", visit)
                ),
            )
            for kind, empty in self._empty_streams.items()
            if len(steps := self._read(kind, "steps", visit))
        }
        return Timeline(self._lengths[visit], streams)

    def summary(self, visit: int) -> Summary:
        counts = {kind: len(self._read(kind, "steps", visit)) for kind in self._empty_streams}
        counts = {kind: count for kind, count in counts.items() if count}
        return Summary({kind: self._read(kind, "summary", visit) for kind in counts}, counts)

    def digest(self, visit: int) -> str:
        return self._digests[visit]

    def _read(self, kind: str, name: str, visit: int) -> np.ndarray:
        start, end = self._ends[kind, name][visit : visit + 2]
        if start == end:
            return np.zeros(0, _TYPES[name])
        return _mapped(self._folder / f"{kind}.{name}", _TYPES[name])[start:end]


class _Crops(Sequence[bytes]):
    """Each is read from disk only when it is asked for."""

    def __init__(self, images: np.ndarray, ends: np.ndarray) -> None:
        self._images, self._ends = images, ends

    def __len__(self) -> int:
        return len(self._ends)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...
    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[position] for position in chosen]
        return self._images[self._ends[chosen - 1] if chosen else 0 : self._ends[chosen]].tobytes()


def _arrays(stream: Stream, summary: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "values": stream.values,
        "steps": stream.steps,
        "answers": np.zeros(0) if stream.answers is None else stream.answers,
        "summary": summary,
        "crops": np.frombuffer(b"".join(stream.crops), np.uint8),
        "crop-ends": np.cumsum([len(crop) for crop in stream.crops]),
    }


@lru_cache(maxsize=64)
def _mapped(path: Path, dtype: str) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, "r"))
