"""Running torch so that a fit repeats exactly, without disturbing a notebook's own use of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from evimood.runtime.devices import torch_device


@contextmanager
def repeatable(device: str, seed: int = 0) -> Iterator[torch.device]:
    """On one thread, so that the result does not depend on how many cores there are."""
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield torch_device(device, threads=1)
    finally:
        torch.set_num_threads(threads)
