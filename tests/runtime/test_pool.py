import os
from pathlib import Path

import psutil
import pytest

from evimood.errors import EvimoodError
from evimood.runtime.pool import reusing_workers, run_all, run_tasks
from evimood.runtime.worker import Task
from evimood.settings.runtime import RuntimeSettings
from support.servers import free_port

TASKS = """
import os, time
from evimood.errors import EvimoodError

def note(context, path):
    context.report(0.5)
    path.write_text(str(os.getpid()))

def crash(context):
    os._exit(9)

def hang(context):
    time.sleep(600)

def quote(context):
    raise ValueError("the words of a " + "transcript")

def fill_disk(context):
    raise OSError(28, "No space left on device")

def refuse(context):
    raise EvimoodError("correct the setting")
"""


@pytest.fixture(autouse=True)
def task_module(tmp_path, monkeypatch):
    (tmp_path / "some_tasks.py").write_text(TASKS)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_crash_or_a_full_disk_costs_one_task(tmp_path):
    notes = [Task("some_tasks:note", (tmp_path / f"{n}.txt",), cost=n) for n in range(1, 7)]
    tasks = [*notes, Task("some_tasks:crash", (), 3.5), Task("some_tasks:fill_disk", (), 2.5)]
    ended = list(run_tasks("Test", tasks, RuntimeSettings(workers=2), Path()))
    errors = {task.function: str(error) for task, error in ended if error}
    assert len(ended) == 8
    assert "crashed" in errors.pop("some_tasks:crash")
    assert "No space left" in errors.pop("some_tasks:fill_disk")
    assert not errors
    workers = [path.read_text() for path in tmp_path.glob("*.txt")]
    assert len(workers) == 6
    assert 2 <= len(set(workers)) <= 3


@pytest.mark.parametrize(("name", "message"), [("refuse", "correct"), ("crash", "run it again")])
def test_needed_work_stops_with_its_cause(name, message):
    with pytest.raises(EvimoodError, match=message):
        run_all("Test", [Task(f"some_tasks:{name}", (), 1)], RuntimeSettings(), Path())


def test_a_hang_costs_one_task_and_an_exception_quotes_nothing(tmp_path, capfd):
    tasks = [Task(f"some_tasks:{name}", ()) for name in ("hang", "quote")]
    tasks.append(Task("some_tasks:note", (tmp_path / "done.txt",), cost=0.1))
    ended = run_tasks("Test", tasks, RuntimeSettings(workers=1, patience_seconds=5), Path())
    errors = [str(error) for _, error in ended]
    assert errors[::2] == ["the worker made no progress in 5 s", "None"]
    assert "words of a transcript" not in errors[1] + capfd.readouterr().err


def test_workers_are_reused_within_a_block_and_stopped_after_it(tmp_path):
    def worker_id():
        task = Task("some_tasks:note", (tmp_path / "pid",))
        run_all("Test", [task], RuntimeSettings(), Path())
        return int((tmp_path / "pid").read_text())

    with reusing_workers():
        first, second = worker_id(), worker_id()
    assert first == second
    assert not psutil.pid_exists(first)


def test_a_bug_is_called_a_bug_and_its_place_is_named():
    place = r"a bug raised ValueError in some_tasks.py, line \d+ \(quote\)"
    with pytest.raises(EvimoodError, match=f"{place}. Set EVIMOOD_DEBUG=1") as raised:
        run_all("Test", [Task("some_tasks:quote", ())], RuntimeSettings(), Path())
    assert "again" not in str(raised.value)


def test_debug_mode_runs_tasks_in_this_process_and_keeps_the_traceback(tmp_path, monkeypatch):
    monkeypatch.setenv("EVIMOOD_DEBUG", "1")
    runtime = RuntimeSettings(scheduler=f"tcp://127.0.0.1:{free_port()}")
    run_all("Test", [Task("some_tasks:note", (tmp_path / "pid",))], runtime, Path())
    assert (tmp_path / "pid").read_text() == str(os.getpid())
    with pytest.raises(ValueError, match="words of a transcript") as raised:
        run_all("Test", [Task("some_tasks:quote", ())], runtime, Path())
    assert raised.traceback[-1].name == "quote"


def test_a_dask_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("evimood.runtime.cluster._CONNECT_SECONDS", 0.2)
    runtime = RuntimeSettings(scheduler=f"tcp://127.0.0.1:{free_port()}")
    with pytest.raises(EvimoodError, match="no Dask scheduler answers"):
        run_all("Test", [Task("some_tasks:refuse", ())], runtime, Path())
