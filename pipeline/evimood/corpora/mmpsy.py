"""MMPsy: one JSON file with each student's PHQ-9 score and transcribed answers."""

import json
from pathlib import Path
from typing import Any

from evimood.corpora import cells
from evimood.corpora.folders import by_name, files_under
from evimood.corpora.manifest import Reading, Recording
from evimood.errors import DamagedInputError, EvimoodError
from evimood.media import limits
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import Scale

_FILE = "wav_select.json"


def read(path: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    """Each answer is a recording, as it was before its sound was withheld."""
    file = by_name(files_under(path)).get(_FILE) if path.is_dir() else path
    if file is None:
        raise EvimoodError(f"{path} has no {_FILE}. Download it, and put it in that folder.")
    reading, seen = Reading([]), set()
    with Source(file).blamed():
        for number, student in enumerate(_students(Source(file)), 1):
            subject, answers = _id_and_answers(student, number)
            if subject in seen:
                raise DamagedInputError(f"entry {number} lists {subject} again. Remove one entry")
            seen.add(subject)
            score = _score(student, scale, f"{file}: the PHQ-9 score of {subject}", reading.notes)
            reading.recordings.extend(
                Recording(
                    subject=subject,
                    visit=subject,
                    recording=f"{subject}_{name.removesuffix('.wav')}",
                    text=(text or "").strip() or None,
                    score=score,
                    participant_only=True,
                    selection=Selection(turns="participant"),
                )
                for name, text in (answers or {"wav_1": None}).items()
            )
    return reading


def _students(source: Source) -> list[Any]:
    try:
        students = json.loads(source.read_text(limits.TABLE_BYTES))
    except json.JSONDecodeError as error:
        raise DamagedInputError(f"line {error.lineno} is not JSON. Download it again") from None
    except ValueError, RecursionError:
        students = None
    if not isinstance(students, list):
        raise DamagedInputError(f"it is not a list of students. Give MMPsy's {_FILE}")
    return students


def _id_and_answers(student: object, number: int) -> tuple[str, dict[str, str | None]]:
    match student:
        case {"user_id": str(subject), "audios": dict(answers)} if subject.strip() and all(
            isinstance(text, str | None) for text in answers.values()
        ):
            return subject.strip(), answers
    raise DamagedInputError(
        f"entry {number} lacks a 'user_id', or the text of its 'audios'. Download {_FILE} again"
    )


def _score(student: object, scale: Scale | None, title: str, notes: list[str]) -> float | None:
    """If it is damaged, only that score is lost."""
    match student:
        case {"phq-label": {"score": score}} if score is not None:
            try:
                return cells.score_on(scale)(str(score))
            except ValueError as error:
                notes.append(f"{title} {error}.")
    return None
