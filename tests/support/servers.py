"""Real servers on loopback, for the length of a test."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return result


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running(folder, log, *words):
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, words)), cwd=folder, stdout=output, stderr=output)
    try:
        yield process
    finally:
        kill_tree(process)


def workers_under(process):
    workers = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            workers += [child] * ("evimood.runtime.worker" in " ".join(child.cmdline()))
    return workers


def have_ended(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))
