"""Transcripts and speaker turns in each format, as one list of turns.

Errors give line numbers and never quote the text, which is confidential.
"""

from collections.abc import Callable

from evimood.errors import DamagedInputError
from evimood.media.sources import Source
from evimood.media.transcripts.annotations import read_rttm, read_textgrid
from evimood.media.transcripts.captions import read_captions
from evimood.media.transcripts.documents import read_docx, read_plain
from evimood.media.transcripts.labels import Known
from evimood.media.transcripts.rows import read_rows
from evimood.media.transcripts.segments import read_segments
from evimood.media.turns import Turn

_READERS: dict[str, Callable[[Source, Known], list[Turn]]] = {
    ".txt": read_plain,
    ".docx": read_docx,
    ".csv": read_rows,
    ".tsv": read_rows,
    ".srt": read_captions,
    ".vtt": read_captions,
    ".json": read_segments,
    ".rttm": read_rttm,
    ".textgrid": read_textgrid,
}
TRANSCRIPT_SUFFIXES = tuple(_READERS)


def read_turns(source: Source, known: Known = ()) -> list[Turn]:
    """The turns in the order of the file. `known` are names that are sure to be speakers."""
    with source.blamed():
        if source.suffix not in _READERS:
            raise DamagedInputError(
                f"'{source.suffix}' is not a transcript format. Save it as {', '.join(_READERS)}"
            )
        return _READERS[source.suffix](source, known)
