"""A temporary folder that goes even if this process is killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from loky.backend import resource_tracker


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="evimood-") as folder:
        resource_tracker.register(folder, "folder")  # a small process that outlives this one
        try:
            yield Path(folder)
        finally:
            resource_tracker.unregister(folder, "folder")
