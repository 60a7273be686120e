"""`evimood.run`: what `dvc repro` does, with Evimood's stages in the calling process.

dvc.yaml is the one description of the pipeline. DVC says what is out of date, and is told of each
stage that has run, so `dvc status` stays true.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from evimood.errors import EvimoodError
from evimood.runtime.layout import Study
from evimood.runtime.pool import reusing_workers
from evimood.stages import run_stage
from evimood.stages.scan import require_corpora
from evimood.stages.versions import opened_repository

StageRunner = Callable[[Study, str, Sequence[str]], object]
_STAGE_COMMAND = re.compile(r"evimood stage ([\w -]+)")


@dataclass(frozen=True)
class Stage:
    """One stage of a study's dvc.yaml."""

    folder: Path
    name: str  # as in `dvc repro extract@clinic`
    upstream: tuple[str, ...]
    arguments: tuple[str, ...]  # of `evimood stage`; none if its command is the user's own

    def reproduce(self, runner: StageRunner = run_stage) -> bool:
        """Runs it if it is out of date, and returns whether it was."""
        with opened_repository(self.folder) as repository:
            if not self.arguments:
                return bool(repository.reproduce(self.name, single_item=True))
            with repository.lock:
                if not repository.stage.get_target(self.name).changed():
                    return False
        runner(Study.open(self.folder), self.arguments[0], self.arguments[1:])
        with opened_repository(self.folder) as repository, repository.scm_context(quiet=True):
            repository.commit(self.name, force=True)
        return True


def run(study: str | Path = ".") -> list[str]:
    """Runs the stages that are out of date, and returns their names. `scan` always runs."""
    names = []
    for _, alike in groupby(stages_of(study), key=lambda stage: stage.arguments[:1]):
        with reusing_workers():  # so that the corpora share their workers' loaded models
            names += [stage.name for stage in alike if stage.reproduce()]
    return names


def stages_of(study: str | Path) -> list[Stage]:
    """In the order in which `dvc repro` runs them."""
    opened = Study.open(Path(study).resolve())  # as DVC's own commands see it
    require_corpora(opened)  # DVC cannot read dvc.yaml if they are blank
    folder = opened.folder
    if not (folder / "dvc.yaml").exists():
        raise EvimoodError(f"There is no {folder / 'dvc.yaml'}. `evimood refresh` writes one.")
    with opened_repository(folder) as repository:
        from dvc.repo.reproduce import get_active_graph, plan_repro

        graph = get_active_graph(repository.index.graph)
        return [
            Stage(
                folder,
                stage.addressing,
                tuple(earlier.addressing for earlier in graph.successors(stage)),
                () if stage.frozen else _arguments(stage.cmd),
            )
            for stage in plan_repro(graph, repository.stage.collect("dvc.yaml"))
        ]


def _arguments(command: str | list[str] | None) -> tuple[str, ...]:
    match = isinstance(command, str) and _STAGE_COMMAND.fullmatch(command)
    return tuple(match[1].split()) if match else ()
