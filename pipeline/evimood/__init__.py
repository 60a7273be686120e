"""Evimood: from recorded interviews to features, depression models and reports.

A research tool, not a diagnosis.
"""

import os

import lazy_loader

# Set before any library loads, and inherited by every worker.
os.environ.update(DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, for editors and type checkers too. Each is loaded on
# first use, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
