"""Keeping the participant's words and time only: an interviewer's prompts give the label away."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from evimood.errors import DamagedInputError, EvimoodError
from evimood.media.sources import Source
from evimood.media.spans import Span, difference, intersection, total_seconds, union
from evimood.media.transcripts import read_turns
from evimood.media.turns import Turn, turns_of_lines, with_labels_as_speakers


class UnknownParticipantError(EvimoodError):
    """A file has several speakers, and nothing says which is the participant."""


@dataclass(frozen=True)
class Corrections:
    """What a corpus's errata do to a recording."""

    shift_seconds: float = 0.0  # added to the transcript's times
    skipped: tuple[Span, ...] = ()  # on the recording's clock
    strip: str | None = None  # a pattern removed from each turn
    drop: str | None = None  # a pattern that removes a whole turn
    sparse_seconds: float | None = None  # turns this long, at under a word a second, are removed


@dataclass(frozen=True)
class Selection:
    """How to tell the participant from the rest of a recording."""

    speakers: tuple[str, ...] = ()
    interviewers: tuple[str, ...] = ()
    channel: int | None = None
    track: int | None = None
    # "labelled": turns may name speakers. "participant": every turn is the participant's.
    turns: Literal["labelled", "participant"] = "labelled"
    corrections: Corrections = Corrections()

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.speakers, *self.interviewers, "participant", "interviewer")


class Dialogue:
    """A transcript or a diarisation, divided into the participant's turns and the others'."""

    def __init__(self, source: Source, selection: Selection) -> None:
        self._source = source
        self._selection = selection
        turns = _corrected(source, selection)
        self._is_labelled = any(turn.speaker for turn in turns)
        self._own, self._others = _divided(source, turns, selection)

    def spans(self) -> list[Span] | None:
        """When the participant speaks alone. None if the file does not say who speaks when."""
        if self._selection.turns == "labelled" and not self._is_labelled:
            return None
        if self._own and not _spans(self._own):
            return None
        removed = [*_spans(self._others), *self._selection.corrections.skipped]
        return difference(_spans(self._own), removed)

    def turns(self, diarisation: "Dialogue | None" = None) -> list[Turn]:
        """What the participant says. A diarisation stands in for missing speaker names."""
        own = self._own
        if diarisation and diarisation._others and not self._is_labelled:
            own = self._by_overlap(diarisation)
        skipped = self._selection.corrections.skipped
        return [turn for turn in own if turn.text and not intersection(_spans([turn]), skipped)]

    def _by_overlap(self, diarisation: "Dialogue") -> list[Turn]:
        if self._own and not _spans(self._own):
            with self._source.blamed():
                raise DamagedInputError(
                    "it has neither speakers nor times, so the interviewer's words cannot be "
                    "removed. Label the speakers, or give a timed transcript"
                )
        own, others = union(_spans(diarisation._own)), union(_spans(diarisation._others))

        def overlap(turn: Turn, spans: list[Span]) -> float:
            return total_seconds(intersection(_spans([turn]), spans))

        # A line that is partly the interviewer's would carry the prompt with it.
        return [turn for turn in self._own if overlap(turn, own) > 4 * overlap(turn, others)]


def own_words(text: str, origin: str, selection: Selection) -> list[Turn]:
    """Of a table's text cell. Posts are full of colons, so only a known name starts a turn."""
    turns = with_labels_as_speakers(turns_of_lines(text), selection.names, known_only=True)
    return _divided(origin, turns, selection)[0]


def _divided(
    source: Source | str, turns: list[Turn], selection: Selection
) -> tuple[list[Turn], list[Turn]]:
    """The participant's turns, and everyone else's."""
    speakers = {turn.speaker.casefold(): turn.speaker for turn in turns if turn.speaker}
    if not speakers:
        return turns, []
    candidates = speakers.keys() - {name.casefold() for name in selection.interviewers}
    chosen = candidates & {name.casefold() for name in (*selection.speakers, "participant")}
    if not chosen and (len(candidates) > 1 or (candidates and selection.speakers)):
        names = ", ".join(f"'{name}'" for name in sorted(speakers.values())[:8])
        raise UnknownParticipantError(
            f"{source} has the speakers {names}, and none is named as the participant. Name one "
            "with `speaker`, or the others with `interviewer`."
        )
    own = chosen or candidates
    return (
        [turn for turn in turns if (turn.speaker or "").casefold() in own],
        [turn for turn in turns if (turn.speaker or "").casefold() not in own],
    )


def _corrected(source: Source, selection: Selection) -> list[Turn]:
    turns = read_turns(source, selection.names if selection.turns == "labelled" else None)
    fixes = selection.corrections
    kept = []
    for turn in turns:
        if (fixes.drop and re.search(fixes.drop, turn.text)) or _is_sparse(turn, fixes):
            continue
        text = " ".join(re.sub(fixes.strip, " ", turn.text).split()) if fixes.strip else turn.text
        start, end = (
            None if t is None else t + fixes.shift_seconds for t in (turn.start, turn.end)
        )
        kept.append(replace(turn, text=text, start=start, end=end))
    return kept


def _is_sparse(turn: Turn, fixes: Corrections) -> bool:
    seconds = total_seconds(_spans([turn]))
    return bool(fixes.sparse_seconds and fixes.sparse_seconds <= seconds > len(turn.text.split()))


def _spans(turns: list[Turn]) -> list[Span]:
    timed = [(turn.start, turn.end) for turn in turns]
    return [(start, end) for start, end in timed if start is not None and end is not None]
