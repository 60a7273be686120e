"""Publishing a study's outputs among a user's own files.

A ledger lists each file that Evimood wrote, and nothing else is ever replaced or removed. For a
file that people edit, such as a bibliography, it also holds the digest of what was written.
"""

import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from evimood.errors import raise_problems
from evimood.runtime.digests import file_digest
from evimood.runtime.files import (
    make_folder,
    make_private,
    read_json,
    remove_empty_parents,
    write_json,
)
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.runtime.unlisted_outputs import is_export, is_total, recognised_outputs

Ledger = dict[Path, str | None]
_NEW = ".new"  # in the name of a version that is offered beside an edited export


@contextmanager
def publishing(study: Study, folder: Path, parts: Collection[str] = ("",)) -> Iterator[Path]:
    """Yields a draft of `folder`, which takes the place of what Evimood wrote in these parts."""
    draft = folder / ".evimood-draft"
    with _opened_ledger(study) as ledger:
        shutil.rmtree(draft, ignore_errors=True)
        make_folder(draft)
        try:
            yield draft
            old = [f for f in ledger if any(f.is_relative_to(folder / part) for part in parts)]
            _Replacement(study, ledger, old).apply(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def written_in(study: Study, folder: Path) -> set[str]:
    """The names in `folder` that Evimood wrote, or wrote something within."""
    with _opened_ledger(study) as ledger:
        return {file.relative_to(folder).parts[0] for file in ledger if folder in file.parents}


def written_files(study: Study, folder: Path) -> list[Path]:
    """Those below `folder` that Evimood wrote, and that are still there."""
    with _opened_ledger(study) as ledger:
        return [file for file in ledger if folder in file.parents and file.is_file()]


def start_ledger(study: Study) -> None:
    """Before the fingerprints change, since they name what a study with no ledger holds."""
    with _opened_ledger(study):
        pass


def remove_outputs(study: Study, folder: Path, parts: Collection[str]) -> None:
    if parts:
        with publishing(study, folder, parts):
            pass


def adopt(study: Study, names: Iterable[str]) -> None:
    """Lists files that Evimood wrote in another version of the study, and that DVC put here."""
    files = [study.folder / name for name in names]
    with _opened_ledger(study) as ledger:
        if unlisted := [file for file in files if file not in ledger]:
            _save(study, ledger | dict.fromkeys(unlisted))


def restore_exports(study: Study, folder: Path, originals: dict[Path, Path]) -> bool:
    """Makes these the exports in `folder`, each from its original, and keeps the user's edits.

    Returns whether there was anything to do.
    """
    with _opened_ledger(study) as ledger:
        exports = {file: digest for file, digest in ledger.items() if digest is not None}
    listed = {file: digest for file, digest in exports.items() if folder in file.parents}
    offered = {file: digest for file, digest in listed.items() if _NEW not in file.suffixes}
    wanted = {file: file_digest(original) for file, original in originals.items()}
    if offered == wanted and all(file.exists() for file in wanted):
        return False
    with publishing(study, folder, [str(file.relative_to(folder)) for file in listed]) as draft:
        for file, original in originals.items():
            make_folder((draft / file.relative_to(folder)).parent)
            shutil.copyfile(original, draft / file.relative_to(folder))
    return True


@contextmanager
def _opened_ledger(study: Study) -> Iterator[Ledger]:
    """It is locked, since DVC and Prefect may run at once."""
    make_folder(study.state)
    with FileLock(study.state / "publishing.lock"):
        try:
            listed = read_json(study.state / "written.json")
            ledger = {study.folder / name: digest for name, digest in listed.items()}
        except FileNotFoundError, ValueError:
            ledger = recognised_outputs(study)
            for path in {study.state, *ledger, *study.store.entry_folders()}:
                make_private(path)
            _save(study, ledger)
        yield ledger


def _save(study: Study, ledger: Ledger) -> None:
    names = {file.relative_to(study.folder).as_posix(): digest for file, digest in ledger.items()}
    write_json(study.state / "written.json", dict(sorted(names.items())))


class _Replacement:
    def __init__(self, study: Study, ledger: Ledger, old: list[Path]) -> None:
        self._study, self._ledger = study, ledger
        self._offered = {file: ledger.pop(file) for file in old}
        self._unedited = {
            file
            for file, digest in self._offered.items()
            if file.is_file() and (digest is None or digest == file_digest(file))
        }

    def apply(self, draft: Path, folder: Path) -> None:
        drafted = {folder / path.relative_to(draft): path for path in draft.rglob("*")}
        raise_problems(
            "Evimood did not write these, and would have to replace them. Move or rename them",
            [str(path) for path, new in drafted.items() if self._is_in_the_way(path, new)],
        )
        places = {new: self._place(path, new) for path, new in drafted.items() if new.is_file()}
        # Files at the top go first and come last, so a crash never leaves a whole-looking mixture.
        for file in sorted(self._unedited, key=lambda file: len(file.parts)):
            file.unlink()
        remove_empty_parents(self._unedited, folder)
        _save(self._study, self._ledger)
        for path in (path for path, new in drafted.items() if new.is_dir()):
            make_folder(path)
        for new in sorted(places, key=lambda new: -len(new.parts)):
            if place := places[new]:
                make_private(new)
                shutil.move(new, place)

    def _is_in_the_way(self, path: Path, new: Path) -> bool:
        if new.is_dir() or not path.is_file():
            return path.exists() and new.is_dir() != path.is_dir()
        is_ours = path in self._unedited or any(map(path.samefile, self._unedited))
        return not (is_ours or is_export(self._study, path) or is_total(self._study, path))

    def _place(self, path: Path, new: Path) -> Path | None:
        """Where a new file goes. None if the user has edited it, and has this version already."""
        digest = file_digest(new) if is_export(self._study, path) else None
        self._ledger[path] = digest
        if not digest or not path.exists() or path in self._unedited or digest == file_digest(path):
            return path
        beside = path.with_suffix(_NEW + path.suffix)
        if digest == self._offered.get(path) and not beside.exists():
            return None
        say(f"{path} has your edits, so it was kept. The new version is {beside.name}.")
        return self._place(beside, new)
