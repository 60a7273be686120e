"""What the participant says in each recording, and when. What is uncertain is left out."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeGuard

from evimood.corpora.manifest import Corpus, Recording
from evimood.corpora.problems import Problem
from evimood.errors import DamagedInputError, EvimoodError, raise_problems
from evimood.media.corrections import ends_in_loop, without_loops
from evimood.media.participant import (
    Basis,
    Dialogue,
    SpeakerTotal,
    UnknownParticipantError,
    not_found,
    shares_of,
)
from evimood.media.probing import probe
from evimood.media.sources import Source
from evimood.media.spans import Coverage, Span, difference
from evimood.media.transcripts import read_turns
from evimood.media.transcripts.documents import turns_of_text
from evimood.media.transcripts.questions import reads_as_interview
from evimood.media.turns import Turn, spans_of
from evimood.runtime.progress import progress_bar

_NO_TURNS = Problem(
    "nothing says when the participant speaks. Use `--diarize`, give timed turns with speakers "
    "or a channel, or declare `--participant-only` if the sound holds no other voice"
)
PENDING = Problem("its speakers have not been told apart yet. Run `dvc repro`")
_DECLARE = "Label the speakers, or declare `--participant-only` if no one else speaks in it"
_ONE_NAME = "it has one speaker's name, but reads as questions and answers"
_NOTED_UNKNOWN_SHARE = 0.01  # less is a document's title


Step = Literal["diarization", "channels"]  # which finds the turns from the sound


@dataclass(frozen=True)
class Speech:
    spans: list[Span] | Problem | None = None  # None: all of the sound is the participant's
    turns: list[Turn] | Problem | None = None  # None: there is no transcript
    speakers: list[SpeakerTotal] = field(default_factory=list)  # if the files tell speakers apart
    warning: str | None = None
    words_basis: Basis | None = None
    timing: Dialogue | None = None  # who speaks when, with no words
    awaits: Step | None = None  # until which its spans or turns may be PENDING
    voice_warning: str | None = None

    def withheld(self, problem: Problem) -> Speech:
        return replace(self, spans=problem, turns=None if self.turns is None else problem)


def is_failure(part: object) -> TypeGuard[Problem]:
    """Of a `Speech`'s spans or turns, before any sound has been heard."""
    return isinstance(part, Problem) and part != PENDING


def sound_basis(recording: Recording, speech: Speech) -> Basis:
    if speech.timing and speech.timing.basis == "diarization":
        return "diarization"
    if speech.spans is not None and recording.selection.turns == "labelled":
        return "turns"
    return "declared" if recording.selection.channel is None else "channel"


def read_speech(recording: Recording, detected: Dialogue | Problem | None = None) -> Speech:
    """`detected` is the outcome of the step that a first reading awaited."""
    reader = _Reader(recording, detected)
    if detected is None and (step := reader.awaited_step()):
        return replace(_Reader(recording, PENDING).speech(), awaits=step)
    return reader.speech()


def read_all_speech(
    corpus: Corpus, read: Callable[[Recording], Speech] = read_speech
) -> list[Speech]:
    """For each recording. Stops if the participant is known in none, since a setting is wrong."""
    if not corpus.kinds_from("audio", "words"):
        return [Speech()] * len(corpus.recordings)
    speech = []
    with (
        ThreadPoolExecutor(4) as threads,
        progress_bar("Reading transcripts", len(corpus.recordings)) as bar,
    ):
        for result in threads.map(read, corpus.recordings):
            speech.append(result)
            bar.update()
    _refuse_unknown_participants(corpus, speech)
    _refuse_undeclared_audio(corpus, speech)
    return speech


