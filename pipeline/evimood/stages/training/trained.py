"""What an experiment hands to its stage."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Totals = dict[str, dict[str, float]]  # by method and metric


@dataclass(frozen=True)
class Trained:
    write: Callable[[Path], None]  # its models, predictions and summary, into a new folder
    totals: Totals | None = None  # for `dvc metrics`; None if it was not run
    curve: str | None = None  # CSV, for `dvc plots`
