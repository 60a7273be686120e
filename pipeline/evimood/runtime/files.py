"""Writing so that a reader, or a crash, never meets half a result, and no stranger reads it."""

import json
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}\.draft")


def exists(path: Path) -> bool:
    """Raises OSError where access is refused, which `Path.exists` takes for absence."""
    return _mode(path) is not None


def is_file(path: Path) -> bool:
    """Raises OSError where access is refused, as `exists` does."""
    return stat.S_ISREG(_mode(path) or 0)


def _mode(path: Path) -> int | None:
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return None


def make_folder(path: Path) -> None:
    """Makes it, and any missing parent, private."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(_private_mode(path.parent), exist_ok=True)


def make_private(path: Path) -> None:
    with suppress(PermissionError):  # someone else's file, or a disk with no permissions
        mode = stat.S_IMODE(path.stat().st_mode)
        if (private := mode & (_private_mode(path.parent) | stat.S_ISGID)) != mode:
            path.chmod(private)


@contextmanager
def replacing_file(path: Path, is_private: bool = True) -> Iterator[Path]:
    """Yields a draft path, which becomes `path` if the block succeeds."""
    draft = _draft_beside(path)
    if is_private:
        make_folder(path.parent)
        draft.touch(_private_mode(path.parent) & 0o666)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        if is_private:  # some libraries write a new file in the draft's place
            make_private(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def creating_folder(path: Path, is_private: bool = True) -> Iterator[Path]:
    """Yields a draft folder, which becomes `path` unless that has come to hold something."""
    draft = _draft_beside(path)
    if is_private:
        make_folder(draft)
    else:
        draft.mkdir(parents=True)
    try:
        yield draft
        for file in draft.iterdir() if is_private else ():
            make_private(file)
        with suppress(FileNotFoundError):
            path.rmdir()
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove_empty_parents(files: Iterable[Path], top: Path) -> None:
    """The folders that held these files, up to but not including `top`."""
    folders = {folder for file in files for folder in file.parents if top in folder.parents}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def write_text(path: Path, text: str, is_private: bool = True) -> None:
    with replacing_file(path, is_private) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid4().hex}.draft")


def _private_mode(parent: Path) -> int:
    """A folder with the set-group-ID bit is one that a team has chosen to share."""
    return 0o770 if parent.stat().st_mode & stat.S_ISGID else 0o700
