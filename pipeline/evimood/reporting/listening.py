"""The page of `evimood listen`. It plays people's voices, so it is no part of the reports."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from evimood.reporting.pages import template


@dataclass(frozen=True)
class Clip:
    speaker: str
    seconds: float  # of all their speech
    file: str
    is_diarized: bool


@dataclass(frozen=True)
class Entry:
    recording: str
    subject: str
    doubts: list[str]
    clips: list[Clip]


def listening_page(corpus: str, entries: Sequence[Entry], total: int, is_whole: bool) -> str:
    def command(entry: Entry, clip: Clip) -> str:
        words = [corpus, entry.recording, clip.speaker]
        has_dash = any(word.startswith("-") for word in words)
        return shlex.join(["evimood", "settle", *["--"] * has_dash, *words])

    return template("listening.html").render(
        corpus=corpus,
        entries=entries,
        total=total,
        is_whole=is_whole,
        is_diarized=any(clip.is_diarized for entry in entries for clip in entry.clips),
        command=command,
    )
