"""What the two training stages share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from evimood.evaluation.jobs import Job
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.pool import run_all
from evimood.runtime.progress import say
from evimood.runtime.store import is_stored
from evimood.runtime.usage import key_of, record_use


def run_phases(stage: str, phases: Iterable[tuple[str, Sequence[Job]]], study: Study) -> None:
    """Runs the jobs that the store lacks, one phase after another."""
    keys: set[str] = set()
    for title, jobs in phases:
        tasks = {job.entry: job.task for job in jobs}
        keys.update(map(key_of, tasks))
        record_use(study, stage, keys, is_whole=False)
        missing = [task for entry, task in tasks.items() if not is_stored(entry)]
        run_all(title, missing, study.params.runtime, study.weights)
        if tasks:
            print(f"{title}: {len(missing)} fits run, {len(tasks) - len(missing)} reused")
    record_use(study, stage, keys, is_whole=True)


def record_not_run(folder: Path, reason: str) -> None:
    say(f"Not run ({folder.name}): {reason}.")
    write_json(folder / "summary.json", {"not_run": reason})


def totals(summary: dict[str, Any], names: Sequence[str]) -> dict[str, dict[str, float]]:
    return {
        method: {name: round(own[name][0], 4) for name in names if own.get(name)}
        for method, own in summary["methods"].items()
    }
