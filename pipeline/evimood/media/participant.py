"""Which turns are the participant's. An interviewer's prompts would give the label away."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from evimood.errors import DamagedInputError
from evimood.media.corrections import Corrections
from evimood.media.spans import Coverage, Span, difference, total_seconds, union
from evimood.media.transcripts.names import (
    is_interviewer_role,
    is_near_miss,
    name_key,
    spellings_of,
)
from evimood.media.turns import Turn, spans_of

Role = Literal["participant", "interviewer", "other", "unknown"]
# What showed that some speech or words are the participant's.
Basis = Literal["labels", "turns", "diarization", "channel", "declared", "monologue"]

NAMES_FOLLOW = " Names: "  # in a message; reports leave out the names that follow it
_MAX_NAMES_SHOWN = 8
_MIN_OVERLAP_RATIO = 4  # a line goes to the side that overlaps it this many times as long
_BOUNDARY_ERROR_SECONDS = 0.5  # between a diariser's turns and a recogniser's lines
_ANSWER_GAP_SECONDS = 1.0


class UnknownParticipantError(DamagedInputError):
    """Nothing establishes which of the words or turns are the participant's."""


@dataclass(frozen=True)
class Selection:
    """How to tell the participant from the rest of a recording."""

    speakers: tuple[str, ...] = ()
    interviewers: tuple[str, ...] = ()
    channel: int | None = None
    track: int | None = None
    # "labelled": turns may name speakers. "participant": every turn is the participant's.
    turns: Literal["labelled", "participant"] = "labelled"
    corrections: Corrections = field(default_factory=Corrections)

    @property
    def known_names(self) -> tuple[str, ...] | None:
        names = (*self.speakers, *self.interviewers, "participant", "interviewer")
        return names if self.turns == "labelled" else None


@dataclass(frozen=True)
class SpeakerTotal:
    speaker: str | None
    role: Role
    words: int | None  # None if the file has only times
    seconds: float | None  # None if it has only words


class SpeakerShare(NamedTuple):
    speaker: str | None
    role: Role
    words: float | None
    seconds: float | None


def shares_of(totals: Sequence[SpeakerTotal]) -> list[SpeakerShare]:
    """Each speaker's fraction of one recording's words, and of its speaking time."""
    words = sum(total.words or 0 for total in totals) or 1
    seconds = sum(total.seconds or 0 for total in totals) or 1
    return [
        SpeakerShare(
            total.speaker,
            total.role,
            total.words and total.words / words,
            total.seconds and total.seconds / seconds,
        )
        for total in totals
    ]


