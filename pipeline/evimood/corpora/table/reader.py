"""Reading a table with a row for each recording."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from evimood.corpora import cells
from evimood.corpora.manifest import Reading, Recording
from evimood.corpora.table.patterns import join_files
from evimood.corpora.table.visits import Numbered, complete
from evimood.errors import DamagedInputError, EvimoodError, raise_problems, suggest
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.media.tables import (
    Row,
    Table,
    column_key,
    is_missing,
    parse_id,
    parse_number,
    read_table,
)
from evimood.settings.corpora import (
    COLUMNS,
    FILE_COLUMNS,
    WHOLE_PICTURE,
    CorpusSettings,
    ItemSettings,
    parse_area,
)
from evimood.settings.scales import Scale

_IDS = ("subject", "visit", "recording", "task", "speaker")


def read(path: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    if path.is_dir():
        raise EvimoodError(f"{path} is a folder. Give the CSV, TSV or xlsx file of recordings.")
    subject = settings.columns.get("subject", "subject")
    table = read_table(
        Source(path, encoding=settings.encoding or "utf-8"),
        lambda names: column_key(subject) in names,
        f"one named {subject}, or say which is with `columns: {{subject: NAME}}`",
        settings.sheet,
    )
    _require_columns(path, table, settings, scale)
    notes = _unread_column_notes(table, settings)
    rows = join_files([_renamed(row, settings) for row in table.rows], settings, path.parent, notes)
    recordings, problems = [], []
    for row in rows:
        try:
            recordings.append(Numbered(row.number, _recording(row, path.parent, settings, scale)))
        except DamagedInputError as error:
            problems.append(f"{error}.")
    raise_problems(f"Cannot use {path}", problems)
    return Reading(complete(recordings, path, notes), notes)


def _require_columns(
    path: Path, table: Table, settings: CorpusSettings, scale: Scale | None
) -> None:
    problems = [
        f"it has no column '{name}'. {suggest(name, filter(None, table.columns))}"
        for name in _columns_named_in(settings)
        if not table.has(name)
    ]
    present = {name for name in COLUMNS if table.has(name)} | {*settings.columns, *settings.files}
    if not present & {"audio", "video", "openface", "transcript", "text"}:
        problems.append(
            "it needs a column named audio, video, openface, transcript or text. Add one, or use "
            "`columns` or `files` in params.yaml."
        )
    score = settings.columns.get("score", "score")
    if scale is None and (settings.items or any(not is_missing(row[score]) for row in table.rows)):
        problems.append("it has scores but no scale. Name one, as in `--scale phq9` or `0-100`.")
    raise_problems(f"Cannot use {path}", problems)


def _unread_column_notes(table: Table, settings: CorpusSettings) -> list[str]:
    used = [*COLUMNS, *_columns_named_in(settings)]
    unread = [name for name in table.columns if name and name not in map(column_key, used)]
    if not unread:
        return []
    shown = ", ".join(unread[:12]) + (", ..." if len(unread) > 12 else "")
    return [f"Columns not read: {shown}. `columns` in params.yaml gives one a known name."]


def _renamed(row: Row, settings: CorpusSettings) -> Row:
    named = row.cells | {new: row[old] for new, old in settings.columns.items()}
    return replace(row, cells=named | {name: parse_id(named.get(name, "")) for name in _IDS})


def _recording(row: Row, folder: Path, settings: CorpusSettings, scale: Scale | None) -> Recording:
    """Ids that the table does not give are left empty, for `complete`."""
    if not row["subject"]:
        raise DamagedInputError(f"row {row.number} has no subject. Give one, or remove the row")
    encoding = settings.transcript_encoding or settings.encoding or "utf-8"
    files = {column: _source(row[column], folder) for column in FILE_COLUMNS}
    for column in "transcript", "turns":
        if source := files[column]:
            files[column] = replace(source, encoding=encoding)
    score = cells.score_on(scale)
    return Recording(
        subject=row["subject"],
        visit=row["visit"],
        recording=row["recording"],
        task=row["task"] or None,
        audio=files["audio"],
        video=files["video"],
        openface=tuple(filter(None, [files["openface"]])),
        transcript=files["transcript"],
        turns=files["turns"],
        text=None if row["text"] in {"", "NA", "N/A", "#N/A", "NaN", "NULL"} else row["text"],
        score=cells.cell(_totalled(row, settings.items), "score", score),
        label=cells.cell(row, "label", cells.flag),
        split=cells.cell(row, "split", cells.split),
        gender=cells.cell(row, "gender", cells.gender_by(settings.gender_codes)),
        age=cells.cell(row, "age", parse_number),
        synthetic=bool(cells.cell(row, "synthetic", cells.flag)),
        face_area=cells.cell(row, "face_region", parse_area)
        if row["face_region"]
        else WHOLE_PICTURE,
        participant_only=settings.participant_only,
        selection=Selection(
            speakers=(*settings.speaker, *filter(None, [row["speaker"]])),
            interviewers=settings.interviewer,
            channel=cells.cell(row, "channel", cells.channel) or settings.channel,
            track=cells.cell(row, "track", cells.track) or settings.track,
        ),
    )


def _source(text: str, folder: Path) -> Source | None:
    if is_missing(text):
        return None
    written = re.sub(r'^"(.*)"$', r"\1", text).replace("\\", "/")  # as Windows copies a path
    # Cells are read with accents composed, and macOS often writes them apart in a file's name.
    apart = unicodedata.normalize("NFD", written)
    is_apart = apart != written and not (folder / written).exists() and (folder / apart).exists()
    return Source(folder / (apart if is_apart else written))


def _totalled(row: Row, items: ItemSettings | None) -> Row:
    """The row with its score summed from the items. Missing ones count as the others' mean."""
    if items is None:
        return row
    parse = cells.score_on(Scale("An item", items.lowest, items.highest, None))
    values = [cells.cell(row, column, parse) for column in items.columns]
    answered = [value for value in values if value is not None]
    is_usable = answered and len(values) - len(answered) <= items.most_missing
    total = f"{sum(answered) * len(values) / len(answered):.6f}" if is_usable else ""
    return replace(row, cells=row.cells | {"score": total})


def _columns_named_in(settings: CorpusSettings) -> list[str]:
    return [*settings.columns.values(), *(settings.items.columns if settings.items else ())]
