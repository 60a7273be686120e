"""CMDC: a workbook of people, and a folder for each with twelve answers."""

from pathlib import Path
from typing import Any

from evimood.corpora import cells
from evimood.corpora.folders import by_name, files_under, matching
from evimood.corpora.manifest import Reading, Recording
from evimood.errors import DamagedInputError, EvimoodError
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.media.tables import Row, parse_number, read_table
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import SCALES, Scale

_WORKBOOK = "SubjectInfo.xlsx"
_QUESTIONS = [f"Q{number}" for number in range(1, 13)]


def read(root: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    files = files_under(root)
    workbook = by_name(files).get(_WORKBOOK)
    if workbook is None:
        raise EvimoodError(f"{root} has no {_WORKBOOK}. Put it beside the people's folders.")
    people = _people(Source(workbook), settings.scale or "phq9")
    sources = {
        (file.parent.name, file.name): Source(file)
        for file, _ in matching(files, r"Q\d+\.(wav|txt|csv)")
        if file.parent.name.startswith(("HC", "MDD"))
    }
    reading = Reading([])
    for subject in sorted({subject for subject, _ in sources}):
        if subject not in people:
            reading.notes.append(f"{subject} is not in {_WORKBOOK}; its folder gives the class.")
        person = people.get(subject, {})
        for question in _QUESTIONS:
            recording = Recording(
                subject=subject,
                visit=subject,
                recording=f"{subject}_{question}",
                task=question,
                audio=sources.get((subject, f"{question}.wav")),
                transcript=sources.get((subject, f"{question}.txt")),
                openface=tuple(filter(None, [sources.get((subject, f"{question}.csv"))])),
                label=int(subject.startswith("MDD")),
                participant_only=True,
                selection=Selection(turns="participant"),
                **person,
            )
            reading.recordings.append(recording)
    return reading


def _people(workbook: Source, scale: str) -> dict[str, dict[str, Any]]:
    table = read_table(workbook, lambda names: {"id", "phqtotal"} <= names, "ID and PHQtotal")
    ids = [row["ID"] for row in table.rows]
    repeats_id = ids.count("MDD20") == 2 and "MDD21" not in ids
    people: dict[str, dict[str, Any]] = {}
    with workbook.blamed():
        for row in table.rows:
            is_affected = repeats_id and row["ID"] == "MDD20"
            subject = "MDD21" if is_affected and "MDD20" in people else row["ID"]
            if subject and subject in people:
                raise DamagedInputError(f"row {row.number} lists {subject} again. Remove one row")
            people[subject] = {
                "score": _score(row, scale),
                # The workbook's numeric coding is not published, so a code is left unread.
                "gender": None if row["gender"].isdecimal() else cells.gender_by({})(row["gender"]),
                "age": cells.cell(row, "age", parse_number),
                "errata": ("repeated-id",) if is_affected else (),
            }
    return people


def _score(row: Row, scale: str) -> float | None:
    if scale == "hamd17":
        return cells.cell(row, "HAMDtotal", cells.score_on(SCALES[scale]))
    total = cells.cell(row, "PHQtotal", cells.score_on(SCALES["phq9"]))
    if scale == "phq9" and total is not None:
        return total
    count = 9 if scale == "phq9" else 8
    items = [cells.cell(row, f"PHQ-{item + 1}", parse_number) for item in range(count)]
    answered = [item for item in items if item is not None]
    return sum(answered) if len(answered) == count else None
