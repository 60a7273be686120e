"""What is wrong with one file. It costs one kind of one recording, and the run goes on."""

from dataclasses import dataclass
from pathlib import Path

from evimood.errors import DamagedInputError
from evimood.media.sources import Source


@dataclass(frozen=True)
class Problem:
    reason: str
    is_transient: bool = False  # worth trying again with the same files
    is_unknown_speaker: bool = False

    @classmethod
    def of(cls, error: DamagedInputError | OSError) -> Problem:
        if isinstance(error, DamagedInputError):
            name = error.source.name if isinstance(error.source, Source) else "a file"
            return cls(f"{name}: {error}")
        name = Path(error.filename or "a file").name
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return cls(f"{name}: there is no such file. Correct the path, or restore the file")
        if isinstance(error, IsADirectoryError):
            return cls(f"{name}: it is a folder. Name a file")
        return cls(f"{name}: it cannot be read ({error.strerror}). Check access", is_transient=True)