class _Reader:
    """Of one recording."""

    def __init__(self, recording: Recording, detected: Dialogue | Problem | None) -> None:
        self._detected = detected
        self._recording, self._selection = recording, recording.selection
        self._is_declared = recording.participant_only or self._selection.turns == "participant"
        self._repeats = 0

    def speech(self) -> Speech:
        words, diarisation = self._words, self._diarisation
        totals = [
            total
            for dialogue in (words, diarisation)
            if isinstance(dialogue, Dialogue) and _tells_speakers_apart(dialogue)
            for total in _totals(dialogue, is_timing=dialogue is (diarisation or words))
        ]
        turns = self._kept(words) if isinstance(words, Dialogue) else words
        warning = "; ".join(self._warnings(totals, turns)) or None
        spans = self._spans() if self._recording.sound else None
        basis = words.basis if isinstance(words, Dialogue) else None
        timing = diarisation if self._detected or isinstance(spans, list) else None
        timing = timing or (words if isinstance(spans, list) else None)
        timed = timing.without_words() if isinstance(timing, Dialogue) else None
        return Speech(spans, turns, totals, warning, basis, timed)

    def awaited_step(self) -> Step | None:
        """None if the files and settings already say all that the sound could."""
        recording, selection = self._recording, self._selection
        if recording.turns or not recording.sound or self._is_declared:
            return None
        words = self._words if recording.transcript else None
        if selection.channel is not None:
            is_unnamed = isinstance(words, Problem) and words.is_unknown_speaker
            is_filtered = is_unnamed and not selection.speakers and self._has_only_timed_lines()
            return "channels" if is_filtered or self._words is None else None
        is_settled = isinstance(words, Dialogue) and _has_names(words.turns) and words.spans()
        return "diarization" if recording.diarize and not is_settled and self._has_sound else None

    def _has_only_timed_lines(self) -> bool:
        assert self._recording.transcript
        lines = self._read(self._recording.transcript)
        return bool(spans_of(lines)) and not any(line.speaker for line in lines)

    def _spans(self) -> list[Span] | Problem | None:
        recording, selection = self._recording, self._selection
        is_alone = recording.participant_only or selection.channel is not None
        if is_alone and (selection.turns == "participant" or self._detected):
            return None
        if self._detected:
            return self._detected if isinstance(self._detected, Problem) else self._detected.spans()
        timing = self._diarisation or (self._words if recording.transcript else None)
        if isinstance(timing, Problem):
            # Sound that is known to be the participant's does not depend on its transcript.
            is_settled = selection.channel is not None and not selection.speakers
            is_spared = is_settled if timing.is_unknown_speaker else is_alone
            return None if is_spared and not recording.turns else timing
        is_divided = timing and (selection.turns == "participant" or _tells_speakers_apart(timing))
        if timing and is_divided and (spans := timing.spans()) is not None:
            return difference(spans, selection.corrections.skipped)
        is_assumed = (
            recording.is_loose and not selection.speakers and not (timing and timing.others)
        )
        return None if is_alone or is_assumed or not self._has_sound else _NO_TURNS

    @cached_property
    def _diarisation(self) -> Dialogue | Problem | None:
        if source := self._recording.turns:
            return _or_problem(source, lambda: self._by_labels(self._read(source)))
        return self._detected

    @cached_property
    def _words(self) -> Dialogue | Problem | None:
        source, cell = self._recording.transcript, self._recording.text
        if source and (detected := self._detected):
            return _or_problem(source, lambda: self._by_detected(self._read(source), detected))
        if source and isinstance(self._diarisation, Problem):
            return self._diarisation
        if source:
            return _or_problem(source, lambda: self._transcript(self._read(source)))
        if not cell:
            return None
        turns = turns_of_text(cell, self._selection.known_names)
        return _or_problem(None, lambda: self._by_labels(turns, is_written=True))

    def _read(self, source: Source) -> list[Turn]:
        turns = read_turns(source, self._selection.known_names)
        corrected, repeats = without_loops(self._selection.corrections.applied(turns))
        self._repeats += repeats
        return corrected

    def _transcript(self, turns: list[Turn]) -> Dialogue:
        """A diarisation stands in for speakers' names that are missing."""
        diarisation, is_timed = self._diarisation, any(turn.start is not None for turn in turns)
        is_labelled = any(turn.speaker for turn in turns)
        if not isinstance(diarisation, Dialogue):
            is_written = not (is_timed or is_labelled or self._is_of_shared_sound)
            return self._by_labels(turns, is_written)
        if not is_labelled and not diarisation.others and self._is_declared:
            return self._monologue(turns)
        try:
            return self._by_labels(turns) if is_labelled else _by_overlap(turns, diarisation)
        except UnknownParticipantError:
            if not spans_of(turns):
                raise
            return _by_overlap(turns, diarisation)

    def _by_detected(self, turns: list[Turn], detected: Dialogue | Problem) -> Dialogue | Problem:
        """A transcript's own labels count for more, unless one name covers everyone."""
        if _has_names(turns) or (any(turn.speaker for turn in turns) and not spans_of(turns)):
            try:
                return self._by_labels(turns)
            except UnknownParticipantError:
                if not spans_of(turns):
                    raise
        _require_times(turns)
        return detected if isinstance(detected, Problem) else Dialogue.by_overlap(turns, detected)

    def _by_labels(self, turns: list[Turn], is_written: bool = False) -> Dialogue:
        """`is_written` is for text that may be a post or a diary, and not a record of a talk."""
        if self._selection.turns == "participant" or not turns:
            return Dialogue.monologue(turns, "declared")
        if any(turn.speaker for turn in turns):
            dialogue = Dialogue.by_labels(turns, self._selection, self._is_declared)
            if self._hides_an_interviewer(dialogue) and not spans_of(turns):  # a name as a title
                raise UnknownParticipantError(f"{_ONE_NAME}. {_DECLARE}")
            return dialogue
        is_declared_post = self._is_declared and self._recording.transcript is None and is_written
        if self._selection.speakers and not is_declared_post:
            raise not_found(self._selection.speakers, [])
        if not self._is_declared and not is_written:
            raise UnknownParticipantError(
                f"it names no speakers, so it may hold an interviewer's words. {_DECLARE}"
            )
        return self._monologue(turns)

    def _hides_an_interviewer(self, dialogue: Dialogue) -> bool:
        names = {turn.speaker for turn in dialogue.turns} - {None}
        is_one_name = dialogue.basis == "labels" and len(names) == 1 and not self._is_declared
        return is_one_name and reads_as_interview([turn.text for turn in dialogue.participant])

    def _monologue(self, turns: list[Turn]) -> Dialogue:
        if not self._is_declared and reads_as_interview([turn.text for turn in turns]):
            raise UnknownParticipantError(
                f"it names no speakers, but reads as questions and answers. {_DECLARE}"
            )
        return Dialogue.monologue(turns, "declared" if self._is_declared else "monologue")

    @property
    def _is_of_shared_sound(self) -> bool:
        """Whether the transcript belongs to sound in which someone else may speak."""
        recording = self._recording
        if self._is_declared or recording.sound is None:
            return False
        if recording.is_loose:
            return self._selection.channel is not None
        return recording.audio is not None or self._has_sound

    @cached_property
    def _has_sound(self) -> bool:
        assert self._recording.sound is not None
        try:
            return probe(self._recording.sound).has_sound
        except DamagedInputError:
            return False  # the extractor reports it
        except OSError as error:
            return not isinstance(error, FileNotFoundError)

    def _kept(self, words: Dialogue) -> list[Turn]:
        skipped = Coverage(self._selection.corrections.skipped)
        return [t for t in words.participant if t.text and not skipped.seconds_within(t.span)]

    def _warnings(self, totals: list[SpeakerTotal], turns: object) -> Iterator[str]:
        share = sum(part.words or 0 for part in shares_of(totals) if part.role == "unknown")
        if share >= _NOTED_UNKNOWN_SHARE:
            yield f"{share:.0%} of the words have no known speaker, and were left out"
        if isinstance(self._words, Dialogue) and self._hides_an_interviewer(self._words):
            yield f"{_ONE_NAME}. Check that two people do not share it"
        if self._repeats:
            yield (
                f"one line repeats in a loop, as a speech recogniser's can, so {self._repeats} "
                "repeats were left out"
            )
        if isinstance(turns, list) and any(turn.span and ends_in_loop(turn.text) for turn in turns):
            yield "a phrase repeats in a loop, as a speech recogniser's can. Check the transcript"


