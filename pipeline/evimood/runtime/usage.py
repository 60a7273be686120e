"""Which store entries each study uses, and whether a run is using the store right now."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from evimood.runtime.digests import digest
from evimood.runtime.files import exists, make_folder, write_text
from evimood.runtime.layout import Study
from evimood.runtime.store import Store

_HEX = "[0-9a-f]"


def key_of(entry: Path) -> str:
    """An entry shares it with its checksum and with what is derived from it."""
    return entry.name.partition(".")[0]


def record_use(study: Study, step: str, keys: Iterable[str], is_whole: bool) -> None:
    """Work is recorded before it starts, so that `evimood clean` spares an unfinished run."""
    kept = set() if is_whole else recorded_keys(study, step)
    write_text(_ledgers(study.folder) / f"{step}.txt", "\n".join(sorted(kept.union(keys))))
    write_text(_ledgers(study.folder) / "store", str(study.store.root.resolve()))
    write_text(study.store.root / "studies" / digest(str(study.folder)), str(study.folder))


def recorded_keys(study: Study, step: str) -> set[str]:
    ledger = _ledgers(study.folder) / f"{step}.txt"
    return _keys(ledger) if exists(ledger) else set()


def forget_other_steps(study: Study, stage: str, steps: Collection[str]) -> None:
    """Releases what the stage used for corpora or experiments that have left the study."""
    for ledger in _ledgers(study.folder).glob(f"{stage}*.txt"):
        if ledger.stem not in steps:
            ledger.unlink(missing_ok=True)


def used_keys(folder: Path) -> set[str]:
    ledgers = _ledgers(folder).iterdir() if exists(_ledgers(folder)) else ()  # glob hides errors
    return {key for ledger in ledgers if ledger.suffix == ".txt" for key in _keys(ledger)}


def studies_of(store: Store) -> set[Path]:
    """Those that use this very store. A copy of a store still names the original's studies."""
    listed = store.root.glob(f"studies/{_HEX * 64}")
    named = (Path(note.read_text(encoding="utf-8")) for note in listed)
    notes = {folder: _ledgers(folder) / "store" for folder in named}
    root = str(store.root.resolve()).encode()
    return {path for path, note in notes.items() if exists(note) and note.read_bytes() == root}


@contextmanager
def using(store: Store) -> Iterator[None]:
    """The system frees the lock if the process is killed."""
    make_folder(store.running)
    path = store.running / f"{uuid4().hex}.lock"
    try:
        with FileLock(path):
            yield
    finally:
        with suppress(OSError):
            path.unlink()


def is_in_use(store: Store) -> bool:
    for path in store.running.glob(f"{_HEX * 32}.lock"):
        try:
            FileLock(path).acquire(blocking=False).lock.release()
        except Timeout:
            return True
        path.unlink(missing_ok=True)
    return False


def _keys(ledger: Path) -> set[str]:
    return set(ledger.read_text(encoding="utf-8").split())


def _ledgers(folder: Path) -> Path:
    return folder / ".evimood" / "used"
