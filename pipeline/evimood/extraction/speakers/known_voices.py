"""A corpus's interviewers, kept in the store so that `predict` knows them in a new recording."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evimood.corpora.published import TURNS
from evimood.extraction.speakers.roles import KnownVoices
from evimood.extractors.speakers.extractors import Diarizer
from evimood.extractors.speakers.voices import Voice
from evimood.runtime.digests import digest
from evimood.runtime.layout import Study
from evimood.runtime.store import Store, is_stored, storing

METADATA_KEY = "evimood.interviewers"  # of the published turns: the key of that entry


def store_interviewers(store: Store, known: KnownVoices) -> Path:
    """Subjects are only numbered, and an enrolled voice has none."""
    numbers: dict[str, int] = {}
    pairs = [(None, voice) for voice in known.enrolled] + [
        (numbers.setdefault(subject, len(numbers)), voice) for subject, voice in known.interviewers
    ]
    rows = [{"subject": n, "voiceprint": voice.voiceprint.tolist()} for n, voice in pairs]
    entry = store.entry(Diarizer.name, digest(rows), ".parquet")
    if not is_stored(entry):
        with storing(entry) as draft:
            pq.write_table(pa.Table.from_pylist(rows), draft)
    return entry


def interviewers_of(study: Study) -> KnownVoices:
    """Of all its diarised corpora, as far as its store still holds them."""
    known = KnownVoices()
    for entry in _entries(study):
        for row in pq.read_table(entry).to_pylist():
            voice = Voice(np.array(row["voiceprint"], np.float32), 0, np.zeros((0, 2)))
            if row["subject"] is None:
                known.enrolled.append(voice)
            else:
                known.interviewers.append((f"{entry.stem}/{row['subject']}", voice))
    return known


def _entries(study: Study) -> Iterator[Path]:
    for name in study.params.corpora:
        for shard in (study.features / name / TURNS).glob("part-00000.parquet"):
            key = (pq.read_schema(shard).metadata or {}).get(METADATA_KEY.encode(), b"").decode()
            entry = study.store.entry(Diarizer.name, key, ".parquet")
            if re.fullmatch("[0-9a-f]{64}", key) and is_stored(entry):
                yield entry
