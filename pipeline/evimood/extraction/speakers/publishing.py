"""Writing turns/ for a diarised corpus. It holds times and roles, and no voiceprint."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evimood.corpora.corrected_turns import file_stem
from evimood.corpora.published import TURNS, TURNS_SCHEMA
from evimood.corpora.speech import Speech
from evimood.extraction.speakers.known_voices import METADATA_KEY
from evimood.media.transcripts.annotations import rttm_text
from evimood.runtime.edited_turns import RTTM_FOLDER, note_as_written


def write_turns(speech: Mapping[str, Speech], interviewers: Path, folder: Path) -> None:
    """Overlap and unclear speech have no speaker, so only the RTTM files list them."""
    rows = []
    (folder / RTTM_FOLDER).mkdir(parents=True)
    for name, timing in ((name, s.timing) for name, s in speech.items() if s.timing):
        rows += [
            (name, turn.start, turn.end, turn.speaker, "unknown" if role == "other" else role)
            for turn, role in zip(timing.turns, timing.roles, strict=True)
            if turn.speaker
        ]
        if timing.basis == "diarization" and timing.turns:
            file = folder / RTTM_FOLDER / f"{file_stem(name)}.rttm"
            file.write_text(rttm_text(name, timing.turns), encoding="utf-8", newline="\n")
    note_as_written(folder / RTTM_FOLDER)
    schema = TURNS_SCHEMA.with_metadata(TURNS_SCHEMA.metadata | {METADATA_KEY: interviewers.stem})
    records = [dict(zip(schema.names, row, strict=True)) for row in rows]
    pq.write_table(pa.Table.from_pylist(records, schema), folder / TURNS / "part-00000.parquet")
