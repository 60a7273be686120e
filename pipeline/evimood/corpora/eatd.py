"""EATD-Corpus: a folder for each person, with three answers and an SDS score."""

import re
from pathlib import Path

from evimood.corpora.cells import score_file
from evimood.corpora.folders import files_under
from evimood.corpora.manifest import Reading, Recording, Split
from evimood.errors import EvimoodError
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import Scale

_TASKS = ("positive", "neutral", "negative")
_PREFIXES = {"data": "t", "train": "t", "validationdata": "v", "validation": "v"}
_SPLITS: dict[str, Split] = {"t": "train", "v": "test"}
_INDEX_PER_RAW_POINT = 1.25


def read(root: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    files = set(files_under(root))
    reading = Reading([])
    folders: dict[str, Path] = {}
    for folder in sorted({file.parent for file in files}):
        subject = _subject(folder)
        if subject is None:
            continue
        if folders.setdefault(subject, folder) != folder:
            raise EvimoodError(f"{folders[subject]} and {folder} are one person. Remove one copy.")
        score = _sds_index(folder, files, scale, reading.notes)
        for task in _TASKS:
            audio, transcript = folder / f"{task}.wav", folder / f"{task}.txt"
            recording = Recording(
                subject=subject,
                visit=subject,
                recording=f"{subject}_{task}",
                task=task,
                audio=Source(audio) if audio in files else None,
                transcript=Source(transcript) if transcript in files else None,
                score=score,
                split=_SPLITS[subject[0]],
                participant_only=True,
                selection=Selection(turns="participant"),
            )
            reading.recordings.append(recording)
    return reading


def _subject(folder: Path) -> str | None:
    """The prefix is part of the id: the same number means two people in the two splits."""
    if re.fullmatch(r"[tv]_\d+", folder.name):
        return folder.name
    prefix = _PREFIXES.get(folder.parent.name.casefold())
    return f"{prefix}_{folder.name}" if prefix and folder.name.isdecimal() else None


def _sds_index(
    folder: Path, files: set[Path], scale: Scale | None, notes: list[str]
) -> float | None:
    if folder / "new_label.txt" in files:
        return score_file(Source(folder / "new_label.txt"), scale, notes)
    if folder / "label.txt" in files:
        raw = score_file(Source(folder / "label.txt"), Scale("Raw SDS", 20, 80, None), notes)
        return None if raw is None else raw * _INDEX_PER_RAW_POINT
    return None
