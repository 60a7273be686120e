"""The voices in a recording, as the store holds them. A voiceprint identifies a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

WIDTH = 256
# A row for each voice of each diarisation, and one with no voiceprint for its unclear speech.
SCHEMA = pa.schema(
    {
        "diarization": pa.int8(),
        "evidence": pa.float64(),
        "seconds": pa.float64(),
        "voiceprint": pa.list_(pa.float32()),
        "spans": pa.list_(pa.float64()),
    }
)
_USUAL_COHERENCE, _PRIOR_PAIRS = 0.7, 6  # the cosine between two segments of one speaker


@dataclass(frozen=True, eq=False)
class Voice:
    # Scaled so that the product of two estimates the cosine that endless speech would give.
    voiceprint: np.ndarray
    seconds: float
    spans: np.ndarray  # (turns, 2)

    @classmethod
    def of(cls, embeddings: np.ndarray, seconds: np.ndarray, spans: np.ndarray) -> Self:
        """From its segments' embeddings, which have a length of 1."""
        weights = seconds / seconds.sum()
        mean, count = weights @ embeddings, 1 / (weights @ weights)
        products, pairs = count**2 * (mean @ mean) - count, count * (count - 1)
        coherence = (products + _PRIOR_PAIRS * _USUAL_COHERENCE) / (pairs + _PRIOR_PAIRS)
        return cls((mean / np.sqrt(coherence)).astype(np.float32), float(seconds.sum()), spans)


@dataclass(frozen=True, eq=False)
class Diarization:
    """One way to divide a recording among its speakers."""

    evidence: float  # roughly the log odds that there are two people or more; 0 with one voice
    voices: list[Voice]  # in the order in which they first speak
    unclear: np.ndarray  # the spans of overlap, and of speech that could be anyone's


def similarities(first: Iterable[Voice], second: Iterable[Voice]) -> np.ndarray:
    return voiceprints(first) @ voiceprints(second).T


def voiceprints(voices: Iterable[Voice]) -> np.ndarray:
    return np.array([voice.voiceprint for voice in voices], np.float32).reshape(-1, WIDTH)


def as_rows(diarizations: Sequence[Diarization]) -> pa.RecordBatch:
    rows = [
        dict(zip(SCHEMA.names, (number, diarization.evidence, *values, spans.ravel()), strict=True))
        for number, diarization in enumerate(diarizations)
        for *values, spans in (
            (None, None, diarization.unclear),
            *((voice.seconds, voice.voiceprint, voice.spans) for voice in diarization.voices),
        )
    ]
    return pa.RecordBatch.from_pylist(rows, SCHEMA)


def read_diarizations(entry: Path) -> list[Diarization]:
    """The first has one voice, and the rest have the best evidence first. Silence has none."""
    with pq.ParquetFile(entry) as file:
        rows = file.read(use_threads=False).to_pylist()
    diarizations = []
    for _, (unclear, *of_voices) in groupby(rows, key=lambda row: row["diarization"]):
        voices = [
            Voice(np.array(row["voiceprint"], np.float32), row["seconds"], _spans(row))
            for row in of_voices
        ]
        diarizations.append(Diarization(unclear["evidence"], voices, _spans(unclear)))
    return diarizations


def _spans(row: dict) -> np.ndarray:
    return np.array(row["spans"], float).reshape(-1, 2)
