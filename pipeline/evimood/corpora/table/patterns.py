"""Joining media to rows by a file-name pattern, such as `audio/{subject}_{visit}_{task}.wav`."""

import glob
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from evimood.errors import EvimoodError, suggest
from evimood.media.tables import Row
from evimood.settings.corpora import CorpusSettings

_FIELDS = ("subject", "visit", "task", "recording")
_WILDCARD = re.compile(r"(\{\w+\}|\*)")

Values = tuple[tuple[str, str], ...]
Key = tuple[str, ...]


class NamePattern:
    """Reads the fields from a file's name, in a time that does not grow with the table.

    A field in `known` takes one of the table's values, which keeps ids that hold the separator
    unambiguous. From the left, each field takes the longest text that fits, and `*` the shortest.
    """

    def __init__(self, pattern: str, known: Mapping[str, Iterable[str]]) -> None:
        parts = _WILDCARD.split(pattern)
        self._literals, self._wildcards = parts[::2], [part.strip("{}") for part in parts[1::2]]
        self._known = {field: set(values) for field, values in known.items()}
        self._lengths = {
            field: sorted(set(map(len, values)), reverse=True)
            for field, values in self._known.items()
        }

    @property
    def glob(self) -> str:
        return re.sub(r"\*+", "*", "*".join(map(glob.escape, self._literals)))

    def match(self, name: str) -> dict[str, str] | None:
        return self._match_from(0, name, 0, {})

    def _match_from(
        self, step: int, name: str, start: int, fields: dict[str, str]
    ) -> dict[str, str] | None:
        if not name.startswith(self._literals[step], start):
            return None
        start += len(self._literals[step])
        if step == len(self._wildcards):
            return fields if start == len(name) else None
        wildcard = self._wildcards[step]
        for end in self._ends(wildcard, name, start, fields):
            taken = fields if wildcard == "*" else fields | {wildcard: name[start:end]}
            if (matched := self._match_from(step + 1, name, end, taken)) is not None:
                return matched
        return None

    def _ends(self, wildcard: str, name: str, start: int, fields: dict[str, str]) -> Iterator[int]:
        """Where the wildcard's text may end, the preferred place first."""
        if wildcard in fields:
            if name.startswith(fields[wildcard], start):
                yield start + len(fields[wildcard])
        elif wildcard in self._known:
            for end in (start + length for length in self._lengths[wildcard]):
                is_known = end <= len(name) and name[start:end] in self._known[wildcard]
                if is_known and not _cuts_a_number(name, start, end):
                    yield end
        else:
            last = (name + "/").index("/", start)
            yield from range(start, last + 1) if wildcard == "*" else range(last, start, -1)


def join_files(
    rows: list[Row], settings: CorpusSettings, folder: Path, notes: list[str]
) -> list[Row]:
    """The rows with their file columns filled in.

    A field that the table has must match. Any other is read from the file's name, so one row
    can become several recordings.
    """
    given = [field for field in _FIELDS if any(row[field] for row in rows)]
    as_in_files = _with_visit_names(rows, settings.visit_names, notes)
    joined: list[dict[Values, dict[str, str]]] = [defaultdict(dict) for _ in rows]
    for column, pattern in settings.files.items():
        pattern = pattern.replace("\\", "/")
        keys = [field for field in _fields_of(column, pattern) if field in given]
        if not {"subject", "recording"} & set(keys) and len({r["subject"] for r in rows}) > 1:
            raise EvimoodError(
                f"files.{column}: '{pattern}' would give each file to every subject. Put "
                "{subject} in it, or give the table a recording column."
            )
        row_keys = [tuple(row[key] for key in keys) for row in as_in_files]
        files, strays = _files_by_key(pattern, keys, set(row_keys), folder)
        unmatched = []
        for row, row_key, recordings in zip(rows, row_keys, joined, strict=True):
            for file, read_from_name in files.get(row_key, []):
                if (other := recordings[read_from_name].setdefault(column, file)) != file:
                    raise EvimoodError(
                        f"files.{column}: both {file} and {other} match row {row.number}. "
                        "Put {task} in the pattern where they differ."
                    )
            if row_key not in files:
                unmatched.append(f"row {row.number} ({row['subject']})")
        if unmatched:
            notes.append(f"No {column} file like {pattern} for {', '.join(unmatched)}.")
        if strays:
            notes.append(f"Files like {pattern} with no row: {', '.join(sorted(strays))}.")
    return [
        replace(row, cells=row.cells | dict(read_from_name) | columns)
        for row, recordings in zip(rows, joined, strict=True)
        for read_from_name, columns in (recordings or {(): {}}).items()
    ]


def _with_visit_names(rows: list[Row], names: Mapping[str, str], notes: list[str]) -> list[Row]:
    """The rows with each visit called as it is in the files' names."""
    if not names:
        return rows
    visits = dict.fromkeys(row["visit"] for row in rows if row["visit"])
    for visit in names:
        if visit not in visits:
            notes.append(f"visit_names: no row has the visit '{visit}'. {suggest(visit, visits)}")
    renamed = []
    first_rows: dict[Key, Row] = {}
    for row in rows:
        name = names.get(row["visit"], row["visit"])
        first = first_rows.setdefault((row["subject"], name), row)
        if first["visit"] != row["visit"]:
            raise EvimoodError(
                f"visit_names: rows {first.number} and {row.number} are two visits of "
                f"{row['subject']}, but both would take the files of '{name}'. Give each its "
                "own name."
            )
        renamed.append(replace(row, cells=row.cells | {"visit": name}))
    return renamed


def _fields_of(column: str, pattern: str) -> list[str]:
    fields = list(dict.fromkeys(re.findall(r"\{(\w+)\}", pattern)))
    if not set(fields) <= set(_FIELDS) or not {"subject", "recording"} & set(fields):
        raise EvimoodError(
            f"files.{column}: '{pattern}' must hold {{subject}} or {{recording}}, and may hold "
            "{visit}, {task} and *. Correct it in params.yaml."
        )
    return fields


def _files_by_key(
    pattern: str, keys: list[str], row_keys: set[Key], folder: Path
) -> tuple[dict[Key, list[tuple[str, Values]]], list[str]]:
    """The files under their values of `keys`, and those that fit no row."""
    matcher = NamePattern(pattern, {key: {r[n] for r in row_keys} for n, key in enumerate(keys)})
    files, strays = defaultdict(list), []
    for name in sorted(glob.glob(matcher.glob, root_dir=folder)):  # noqa: PTH207
        file = unicodedata.normalize("NFC", name).replace("\\", "/")
        fields = matcher.match(file)
        if fields is not None and (row_key := tuple(fields.pop(key) for key in keys)) in row_keys:
            files[row_key].append((file, tuple(sorted(fields.items()))))
        else:
            strays.append(file)
    return files, strays


def _cuts_a_number(name: str, start: int, end: int) -> bool:
    """Subject 1 must not claim the files of subject 10 through a neighbouring `*`."""
    return start < end and any(
        0 < edge < len(name) and name[edge - 1 : edge + 1].isdecimal() for edge in (start, end)
    )
