"""MODMA's audio: a workbook of people, and a folder for each with 29 numbered recordings."""

from pathlib import Path
from typing import Any

from evimood.corpora import cells
from evimood.corpora.folders import files_under, matching
from evimood.corpora.manifest import Reading, Recording
from evimood.errors import DamagedInputError, EvimoodError
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.media.tables import parse_number, read_table
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import Scale

_TASKS = ["interview"] * 18 + ["passage"] + ["words"] * 6 + ["picture"] * 4


def read(root: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    files = files_under(root)
    workbook = next((file for file, _ in matching(files, r"subjects_information.*\.xlsx")), None)
    if workbook is None:
        raise EvimoodError(
            f"{root} has no subjects_information_audio_lanzhou_2015.xlsx. Put it in that folder."
        )
    people = _people(Source(workbook), scale)
    reading = Reading([])
    for file, name in matching(files, r"(0[1-9]|[12]\d)\.wav"):
        subject = file.parent.name.zfill(8)
        recording = Recording(
            subject=subject,
            visit=subject,
            recording=f"{subject}_{name[1]}",
            task=_TASKS[int(name[1]) - 1],
            audio=Source(file),
            participant_only=True,
            selection=Selection(turns="participant"),
            **people.get(subject, {}),
        )
        reading.recordings.append(recording)
    if unlisted := sorted({r.subject for r in reading.recordings} - people.keys()):
        reading.notes.append(f"Not in {workbook.name}: {', '.join(unlisted)}.")
    return reading


def _people(workbook: Source, scale: Scale | None) -> dict[str, dict[str, Any]]:
    table = read_table(workbook, lambda names: {"subject_id", "type"} <= names, "subject id, type")
    people: dict[str, dict[str, Any]] = {}
    with workbook.blamed():
        for row in (row for row in table.rows if row["subject id"]):
            subject = row["subject id"].zfill(8)
            if subject in people:
                raise DamagedInputError(f"row {row.number} lists {subject} again. Remove one row")
            people[subject] = {
                "label": cells.cell(row, "type", _diagnosis),
                "score": cells.cell(row, "PHQ-9", cells.score_on(scale)),
                "gender": cells.cell(row, "gender", cells.gender_by({})),
                "age": cells.cell(row, "age", parse_number),
            }
    return people


def _diagnosis(text: str) -> int:
    if text.upper() not in {"MDD", "HC"}:
        raise ValueError("is neither MDD nor HC. Correct it")
    return int(text.upper() == "MDD")
