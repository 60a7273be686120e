"""A step is the least that is redone: one corpus's features, one experiment, or the report."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from filelock import FileLock

from evimood.runtime.digests import file_md5
from evimood.runtime.files import make_folder, write_text
from evimood.runtime.layout import Study
from evimood.runtime.outputs import adopt, publishing
from evimood.runtime.progress import say
from evimood.runtime.receipts import Inputs, Receipt, output_digests, read_receipt
from evimood.runtime.unlisted_outputs import is_export
from evimood.runtime.usage import recorded_keys

_RECEIPT = "receipt.json"


def receipts_folder(study: Study) -> Path:
    return study.state / "receipts"


def receipt_of(study: Study, stage: str, part: str) -> Receipt | None:
    return read_receipt(receipts_folder(study) / stage / part / _RECEIPT)


def adopt_outputs(study: Study, receipt: Receipt) -> None:
    """Tells the ledger of the files that DVC has restored."""
    present = output_digests(study, (study.folder / name for name in receipt.files))
    adopt(study, (name for name, md5 in present.items() if md5 == receipt.files[name]))


@dataclass(frozen=True)
class Step:
    study: Study
    stage: str
    part: str  # the corpus or experiment; empty for what belongs to the stage as a whole
    fingerprint: Inputs  # what is known before any stage runs
    folder: Path  # where it publishes
    outputs: Sequence[str]  # the names in that folder which it replaces
    upstream: Callable[[], dict[str, str]] = dict  # digests of the earlier outputs that it reads

    @property
    def name(self) -> str:
        return f"{self.stage}@{self.part}" if self.part else self.stage

    @property
    def record(self) -> Path:
        """The folder of its receipt, which DVC versions."""
        return receipts_folder(self.study) / self.stage / self.part

    @property
    def receipt_path(self) -> Path:
        return self.record / _RECEIPT

    @property
    def unedited_exports(self) -> Path:
        """Its exports as they were written. No part has a dot in its name."""
        return self.record / "exports.d"

    @property
    def outdated_marker(self) -> Path:
        """While this file exists, DVC sees a changed output and runs the stage."""
        return self.record / "outdated.txt"

    @cached_property
    def inputs(self) -> Inputs:
        digests = self.fingerprint.digests | self.upstream()
        return Inputs(settings=self.fingerprint.settings, digests=digests)

    def receipt(self) -> Receipt | None:
        return read_receipt(self.receipt_path)

    def reasons(self) -> list[str]:
        """Why it has to run. There are none if it is up to date."""
        if (receipt := self.receipt()) is None:
            return ["there is no record of an earlier run"]
        return self.inputs.changes_since(receipt.inputs) or self.faults(receipt)

    def faults(self, receipt: Receipt) -> list[str]:
        """The reasons to run that lie in its outputs."""
        present = output_digests(self.study, (self.study.folder / name for name in receipt.files))
        for name, md5 in receipt.files.items():
            if present.get(name) != md5:
                return [f"{name} {'is not as it was written' if name in present else 'is missing'}"]
        return [receipt.unfinished] if receipt.unfinished else []

    def announce(self) -> None:
        if reasons := self.reasons():
            say(f"{self.name} runs because {'; '.join(reasons)}.")
        else:
            say(f"{self.name} runs on request. Nothing that it uses has changed.")

    @contextmanager
    def publishing(
        self, totals: Mapping | None = None, curve: str | None = None, unfinished: str | None = None
    ) -> Iterator[Path]:
        """Yields a draft of `folder`, publishes it, and writes the receipt."""
        study, inputs = self.study, self.inputs
        make_folder(study.state)
        with FileLock(study.state / "receipts.lock"):  # DVC and Prefect may publish at once
            if earlier := self.receipt():
                adopt_outputs(study, earlier)
            with publishing(study, self.folder, self.outputs) as draft:
                yield draft
                drafted = (file for file in sorted(draft.rglob("*")) if file.is_file())
                files = {self.folder / file.relative_to(draft): file for file in drafted}
                exports = self._keep_unedited_exports(files)
            receipt = Receipt(
                inputs=inputs,
                files=output_digests(study, (file for file in files if not is_export(study, file))),
                exports=exports,
                store_keys=sorted(recorded_keys(study, self.name)),
                unfinished=unfinished,
                totals=None if totals is None else dict(totals),
                curve=curve,
            )
            write_text(self.receipt_path, receipt.as_text())
            self.outdated_marker.unlink(missing_ok=True)

    def _keep_unedited_exports(self, drafts: dict[Path, Path]) -> dict[str, str]:
        """Copies those among the drafts, which are keyed by where they go. Returns their MD5s."""
        shutil.rmtree(self.unedited_exports, ignore_errors=True)
        digests = {}
        for place in filter(partial(is_export, self.study), drafts):
            name = place.relative_to(self.study.folder).as_posix()
            make_folder((self.unedited_exports / name).parent)
            shutil.copyfile(drafts[place], self.unedited_exports / name)
            digests[name] = file_md5(drafts[place])
        return digests


def due_steps(steps: Sequence[Step]) -> list[Step]:
    """Those that are out of date. If none is, the stage was forced to run, so all of them."""
    return [step for step in steps if step.reasons()] or list(steps)


def run_due(experiments: Sequence[Step], gathering: Step, train: Callable[[Step], None]) -> None:
    """Trains the experiments that are out of date. `gathering` is their stage's last step."""
    due = due_steps([*experiments, gathering])
    for step in experiments:
        if step in due:
            step.announce()
            train(step)
        else:
            say(f"{step.name} is up to date.")
