"""Debug mode, and what is said of a bug without it."""

import os
import sysconfig
import traceback
from pathlib import Path

DEBUG_VARIABLE = "EVIMOOD_DEBUG"
_PACKAGE = Path(__file__).parents[1]


def is_debugging() -> bool:
    """Whether tasks run in the calling process, and errors keep their tracebacks."""
    return os.environ.get(DEBUG_VARIABLE, "").lower() not in {"", "0", "false", "no"}


def describe_bug(error: BaseException) -> str:
    """Its type and place. Its message is left out, since a library's can quote a transcript."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((f for f in reversed(frames) if not _is_library(Path(f.filename))), frames[-1])
    file = Path(frame.filename)
    shown = file.relative_to(_PACKAGE.parent).as_posix() if _PACKAGE in file.parents else file.name
    return (
        f"a bug raised {type(error).__name__} in {shown}, line {frame.lineno} ({frame.name}). "
        f"Set {DEBUG_VARIABLE}=1 to see the traceback"
    )


def _is_library(file: Path) -> bool:
    """False for Evimood's code, and for a user's extractor or model."""
    installed = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    is_installed = not file.is_absolute() or any(map(file.is_relative_to, installed))
    return is_installed and _PACKAGE not in file.parents
