"""The files of `interviewer_voice`."""

from pathlib import Path

from evimood.errors import EvimoodError
from evimood.media.sources import Source
from evimood.media.transcripts import TRANSCRIPT_SUFFIXES
from evimood.runtime.files import exists

_NOT_SOUND = {*TRANSCRIPT_SUFFIXES, ".md", ".pdf", ".xlsx", ".db", ".ini"}


def enrolment_files(path: Path, key: str) -> tuple[Source, ...]:
    """One file, or those in a folder and below it. `key` names the setting in a message."""
    if not exists(path):
        raise EvimoodError(f"{key}: there is no {path}. Name a sound file, or a folder of them.")
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not file.name.startswith(".")
        and file.suffix.lower() not in _NOT_SOUND
    ]
    if path.is_dir() and not files:
        raise EvimoodError(f"{key}: {path} holds no sound file. Add one for each interviewer.")
    return tuple(map(Source, files or [path]))
