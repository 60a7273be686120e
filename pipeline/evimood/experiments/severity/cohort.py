"""A corpus's scored visits, pooled once and laid on disk for every worker to share."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from evimood.experiments.severity.ridge import summarise, summary_matrix
from evimood.experiments.severity.timelines import Stream, Timeline, timeline
from evimood.extractors.datasets import Features
from evimood.runtime.progress import progress_bar
from evimood.settings.base import Kind


@dataclass(frozen=True)
class Cohort:
    """Visits are known by their position."""

    folder: Path
    scores: np.ndarray
    widths: dict[Kind, int]
    digests: list[str]  # of each visit's timeline and score

    def timeline(self, visit: int) -> Timeline:
        with np.load(self.folder / f"{visit}.npz") as saved:
            kinds = [kind for kind in self.widths if kind in saved]
            streams = {kind: Stream(saved[kind], saved[f"{kind}_steps"]) for kind in kinds}
            crops = [crop.tobytes() for crop in np.split(saved["crops"], saved["crop_ends"])[:-1]]
            return Timeline(int(saved["length"]), streams, crops)


def visit_timeline(
    features: Features, recordings: list[str], kinds: list[Kind], steps_per_second: float
) -> Timeline:
    tables = [
        {kind: rows for kind in kinds if (rows := features.rows(kind, recording))}
        for recording in recordings
    ]
    return timeline(tables, steps_per_second)


def build_cohort(
    features: Features,
    visits: pd.DataFrame,
    kinds: list[Kind],
    steps_per_second: float,
    folder: Path,
) -> tuple[Cohort, dict[Kind, np.ndarray]]:
    """The cohort, and ridge's summary features for each modality."""
    folder.mkdir()
    widths: dict[Kind, int] = {}
    digests, summaries = [], []
    with progress_bar(f"Pooling {features.name}", len(visits)) as bar:
        for position, (recordings, score) in enumerate(
            zip(visits.recordings, visits.score, strict=True)
        ):
            own = visit_timeline(features, recordings, kinds, steps_per_second)
            arrays = {"length": np.array(own.length), "score": np.array(score)}
            arrays["crops"] = np.frombuffer(b"".join(own.crops), np.uint8)
            arrays["crop_ends"] = np.cumsum([len(crop) for crop in own.crops], dtype=int)
            for kind, stream in own.streams.items():
                arrays |= {kind: stream.values, f"{kind}_steps": stream.steps}
                widths[kind] = stream.values.shape[1]
            np.savez(folder / f"{position}.npz", allow_pickle=False, **arrays)
            digests.append(_digest(arrays))
            summaries.append(summarise(own))
            bar.update()
    widths = {kind: widths[kind] for kind in kinds if kind in widths}
    cohort = Cohort(folder, visits.score.to_numpy(float), widths, digests)
    return cohort, {kind: summary_matrix(summaries, kind) for kind in widths}


def _digest(arrays: dict[str, np.ndarray]) -> str:
    running = hashlib.sha256()
    for name, array in arrays.items():
        running.update(f"{name}{array.shape}".encode())
        running.update(array.tobytes())
    return running.hexdigest()
