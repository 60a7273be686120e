"""SHA-256 fingerprints of values, raw files and Evimood's own code."""

import hashlib
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from evimood.runtime.files import read_json, write_json
from evimood.runtime.progress import progress_bar

_PACKAGE = Path(__file__).parents[1]


def digest(value: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(*components: str) -> str:
    """Of the code and templates in these folders or files of the package."""
    roots = [_PACKAGE / component for component in components]
    files = [file for root in roots for file in (root.rglob("*") if root.is_dir() else [root])]
    return digest(
        {
            file.relative_to(_PACKAGE).as_posix(): file.read_text(encoding="utf-8")
            for file in files
            if file.suffix in {".py", ".html", ".css", ".toml"}
        }
    )


def content_digests(
    paths: Iterable[Path], memo_path: Path | None = None
) -> dict[Path, str | OSError]:
    """Each file's digest, or why it cannot be read. Only files that changed are read again."""
    memo = read_json(memo_path) if memo_path and memo_path.exists() else {}
    results: dict[Path, str | OSError] = {}
    changed: dict[Path, list[int]] = {}
    for path in set(paths):
        try:
            status = path.stat()
        except OSError as error:
            results[path] = error
            continue
        # The change time catches a copy that kept the modification time.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        known = memo.get(digest(str(path)))
        if known and known[:-1] == stamp:
            results[path] = known[-1]
        else:
            changed[path] = stamp
    if not changed:
        return results

    total = sum(stamp[0] for stamp in changed.values())
    with ThreadPoolExecutor(4) as threads, progress_bar("Reading files", total) as bar:
        for path, result in zip(changed, threads.map(_try_digest, changed), strict=True):
            results[path] = result
            if isinstance(result, str):
                memo[digest(str(path))] = [*changed[path], result]
            bar.update(changed[path][0])
    if memo_path:
        write_json(memo_path, memo)
    return results


def _try_digest(path: Path) -> str | OSError:
    try:
        return file_digest(path)
    except OSError as error:
        return error
