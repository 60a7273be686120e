"""Joining media to rows by a file-name pattern, such as `audio/{subject}_{visit}_{task}.wav`."""

import glob
import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from evimood.errors import EvimoodError
from evimood.media.tables import Row
from evimood.settings.corpora import CorpusSettings

_FIELDS = ("subject", "visit", "task", "recording")
_WILDCARD = re.compile(r"(\{\w+\}|\*)")

Values = tuple[tuple[str, str], ...]


def join_files(
    rows: list[Row], settings: CorpusSettings, folder: Path, notes: list[str]
) -> list[Row]:
    """The rows with their file columns filled in.

    A field that the table has must match. Any other is read from the file's name, so one row
    can become several recordings.
    """
    given = [field for field in _FIELDS if any(row[field] for row in rows)]
    found: dict[int, dict[Values, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for column, pattern in settings.files.items():
        pattern = pattern.replace("\\", "/")
        keys = [field for field in _fields_of(column, pattern) if field in given]
        files, strays = _files_by_key(pattern, keys, rows, folder)
        unmatched = []
        for position, row in enumerate(rows):
            matches = files.get(tuple(row[key] for key in keys), [])
            for file, read_from_name in matches:
                if found[position][read_from_name].setdefault(column, file) != file:
                    raise EvimoodError(
                        f"files.{column}: both {file} and {found[position][read_from_name][column]}"
                        f" match row {row.number}. Put {{task}} in the pattern where they differ."
                    )
            if not matches:
                unmatched.append(f"row {row.number} ({row['subject']})")
        known = {tuple(row[key] for key in keys) for row in rows}
        strays += [file for key in files.keys() - known for file, _ in files[key]]
        if unmatched:
            notes.append(f"No {column} file like {pattern} for {', '.join(unmatched)}.")
        if strays:
            notes.append(f"Files like {pattern} with no row: {', '.join(sorted(strays))}.")
    return [
        replace(row, cells=row.cells | dict(read_from_name) | columns)
        for position, row in enumerate(rows)
        for read_from_name, columns in (found[position] or {(): {}}).items()
    ]


def _fields_of(column: str, pattern: str) -> list[str]:
    fields = list(dict.fromkeys(re.findall(r"\{(\w+)\}", pattern)))
    if not set(fields) <= set(_FIELDS) or not {"subject", "recording"} & set(fields):
        raise EvimoodError(
            f"files.{column}: '{pattern}' must hold {{subject}} or {{recording}}, and may hold "
            "{visit}, {task} and *. Mend it in params.yaml."
        )
    return fields


def _files_by_key(
    pattern: str, keys: list[str], rows: list[Row], folder: Path
) -> tuple[dict[tuple[str, ...], list[tuple[str, Values]]], list[str]]:
    """The files under their values of `keys`, and those that fit no value in the table."""
    parts = _WILDCARD.split(pattern)
    wide = "".join("*" if _WILDCARD.fullmatch(part) else glob.escape(part) for part in parts)
    exact = _expression(parts, {key: {row[key] for row in rows} for key in keys})
    files, strays = defaultdict(list), []
    for name in sorted(glob.glob(re.sub(r"\*+", "*", wide), root_dir=folder)):  # noqa: PTH207
        file = unicodedata.normalize("NFC", name).replace("\\", "/")
        if match := exact.fullmatch(file):
            others = tuple(
                sorted(item for item in match.groupdict().items() if item[0] not in keys)
            )
            files[tuple(match[key] for key in keys)].append((file, others))
        else:
            strays.append(file)
    return files, strays


def _expression(parts: list[str], values: dict[str, set[str]]) -> re.Pattern[str]:
    """Listing the table's own values keeps ids that hold the separator unambiguous."""
    pieces, seen = [], set()
    for part in parts:
        field = part.strip("{}")
        if not _WILDCARD.fullmatch(part):
            pieces.append(re.escape(part))
        elif part == "*":
            pieces.append("[^/]*?")
        elif field in seen:
            pieces.append(f"(?P={field})")
        else:
            seen.add(field)
            known = sorted(values.get(field, ()), key=len, reverse=True)
            choice = "|".join(map(_whole_value, known)) or "[^/]+"
            pieces.append(f"(?P<{field}>{choice})")
    return re.compile("".join(pieces))


def _whole_value(value: str) -> str:
    """Subject 1 must not claim the files of subject 10 through a neighbouring `*`."""
    before = r"(?<!\d)" if value[:1].isdecimal() else ""
    after = r"(?!\d)" if value[-1:].isdecimal() else ""
    return before + re.escape(value) + after
