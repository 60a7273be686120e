"""What the two training stages share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from evimood.experiments.visits import NotRunError
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.pool import Task, run_all
from evimood.runtime.progress import say


class Fit(Protocol):
    @property
    def entry(self) -> Path: ...

    @property
    def task(self) -> Task: ...


def run_fits(title: str, fits: Sequence[Fit], study: Study) -> None:
    """Runs those that the store lacks."""
    missing = {fit.entry: fit.task for fit in fits if not fit.entry.exists()}
    run_all(title, list(missing.values()), study.params.runtime, study.weights)
    print(f"{title}: {len(missing)} networks trained, {len(fits) - len(missing)} reused")


def record_not_run(folder: Path, error: NotRunError) -> None:
    say(f"Not run ({folder.name}): {error}.")
    write_json(folder / "summary.json", {"not_run": str(error)})


def totals(summary: dict[str, Any], names: Sequence[str]) -> dict[str, dict[str, float]]:
    methods = summary["methods"].items()
    return {method: {name: round(own[name], 4) for name in names} for method, own in methods}
