"""Which voice is the participant's. How much someone talks never decides it.

Similarities are cosines between voiceprints. One person in two rooms scores about 0.95, and seldom
under 0.89. Two people of one sex score about 0.8, and up to 0.95 if they share a room. So a role
needs both a close match and a clear lead over the other voices in the same recording.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from evimood.extractors.speakers.voices import Diarization, Voice, similarities, voiceprints
from evimood.media.spans import Coverage

Role = Literal["participant", "interviewer", "unknown"]
Likeness = dict[Voice, float]

MATCH, CLOSE_MATCH, MISMATCH = 0.91, 0.95, 0.87
LEAD = 0.03
_FEW_SUBJECTS_PENALTIES = np.array([0.03, 0.01, 0.0])  # for a voice in 1, 2 or 3 other subjects
_ENROLMENT_BONUS = 0.02  # it was recorded elsewhere, and is known to be an interviewer's
_PASSER_BY_SHARE = 0.03  # of the speech that is no interviewer's
_LEAST_SECONDS = 3  # of a participant, for the voiceprint to be trusted
_FIRM_EVIDENCE, _MERIT_MARGIN, _DISPUTED_SHARE = 2.0, 1.5, 0.3
_ROUNDS = 3


@dataclass(frozen=True)
class Heard:
    subject: str
    visit: str
    diarizations: list[Diarization]  # the first has one voice

    def likeliest(self, knows_interviewers: bool) -> Diarization:
        """Where no voice in it is known. With no interviewer to miss, one voice is doubted more."""
        one, *split = self.diarizations[:2]
        return split[0] if split and split[0].evidence > (1 if knows_interviewers else -1) else one


@dataclass(frozen=True)
class Assignment:
    """A role for each voice of a recording."""

    diarization: Diarization
    roles: list[Role]

    def voices(self, role: Role) -> list[Voice]:
        pairs = zip(self.diarization.voices, self.roles, strict=True)
        return [voice for voice, given in pairs if given == role]

    @property
    def is_settled(self) -> bool:
        return "participant" in self.roles


@dataclass(frozen=True)
class KnownVoices:
    """Voices whose role is given. Those from interviews come with their subject."""

    enrolled: list[Voice] = field(default_factory=list)
    interviewers: list[tuple[str, Voice]] = field(default_factory=list)
    participants: list[tuple[str, Voice]] = field(default_factory=list)


class Gallery:
    """Voices from subjects' recordings, to compare others with."""

    def __init__(self, voices: Iterable[tuple[str, Voice]]) -> None:
        ordered = sorted(voices, key=lambda pair: pair[0])
        self._voiceprints = voiceprints(voice for _, voice in ordered)
        subjects = np.array([subject for subject, _ in ordered], str)
        self.subjects, self._starts = np.unique(subjects, return_index=True)

    def matches(self, voices: Sequence[Voice], subject: str) -> np.ndarray:
        """(voices, subjects): the best match in each other subject, and 0 in this one."""
        if not len(self.subjects):
            return np.zeros((len(voices), 0))
        best = np.maximum.reduceat(voiceprints(voices) @ self._voiceprints.T, self._starts, axis=1)
        return best * (self.subjects != subject)

    def recurrence(self, voices: Sequence[Voice], subject: str, fewest: int = 1) -> np.ndarray:
        """In at least `fewest` other subjects. One match may be chance, so several count more."""
        most = len(_FEW_SUBJECTS_PENALTIES)
        matches = np.pad(self.matches(voices, subject), ((0, 0), (most, 0)))
        closest = np.sort(np.partition(matches, -most)[:, -most:])[:, ::-1]
        means = closest.cumsum(axis=1) / np.arange(1, most + 1)
        return (means - _FEW_SUBJECTS_PENALTIES)[:, fewest - 1 :].max(axis=1)


def assign_roles(recordings: Mapping[str, Heard], known: KnownVoices) -> dict[str, Assignment]:
    """By recording."""
    assigned = _by_recurrence(recordings, known, 0)
    subjects = {heard.subject for heard in recordings.values()}
    interviewed = {
        recordings[name].subject for name, a in assigned.items() if "interviewer" in a.roles
    }
    if len(interviewed) <= len(subjects) / 2:  # so few matches may be lookalikes
        assigned = _by_recurrence(recordings, known, LEAD)
    if known.enrolled:
        unsettled = {name: recordings[name] for name, a in assigned.items() if not a.is_settled}
        enrolled = by_known_voices(unsettled, KnownVoices(known.enrolled))
        assigned |= {n: a for n, a in enrolled.items() if a.is_settled and "interviewer" in a.roles}
    return assigned | dict(_by_own_voice(recordings, assigned, known))


def by_known_voices(recordings: Mapping[str, Heard], known: KnownVoices) -> dict[str, Assignment]:
    """Each recording by itself."""
    interviewers = _Interviewers(known, [], 0)
    return {name: interviewers.assign(heard) for name, heard in recordings.items()}


def _by_recurrence(
    recordings: Mapping[str, Heard], known: KnownVoices, caution: float
) -> dict[str, Assignment]:
    """At first any voice may be an interviewer's. Each round keeps those that recur the most."""
    candidates = [
        (heard.subject, voice)
        for heard in recordings.values()
        for voice in heard.diarizations[:2][-1].voices
    ]
    assigned = {}
    for _ in range(_ROUNDS):
        interviewers, candidates = _Interviewers(known, candidates, caution), []
        for name, heard in recordings.items():
            assigned[name] = assignment = interviewers.assign(heard)
            likeness = interviewers.likeness(assignment.diarization.voices, heard.subject)
            likeliest = assignment.voices("interviewer") or [
                max(likeness, key=likeness.__getitem__)
            ]
            candidates += [(heard.subject, v) for v in likeliest if likeness[v] >= MATCH]
    return assigned


