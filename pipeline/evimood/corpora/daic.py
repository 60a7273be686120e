"""DAIC-WOZ and E-DAIC: one interview for each person, unpacked or in that person's archive."""

import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from evimood.corpora import cells
from evimood.corpora.folders import by_name, files_under, matching
from evimood.corpora.manifest import Reading, Recording, Split
from evimood.errors import DamagedInputError, EvimoodError
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.media.tables import Row, Table, read_table
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import SCALES, Scale

# Where two files list a person, the later one has the labels.
_WOZ_SPLITS: dict[str, Split] = {
    "train_split_Depression_AVEC2017.csv": "train",
    "dev_split_Depression_AVEC2017.csv": "dev",
    "test_split_Depression_AVEC2017.csv": "test",
    "full_test_split.csv": "test",
}
# E-DAIC's other label files disagree with these on a few totals and genders.
_EXTENDED_SPLITS: dict[str, Split] = {
    "train_split.csv": "train",
    "dev_split.csv": "dev",
    "test_split.csv": "test",
}
_GENDER = cells.gender_by({"1": "male", "0": "female"})


def read_woz(root: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    files = by_name(files_under(root))
    reading, people = _people(root, files, _WOZ_SPLITS, scale)
    for person in people:
        archive = files.get(f"{person.subject}_P.zip")
        members = _zip_members(archive) if archive else set()
        find = partial(_find, person.subject, files, archive, members)
        recording = replace(
            person,
            audio=find("AUDIO.wav"),
            transcript=find("TRANSCRIPT.csv"),
            openface=tuple(
                filter(None, map(find, ("CLNF_pose.txt", "CLNF_gaze.txt", "CLNF_AUs.txt")))
            ),
            selection=Selection(speakers=("Participant",)),
            errata=(*person.errata, *(["cut-archive"] if members is None else [])),
        )
        reading.recordings.append(recording)
    return reading


def read_extended(root: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    files = by_name(files_under(root))
    reading, people = _people(root, files, _EXTENDED_SPLITS, scale)
    for person in people:
        archives = (files.get(f"{person.subject}_P{suffix}") for suffix in (".tar.gz", ".tar"))
        # Listing a tar archive means unpacking all of it, so its members are assumed to be there.
        find = partial(_find, person.subject, files, next(filter(None, archives), None), None)
        recording = replace(
            person,
            audio=find("AUDIO.wav"),
            transcript=find("Transcript.csv"),
            openface=tuple(filter(None, [find("OpenFace2.1.0_Pose_gaze_AUs.csv")])),
            selection=Selection(turns="participant"),
        )
        reading.recordings.append(recording)
    return reading


def _find(
    subject: str,
    files: dict[str, Path],
    archive: Path | None,
    members: set[str] | None,
    ending: str,
) -> Source | None:
    name = f"{subject}_{ending}"
    if name in files:
        return Source(files[name])
    if archive and (members is None or name in members):
        return Source(archive, name)
    return None


def _zip_members(archive: Path) -> set[str] | None:
    """None if the archive is damaged. Opening a member then reports it."""
    try:
        with zipfile.ZipFile(archive) as opened:
            return {PurePosixPath(name).name for name in opened.namelist()}
    except zipfile.BadZipFile:
        return None


def _people(
    root: Path, files: dict[str, Path], split_files: dict[str, Split], scale: Scale | None
) -> tuple[Reading, list[Recording]]:
    """Everyone in the split files, still without their media."""
    if not files.keys() & split_files.keys():
        raise EvimoodError(
            f"{root} has none of the label files {', '.join(split_files)}. Put them in that folder."
        )
    reading = Reading([], [f"{name} is not there." for name in split_files if name not in files])
    people: dict[tuple[str, Split], Recording] = {}
    for name, split in split_files.items():
        if name in files:
            source = Source(files[name])
            table = read_table(source, lambda names: "participant_id" in names, "Participant_ID")
            with source.blamed():
                people |= {(p.subject, split): p for p in _listed(table, split, scale)}
    downloaded = {match[1] for _, match in matching(files.values(), r"(\d+)_(P\..+|AUDIO\.wav)")}
    if unlisted := sorted(downloaded - {subject for subject, _ in people}):
        reading.notes.append(f"In no split file, so left out: {', '.join(unlisted)}.")
    return reading, list(people.values())


def _listed(table: Table, split: Split, scale: Scale | None) -> list[Recording]:
    prefix = "PHQ8" if table.has("PHQ8_Score") else "PHQ"
    people: dict[str, Recording] = {}
    for row in table.rows:
        subject = row["participant_id"]
        if subject in people or not subject.isdecimal():
            raise DamagedInputError(f"row {row.number} has a repeated or missing id. Correct it")
        people[subject] = Recording(
            subject, subject, subject, "interview", split=split, **_labels(row, prefix, scale)
        )
    return list(people.values())


def _labels(row: Row, prefix: str, scale: Scale | None) -> dict[str, Any]:
    score = cells.cell(row, f"{prefix}_Score", cells.score_on(scale))
    shipped = cells.cell(row, f"{prefix}_Binary", cells.flag)
    by_score = None if score is None else int(score >= (SCALES["phq8"].cutoff or 0))
    contradicted = None not in (shipped, by_score) and shipped != by_score
    return {
        "score": score,
        "gender": cells.cell(row, "Gender", _GENDER),
        "errata": ("flag",) if contradicted else (),
    }
