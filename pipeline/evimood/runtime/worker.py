"""A process that runs tasks and keeps its models loaded. A crash or a hang costs one task.

It is a plain child process, so it needs no fork, does not run the user's script again, and can be
started inside a Dask worker.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

from evimood.errors import EvimoodError
from evimood.runtime.debugging import describe_bug, is_debugging
from evimood.runtime.store import is_stored

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
# glibc would hand each large tensor's memory back to the system, and then fault it in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
_REPORT_SECONDS = 0.5

Report = Callable[[float], None]


def _ignore(share_done: float) -> None:
    pass


@dataclass(frozen=True)
class Context:
    """What a task may use. It is the first argument of every task function."""

    threads: int = 1
    device: str = "cpu"
    weights: Path = Path()
    report: Report = _ignore

    def still_working(self) -> None:
        """For a long step that cannot say how far it is. Silence is taken for a hang."""
        self.report(0)


@dataclass(frozen=True)
class Task:
    function: str  # "module:name", so that only workers import the heavy libraries
    arguments: tuple[Any, ...]
    cost: float = 1.0  # rough seconds, for the order of work and the time left
    uses_gpu: bool = False  # if there is one
    gibibytes: float = 2.5  # the most memory that a worker needs for it
    entries: tuple[Path, ...] = ()  # what it stores; another run may get there first

    def call(self, context: Context) -> Any:
        """Runs it in this process."""
        if self.entries and all(map(is_stored, self.entries)):
            return None
        return resolve_name(self.function)(context, *self.arguments)


class TaskError(Exception):
    """A task failed. A crash or a full disk is transient; a bug in the code is not."""

    def __init__(self, cause: str, is_transient: bool = True) -> None:
        super().__init__(cause)
        self.is_transient = is_transient


class Worker:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, task: Task, patience_seconds: float, report: Report = _ignore) -> Any:
        """What the task returns. If `report` raises, the task is stopped."""
        if is_debugging():
            return task.call(replace(self.context, report=report))
        process = self._started()
        assert process.stdin is not None
        try:
            with suppress(OSError):  # a dead process is noticed below
                _send(process.stdin, (self.context, task))
            while (message := self._messages.get(timeout=patience_seconds))[0] == "progress":
                report(message[1])
        except Empty:
            message = "died", f"the worker made no progress in {patience_seconds:g} s"
        except BaseException:
            self.stop()
            raise
        match message:
            case "died", cause:
                self.stop()
                raise TaskError(cause)
            case "raised", error:
                raise error
        return message[1]

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin and process.stdin.close()

    def _started(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is None:
            return self._process
        limits = dict.fromkeys(_THREAD_LIMITS, str(self.context.threads))
        environment = _KEEP_FREED_MEMORY | os.environ | limits
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        code = f"from {__name__} import serve; serve({os.getpid()})"
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )
        self._messages: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        threading.Thread(target=_relay, args=(process.stdout, self._messages), daemon=True).start()
        return process


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _relay(pipe: IO[bytes], messages: SimpleQueue) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(("died", "the worker process crashed or ran out of memory"))


def serve(parent: int) -> None:
    """The worker's side."""
    gc.set_threshold(10_000)  # collecting often takes an eighth of the time that imports do
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # libraries print
    last_report = 0.0

    def report(share_done: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > _REPORT_SECONDS:
            last_report = time.monotonic()
            _send(answers, ("progress", min(1.0, float(share_done))))

    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):  # the parent has gone
        while True:
            context, task = pickle.load(sys.stdin.buffer)
            _send(answers, _attempt(task, replace(context, report=report)))
    os._exit(0)


def _exit_with_parent(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _attempt(task: Task, context: Context) -> tuple[str, Any]:
    try:
        return "returned", task.call(context)
    except EvimoodError as error:
        return "raised", error
    except (OSError, MemoryError) as error:
        return "raised", TaskError(f"{type(error).__name__}: {error}")
    except Exception as error:
        return "raised", TaskError(describe_bug(error), is_transient=False)
