"""AVEC 2013 and 2014: videos named `<subject>_<visit>`, with a BDI-II file for each visit."""

import re
from pathlib import Path

from evimood.corpora.cells import score_file
from evimood.corpora.folders import files_under, matching
from evimood.corpora.manifest import Reading, Recording, Split
from evimood.errors import EvimoodError
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.runtime.digests import digest
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import Scale

_MEDIA = {
    "avec2013": r"(?P<visit>\d{3}_\d)_cut_(?P<task>)(?P<track>combined|audio)\.(mp4|wav)",
    "avec2014": (
        r"(?P<visit>\d{3}_\d)_(?P<task>Freeform|Northwind)_(?P<track>video|audio)\.(mp4|wav)"
    ),
}
_SPLIT_FOLDER = re.compile(r"(train|dev|test)(?:ing|elopment|set)?(?![a-z])", re.IGNORECASE)
_DISJOINT_SPLITS: tuple[Split, ...] = ("train", "train", "dev", "test")


def read(root: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    files = files_under(root)
    reading = Reading([])
    tracks: dict[tuple[str, str], dict[str, Path]] = {}
    # Any WAV was made by the user, so the shipped MP4 comes later and replaces it.
    for file, name in matching(sorted(files, key=_is_shipped), _MEDIA[settings.format]):
        track = "audio" if name["track"] == "audio" else "video"
        tracks.setdefault((name["visit"], name["task"]), {})[track] = file
    scores = _scores(files, scale, reading.notes)
    for (visit, task), paths in tracks.items():
        subject = visit.partition("_")[0]
        official = settings.split == "official"
        recording = Recording(
            subject=subject,
            visit=visit,
            recording=f"{visit}_{task}" if task else visit,
            task=task.lower() or None,
            audio=Source(paths["audio"]) if "audio" in paths else None,
            video=Source(paths["video"]) if "video" in paths else None,
            score=scores.get(visit),
            split=_official_split(root, paths) if official else _disjoint_split(subject),
            participant_only=True,
            selection=Selection(turns="participant"),
        )
        reading.recordings.append(recording)
    if settings.split == "by-subject":
        reading.notes.append(
            "The official split shares people, so a split by person is used. "
            "`split: official` gives the published one."
        )
    return reading


def _is_shipped(file: Path) -> bool:
    return file.suffix == ".mp4"


def _scores(files: list[Path], scale: Scale | None, notes: list[str]) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for file, name in matching(files, r"(\d{3}_\d)_Depression\.csv"):
        score = score_file(Source(file), scale, notes)
        if scores.setdefault(name[1], score) != score:
            raise EvimoodError(
                f"{file} disagrees with another file of that name. Remove the wrong one, and keep "
                "AVEC 2013 and 2014 in separate folders."
            )
    return scores


def _disjoint_split(subject: str) -> Split:
    """By the id alone, so that a person is on the same side in both years and in any subset."""
    return _DISJOINT_SPLITS[int(digest(subject), 16) % len(_DISJOINT_SPLITS)]


def _official_split(root: Path, tracks: dict[str, Path]) -> Split:
    file = next(iter(tracks.values()))
    for folder in reversed(file.relative_to(root).parts[:-1]):
        if name := _SPLIT_FOLDER.match(folder):
            return next(split for split in _DISJOINT_SPLITS if split == name[1].lower())
    raise EvimoodError(
        f"{file} is in no Training, Development or Testing folder, so its official split is "
        "unknown. Restore the folders, or remove `split: official`."
    )
