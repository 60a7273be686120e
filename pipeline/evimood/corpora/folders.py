"""Finding a corpus's files at any depth, without hidden and temporary files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from evimood.errors import EvimoodError


def files_under(root: Path) -> list[Path]:
    if not root.is_dir():
        raise EvimoodError(f"{root} is a file. Unpack it, and give the corpus's folder.")
    files = []
    for folder, folders, names in os.walk(root, onerror=_reraise, followlinks=True):
        folders[:] = sorted(name for name in folders if not _is_ignored(name))
        files += [Path(folder, name) for name in sorted(names) if not _is_ignored(name)]
    return files


def matching(files: Iterable[Path], pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """The files whose whole name matches."""
    return ((file, match) for file in files if (match := re.fullmatch(pattern, file.name)))


def by_name(files: Iterable[Path]) -> dict[str, Path]:
    """Of several files with one name, the one nearest the top."""
    return {file.name: file for file in sorted(files, key=lambda file: -len(file.parts))}


def natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts Q2 before Q10."""
    return [
        (int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", name)
    ]


def _is_ignored(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _reraise(error: OSError) -> None:
    raise error  # a folder that cannot be read is not an empty one
