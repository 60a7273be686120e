"""Files that a user names one by one, with no table to say what each is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from evimood.corpora.enrolment import enrolment_files
from evimood.corpora.manifest import Recording
from evimood.errors import DamagedInputError, EvimoodError
from evimood.media.participant import Selection
from evimood.media.probing import probe
from evimood.media.sources import Source
from evimood.media.transcripts import TRANSCRIPT_SUFFIXES, read_turns
from evimood.settings.corpora import CorpusSettings
from evimood.settings.explaining import explain

Files = str | Path | Iterable[str | Path]
# As a table's columns name them.
Role = Literal["openface", "transcript", "turns", "video", "audio", "features"]


def distinct_paths(files: Files) -> list[Path]:
    listed = [files] if isinstance(files, str | Path) else files
    return list(dict.fromkeys(Path(file).absolute() for file in listed))


def roles_of(source: Source) -> list[Role]:
    """A video with a sound track has two. Raises DamagedInputError or OSError."""
    if is_openface(source):
        return ["openface"]
    if source.suffix in TRANSCRIPT_SUFFIXES:
        return ["turns" if _has_only_turns(source) else "transcript"]
    info = probe(source)
    tracks: dict[Role, bool] = {"video": info.has_picture, "audio": info.has_sound}
    return [role for role in tracks if tracks[role]]


def by_stem(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """`a.transcript.vtt` and `a.wav.srt`, as Zoom and whisper.cpp name them, go with `a.wav`."""
    listed, groups = list(paths), defaultdict(list)
    media_stems = {path.stem for path in listed if path.suffix.lower() not in TRANSCRIPT_SUFFIXES}
    for path in listed:
        shorter = path.stem.rpartition(".")[0]
        is_companion = path.stem not in media_stems and shorter in media_stems
        groups[shorter if is_companion else path.stem].append(path)
    return groups


def loose_recording(
    subject: str, name: str, files: Mapping[Role, Path], settings: CorpusSettings
) -> Recording:
    sources = {role: loose_source(path, settings) for role, path in files.items()}
    return Recording(
        subject,
        "1",
        name,
        audio=sources.get("audio"),
        video=sources.get("video"),
        openface=(Source(files["openface"]),) if "openface" in files else (),
        transcript=sources.get("transcript"),
        turns=sources.get("turns"),
        features=sources.get("features"),
        participant_only=settings.participant_only,
        diarize=settings.diarize,
        is_loose=True,
        selection=Selection(settings.speaker, (), settings.channel, settings.track),
        face_area=settings.face_region,
    )


def loose_source(path: Path, settings: CorpusSettings) -> Source:
    return Source(path, encoding=settings.encoding or "utf-8")


def loose_settings(**options: object) -> CorpusSettings:
    """The options of a command, checked as the corpus keys that they are."""
    try:
        return CorpusSettings.model_validate({"format": "table", "path": "."} | options)
    except ValidationError as error:
        raise EvimoodError(" ".join(explain(error, CorpusSettings))) from None


def loose_enrolment(path: str | Path | None) -> tuple[Source, ...]:
    return enrolment_files(Path(path).absolute(), "--interviewer-voice") if path else ()


def unpaired_turns(path: Path) -> EvimoodError:
    return EvimoodError(
        f"{path} has speaker turns, but no sound or transcript has its name. Give the files of "
        "one recording the same stem."
    )


def _has_only_turns(source: Source) -> bool:
    try:
        turns = read_turns(source, Selection().known_names)
    except DamagedInputError:
        return source.suffix == ".rttm"  # reading it again reports the damage
    return bool(turns) and all(turn.span and not turn.text for turn in turns)


def is_openface(source: Source) -> bool:
    if source.suffix not in {".csv", ".txt"} or source.path.stat().st_size == 0:
        return False
    with source.open() as (file, _):
        header = file.readline(256).replace(b" ", b"")
    return b"timestamp,confidence,success" in header or header.startswith(b"face,confidence,")
