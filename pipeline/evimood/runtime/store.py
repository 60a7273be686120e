"""The store: costly results under a key made from everything that they depend on."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory


@dataclass(frozen=True)
class Store:
    root: Path

    def entry(self, area: str, key: str, suffix: str) -> Path:
        """Where a result lives. It is written atomically, so if it exists it is complete."""
        return self.root / area / key[:2] / f"{key}{suffix}"

    def scratch(self) -> TemporaryDirectory[str]:
        """A temporary folder on the store's disk, which has room for features."""
        self.root.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix="scratch-", dir=self.root, ignore_cleanup_errors=True)

    @property
    def digest_memo(self) -> Path:
        return self.root / "digests.json"
