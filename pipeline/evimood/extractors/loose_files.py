"""Files that a user names one by one, with no table to say what each is."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from evimood.media.probing import probe
from evimood.media.sources import Source
from evimood.media.transcripts import TRANSCRIPT_SUFFIXES

Files = str | Path | Iterable[str | Path]
Role = Literal["openface", "transcript", "video", "audio"]  # as a table's columns name them


def distinct_paths(files: Files) -> list[Path]:
    listed = [files] if isinstance(files, str | Path) else files
    return list(dict.fromkeys(Path(file).absolute() for file in listed))


def roles_of(source: Source) -> list[Role]:
    """A video with a sound track has two. Raises DamagedInputError or OSError."""
    if is_openface(source):
        return ["openface"]
    if source.suffix in TRANSCRIPT_SUFFIXES:
        return ["transcript"]
    info = probe(source)
    tracks: dict[Role, bool] = {"video": info.has_picture, "audio": info.has_sound}
    return [role for role in tracks if tracks[role]]


def is_openface(source: Source) -> bool:
    if source.suffix not in {".csv", ".txt"} or source.path.stat().st_size == 0:
        return False
    with source.open() as (file, _):
        header = file.readline(256).replace(b" ", b"")
    return b"timestamp,confidence,success" in header or header.startswith(b"face,confidence,")
