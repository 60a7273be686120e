"""The `runtime` section: where and how work runs. None of it enters a cache key."""

from typing import Literal

from evimood.settings.base import Count, Positive, Section

Device = Literal["auto", "cpu", "cuda", "mps"]


class RuntimeSettings(Section):
    workers: Count | Literal["auto"] = "auto"
    device: Device = "auto"
    gpu_workers: Count = 4
    scheduler: str | None = None
    patience_seconds: Positive = 600
    store: str = ".evimood/store"
    weights: str | None = None
