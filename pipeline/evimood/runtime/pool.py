"""Worker processes that keep their models loaded, report progress, and may crash one by one."""

import signal
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import psutil
from loky import cpu_count
from loky.backend.process import LokyProcess

from evimood.errors import EvimoodError
from evimood.runtime.progress import progress_bar
from evimood.settings.runtime import Device, RuntimeSettings

_MOST_ON_ONE_GPU = 4


@dataclass(frozen=True)
class Context:
    """What a task may use. It is the first argument of every task function."""

    threads: int
    device: Device
    weights: Path
    report: Callable[[float], None] = lambda share_done: None


@dataclass(frozen=True)
class Task:
    function: str  # "module:name", so that only workers import the heavy libraries
    arguments: tuple[Any, ...]
    cost: float  # rough seconds, for the order of work and the time left
    uses_torch: bool = False
    gibibytes: float = 2.5  # the most memory that a worker needs for it


class TaskError(Exception):
    """A task failed for a reason that may pass, such as a crash or a full disk."""


def run_tasks(
    title: str, tasks: Sequence[Task], runtime: RuntimeSettings, weights: Path
) -> Iterator[tuple[Task, TaskError | None]]:
    """Runs the tasks, longest first, and yields each as it ends. Results go to the store."""
    if not tasks:
        return
    count = min(_worker_count(runtime, max(task.gibibytes for task in tasks)), len(tasks))
    context = Context(max(1, cpu_count() // count), runtime.device, weights)
    workers = [_Worker(context) for _ in range(count)]
    torch_workers = workers[: _torch_worker_limit(runtime.device, count)]
    waiting = sorted(tasks, key=lambda task: -task.cost)
    try:
        with progress_bar(title, sum(task.cost for task in tasks)) as bar:
            finished_cost = 0.0
            while waiting or any(worker.task for worker in workers):
                for worker in workers:
                    worker.take_from(waiting, may_use_torch=worker in torch_workers)
                busy = [worker for worker in workers if worker.task]
                ready = wait([worker.connection for worker in busy], timeout=1)
                for worker in busy:
                    if worker.connection in ready and (ended := worker.receive()):
                        finished_cost += ended[0].cost
                        yield ended
                done = finished_cost + sum(worker.cost_done for worker in workers)
                bar.update(min(done, bar.total) - bar.n)
    finally:
        for worker in workers:
            worker.stop()


def run_all(title: str, tasks: Sequence[Task], runtime: RuntimeSettings, weights: Path) -> None:
    """Like `run_tasks`, for work of which every part is needed."""
    for _, error in run_tasks(title, tasks, runtime, weights):
        if error:
            raise EvimoodError(f"{title} stopped: {error}. Finished work is kept; run it again.")


def _worker_count(runtime: RuntimeSettings, gibibytes_each: float) -> int:
    if runtime.workers != "auto":
        return runtime.workers
    return max(1, min(cpu_count(), int(psutil.virtual_memory().total / 2**30 / gibibytes_each)))


def _torch_worker_limit(device: Device, count: int) -> int:
    if count <= _MOST_ON_ONE_GPU or device == "cpu":
        return count
    import torch

    return _MOST_ON_ONE_GPU if torch.accelerator.is_available() else count


class _Worker:
    connection: Connection

    def __init__(self, context: Context) -> None:
        self._context = context
        self._process: LokyProcess | None = None
        self.task: Task | None = None
        self.cost_done = 0.0

    def take_from(self, waiting: list[Task], may_use_torch: bool) -> None:
        if self.task:
            return
        for position, task in enumerate(waiting):
            if may_use_torch or not task.uses_torch:
                if self._process is None or not self._process.is_alive():
                    self._start()
                self.task = waiting.pop(position)
                self.connection.send(task)
                return

    def receive(self) -> tuple[Task, TaskError | None] | None:
        """The task and its error if it has ended; nothing if it only made progress."""
        assert self.task is not None
        try:
            message = self.connection.recv()
        except (EOFError, OSError):
            self.stop()
            message = TaskError("the worker process crashed or ran out of memory")
        if isinstance(message, float):
            self.cost_done = message * self.task.cost
            return None
        if isinstance(message, EvimoodError):
            raise message
        task, self.task, self.cost_done = self.task, None, 0.0
        return task, message

    def stop(self) -> None:
        if self._process is None:
            return
        self.connection.close()
        if self.task:
            self._process.terminate()
        self._process.join()
        self._process = None

    def _start(self) -> None:
        self.connection, other_end = Pipe()
        limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
        # Unlike multiprocessing's, this process does not run the user's script a second time.
        self._process = LokyProcess(
            target=_serve,
            args=(other_end, self._context.threads, self._context.device, self._context.weights),
            env=dict.fromkeys(limits, str(self._context.threads)),
            daemon=True,
        )
        self._process.start()
        other_end.close()


def _serve(connection: Connection, threads: int, device: Device, weights: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    last_report = 0.0

    def report(share_done: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > 0.5:
            last_report = time.monotonic()
            connection.send(min(1.0, float(share_done)))

    context = Context(threads, device, weights, report)
    with suppress(EOFError, ConnectionError):  # the parent has finished or died
        while True:
            connection.send(_attempt(connection.recv(), context))


def _attempt(task: Task, context: Context) -> Exception | None:
    try:
        resolve_name(task.function)(context, *task.arguments)
    except EvimoodError as error:
        return error
    except ConnectionError:
        raise
    except Exception as error:
        if not isinstance(error, OSError | MemoryError):
            traceback.print_exc()
        return TaskError(f"{type(error).__name__}: {error}")
    return None
