"""Fingerprints of values and files."""

import hashlib
import json
import stat
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from evimood.runtime.files import read_json, write_json
from evimood.runtime.progress import progress_bar


def digest(value: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_md5(path: Path) -> str:
    """The digest by which DVC knows a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def content_digests(
    paths: Iterable[Path], memo_path: Path | None = None, as_md5: bool = False
) -> dict[Path, str | OSError]:
    """Each file's digest, or why it cannot be read. Only files that changed are read again."""
    memo = read_memo(memo_path) if memo_path else {}
    results: dict[Path, str | OSError] = {}
    changed: dict[Path, list[int]] = {}
    for path in set(paths):
        try:
            status = path.stat()
        except OSError as error:
            results[path] = error
            continue
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            results[path] = OSError(0, "it is a pipe or a device", str(path))  # reading would hang
            continue
        # The change time catches a copy that kept the modification time, and the inode another
        # file that has come to this path because a folder was renamed or a link retargeted.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        known = memo.get(digest(str(path)))
        if known and known[:-1] == stamp:
            results[path] = known[-1]
        else:
            changed[path] = stamp
    if not changed:
        return results

    total = sum(stamp[0] for stamp in changed.values())
    with ThreadPoolExecutor(4) as threads, progress_bar("Reading files", total) as bar:
        attempts = threads.map(lambda path: _try_digest(path, as_md5), changed)
        for path, result in zip(changed, attempts, strict=True):
            results[path] = result
            if isinstance(result, str):
                memo[digest(str(path))] = [*changed[path], result]
            bar.update(changed[path][0])
    if memo_path:
        write_json(memo_path, memo)
    return results


def read_memo(path: Path) -> dict[str, list]:
    """By the digest of a path: its size, times and inode, and its content's digest."""
    try:
        return read_json(path)
    except FileNotFoundError, ValueError:  # a damaged memo costs only a second reading
        return {}


def _try_digest(path: Path, as_md5: bool) -> str | OSError:
    try:
        return file_md5(path) if as_md5 else file_digest(path)
    except OSError as error:
        return error
