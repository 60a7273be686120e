"""Caching around a fit: a job is a call that runs in a worker, and whose result is stored."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evimood.estimators.model_files import Parts, Tensors, read_part, serialised
from evimood.estimators.monitoring import Monitor, monitored
from evimood.runtime.code import code_digest
from evimood.runtime.digests import digest
from evimood.runtime.store import Store, discard, is_stored, storing
from evimood.runtime.worker import Context, Task

MODELLING_CODE = (
    *("evaluation", "estimators", "datasets", "networks", "statistics"),
    *("extractors.appearance.backbones", "extractors.encoders", "extractors.text"),
)

Function = Callable[..., Parts]  # it is given the worker's context first


@dataclass(frozen=True)
class Job:
    entry: Path
    task: Task

    @classmethod
    def of(
        cls,
        function: Function,
        *arguments: Any,
        store: Store,
        area: str,
        inputs: object,
        **needs: Any,
    ) -> Job:
        """`inputs` stand for the arguments in the key, and `needs` are those of a `Task`.

        The key also covers the code that the function's module imports.
        """
        key = digest([inputs, function.__name__, modelling_digest(function.__module__)])
        entry = store.entry(area, key, ".safetensors")
        return cls(entry, Task(f"{__name__}:run", (function, arguments, entry), **needs))

    def read(self, part: str) -> Tensors:
        return read_part(self.entry, part)


def modelling_digest(module: str) -> str:
    return code_digest(module, MODELLING_CODE)


def run(context: Context, function: Function, arguments: tuple[Any, ...], entry: Path) -> None:
    unfinished = entry.with_suffix(".unfinished")
    with monitored(_WorkerMonitor(context, unfinished)):
        parts = function(context, *arguments)
    with storing(entry) as draft:
        draft.write_bytes(serialised(parts))
    discard(unfinished)


class _WorkerMonitor(Monitor):
    def __init__(self, context: Context, unfinished: Path) -> None:
        self._context, self._unfinished = context, unfinished

    def report(self, share_done: float = 0.0) -> None:
        self._context.report(share_done)

    def saved_state(self) -> bytes | None:
        return self._unfinished.read_bytes() if is_stored(self._unfinished) else None

    def save_state(self, state: bytes) -> None:
        with storing(self._unfinished) as draft:
            draft.write_bytes(state)
