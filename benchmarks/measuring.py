"""The wall time, CPU time and peak memory of a command and all its processes."""

import os
import subprocess
import time
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    wall: float
    cpu: float
    gibibytes: float  # of all its processes together
    largest: float  # of any one
    said: str

    def __str__(self):
        return f"{self.wall:7.1f} s wall {self.cpu:7.1f} s CPU {self.gibibytes:5.1f} GiB"


def measure(*command, cwd=None, env=None):
    before, started, together, largest = os.times(), time.perf_counter(), 0, 0
    with TemporaryFile("w+") as output:
        words = list(map(str, command))
        process = psutil.Popen(words, cwd=cwd, env=env, stdout=output, stderr=output)
        while True:
            with suppress(psutil.Error):
                sizes = [member.memory_info().rss for member in (process, *process.children(True))]
                together, largest = max(together, sum(sizes)), max(largest, *sizes)
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
                break
        wall, after = time.perf_counter() - started, os.times()
        output.seek(0)
        said = output.read()
    if process.returncode:
        raise subprocess.SubprocessError(said)
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return Cost(wall, cpu, together / 2**30, largest / 2**30, said)
