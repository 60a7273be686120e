"""Transcripts with a row for each turn."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.tables import Row, Table, column_key, parse_id, read_table
from evimood.media.transcripts.labels import Known, with_speakers
from evimood.media.transcripts.names import can_be_name, stated_speaker
from evimood.media.transcripts.times import from_milliseconds, in_seconds, is_time, seconds
from evimood.media.turns import Turn

_TEXT = ("text", "value", "transcript", "utterance", "content")
_START = ("start", "start_time", "begin", "begin_time", "onset", "start_ms")
_END = ("end", "end_time", "stop_time", "stop", "offset", "end_ms")
_SPEAKER = ("speaker", "speaker_id", "speaker_name", "speaker_label", "role", "name", "tier")
_MAX_COLUMNS, _HEADER_WITHIN_LINES = 30, 10


def read_rows(source: Source, known: Known) -> list[Turn]:
    expected = "text, and optionally start, end and speaker"
    table = read_table(source, _is_header, expected, max_bytes=limits.TRANSCRIPT_BYTES)
    return with_speakers(_turns(table), known)


def has_header(lines: list[str]) -> bool:
    """Whether a text file is a table under another suffix."""
    for line in lines[:_HEADER_WITHIN_LINES]:
        columns = {column_key(cell.strip('" ')) for cell in re.split(r"[\t,;|]", line[:500])}
        if columns & {*_TEXT} and columns & {*_START, *_SPEAKER}:
            return True
    return False


def turns_of_grid(grid: list[list[str]]) -> list[Turn] | None:
    """The turns in lines split at tabs, if they have a header or two columns of times."""
    rows = [[re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in cells] for cells in grid]
    rows = [cells for cells in rows if cells[0] != "\\"]  # Audacity's lines of frequencies
    wide = [cells for cells in rows if len(cells) > 1]
    if 2 * len(wide) <= len(rows):
        return None
    columns = [column_key(cell) for cell in wide[0]]
    if _is_header(set(columns)):
        rows = rows[rows.index(wide[0]) + 1 :]
    elif columns := _columns_by_content(wide):
        rows = wide
    else:
        return None
    named = (dict(zip(columns, cells, strict=False)) for cells in rows)
    return _turns(Table(columns, [Row(number, cells) for number, cells in enumerate(named, 1)]))


def _is_header(columns: set[str]) -> bool:
    return len(columns & {*_TEXT, *_START, *_SPEAKER}) >= min(2, len(columns)) > 0


def _columns_by_content(rows: list[list[str]]) -> list[str]:
    """ELAN and Audacity write no header: two columns are times, and the longest is the words."""
    width = max(map(len, rows))
    if width > _MAX_COLUMNS:
        return []
    filled = [[cell for cell in column if cell] for column in zip_longest(*rows)]
    times = [n for n, cells in enumerate(filled) if cells and all(map(is_time, cells))]
    # ELAN can give each time in several formats. Take those that are written like the first.
    alike = [n for n in times if (":" in filled[n][0]) == (":" in filled[times[0]][0])]
    others = [n for n in range(width) if filled[n] and n not in times]
    if len(alike) < 2 or not others or len(set(filled[alike[1]])) < len(rows) / 2:
        return []
    text = max(others, key=lambda n: (len(set(filled[n])), sum(map(len, filled[n]))))
    names = [n for n in others if n != text and all(can_be_name(c, True) for c in filled[n])]
    chosen = {alike[0]: "start", alike[1]: "end", text: "text"}
    if names:  # ELAN's participant follows its tier
        chosen[max(reversed(names), key=lambda n: len(set(filled[n])) > 1)] = "speaker"
    return [chosen.get(n, "") for n in range(width)]


def _turns(table: Table) -> list[Turn]:
    text, start, end, speaker = (
        next((name for name in names if table.has(name)), None)
        for names in (_TEXT, _START, _END, _SPEAKER)
    )
    others = set(table.columns) - {text, start, end, speaker, "", "confidence", "duration"}
    if text is None and (others or not (start and end and speaker)):
        raise DamagedInputError("it has no column named text. Rename the column of words")
    for problem in _unrecognised_columns(table, others, speaker, start):
        raise DamagedInputError(problem)
    times = [row[name] for row in table.rows for name in (start, end) if name]
    grouping = _grouping_marks(times)
    turns = [
        Turn(
            row[text] if text else "",
            _time_in(row, start, grouping),
            _time_in(row, end, grouping),
            stated_speaker(parse_id(row[speaker])) if speaker else None,
        )
        for row in table.rows
    ]
    if start == "start_ms":
        return from_milliseconds(turns)
    return in_seconds(turns) if all(time.isdecimal() for time in times if time) else turns


def _unrecognised_columns(
    table: Table, others: set[str], speaker: str | None, start: str | None
) -> Iterator[str]:
    """A column of speakers or times under another name must not be ignored."""
    for column in sorted(others):
        values = {row[column] for row in table.rows} - {""}
        has_few_values = 1 < len(values) <= min(6, len(table.rows) / 2)
        has_names = has_few_values and all(
            not is_time(value) and can_be_name(value) for value in values
        )
        if speaker is None and (has_names or re.search(r"speak|spk|talker|who|person", column)):
            yield f"if column '{column}' gives the speaker, name it speaker. If not, remove it"
        if start is None and re.search(r"start|begin", column):
            yield f"if column '{column}' gives seconds, name it start"


def _grouping_marks(times: list[str]) -> str:
    """A pattern for the thousands separator. 1,212 has one only if another time is like 2.5."""
    decimal = {m[1] for time in times if (m := re.search(r"([.,])(\d{1,2}|\d{4,})$", time))}
    other = {".": ",", ",": "."}[decimal.pop()] if len(decimal) == 1 else ""
    return rf"(?<=\d)[\s{other}](?=\d{{3}}(?!\d))"


def _time_in(row: Row, column: str | None, grouping: str) -> float | None:
    try:
        return seconds(re.sub(grouping, "", row[column])) if column else None
    except ValueError:
        raise DamagedInputError(
            f"row {row.number}: {column} is not a time. Give seconds, or hh:mm:ss.mmm"
        ) from None
