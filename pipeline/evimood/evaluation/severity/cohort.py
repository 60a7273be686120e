"""The visits of an experiment, pooled once and laid on disk for every worker to map.

Only the steps that a batch needs are read, so a corpus may be larger than memory.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from evimood.evaluation.timelines import Stream, Timeline
from evimood.settings.base import Kind


@dataclass(frozen=True)
class Cohort:
    """Visits are known by their position."""

    folder: Path
    scores: np.ndarray
    people: np.ndarray  # a number for each visit's subject
    widths: dict[Kind, int]
    lengths: list[int]
    ends: dict[str, np.ndarray]  # by file, how many items it holds up to each visit
    digests: list[str]  # of each visit's timeline and score

    def timeline(self, visit: int) -> Timeline:
        streams = {
            kind: Stream(self._part(kind, visit, "float32").reshape(-1, width), steps)
            for kind, width in self.widths.items()
            if len(steps := self._part(f"{kind}-steps", visit, "int64"))
        }
        return Timeline(self.lengths[visit], streams)

    def crops(self, visit: int) -> list[bytes]:
        images, ends = self._part("crops", visit, "uint8"), self._part("crop-ends", visit, "int64")
        return [crop.tobytes() for crop in np.split(images, ends)[:-1]]

    def _part(self, name: str, visit: int, dtype: str) -> np.ndarray:
        start, end = self.ends[name][visit : visit + 2]
        return _mapped(self.folder / name, dtype)[start:end] if end > start else np.zeros(0, dtype)


@lru_cache(maxsize=16)
def _mapped(path: Path, dtype: str) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, "r"))


def build_cohort(
    timelines: Iterable[Timeline], scores: np.ndarray, subjects: np.ndarray, folder: Path
) -> Cohort:
    folder.mkdir()
    widths: dict[Kind, int] = {}
    sizes: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(scores) + 1, int))
    lengths, digests = [], []
    for position, (own, score) in enumerate(zip(timelines, scores, strict=True), 1):
        arrays: dict[str, np.ndarray] = {
            "crops": np.frombuffer(b"".join(own.crops), np.uint8),
            "crop-ends": np.cumsum([len(crop) for crop in own.crops], dtype=np.int64),
        }
        for kind, stream in own.streams.items():
            arrays[kind] = np.ascontiguousarray(stream.values, np.float32)
            arrays[f"{kind}-steps"] = stream.steps.astype(np.int64)
            widths[kind] = stream.values.shape[1]
        running = hashlib.sha256(f"{own.length} {score}".encode())
        for name, array in arrays.items():
            running.update(f"{name}{array.shape}".encode())
            running.update(array.data)
            sizes[name][position] = array.size
            with (folder / name).open("ab") as file:
                file.write(array.data)
        lengths.append(own.length)
        digests.append(running.hexdigest())
    people = np.unique(subjects, return_inverse=True)[1]
    ends = {name: own.cumsum() for name, own in sizes.items()}
    return Cohort(folder, scores, people, widths, lengths, ends, digests)
