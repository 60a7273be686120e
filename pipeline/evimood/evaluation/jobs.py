"""Work whose result is one entry of the store."""

from dataclasses import dataclass
from pathlib import Path

from evimood.runtime.code import code_digest
from evimood.runtime.worker import Task

MODELLING_CODE = (
    "evaluation",
    "networks",
    "statistics",
    "extractors.appearance.backbones",
    "extractors.mbert",
)


@dataclass(frozen=True)
class Job:
    entry: Path
    task: Task


def task_code(function: str) -> str:
    """Part of a fit's key, so that editing what it runs trains it again."""
    return code_digest(function.partition(":")[0], MODELLING_CODE)
