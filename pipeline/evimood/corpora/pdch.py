"""PDCH: a workbook of HAMD-17 ratings, and a folder for each consultation with its parts."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from evimood.corpora import cells
from evimood.corpora.folders import by_name, files_under, matching
from evimood.corpora.manifest import Reading, Recording
from evimood.errors import DamagedInputError, EvimoodError
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.media.tables import read_table
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import Scale

_WORKBOOK, _ID, _TOTAL = "HAMD_annotation.xlsx", "序号", "总分"
_ITEMS = [str(number) for number in range(1, 18)]
_NOT_RATED = "9"
_TIMED, _UNTIMED, _SOUND = "_correction_timestamp_emotion.txt", "_correction.txt", ".wav"
_SPEAKERS = Selection(speakers=("患者",), interviewers=("医生",))

_Rating = tuple[float | None, tuple[str, ...]]  # the total, and its errata


def read(root: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    files = files_under(root)
    workbook = by_name(files).get(_WORKBOOK)
    if workbook is None:
        raise EvimoodError(f"{root} has no {_WORKBOOK}. Put it beside the folder wav_data.")
    parts, ratings = _parts(files), _ratings(Source(workbook), scale)
    # 007A and 007B may be one person, so they are one subject and never on two sides of a split.
    consultations = Counter(visit[:-1] for visit in {visit for visit, _ in parts})
    reading = Reading([])
    for (visit, part), sources in parts.items():
        score, errata = ratings.get(visit, (None, ("no-rating",)))
        recording = Recording(
            subject=visit[:-1],
            visit=visit,
            recording=f"{visit}_{part}",
            audio=sources.get(_SOUND),
            transcript=sources.get(_TIMED) or sources.get(_UNTIMED),
            score=score,
            selection=_SPEAKERS,
            errata=errata,
        )
        if consultations[recording.subject] > 1:
            recording = replace(recording, errata=(*errata, "shared-number"))
        reading.recordings.append(recording)
    return reading


def _parts(files: list[Path]) -> dict[tuple[str, str], dict[str, Source]]:
    """By consultation and part, the files under the endings of their names."""
    parts: dict[tuple[str, str], dict[str, Source]] = defaultdict(dict)
    endings = "|".join(map(re.escape, (_TIMED, _UNTIMED, _SOUND)))
    for file, name in matching(files, rf"(\d+)({endings})"):
        if visit := _consultation(file.parent.name):
            first = parts[visit, name[1]].setdefault(name[2], Source(file))
            if first.path != file:
                raise EvimoodError(f"{first} and {file} are the same part. Remove one copy.")
    return parts


def _consultation(name: str) -> str | None:
    """The workbook writes 7A, 04A and 026A, and the folders always have three digits."""
    match = re.fullmatch(r"(\d+)([AB])", name.upper())
    return match and f"{match[1].zfill(3)}{match[2]}"


def _ratings(workbook: Source, scale: Scale | None) -> dict[str, _Rating]:
    """By consultation."""
    table = read_table(workbook, lambda names: {_ID, _TOTAL} <= names, f"{_ID} and {_TOTAL}")
    ratings: dict[str, _Rating] = {}
    with workbook.blamed():
        for row in filter(lambda row: row[_ID], table.rows):
            if (visit := cells.cell(row, _ID, _required_consultation)) in ratings:
                raise DamagedInputError(f"row {row.number} lists {visit} again. Remove one row")
            errata = ("item-9",) if any(row[item] == _NOT_RATED for item in _ITEMS) else ()
            ratings[visit] = cells.cell(row, _TOTAL, cells.score_on(scale)), errata
    return ratings


def _required_consultation(text: str) -> str:
    if visit := _consultation(text):
        return visit
    raise ValueError("is not a number and A or B. Correct it")
