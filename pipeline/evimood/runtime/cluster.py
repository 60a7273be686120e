"""Running tasks on a Dask cluster whose workers share the corpus, the store and the weights.

Each thread of a Dask worker keeps one Evimood worker, so models load once, and a decoder that
crashes or hangs takes down nothing of Dask's.
"""

import threading
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from distributed import Client, KilledWorker, as_completed, get_worker

from evimood.errors import EvimoodError
from evimood.runtime.code import code_digest
from evimood.runtime.progress import say
from evimood.runtime.worker import Context, Task, TaskError, Worker
from evimood.settings.runtime import RuntimeSettings

_CONNECT_SECONDS = 10
_thread_state = threading.local()


def run_on_cluster(
    tasks: list[Task], runtime: RuntimeSettings, weights: Path
) -> Iterator[tuple[int, BaseException | None]]:
    """Yields each task's position as it ends, with its error. The first task starts first."""
    try:
        client = Client(runtime.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EvimoodError(
            f"runtime.scheduler: no Dask scheduler answers at {runtime.scheduler} ({error}). "
            "Start it, or leave the setting blank to work on this machine."
        ) from None
    with client:
        if not client.nthreads():
            say(f"Waiting for a worker to join {runtime.scheduler}")
            client.wait_for_workers(1)
        run, on_gpu = uuid4().hex, _gpu_demand(client, runtime)
        futures = {
            client.submit(
                _run_on_worker,
                *(task, runtime, weights, _code(task)),
                key=f"evimood-{run}-{position}",
                priority=-position,
                resources=on_gpu if task.uses_gpu else None,
            ): position
            for position, task in enumerate(tasks)
        }
        for future in as_completed(futures, loop=client.loop):
            if future.cancelled():
                raise EvimoodError(
                    f"The Dask scheduler at {runtime.scheduler} dropped the work. "
                    "Finished work is kept; run it again."
                )
            ending = future.exception() or future.result()
            if isinstance(ending, KilledWorker):
                ending = TaskError("every Dask worker that took it died")
            yield futures[future], ending


def _gpu_demand(client: Client, runtime: RuntimeSettings) -> dict[str, int] | None:
    """Workers started with `--resources GPU=N` take the GPU's work, N tasks at a time."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    is_offered = any("GPU" in worker["resources"] for worker in workers)
    return {"GPU": 1} if runtime.device != "cpu" and is_offered else None


def _code(task: Task) -> str:
    return code_digest(task.function.partition(":")[0], within=("",))


def _run_on_worker(
    task: Task, runtime: RuntimeSettings, weights: Path, code: str
) -> Exception | None:
    """Errors are returned, since Dask would log the task's arguments, which hold transcripts."""
    host = get_worker()
    key = host.get_current_task()

    def stop_if_cancelled(share_done: float) -> None:
        if key not in host.state.tasks or host.state.tasks[key].state == "cancelled":
            raise TaskError("it was cancelled")

    if code != _code(task):
        return EvimoodError(
            f"The Dask worker at {host.address} runs another version of Evimood. "
            "Start the workers again from this environment."
        )
    # Workers that claim no GPU leave it alone, or all of a machine's would crowd onto it.
    device = runtime.device if "GPU" in host.state.total_resources else "cpu"
    try:
        worker = _worker_of_thread(Context(1, device, weights))
        worker.run(task, runtime.patience_seconds, stop_if_cancelled)
    except (EvimoodError, TaskError) as error:
        return error
    return None


def _worker_of_thread(context: Context) -> Worker:
    worker = getattr(_thread_state, "worker", None)
    if worker is None or worker.context != context:
        if worker:
            worker.stop()
        _thread_state.worker = Worker(context)
    return _thread_state.worker
