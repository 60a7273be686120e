"""Deciding, for each recording and kind, what to extract or why not."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from pydantic import TypeAdapter

from evimood.corpora.manifest import Corpus, Recording
from evimood.corpora.problems import Problem
from evimood.corpora.speech import Speech, read_all_speech, read_speech
from evimood.extraction.running import Planned, Result
from evimood.extractors.base import InputType
from evimood.extractors.entries import Outcome
from evimood.extractors.registry import Registry
from evimood.extractors.requests import Input, Request, Requester
from evimood.extractors.specs import ExtractorSpec
from evimood.extractors.transcriber import Transcriber
from evimood.media.probing import stated_seconds
from evimood.media.turns import Turn
from evimood.runtime.code import code_digest
from evimood.runtime.digests import digest
from evimood.runtime.store import is_stored, storing

_SPEECH = TypeAdapter(Speech)
_FILES: dict[InputType, str] = {
    "audio": "audio or video",
    "words": "transcript",
    "face": "video",
    "openface": "OpenFace file",
    "features": "file of features",
}


class Plan:
    """The plan for one corpus."""

    def __init__(self, corpus: Corpus, registry: Registry, requester: Requester) -> None:
        self.corpus, self._registry, self._requester = corpus, registry, requester
        self.extractors = {kind: registry.extractor(kind, s) for kind, s in corpus.inputs.items()}
        self.speech_entries: list[Path] = []
        speech = read_all_speech(
            corpus, partial(_remembered_speech, requester, self.speech_entries)
        )
        self.speech = dict(zip((r.recording for r in corpus.recordings), speech, strict=True))

    def transcripts(self) -> dict[str, Planned]:
        """For the recordings that have sound but no words."""
        transcriber = self._registry.transcriber(self.corpus.settings.language)
        kinds = self.corpus.kinds_from("words")
        return {
            recording.recording: self._planned(recording, transcriber, None)
            for recording in self.corpus.recordings
            if recording.sound
            and self.speech[recording.recording].turns is None
            and not all(self._filtered(recording, kind) for kind in kinds)
        }

    def features(self, transcribed: dict[str, Result]) -> dict[tuple[str, str], Planned]:
        """For each recording, and each kind that the corpus can give."""
        return {
            (recording.recording, kind): self._filtered(recording, kind)
            or self._planned(recording, extractor, transcribed.get(recording.recording))
            for kind, extractor in self.extractors.items()
            for recording in self.corpus.recordings
        }

    def _planned(
        self, recording: Recording, extractor: ExtractorSpec, transcript: Result | None
    ) -> Planned:
        speech = self.speech[recording.recording]
        if transcript and extractor.input == "words":
            speech = replace(speech, turns=_transcribed_turns(transcript))
        return plan_request(self._requester, extractor, recording, speech)

    def _filtered(self, recording: Recording, kind: str) -> Outcome | None:
        chosen = self.corpus.settings.filters.get(kind)
        if chosen is None:
            return None
        if not chosen.keeps_task(recording.task):
            return Outcome("filtered", f"its task is not in filters.{kind}.tasks")
        least, sound = chosen.min_seconds, recording.sound
        if least and sound and (stated_seconds(sound) or least) < least:
            return Outcome("filtered", f"it is shorter than {least:g} s")
        return None


def plan_request(
    requester: Requester, extractor: ExtractorSpec, recording: Recording, speech: Speech
) -> Planned:
    wanted = _participant_input(extractor.input, recording, speech)
    if not isinstance(wanted, Input):
        return wanted
    if isinstance(extractor.source, Transcriber) and speech.timing:
        wanted = replace(wanted, answers=tuple(round(t, 4) for t in speech.timing.answer_starts()))
    return request_or_problem(requester, extractor, wanted)


def request_or_problem(requester: Requester, extractor: ExtractorSpec, wanted: Input) -> Planned:
    request = requester.request(extractor, wanted)
    return request if isinstance(request, Request) else Problem.of(request)


def _participant_input(
    source: InputType, recording: Recording, speech: Speech
) -> Input | Problem | Outcome:
    """The part of a recording that is the participant's, or why there is none."""
    match source:
        case "audio" if recording.sound:
            if isinstance(speech.spans, Problem):
                return speech.spans
            return Input.of_sound(recording.sound, recording.selection, speech.spans)
        case "words" if speech.turns is not None:
            turns = speech.turns
            return turns if isinstance(turns, Problem) else Input.of_turns(turns)
        case "face" if recording.video:
            return Input((recording.video,), area=recording.face_area)
        case "openface" if recording.openface:
            skipped = recording.selection.corrections.skipped
            return Input(recording.openface, skipped=skipped, area=recording.face_area)
        case "openface" if recording.video:
            why = "no OpenFace file, and computed columns are never mixed with imported ones"
            return Outcome("absent", why)
        case "features" if recording.features:
            return Input((recording.features,))
    return Outcome("absent", f"no {_FILES[source]}")


def _transcribed_turns(transcript: Result) -> list[Turn] | Problem:
    if transcript.problem:
        return transcript.problem
    return [Turn(row["text"], row["time"]) for row in pq.read_table(transcript.entry).to_pylist()]


def _remembered_speech(requester: Requester, used: list[Path], recording: Recording) -> Speech:
    """Reaching a transcript inside a tar archive takes seconds, so the result is stored."""
    source = recording.transcript
    if source is None or source.member is None:
        return read_speech(recording)
    content = [str(requester.digests[source.path]), source.member, bool(recording.sound)]
    key = digest(
        [
            content,
            asdict(recording.selection),
            code_digest("evimood.corpora.speech", ("media", "corpora")),
        ]
    )
    entry = requester.store.entry("dialogues", key, ".json")
    used.append(entry)
    if is_stored(entry):
        return _SPEECH.validate_json(entry.read_bytes())
    speech = read_speech(recording)
    if not any(isinstance(part, Problem) for part in (speech.spans, speech.turns)):
        with storing(entry) as draft:
            draft.write_bytes(_SPEECH.dump_json(speech))
    return speech
