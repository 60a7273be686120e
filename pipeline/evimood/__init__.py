"""Evimood: from recorded interviews to features, depression models and reports.

A research tool, not a diagnosis.
"""

import os
from importlib import import_module
from typing import Any

# Set before any library loads, and inherited by every worker.
os.environ.update(DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")

__version__ = "0.1.0"

# Loaded on first use, so that the command line starts quickly.
_PUBLIC = {
    "EvimoodError": "evimood.errors",
    "init": "evimood.study.creating",
    "add": "evimood.study.adding",
    "check": "evimood.study.checking",
    "extract": "evimood.extraction.standalone",
    "predict": "evimood.inference.predicting",
    "evaluate": "evimood.inference.evaluating",
    "learn": "evimood.inference.learning",
    "clean": "evimood.study.cleaning",
    "serve": "evimood.flows.serving",
    "preview": "evimood.extractors.face.preview",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'evimood' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
