"""Choosing the device that torch runs on. Import this in workers only: it loads torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from evimood.errors import EvimoodError


def torch_device(choice: str, threads: int) -> torch.device:
    """Sets torch up for repeatable fp32 arithmetic, and returns the device to use."""
    torch.set_num_threads(threads)
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    name = next(name for name in available if available[name]) if choice == "auto" else choice
    if not available[name]:
        raise EvimoodError(f"runtime.device is '{name}', but torch finds none here. Use 'auto'.")
    if name == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
        torch.backends.cudnn.allow_tf32 = False  # recipes promise fp32
    return torch.device(name)


@contextmanager
def restoring_torch_settings() -> Iterator[None]:
    """Undoes what `torch_device` sets, for code that runs in a user's own process."""
    threads, determinism = torch.get_num_threads(), torch.get_deterministic_debug_mode()
    cudnn: Any = torch.backends.cudnn
    # Reading `allow_tf32` raises an error once a user has set either of these.
    precisions = cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_deterministic_debug_mode(determinism)
        if (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) != precisions:
            cudnn.allow_tf32 = "tf32" in precisions
            cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = precisions
