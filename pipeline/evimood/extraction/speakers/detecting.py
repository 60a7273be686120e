"""Listening to a corpus before its features are extracted: who speaks when, and is it them?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evimood.corpora.manifest import Recording
from evimood.corpora.problems import Problem
from evimood.corpora.speech import Speech, read_speech
from evimood.errors import EvimoodError
from evimood.extraction.running import Planned, Result, Results
from evimood.extraction.speakers.checks import Kept, VoiceCheck, holds_two_voices
from evimood.extraction.speakers.roles import (
    MATCH,
    Assignment,
    Heard,
    KnownVoices,
    assign_roles,
    by_known_voices,
)
from evimood.extraction.speakers.turns import channel_dialogue, dialogue_of, doubt_of, failure_of
from evimood.extractors import reasons
from evimood.extractors.registry import Registry
from evimood.extractors.requests import Input, Request, Requester
from evimood.extractors.speakers.voices import Diarization, Voice, read_diarizations, similarities
from evimood.extractors.specs import ExtractorSpec
from evimood.media.participant import Dialogue, Selection
from evimood.media.sources import Source
from evimood.runtime.progress import say
from evimood.runtime.weights import DownloadError

Fulfil = Callable[[str, list[Planned]], Results]
_FEWEST_LOOSE_PARTICIPANTS = 5


@dataclass(frozen=True)
class Detected:
    speech: dict[str, Speech]  # by recording
    interviewers: KnownVoices = field(default_factory=KnownVoices)
    unchecked: bool = False  # the voices were to be checked, but could not be


@dataclass(frozen=True)
class Listener:
    registry: Registry
    requester: Requester
    fulfil: Fulfil
    checks_voices: bool
    transcribes: bool = False
    knows_subjects: bool = True  # loose files may be visits of one person

    def enrol(self, files: Sequence[Source]) -> list[Voice]:
        """The voice in each file of `interviewer_voice`."""
        inputs = {file: Input((file,)) for file in files}
        voices, faults = [], []
        for file, result in self._run("Enrolling voices", self._sampler, inputs).items():
            if heard := _diarizations(result):
                voices += heard[0].voices
                if holds_two_voices(heard):
                    say(f"{file} seems to hold two voices. Give a file with the interviewer alone.")
            else:
                reason = str(result.outcome.reason).removeprefix(f"{file.name}: ")
                faults.append(f"{file}: {reason}.")
        if faults:
            remedy = "Each file must hold one interviewer's speech. Replace or remove it."
            raise EvimoodError(f"interviewer_voice: {' '.join(faults[:3])} {remedy}")
        return voices

    def listen(
        self, recordings: Sequence[Recording], read: Mapping[str, Speech], known: KnownVoices
    ) -> Detected:
        """`read` is what their files say. What that leaves open is settled by the sound."""
        by_name, speech = {recording.recording: recording for recording in recordings}, dict(read)
        speech |= self._by_channels(
            [r for r in recordings if self._needs_channels(read[r.recording])]
        )
        unchecked = False
        try:
            given, mixed = self._given_voices(recordings, read)
        except DownloadError as error:  # the features do not depend on this
            say(f"The voices were not checked. {error} `check_voices: false` stops trying.")
            given, mixed, unchecked = {}, set(), True
        check = VoiceCheck(given, known)
        swapped = {n for n in given if not by_name[n].diarize and check.is_swapped(n)}
        known = _with_corrected(known, (given[n] for n in given if by_name[n].diarize))
        awaiting = [r for r in recordings if read[r.recording].awaits == "diarization"]
        assigned, diarized = self._by_voices(awaiting, known)
        speech |= diarized

        kept = given | {
            name: Kept(by_name[name].subject, max(a.voices("participant"), key=lambda v: v.seconds))
            for name, a in assigned.items()
            if a.is_settled
        }
        found = [
            (by_name[n].subject, v) for n, a in assigned.items() for v in a.voices("interviewer")
        ]
        known = KnownVoices(known.enrolled, [*known.interviewers, *found])
        check = VoiceCheck(kept if self.checks_voices and self.knows_subjects else {}, known)
        for name in kept:
            warnings = [
                speech[name].voice_warning,
                reasons.TWO_VOICES() if name in mixed else None,
                *check.warnings(name, is_given=name in given),
            ]
            speech[name] = replace(speech[name], voice_warning="; ".join(filter(None, warnings)))
        for name in swapped:
            speech[name] = speech[name].withheld(Problem(reasons.SWAPPED_VOICES()))
        return Detected(speech, known, unchecked)

    @property
    def _sampler(self) -> ExtractorSpec:
        return self.registry.diarizer(is_sample=True)

    def _needs_channels(self, speech: Speech) -> bool:
        """For the lines of a transcript, or to tell Whisper where each answer begins."""
        return speech.awaits == "channels" and (speech.turns is not None or self.transcribes)

    def _by_channels(self, recordings: list[Recording]) -> dict[str, Speech]:
        inputs = {recording: _sound_of(recording) for recording in recordings}
        results = self._run("Comparing channels", self.registry.named("channels"), inputs)
        return {
            recording.recording: read_speech(recording, failure_of(r) or channel_dialogue(r))
            for recording, r in results.items()
        }

    def _by_voices(
        self, recordings: list[Recording], known: KnownVoices
    ) -> tuple[dict[str, Assignment], dict[str, Speech]]:
        inputs = {recording: _sound_of(recording) for recording in recordings}
        results = self._run("Diarising", self.registry.diarizer(is_sample=False), inputs)
        heard = {
            recording.recording: Heard(recording.subject, recording.visit, diarizations)
            for recording, result in results.items()
            if (diarizations := _diarizations(result))
        }
        assigned = assign_roles(heard, known)
        if not self.knows_subjects and _people_in(assigned.values()) < _FEWEST_LOOSE_PARTICIPANTS:
            assigned = by_known_voices(heard, known)  # the voice that recurs may be a patient's
        speech = {}
        for recording, result in results.items():
            silence = Dialogue([], [], "diarization")
            name = recording.recording
            speech[name] = (
                _diarized(recording, assigned[name])
                if name in assigned
                else read_speech(recording, failure_of(result) or silence)
            )
        return assigned, speech

    def _given_voices(
        self, recordings: Sequence[Recording], read: Mapping[str, Speech]
    ) -> tuple[dict[str, Kept], set[str]]:
        """Of the speech that files or settings give as the participant's. Some may hold two."""
        inputs: dict[tuple[str, bool], Input] = {}
        for recording in recordings:
            name, speech = recording.recording, read[recording.recording]
            if not self._is_checked(recording, speech) or isinstance(speech.spans, Problem):
                continue
            assert recording.sound
            inputs[name, True] = Input.of_sound(recording.sound, recording.selection, speech.spans)
            if self.knows_subjects and speech.timing and (spans := speech.timing.others_spans()):
                selection = Selection(track=recording.selection.track)
                inputs[name, False] = Input.of_sound(recording.sound, selection, spans)
        results = self._run("Checking voices", self._sampler, inputs)
        heard = {key: found for key, result in results.items() if (found := _diarizations(result))}
        voices = {key: diarizations[0].voices[0] for key, diarizations in heard.items()}
        kept = {
            r.recording: Kept(r.subject, voice, voices.get((r.recording, False)))
            for r in recordings
            if (voice := voices.get((r.recording, True)))
        }
        return kept, {n for n in kept if self.checks_voices and holds_two_voices(heard[n, True])}

    def _is_checked(self, recording: Recording, speech: Speech) -> bool:
        """A corrected recording also lends its voices to the rest."""
        is_claimed = recording.participant_only or (
            self.knows_subjects and (speech.spans is not None or bool(recording.selection.channel))
        )
        is_wanted = recording.diarize or (self.checks_voices and not recording.synthetic)
        return bool(recording.sound) and is_claimed and is_wanted

    def _run[Key](
        self, title: str, extractor: ExtractorSpec, inputs: Mapping[Key, Input]
    ) -> dict[Key, Result]:
        requests = {key: self.requester.request(extractor, given) for key, given in inputs.items()}
        planned = {k: r if isinstance(r, Request) else Problem.of(r) for k, r in requests.items()}
        results = self.fulfil(title, list(planned.values()))
        return {key: results[item] for key, item in planned.items()}