class _Interviewers:
    """The known ones, and `candidates`, whose matches count for less by `caution`."""

    def __init__(
        self, known: KnownVoices, candidates: list[tuple[str, Voice]], caution: float
    ) -> None:
        self._enrolled, self._caution = known.enrolled, caution
        self._given = Gallery(known.interviewers)
        self._recurring = Gallery([*known.interviewers, *candidates])
        self._are_any = bool(known.enrolled or known.interviewers or candidates)

    def likeness(self, voices: list[Voice], subject: str) -> Likeness:
        likeness = np.maximum.reduce(
            [
                similarities(voices, self._enrolled).max(axis=1, initial=0) + _ENROLMENT_BONUS,
                self._given.recurrence(voices, subject),
                self._recurring.recurrence(voices, subject) - self._caution,
            ]
        )
        return dict(zip(voices, likeness.clip(max=1).tolist(), strict=True))

    def assign(self, heard: Heard) -> Assignment:
        likeness = self.likeness([v for d in heard.diarizations for v in d.voices], heard.subject)
        if max(likeness.values()) >= MATCH:
            diarization = max(heard.diarizations, key=partial(_merit, likeness))
        else:
            diarization = heard.likeliest(self._are_any)
        assignment = Assignment(diarization, _roles(diarization.voices, likeness))
        if _is_contested(assignment, heard.diarizations[1:], likeness):
            return Assignment(diarization, ["unknown"] * len(diarization.voices))
        return assignment


def _merit(likeness: Likeness, diarization: Diarization) -> float:
    """The right one holds the known voice most purely, and sets it most sharply apart."""
    values = [likeness[voice] for voice in diarization.voices]
    return diarization.evidence + 20 * max(values) + 10 * (max(values) - min(values))


def _is_contested(assignment: Assignment, rivals: list[Diarization], likeness: Likeness) -> bool:
    """Whether the voices are poorly apart, and a rival makes the kept speech the interviewer's."""
    chosen = assignment.diarization
    if chosen.evidence >= _FIRM_EVIDENCE or "interviewer" not in assignment.roles:
        return False
    kept = Coverage(tuple(span) for v in assignment.voices("participant") for span in v.spans)

    def disputed_seconds(rival: Diarization) -> float:
        spans = max(rival.voices, key=likeness.__getitem__).spans
        return sum(kept.seconds_within(tuple(span)) for span in spans)

    least_merit = _merit(likeness, chosen) - _MERIT_MARGIN
    close = (rival for rival in rivals if _merit(likeness, rival) > least_merit)
    return any(disputed_seconds(rival) > _DISPUTED_SHARE * kept.seconds for rival in close)


def _roles(voices: list[Voice], likeness: Likeness) -> list[Role]:
    # Beside another voice, an interviewer's must also stand out from it.
    least = min(map(likeness.__getitem__, voices)) if len(voices) > 1 else 0
    needed = max(MATCH, min(CLOSE_MATCH, least + LEAD))
    interviewers = [voice for voice in voices if likeness[voice] >= needed]
    rest = [voice for voice in voices if voice not in interviewers]
    speech = sum(voice.seconds for voice in rest)
    rest = [voice for voice in rest if voice.seconds >= _PASSER_BY_SHARE * speech]
    if len(voices) == 1:  # an interviewer may hide in it
        is_clear = likeness[voices[0]] < MISMATCH and max(likeness.values()) < MATCH
    else:
        bar = max((likeness[voice] for voice in interviewers), default=0) - LEAD
        is_clear = all(likeness[voice] <= bar for voice in rest)
    participant = rest if is_clear and _is_one_person(rest) else []
    return [
        "interviewer" if v in interviewers else "participant" if v in participant else "unknown"
        for v in voices
    ]


def _is_one_person(voices: list[Voice]) -> bool:
    is_enough = sum(voice.seconds for voice in voices) >= _LEAST_SECONDS
    pairs = similarities(voices, voices)[np.triu_indices(len(voices), 1)]
    return is_enough and bool((pairs >= MISMATCH).all())


def _by_own_voice(
    recordings: Mapping[str, Heard], assigned: Mapping[str, Assignment], known: KnownVoices
) -> Iterator[tuple[str, Assignment]]:
    """For the unsettled recordings: the one voice that the subject's other recordings hold too."""
    own: defaultdict[str, list[Voice]] = defaultdict(list)
    by_visit: defaultdict[str, list[tuple[str, Voice]]] = defaultdict(list)
    for subject, voice in known.participants:
        own[subject].append(voice)
    for name, heard in recordings.items():
        own[heard.subject] += assigned[name].voices("participant")
        by_visit[heard.subject] += [(heard.visit, v) for v in assigned[name].voices("unknown")]
    for name, heard in recordings.items():
        before = assigned[name]
        if before.is_settled or not (unknown := before.voices("unknown")):
            continue
        elsewhere = [voice for visit, voice in by_visit[heard.subject] if visit != heard.visit]
        likeness = similarities(unknown, own[heard.subject] or elsewhere).max(axis=1, initial=0)
        # An interviewer may return too, so a voice of no known role must be the only one that does.
        needed = MATCH if own[heard.subject] else MATCH + LEAD
        *rest, best = np.sort(likeness)
        bar = best - 2 * LEAD if own[heard.subject] else MISMATCH - LEAD
        is_divided = len(before.roles) > 1 or bool(own[heard.subject])
        if best >= needed and max(rest, default=0) <= bar and is_divided:
            roles = before.roles.copy()
            roles[before.diarization.voices.index(unknown[likeness.argmax()])] = "participant"
            yield name, Assignment(before.diarization, roles)
