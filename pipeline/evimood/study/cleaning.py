"""`evimood clean`: frees the store's files that no study uses, and earlier versions of outputs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from evimood.corpora.reading import read_corpora
from evimood.errors import EvimoodError
from evimood.extractors.registry import built_in_classes
from evimood.runtime.digests import read_memo
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.outputs import remove_outputs, written_files, written_in
from evimood.runtime.usage import is_in_use, key_of, studies_of, used_keys
from evimood.stages.inputs import all_steps
from evimood.stages.versions import cached_versions

_DVC_CACHE = "earlier versions in DVC's cache"


@dataclass(frozen=True)
class Cleaned:
    files: Counter[str]  # by area of the store
    sizes: Counter[str]  # in bytes
    is_freed: bool
    notes: list[str]

    def __str__(self) -> str:
        lines = [
            f"  {area}: {n} files, {self.sizes[area] / 1e6:,.1f} MB"
            for area, n in self.files.items()
        ]
        total = f"{self.files.total()} unused files, {self.sizes.total() / 1e6:,.1f} MB"
        return "\n".join(
            [f"{'Freed' if self.is_freed else 'Would free'} {total}.", *lines, *self.notes]
        )


def clean(study: str | Path = ".", dry_run: bool = False) -> Cleaned:
    """Keeps what the last run of this study uses, and of each other study that shares its store."""
    opened = Study.open(Path(study).resolve())  # as the stages see it
    store, keys = opened.store, used_keys(opened.folder)
    if not keys:
        raise EvimoodError(
            "This study has not run, so it is not known what it uses. Run `dvc repro` first."
        )
    if is_in_use(store):
        raise EvimoodError(f"A run is using {store.root}. Wait for it to end, then clean.")
    try:
        others = studies_of(store) - {opened.folder}
        keys = keys.union(*map(used_keys, others))
    except PermissionError as error:
        raise EvimoodError(
            f"Nothing was deleted, because {error.filename} cannot be read. It tells what another "
            "study uses of this store. Ask that study's owner for access."
        ) from None
    notes = [f"What {folder} uses was kept." for folder in sorted(others)] + _staleness(opened)

    if (versions := cached_versions(opened)) is None:
        notes.append(
            "DVC's cache lies outside the study, and other projects may use it, so the earlier "
            "models and reports there were kept. `dvc gc` removes them."
        )

    scratch = store.scratch_folders()
    entries = [
        (area, file) for area, file in store.files(built_in_classes()) if key_of(file) not in keys
    ]
    unused = entries + [
        ("unfinished", file) for folder in scratch for file in folder.rglob("*") if file.is_file()
    ]
    unused += [("listening", file) for file in written_files(opened, opened.listening)]
    unused += [(_DVC_CACHE, file) for file in versions or ()]
    files, sizes = Counter(area for area, _ in unused), Counter[str]()
    for area, file in unused:
        sizes[area] += file.stat().st_size
    if not dry_run:
        store.remove([file for _, file in entries])
        remove_outputs(opened, opened.listening, written_in(opened, opened.listening))
        for file in versions or ():
            file.chmod(0o600)  # Windows deletes no read-only file
            file.unlink()
        memo = read_memo(store.digest_memo)
        write_json(store.digest_memo, {key: memo[key] for key in memo if key in keys})
    return Cleaned(files, sizes, not dry_run, notes)


def _staleness(study: Study) -> list[str]:
    """A withdrawn subject's files count as used until the stages have run without them."""
    try:
        steps = all_steps(study, read_corpora(study).values())
    except EvimoodError:
        return ["The corpora cannot be read now, so all that the last run used was kept."]
    if any(step.reasons() for step in steps):
        return [
            "The outputs are out of date. To free what has left the study, run `dvc repro`, "
            "then clean again."
        ]
    return []