def _sound_of(recording: Recording) -> Input:
    assert recording.sound
    return Input.of_sound(recording.sound, recording.selection, None)


def _diarizations(result: Result) -> list[Diarization]:
    return read_diarizations(result.entry) if result.entry and result.outcome.rows else []


def _diarized(recording: Recording, assignment: Assignment) -> Speech:
    dialogue = dialogue_of(assignment)
    if not assignment.is_settled:
        speech = read_speech(recording, doubt_of(assignment, recording.is_loose))
        return replace(speech, speakers=[*speech.speakers, *dialogue.totals()], timing=dialogue)
    seconds = sum(voice.seconds for voice in assignment.voices("unknown"))
    warning = reasons.THIRD_VOICE(seconds=seconds) if seconds else None
    return replace(read_speech(recording, dialogue), voice_warning=warning)


def _with_corrected(known: KnownVoices, corrected: Iterable[Kept]) -> KnownVoices:
    listed = list(corrected)
    return KnownVoices(
        known.enrolled,
        [*known.interviewers, *((kept.subject, kept.others) for kept in listed if kept.others)],
        [(kept.subject, kept.voice) for kept in listed],
    )


def _people_in(assignments: Iterable[Assignment]) -> int:
    """How many different participants were found beside an interviewer."""
    interviews = (a for a in assignments if a.is_settled and "interviewer" in a.roles)
    voices = [assignment.voices("participant")[0] for assignment in interviews]
    return int((np.tril(similarities(voices, voices), -1) < MATCH).all(axis=1).sum())
