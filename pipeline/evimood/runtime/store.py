"""The store: costly results under a key made from everything that they depend on."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from evimood.runtime.digests import file_digest
from evimood.runtime.files import (
    DRAFT_NAME,
    make_folder,
    remove_empty_parents,
    replacing_file,
    write_text,
)

# Beside these folders of results, each built-in extractor has one, and each plugin one in PLUGINS.
AREAS = ("dialogues", "evidep", "encoders", "methods", "sequential")
PLUGINS = "plugins"
_SCRATCH = "evimood-scratch-"
_PREFIX = "[0-9a-f][0-9a-f]/"
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}\..+")


@dataclass(frozen=True)
class Store:
    root: Path

    def entry(self, area: str, key: str, suffix: str) -> Path:
        """Where a result lives. Write it with `storing`, and ask `is_stored` before reading."""
        return self.root / area / key[:2] / f"{key}{suffix}"

    def scratch(self) -> TemporaryDirectory[str]:
        """A temporary folder on the store's disk, which has room for features."""
        make_folder(self.root)
        return TemporaryDirectory(prefix=_SCRATCH, dir=self.root, ignore_cleanup_errors=True)

    @property
    def digest_memo(self) -> Path:
        return self.root / "evimood-digests.json"

    def files(self, extractors: Iterable[str]) -> Iterator[tuple[str, Path]]:
        """Each entry, checksum and draft, with its area.

        The folder may hold a lab's files too, so only the known areas are searched: those above,
        and those of the built-in `extractors`.
        """
        plugins = (f"{PLUGINS}/{folder.name}" for folder in self.root.glob(f"{PLUGINS}/*/"))
        for area in dict.fromkeys([*extractors, *sorted(plugins), *AREAS]):
            yield from ((area, file) for file in _files_in((self.root / area).glob(_PREFIX)))

    def entry_folders(self) -> set[Path]:
        """Those that hold an entry, outside PLUGINS."""
        return {file.parent for file in _files_in(self.root.glob(f"*/{_PREFIX}"))}

    def scratch_folders(self) -> list[Path]:
        return list(self.root.glob(f"{_SCRATCH}*/"))

    def remove(self, files: list[Path]) -> None:
        """These of its `files`, and what killed runs left. No run may be using the store."""
        for file in sorted(files):  # an entry before its checksum, by which it is known
            file.unlink()
        for folder in self.scratch_folders():
            shutil.rmtree(folder)

    def empty(self, extractors: Iterable[str]) -> None:
        files = [file for _, file in self.files(extractors)]
        self.remove(files)
        remove_empty_parents([*files, self.running / "lock"], self.root.parent)

    @property
    def running(self) -> Path:
        """Holds a lock for each run that is using the store."""
        return self.root / "running"


@contextmanager
def storing(entry: Path) -> Iterator[Path]:
    """Yields a draft, which becomes the entry, with a checksum beside it, if the block succeeds."""
    with replacing_file(entry) as draft:
        yield draft
        write_text(_checksum(entry), file_digest(draft))


def is_stored(entry: Path) -> bool:
    """False too for an entry that the disk or a power cut has damaged, so that it is made again."""
    try:
        return _checksum(entry).read_bytes() == file_digest(entry).encode()
    except OSError:
        return False


def _files_in(folders: Iterable[Path]) -> Iterator[Path]:
    for file in (file for folder in folders for file in folder.iterdir()):
        is_named = _ENTRY_NAME.fullmatch(file.name) and file.name[:2] == file.parent.name
        is_entry = is_named and (file.suffix == ".sha256" or _checksum(file).is_file())
        if file.is_file() and (is_entry or DRAFT_NAME.fullmatch(file.name)):
            yield file


def _checksum(entry: Path) -> Path:
    return entry.with_name(f"{entry.name}.sha256")


def discard(entry: Path) -> None:
    for path in entry, _checksum(entry):
        path.unlink(missing_ok=True)