def _or_problem(
    source: Source | None, divide: Callable[[], Dialogue | Problem]
) -> Dialogue | Problem:
    try:
        return divide()
    except UnknownParticipantError as error:
        return Problem(f"{source.name if source else 'its text'}: {error}", is_unknown_speaker=True)
    except (DamagedInputError, OSError) as error:
        return Problem.of(error)


def _by_overlap(turns: list[Turn], diarisation: Dialogue) -> Dialogue:
    _require_times(turns)
    return Dialogue.by_overlap(turns, diarisation)


def _require_times(turns: list[Turn]) -> None:
    if turns and not spans_of(turns):
        raise UnknownParticipantError(
            "it has neither speakers nor times, so the interviewer's words cannot be removed. "
            "Label the speakers, or give a timed transcript"
        )


def _has_names(turns: list[Turn]) -> bool:
    """Of two speakers or more."""
    return len({turn.speaker for turn in turns} - {None}) > 1


def _tells_speakers_apart(dialogue: Dialogue) -> bool:
    return bool(dialogue.others) or any(turn.speaker for turn in dialogue.turns)


def _totals(dialogue: Dialogue, is_timing: bool) -> list[SpeakerTotal]:
    """Where a diarisation gives the seconds, the transcript gives only the words."""
    return [total if is_timing else replace(total, seconds=None) for total in dialogue.totals()]


def _refuse_unknown_participants(corpus: Corpus, speech: list[Speech]) -> None:
    unknown = []
    for recording, spoken in zip(corpus.recordings, speech, strict=True):
        parts: list[object] = (
            [spoken.turns] if spoken.turns is not None and corpus.kinds_from("words") else []
        )
        parts += [spoken.spans] if recording.sound and corpus.uses_sound else []
        problems = [part for part in parts if isinstance(part, Problem)]
        if len(problems) < len(parts):
            return
        reasons = dict.fromkeys(part.reason for part in problems if part.is_unknown_speaker)
        unknown += [f"{recording.recording}, {reason}." for reason in reasons]
    raise_problems(f"Cannot tell who the participant is in {_title(corpus)}", unknown)


def _refuse_undeclared_audio(corpus: Corpus, speech: list[Speech]) -> None:
    has_turns = any(isinstance(spoken.spans, list) for spoken in speech)
    is_undeclared = any(spoken.spans is _NO_TURNS for spoken in speech) and not has_turns
    if corpus.settings.format == "table" and corpus.uses_sound and is_undeclared:
        raise EvimoodError(
            f"Nothing says when the participant speaks in {_title(corpus)}, and an "
            "interviewer's prompts alone can predict the score. For interviews recorded with one "
            "microphone, use `--diarize` (`diarize: true`). Or give timed speaker turns as a "
            "transcript or turns file, or name a `channel`. If the audio holds no other voice, "
            "declare that with `--participant-only` (`participant_only: true`)."
        )


def _title(corpus: Corpus) -> str:
    return "these files" if corpus.recordings[0].is_loose else f"the corpus {corpus.name}"
