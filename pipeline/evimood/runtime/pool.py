"""Running many tasks, on this machine's cores or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from queue import Empty, SimpleQueue

import psutil
from loky import cpu_count

from evimood.errors import EvimoodError
from evimood.runtime.debugging import is_debugging
from evimood.runtime.progress import progress_bar
from evimood.runtime.worker import Context, Task, TaskError, Worker
from evimood.settings.runtime import RuntimeSettings

# A task's position, and the share of it that is done or how it ended.
Event = tuple[int, float | BaseException | None]
_idle_workers: ContextVar[list[Worker] | None] = ContextVar("idle_workers", default=None)


@contextmanager
def reusing_workers() -> Iterator[None]:
    """Keeps workers between the batches of tasks in this block, which spares their imports."""
    if _idle_workers.get() is not None:
        yield
        return
    idle: list[Worker] = []
    token = _idle_workers.set(idle)
    try:
        yield
    finally:
        _idle_workers.reset(token)
        for worker in idle:
            worker.stop()


def run_tasks(
    title: str, tasks: Sequence[Task], runtime: RuntimeSettings, weights: Path
) -> Iterator[tuple[Task, TaskError | None]]:
    """Runs the tasks, longest first, and yields each as it ends. Results go to the store."""
    if not tasks:
        return
    run: Callable = _run_in_workers
    if is_debugging():
        run = _run_in_process
    elif runtime.scheduler:
        from evimood.runtime.cluster import run_on_cluster as run
    ordered = sorted(tasks, key=lambda task: -task.cost)
    shares = [0.0] * len(ordered)
    with (
        progress_bar(title, sum(task.cost for task in tasks)) as bar,
        closing(run(ordered, runtime, weights)) as events,
    ):
        for position, event in events:
            share = max(event, shares[position]) if isinstance(event, float) else 1.0
            bar.update(min((share - shares[position]) * ordered[position].cost, bar.total - bar.n))
            shares[position] = share
            if event is None or isinstance(event, TaskError):
                yield ordered[position], event
            elif isinstance(event, BaseException):
                raise event


def run_all(title: str, tasks: Sequence[Task], runtime: RuntimeSettings, weights: Path) -> None:
    """Like `run_tasks`, for work of which every part is needed."""
    for _, error in run_tasks(title, tasks, runtime, weights):
        if error:
            remedy = " Finished work is kept; run it again." if error.is_transient else ""
            raise EvimoodError(f"{title} stopped: {error}.{remedy}")


def _run_in_process(tasks: list[Task], runtime: RuntimeSettings, weights: Path) -> Iterator[Event]:
    """In the calling thread, so that breakpoints work and any exception reaches the caller."""
    for position, task in enumerate(tasks):
        task.call(Context(cpu_count(), runtime.device, weights))
        yield position, None


def _run_in_workers(tasks: list[Task], runtime: RuntimeSettings, weights: Path) -> Iterator[Event]:
    count = min(_worker_count(runtime, max(task.gibibytes for task in tasks)), len(tasks))
    context = Context(max(1, cpu_count() // count), runtime.device, weights)
    idle = _idle_workers.get()
    workers = _take_workers([] if idle is None else idle, context, count)
    on_gpu = _gpu_worker_limit(runtime, count) if any(task.uses_gpu for task in tasks) else count
    waiting, lock = dict(enumerate(tasks)), threading.Lock()
    events: SimpleQueue[Event] = SimpleQueue()

    def take(may_use_gpu: bool) -> int | None:
        with lock:
            for position, task in waiting.items():
                if may_use_gpu or not task.uses_gpu:
                    del waiting[position]
                    return position
        return None

    def keep_busy(worker: Worker, may_use_gpu: bool) -> None:
        while (position := take(may_use_gpu)) is not None:
            try:
                patience = runtime.patience_seconds
                worker.run(tasks[position], patience, lambda share: events.put((position, share)))
                events.put((position, None))
            except Exception as error:
                events.put((position, error))
        if idle is None:
            worker.stop()

    for number, worker in enumerate(workers):
        threading.Thread(target=keep_busy, args=(worker, number < on_gpu), daemon=True).start()
    try:
        ended = 0
        while ended < len(tasks):
            try:
                event = events.get(timeout=1)  # on Windows, Ctrl-C cannot break an endless wait
            except Empty:
                continue
            ended += not isinstance(event[1], float)
            yield event
        if idle is not None:
            idle[:], workers = workers, []
    finally:
        with lock:
            waiting.clear()
        for worker in workers:
            worker.stop()


def _take_workers(idle: list[Worker], context: Context, count: int) -> list[Worker]:
    """Idle ones where they fit. The rest are stopped, since they hold memory."""
    workers = [worker for worker in idle if worker.context == context][:count]
    while idle:
        if (worker := idle.pop()) not in workers:
            worker.stop()
    return workers + [Worker(context) for _ in range(count - len(workers))]


def _worker_count(runtime: RuntimeSettings, gibibytes_each: float) -> int:
    if runtime.workers != "auto":
        return runtime.workers
    return max(1, min(cpu_count(), int(psutil.virtual_memory().total / 2**30 / gibibytes_each)))


def _gpu_worker_limit(runtime: RuntimeSettings, count: int) -> int:
    if count <= runtime.gpu_workers or runtime.device == "cpu":
        return count
    import torch

    return runtime.gpu_workers if torch.accelerator.is_available() else count
