"""A receipt says what one step of the pipeline used and wrote.

DVC versions the receipts with the outputs, so after a checkout they describe the restored files.
"""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, JsonValue, ValidationError

from evimood.runtime.digests import content_digests
from evimood.runtime.layout import Study

_OPENING = b'{\n "evimood_receipt"'
_MOST_CHANGES_LISTED = 5


def _inside_the_study(name: str) -> str:
    """A receipt can come from a remote, and Evimood may replace the files that it names."""
    if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
        raise ValueError(f"{name} is outside the study")
    return PurePosixPath(name).as_posix()


Md5ByFile = dict[Annotated[str, AfterValidator(_inside_the_study)], str]


class Inputs(BaseModel):
    """All that decides a step's outputs."""

    settings: dict[str, JsonValue] = {}  # by dotted key
    digests: dict[str, str] = {}  # by a phrase such as "the files of clinic"

    def changes_since(self, earlier: Inputs) -> list[str]:
        changes = [
            _setting_change(key, earlier.settings.get(key), self.settings.get(key))
            for key in self.settings | earlier.settings
            if self.settings.get(key) != earlier.settings.get(key)
        ]
        if len(changes) > _MOST_CHANGES_LISTED:
            unlisted = len(changes) - _MOST_CHANGES_LISTED + 1
            changes[-unlisted:] = [f"{unlisted} more settings changed"]
        return changes + [
            f"{name} changed"
            for name in self.digests | earlier.digests
            if self.digests.get(name) != earlier.digests.get(name)
        ]


class Receipt(BaseModel):
    evimood_receipt: Literal[1] = 1  # first, so that one can be recognised in DVC's cache
    inputs: Inputs
    files: Md5ByFile = {}  # the outputs that each run replaces
    exports: Md5ByFile = {}  # those that people may edit, as they were written
    store_keys: list[str] = []  # of the entries that it used
    unfinished: str | None = None  # why it should run again, whatever its inputs
    totals: JsonValue = None  # for `dvc metrics`
    curve: str | None = None  # for `dvc plots`

    def as_text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def read_receipt(path: Path) -> Receipt | None:
    """None if the file is missing, damaged or something else."""
    try:
        with path.open("rb") as file:
            is_receipt = file.read(len(_OPENING)) == _OPENING
        return Receipt.model_validate_json(path.read_bytes()) if is_receipt else None
    except OSError, ValidationError:
        return None


def output_digests(study: Study, files: Iterable[Path]) -> dict[str, str]:
    """The MD5, as DVC knows it, of each that exists. By its name in the study."""
    digests = content_digests(files, study.state / "output-digests.json", as_md5=True)
    return {
        file.relative_to(study.folder).as_posix(): md5
        for file, md5 in sorted(digests.items())
        if isinstance(md5, str)
    }


def _setting_change(key: str, old: JsonValue, new: JsonValue) -> str:
    if key.startswith("corpora."):  # a path or a speaker can name a person
        return f"{key} changed"
    old, new = ("unset" if value is None else value for value in (old, new))
    return f"{key} changed from {old} to {new}"
