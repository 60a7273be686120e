"""The `runtime` section: where and how work runs. None of it enters a cache key."""

from typing import Literal

from evimood.settings.base import Count, Section

Device = Literal["auto", "cpu", "cuda", "mps"]


class RuntimeSettings(Section):
    workers: Count | Literal["auto"] = "auto"
    device: Device = "auto"
    store: str = ".evimood/store"
    weights: str | None = None