@dataclass(frozen=True)
class Dialogue:
    """Turns, each with its speaker's role."""

    turns: list[Turn]
    roles: list[Role]
    basis: Basis

    @classmethod
    def monologue(cls, turns: list[Turn], basis: Basis) -> Dialogue:
        return cls(turns, ["participant"] * len(turns), basis)

    @classmethod
    def by_labels(cls, turns: list[Turn], selection: Selection, is_alone: bool) -> Dialogue:
        """`is_alone` declares that no one else speaks, which settles a file with one name."""
        counts = Counter(name for name, _ in groupby(turn.speaker for turn in turns) if name)
        interviewers = spellings_of(selection.interviewers, counts)
        participants = _participant_labels(counts, interviewers, selection, is_alone)

        def role(label: str) -> Role:
            if label in participants:
                return "participant"
            if label in interviewers or is_interviewer_role(label):
                return "interviewer"
            is_stray = counts[label] == 1 and len(counts) > len(participants) + 1
            return "unknown" if is_stray or is_near_miss(label, participants) else "other"

        roles: dict[str | None, Role] = {label: role(label) for label in counts}
        return cls(turns, [roles.get(turn.speaker, "unknown") for turn in turns], "labels")

    @classmethod
    def by_overlap(cls, lines: list[Turn], diarisation: Dialogue) -> Dialogue:
        """A line that is partly someone else's would carry their words, so it is unknown."""
        kept = spans_of(diarisation.participant)
        participant, others = Coverage(kept), Coverage(spans_of(diarisation.others))
        others_alone = Coverage(difference(spans_of(diarisation.others), kept))
        lists_others = bool(diarisation.others)

        def role(line: Turn) -> Role:
            overlap = participant.seconds_within(line.span)
            others_overlap = others.seconds_within(line.span)
            needed = _MIN_OVERLAP_RATIO * others_overlap if lists_others else _seconds([line]) / 2
            is_interrupted = others_alone.seconds_within(line.span) > _BOUNDARY_ERROR_SECONDS
            if overlap > needed and not is_interrupted:
                return "participant"
            return "other" if others_overlap > _MIN_OVERLAP_RATIO * overlap else "unknown"

        basis = "turns" if diarisation.basis in {"labels", "declared"} else diarisation.basis
        return cls(lines, list(map(role, lines)), basis)

    @property
    def participant(self) -> list[Turn]:
        return [turn for turn, role in self._pairs() if role == "participant"]

    @property
    def others(self) -> list[Turn]:
        return [turn for turn, role in self._pairs() if role != "participant"]

    def spans(self) -> list[Span] | None:
        """When the participant speaks alone. None if their turns have no times."""
        kept = spans_of(self.participant)
        return difference(kept, spans_of(self.others)) if kept or not self.participant else None

    def others_spans(self) -> list[Span]:
        """When someone else speaks, and the participant does not."""
        return difference(spans_of(t for t in self.others if t.speaker), spans_of(self.participant))

    def answer_starts(self) -> list[float]:
        """The participant begins anew after someone else has spoken.

        After unclear speech, or where no one else's turns are listed, a long gap stands for that.
        """
        named, anyone = Coverage(self.others_spans()), Coverage(spans_of(self.others))
        lists_others = bool(self.others)

        def is_interrupted(gap: Span) -> bool:
            is_long = gap[1] - gap[0] >= _ANSWER_GAP_SECONDS
            may_be = is_long and (anyone.seconds_within(gap) > 0 or not lists_others)
            return may_be or named.seconds_within(gap) > 0

        spans = union(spans_of(self.participant))
        gaps = ((before[1], after[0]) for before, after in pairwise(spans))
        return [start for start, _ in spans[:1]] + [gap[1] for gap in filter(is_interrupted, gaps)]

    def without_words(self) -> Dialogue:
        """The turns that have times."""
        timed = [(replace(turn, text=""), role) for turn, role in self._pairs() if turn.span]
        return Dialogue([turn for turn, _ in timed], [role for _, role in timed], self.basis)

    def totals(self) -> list[SpeakerTotal]:
        groups = defaultdict(list)
        for turn, role in self._pairs():
            groups[turn.speaker, role].append(turn)
        has_words, has_times = any(turn.text for turn in self.turns), bool(spans_of(self.turns))
        return [
            SpeakerTotal(
                speaker,
                role,
                sum(turn.word_count for turn in turns) if has_words else None,
                _seconds(turns) if has_times else None,
            )
            for (speaker, role), turns in groups.items()
        ]

    def _pairs(self) -> Iterable[tuple[Turn, Role]]:
        return zip(self.turns, self.roles, strict=True)


def _participant_labels(
    counts: Counter[str], interviewers: set[str], selection: Selection, is_alone: bool
) -> set[str]:
    labels = list(counts)
    candidates = [label for label in labels if label not in interviewers]
    named = spellings_of(selection.speakers or ["participant"], candidates)
    # `Participant: P17` may head a dialogue between `I` and `P`.
    is_heading = sum(counts[label] for label in named) == 1 < sum(n > 1 for n in counts.values())
    if named and (selection.speakers or not is_heading):
        return named
    if selection.speakers:
        raise not_found(selection.speakers, labels)
    is_one_person = len(set(map(name_key, candidates))) == 1
    if is_one_person and (interviewers or is_alone):
        is_staff = is_interviewer_role(candidates[0]) or is_near_miss(candidates[0], interviewers)
        if not is_staff:
            return set(candidates)
    remedy = (
        "it has one speaker's name, which two people in one room can share. If that is the "
        "participant alone, name them with `speaker` or declare `--participant-only`."
        if len(set(map(name_key, labels))) == 1
        else "none of its speakers is named as the participant. Name one with `speaker` "
        "(--speaker)."
    )
    raise UnknownParticipantError(f"{remedy}{NAMES_FOLLOW}{_quoted(labels)}")


def not_found(speakers: Iterable[str], labels: list[str]) -> UnknownParticipantError:
    cause = (
        "the named speaker is not among its speakers. Correct `speaker`."
        if labels
        else "a speaker is named, but it has no speaker labels. Give a file that has them, or "
        "leave out `speaker` and declare `--participant-only` if no one else speaks."
    )
    names = f"{_quoted(speakers)} was sought, and it has {_quoted(labels) or 'none'}"
    return UnknownParticipantError(f"{cause}{NAMES_FOLLOW}{names}")


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in sorted(names)[:_MAX_NAMES_SHOWN])


def _seconds(turns: list[Turn]) -> float:
    return total_seconds(union(spans_of(turns)))
