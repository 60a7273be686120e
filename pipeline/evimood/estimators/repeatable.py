"""Running torch so that a fit repeats exactly, without disturbing a notebook's own use of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from evimood.runtime.devices import restoring_torch_settings, torch_device


@contextmanager
def repeatable(device: str, seed: int = 0) -> Iterator[torch.device]:
    """On one thread, so that the result does not depend on how many cores there are."""
    with restoring_torch_settings():
        chosen = torch_device(device, threads=1)
        gpus = [] if chosen.type == "cpu" else [chosen]
        with torch.random.fork_rng(gpus, device_type=chosen.type):
            seed_generators(chosen, seed)
            yield chosen


def seed_generators(device: torch.device, seed: int) -> None:
    """The CPU's and the device's. `torch.manual_seed` would reseed every other GPU too."""
    torch.default_generator.manual_seed(int(seed))
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(int(seed))
