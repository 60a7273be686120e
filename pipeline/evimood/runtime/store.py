"""The store: costly results under a key made from everything that they depend on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from evimood.runtime.digests import file_digest
from evimood.runtime.files import replacing_file, write_text

# The store's folders of results. `evimood clean` deletes from these only.
AREAS = (
    *("voice", "face", "openface", "appearance", "text", "transcript", "speech"),
    *("evidep", "encoders", "sequential"),
)


@dataclass(frozen=True)
class Store:
    root: Path

    def entry(self, area: str, key: str, suffix: str) -> Path:
        """Where a result lives. Write it with `storing`, and ask `is_stored` before reading."""
        assert area in AREAS
        return self.root / area / key[:2] / f"{key}{suffix}"

    def scratch(self) -> TemporaryDirectory[str]:
        """A temporary folder on the store's disk, which has room for features."""
        self.root.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix="scratch-", dir=self.root, ignore_cleanup_errors=True)

    @property
    def digest_memo(self) -> Path:
        return self.root / "digests.json"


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


def _checksum(entry: Path) -> Path:
    return entry.with_name(f"{entry.name}.sha256")


def discard(entry: Path) -> None:
    for path in entry, _checksum(entry):
        path.unlink(missing_ok=True)
