"""The manifest: the only thing that the rest of Evimood knows about a corpus."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.settings.base import KINDS, Kind
from evimood.settings.corpora import WHOLE_PICTURE, Area, CorpusSettings
from evimood.settings.scales import Scale

Split = Literal["train", "dev", "test"]


@dataclass(frozen=True)
class Recording:
    """One file, or set of parallel files, of one labelled visit of one person."""

    subject: str
    visit: str  # unique within the subject
    recording: str  # unique within the corpus
    task: str | None = None
    audio: Source | None = None
    video: Source | None = None
    openface: tuple[Source, ...] = ()  # CLNF spreads its columns over three files
    transcript: Source | None = None
    turns: Source | None = None  # who speaks when, if the transcript does not say
    text: str | None = None
    score: float | None = None
    label: int | None = None
    split: Split | None = None
    gender: str | None = None
    age: float | None = None
    synthetic: bool = False
    participant_only: bool = False  # the sound holds no other voice
    is_loose: bool = False  # named by hand, so sound is the participant's unless a file says not
    selection: Selection = field(default_factory=Selection)
    face_area: Area = WHOLE_PICTURE
    errata: tuple[str, ...] = ()

    @property
    def sound(self) -> Source | None:
        return self.audio or self.video

    @property
    def media(self) -> list[Source]:
        return [source for source in (self.audio, self.video, *self.openface) if source]

    @property
    def sources(self) -> list[Source]:
        return [*self.media, *filter(None, (self.transcript, self.turns))]

    def as_row(self) -> dict[str, Any]:
        """The manifest's columns, as JSON and Parquet can hold them."""
        files = {name: getattr(self, name) for name in ("audio", "video", "transcript", "turns")}
        return {
            **{name: getattr(self, name) for name in ("subject", "visit", "recording", "task")},
            **{name: source and str(source) for name, source in files.items()},
            "openface": "; ".join(map(str, self.openface)) or None,
            **{
                name: getattr(self, name)
                for name in ("text", "score", "label", "split", "gender", "age", "synthetic")
            },
        }


@dataclass(frozen=True)
class Reading:
    """What a reader returns."""

    recordings: list[Recording]
    notes: list[str] = field(default_factory=list)  # worth knowing, but no reason to stop


@dataclass(frozen=True)
class Corpus:
    name: str
    settings: CorpusSettings
    scale: Scale | None
    recordings: list[Recording]
    notes: list[str]
    population: str | None  # corpora that share one draw subject ids from the same people

    def subjects(self, having: str | None = None) -> set[str]:
        """All subjects, or those with a value in this column."""
        return {
            recording.subject
            for recording in self.recordings
            if having is None or getattr(recording, having) is not None
        }

    @property
    def paths(self) -> set[Path]:
        return {source.path for recording in self.recordings for source in recording.sources}

    @cached_property
    def kinds(self) -> list[Kind]:
        """The kinds that are asked for, and that some recording can give."""

        def gives(recording: Recording) -> dict[Kind, object]:
            transcribed = self.settings.transcribe and recording.sound
            return {
                "voice": recording.sound,
                "face": recording.video or recording.openface,
                "appearance": recording.video,
                "text": recording.transcript or recording.text or transcribed,
            }

        asked = (kind for kind in KINDS if kind in self.settings.kinds)
        return [kind for kind in asked if any(gives(own)[kind] for own in self.recordings)]

    @property
    def shares_people_across_splits(self) -> bool:
        return len({(r.subject, r.split) for r in self.recordings}) > len(self.subjects())
