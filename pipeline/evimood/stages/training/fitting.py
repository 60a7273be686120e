"""What the two training stages share."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from evimood.estimators.records import Record
from evimood.evaluation.jobs import Job
from evimood.evaluation.results import Detection, NotRun
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.pool import run_all
from evimood.runtime.progress import say
from evimood.runtime.store import is_stored
from evimood.runtime.usage import key_of, record_use
from evimood.stages.training.trained import Totals
from evimood.statistics.bootstrap import Estimate


def run_phases(ledger: str, phases: Iterable[tuple[str, Sequence[Job]]], study: Study) -> None:
    """Runs the jobs that the store lacks, one phase after another."""
    keys: set[str] = set()
    for title, jobs in phases:
        tasks = {job.entry: job.task for job in jobs}
        keys.update(map(key_of, tasks))
        record_use(study, ledger, keys, is_whole=False)
        missing = [task for entry, task in tasks.items() if not is_stored(entry)]
        run_all(title, missing, study.params.runtime, study.weights)
        if tasks:
            print(f"{title}: {len(missing)} fits run, {len(tasks) - len(missing)} reused")
    record_use(study, ledger, keys, is_whole=True)


def write_results(path: Path, results: Record) -> None:
    write_json(path, results.model_dump(mode="json"))


def record_not_run(folder: Path, reason: str) -> None:
    say(f"Not run ({folder.name}): {reason}.")
    write_results(folder / "summary.json", NotRun(not_run=reason))


def totals(methods: Mapping[str, Detection], metrics: Sequence[str]) -> Totals:
    return {
        method: {
            name: round(figure.value if isinstance(figure, Estimate) else figure, 4)
            for name in metrics
            if (figure := getattr(results, name)) is not None
        }
        for method, results in methods.items()
    }
