"""Whether what a file or a setting gives as the participant's speech sounds like theirs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from evimood.extraction.speakers.roles import (
    CLOSE_MATCH,
    LEAD,
    MATCH,
    Gallery,
    KnownVoices,
)
from evimood.extractors import reasons
from evimood.extractors.speakers.voices import Diarization, Voice, similarities

_TWO_VOICES_EVIDENCE = 1.5
_LEAST_SECONDS = 4  # less speech resembles too many people
_MOST_NAMED = 5


@dataclass(frozen=True)
class Kept:
    """The voice that was kept of one recording."""

    subject: str
    voice: Voice
    others: Voice | None = None  # of all who were left out
    is_mixed: bool = False  # it seems to be two people's


def holds_two_voices(diarizations: list[Diarization]) -> bool:
    return len(diarizations) > 1 and diarizations[1].evidence > _TWO_VOICES_EVIDENCE


class VoiceCheck:
    def __init__(self, kept: Mapping[str, Kept], known: KnownVoices) -> None:
        self._kept = {name: k for name, k in kept.items() if k.voice.seconds >= _LEAST_SECONDS}
        self._enrolled = known.enrolled
        self._participants = Gallery((k.subject, k.voice) for k in self._kept.values())
        self._interviewers = Gallery(known.interviewers)

    def is_swapped(self, name: str) -> bool:
        """Whether the kept voice is plainly an interviewer's, and the one left out is not."""
        kept = self._kept.get(name)
        if not (kept and kept.others and kept.others.seconds >= _LEAST_SECONDS):
            return False
        voices = [kept.voice, kept.others]
        of_kept, of_others = np.maximum(
            self._as_interviewers(voices, kept.subject),
            self._participants.recurrence(voices, kept.subject, fewest=2),
        )
        return bool(of_kept >= MATCH + LEAD and of_others < min(MATCH, of_kept - 2 * LEAD))

    def warnings(self, name: str, is_given: bool) -> Iterator[str]:
        """`is_given` if it was not found by diarisation, which has ruled out the interviewers."""
        if (kept := self._kept.get(name)) is None:
            return
        (matches,) = self._participants.matches([kept.voice], kept.subject)
        # Several near matches say as much as one close one.
        needed = MATCH + LEAD if (matches >= MATCH + LEAD).sum() > 1 else CLOSE_MATCH
        if subjects := self._participants.subjects[matches >= needed].tolist():
            more = f" and {len(subjects) - _MOST_NAMED} more" * (len(subjects) > _MOST_NAMED)
            yield reasons.SHARED_VOICE(subjects=", ".join(subjects[:_MOST_NAMED]) + more)
        elif is_given and self._as_interviewers([kept.voice], kept.subject)[0] >= CLOSE_MATCH:
            yield reasons.INTERVIEWERS_VOICE()

    def _as_interviewers(self, voices: list[Voice], subject: str) -> np.ndarray:
        enrolled = similarities(voices, self._enrolled).max(axis=1, initial=0)
        return np.maximum(enrolled + LEAD, self._interviewers.recurrence(voices, subject))
